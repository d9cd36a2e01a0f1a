"""Equations and inequalities in the parameters."""
