"""Saving and restoring everything that the code can change, in place."""
