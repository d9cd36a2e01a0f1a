"""Running backwards, and depending on the future."""
