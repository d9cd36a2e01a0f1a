"""The distinct directions of a graph's start under all words: for a transducer, its beliefs."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, TypeAlias

from flint import fmpq

from exactvat.exact.graph import Graph, Vector
from exactvat.exact.weights import ONE, ZERO, Weight, bulk, total
from exactvat.exact.work import Work
from exactvat.progress import report

Direction: TypeAlias = tuple[Any, ...]
"""Sorted states, then as many entries: coprime integers if the graph is rational, or else weights that sum to 1.

Python's integers are several times faster than fractions, and the garbage collector skips a flat tuple of them.
"""

ENTRY_COST = 10
"""Every entry is kept, so a limit on work should also bound memory."""


class Orbit:
    """Found breadth first. With parameters, each vector on the way must be zero or have a non-zero sum."""

    def __init__(self, graph: Graph, work: Work) -> None:
        self.graph, self.work, self.done = graph, work, 0
        self.integral = graph.rational
        self._scale: Any = (
            math.lcm(*(int(x.q) for x in graph.table.values if isinstance(x, fmpq))) if self.integral else 1
        )
        self._zero: Any = 0 if self.integral else ZERO
        self._row = cache(self._scaled_row)
        self.directions = [self._direction({s: self._scaled(x) for s, x in graph.start_vector().items()})]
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

    def _scaled(self, weight: Any) -> Any:
        return int(weight * self._scale) if self.integral else weight

    def _scaled_row(self, state: int) -> list[tuple[int, list[tuple[int, Any]]]]:
        by_letter: dict[int, list[tuple[int, Any]]] = {}
        for letter, target, weight in self.graph.row(state):
            by_letter.setdefault(letter, []).append((target, self._scaled(weight)))
        return list(by_letter.items())

    def _direction(self, vector: dict[int, Any]) -> Direction:
        states = [state for state in sorted(vector) if vector[state]]
        if self.integral:
            divisor = math.gcd(*vector.values())
            return (*states, *[vector[state] // divisor for state in states])
        mass = sum(vector.values(), ZERO)
        return (*states, *[vector[state] / mass for state in states])

    def expand(self) -> None:
        """Add the successors of the next direction."""
        source, directions, numbers = self.done, self.directions, self._numbers
        if source % 1024 == 0:
            report(f"exploring beliefs: {len(directions):,} found")
        direction, images, steps = directions[source], dict[int, dict[int, Any]](), 0
        for state, x in zip(direction, entries := direction[len(direction) // 2 :], strict=False):
            for letter, branches in self._row(state):
                image = images.setdefault(letter, {})
                steps += len(branches)
                for target, weight in branches:
                    image[target] = image.get(target, self._zero) + x * weight
        for letter in sorted(images):
            if (mass := sum(images[letter].values(), self._zero)) or any(images[letter].values()):
                if (target := numbers.setdefault(following := self._direction(images[letter]), len(directions))) == len(
                    directions
                ):
                    directions.append(following)
                    self.parents.append((source, letter))
                    if self.integral and mass < 0 and self.negative is None:
                        self.negative = target
                self._edges.append((source, letter, target, mass))
        size = 1 + max(entries).bit_length() // 64 if self.integral else max(map(bulk, entries))
        self.work.spend(ENTRY_COST * steps * size)
        self.done += 1

    def expand_layer(self) -> None:
        """Add the directions that are one step further than any so far."""
        for _ in range(len(self) - self.done):
            self.expand()

    def vector(self, number: int) -> Vector:
        """Scaled to sum to 1."""
        direction = self.directions[number]
        mass = self._mass(number)
        return {state: x / mass for state, x in zip(direction, direction[len(direction) // 2 :], strict=False)}

    def _mass(self, number: int) -> Weight:
        return total(self.directions[number][len(self.directions[number]) // 2 :])

    def word(self, number: int) -> list[int]:
        letters = []
        while number:
            number, letter = self.parents[number]
            letters.append(letter)
        return letters[::-1]

    def as_graph(self) -> Graph:
        """Of a complete orbit: a state for each direction, and each letter's share of the mass as its weight."""
        edges = ((s, letter, t, mass / (self._mass(s) * self._scale)) for s, letter, t, mass in self._edges)
        return Graph.of(self.graph.letters, edges, {0: ONE}, [ONE] * len(self))
