"""Words that reach a graph's states, and the exact vectors after them, sharing their prefixes."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.work import Work

EMPTY = 0


class Walks:
    """A tree of words, each known by a number."""

    def __init__(self, graph: Graph, work: Work) -> None:
        self.graph, self.work = graph, work
        self._steps: list[tuple[int, int]] = [(EMPTY, -1)]
        self._numbers: dict[tuple[int, int], int] = {}
        self._vectors = {EMPTY: graph.start_vector()}

    def extended(self, walk: int, letters: Iterable[int]) -> int:
        for letter in letters:
            step = walk, letter
            if (walk := self._numbers.setdefault(step, len(self._steps))) == len(self._steps):
                self._steps.append(step)
        return walk

    def word(self, walk: int) -> list[int]:
        letters = []
        while walk != EMPTY:
            walk, letter = self._steps[walk]
            letters.append(letter)
        return letters[::-1]

    def vector(self, walk: int) -> Vector:
        missing = [walk]
        while missing[-1] not in self._vectors:
            missing.append(self._steps[missing[-1]][0])
        for current in reversed(missing[:-1]):
            before, letter = self._steps[current]
            self.work.spend(self.graph.cost(self._vectors[before]))
            self._vectors[current] = self.graph.after(self._vectors[before], [letter])
        return self._vectors[walk]

    def reaching(self) -> dict[int, int]:
        """A shortest word for each reachable state, nearest first."""
        found = dict.fromkeys(self._vectors[EMPTY], EMPTY)
        for state in (queue := list(found)):
            for letter, target, _ in self.graph.row(state):
                if target not in found:
                    found[target] = self.extended(found[state], [letter])
                    queue.append(target)
        return found


def word_counts(graph: Graph, most: int) -> Iterator[int]:
    """How many words of 1, 2, ... letters have a path. It ends at the first count past `most`, and cuts that short."""
    layer = Counter([frozenset(graph.start_vector())])  # words, by the states that they leave possible
    while True:
        before, layer, count = layer, Counter(), 0
        for states, words in before.items():
            targets = defaultdict(set)
            for letter, target, _ in itertools.chain.from_iterable(map(graph.row, states)):
                targets[letter].add(target)
            if (count := count + words * len(targets)) > most:
                yield count
                return
            for reached in targets.values():
                layer[frozenset(reached)] += words
        yield count
