"""The rounding rule: how a row of rounded decimals becomes an exact distribution."""

import functools
import math
from collections.abc import Sequence
from decimal import Context
from typing import NamedTuple

from flint import fmpq

from exactvat.errors import InputError, abridged
from exactvat.exact.numbers.weights import ONE, ZERO, Weight
from exactvat.wording import option

TOLERANCE = fmpq(1, 10**5)
NEAR_MISS = fmpq(1, 100)
"""A row of 16-bit floats, or of a few decimals, misses 1 by less than this."""
FEWEST_PLACES, MOST_PLACES = 6, 15


class Literal(NamedTuple):
    """A number as a source wrote it. `places` is None for a fraction, which is never altered."""

    value: fmpq
    places: int | None = None

    @property
    def unit(self) -> fmpq:
        """How far the writer may have rounded or truncated."""
        return ZERO if self.places is None else _unit(self.places)

    @property
    def looks_rounded(self) -> bool:
        return self.places is not None and (self.value * 10 ** (FEWEST_PLACES - 1)).q != 1


@functools.cache
def _unit(places: int) -> fmpq:
    return fmpq(1, 10 ** min(max(places, FEWEST_PLACES), MOST_PLACES))


def simplest_between(low: fmpq, high: fmpq, most: float = math.inf) -> fmpq:
    """The fraction with the least denominator from `low` to `high`. It is 0 if that exceeds `most`, or `low` ≤ 0.

    >>> simplest_between(fmpq(166666, 10**6), fmpq(166668, 10**6))
    1/6
    """
    a, b, c, d = int(low.p), int(low.q), int(high.p), int(high.q)
    top, bottom, earlier_top, earlier_bottom = 1, 0, 0, 1  # the last two convergents of the continued fraction
    while a > 0 and bottom <= most:
        whole, rest = divmod(a, b)
        if not rest or (whole + 1) * d <= c:  # a whole number lies between a/b and c/d
            whole += rest > 0
            bottom = whole * bottom + earlier_bottom
            return fmpq(whole * top + earlier_top, bottom) if bottom <= most else ZERO
        a, b, c, d = d, c - whole * d, b, rest
        top, earlier_top = whole * top + earlier_top, top
        bottom, earlier_bottom = whole * bottom + earlier_bottom, bottom
    return ZERO


def exact_row(row: Sequence[Literal], strict: bool = False, tolerance: fmpq = TOLERANCE) -> list[fmpq]:
    """Make `row` sum to exactly 1, or refuse it.

    >>> exact_row([Literal(fmpq(333333, 10**6), 6)] * 3)
    [1/3, 1/3, 1/3]
    """
    values = [literal.value for literal in row]
    mass = sum(values, ZERO)
    if mass == 1:
        return values
    rounded = sum((literal.value for literal in row if literal.places is not None), ZERO)
    if abs(mass - 1) > tolerance or rounded <= abs(mass - 1):
        can_divide = abs(mass - 1) <= NEAR_MISS and rounded and not strict
        remedy = ", or divide the row by its sum in float64 and keep every digit" if can_divide else ""
        raise InputError(wrong_sum(mass) + remedy)
    if strict:
        raise InputError(repaired_unless_strict(f"probabilities sum to {in_both_forms(mass)}, not 1"))
    snapped = [_snapped(literal) for literal in row]
    if sum(snapped, ZERO) == 1:
        return snapped
    scale = (ONE - mass + rounded) / rounded
    return [value if places is None else value * scale for value, places in row]


def _snapped(literal: Literal) -> fmpq:
    if literal.places is None:
        return literal.value
    value, unit = literal.value, literal.unit
    return simplest_between(value - unit, value + unit, math.isqrt(int(unit.q))) or value


def snaps_to_one(tops: Sequence[int], bottom: int, places: Sequence[int]) -> bool:
    """Whether `exact_row` finds simple fractions that sum to 1 for these decimals, which have one denominator.

    It seldom needs them all: a sum is not whole if a prime divides the denominator of just one of its terms.
    """
    scale, mass = 10**MOST_PLACES, ZERO
    for top, count in zip(tops, places, strict=True):
        mass += (snapped := _snapped(Literal(fmpq(top, bottom), count)))
        # No term has a higher multiple of so large a prime as its denominator, nor the prime unless it is this near.
        if scale < 4 * (q := int(snapped.q)) ** 2 <= 4 * scale and snapped.q.is_prime():
            reach = q * bottom // scale
            if sum((x * q + reach) % bottom <= 2 * reach for x in tops) == 1:
                return False
    return bool(mass == 1)


def wrong_sum(mass: Weight) -> str:
    is_near = isinstance(mass, fmpq) and abs(mass - 1) <= NEAR_MISS
    remedy = "; if they are rounded, write them as exact fractions" if is_near else ""
    return f"probabilities sum to {in_both_forms(mass)}, not 1{remedy}"


def repaired_unless_strict(problem: str) -> str:
    return f"{problem}; without {option('strict', True)} this is repaired as rounding"


def in_both_forms(value: Weight) -> str:
    """A weight for a message: exact, and as a decimal."""
    if not isinstance(value, fmpq) or value.q == 1:
        return abridged(str(value))
    return f"{abridged(str(value))} ({approximately(value, 17)})"


def approximately(value: fmpq, digits: int = 6, rounding: str | None = None) -> str:
    """A decimal for people to read. Unlike a float it never underflows."""
    context = Context(prec=digits, rounding=rounding, Emin=-(10**15), Emax=10**15)
    # Making a Decimal takes quadratic time, so only the leading digits go in, and a last one that marks any rest.
    places = digits + 3 - (value.p.bit_length() - value.q.bit_length()) * 30103 // 100000
    scaled = abs(value) * fmpq(10) ** places
    whole, rest = divmod(scaled.p, scaled.q)
    decimal = context.create_decimal(f"{'-' * (value < 0)}{whole}{int(rest != 0)}e{-places - 1}").normalize(context)
    return format(decimal, "f" if -5 < decimal.adjusted() < 15 else "e")
