"""Exact, seeded sampling: a branch of probability 1e-30 is taken with that probability."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import random
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from exactvat.errors import InputError
from exactvat.model.base import Model
from exactvat.model.names import Output, number_of, numbered
from exactvat.wording import listed

Outcome = TypeVar("Outcome")


class Lottery(Generic[Outcome]):
    def __init__(self, outcomes: Sequence[Outcome], probabilities: Sequence[Any]) -> None:
        self.outcomes, self.tickets = outcomes, math.lcm(*(int(p.q) for p in probabilities))
        self.bounds = list(itertools.accumulate(int(p * self.tickets) for p in probabilities))

    def draw(self, rng: random.Random) -> Outcome:
        return self.outcomes[bisect.bisect(self.bounds, rng.randrange(self.tickets))]


class Sampler:
    def __init__(self, model: Model) -> None:
        if not model._graph.rational:
            raise InputError(f"sampling needs values for the parameters {listed(model.parameters)}; use substitute")
        self.model, start = model, model._graph.start_vector()
        self._start, self._numbers = Lottery(list(start), list(start.values())), numbered(model.actions, "action")
        self._branches = functools.cache(self._lottery)

    def _lottery(self, state: int, action: str) -> Lottery[tuple[Output, int]]:
        model, number = self.model, number_of(action, self._numbers, "action")
        row = [edge for edge in model._graph.row(state) if model._letter_action[edge[0]] == number]
        return Lottery([(model._letter(letter)[1], target) for letter, target, _ in row], [edge[2] for edge in row])

    def start(self, rng: random.Random) -> int:
        return self._start.draw(rng)

    def step(self, state: int, action: str, rng: random.Random) -> tuple[Output, int]:
        return self._branches(state, action).draw(rng)
