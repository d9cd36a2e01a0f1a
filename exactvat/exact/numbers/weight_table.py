"""A table of distinct exact weights, so that an edge holds only a small integer.

Arithmetic on arrays of those integers touches each distinct pair of weights once. Equal numbers mean equal weights,
which is what makes a vectorised comparison an exact one.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from exactvat.exact.graphs.index_arrays import INDEX, Ints, distinct, indices, pair_keys, spans
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, identity

ZERO_ID, ONE_ID = 0, 1
RUNS_AT_ONCE = 2**16
"""So that the working arrays stay small, and in the cache."""


class WeightTable:
    """Weights by number. Entries are only ever added."""

    def __init__(self) -> None:
        self.values: list[Weight] = [ZERO, ONE]
        self._numbers: dict[Hashable, int] = {identity(ZERO): ZERO_ID, identity(ONE): ONE_ID}

    def __len__(self) -> int:
        return len(self.values)

    def copy(self) -> WeightTable:
        twin = WeightTable()
        twin.values, twin._numbers = self.values.copy(), self._numbers.copy()
        return twin

    def number(self, weight: Weight) -> int:
        number = self._numbers.setdefault(identity(weight), len(self.values))
        if number == len(self.values):
            self.values.append(weight)
        return number

    def numbers(self, weights: Iterable[Weight]) -> Ints:
        return np.fromiter(map(self.number, weights), INDEX)

    def absorb(self, other: WeightTable, wanted: Iterable[int] | None = None) -> Ints:
        """Add the weights of `other`, or the `wanted` ones, and return their numbers here."""
        keys, numbers, values = list(other._numbers), self._numbers, self.values
        result = []
        for i in range(len(keys)) if wanted is None else wanted:
            result.append(number := numbers.setdefault(keys[i], len(values)))
            if number == len(values):
                values.append(other.values[i])
        return indices(result)

    def products(self, left: Ints, right: Ints) -> Ints:
        return self._pairwise(operator.mul, left, right)

    def sums(self, numbers: Ints, starts: Ints) -> Ints:
        """The sum of each run of `numbers`, given where the runs start."""
        result = np.empty(len(starts), INDEX)
        for low in range(0, len(starts), RUNS_AT_ONCE):
            some = starts[low : (high := low + RUNS_AT_ONCE)]
            result[low:high] = self._sums(
                numbers, some, np.diff(some, append=starts[high] if high < len(starts) else len(numbers))
            )
        return result

    def _sums(self, numbers: Ints, starts: Ints, lengths: Ints) -> Ints:
        result = numbers[starts]
        if len(pairs := np.flatnonzero(lengths == 2)):  # the commonest case needs none of the bookkeeping below
            result[pairs] = self._pairwise(operator.add, result[pairs], numbers[starts[pairs] + 1])
        # Only unfinished runs are carried on, and each round adds neighbours, which halves them.
        runs = np.flatnonzero(lengths > 2)
        starts, lengths = starts[runs], lengths[runs]
        while len(runs):
            halves = (lengths + 1) // 2
            new_starts = np.cumsum(halves) - halves
            firsts = spans(new_starts, halves) * 2 + np.repeat(starts - 2 * new_starts, halves)
            paired = firsts + 1 < np.repeat(starts + lengths, halves)
            merged = numbers[firsts]
            merged[paired] = self._pairwise(operator.add, merged[paired], numbers[firsts[paired] + 1])
            result[runs] = merged[new_starts]
            unfinished = halves > 1
            numbers, runs, starts, lengths = merged, runs[unfinished], new_starts[unfinished], halves[unfinished]
        return result

    def _pairwise(self, operation: Callable[[Weight, Weight], Weight], left: Ints, right: Ints) -> Ints:
        size, value = len(self.values), self.values.__getitem__
        pairs, ranks = distinct(pair_keys(left, right, size), size * size)
        results = map(operation, map(value, (pairs // size).tolist()), map(value, (pairs % size).tolist()))
        return self.numbers(results)[ranks]
