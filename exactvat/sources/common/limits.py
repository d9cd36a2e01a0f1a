"""The limits that several readers share. `docs/formats.md` states them."""

from collections.abc import Iterator
from contextlib import contextmanager

from exactvat.errors import InputError

MAX_BYTES = 2**30
"""Of a file once it is unpacked."""
MAX_ROWS = 10_000_000
"""States times actions, and the most outputs, where a file only declares how many there are."""
MAX_ENTRIES = 30_000_000
"""The most that a short file may stand for: by wildcards, products of arrays or disabled actions."""


@contextmanager
def bounded_nesting() -> Iterator[None]:
    """Whatever walks a nested value can run out of stack, even the `repr` for a message about it."""
    try:
        yield
    except RecursionError:
        raise InputError("brackets are nested too deeply") from None
