"""Graphs derived from a model, such as products and clocked copies, so that a question becomes: is every value 0?"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.linear.zeroness import NonZeroWord, decide_zeroness
from exactvat.exact.numbers.weights import Weight, bulk
from exactvat.exact.partition.refinement import coarsest_partition
from exactvat.exact.work import Work
from exactvat.progress import report

Label: TypeAlias = tuple[int, ...]
Branch: TypeAlias = tuple[Label, Label, Weight]
"""A letter, a next state and a weight."""

EDGE_COST = 100
"""More than the time that an edge takes, so that the default limit on work also bounds memory."""


@dataclass(frozen=True)
class System:
    """A weighted automaton given by functions. Only what its start can reach is ever built."""

    start: Mapping[Label, Weight]
    row: Callable[[Label], Iterable[Branch]]
    final: Callable[[Label], Weight]

    def unfolded(self, work: Work) -> tuple[Graph, list[Label], list[Label]]:
        """As a graph, with the labels of its states and its sorted letters."""
        states, edges = list(self.start), []
        number = {state: i for i, state in enumerate(states)}
        for source, state in enumerate(states):
            if source % 4096 == 4095:
                report(f"building a derived model: {len(states):,} states")
            for letter, target, weight in self.row(state):
                work.spend(EDGE_COST + bulk(weight))
                if number.setdefault(target, len(states)) == len(states):
                    states.append(target)
                edges.append((source, letter, number[target], weight))
        letters = {letter: i for i, letter in enumerate(sorted({edge[1] for edge in edges}))}
        numbered = ((source, letters[letter], target, weight) for source, letter, target, weight in edges)
        start: Vector = dict(enumerate(self.start.values()))
        return Graph.of(len(letters), numbered, start, list(map(self.final, states))), states, list(letters)

    def decide(self, work: Work) -> Zero | NonZero:
        """Whether every word has value zero."""
        graph, states, letters = self.unfolded(work)
        if not graph.size:
            return Zero(dict)
        lumping = coarsest_partition(graph).lumping
        outcome = decide_zeroness(lumping.quotient, work)
        if isinstance(outcome, NonZeroWord):
            return NonZero([letters[letter] for letter in outcome.letters], outcome.shortest)
        return Zero(
            lambda: {
                states[state]: {states[part]: share for part, share in mixture.items()}
                for state, mixture in lumping.unlumped(outcome).items()
            }
        )


def clocked(graph: Graph, length: int) -> System:
    """The graph on (steps taken, state), which stops after `length` steps."""

    def row(state: Label) -> Iterator[Branch]:
        for letter, target, weight in graph.row(state[1]) if state[0] != length else ():
            yield (letter,), (state[0] + 1, target), weight

    start: dict[Label, Weight] = {(0, state): mass for state, mass in graph.start_vector().items()}
    return System(start, row, lambda state: graph.final_weights[state[1]])


@dataclass(frozen=True)
class Zero:
    mixtures: Callable[[], dict[Label, dict[Label, Weight]]]


@dataclass(frozen=True)
class NonZero:
    word: list[Label]
    shortest: bool
