"""The smallest models of each kind."""
