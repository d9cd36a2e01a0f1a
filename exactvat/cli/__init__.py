"""The `exactvat` command. Nothing outside this package prints."""

from exactvat.cli.running import main

__all__ = ["main"]
