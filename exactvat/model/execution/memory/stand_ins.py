"""What takes the place of an object that is real randomness or a real clock, or whose state cannot be put back."""

from __future__ import annotations

import ast
import functools
import itertools
import random
import types
from collections.abc import Callable
from typing import Any

from exactvat.model.execution.draws import clock
from exactvat.model.execution.draws.numpy_draws import IDEAL_CLASSES, ideal_generator
from exactvat.model.execution.draws.patches import Patches

_CACHE = type(functools.cache(len))
_METHODS = types.MethodType, types.BuiltinFunctionType


class _Count:
    __slots__ = "step", "value"

    def __init__(self, value: Any, step: Any = 1) -> None:
        self.value, self.step = value, step

    def __iter__(self) -> _Count:
        return self

    def __next__(self) -> Any:
        value, self.value = self.value, self.value + self.step
        return value


def _cached(function: Callable[..., Any], maxsize: int | None, typed: bool) -> Any:
    """As `functools.lru_cache`, but in a dictionary, which then is part of the state."""
    cache: dict[Any, Any] = {}

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        key = functools._make_key(arguments, keywords, typed)
        key = tuple(key) if isinstance(key, list) else key
        if key not in cache:
            cache[key] = function(*arguments, **keywords)
        result = cache[key]
        if maxsize is not None:
            cache[key] = cache.pop(key)
            if len(cache) > maxsize:
                del cache[next(iter(cache))]
        return result

    vars(call).update(cache_clear=cache.clear)
    return call


class StandIns:
    def __init__(self, patches: Patches, remarks: dict[str, None]) -> None:
        self.patches, self._remarks = patches, remarks
        self._made: dict[int, tuple[object, Any]] = {}
        """So that two references to one object get one stand-in."""

    def __call__(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in (int, str, float, bool, list, dict) or thing is None:
            return thing
        if kind is tuple:
            return thing if all(self(item) is item for item in thing) else tuple(map(self, thing))
        if (ideal := self.patches.stand_in(thing)) is not thing:
            return ideal
        if kind in _METHODS and (isinstance(thing.__self__, random.Random) or type(thing.__self__) in IDEAL_CLASSES):
            return getattr(self(thing.__self__), thing.__name__)
        if id(thing) not in self._made and (made := self._make(thing)) is not thing:
            self._made[id(thing)] = thing, made
        return self._made.get(id(thing), (thing, thing))[1]

    def _make(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in IDEAL_CLASSES:
            return ideal_generator(thing)
        if kind is itertools.count and "(" not in (arguments := repr(thing)[len("count(") : -1]):
            return _Count(*ast.literal_eval(f"[{arguments}]"))
        if kind is _CACHE:
            if thing.cache_info().currsize:
                self._remarks[f"starting with an empty cache in {thing.__name__}"] = None
            return _cached(thing.__wrapped__, **thing.cache_parameters())
        if kind is functools.partial and self(parts := (thing.func, *thing.args)) is not parts:
            return functools.partial(*self(parts), **thing.keywords)
        return clock.stand_in(thing)
