"""From users' values to a checked model."""
