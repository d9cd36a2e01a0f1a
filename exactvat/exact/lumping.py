"""Merging the states of each block of a partition, and finding exactly where that is not justified."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from exactvat.exact.arrays import Ints, renumbered
from exactvat.exact.graph import Edges, Graph, Masses, Vector
from exactvat.exact.weights import ZERO


@dataclass(frozen=True, eq=False)
class Lumping:
    """A partition whose blocks are numbered in the order of their first states, which stand for them."""

    block: Ints
    representative: Ints
    quotient: Graph
    unstable: Ints
    """The states whose weight into some block, under some letter, is not their representative's."""
    into_blocks: Graph
    """The original states, with blocks as the targets of their edges."""

    def discrepancies(self, state: int) -> dict[int, Vector]:
        """By letter, the weight of `state` into each block less that of its representative."""
        differences: dict[int, Vector] = {}
        for letter, block, weight in self.into_blocks.row(state):
            differences.setdefault(letter, {})[block] = weight
        for letter, block, weight in self.quotient.row(int(self.block[state])):
            vector = differences.setdefault(letter, {})
            if rest := vector.pop(block, ZERO) - weight:
                vector[block] = rest
        return {letter: vector for letter, vector in sorted(differences.items()) if vector}


def lump(graph: Graph, labels: Ints, count: int) -> Lumping:
    """Merge states with equal labels, over the exact field. Every label below `count` must be in use."""
    block, representative = renumbered(labels, count)
    if count == graph.size:
        return Lumping(block, representative, graph, representative[:0], graph)
    table = graph.table.copy()
    edges = graph.edges._replace(target=block[graph.edges.target]).merged(table, graph.size, graph.letters)
    start = Masses(block[graph.start.state], graph.start.weight).merged(table, count)
    into_blocks = replace(graph, edges=edges, table=table)

    offsets, model = into_blocks.offsets, representative[block]
    degree = np.diff(offsets)
    unstable = degree != degree[model]
    # Rows are sorted, so equal rows agree place by place.
    others = np.flatnonzero(~unstable & (model != np.arange(graph.size)))
    own = into_blocks.leaving(others)
    twin = own + np.repeat(offsets[model[others]] - offsets[others], degree[others])
    for column in edges[1:]:
        unstable[edges.source[own[column[own] != column[twin]]]] = True

    source, *rest = edges.take(into_blocks.leaving(representative))
    quotient = Graph(count, graph.letters, Edges(block[source], *rest), start, table)
    return Lumping(block, representative, quotient, np.flatnonzero(unstable), into_blocks)
