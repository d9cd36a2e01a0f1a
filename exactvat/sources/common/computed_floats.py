"""A quick way to what `to_row` gives for float64s that came from a computation, and so lie near no simple fraction."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from exactvat.exact.compiled import Kernel
from exactvat.exact.graphs.index_arrays import Flags, Ints
from exactvat.exact.numbers.rounding import TOLERANCE, Literal, snaps_to_one
from exactvat.model.building.python_numbers import SIMPLE_DENOMINATOR, SIMPLE_ULPS
from exactvat.model.provenance import RepairLog

_WHOLE = 2**62
_FEWEST = 64
"""Fewer distinct floats are not worth it."""


class ComputedFloats:
    def __init__(self, values: Sequence[Any]) -> None:
        self.is_computed = np.zeros(len(values), bool)
        if len(values) >= _FEWEST and set(map(type, values)) <= {float, np.float64}:
            self.floats = np.array(values)
            # Python and numpy might write a float with few bits differently: it can lie midway between two decimals.
            self.is_computed = (self.floats > 1e-300) & (self.floats < 1) & (self.floats.view(np.int64) % 2**27 != 0)
            inside = np.where(self.is_computed, self.floats, 0)
            tops, reach = ((x * _WHOLE).astype(np.int64) for x in (inside, SIMPLE_ULPS * np.spacing(inside)))
            _strike_simple(5 * len(values), tops, reach + 2, SIMPLE_DENOMINATOR, self.is_computed)

    def row(self, which: Ints, log: RepairLog) -> tuple[list[fmpq], fmpq] | None:
        """The probabilities, and how far they moved. None unless they are the shortest decimals over their sum."""
        if not len(which) or not self.is_computed[which].all():
            return None
        digits, places = zip(*map(_decimal, self.floats[which].tolist()), strict=True)
        bottom = 10 ** max(places)
        scale = {count: bottom // 10**count for count in set(places)}
        mass = sum(tops := [x * scale[count] for x, count in zip(digits, places, strict=True)])
        if mass != bottom and (abs(fmpq(mass, bottom) - 1) > TOLERANCE or snaps_to_one(tops, bottom, places)):
            return None
        weights = list(map(fmpq, tops, itertools.repeat(fmpz(mass))))
        ends = tops.index(max(tops)), places.index(min(places))  # the one that moves most, and the coarsest
        literals = [Literal(fmpq(tops[i], bottom), places[i]) for i in ends]
        return weights, log.measure(literals, [weights[i] for i in ends])


def _decimal(value: float) -> tuple[int, int]:
    """The digits and the number of places of the shortest decimal for a float between 0 and 1."""
    mantissa, _, exponent = repr(value).partition("e")
    whole, _, fraction = mantissa.partition(".")
    return int(whole + fraction), len(fraction) - int(exponent) if exponent else len(fraction)


@Kernel
def _strike_simple(tops: Ints, reach: Ints, most: int, is_computed: Flags) -> None:
    """Strike each top / 2**62 that is within its reach of a positive fraction whose denominator is at most `most`.

    So near a fraction is a convergent of the continued fraction, by Legendre's theorem, and Euclid's remainder is its
    distance times its denominator.
    """
    for i in range(len(tops)):
        before, rest, earlier_bottom, bottom = np.int64(_WHOLE), tops[i], 0, 1
        while rest and bottom <= most:
            times = before // rest
            before, rest = rest, before - times * rest
            earlier_bottom, bottom = bottom, times * bottom + earlier_bottom
            if bottom <= most and rest <= bottom * reach[i]:
                is_computed[i] = False
