"""Worlds whose states need not be listed, and the explorer that lists them."""
