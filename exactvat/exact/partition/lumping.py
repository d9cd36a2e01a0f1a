"""Merging the states of each block of a partition, and finding exactly where that is not justified."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from exactvat.exact.compiled import Kernel, helper
from exactvat.exact.graphs.graph import Edges, Graph, Masses, Vector
from exactvat.exact.graphs.index_arrays import INDEX, Flags, Ints, indices, spans
from exactvat.exact.numbers.weights import ONE, ZERO

_SLOTS = 2**16


@dataclass(frozen=True, eq=False)
class Lumping:
    """A partition whose blocks are numbered in the order of their first states, which stand for them."""

    block: Ints
    representative: Ints
    quotient: Graph
    unstable: Ints
    """States whose weight into some block, under some letter, is not their representative's. Repeats are left out."""
    finals_agree: bool
    into_blocks: Graph
    """The rows of those states at least, with blocks as their targets."""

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

    def unlumped(self, mixtures: dict[int, Vector]) -> dict[int, Vector]:
        """Mixtures of blocks as mixtures of states, together with the merges themselves."""
        first = self.representative.tolist()
        of_block = {block: {first[i]: x for i, x in mixture.items()} for block, mixture in mixtures.items()}
        return {
            state: of_block[block] if block in of_block else {first[block]: ONE}
            for state, block in enumerate(self.block.tolist())
            if block in of_block or state != first[block]
        }


def lump(graph: Graph, labels: Ints, count: int) -> Lumping:
    """Merge states with equal labels, over the exact field. Every label below `count` must be in use."""
    if count == graph.size:
        states = np.arange(count, dtype=INDEX)
        return Lumping(states, states, graph, states[:0], True, graph)
    block, representative = np.empty(graph.size, INDEX), np.empty(count, INDEX)
    _renumber(graph.size / 2, labels, np.full(count, -1, INDEX), block, representative)
    table, rows = graph.table.copy(), np.empty((2, 4, graph.edge_count), INDEX)
    seen, copied = np.zeros(min(_SLOTS, 2 << graph.size.bit_length()), INDEX), np.zeros(graph.size, bool)
    own_count, other_count = _distinct_rows(
        3 * graph.edge_count, graph.offsets, *graph.edges[1:], block, representative, seen, copied, *rows
    )
    start = Masses(block[graph.start.state], graph.start.weight).merged(table, count)
    quotient = Graph(
        count, graph.letters, Edges(*rows[0, :, :own_count]).merged(table, count, graph.letters), start, table
    )
    finals_agree = True
    if graph.final is not None:
        quotient = replace(quotient, final=graph.final[representative])
        finals_agree = np.array_equal(quotient.finals[block], graph.final)
    edges = Edges(*rows[1, :, :other_count]).merged(table, graph.size, graph.letters)
    unstable = _differing_rows(np.flatnonzero(copied), edges, block, quotient)
    return Lumping(block, representative, quotient, unstable, finals_agree, replace(graph, edges=edges, table=table))


def _differing_rows(states: Ints, edges: Edges, block: Ints, quotient: Graph) -> Ints:
    """Rows are sorted and weights are numbered without repeats, so equal rows agree place by place."""
    if not len(states):
        return states
    begin, twin_begin = np.searchsorted(edges.source, indices(states)), quotient.offsets[block[states]]
    degree = np.diff(begin, append=len(edges.source))
    differs = degree != quotient.offsets[block[states] + 1] - twin_begin
    degree[differs] = 0
    own, twin, row = spans(begin, degree), spans(twin_begin, degree), np.repeat(np.arange(len(states)), degree)
    for column, twin_column in zip(edges[1:], quotient.edges[1:], strict=True):
        differs[row[column[own] != twin_column[twin]]] = True
    return states.compress(differs)


@Kernel
def _renumber(labels: Ints, number: Ints, block: Ints, representative: Ints) -> None:
    count = 0
    for state in range(len(labels)):
        if number[labels[state]] < 0:
            number[labels[state]], representative[count] = count, state
            count += 1
        block[state] = number[labels[state]]


@Kernel
def _distinct_rows(
    offsets: Ints,
    letter: Ints,
    target: Ints,
    weight: Ints,
    block: Ints,
    representative: Ints,
    seen: Ints,
    copied: Flags,
    own: Ints,
    other: Ints,
) -> tuple[int, int]:
    """Copy rows, with blocks as targets: those of representatives to `own`, under their block, and the rest to `other`.

    A row that repeats an earlier one of its block, edge for edge, needs no arithmetic and is left out. `seen` is a
    cache of states whose rows were copied; a miss only costs time.
    """
    own_count = other_count = 0
    for state in range(len(block)):
        low, high, first = offsets[state], offsets[state + 1], representative[np.uint32(block[state])]
        if state == first:
            own_count = _copy_row(own, own_count, block[state], low, high, letter, target, weight, block)
        elif not _same_row(state, first, offsets, letter, target, weight, block):
            slot = np.int64(block[state])
            for edge in range(low, high):
                slot = (slot * 31 + np.int64(block[target[edge]]) * 1021 + weight[edge]) & (len(seen) - 1)
            if not _same_row(state, seen[slot], offsets, letter, target, weight, block):
                seen[slot], copied[state] = state, True
                other_count = _copy_row(other, other_count, state, low, high, letter, target, weight, block)
    return own_count, other_count


@helper
def _same_row(state: int, earlier: int, offsets: Ints, letter: Ints, target: Ints, weight: Ints, block: Ints) -> bool:
    shift = offsets[earlier] - offsets[state]
    same = block[earlier] == block[state] and offsets[earlier + 1] - offsets[state + 1] == shift
    place = offsets[state]
    while same and place < offsets[state + 1]:
        edge, twin = np.uint64(place), np.uint64(place + shift)  # unsigned, which spares a test for negative indices
        same = (letter[edge] == letter[twin]) & (weight[edge] == weight[twin])
        same &= block[np.uint32(target[edge])] == block[np.uint32(target[twin])]
        place += 1
    return bool(same)


@helper
def _copy_row(
    out: Ints, count: int, source: int, low: int, high: int, letter: Ints, target: Ints, weight: Ints, block: Ints
) -> int:
    for edge in range(low, high):
        place, into = count, block[target[edge]]
        # Sorting short runs on the way usually leaves nothing for the general sort to do.
        while (
            place > max(count - (edge - low), count - 16)
            and out[1, place - 1] == letter[edge]
            and out[2, place - 1] > into
        ):
            out[2, place], out[3, place] = out[2, place - 1], out[3, place - 1]
            place -= 1
        out[0, count], out[1, count], out[2, place], out[3, place] = source, letter[edge], into, weight[edge]
        count += 1
    return count
