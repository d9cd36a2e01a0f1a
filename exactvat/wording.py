"""Small pieces of text that messages and reports share."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Literal, TypeAlias

from exactvat.errors import InputError, quoted

Caller: TypeAlias = Literal["python", "shell", "suite"]

_caller: ContextVar[Caller] = ContextVar("caller", default="python")
_METHODS = {
    "set": "substitute",
    "ignore_rewards": "without_rewards",
    "no_first_observation": "without_first_observation",
}


@contextmanager
def called_from(caller: Caller) -> Iterator[None]:
    """Inside the block, messages spell options as this kind of caller types them."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def current_caller() -> Caller:
    return _caller.get()


def option(name: str, value: object = None) -> str:
    """An option for a message, as the user would type it. A value of True stands for a flag.

    >>> option("max_states"), option("match", "position")
    ('max_states=', "match='position'")
    >>> with called_from("shell"):
    ...     option("max_states"), option("ignore_rewards", True)
    ('--max-states', '--ignore-rewards')
    """
    if _caller.get() == "shell":
        return option_name(name) + ("" if value is None or value is True else f" {shlex.quote(str(value))}")
    if _caller.get() == "suite":
        return f"the key {name}" if value is None else f"{name} = {json.dumps(value)}"
    return f"{name}=" + ("" if value is None else repr(value))


def option_name(name: str) -> str:
    """The bare name of an option, to begin a message about its value."""
    return f"--{name.replace('_', '-')}" if _caller.get() == "shell" else name


def model_option(name: str) -> str:
    """A reading option, in advice about a model that is already there. Python changes a model by a method."""
    return f"the model's {_METHODS[name]}()" if _caller.get() == "python" else option(name, name != "set" or None)


def by_caller(*, python: str, shell: str, suite: str | None = None) -> str:
    """Advice that is not a matter of one option. A suite's author has the shell too."""
    return {"python": python, "shell": shell, "suite": suite or shell}[_caller.get()]


def is_for_a_report() -> bool:
    return _caller.get() == "suite"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object], most: int = 6) -> str:
    return ", ".join([quoted(str(name)) for name in names[:most]] + ["..."] * (len(names) > most))


def row_place(state: str, action: str) -> str:
    return f"state {quoted(state)}, action {quoted(action)}"


def in_full(number: object) -> str:
    """As `str`, which for a fraction stops at 4,300 digits."""
    if not isinstance(number, Fraction):
        return str(number)
    return f"{Decimal(int(number.numerator))}/{Decimal(int(number.denominator))}".removesuffix("/1")


def written_point(point: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {in_full(value)}" for name, value in point.items())


def printable(text: object) -> str:
    """Text that cannot move a terminal's cursor or start a line of its own."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def whole_number(name: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {quoted(value)}")
    if int(value).bit_length() > 10_000:  # a certificate could not hold it as a JSON integer
        raise InputError(f"{name} must be below 2**10000")
