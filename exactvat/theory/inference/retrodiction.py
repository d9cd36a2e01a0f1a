"""It ended in this state; where did it come from?"""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

from exactvat.errors import ImpossibleHistoryError, InputError, abridged
from exactvat.exact.numbers.weights import Number, Weight, to_number, total
from exactvat.model.base import Model
from exactvat.model.names import Pattern, number_of, numbered
from exactvat.model.transducer import Transducer, ordinary
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Result
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.inference.filtering import History, Law, Trellis
from exactvat.wording import listed, whole_number

_Trail: TypeAlias = "tuple[_Trail, int] | None"


@dataclass(frozen=True)
class StatePath:
    """The hidden states along a history."""

    states: tuple[str, ...]
    probability: Fraction
    """Given the history and how it ended."""


@dataclass(frozen=True, eq=False)
class Retrodiction(Result):
    """Where a history came from."""

    history: Pattern
    end: tuple[str, ...] | None
    probability: Number
    """Of the recorded outputs and the ending, given the actions."""
    posteriors: tuple[Law, ...]
    """The law of the state before each step and after the last."""
    paths: tuple[StatePath, ...]
    """The most probable ones, in order. With parameters there is no order, and so there are none."""
    model: Transducer = field(repr=False)

    def __str__(self) -> str:
        subject, ending = Subject.of(self.model), f", ending in {listed(self.end)}" if self.end else ""
        arrivals = ["start", *(layout.inline((step,)) for step in self.history)]
        rows = [(str(t), arrivals[t], layout.distribution(law)) for t, law in enumerate(self.posteriors)]
        body = [f"Its probability, given the actions, is {layout.both_forms(self.probability)}"]
        body += ["", "Where it was:", *layout.table([("time", "after", "states"), *layout.shortened(rows)])]
        if self.paths:
            paths = ((abridged(" > ".join(path.states), 120), path.probability) for path in self.paths)
            body += ["", "The most probable paths:", *layout.probabilities(paths)]
        notes = ["This assumes that no action was chosen in view of an output that is not given."]
        steps = caveats.steps_covered(subject, len(self.history))
        headline = f"Retrodiction: {subject.labels[0]} over {steps}{ending}"
        return layout.report(
            headline, caveats.qualifiers(subject), body, notes * any(y is None for _, y in self.history[:-1])
        )


def retrodict(model: Model, history: History, *, end: object = None, paths: int = 3) -> Retrodiction:
    """Where a history came from: the exact posterior of each earlier state, and the most probable paths.

    The model need not be reversible. A history that cannot happen raises `ImpossibleHistoryError`.

    Args:
        model: Any ordinary transducer.
        history: Pairs of action and output, as `sample` gives them. An output of None was not recorded.
        end: The last state, or a list or set of states that it is among.
        paths: How many paths to give.

    Cost: the steps times the transitions times `paths`, in exact arithmetic.

    >>> from exactvat import zoo
    >>> result = retrodict(zoo.gridworld(), [("north", None), ("north", None)], end="1,1")
    >>> result.posteriors[1]
    {'0,1': Fraction(1, 2), '1,0': Fraction(1, 2)}
    >>> result.paths[0]
    StatePath(states=('0,0', '0,1', '1,1'), probability=Fraction(1, 2))
    """
    whole_number("paths", paths)
    model = ordinary(model, "retrodiction")
    trellis, names = Trellis(model, history), None
    ends = sorted(trellis.forward[-1])
    if end is not None:
        numbers = numbered(model.states, "state")
        wanted = {
            number_of(str(s), numbers, "state") for s in (end if isinstance(end, list | set | frozenset) else [end])
        }
        if not wanted:
            raise InputError("end lists no state")
        names, ends = tuple(model.states[state] for state in sorted(wanted)), [s for s in ends if s in wanted]
        if not ends:
            possible = listed([model.states[state] for state in sorted(trellis.forward[-1])])
            raise ImpossibleHistoryError(f"impossible history: it cannot end in {listed(names)}, only in {possible}")
    mass = total(trellis.forward[-1][state] for state in ends)
    best = [] if model.parameters else _best_paths(trellis, ends, paths)
    found = tuple(StatePath(tuple(model.states[s] for s in states), to_number(p / mass)) for p, states in best)
    return Retrodiction(trellis.steps, names, to_number(mass), tuple(trellis.smoothed(ends)), found, model)


def _best_paths(trellis: Trellis, ends: Iterable[int], count: int) -> list[tuple[Weight, list[int]]]:
    """Viterbi's algorithm, keeping the `count` best ways into each state."""

    def top(candidates: Iterable[tuple[Any, _Trail]]) -> list[tuple[Weight, _Trail]]:
        return heapq.nlargest(count, candidates, key=lambda candidate: candidate[0])

    best = {state: top([(p, (None, state))]) for state, p in trellis.forward[0].items()}
    for links in trellis.links:
        arriving: dict[int, list[tuple[Weight, _Trail]]] = {}
        for state, ways in sorted(best.items()):
            for target, step in links[state].items():
                arriving.setdefault(target, []).extend((p * step, (trail, target)) for p, trail in ways)
        best = {state: top(ways) for state, ways in arriving.items()}
    paths = []
    for p, trail in top(way for state in ends for way in best[state]):
        states = []
        while trail:
            trail, state = trail
            states.append(state)
        paths.append((p, states[::-1]))
    return paths
