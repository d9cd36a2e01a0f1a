"""Random fingerprints of the states' futures, modulo a prime. States whose fingerprints differ act differently.

v₀ is the final vector, and vₖ = v₀ + Σ r·T(letter)vₖ₋₁ with a fresh random r for each letter and step. So vₖ at a
state is a random combination of that state's values on all words up to length k, for k passes over the edges.
"""

from __future__ import annotations

import numpy as np

from exactvat.exact.graphs.index_arrays import Ints, distinct
from exactvat.exact.linear.modular import ModularGraph
from exactvat.exact.numbers.residues import add


class Probe:
    def __init__(self, modular: ModularGraph) -> None:
        self.modular = modular
        self.vectors: list[Ints] = [modular.final]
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
        vector: Ints = add(
            modular.gather(source, graph.size, (random, letter), (self.vectors[-1], target)), modular.final, prime
        )
        self.vectors.append(vector)
        self.differs = bool(modular.dot(modular.start, vector))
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
        # `vector` has value zero, but some longer word gives it another, so one letter must begin such a word.
        for future in reversed(self.vectors[:-1]):
            word.append(int(np.flatnonzero(self.modular.values_after(vector, future))[0]))
            vector = self.modular.after(vector, word[-1])
            if self.modular.dot(vector, self.modular.final):
                break
        return word
