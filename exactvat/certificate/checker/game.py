"""Bounds on the distance between two transducers."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import operator
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from .automata import by_letter
from .kernel.bisimulation import read_blocks
from .kernel.equivalence import System, difference, vanishes
from .kernel.models import Model, Vector
from .kernel.reading import (
    KEPT,
    TERM,
    Number,
    Output,
    collected,
    cost,
    items,
    need,
    output,
    rational,
    show,
    spend,
    total,
    whole,
)
from .kernel.theorems import Proof


class Game:
    """The guessing game: an agent acts for `horizon` steps in one of two transducers, and then names that one.

    For a difference z of state vectors, D(0, z) = |sum of z| / 2, and D(t, z) is the largest, over the actions, of the
    sum of D(t - 1, image) over the outputs. It is convex, homogeneous, and at most half the sum of z's absolute values.
    The distance is D(horizon, left start - right start).
    """

    def __init__(self, blocks: Any, left: Model, right: Model, horizon: int) -> None:
        """Each state is replaced by the first of its block, once it is verified to behave as that."""
        unmerged, mixtures = difference(left, right), read_blocks(blocks, left, right)
        vanishes(unmerged._replace(start={}), mixtures)
        first = {state: min(mixture) for state, mixture in mixtures.items()}
        self.horizon, self.actions, self.size = horizon, left.actions, len(left.rows) + len(right.rows)
        self.start = collected((first.get(state, state), p) for state, p in unmerged.start.items())
        rows = {
            state: collected(((letter, first.get(t, t)), p) for (letter, t), p in unmerged.row(state))
            for state in range(self.size)
        }
        self.system = System(self.start, lambda state: rows[state].items(), lambda state: 1)
        # Each step's probabilities are multiplied by the scale, because integers are faster than fractions.
        self.scale = common_denominator({p.denominator for row in rows.values() for p in row.values()})
        self.edges: dict[tuple[int, str], list[Any]] = defaultdict(list)
        for state, row in rows.items():
            for ((action, shown), target), p in row.items():
                self.edges[state, action].append((shown, target, integral(p * self.scale)))

    def images(self, vector: Vector, action: str) -> dict[Output, Vector]:
        return by_letter(collected(((y, t), x * p) for s, x in vector.items() for y, t, p in self.edges[s, action]))

    def read_policy(self, policy: Any) -> list[tuple[str, dict[Output, Any]]]:
        nodes = []
        for action, branches in (items(node, "node", 2) for node in items(policy, "policy")):
            need(action in self.actions, "the policy has an unknown action")
            pairs = [items(branch, "branch", 2) for branch in items(branches, "branches")]
            for step in (step for _, step in pairs if step not in ("left", "right")):
                whole(step, "a node", len(policy))
            nodes.append((sys.intern(action), {output(shown): step for shown, step in pairs}))
        return nodes

    def advantage(self, policy: Any) -> Fraction:
        """At most D: how much more often the policy guesses "left", within the horizon, in the left model."""
        nodes, (factor, start) = self.read_policy(policy), direction(self.start)
        masses: dict[Any, Vector] = {0: dict(start)} if nodes else {}
        gained = Fraction(0)
        for time in itertools.count():
            if not masses or time == self.horizon:
                break
            arrivals = (
                ((nodes[node][1].get(shown, "right"), target), x * p)
                for node, vector in masses.items()
                for state, x in vector.items()
                for shown, target, p in self.edges[state, nodes[node][0]]
            )
            masses, factor = by_letter(collected(arrivals)), factor / self.scale
            spend(cost(factor))
            gained = total([gained, factor * total(masses.pop("left", {}).values())])
            masses.pop("right", None)
        return Fraction(gained)

    def recurrence(self) -> Fraction:
        """D itself. A node is a direction, or None for a difference with one sign, whose value never changes."""
        keep = functools.cache(lambda node: spend(KEPT * sum(cost(x) for _, x in node)))

        def node_of(image: Vector) -> tuple[Any, Number]:
            if min(image.values()) < 0 < max(image.values()):
                factor, node = direction(image)
                keep(node)
                return node, integral(factor)
            return None, abs(total(image.values()))

        def branches(node: Any, action: str) -> Iterable[tuple[Any, Number]]:
            return [(None, self.scale)] if node is None else map(node_of, self.images(dict(node), action).values())

        spend(cost(0, longer=2 * self.horizon * self.scale.bit_length()))
        factor, root = direction(self.start)
        value = self.best(root, branches, lambda node: 1 if node is None else abs(sum(x for _, x in node)))
        return Fraction(factor * value / 2 / self.scale**self.horizon)

    def read_places(self, written: Any) -> tuple[list[list[Vector]], dict[tuple[int, str], list[Any]]]:
        """Each place's two vectors, and by place and action its pieces: an output, a place and two multiples."""
        places, pieces = [], defaultdict(list)
        for place, (*sides, own) in enumerate(items(entry, "place", 3) for entry in items(written, "places")):
            vectors = ((items(entry, "entry of a place", 2) for entry in items(side, "place")) for side in sides)
            places.append([collected((whole(s, "a state", self.size), rational(x)) for s, x in v) for v in vectors])
            for action, shown, to, p, q in (items(piece, "piece", 5) for piece in items(own, "pieces")):
                need(action in self.actions, "a piece has an unknown action")
                piece = output(shown), whole(to, "a place", len(written)), counting_number(p), counting_number(q)
                pieces[place, action].append(piece)
        return places, pieces

    def on_grid(self, proof: Proof) -> Fraction:
        """At least D. The node (place, g) stands for g*x - (1 - g)*z, and None for any difference of absolute sum 1.

        The images of a place are listed as multiples of places, and None takes the rest. Other odds are split between
        their two neighbours on the grid. Numbers are in units of 2**-bits, and are rounded up.
        """
        unit = 1 << whole(proof["bits"], "a number of bits", 4096)
        grid = [counting_number(text) for text in items(proof["grid"], "grid")]
        need(grid == sorted(set(grid)) and (grid[0], grid[-1]) == (0, unit), "the grid does not rise from 0 to 1")
        places, listed_pieces = self.read_places(proof["places"])
        masses = [[total(side.values()) for side in place] for place in places]
        mass = Fraction(total(x for x in self.start.values() if x > 0))
        root = ((s, x * sign) for side, sign in zip(places[0], (mass, -mass), strict=True) for s, x in side.items())
        need(collected(root) == self.start, "the first place is not the start")

        @functools.cache
        def pieces(place: int, action: str) -> list[tuple[int | None, int, int]]:
            """Each is a place, and the multiples of its x and z that the images hold. The last one is the rest."""
            spend(KEPT * TERM)
            listed = listed_pieces[place, action]
            rests = []
            for side in (0, 1):
                images = self.images(places[place][side], action).items()
                terms = (((y, s), Fraction(x * unit, self.scale)) for y, image in images for s, x in image.items())
                taken = (((y, s), -x * pq[side]) for y, to, *pq in listed for s, x in places[to][side].items())
                rests.append(math.ceil(total(map(abs, collected(itertools.chain(terms, taken)).values()))))
            return [*(piece[1:] for piece in listed), (None, rests[0], rests[1])]

        @functools.cache
        def neighbours(odds: int, p: int, q: int) -> list[tuple[int, int]]:
            """The grid's odds on either side of a piece's, with the share of its mass that each one takes."""
            left, mass = odds * p * unit, odds * p + (unit - odds) * q
            spend(KEPT * cost(mass * unit))
            cell = min(bisect.bisect(grid, left // max(mass, 1)), len(grid) - 1)
            low, high = grid[cell - 1], grid[cell]
            shares = (low, high * mass - left), (high, left - low * mass)
            return [(end, -(-share // ((high - low) * unit))) for end, share in shares if share]

        def branches(node: Any, action: str) -> Iterator[tuple[Any, int]]:
            if node is None:
                yield None, unit
                return
            spend(10 * len(pieces(node[0], action)))
            for to, p, q in pieces(node[0], action):
                yield from ((None if to is None else (to, end), share) for end, share in neighbours(node[1], p, q))

        def stop(node: Any) -> int:
            if node is None:
                return unit
            left, right = masses[node[0]]
            return math.ceil(Fraction(abs(total([node[1] * left, (node[1] - unit) * right]))))

        need(unit > 1, "there are no even odds")
        return mass * Fraction(self.best((0, unit // 2), branches, stop, unit), unit)

    def best(self, root: Any, branches: Callable[..., Any], stop: Callable[[Any], Number], unit: int = 0) -> Number:
        """V(0, node) = stop(node), and V(t, node) is the best action's weighted sum of V(t - 1) over its branches.

        With a `unit`, each sum is divided by it and rounded up. Returns V(horizon, root).
        """
        numbers, rows = {root: 0}, list[Any]()  # nodes are numbered as they are found, and have a row for each action
        rounds, bits = [], 0  # for each step, how many nodes it may reach, and the length of their weights
        for steps_left in range(self.horizon, 0, -1):
            newest = list(itertools.islice(reversed(numbers), len(numbers) - len(rows)))
            for node in reversed(newest):
                rows.append([])
                for action in self.actions:
                    row = list(branches(node, action))
                    spend(KEPT * TERM + 3 * steps_left * (len(row) + 6) + sum(cost(x) for _, x in row))
                    rows[-1].append(([numbers.setdefault(to, len(numbers)) for to, _ in row], [x for _, x in row]))
                    bits += sum(x.numerator.bit_length() + 128 for _, x in row)
            rounds.append((len(rows), bits))
        values = list(map(stop, numbers))
        integers = all(type(x) is int for row in rows for _, weights in row for x in weights)
        add: Callable[..., Number] = sum if integers else total
        for count, bits in reversed(rounds):
            spend(bits * max(values).numerator.bit_length() >> 14)
            value = values.__getitem__
            values = [max([add(map(operator.mul, xs, map(value, tos))) for tos, xs in row]) for row in rows[:count]]
            values = [-(-x // unit) for x in values] if unit else values
        return values[0]


def common_denominator(denominators: Iterable[int]) -> int:
    """Their least common multiple, or 1 if that is too long to be of use."""
    multiple = 1
    for denominator in denominators:
        if (multiple := math.lcm(multiple, denominator)) >= 2**256:
            return 1
    return multiple


def integral(value: Number) -> Number:
    return value.numerator if value.denominator == 1 else value


def counting_number(text: Any) -> int:
    need((value := rational(text)) >= 0 and value.denominator == 1, f"{show(text)} is not a whole number")
    return value.numerator


def direction(vector: Vector) -> tuple[Fraction, tuple[tuple[int, int], ...]]:
    """A factor that is not negative, and coprime integers that `vector` is that multiple of."""
    top, bottom = math.gcd(*(x.numerator for x in vector.values())), 1
    for x in vector.values():
        spend(cost(bottom := math.lcm(bottom, x.denominator)))
    coprime = collected((state, x * bottom // top) for state, x in vector.items())
    return Fraction(top, bottom), tuple(sorted(coprime.items()))
