"""Rows of numbers from arrays and binary files. Millions of rows have few distinct ones, so each is read only once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from exactvat.errors import InputError, located
from exactvat.exact.compiled import Kernel
from exactvat.exact.graphs.index_arrays import INDEX, Ints, indices, spans
from exactvat.exact.interning import interned
from exactvat.exact.numbers.rounding import repaired_unless_strict, wrong_sum
from exactvat.exact.numbers.weight_table import WeightTable
from exactvat.exact.numbers.weights import to_fraction, total
from exactvat.model.building.python_numbers import to_row
from exactvat.model.provenance import Repair, RepairLog
from exactvat.sources.common.computed_floats import ComputedFloats


def distinct_rows(words: Ints, bounds: Ints) -> tuple[Ints, Ints]:
    """Where each distinct row first begins and ends, and which one each row is. Rows run from bound to bound."""
    count = len(bounds) - 1
    found, which = np.empty((count, 2), np.int64), np.empty(count, INDEX)
    slots = np.zeros(2 << count.bit_length(), INDEX)
    words, bounds = (x.astype(np.int64, copy=False) for x in (words, bounds))
    return found[: _number_rows(3 * len(words) + 3 * count, words, bounds, found, slots, which)], which


@Kernel
def _number_rows(words: Ints, bounds: Ints, found: Ints, slots: Ints, which: Ints) -> int:
    count = 0
    for row in range(len(which)):
        key = np.int64(0)
        for at in range(bounds[row], bounds[row + 1]):
            key = (key ^ words[at] ^ (words[at] >> 32)) * 0x2545F4914F6CDD1D
            key ^= key >> 32
        number = interned(words, bounds[row], bounds[row + 1], key, found, slots, count)
        which[row] = number
        count += number == count
    return count


def exact_rows(
    values: Sequence[Any],
    number: Ints,
    bounds: Ints,
    place: Callable[[int], str],
    table: WeightTable,
    log: RepairLog,
    strict: bool = False,
) -> Ints:
    """The weight in `table` of each entry, by the rule for floats. `number` gives its position in `values`."""
    found, which = distinct_rows(number, bounds)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(which), prepend=-1))
    weights, changes = list[int](), []
    floats = ComputedFloats(values)
    for row, (low, high) in zip(firsts.tolist(), found.tolist(), strict=True):
        if not strict and (quick := floats.row(number[low:high], log)):
            weights += map(table.number, quick[0])
            changes.append(to_fraction(quick[1]))
            continue
        with located(place(row)):
            exact, literals = to_row([values[i] for i in number[low:high].tolist()])
            if not literals and all(isinstance(p, fmpq) for p in exact) and total(exact) != 1:
                raise InputError(wrong_sum(total(exact)))
            changes.append(to_fraction(log.measure(literals, exact)))
            if strict and changes[-1]:
                raise InputError(repaired_unless_strict("probabilities do not sum to 1"))
        weights += map(table.number, exact)
    repaired = np.flatnonzero(np.array(changes, bool)[which])
    log.repairs += (Repair(place(row), changes[which[row]]) for row in repaired.tolist())
    lengths = found[:, 1] - found[:, 0]
    return indices(weights)[spans((np.cumsum(lengths) - lengths)[which], np.diff(bounds))]
