"""Putting the ideal functions in place of the real ones, for the exploring thread alone, and taking them out again."""

from __future__ import annotations

import functools
import itertools
import json
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import MethodType
from typing import Any

import numpy as np

from exactvat.errors import InputError
from exactvat.model.execution import reporting
from exactvat.model.execution.draws import arrays, clock, identifiers, numpy_draws, standard
from exactvat.model.execution.draws.standard import REAL
from exactvat.model.execution.draws.uniform import Placeholder
from exactvat.model.execution.run import THREAD, Run, is_of_a_library

_ABSENT = object()
_DRAWN_FROM = {"urandom", "token_bytes"}
DISPATCHERS: weakref.WeakSet[Any] = weakref.WeakSet()


def _dispatcher(real: Any, ideal: Callable[..., Any]) -> Any:
    def dispatch(*arguments: Any, **keywords: Any) -> Any:
        result = REAL if (run := THREAD.run) is None else ideal(run, *arguments, **keywords)
        return real(*arguments, **keywords) if result is REAL else result

    if isinstance(real, type):
        return clock.class_stand_in(real, dispatch)
    DISPATCHERS.add(functools.update_wrapper(dispatch, real, updated=()))
    # In a class, as in `now = time.time`, it must be handed `self` only if the real one would be.
    takes_self = hasattr(type(real), "__get__") and not isinstance(real, MethodType | staticmethod)
    return dispatch if takes_self else staticmethod(dispatch)


def _placeholders_in_json(run: Run, encoder: object, thing: object) -> Any:
    """The encoder's own `TypeError` could be caught by the code, and pass for a real one."""
    return thing._refuse() if isinstance(thing, Placeholder) else REAL


def _answered() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    for module in standard, identifiers, numpy_draws, arrays, clock:
        yield from module.patches()


def _is_genuine(owner: Any, name: str) -> bool:
    """A stub may be another function of a library, as in `random.choice = min`."""
    function = getattr(owner, name)
    return is_of_a_library(function) and (isinstance(owner, type) or name in getattr(function, "__name__", ""))


def find_stubs() -> list[tuple[Any, str]]:
    """Where a source of chance or time has been replaced, as by `mock.patch("random.random")`."""
    clock.refuse_if_frozen()
    stubs = [(owner, name) for owner, name, _ in _answered() if not _is_genuine(owner, name)]
    for owner, name in stubs:
        if isinstance(owner, type) or name in _DRAWN_FROM:
            problem = f"{owner.__name__}.{name} has been replaced, and other draws are made from it"
            raise InputError(f"{problem}; replace the function that the program calls instead")
    return stubs


class Patches:
    def __init__(self) -> None:
        self._dispatchers: dict[tuple[int, str, int], Any] = {}
        self._patches: list[tuple[Any, str, Any, Any]] = []
        self._by_real: dict[int, Any] = {}

    @functools.cached_property
    def stubs(self) -> list[tuple[Any, str]]:
        """Those that are in place when the program first runs are its own code, and are run as they are."""
        return find_stubs()

    def refresh(self) -> None:
        """It takes the functions as they are now, so a mock that the user has put in place comes back afterwards."""
        sources = [_answered(), reporting.patches()]
        if "asyncio" in sys.modules:  # it is slow to import
            from exactvat.model.execution import event_loop

            sources.append(event_loop.patches())
        self._patches = []
        for owner, name, ideal in itertools.chain(*sources, [(json.JSONEncoder, "default", _placeholders_in_json)]):
            if (owner, name) in self.stubs:
                continue
            real = getattr(owner, name)
            if (key := (id(owner), name, id(real))) not in self._dispatchers:
                self._dispatchers[key] = _dispatcher(real, ideal)
                self._by_real.setdefault(id(real), self._dispatchers[key])
            self._patches.append((owner, name, vars(owner).get(name, _ABSENT), self._dispatchers[key]))
        shared = np.random.mtrand._rand
        self._patches.append((np.random.mtrand, "_rand", shared, numpy_draws.ideal_generator(shared)))

    def stand_in(self, thing: object) -> Any:
        """For a function that the code took before it was patched, as `from time import time` does."""
        return self._by_real.get(id(thing), thing)

    def install(self) -> None:
        for owner, name, real, dispatcher in self._patches:
            if vars(owner).get(name, _ABSENT) is real:
                setattr(owner, name, dispatcher)

    def remove(self, keeping_stubs: bool = False) -> None:
        """A run may have put a stub of its own in the place of a patch."""
        for owner, name, real, dispatcher in self._patches:
            if keeping_stubs and vars(owner).get(name) is not dispatcher:
                continue
            if real is not _ABSENT:
                setattr(owner, name, real)
            elif name in vars(owner):
                delattr(owner, name)

    @contextmanager
    def installed(self) -> Iterator[None]:
        try:
            self.install()
            yield
        finally:
            self.remove()
