"""Most images of a relation add nothing to a subspace. They are put off, and then confirmed together in compiled code.

Over a known denominator, each entry of a rewritten image is an integer of bounded size. Once it is zero modulo primes
whose product exceeds that bound, it is zero.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from exactvat.exact.compiled import Kernel
from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.graphs.index_arrays import INDEX, Flags, Ints, indices
from exactvat.exact.numbers.residues import add, enough_reductions, multiply
from exactvat.exact.numbers.weights import ONE, numerator_bits
from exactvat.exact.work import Work

FEWEST_EDGES, MOST_SUMS, MOST_BITS = 20_000, 2**23, 1000
"""With fewer edges there is little to save. The sums take memory, and with more bits exact arithmetic is as fast."""


class Postponed:
    """For a subspace whose `mixtures` grow. A relation's last state is the one that has the mixture."""

    def __init__(self, graph: Graph, mixtures: Mapping[int, Vector], work: Work) -> None:
        self.graph, self.mixtures, self.work = graph, mixtures, work
        self._waiting, self._due, self._saved = list[int](), set[int](), 0

    @staticmethod
    def suits(graph: Graph) -> bool:
        return graph.edge_count >= FEWEST_EDGES and graph.letters * graph.size <= MOST_SUMS

    def images(self, relation: Vector) -> Iterator[tuple[int, Vector]]:
        """Those under the letters that lead the last state to one without a mixture, as far as is known by then."""
        graph, pivot, cost = self.graph, next(reversed(relation)), self.graph.cost(relation)
        if pivot in self._due:
            self.work.spend(cost)
            yield from sorted(graph.images(relation).items())
            return
        self._waiting.append(pivot)
        self._saved, done = self._saved + cost, set()
        self.work.spend(len(relation) + len(graph.row(pivot)))
        for letter, target, _ in graph.row(pivot):
            if target not in self.mixtures and letter not in done:
                done.add(letter)
                self.work.spend(cost // 4)
                yield from graph.images(relation, letter).items()

    def due(self) -> list[Vector]:
        """The relations that waited and are not certainly closed. `images` then gives all the images of each.

        They are taken as they stand now. That differs from what they were by later relations, which are closed too.
        """
        pivots, saved, self._waiting, self._saved = self._waiting, self._saved, [], 0
        if saved > self.graph.edge_count:
            pivots = unconfirmed(self.graph, self.mixtures, pivots, self.work)
        self._due.update(pivots)
        return [{**self.mixtures[pivot], pivot: -ONE} for pivot in pivots]


def unconfirmed(graph: Graph, mixtures: Mapping[int, Vector], states: list[int], work: Work) -> list[int]:
    """Those of `states` that do not behave as their mixtures, or all of them if the numbers are too long."""
    meanings = [mixtures.get(state, {state: ONE}) for state in range(graph.size)]
    lengths, table = indices(list(map(len, meanings))), graph.table.copy()
    work.spend(2 * int(lengths.sum()) + len(table))
    parts = np.fromiter(itertools.chain.from_iterable(meanings), INDEX)
    shares = table.numbers(share for meaning in meanings for share in meaning.values())

    def bits(numbers: Ints, terms: int) -> int:
        return numerator_bits([ONE, *map(table.values.__getitem__, np.unique(numbers).tolist())], terms, MOST_BITS)

    source, letter, target, weight = graph.edges
    degrees = np.diff(graph.offsets)
    needed = 2 * bits(shares, 1 + int(lengths.max())) + bits(weight, int(degrees.max()))
    if needed > MOST_BITS:
        return states
    bounds, which, fails = np.r_[0, np.cumsum(lengths)], indices(states), np.zeros(len(states), bool)
    terms = np.bincount(source, lengths[target], graph.size)
    products = int(terms[which].sum() + terms[parts].sum())
    for modulus, residues in enough_reductions(replace(graph, table=table).reductions(), needed):
        work.spend(len(table))
        work.spend_on_residues(4 * products)
        sums = np.zeros((graph.letters * graph.size, 2), np.int64)
        rows = graph.offsets, letter, target, residues[weight]
        _mark_failures(5 * products, which, *rows, bounds, parts, residues[shares], modulus.prime, sums, fails)
    return list(itertools.compress(states, fails))


@Kernel
def _mark_failures(
    states: Ints,
    offsets: Ints,
    letter: Ints,
    target: Ints,
    weight: Ints,
    bounds: Ints,
    parts: Ints,
    shares: Ints,
    prime: int,
    sums: Ints,
    fails: Flags,
) -> None:
    """Rewrite the row of each state's mixture less its own. Beside each sum stands the state that it is for."""
    size = len(bounds) - 1
    for i in range(len(states)):
        state, non_zero = states[i], 0
        for at in range(bounds[state], bounds[state + 1] + 1):
            part, share = (parts[at], shares[at]) if at < bounds[state + 1] else (state, prime - 1)
            for edge in range(offsets[part], offsets[part + 1]):
                scale = multiply(weight[edge], share, prime)
                for j in range(bounds[target[edge]], bounds[target[edge] + 1]):
                    key = letter[edge] * size + parts[j]
                    old = sums[key, 0] if sums[key, 1] == state else 0
                    new = add(old, multiply(shares[j], scale, prime), prime)
                    sums[key, 0], sums[key, 1] = new, state
                    non_zero += int(new != 0) - int(old != 0)
        if non_zero:
            fails[i] = True
