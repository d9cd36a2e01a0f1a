"""Small pieces of text that messages and reports share."""

from collections.abc import Mapping, Sequence
from numbers import Integral

from exactvat.errors import InputError, quoted


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object], most: int = 6) -> str:
    return ", ".join([quoted(str(name)) for name in names[:most]] + ["..."] * (len(names) > most))


def row_place(state: str, action: str) -> str:
    return f"state {quoted(state)}, action {quoted(action)}"


def written_point(point: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items())


def printable(text: object) -> str:
    """Text that cannot move a terminal's cursor or start a line of its own."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def whole_number(name: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {quoted(value)}")
