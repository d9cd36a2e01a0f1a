"""The choices that reading a source may need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from exactvat.errors import located
from exactvat.exact.numbers.weights import Point
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.names import unknown_name
from exactvat.wording import option_name, whole_number

STORM_MEMORY = 4


@dataclass(frozen=True)
class Reading:
    format: str | None = None
    strict: bool = False
    ignore_rewards: bool = False
    no_first_observation: bool = False
    observe: str | None = None
    number_choices: bool = False
    reward: str | None = None
    time_limit: bool = False
    set: Mapping[str, Any] = field(default_factory=dict)
    """Values for constants and parameters. Each source takes those that it has."""
    storm_memory: int = STORM_MEMORY
    """In GB. Storm has no other limit on exploring a program, whose states may never end."""

    def __post_init__(self) -> None:
        whole_number(option_name("storm_memory"), self.storm_memory, least=1)
        if self.observe not in (None, "state", "labels"):
            raise unknown_name("thing to observe", self.observe, ["state", "labels"])

    def point(self, names: list[str]) -> Point:
        with located(option_name("set")):
            return {name: to_constant(self.set[name]) for name in names if name in self.set}

    def stated(self, *keys: str) -> tuple[tuple[str, Any], ...]:
        """Those of these choices that were made, for a model that they shaped."""
        return tuple((key, getattr(self, key)) for key in keys if getattr(self, key))
