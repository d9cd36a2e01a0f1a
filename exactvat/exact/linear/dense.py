"""Many long vectors at once, as products of flint's rational matrices, which work in integers."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from flint import fmpq_mat

from exactvat.exact.graphs.graph import Graph, Vector, combination
from exactvat.exact.numbers.weights import ONE
from exactvat.exact.work import Work

TERMS_PER_ENTRY = 8
"""Making and reading one entry of a matrix takes about as long as so many terms of a sparse sum."""
BATCH = 512


def suits_matrices(graph: Graph, vectors: Sequence[Vector]) -> bool:
    states = {state for vector in vectors for state in vector}
    entries = (len(states) + len(vectors)) * graph.size * graph.letters
    if TERMS_PER_ENTRY * entries > len(vectors) * graph.edge_count:
        return False
    return TERMS_PER_ENTRY * entries < sum(len(graph.row(state)) for vector in vectors for state in vector)


def rewritten_images(
    graph: Graph, vectors: Sequence[Vector], mixtures: Mapping[int, Vector], work: Work
) -> list[dict[int, Vector]]:
    """For each vector and letter, its image with each state replaced by its mixture, if it has one."""
    images: dict[tuple[int, int], Vector] = {}
    for i, product in enumerate(_products(vectors, lambda s: {(x, t): p for x, t, p in graph.row(s)}, work)):
        for (letter, target), value in product.items():
            images.setdefault((i, letter), {})[target] = value
    result: list[dict[int, Vector]] = [{} for _ in vectors]
    rewritten = _products(list(images.values()), lambda state: mixtures.get(state, {state: ONE}), work)
    for (i, letter), image in zip(images, rewritten, strict=True):
        result[i][letter] = image
    return result


def combinations(vectors: Sequence[Vector], row_of: Callable[[int], Vector], rational: bool) -> Iterator[Vector]:
    """Each vector with its states replaced by their rows, through matrices wherever that is quicker."""
    row_of = cache(row_of)
    for low in range(0, len(vectors), BATCH):
        batch = vectors[low : low + BATCH]
        rows = {state: row_of(state) for vector in batch for state in vector}
        columns = len({column for row in rows.values() for column in row})
        entries = len(rows) * (len(batch) + columns) + len(batch) * columns
        if rational and TERMS_PER_ENTRY * entries < sum(len(rows[state]) for vector in batch for state in vector):
            yield from _products(batch, row_of, Work(sys.maxsize))
        else:
            yield from (combination(vector, rows) for vector in batch)


def _products(
    vectors: Sequence[Vector], row_of: Callable[[int], Mapping[Any, Any]], work: Work
) -> list[dict[Any, Any]]:
    states = list({state: None for vector in vectors for state in vector})
    rows = list(map(row_of, states))
    columns: list[Hashable] = list({key: None for row in rows for key in row})
    entries = len(states) * (len(vectors) + len(columns)) + len(vectors) * len(columns)
    longest = max((x.height_bits() for vector in (*vectors, *rows) for x in vector.values()), default=0)
    work.spend((entries + len(vectors) * len(states) * len(columns) // 64) * (1 + longest // 256))
    product = (_matrix(vectors, states) * _matrix(rows, columns)).tolist()
    return [{key: x for key, x in zip(columns, row, strict=True) if x} for row in product]


def _matrix(rows: Sequence[Mapping[Any, Any]], columns: Sequence[Hashable]) -> Any:
    return fmpq_mat(len(rows), len(columns), [row.get(key, 0) for row in rows for key in columns])
