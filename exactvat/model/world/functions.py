"""A step function as a world."""

from __future__ import annotations

import gc
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from exactvat.errors import InputError
from exactvat.model.building.from_python import start_of
from exactvat.model.names import shown
from exactvat.model.world.base import Law, Special, World

STEPS_BETWEEN_MEASUREMENTS = 64


class FunctionWorld(World):
    def __init__(
        self,
        step: Callable[[Any, Any], Law],
        initial: object,
        actions: Iterable[Any],
        first_observation: Callable[[Any], object] | None = None,
    ) -> None:
        self._step, self._initial, self._first_observation = step, dict(start_of(initial)), first_observation
        self.actions = actions if isinstance(actions, str) else list(actions)
        self._reset_state = None if first_observation is None else Special.BEFORE_RESET
        self._steps, self._latest = 0, None
        self._surroundings: Any = None
        self._has_drawn = False
        self._asked: list[tuple[Any, Any]] = []

    @property
    def start(self) -> Mapping[Any, Any]:
        return self._initial if self._first_observation is None else {Special.BEFORE_RESET: 1}

    def step(self, state: Any, action: Any) -> Law:
        self._steps, self._latest = self._steps + 1, state
        if state is Special.BEFORE_RESET and self._first_observation is not None:
            return {(shown(self._first_observation(first)), first): p for first, p in self._initial.items()}
        self._asked.append((state, action))
        return self._step(state, action)

    def _keep_as_it_is(self) -> None:
        from exactvat.model.execution.memory.surroundings import Surroundings

        self._surroundings = Surroundings(self._step, self._first_observation)

    @contextmanager
    def _running(self) -> Iterator[None]:
        before = shared_generators()
        with self._surroundings.as_they_were() if self._surroundings else nullcontext():
            own = _generators_named_by(self._step)
            try:
                yield
            finally:  # exploring a large world ends by running out of work
                self._refuse_draws(before, own)

    def _refuse_draws(self, before: list[Any], own: list[bytes]) -> None:
        asked, self._asked = self._asked, []
        if "seed" not in _names_in(self._step):
            self._has_drawn |= _generators_named_by(self._step) != own
            if have_moved(before):
                self._has_drawn |= threading.active_count() == 1 or any(map(self._draws, asked))
        if self._has_drawn:
            raise InputError("step drew a random number, but must return the whole law; use from_simulator") from None

    def _draws(self, arguments: tuple[Any, Any]) -> bool:
        """Another thread may have drawn instead, but hardly during each of several calls."""
        for _ in range(3):
            before = shared_generators()
            self._step(*arguments)
            if not have_moved(before):
                return False
        return True

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_surroundings": None}

    def _extra_work(self) -> int:
        """States that keep growing, as a log does, would otherwise fill the memory long before the limit."""
        return 0 if self._steps % STEPS_BETWEEN_MEASUREMENTS else STEPS_BETWEEN_MEASUREMENTS * len(str(self._latest))


def _names_in(function: Any) -> tuple[str, ...]:
    return getattr(getattr(function, "__code__", None), "co_names", ())


def _generators_named_by(function: Any) -> list[bytes]:
    """The states of the generators among its globals and the variables that it closes over."""
    named = [*map(getattr(function, "__globals__", {}).get, _names_in(function))]
    named += gc.get_referents(*getattr(function, "__closure__", None) or ())
    numpy = sys.modules.get("numpy.random")
    kinds = (random.Random, numpy.Generator, numpy.RandomState) if numpy else (random.Random,)
    return [pickle.dumps(thing) for thing in named if type(thing) in kinds]


def shared_generators() -> list[Any]:
    """The states of the generators behind the functions of `random` and of `numpy.random`."""
    _, key, *position = numpy.get_state() if (numpy := sys.modules.get("numpy.random")) else (None, b"")
    return [random.getstate(), *([bytes(key), position] if numpy else [])]


def have_moved(before: list[Any]) -> bool:
    """Whether something has drawn from the shared generators since they had these states."""
    return shared_generators()[: len(before)] != before
