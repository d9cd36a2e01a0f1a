"""The expressions of PRISM and JANI programs, and their exact values."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from exactvat.errors import InputError, quoted
from exactvat.sources.prism.storm_limits import MAX_OPERANDS, check_value

Term: TypeAlias = bool | Fraction | str | tuple[Any, ...]
"""A value, a variable, or an operator and its operands. Operators have JANI's names; `mod` is PRISM's."""

ZERO, ONE = Fraction(0), Fraction(1)
AND, OR, NOT = "∧", "\N{LOGICAL OR}", "¬"
_MOST_POWER_BITS = 1 << 16


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1:
        raise InputError(f"pow({base}, {exponent}) has no exact value")
    if abs(exponent) * (max(abs(base.numerator), base.denominator) - 1).bit_length() > _MOST_POWER_BITS:
        raise InputError(f"{quoted(shown(('pow', base, exponent)))} is too large")
    return base**exponent.numerator


_RELATIONS: dict[str, Callable[..., bool]] = {
    "=": operator.eq,
    "≠": operator.ne,
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}
RELATIONS = frozenset(_RELATIONS)
_OPERATIONS: dict[str, Callable[..., Term]] = {
    **_RELATIONS,
    NOT: operator.not_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": lambda x, y: x - y * math.trunc(x / y),
    "mod": lambda x, y: x % max(y, ZERO),  # PRISM defines it for a positive divisor only
    "pow": _power,
    "min": min,
    "max": max,
    "floor": lambda x: Fraction(math.floor(x)),
    "ceil": lambda x: Fraction(math.ceil(x)),
}
_SPELLED = {AND: "&", OR: "|", "≠": "!=", "≤": "<=", "≥": ">="}


def is_value(term: Term) -> bool:
    return isinstance(term, bool | Fraction)


def apply(name: str, *operands: Term) -> Term:
    """Worked out where the operands allow it. A division by zero stays as it is, since it may never be needed."""
    first, last = operands[0], operands[-1]
    if name == "ite" and isinstance(first, bool):
        return operands[1 if first else 2]
    if name in (AND, OR):
        for known, other in ((first, last), (last, first)):
            if isinstance(known, bool):
                return known if known == (name == OR) else other
    elif name in _OPERATIONS and all(map(is_value, operands)):
        try:
            check_value(value := _OPERATIONS[name](*operands))
            return value
        except ZeroDivisionError:
            pass
    elif name == "*" and ONE in operands:
        return last if first == ONE else first
    return (name, *operands)


def joined(name: str, terms: Sequence[Term]) -> Term:
    """By an associative operator, in a shallow tree."""
    half = len(terms) // 2
    return apply(name, joined(name, terms[:half]), joined(name, terms[half:])) if half else terms[0]


def truncated(term: Term) -> Term:
    return apply("ite", apply("<", term, ZERO), apply("ceil", term), apply("floor", term))


def at(term: Term, state: Mapping[str, Term]) -> Term:
    """With these values for variables. If all have one, then the result is a value unless it divides by zero."""
    if not isinstance(term, tuple):
        return state.get(term, term) if isinstance(term, str) else term
    name, first = term[0], at(term[1], state)
    if name == "ite" and isinstance(first, bool):
        return at(term[2 if first else 3], state)
    if name in (AND, OR) and first is (name == OR):
        return bool(first)
    return apply(name, first, *(at(operand, state) for operand in term[2:]))


def subterms(term: Term) -> Iterator[Term]:
    """Terms share their parts, so one that was quick to build can be too large to walk."""
    stack, count = [term], 0
    while stack:
        yield (term := stack.pop())
        if isinstance(term, tuple):
            if (count := count + len(term) - 1) > MAX_OPERANDS:
                raise InputError(f"an expression is too large: written out, it has over {MAX_OPERANDS:,} operands")
            stack += term[1:]


def variables(term: Term) -> list[str]:
    return sorted({x for x in subterms(term) if isinstance(x, str)})


def shown(term: Term, number: Callable[[Fraction], str] = str) -> str:
    """In PRISM's syntax."""
    if not isinstance(term, tuple):
        return number(term) if isinstance(term, Fraction) else str(term).lower() if is_value(term) else str(term)
    name, operands = term[0], [shown(operand, number) for operand in term[1:]]
    if name == "ite":
        return "({} ? {} : {})".format(*operands)
    if name == NOT:
        return f"(!{operands[0]})"
    if name.isalpha():
        return f"{name}({', '.join(operands)})"
    return f"({operands[0]} {_SPELLED.get(name, name)} {operands[1]})"
