"""PRISM and JANI programs."""
