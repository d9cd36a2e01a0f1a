"""The best advantage between the two models of a pair: in their names, and with its proof."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from exactvat.certificate.format import Proof, mixtures_proof, partition_proof
from exactvat.errors import InputError
from exactvat.exact.advantage.game import LEFT, LONGEST_HORIZON, RIGHT, Game
from exactvat.exact.advantage.overlaps import Overlap
from exactvat.exact.advantage.search import Bounds, Search, safe_search
from exactvat.exact.graphs.directions import Direction, entries, items
from exactvat.exact.numbers.weights import to_fraction
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.native.document import written_output
from exactvat.model.transducer import ordinary
from exactvat.theory.agents.policies import Guess, Node, Policy
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.core import layout
from exactvat.theory.core.asking import refuse_parameters
from exactvat.wording import option_name, whole_number

LONGEST_BITS = 2000
"""`by_horizon` rounds an exact value that is longer than this, since all of them together would fill gigabytes."""


@dataclass(frozen=True, eq=False)
class Advantage:
    pair: Pair
    game: Game
    bounds: Bounds
    threshold: fmpq | None

    @classmethod
    def of(cls, pair: Pair, horizon: int, limit: int, threshold: Fraction | None = None) -> Advantage:
        game, exact = game_of(pair, horizon), None if threshold is None else to_rational(threshold)
        return cls(pair, game, Search(game, exact).run(limit), exact)

    @classmethod
    def while_at_most(cls, pair: Pair, limit: int, threshold: Fraction) -> tuple[int | None, Advantage]:
        """The most steps for which it is shown to stay within `threshold`, or None for any, and the bounds there."""
        steps, bounds = safe_search(game := game_of(pair, LONGEST_HORIZON), limit, exact := to_rational(threshold))
        return steps, cls(pair, game if steps is None else replace(game, horizon=steps), bounds, exact)

    @cached_property
    def interval(self) -> tuple[Fraction, Fraction]:
        """Unless they meet, the ends are rounded outwards to six digits, or more if the threshold needs that."""
        lower, upper = self.bounds.lowers[-1], self.bounds.uppers[-1]
        short = rounded_outwards(lower, upper)
        if self.bounds.unfolded.height_bits() <= LONGEST_BITS:  # or else a shorter horizon would have a higher end
            short = max(short[0], to_fraction(self.bounds.unfolded)), short[1]
        if self.threshold is None or (lower <= self.threshold < upper) == (
            short[0] <= to_fraction(self.threshold) < short[1]
        ):
            return short
        return to_fraction(lower), to_fraction(upper)

    def by_horizon(self) -> list[tuple[Fraction, Fraction]]:
        uppers = list(itertools.accumulate(reversed(self.bounds.uppers), min))[::-1]
        ends = zip(self.bounds.lowers[:-1], uppers, strict=False)
        rounded = [rounded_outwards(low, high, keep=low.height_bits() <= LONGEST_BITS) for low, high in ends]
        # An exact value may lie between its neighbour and that one's rounded form.
        lower, upper = self.interval
        lows = itertools.accumulate((min(low, lower) for low, _ in rounded), max)
        highs = list(itertools.accumulate((high for _, high in reversed(rounded)), min, initial=upper))[:0:-1]
        return [*zip(lows, highs, strict=True), self.interval]

    def policy(self, endings: Mapping[Guess, str], own_outputs: bool = False) -> Policy:
        """With `own_outputs`, what only the right model can emit is left unlisted."""
        union, names = self.pair.union, dict[int, Any]({LEFT: "left", RIGHT: "right"})
        outputs = [output for _, output in union.word(range(len(union.letters)))]
        known = set(self.pair.left.outputs if own_outputs else outputs)
        nodes = (
            Node(union.actions[action], {outputs[y]: names.get(to, to) for y, to in branches if outputs[y] in known})
            for action, branches in self.bounds.agent
        )
        return Policy(tuple(nodes), union.actions[0], endings)

    def proof(self, policy: Policy) -> Proof:
        union, lumping, bounds = self.pair.union, self.pair.refinement.lumping, self.bounds
        lower, upper = (str(to_rational(end)) for end in self.interval)
        proof: Proof = {"lower": lower, "upper": upper, "policy": policy.document(), "method": bounds.method}
        proof |= partition_proof(lumping.block, union.states)
        if bounds.play:
            proof["policy_bits"] = bounds.play.bits
        if bounds.method == "overlap":
            proof["overlap"] = self.overlap_proof(bounds.evidence)
        state = union.states[lumping.representative].tolist()
        if bounds.method == "equivalent":
            proof |= mixtures_proof(bounds.evidence, state.__getitem__)
        if bounds.method == "equivalent-through":
            proof |= mixtures_proof(bounds.evidence.mixtures(), lambda label: [label[0], state[label[1]]])
        if bounds.method == "grid":
            places, bits, grid, pieces = bounds.evidence

            def belief(side: Direction) -> list[Any]:
                total = sum(entries(side))
                return [[state[s], str(fmpq(x, total))] for s, x in items(side)]

            rows = ([[*self._letters[y], to, str(p), str(q)] for y, to, p, q in row] for row in pieces)
            listing = [[*map(belief, place), row] for place, row in zip(places, rows, strict=True)]
            proof |= {"bits": bits, "grid": list(map(str, grid)), "places": listing}
        return proof

    @cached_property
    def _letters(self) -> list[list[Any]]:
        union = self.pair.union
        return [[a, written_output(y)] for a, y in union.word(range(len(union.letters)))]

    def overlap_proof(self, overlap: Overlap) -> Proof:
        chart, states, actions = overlap.chart, self.pair.union.states, len(self.game.letters)
        proof: Proof = {"kind": chart.kind, "unit": _text(chart.unit)}
        proof["matching"] = states[np.array(chart.aligned.pairs)].tolist()
        if overlap.potential is not None:
            proof |= {"potential": list(map(_text, overlap.potential)), "rate": _text(overlap.rate)}
        if chart.places:
            proof["places"] = [
                [[[s, str(x)] for s, x in zip(states[own].tolist(), belief, strict=True) if x] for own, belief in sides]
                for sides in itertools.starmap(zip, chart.places)
            ]
            proof["pieces"] = [
                [*([row // actions, *self._letters[y]] if row >= 0 else [None] * 3), to, _text(p), _text(q)]
                for row, y, to, p, q in chart.pieces
            ]
        return proof


def game_of(pair: Pair, horizon: int) -> Game:
    whole_number(option_name("horizon"), horizon)
    if horizon > LONGEST_HORIZON:
        raise InputError("the horizon is over the limit of 10^18 steps")
    for model in pair.models:
        ordinary(model, "a question about all agents within a horizon")
    refuse_parameters(pair.parameters)
    union, lumping, size = pair.union, pair.refinement.lumping, len(pair.left.states)
    ends = np.searchsorted(union.letters, np.arange(len(union.actions) + 1) * len(union.outputs)).tolist()
    letters = list(itertools.starmap(range, itertools.pairwise(ends)))
    reached = {state: i for i, state in enumerate(union.states.tolist())}
    namesakes = {
        reached[s]: reached[t + size] for s, t in pair.partners.items() if s in reached and t + size in reached
    }
    split = int(np.searchsorted(union.states, size))
    return Game(lumping.quotient, letters, int(horizon), union.graph, split, lumping.block, namesakes)


def _text(count: int) -> str:
    return str(fmpz(count))  # Python's own stops at 4,300 digits


def rounded_outwards(lower: fmpq, upper: fmpq, keep: bool = True) -> tuple[Fraction, Fraction]:
    """With `keep`, an exact value stays as it is."""
    if keep and lower == upper:
        return to_fraction(lower), to_fraction(upper)
    low, high = (Fraction(Decimal(end)) for end in layout.outwards(lower, upper))
    return low, high
