"""Model sources: a folder for each foreign format, and loading and saving for all of them."""

from exactvat.sources.loading import digest, read, shaped

__all__ = ["digest", "read", "shaped"]
