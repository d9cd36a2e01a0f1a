"""Limits that count work, not seconds, so that the same input always gets the same answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

DEFAULT_LIMIT = 1_000_000_000
"""One unit is about one operation on small rationals; the default is a few minutes."""

DISTANCE_LIMIT = 100_000_000
"""A distance that is not exact uses all of its limit on narrowing the bounds, so its default is some seconds."""

RESIDUES_PER_UNIT = 200
"""Compiled operations modulo a prime are that much cheaper."""

Result = TypeVar("Result")


class OutOfWorkError(Exception):
    """An allowance is spent. Callers turn this into another strategy, or into the verdict unknown."""


class Work:
    def __init__(self, limit: int, parent: Work | None = None) -> None:
        self.left, self.parent = limit, parent

    def spend(self, units: int) -> None:
        self.left -= units
        if self.parent:
            self.parent.spend(units)
        if self.left < 0:
            raise OutOfWorkError

    def spend_on_residues(self, operations: int) -> None:
        self.spend(1 + operations // RESIDUES_PER_UNIT)

    def attempt(self, allowance: int, route: Callable[[Work], Result]) -> Result | None:
        """None if `route` needs more than its allowance. What it spends also counts here."""
        try:
            return route(Work(allowance, self))
        except OutOfWorkError:
            self.spend(0)
            return None
