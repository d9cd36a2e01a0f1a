"""Users' Python values as exact weights. No float gets past this module."""

from __future__ import annotations

import functools
import numbers
import operator
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.expressions import MAX_DEGREE, NAME, parse_decimal, parse_weight
from exactvat.exact.numbers.rounding import NEAR_MISS, TOLERANCE, Literal, exact_row, simplest_between
from exactvat.exact.numbers.weights import ZERO, RationalFunction, Weight, total

PLAIN_NUMBERS = {int, float, str, Fraction}
"""What is made of one of these can be remembered by its type and value."""
_FLOATS = (float, np.floating)
_EPSILON_32, _EPSILON_64 = fmpq(1, 2**23), fmpq(1, 2**52)
"""The gap between 1 and the next float."""
SIMPLE_DENOMINATOR, SIMPLE_ULPS = 10**6, 4
"""A long float64 is read as a fraction with at most this denominator, if one lies within so many ulps."""
_MOST_CANCELLATION = fmpq(1, 2**40)
"""The gap between float64s near 4,096: the largest operands whose difference is recognised."""


def to_rational(value: Any) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def to_weight(value: object) -> Weight:
    """Accepts integers, fractions, decimals, floats, text and sympy expressions.

    >>> to_weight(0.1), to_weight(1 / 3), to_weight(1 - 0.99), to_weight("1 - p")
    (1/10, 1/3, 1/100, 1 - p)
    """
    if isinstance(value, fmpq | RationalFunction):
        return value
    if isinstance(value, str | Decimal):
        return parse_weight(str(value))
    if isinstance(value, numbers.Rational):
        return to_rational(value)
    if isinstance(value, _FLOATS):
        return _lone_float(value)
    if (scalar := _unwrapped(value)) is not value:
        return to_weight(scalar)
    if (sympy := sys.modules.get("sympy")) and isinstance(value, sympy.Expr):
        return _from_sympy(value)
    raise InputError(f"{quoted(value)} is not a number")


def to_constant(value: object) -> fmpq:
    if not isinstance(weight := to_weight(value), fmpq):
        raise InputError(f"{quoted(str(value))} is not a number")
    return weight


def to_probability(value: object, terms: int = 1) -> Weight:
    """A float just below 0, such as 1 - 0.8 - 0.2, is 0. The more `terms` were subtracted, the further it may be."""
    if not isinstance(weight := to_weight(value), fmpq) or weight >= 0:
        return weight
    is_float = isinstance(value := _unwrapped(value), _FLOATS)
    if is_float and -weight <= min(max(terms, 4) * _epsilon(value), NEAR_MISS):
        return ZERO
    remedy = "; if that is from rounding, set it to 0" if is_float and -weight <= NEAR_MISS else ""
    raise InputError(f"the probability {quoted(str(value))} is negative{remedy}")


def to_row(values: Sequence[object]) -> tuple[list[Weight], list[Literal]]:
    """A row's probabilities, and its literals if the rounding rule applied: it does to floats without parameters.

    >>> to_row([0.8, 0.2, 1 - 0.8 - 0.2])[0]
    [4/5, 1/5, 0]
    """
    values = list(map(_unwrapped, values))
    floats = [value for value in values if isinstance(value, _FLOATS)]
    # Of the floats only the negative ones are judged here. The rest are read below, with their row.
    others = [to_probability(value, len(values)) for value in values if not isinstance(value, _FLOATS) or value < 0]
    if not floats:
        return others, []
    if not all(isinstance(x, fmpq) for x in others):
        return [to_probability(value, len(values)) for value in values], []

    def row(read: Callable[[Any], Literal], tolerance: fmpq) -> tuple[list[Weight], list[Literal]]:
        literals = [read(x) if isinstance(x, _FLOATS) else Literal(to_constant(x)) for x in values]
        without_residues = [Literal(ZERO) if x.value < 0 else x for x in literals]
        return list(exact_row(without_residues, tolerance=tolerance)), literals

    try:
        return row(_float_literal, TOLERANCE)
    except InputError:
        # Fractions are never altered, so reading 0.9999999999999997 as 1 leaves no room for a 3e-16 beside it.
        # And the sum that a long row was divided by may be off by half a gap for each of its terms.
        drift = len(floats) * min(map(_epsilon, floats)) / 2
        return row(_shortest_decimal, min(max(drift, TOLERANCE), NEAR_MISS))


def _unwrapped(value: Any) -> Any:
    """The number in an array or tensor without axes, which is what a loop over a tensor gives."""
    if isinstance(value, _FLOATS) or getattr(value, "ndim", None) != 0:
        return value
    if hasattr(value, "detach"):
        return np.float32(value.item()) if value.is_floating_point() and value.element_size() < 8 else value.item()
    return value[()] if isinstance(value, np.ndarray) else value


def _epsilon(value: Any) -> fmpq:
    """A float64 that a float32 holds exactly may have been computed as one, as those of `tensor.tolist()` were."""
    with np.errstate(all="ignore"):
        return _EPSILON_32 if float(np.float32(value)) == value else _EPSILON_64


def _shortest_decimal(value: Any) -> Literal:
    if not (decimal := parse_decimal(np.format_float_scientific(value))):  # unlike `str`, it ignores print options
        raise InputError(f"{value} is not a finite number")
    return Literal(*decimal)


def _is_long(value: Any) -> bool:
    """Whether it has more digits than people type."""
    digits = np.format_float_scientific(abs(value)).index("e") - 1  # one character is the point
    return digits > (12 if _is_double(value) else 6)


def _is_double(value: Any) -> bool:
    return isinstance(value, float) or value.itemsize >= 8


@functools.lru_cache(maxsize=4096, typed=True)
def _float_literal(value: Any) -> Literal:
    """The shortest decimal if it is short; else a simple fraction within 4 ulps; else that decimal."""
    decimal = _shortest_decimal(value)
    if abs(value) < np.finfo(type(value)).max:  # the largest float has no next one to measure an ulp by
        size = fmpq(*abs(value).as_integer_ratio())
        ulps = SIMPLE_ULPS * fmpq(*np.spacing(abs(value)).as_integer_ratio())
        simple = simplest_between(size - ulps, size + ulps, SIMPLE_DENOMINATOR if _is_double(value) else 10**3)
        if simple and _is_long(value):
            return Literal(simple if value > 0 else -simple)
    return decimal


@functools.lru_cache(maxsize=4096, typed=True)
def _lone_float(value: Any) -> fmpq:
    """A float that no row's sum can correct, such as a reward. It may be a difference, as 1 - 0.99 is.

    A difference keeps the absolute error of its operands, which is many of its own ulps. It is also a multiple of
    their ulp, so its lowest set bit bounds that error.
    """
    literal = _float_literal(value)
    if literal.places is not None and isinstance(value, float) and _is_long(value):
        size = fmpq(*abs(value).as_integer_ratio())
        error = min(max(fmpq(1, size.q), 4 * _EPSILON_64), _MOST_CANCELLATION)
        simple = simplest_between(size - error, size + error)
        # About one float in a thousand lies this near to so simple a fraction by chance.
        if simple and abs(simple - size) < error and 1000 * simple.q**2 * error <= 1:
            return simple if value > 0 else -simple
    return literal.value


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
