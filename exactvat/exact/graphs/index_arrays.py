"""Vectorised bookkeeping on integer arrays."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Flags: TypeAlias = NDArray[np.bool_]

Item = TypeVar("Item")

INDEX = np.int32
"""Stored states, letters and weight numbers. Keys that combine them are int64."""


def indices(values: Any) -> Ints:
    return np.ascontiguousarray(values, INDEX)


def distinct(keys: Ints, bound: int | None = None) -> tuple[Ints, Ints]:
    """The sorted distinct keys, and each key's rank among them. Keys known to lie below `bound` may need no sort."""
    if bound is None or bound > 8 * len(keys) + 1024:
        values, ranks = np.unique(keys, return_inverse=True)
        return values, indices(ranks)
    seen = np.zeros(bound, bool)
    seen[keys] = True
    values = np.flatnonzero(seen)
    rank = np.empty(bound, INDEX)
    rank[values] = np.arange(len(values))
    return values, rank[keys]


def deduplicated(values: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The distinct values in order of first appearance, and each value's position among them."""
    numbers: dict[Any, int] = {}
    positions = indices([numbers.setdefault(value, len(numbers)) for value in values])
    return list(numbers), positions


def pair_keys(first: Ints, second: Ints, second_bound: int) -> Ints:
    keys = first.astype(np.int64)
    keys *= second_bound
    keys += second
    return keys


def sort_keys(columns: Sequence[Ints], bounds: Sequence[int]) -> Ints:
    """One key per row of `columns`, ordered as the rows are."""
    keys = columns[0]
    for i in range(1, len(columns)):
        if math.prod(bounds[: i + 1]) >= 2**63:
            keys = distinct(keys)[1]
        keys = pair_keys(keys, columns[i], bounds[i])
    return keys


def neighbours(columns: Sequence[Ints]) -> tuple[Flags, Flags]:
    """For each row of `columns` but the first: whether it sorts after the row before, and whether it equals that."""
    rising, same = columns[0][1:] > columns[0][:-1], columns[0][1:] == columns[0][:-1]
    for column in columns[1:]:
        rising |= same & (column[1:] > column[:-1])
        same &= column[1:] == column[:-1]
    return rising, same


def run_starts(keys: Ints) -> Ints:
    """Where each run of equal keys begins."""
    fresh = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=fresh[1:])
    return np.flatnonzero(fresh)


def spans(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, end to end."""
    positions = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    positions += np.arange(len(positions))
    return positions


def grouped(values: Ints, labels: Ints) -> list[list[int]]:
    """The values that have label 0, those that have label 1, and so on."""
    ordered, ends = values[np.argsort(labels, kind="stable")].tolist(), np.cumsum(np.bincount(labels)).tolist()
    return [ordered[low:high] for low, high in itertools.pairwise([0, *ends])]


def selected(values: Sequence[Item], positions: Ints) -> Iterator[Item]:
    """The values at these rising positions. Passing over a value costs a fifth as much as looking one up."""
    if 5 * len(positions) < len(values):
        return map(values.__getitem__, positions.tolist())
    kept = np.zeros(len(values), bool)
    kept[positions] = True
    return itertools.compress(values, kept.tobytes())
