"""Models as numpy or torch arrays."""
