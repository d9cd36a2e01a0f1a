"""Random vectors of the backward space, modulo a prime.

v₀ is all ones, and vₖ = 1 + Σ r·T(letter)vₖ₋₁ with a fresh random r for each letter and step. So vₖ at a state is a
random combination of that state's values on all words up to length k, for the price of k passes over the edges.
"""

from __future__ import annotations

import numpy as np

from exactvat.exact.arrays import Ints, distinct
from exactvat.exact.compiled import Kernel
from exactvat.exact.graph import Graph
from exactvat.exact.residues import Modulus, add, multiply
from exactvat.exact.work import Work


class ModularGraph:
    """A graph's weights modulo one prime."""

    def __init__(self, graph: Graph, modulus: Modulus, residues: Ints, work: Work) -> None:
        work.spend(len(residues))
        self.graph, self.modulus, self.prime, self.work = graph, modulus, modulus.prime, work
        self.weights = residues[graph.edges.weight]
        self.start = np.zeros(graph.size, np.int64)
        self.start[graph.start.state] = residues[graph.start.weight]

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


@Kernel
def _gather(
    sums: Ints, bins: Ints, weights: Ints, first: Ints, first_at: Ints, second: Ints, second_at: Ints, prime: int
) -> None:
    for edge in range(len(bins)):
        if first[first_at[edge]]:
            term = multiply(multiply(weights[edge], first[first_at[edge]], prime), second[second_at[edge]], prime)
            sums[bins[edge]] = add(sums[bins[edge]], term, prime)


class Probe:
    def __init__(self, modular: ModularGraph) -> None:
        self.modular = modular
        self.vectors: list[Ints] = [np.ones(modular.graph.size, np.int64)]
        self._fingerprints = [self.vectors[0]]
        self.differs = False
        """Whether the last vector has proved that some word no longer than `depth` has a non-zero value."""

    @property
    def depth(self) -> int:
        return len(self.vectors) - 1

    def step(self) -> Ints:
        modular, graph, prime = self.modular, self.modular.graph, self.modular.prime
        source, letter, target, _ = graph.edges
        random = modular.modulus.random(graph.letters, "probe", self.depth)
        vector: Ints = add(modular.gather(source, graph.size, (random, letter), (self.vectors[-1], target)), 1, prime)
        self.vectors.append(vector)
        support = graph.start.state
        self.differs = bool(sum(multiply(modular.start[support], vector[support], prime).tolist()) % prime)
        return vector

    def classes(self, depth: int) -> tuple[Ints, int]:
        """A label for each state, shared by those that seem to agree on all words up to `depth`; and their count."""
        values, labels = distinct(self.fingerprints(depth))
        return labels, len(values)

    def fingerprints(self, depth: int) -> Ints:
        while len(known := self._fingerprints) <= depth:
            known.append(known[-1] * 0x5851F42D4C957F2D + self.vectors[len(known)])
        return known[depth]

    def witness(self) -> list[int]:
        """A word whose value is certainly not zero, and probably the first among the shortest."""
        word: list[int] = []
        vector = self.modular.start
        # `vector` sums to zero but is not orthogonal to the probe that follows `future`, so some letter carries on.
        for future in reversed(self.vectors[:-1]):
            word.append(int(np.flatnonzero(self.modular.values_after(vector, future))[0]))
            vector = self.modular.after(vector, word[-1])
            if sum(vector.tolist()) % self.modular.prime:
                break
        return word
