"""Exact, seeded sampling: a branch of probability 1e-30 is taken with that probability."""

from __future__ import annotations

import bisect
import itertools
import math
import random
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

Outcome = TypeVar("Outcome")


class Lottery(Generic[Outcome]):
    def __init__(self, outcomes: Sequence[Outcome], probabilities: Sequence[Any]) -> None:
        self.outcomes, self.tickets = outcomes, math.lcm(*(int(p.q) for p in probabilities))
        self.bounds = list(itertools.accumulate(int(p * self.tickets) for p in probabilities))

    def draw(self, rng: random.Random) -> Outcome:
        return self.outcomes[bisect.bisect(self.bounds, rng.randrange(self.tickets))]
