"""Proof that there are infinitely many beliefs: a history, and a loop that never settles.

Let L be a multiple of the period of each strong component of the loop's matrix. The beliefs after every L-th repeat
converge, so if they are finitely many, they are constant once as many repeats as there are states have passed. So
one change after that proves them infinitely many. It is not known that every infinite case has such a witness.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from exactvat.exact.graphs.directions import Direction
from exactvat.exact.graphs.graph import Graph
from exactvat.exact.graphs.index_arrays import Ints
from exactvat.exact.graphs.orbits import Orbit
from exactvat.exact.linear.modular import ModularGraph, modular_graphs
from exactvat.exact.numbers.residues import multiply
from exactvat.exact.work import Work

STEP_COST, PASS_COST = 5, 50
"""The work of one step of a set of states, and of one pass over the edges, however small they are."""


@dataclass(frozen=True)
class Pump:
    """After `history` and enough repeats of `loop`, `period` more change the probability of `test`, or of `state`."""

    history: list[int]
    loop: list[int]
    period: int
    test: list[int] | None
    state: int | None
    prime: int


class PumpSearch:
    def __init__(self, graph: Graph, tests: list[list[int]] | None, work: Work) -> None:
        """With `tests`, beliefs count as different only if one of those words tells them apart."""
        self.graph, self.tests, self.work = graph, tests, work
        self.modular: ModularGraph = next(modular_graphs(graph, work))
        self._rows: dict[int, dict[int, list[int]]] = {}

    def attempt(self, words: Iterable[list[int]], work: Work) -> Pump | None:
        """Try each way to cut each word into a history and a loop."""
        self.work = self.modular.work = work
        for word in words:
            supports = [set(self.graph.start_vector())]
            for letter in word[:-1]:
                supports.append(self._support_after(supports[-1], [letter]))
            for cut in reversed(range(len(word))):
                if pump := self._pump(word[:cut], word[cut:], supports[cut]):
                    return pump
        return None

    def among_returns(self, orbit: Orbit, first: int, most: int, work: Work) -> Pump | None:
        """Try loops that lead to a new belief, from `first` on, with the same possible states as the old one."""
        self.work = self.modular.work = work
        for number, length in itertools.islice(_returns(orbit, first), most):
            word = orbit.word(number)
            history, loop = word[:-length], word[-length:]
            if pump := self._pump(history, loop, self._support_after(set(self.graph.start_vector()), history)):
                return pump
        return None

    def _targets(self, state: int) -> dict[int, list[int]]:
        if state not in self._rows:
            self._rows[state] = {}
            for letter, target, _ in self.graph.row(state):
                self._rows[state].setdefault(letter, []).append(target)
        return self._rows[state]

    def _support_after(self, states: set[int], word: list[int]) -> set[int]:
        for letter in word:
            if not states:
                break
            targets = [target for state in states for target in self._targets(state).get(letter, ())]
            self.work.spend(STEP_COST + len(states) + len(targets))
            states = set(targets)
        return states

    def _pump(self, history: list[int], loop: list[int], support: set[int]) -> Pump | None:
        """`support` has the states that `history` leaves possible."""
        successors: dict[int, set[int]] = {}
        for state in (queue := sorted(support)):
            if state not in successors:
                successors[state] = self._support_after({state}, loop)
                queue += successors[state]
        if _settles(successors):
            return None
        period, modular = math.lcm(*periods(successors)), self.modular

        def after(vector: Ints, word: list[int], times: int = 1) -> Ints:
            for letter in itertools.chain.from_iterable(itertools.repeat(word, times)):
                if not vector.any():
                    break
                self.work.spend(PASS_COST)
                vector = modular.after(vector, letter)
            return vector

        def difference(before: Ints, later: Ints) -> Ints:
            """A multiple of the difference between the two beliefs."""
            masses, prime = [modular.dot(vector, modular.final) for vector in (before, later)], modular.prime
            change: Ints = multiply(before, masses[1], prime) - multiply(later, masses[0], prime)
            return change % prime

        vector = after(modular.start, history)
        for repeats in range(1, len(successors) + 1):
            before, vector = vector, after(vector, loop)
            if repeats.bit_count() == 1 and not difference(before, vector).any():
                return None  # most loops settle after a few repeats
        change = difference(vector, after(vector, loop, period))
        if self.tests is None or not change.any():
            return next(
                (Pump(history, loop, period, None, int(s), modular.prime) for s in np.flatnonzero(change)), None
            )
        telling = (test for test in self.tests if modular.dot(after(change, test), modular.final))
        return next((Pump(history, loop, period, test, None, modular.prime) for test in telling), None)


def _returns(orbit: Orbit, first: int) -> Iterator[tuple[int, int]]:
    """For each set of states, one belief whose history has met that set before, and how many steps before."""
    children = defaultdict(list)
    for number, (parent, _) in enumerate(orbit.parents[1:], 1):
        children[parent].append(number)
    path: list[Direction] = []
    depths, offered, stack = defaultdict[Direction, list[int]](list), set(), [(0, 0)]
    while stack:
        number, depth = stack.pop()
        while len(path) > depth:
            depths[path.pop()].pop()
        direction = orbit.directions[number]
        path.append(states := direction[: len(direction) // 2])
        if number >= first and depths[states] and states not in offered:
            offered.add(states)
            yield number, depth - depths[states][-1]
        depths[states].append(depth)
        stack += ((child, depth + 1) for child in reversed(children.get(number, ())))


def _settles(successors: dict[int, set[int]]) -> bool:
    """Whether at most one state is left after many repeats, as in a protocol that ends. Then the beliefs settle."""
    arrivals = Counter(itertools.chain.from_iterable(successors.values()))
    for state in (passing := [state for state in successors if not arrivals[state]]):
        arrivals.subtract(successors[state])
        passing += [target for target in successors[state] if not arrivals[target]]
    return len(successors) - len(passing) < 2


def periods(successors: dict[int, set[int]]) -> list[int]:
    """Of each strong component that has a cycle."""
    import networkx

    found = []
    for component in networkx.strongly_connected_components(networkx.DiGraph(successors)):
        level, period = {min(component): 0}, 0
        for state in (queue := list(level)):
            for target in successors[state] & component:
                if target not in level:
                    level[target] = level[state] + 1
                    queue.append(target)
                period = math.gcd(period, level[state] + 1 - level[target])
        found += [period] * (period > 0)
    return found
