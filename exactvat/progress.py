"""How long work tells a listener what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Listener) -> Iterator[None]:
    """Call `listener` with a line of text whenever work inside the block moves on.

    >>> import exactvat
    >>> lines = []
    >>> with exactvat.reporting(lines.append):
    ...     _ = exactvat.quotient(exactvat.zoo.tiger())
    >>> lines[0]
    'refining 2 states'
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class Activity(str):
    done: float | None
    """The share of the work, where that is known."""


def report(text: str, done: float | None = None) -> None:
    if listener := _listener.get():
        (activity := Activity(text)).done = done
        listener(activity)


OWN_THREAD = "exactvat"
"""The name of each thread that exactvat starts. Those never change what belongs to a program."""
