"""Pictures of models and of their beliefs."""
