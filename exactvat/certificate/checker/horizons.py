"""Equivalence for so many steps, and models that are listed only as far as a claim needs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .automata import is_zero
from .kernel.equivalence import System, difference, equivalent, word_differs
from .kernel.models import TRANSDUCER, Letter, Model, measure, steps
from .kernel.reading import LAYERS, items, need, whole
from .kernel.theorems import Facts, Proof, Theorem, derive, proves
from .tables import ANY, Table


def clocked(system: System, length: int) -> System:
    """The system that stops after so many steps. Its states are (steps taken, state)."""

    def row(label: tuple[int, int]) -> Iterator[Any]:
        time, state = label
        if time != length:
            yield from (((letter, (time + 1, target)), p) for (letter, target), p in system.row(state))

    return System({(0, state): p for state, p in system.start.items()}, row, lambda label: system.final(label[1]))


def timed_state(size: int) -> Callable[[Any], tuple[int, int]]:
    """The reader of a clocked system's states, where the models have so many in all."""

    def read(written: Any) -> tuple[int, int]:
        time, state = items(written, "state", 2)
        return whole(time, "a number of steps", 2**60), whole(state, "the number of a state", size)

    return read


def steps_covered(proof: Proof, models: Sequence[Model]) -> int:
    """The least of the proof's horizon and the tables' lengths."""
    tables = [model for model in models if isinstance(model, Table)]
    lengths = [table.length for table in tables]
    if "horizon" in proof:
        lengths.append(whole(proof["horizon"], "a horizon"))
    need(lengths, "there is no horizon, and neither model is a table")
    for table in tables:  # one that anticipates has no law for fewer steps
        need(
            table.length == min(lengths) or not table.anticipation("anticipation-free"), "the longer table anticipates"
        )
    return min(lengths)


@proves(
    "equivalent-through",
    [ANY, ANY],
    "mixtures horizon? timed?",
    "the two models give the same {measure} to every word of at most {steps}",
)
def equivalent_through(claim: str, proof: Proof, left: Model, right: Model) -> Facts:
    length, timed = steps_covered(proof, [left, right]), proof.get("timed", True)
    need(timed is True or (timed is False and "horizon" in proof), "timed is true, or false beside a horizon")
    if timed:
        state = timed_state(len(left.rows) + len(right.rows))
        facts = is_zero(clocked(difference(left, right), length), proof, [left, right], state)
    else:
        facts = derive(equivalent, claim, proof, [left, right]).facts
    return facts | {"measure": measure(left, right), "steps": steps(length, left, right)}


@proves("not-equivalent-through", [ANY, ANY], "word left right horizon?", "{0}", premises=[word_differs])
def short_word_differs(claim: str, proof: Proof, differs: Theorem) -> Facts:
    need(len(proof["word"]) <= steps_covered(proof, differs.models), "the word is longer than the horizon")
    return {}


def unexplored(model: Model) -> set[int]:
    """The states whose rows are placeholders."""
    listed = items(model.source.get("unexplored", []), "unexplored states")
    need(model.kind == TRANSDUCER or not listed, "only a transducer may be listed in part")
    return {model.states[name] for name in listed}


def listed_steps(model: Model) -> float:
    """For how many steps no run needs the row of an unexplored state."""
    frontier, seen, unknown, count = set(model.start), set(model.start), unexplored(model), 0
    while frontier and frontier.isdisjoint(unknown):
        frontier = {target for state in frontier for _, target in model.rows[state]} - seen
        seen |= frontier
        count += 1
    return count if frontier else math.inf


def lists_word(model: Model, word: Sequence[Letter]) -> bool:
    """Whether no step of the word needs the row of an unexplored state."""
    vector, unknown = model.start, unexplored(model)
    for letter in word:
        if not unknown.isdisjoint(vector):
            return False
        vector = model.after(vector, [letter])
    return True


def listed_far_enough(claim: str, proof: Proof, models: Sequence[Model]) -> str:
    """A theorem about models with placeholder rows is one about their worlds only if it uses none of those rows."""
    if not (partial := [model for model in models if unexplored(model)]):
        return ""
    if re.match("(not-)?(agent-|monitored-|value)", claim):  # their rules refuse each such row that they meet
        is_listed = True
    elif claim.startswith("not-equivalent"):
        is_listed = all(lists_word(model, model.word(proof["word"])) for model in partial)
    else:
        has_horizon = re.fullmatch("equivalent-through|(not-)?(distance|risk|carried-risk)(-at-most)?", claim)
        need(has_horizon, "this claim needs models that are listed whole")
        is_listed = min(map(listed_steps, partial)) >= steps_covered(proof, models)
    need(is_listed, "the claim depends on a state that is not explored")
    return ", where the models are listed only as far as this claim needs"


LAYERS["partly listed models"] = listed_far_enough
