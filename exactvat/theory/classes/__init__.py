"""The paper's classes of models."""
