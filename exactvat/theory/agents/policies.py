"""An agent with finitely many nodes, which acts and then guesses which model it was in."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from exactvat.errors import InputError, abridged
from exactvat.model.names import Output, to_output
from exactvat.model.native.document import written_output
from exactvat.theory.core.decision import Result
from exactvat.wording import printable

Guess: TypeAlias = Literal["left", "right"]

MOST_LINES = 30


class Node(NamedTuple):
    action: str
    branches: dict[Output, int | Guess]
    """After each output: the number of the next node, or the guess. An output that is not listed means "right"."""


@dataclass(frozen=True)
class Policy(Result):
    """A decision tree whose equal subtrees are stored once. It starts at node 0; with no nodes it guesses "right".

    Called with a history, it gives the next action, so it can drive `Transducer.sample`.
    """

    nodes: tuple[Node, ...] = field(repr=False)
    idle: str = field(repr=False)
    """The action that it takes once it has guessed."""
    endings: Mapping[Guess, str] = field(repr=False)
    """How the tree words each guess."""

    def _follow(self, history: Iterable[tuple[object, object]]) -> int | Guess:
        step: int | Guess = 0 if self.nodes else "right"
        for time, (action, output) in enumerate(history, 1):
            if isinstance(step, str):
                break
            if str(action) != self.nodes[step].action:
                raise InputError(f"step {time}: the policy takes {self.nodes[step].action!r}, not {action!r}")
            step = self.nodes[step].branches.get(to_output(output), "right")
        return step

    def __call__(self, history: Iterable[tuple[object, object]]) -> str:
        return self.idle if isinstance(step := self._follow(history), str) else self.nodes[step].action

    def guess(self, history: Iterable[tuple[object, object]]) -> Guess | None:
        """None while it still wants to act."""
        return step if isinstance(step := self._follow(history), str) else None

    def document(self) -> list[Any]:
        """As certificates and the shell's JSON hold it."""
        return [[action, [[written_output(y), step] for y, step in row.items()]] for action, row in self.nodes]

    def lines(self, most: int = MOST_LINES) -> list[str]:
        """As deep as fits in so many lines."""
        if not self.nodes:
            return [self.endings["right"]]
        shown = list(itertools.islice(self._lines(0, 1, ""), most))
        for depth in range(2, most):
            if len(deeper := list(itertools.islice(self._lines(0, depth, ""), most + 1))) > most:
                break
            shown = deeper
        return [self.nodes[0].action, *shown]

    def _lines(self, node: int, depth: int, indent: str) -> Iterator[str]:
        outputs: dict[int | Guess, list[str]] = {}
        for output, step in self.nodes[node].branches.items():
            outputs.setdefault(step, []).append(str(output))
        for i, (step, names) in enumerate(outputs.items(), 1):
            fork, stem = ("└─", "   ") if i == len(outputs) else ("├─", "│  ")
            label = f"{indent}{fork} {abridged(' or '.join(names), 80)}: "
            if isinstance(step, str):
                yield label + self.endings[step]
            else:
                yield label + self.nodes[step].action + " ..." * (depth == 1)
                yield from self._lines(step, depth - 1, indent + stem) if depth > 1 else ()

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines()))
