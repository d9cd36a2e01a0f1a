"""The sizes beyond which a PRISM or JANI program is refused, before they crash Storm or stall the rewriting."""

from __future__ import annotations

import re
from fractions import Fraction

from exactvat.errors import InputError, quoted
from exactvat.exact.work import Budget

MAX_DEPTH = 1_000
MAX_DIGITS = 4_000
"""Python prints no integer of more than 4,300."""
MAX_OPERANDS = 1_000_000
FREE_STEPS, STEPS_PER_CHARACTER = 1_000_000, 100

_TOO_LONG = 10**MAX_DIGITS
_PART = re.compile(
    r'"(?:[^"\\\n]++|\\.)*+"?|//.*|[^\W\d]\w*|(?P<digits>[0-9.]+)(?:[eE][+-]?(?P<power>[0-9]+))?|[][(){}]'
)
REWRITING = Budget(
    lambda: InputError("the program is too large once its formulas, functions and arrays are written out")
)
"""Formulas and functions that use each other twice double with every line."""


def check_text(text: str) -> None:
    """Storm's parsers recurse on brackets, and work out every number in full."""
    depth = 0
    for part in _PART.finditer(text):
        depth = max(0, depth + (part[0] in "([{") - (part[0] in ")]}"))
        if depth > MAX_DEPTH:
            problem = f"more than {MAX_DEPTH:,} nested brackets"
        elif part.lastgroup and len(part[0]) > MAX_DIGITS:
            problem = f"{quoted(part[0])} has more than {MAX_DIGITS:,} digits"
        elif part["power"] and len(part["digits"]) + int(part["power"]) > MAX_DIGITS:
            problem = f"the exponent of {quoted(part[0])} makes more than {MAX_DIGITS:,} digits"
        else:
            continue
        line = 1 + text.count("\n", 0, part.start())
        raise InputError(f"line {line}: {problem}")


def check_value(value: object) -> None:
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) >= _TOO_LONG:
        raise InputError(f"a constant expression is too large: its value has more than {MAX_DIGITS:,} digits")
