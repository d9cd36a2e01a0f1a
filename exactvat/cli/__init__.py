"""The `exactvat` command. Nothing outside this package prints."""

from exactvat.cli.commands import main

__all__ = ["main"]
