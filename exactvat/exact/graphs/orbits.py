"""The vectors that words lead to from a graph's start, up to a factor: for a transducer, its beliefs."""

from __future__ import annotations

from typing import Any

from exactvat.exact.graphs.directions import Stepper, entries, items
from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.numbers.weights import ONE, Weight, total
from exactvat.exact.work import Work
from exactvat.progress import report


class Orbit:
    """Found breadth first. With parameters, each vector on the way must be zero or have a non-zero sum."""

    def __init__(self, graph: Graph, work: Work) -> None:
        self.graph, self.done, self._stepper = graph, 0, Stepper(graph, work)
        self.directions = [self._stepper.direction(self._stepper.start())[1]]
        self._numbers = {self.directions[0]: 0}
        self.parents: list[tuple[int, int]] = [(0, -1)]
        self.negative: int | None = None
        """The first direction whose sum is negative."""
        self._edges: list[tuple[int, int, int, Any]] = []

    def __len__(self) -> int:
        return len(self.directions)

    @property
    def complete(self) -> bool:
        return self.done == len(self.directions)

    def expand(self) -> None:
        """Add the successors of the next direction."""
        source, directions, numbers = self.done, self.directions, self._numbers
        if source % 1024 == 0:
            report(f"exploring beliefs: {len(directions):,} found")
        stepper = self._stepper
        images = stepper.images(items(directions[source]))
        for letter in sorted(images):
            if (mass := sum(images[letter].values(), stepper.zero)) or any(images[letter].values()):
                _, following = stepper.direction(images[letter])
                if (target := numbers.setdefault(following, len(directions))) == len(directions):
                    directions.append(following)
                    self.parents.append((source, letter))
                    if stepper.rational and mass < 0 and self.negative is None:
                        self.negative = target
                self._edges.append((source, letter, target, mass))
        self.done += 1

    def expand_layer(self) -> None:
        """Add the directions that are one step further than any so far."""
        for _ in range(len(self) - self.done):
            self.expand()

    def vector(self, number: int) -> Vector:
        """Scaled to sum to 1."""
        mass = self._mass(number)
        return {state: x / mass for state, x in items(self.directions[number])}

    def _mass(self, number: int) -> Weight:
        return total(entries(self.directions[number]))

    def word(self, number: int) -> list[int]:
        letters = []
        while number:
            number, letter = self.parents[number]
            letters.append(letter)
        return letters[::-1]

    def as_graph(self) -> Graph:
        """Once all are found: a graph with a state for each direction, where a letter's weight is its probability."""
        edges = ((s, letter, t, mass / self._mass(s) / self._stepper.scale) for s, letter, t, mass in self._edges)
        return Graph.of(self.graph.letters, edges, {0: ONE}, [ONE] * len(self))
