"""Errors, the limit on effort, exact sums and strict reading."""

from __future__ import annotations

import functools
import json
import re
import sys
import threading
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

Number = Any  # a Fraction, or with parameters a quotient of polynomials
Output = tuple[str, str]  # an observation, and a reward in lowest terms
LAYERS: dict[str, Any] = {"json": json.loads}  # what the layers add to the kernel, or replace in it
IS_WHOLE = True  # False in a copy that was printed for one claim
show = functools.partial(json.dumps, default=repr)  # escapes a certificate's text, so that it cannot pose as ours

# Whatever can outgrow the file is paid for. Paying can only stop the checker, so no verdict rests on these estimates.
LIMIT, EFFORT = 10**10, threading.local()
TERM, KEPT = 50, 20  # the units for an operation on small fractions, and the factor for what stays in memory


class UnreadableError(Exception):
    """The input is no certificate of this format."""


class InvalidError(Exception):
    """The certificate does not prove its claim."""


class LimitError(MemoryError):
    """The proof needs more effort or more layers than the checker has, so nothing is known about the claim."""


def need(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidError(problem)


def need_zero(numbers: Iterable[Number], problem: str) -> None:
    need(not any(numbers), problem)


def layer(name: str) -> Any:
    if name not in LAYERS:
        need(not IS_WHOLE, f"unknown {name}")
        raise LimitError(f"this checker lacks the layer for {name}, so nothing is verified; use the whole checker")
    return LAYERS[name]


def spend(units: int) -> None:
    EFFORT.left -= units
    if EFFORT.left < 0:
        raise LimitError("the checker reached its limit on effort, so nothing is verified; raise it with --limit")


def cost(x: Number, longer: int = 0) -> int:
    """Of an operation on `x`, if it were `longer` by so many bits. It is quadratic, as a greatest common divisor is."""
    if hasattr(x, "cost"):
        return int(x.cost)
    top, bottom = x.as_integer_ratio()
    bits: int = longer + top.bit_length() + bottom.bit_length()
    return TERM + (bits * (bits + 2048) >> 15)


def collected(terms: Iterable[tuple[Any, Number]]) -> dict[Any, Number]:
    """Add up the values of equal keys, and drop zeros."""
    sums: dict[Any, Number] = {}
    for key, value in terms:
        sums[key] = value = sums[key] + value if key in sums else value
        spend(units if (units := cost(value)) * len(sums) < 10**8 else KEPT * units)
    return {key: value for key, value in sums.items() if value}


def total(values: Iterable[Number]) -> Number:
    return collected((None, x) for x in values).get(None, 0)


def rational(text: Any) -> Fraction:
    need(isinstance(text, str) and re.fullmatch("-?[0-9]+(/0*[1-9][0-9]*)?", text), f"{text!a:.60} is no fraction")
    spend(cost(0, longer=4 * len(text)))
    return Fraction(*map(int, text.split("/") if len(text) < 640 else map(Decimal, text.split("/"))))  # int() has a cap


def items(value: Any, what: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        raise InvalidError(f"malformed {what}: {value!a:.60}")
    return value


def fields(value: Any, what: str, keys: str) -> None:
    """`value` is an object with just these keys. One that ends in "?" may be left out."""
    need(isinstance(value, dict), f"{what} is not an object")
    for key in keys.split():
        need(key in value or key.endswith("?"), f"{what} lacks {key!r}")
    for key in value:
        need(key in keys.replace("?", "").split(), f"{what} has the unknown key {show(key)}")


def whole(value: Any, what: str, below: float = float("inf")) -> int:
    if type(value) is not int or not 0 <= value < below:
        raise InvalidError(f"{value!a:.60} is not {what}")
    return value


def names(values: Any, what: str) -> dict[str, int]:
    """Each name's position. Names are interned, so that a long one is compared as fast as a short one."""
    need(len(set(items(values, what))) == len(values), f"two {what} have the same name")
    return {sys.intern(name): i for i, name in enumerate(values)}


def output(value: Any) -> Output:
    observation, text = (value, "0") if isinstance(value, str) else items(value, "output", 2)
    reward = 0 if text == "0" else rational(text)
    return sys.intern(observation), sys.intern(f"{reward.numerator:x}/{reward.denominator:x}") if reward else "0"


def decode(data: bytes) -> Any:
    try:  # `names` refuses a key that appears twice, and `rational` refuses NaN and Infinity
        parse = functools.partial(LAYERS["json"], parse_constant=rational)
        return parse(data, object_pairs_hook=lambda pairs: names([k for k, _ in pairs], "keys") | dict(pairs))
    except (InvalidError, ValueError, RecursionError) as error:
        raise UnreadableError(f"not JSON: {error}") from None
