"""What follows from a distance: how many episodes it takes to notice, and how far returns can differ."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from exactvat.exact.advantage.game import LEFT, RIGHT
from exactvat.exact.graphs.directions import Scaled, Stepper
from exactvat.exact.graphs.graph import add_multiple
from exactvat.exact.numbers.weights import ONE, ZERO
from exactvat.exact.work import Work
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import parts_of
from exactvat.theory.agents.advantages import Advantage
from exactvat.theory.comparison.pair import Pair

MOST_PATH_STEPS = 50_000_000


@dataclass(frozen=True)
class Episodes:
    """For naming the right one of two equally likely models with probability `confidence`."""

    confidence: Fraction
    necessary: int | None
    """No agent can do it with fewer episodes. None if no number is enough."""
    sufficient: int | None
    """The policy can do it with this many. None if it has no advantage, or certainty is out of its reach."""


def episodes(advantage: Advantage, confidence: Fraction) -> Episodes:
    """Over n episodes the advantage is at most 1 − (1 − d)ⁿ, and a likelihood test errs with probability βⁿ/2 at most.

    β is the Bhattacharyya coefficient of the policy's two laws. Logarithms are balls that hold the true value.
    """
    lower, upper, miss = advantage.bounds.lowers[-1], advantage.bounds.uppers[-1], 2 * to_rational(1 - confidence)
    if lower >= 1 - miss:
        return Episodes(confidence, 1, 1)
    if not miss or not upper:
        return Episodes(confidence, 1 if upper == 1 else None, None)
    with ctx.workprec(128 + 4 * int(1 / (lower or upper)).bit_length() + int(1 / miss).bit_length()):
        necessary = 1 if upper == 1 else _ceiling((arb(miss).log() / arb(1 - upper).log()).lower())
        if not lower:
            return Episodes(confidence, max(necessary, 1), None)
        overlap = sum((arb(p * q).sqrt() for p, q in _endings(advantage)), arb(0))
        return Episodes(confidence, max(necessary, 1), _ceiling((arb(miss).log() / overlap.log()).upper()))


def _ceiling(point: Any) -> int:
    return int(point.ceil().unique_fmpz())


def _endings(advantage: Advantage) -> Iterator[tuple[fmpq, fmpq]]:
    """The probabilities, in the two models, of each way in which the policy can come to its guess."""
    game, agent, pair = advantage.game, advantage.bounds.agent, advantage.pair
    stepper, block = Stepper(game.graph, Work(1 << 62)), pair.refinement.lumping.block
    sides: tuple[Scaled, Scaled] = defaultdict(lambda: ZERO), defaultdict(lambda: ZERO)
    for state, mass in pair.union.graph.start_vector().items():
        sides[mass < 0][int(block[state])] += abs(mass)  # type: ignore[arg-type, operator]
    common = math.lcm(*(int(x.q) for side in sides for x in side.values()))
    nodes, unit = {0: tuple({s: int(x * common) for s, x in side.items()} for side in sides)}, ONE / common
    while nodes:
        current, nodes, unit = nodes, {}, unit / stepper.scale
        for node, vectors in current.items():
            action, branches = agent[node][0], dict(agent[node][1])
            images = [stepper.images(vector.items(), game.letters[action]) for vector in vectors]
            for letter in images[0].keys() | images[1].keys():
                left, right = (image.get(letter, {}) for image in images)
                if (step := branches.get(letter, RIGHT)) in (LEFT, RIGHT):
                    yield unit * sum(left.values()), unit * sum(right.values())
                    continue
                for merged, vector in zip(nodes.setdefault(step, ({}, {})), (left, right), strict=True):
                    add_multiple(merged, 1, vector)  # type: ignore[arg-type]  # integers are faster than weights


def return_range(pair: Pair, horizon: int) -> Fraction | None:
    """At least the best total reward that either model can give, less the worst. None if neither gives rewards."""
    union, graph = pair.union, pair.union.graph
    rewards = [parts_of(output)[1] for _, output in union.word(range(graph.letters))]
    if not any(rewards):
        return None
    if horizon * graph.edge_count > MOST_PATH_STEPS:
        return horizon * (max(rewards) - min(rewards))
    scale = math.lcm(*(reward.denominator for reward in rewards))
    small = horizon * scale * max(map(abs, rewards)) < 2**62
    gain = np.array([int(reward * scale) for reward in rewards], np.int64 if small else object)[graph.edges.letter]
    spread = 0
    for signed in (gain, -gain):
        best = np.zeros(graph.size, gain.dtype)
        for _ in range(horizon):
            best = np.maximum.reduceat(signed + best[graph.edges.target], graph.offsets[:-1])
        spread += int(best[graph.start.state].max())
    return Fraction(spread, scale)
