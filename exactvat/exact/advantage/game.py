"""The guessing game on numbered states: an agent acts for T steps, then names the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from exactvat.exact.graphs.graph import Graph

LEFT, RIGHT = -1, -2
"""An agent's guesses, which end its play."""

Move: TypeAlias = tuple[int, tuple[tuple[int, int], ...]]
"""An action and, for each letter that may follow, a guess or the next node."""


@dataclass(frozen=True, eq=False)
class Game:
    graph: Graph
    """Both models with rational weights. Its start is the left one's less the right one's."""
    letters: Sequence[range]
    """For each action, its letters. A letter is the number of a pair of action and output."""
    partner: Mapping[int, int]
    """For a state of the left model, the one of the right that probably acts most like it."""
    horizon: int


def guess(gap: Any) -> int:
    return LEFT if gap > 0 else RIGHT


def controller(layers: Sequence[Sequence[Move]]) -> list[Move]:
    """An agent as one list of nodes. `layers` has a list for each step, whose moves lead to nodes of the next.

    Node 0 starts, and a letter that is not listed means RIGHT. Nodes that act alike become one, and a node whose
    guess is already certain becomes that guess.
    """
    numbers: dict[Move, int] = {}
    following: list[int] = []
    for layer in reversed(layers):
        previous, following = following, []
        for action, branches in layer:
            branches = tuple((letter, step if step < 0 else previous[step]) for letter, step in branches)
            outcomes = {step for _, step in branches} or {RIGHT}
            settled = len(outcomes) == 1 and min(outcomes) < 0
            following.append(min(outcomes) if settled else numbers.setdefault((action, branches), len(numbers)))
    if not following or following[0] < 0:
        return []
    moves, order, place = list(numbers), [following[0]], {following[0]: 0, LEFT: LEFT, RIGHT: RIGHT}
    for node in order:
        for _, step in moves[node][1]:
            if step not in place:
                place[step] = len(order)
                order.append(step)
    return [(moves[node][0], tuple((letter, place[step]) for letter, step in moves[node][1])) for node in order]
