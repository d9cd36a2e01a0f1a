"""A world that is a Python program. It has more than a file can say, which counts only against another program."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from exactvat.model.names import Shown
from exactvat.model.provenance import Provenance
from exactvat.model.world.base import World

if TYPE_CHECKING:
    from exactvat.model.transducer import Transducer


class Run(NamedTuple):
    """One real execution of a program. Each list has an entry for its beginning, and then one for each step."""

    source: str | None
    """A name by which `load` finds the program, with these `options`."""
    options: dict[str, Any]
    actions: list[str | None]
    draws: list[list[int]]
    outputs: list[str]
    events: list[list[tuple[Any, ...]]]
    """("line", place, text), or ("draw", place, chance of the outcome taken)."""


class Code(World):
    @property
    @abstractmethod
    def time_limit(self) -> tuple[float, bool]:
        """The number of steps that its time limit leaves alone, and whether nothing inside it reacts to that limit."""

    @property
    @abstractmethod
    def compares_info(self) -> bool:
        """False if the user has left `info` out."""

    @abstractmethod
    def comparing(self, parts: Sequence[str], like: Provenance) -> Transducer:
        """Its model with these of "types", "info" and "time_limit", from the same file as `like`."""

    @abstractmethod
    def afresh(self, like: Provenance) -> Transducer:
        """Its model from a new start of the program, which has run no step yet."""

    @abstractmethod
    def with_options(self, like: Provenance, **options: Any) -> Transducer:
        """Its model with further options for reading it."""

    @abstractmethod
    def episode(self, seed: int, choose: Callable[[Shown | None], str], length: int) -> list[tuple[str, Shown]]:
        """A sampled one, which is far cheaper than exact steps. `choose` gives each action from the output before."""

    @abstractmethod
    def run_through(self, path: Sequence[tuple[Any, str, Shown, Any]]) -> Run | None:
        """An execution with these steps, each a state, an action, an output and the next state."""


@functools.cache
def is_among_libraries(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(path).parts)
