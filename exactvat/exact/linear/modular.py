"""A graph modulo one prime."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from exactvat.exact.compiled import Kernel
from exactvat.exact.graphs.graph import Graph
from exactvat.exact.graphs.index_arrays import Ints, distinct, pair_keys, run_starts
from exactvat.exact.linear.echelon import Echelon
from exactvat.exact.numbers.residues import Modulus, add, multiply
from exactvat.exact.work import Work
from exactvat.progress import report


def modular_graphs(graph: Graph, work: Work) -> Iterator[ModularGraph]:
    """Without end, each modulo another prime."""
    return (ModularGraph(graph, *reduction, work) for reduction in graph.reductions())


class ModularGraph:
    """A graph's weights modulo one prime."""

    def __init__(self, graph: Graph, modulus: Modulus, residues: Ints, work: Work) -> None:
        work.spend(len(residues))
        self.graph, self.modulus, self.prime, self.work = graph, modulus, modulus.prime, work
        self.weights = residues[graph.edges.weight]
        self.start = np.zeros(graph.size, np.int64)
        self.start[graph.start.state] = residues[graph.start.weight]
        self.final = residues[graph.finals]

    def dot(self, left: Ints, right: Ints) -> int:
        support = np.flatnonzero(left)
        return int(sum(multiply(left[support], right[support], self.prime).tolist()) % self.prime)

    def gather(self, bins: Ints, count: int, *factors: tuple[Ints, Ints]) -> Ints:
        """Sum each edge's weight, times two values looked up by its columns, into one of `count` bins."""
        (first, first_column), (second, second_column) = factors
        self.work.spend_on_residues(4 * len(bins) + count)
        sums = np.zeros(count, np.int64)
        _gather(4 * len(bins), sums, bins, self.weights, first, first_column, second, second_column, self.prime)
        return sums

    def values_after(self, vector: Ints, future: Ints) -> Ints:
        """For each letter, `vector` after that letter, dotted with `future`."""
        source, letter, target, _ = self.graph.edges
        return self.gather(letter, self.graph.letters, (vector, source), (future, target))

    def after(self, vector: Ints, letter: int) -> Ints:
        source, letters, target, _ = self.graph.edges
        chosen = np.zeros(self.graph.letters, np.int64)
        chosen[letter] = 1
        return self.gather(target, self.graph.size, (chosen, letters), (vector, source))

    @cached_property
    def _arrivals(self) -> tuple[Ints, Ints]:
        """The distinct pairs of letter and target, and the pair of each edge."""
        graph = self.graph
        return distinct(pair_keys(graph.edges.letter, graph.edges.target, graph.size), graph.letters * graph.size)

    def images(self, vector: Ints) -> Iterator[tuple[int, Ints]]:
        """`vector` after each letter that leaves anything of it, for one pass over the edges."""
        (pairs, bins), graph = self._arrivals, self.graph
        ones = np.ones(graph.letters, np.int64)
        sums = self.gather(bins, len(pairs), (vector, graph.edges.source), (ones, graph.edges.letter))
        letters, targets = np.divmod(pairs[sums != 0], graph.size)
        values = sums[sums != 0]
        for low, high in itertools.pairwise([*run_starts(letters).tolist(), len(letters)]):
            image = np.zeros(graph.size, np.int64)
            image[targets[low:high]] = values[low:high]
            yield int(letters[low]), image

    def span(self, depth: int | None = None) -> tuple[Echelon, list[list[int]]]:
        """The span of the start after all words, or those up to `depth`, and the first words that give a basis of it.

        Nothing here is random: the result is exact modulo this prime.
        """
        span = Echelon(self.graph.size, self.prime, self.work)
        words: list[list[int]] = [[]] if span.insert(self.start) else []
        for i, word in enumerate(words):
            if len(word) == depth:
                break
            report(f"spanning a subspace: dimension {span.rank:,} of at most {self.graph.size:,}")
            for letter, image in self.images(span.rows[i]):
                if span.rank == self.graph.size:
                    return span, words
                if span.insert(image):
                    words.append([*word, letter])
        return span, words


@Kernel
def _gather(
    sums: Ints, bins: Ints, weights: Ints, first: Ints, first_at: Ints, second: Ints, second_at: Ints, prime: int
) -> None:
    for edge in range(len(bins)):
        if first[first_at[edge]]:
            term = multiply(multiply(weights[edge], first[first_at[edge]], prime), second[second_at[edge]], prime)
            sums[bins[edge]] = add(sums[bins[edge]], term, prime)
