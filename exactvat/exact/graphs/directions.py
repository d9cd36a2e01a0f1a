"""Stepping vectors through a graph in Python's integers, which are several times faster than fractions."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import Any, TypeAlias

from flint import fmpq

from exactvat.exact.graphs.graph import Graph
from exactvat.exact.numbers.weights import ZERO, bulk
from exactvat.exact.work import Work

Direction: TypeAlias = tuple[Any, ...]
"""A vector up to a factor, as its sorted states and then their entries: coprime integers, or weights that sum to 1.

The garbage collector skips a flat tuple of integers.
"""
Scaled: TypeAlias = dict[int, Any]
"""A vector that has been multiplied by a stepper's `scale` once for each step. It may hold zeros."""

ENTRY_COST = 10
"""The work charged for an entry that is stored. It is high, so that a limit on work also bounds memory."""
MOST_SCALE_BITS = 256
"""Unrelated denominators have a huge common multiple, and are better left as fractions."""


class Stepper:
    def __init__(self, graph: Graph, work: Work, entry_cost: int = ENTRY_COST) -> None:
        self.graph, self.work, self.entry_cost, self.rational = graph, work, entry_cost, graph.rational
        self.scale, self.integral = 1, self.rational
        for weight in graph.table.values if self.rational else ():
            self.scale = math.lcm(self.scale, int(weight.q))  # type: ignore[union-attr]
            if self.scale.bit_length() > MOST_SCALE_BITS:
                self.scale, self.integral = 1, False
                break
        self.zero: Any = 0 if self.integral else ZERO
        self.row = cache(self._row)

    def scaled(self, weight: Any) -> Any:
        return int(weight * self.scale) if self.integral else weight

    def fraction_cost(self, steps: int) -> int:
        """The work of bringing a value after so many steps to lowest terms."""
        words = steps * self.scale.bit_length() >> 6
        return 10 * words + (words * words >> 4)

    def start(self) -> Scaled:
        return {state: self.scaled(x) for state, x in self.graph.start_vector().items()}

    def _row(self, state: int) -> list[tuple[int, list[tuple[int, Any]]]]:
        by_letter: dict[int, list[tuple[int, Any]]] = {}
        for letter, target, weight in self.graph.row(state):
            by_letter.setdefault(letter, []).append((target, self.scaled(weight)))
        return list(by_letter.items())

    def images(self, vector: Iterable[tuple[int, Any]], letters: Container[int] | None = None) -> dict[int, Scaled]:
        """The vector after each letter that it can take, or each among `letters`."""
        images, zero, steps, size = dict[int, Scaled](), self.zero, 0, 1
        for state, x in vector:
            size = max(size, size_of(x))
            for letter, branches in self.row(state):
                if letters is None or letter in letters:
                    image = images.setdefault(letter, {})
                    steps += len(branches)
                    for target, weight in branches:
                        image[target] = image.get(target, zero) + x * weight
        self.work.spend(self.entry_cost * steps * size)
        return images

    def direction(self, vector: Scaled) -> tuple[Any, Direction]:
        """A factor, positive if the graph is rational, and the direction that `vector` is that multiple of."""
        states = [state for state in sorted(vector) if vector[state]]
        if self.integral:
            divisor = math.gcd(*vector.values())
            return divisor, (*states, *[vector[state] // divisor for state in states])
        if not self.rational:
            mass = sum(vector.values(), ZERO)
            return mass, (*states, *[vector[state] / mass for state in states])
        tops, bottoms = [int(vector[s].numerator) for s in states], [int(vector[s].denominator) for s in states]
        factor = fmpq(math.gcd(*tops), math.lcm(*bottoms))
        return factor, (*states, *[int(vector[state] / factor) for state in states])


def entries(direction: Direction) -> tuple[Any, ...]:
    return direction[len(direction) // 2 :]


def items(direction: Direction) -> Iterator[tuple[int, Any]]:
    return zip(direction, direction[len(direction) // 2 :], strict=False)


def size_of(number: Any) -> int:
    return 1 + (number.bit_length() >> 6) if isinstance(number, int) else bulk(number)
