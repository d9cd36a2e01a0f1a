"""Users' Python values as exact weights. No float gets past this module."""

from __future__ import annotations

import functools
import numbers
import operator
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from flint import fmpq

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.expressions import MAX_DEGREE, NAME, parse_decimal, parse_weight
from exactvat.exact.numbers.rounding import Literal, exact_row, simplest_between
from exactvat.exact.numbers.weights import RationalFunction, Weight, total

_FLOATS = (float, np.floating)


def to_rational(value: Any) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def to_weight(value: object) -> Weight:
    """Accepts integers, fractions, decimals, floats, text and sympy expressions.

    >>> to_weight(0.1), to_weight(1 / 3), to_weight("1 - p")
    (1/10, 1/3, 1 - p)
    """
    if isinstance(value, fmpq | RationalFunction):
        return value
    if isinstance(value, str | Decimal):
        return parse_weight(str(value))
    if isinstance(value, numbers.Rational):
        return to_rational(value)
    if isinstance(value, _FLOATS):
        return _float_literal(value).value
    if (sympy := sys.modules.get("sympy")) and isinstance(value, sympy.Expr):
        return _from_sympy(value)
    raise InputError(f"{quoted(value)} is not a number")


def to_constant(value: object) -> fmpq:
    if not isinstance(weight := to_weight(value), fmpq):
        raise InputError(f"{quoted(str(value))} is not a number")
    return weight


def to_probability(value: object) -> Weight:
    if isinstance(weight := to_weight(value), fmpq) and weight < 0:
        raise InputError(f"the probability {quoted(str(value))} is negative")
    return weight


def to_row(values: Sequence[object]) -> tuple[list[Weight], list[Literal]]:
    """A row's probabilities, and its literals if the rounding rule applied: it does to floats without parameters."""
    weights = [to_probability(value) for value in values]
    if any(isinstance(value, _FLOATS) for value in values) and all(isinstance(x, fmpq) for x in weights):
        literals = [_float_literal(x) if isinstance(x, _FLOATS) else Literal(to_constant(x)) for x in values]
        return list(exact_row(literals)), literals
    return weights, []


@functools.lru_cache(maxsize=4096, typed=True)
def _float_literal(value: Any) -> Literal:
    """The shortest decimal if it is short; else a simple fraction within 4 ulps; else that decimal."""
    if not (decimal := parse_decimal(str(value))):
        raise InputError(f"{value} is not a finite number")
    digits, denominator = (12, 10**6) if np.finfo(type(value)).bits >= 64 else (6, 10**3)
    # The largest float has no next one to measure an ulp by.
    if len(Decimal(str(value)).normalize().as_tuple().digits) > digits and abs(value) < np.finfo(type(value)).max:
        size, ulp = fmpq(*abs(value).as_integer_ratio()), fmpq(*np.spacing(abs(value)).as_integer_ratio())
        simple = simplest_between(size - 4 * ulp, size + 4 * ulp)
        if simple and simple.q <= denominator:
            return Literal(simple if value > 0 else -simple)
    return Literal(*decimal)


def _from_sympy(value: Any) -> Weight:
    if value.is_Rational:
        return to_rational(value)
    if value.is_Float:
        return to_weight(float(value))
    if value.is_Symbol and NAME.fullmatch(value.name) and not value.is_Dummy:
        return RationalFunction.parameter(value.name)
    if value.is_Add:
        return total(map(_from_sympy, value.args))
    if value.is_Mul:
        return functools.reduce(operator.mul, map(_from_sympy, value.args))
    if value.is_Pow and value.exp.is_Integer and abs(value.exp) <= MAX_DEGREE:
        base = _from_sympy(value.base)
        if base or value.exp > 0:
            return base ** int(value.exp)
    raise InputError(f"{quoted(str(value))} is not a ratio of polynomials with rational coefficients")
