"""Sharing the work among the routes to a distance, and keeping the best that each side has reached."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from flint import fmpq

from exactvat.exact.advantage import beam, grid
from exactvat.exact.advantage.game import Game, Move
from exactvat.exact.advantage.places import Atlas, Map
from exactvat.exact.advantage.tree import Tree
from exactvat.exact.graphs.derived import Zero, clocked
from exactvat.exact.graphs.directions import Stepper
from exactvat.exact.linear.zeroness import NonZeroWord, decide_zeroness
from exactvat.exact.numbers.weights import ONE, ZERO
from exactvat.exact.work import OutOfWorkError, Work

LONG = 200
MOST_BITS = 960
"""The guide for the lower bound must fit in a float."""


@dataclass
class Bounds:
    lowers: list[fmpq]
    uppers: list[fmpq]
    """Bounds on the distance within each number of steps, from 0 to the horizon."""
    agent: list[Move]
    """Its advantage is the last lower bound."""
    method: str = "none"
    evidence: Any = None
    """What the last upper bound rests on."""

    @property
    def exact(self) -> bool:
        return self.lowers[-1] == self.uppers[-1]

    def raise_lower(self, advantages: list[fmpq], agent: list[Move]) -> None:
        if advantages[-1] > self.lowers[-1]:
            self.agent = agent
        # An agent that forgets may do better by stopping early, but only its full play is kept as evidence.
        found = [min(x, advantages[-1]) for x in advantages] + advantages[-1:] * (len(self.lowers) - len(advantages))
        self.lowers = list(map(max, self.lowers, itertools.accumulate(found, max)))

    def lower_upper(self, bounds: list[fmpq], method: str = "", evidence: Any = None) -> None:
        if len(bounds) == len(self.uppers) and bounds[-1] < self.uppers[-1]:
            self.method, self.evidence = method, evidence
        self.uppers[: len(bounds)] = map(min, self.uppers, bounds)


def search(game: Game, limit: int, threshold: fmpq | None = None) -> Bounds:
    """It stops at the exact value, at the limit or, if costly, once the bounds settle `threshold`."""
    bounds = Bounds([ZERO] * (game.horizon + 1), [ZERO] + [ONE] * game.horizon, [])
    if not len(game.graph.start.state) or not game.horizon:
        return Bounds(bounds.lowers, bounds.lowers, [], "recurrence")
    tree, atlas = Tree(game), Atlas(game, Stepper(game.graph, Work(0), entry_cost=2))

    def enough() -> bool:
        return bounds.exact or (threshold is not None and not bounds.lowers[-1] <= threshold < bounds.uppers[-1])

    def unfold(share: Work) -> None:
        with contextlib.suppress(OutOfWorkError):
            tree.grow(share)
        distances, agent = tree.solve()
        bounds.raise_lower(distances, agent)
        bounds.lower_upper(distances, "recurrence")

    def compare(share: Work) -> None:
        if not bounds.lowers[-1]:
            _zero_or_witness(game, atlas, bounds, share)

    def shorten(share: Work) -> None:
        """A policy for fewer steps is cheaper, and serves for more."""
        if game.horizon > LONG:
            shorter = search(replace(game, horizon=game.horizon // 8), share.left, threshold)
            bounds.raise_lower(shorter.lowers, shorter.agent)
            share.spend(share.left)

    def narrow(share: Work) -> None:
        _narrow(game, atlas, bounds, share, enough)

    # Each route gets its share of what the earlier ones have left.
    work = Work(limit)
    rest = [(unfold, 2), (narrow, 1)] if threshold is None else [(narrow, 2), (unfold, 1)]
    for route, parts in [(unfold, 50), (compare, 3), (shorten, 4), *rest]:
        if not enough():
            with work.share(parts) as share:
                route(share)
    return bounds


def _zero_or_witness(game: Game, atlas: Atlas, bounds: Bounds, work: Work) -> None:
    outcome, zeros = decide_zeroness(game.graph, work), [ZERO] * (game.horizon + 1)
    if not isinstance(outcome, NonZeroWord):
        bounds.lower_upper(zeros, "equivalent", outcome)
    elif len(outcome.letters) <= game.horizon:
        atlas.stepper.work = work
        bounds.raise_lower(*beam.along(game, atlas, outcome.letters))
    elif isinstance(through := clocked(game.graph, game.horizon).decide(work), Zero):
        bounds.lower_upper(zeros, "equivalent-through", through)


def _narrow(game: Game, atlas: Atlas, bounds: Bounds, work: Work, enough: Callable[[], bool]) -> None:
    """Rounds of doubling size, until the work runs out."""
    atlas.stepper.work, size, points, width = work, 32, 0, 24
    chart = atlas.map(size)
    while not enough():
        estimate = bounds.uppers[-1] / atlas.mass
        bits = min(MOST_BITS, 48 + game.horizon.bit_length() + int(1 / estimate).bit_length())
        spreads = _spreads(chart, game.horizon, estimate) if points else []
        solution = grid.solve(game, chart, bits, grid.grid_of(bits, points // max(len(spreads), 1), *spreads), work)
        evidence = chart.numbers, solution.bits, solution.grid, solution.pieces
        bounds.lower_upper([atlas.mass * bound for bound in solution.bounds], "grid", evidence)
        if not enough() and (chart.closed or not bounds.lowers[-1]):
            bounds.raise_lower(*beam.guided(game, atlas, chart, solution, width))
        if chart.closed:
            points, width = max(8, points * (4 if chart.whole else 3) // 2), 2 * width
        if not chart.whole and not enough():
            chart = atlas.map(size := size * (2 if chart.closed else 4))


def _spreads(chart: Map, horizon: int, estimate: fmpq) -> list[fmpq]:
    """How far from even the odds may go: by many small steps, or by a rare large one."""
    step = max((abs(p - q) / (p + q) for row in chart.pieces for _, _, p, q in row), default=ZERO)
    usual, rare = (min(x, ONE / 2) for x in (2 * estimate, step * math.isqrt(horizon)))
    return [usual] if rare < 4 * usual else [usual, rare]
