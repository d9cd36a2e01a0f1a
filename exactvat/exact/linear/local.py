"""Guesses at the small linear relations among the states of a vector, from their fingerprints modulo a prime.

A rewrite that changes every state still ties each to only a few others. The image of one such relation is a sum of
several more, and closing that sum as it stands mixes them until every vector is long. The null space of a few
fingerprints parts them first.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

import numpy as np

from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.graphs.index_arrays import Ints
from exactvat.exact.linear.echelon import reduce_rows
from exactvat.exact.linear.lifting import reconstruct
from exactvat.exact.linear.probe import Probe
from exactvat.exact.numbers.weights import ONE
from exactvat.exact.work import RESIDUES_PER_UNIT, Work

FEW_STATES = 24
"""Relations among so many are always worth looking for."""

SPARE_FINGERPRINTS, SHALLOWEST = 3, 12


class LocalRelations:
    """Hints for `close` on `graph`, whose states are the probe's `states`.

    Each hint writes one state in terms of lower ones, or with `keep_high` of higher ones.
    """

    def __init__(self, probe: Probe, states: Ints, graph: Graph, keep_high: bool, work: Work) -> None:
        self.probe, self.states, self.graph, self.keep_high, self.work = probe, states, graph, keep_high, work
        self._prints = np.empty((graph.size, 0), np.int64)
        self._fraction = functools.cache(functools.partial(reconstruct, modulus=probe.modular.prime))

    def __call__(self, vector: Vector, depth: int) -> Iterator[Vector]:
        count, modular = len(vector), self.probe.modular
        price = count * count // 4 + count**3 // RESIDUES_PER_UNIT
        if count < 3 or (count > FEW_STATES and price > 4 * self.graph.cost(vector)):
            return
        self.work.spend(price)
        states, width = sorted(vector, reverse=self.keep_high), count + SPARE_FINGERPRINTS
        matrix, pivots = self._fingerprints(width)[states, -width:].T.copy(), np.empty(count, np.int64)
        rank = reduce_rows(2 * width * count * count, matrix, pivots, modular.prime)
        if rank >= count - 1:  # the vector is the only relation, and it is exact
            return
        kept = pivots[:rank].tolist()
        for column in sorted(set(range(count)).difference(kept)):
            residues = zip(kept, matrix[:rank, column].tolist(), strict=True)
            shares = {states[i]: self._fraction(residue) for i, residue in residues if residue}
            if all(share is not None for share in shares.values()):
                yield {**shares, states[column]: -ONE}  # type: ignore[dict-item]

    def _fingerprints(self, width: int) -> Ints:
        """At least so many for each state. Each is one step of the probe, and the last ones look furthest ahead."""
        if self._prints.shape[1] < width:
            probe, width = self.probe, width + width // 4
            self.work.spend(width * self.graph.size // 16)  # which bounds the memory
            while probe.depth < SHALLOWEST + width and not probe.differs:
                probe.step()
            if probe.differs:
                raise DifferenceFoundError
            self._prints = np.column_stack([vector[self.states] for vector in probe.vectors[-width:]])
        return self._prints


class DifferenceFoundError(Exception):
    """The probe, in going deeper for more fingerprints, met a word whose value is not zero."""


def left_is_mixed(graph: Graph) -> bool:
    """A guess at whether the first model's states are short mixtures of the second's, and not the other way round.

    A state that stands for a mixture does the work of several, so its model has fewer states near the start. In a
    union, the second model is the one whose start is negative.
    """
    source, _, target, _ = graph.edges
    near = []
    for sign in (1, -1):
        here = np.zeros(graph.size, bool)
        here[[state for state, x in graph.start_vector().items() if sign * x > 0]] = True  # type: ignore[operator]
        near.append(int(here.sum()) + len(np.unique(target[here[source]])))
    return near[0] < near[1]
