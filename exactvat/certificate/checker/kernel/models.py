"""Models with rational weights."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

from .reading import (
    TERM,
    InvalidError,
    Number,
    Output,
    collected,
    fields,
    items,
    names,
    need,
    need_zero,
    output,
    rational,
    show,
    spend,
    total,
)

TRANSDUCER, GENERALISED = "exactvat.transducer/1", "exactvat.generalised/1"
ORDINARY, MACHINE = [TRANSDUCER], [TRANSDUCER, GENERALISED]  # the formats that a rule may take
Letter = tuple[str, Output | None]  # an action and an output; in a word, None means any output
Vector = dict[Any, Number]  # state -> weight
Row = dict[tuple[Any, Any], Number]  # letter and next state -> weight


class Model:
    """A model that is verified to be valid, as a weighted automaton whose states are numbered from `first`."""

    number, need_zero = staticmethod(rational), staticmethod(need_zero)  # the layer for parameters replaces these

    def __init__(self, document: Any, source: Any, first: int) -> None:
        self.document, self.source, self.first, self.kind = document, source, first, document["format"]
        self.actions = names(document["actions"], "actions")
        self.outputs = set(map(output, items(document["outputs"], "outputs")))
        self.reset_note = "the reset is left out" if source.get("no_first_observation") else "there is no reset step"
        need(self.actions, "a model needs an action")
        self.read(document, "format actions outputs name? parameters? assume? discount?", functools.cache(self.weight))

    def read(self, document: Any, keys: str, weight: Callable[[str], Number]) -> None:
        own = "reset?" if self.kind == TRANSDUCER else "reset? final"
        fields(document, "a model", f"{keys} states initial transitions {own}")
        self.states = {name: self.first + i for name, i in names(document["states"], "states").items()}
        self.rows = self.read_rows(items(document["transitions"], "transitions"), weight)
        self.start = collected((self.states[name], weight(text)) for name, text in document["initial"].items())
        final = document.get("final", dict.fromkeys(self.states, "1"))
        self.final = collected((self.states[name], weight(text)) for name, text in final.items())
        if self.kind == TRANSDUCER:
            self.need_zero([total([*self.start.values(), -1])], "the start probabilities do not sum to 1")
        if "reset" in document:
            need(list(self.start) == [reset := self.states[document["reset"]]], "the reset is not the whole start")
            self.reset_note, row = "the first step is the reset", self.rows[reset]
            gaps = (total([-p, row.get(((a, y), t), 0)]) for ((_, y), t), p in row.items() for a in self.actions)
            need_zero(gaps, "the reset is not the same under every action")

    def read_rows(self, transitions: list[Any], weight: Callable[[str], Number]) -> dict[int, Row]:
        edges: dict[int, list[Any]] = {state: [] for state in self.states.values()}
        for state, action, shown, target, text in (items(entry, "transition", 5) for entry in transitions):
            edges[self.states[state]].append(((self.letter(action, shown), self.states[target]), weight(text)))
        for name, row in zip(self.states, edges.values(), strict=True) if self.kind == TRANSDUCER else ():
            excess = collected([*((a, p) for ((a, _), _), p in row), *((a, -1) for a in self.actions)])
            self.need_zero(excess.values(), f"the probabilities of state {name!a} do not sum to 1")
        return {state: collected(row) for state, row in edges.items()}

    def weight(self, text: Any) -> Number:
        need((value := rational(text)) >= 0 or self.kind == GENERALISED, f"the probability {show(text)} is negative")
        return value

    def letter(self, action: Any, value: Any) -> Letter:
        if action not in self.actions or (shown := output(value)) not in self.outputs:
            raise InvalidError(f"unknown action or output in {show([action, value])}")
        return sys.intern(action), shown

    def word(self, written: Any) -> list[Letter]:
        pairs = [items(step, "step", 2) for step in items(written, "word")]
        need(all(action in self.actions for action, _ in pairs), "a word has an unknown action")
        return [(sys.intern(action), None if value is None else output(value)) for action, value in pairs]

    def after(self, vector: Vector, word: Iterable[Letter]) -> Vector:
        for action, shown in word:
            spend(TERM + sum(5 + len(self.rows[state]) for state in vector))
            edges = ((a, y, t, x, p) for s, x in vector.items() for ((a, y), t), p in self.rows[s].items())
            vector = collected((t, x * p) for a, y, t, x, p in edges if a == action and shown in (y, None))
        return vector

    def value(self, word: Iterable[Letter]) -> Number:
        return total(x * self.final.get(state, 0) for state, x in self.after(self.start, word).items())


def measure(*models: Model) -> str:
    return "weight" if any(model.kind == GENERALISED for model in models) else "probability"


def steps(count: float, *models: Model) -> str:
    """So many steps in words, and whether a reset is among them."""
    left, right = models[0].reset_note, models[-1].reset_note
    note = left if left == right else f"in the left model {left}, and in the right one {right}"
    return f"{count} step{'' if count == 1 else 's'} ({note})"
