"""A lower bound: the exact advantage of an agent with little memory.

The agent forgets the difference between histories that leave it with like beliefs and like odds. Floats and rounding
only choose what it does and forgets, so a poor choice costs tightness and nothing else.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from exactvat.exact.advantage.game import Game, Move, controller, guess
from exactvat.exact.advantage.grid import Solution
from exactvat.exact.advantage.places import Atlas, Map, Place
from exactvat.exact.graphs.directions import Scaled, entries, items, size_of
from exactvat.exact.graphs.graph import add_multiple
from exactvat.exact.numbers.weights import ONE
from exactvat.progress import report

CHILD_COST = 100
NEGLIGIBLE_BITS = 3
"""A history is given up if it is 2³ × width times less probable than the likeliest of its step."""


class _Child(NamedTuple):
    """A node after one more letter: its vector in each model, and their sums."""

    parent: int
    letter: int
    left: Scaled
    right: Scaled
    masses: tuple[Any, Any]


Choice = Callable[[int, Scaled, Scaled], int]
Memory = Callable[[int, list[_Child]], Sequence[Hashable | None]]
"""A key for each child. Children with one key become one node, and at None the agent stops and guesses."""


def guided(game: Game, atlas: Atlas, chart: Map, solution: Solution, width: int) -> tuple[list[fmpq], list[Move]]:
    """The agent does what is best in the upper bound's world, and keeps about `width` nodes a step."""
    grid, bits = solution.grid, solution.bits

    def odds(left: Any, right: Any) -> int:
        return _quotient(left * (1 << bits), left + right)

    def choose(time: int, left: Scaled, right: Scaled) -> int:
        place, now = atlas.place(left, right), odds(sum(left.values()), sum(right.values()))
        cell = bisect.bisect(grid, now) - 1
        share, gains = (now - grid[cell]) / (grid[cell + 1] - grid[cell]), solution.gains[game.horizon - time]
        pieces = [(place, ONE, ONE)] if place in chart.numbers else atlas.split(place)
        ends = sum(
            float(p) * gains[chart.numbers[to], :, cell : cell + 2] for to, p, _ in pieces if to in chart.numbers
        )
        return 0 if isinstance(ends, int) else int(((1 - share) * ends[:, 0] + share * ends[:, 1]).argmax())

    def remember(time: int, children: list[_Child]) -> list[Hashable | None]:
        # A child's stake is the lesser of its two probabilities: the most that further play there can gain.
        stakes = [min(child.masses) for child in children]
        heaviest, traits = max(stakes), {}
        for rank, i in enumerate(sorted(range(len(children)), key=stakes.__getitem__, reverse=True)):
            if (lightness := _quotient(heaviest, stakes[i]).bit_length()) > width.bit_length() + NEGLIGIBLE_BITS:
                break
            place = atlas.place(children[i].left, children[i].right)
            belief = chart.numbers.get(place) or _blurred(place, width.bit_length() // 2 if rank < width else 0)
            # Merging loses the stake times the square of the gap in odds, so light nodes get wide cells.
            traits[i] = belief, odds(*children[i].masses), lightness // 4 * 2

        def keys(shift: int) -> list[Hashable]:
            return [
                (belief, now >> (level := min(shift + wide, bits + 1)), level) for belief, now, wide in traits.values()
            ]

        room = width + len(set(keys(bits + 1)))
        found = keys(bisect.bisect_left(range(bits), True, key=lambda shift: len(set(keys(shift))) <= room))
        kept = set(list(dict.fromkeys(found))[: 4 * width])
        memory = {i: key for i, key in zip(traits, found, strict=True) if key in kept}
        return [memory.get(i) for i in range(len(children))]

    return _play(game, atlas, choose, remember, game.horizon)


def along(game: Game, atlas: Atlas, word: Sequence[int]) -> tuple[list[fmpq], list[Move]]:
    """The agent that takes a word's actions, and stops at the first other output."""

    def choose(time: int, *_: Scaled) -> int:
        return next(action for action, letters in enumerate(game.letters) if word[time] in letters)

    return _play(game, atlas, choose, lambda t, found: [c.letter == word[t] or None for c in found], len(word))


def _quotient(top: Any, bottom: Any) -> int:
    return top // bottom if isinstance(top, int) else int(top / bottom)


def _blurred(place: Place, bits: int) -> Hashable:
    if not bits:
        return tuple(max(items(side), key=lambda item: item[1])[0] for side in place)
    totals = ((side, sum(entries(side))) for side in place)
    return tuple(tuple((s, n) for s, x in items(side) if (n := (x << bits) // total)) for side, total in totals)


def _play(game: Game, atlas: Atlas, choose: Choice, remember: Memory, steps: int) -> tuple[list[fmpq], list[Move]]:
    """The advantage if the agent is stopped after each number of steps, and the agent."""
    stepper, nodes, layers = atlas.stepper, [atlas.sides], list[list[Move]]()
    advantages, ended, unit = [fmpq(0)], fmpq(0), fmpq(1, 2 * stepper.scale)
    for time in range(steps):
        report(f"playing step {time + 1} of {steps} with {len(nodes):,} memories")
        actions = [choose(time, *node) for node in nodes]
        branches: list[dict[int, int]] = [{} for _ in nodes]
        children, gaps = [], 0
        for parent, (node, action) in enumerate(zip(nodes, actions, strict=True)):
            ours, theirs = (stepper.images(side.items(), game.letters[action]) for side in node)
            for letter in sorted(ours.keys() | theirs.keys()):
                left, right = ours.get(letter, {}), theirs.get(letter, {})
                masses = sum(left.values()), sum(right.values())
                branches[parent][letter], gaps = guess(masses[0] - masses[1]), gaps + abs(masses[0] - masses[1])
                if left and right and time + 1 < steps:
                    stepper.work.spend(CHILD_COST + len(left) * size_of(masses[0]))
                    children.append(_Child(parent, letter, left, right, masses))
        stepper.work.spend(stepper.fraction_cost(time))
        unit /= stepper.scale
        advantages.append(ended + unit * gaps)
        numbers: dict[Hashable, int] = {}
        nodes = []
        for child, key in zip(children, remember(time, children) if children else (), strict=True):
            if key is None:
                continue
            gaps -= abs(child.masses[0] - child.masses[1])
            branches[child.parent][child.letter] = number = numbers.setdefault(key, len(nodes))
            if number == len(nodes):
                nodes.append(({}, {}))
            for merged, vector in zip(nodes[number], (child.left, child.right), strict=True):
                add_multiple(merged, 1, vector)
        ended += unit * gaps
        layers.append([(action, tuple(row.items())) for action, row in zip(actions, branches, strict=True)])
        if not nodes:
            break
    return advantages, controller(layers)
