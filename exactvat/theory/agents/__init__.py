"""The best that any agent can do within a number of steps."""
