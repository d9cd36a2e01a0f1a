"""What takes the place of an object that is real randomness or a real clock, or whose state cannot be put back."""

from __future__ import annotations

import ast
import dis
import functools
import inspect
import itertools
import operator
import random
import types
from collections.abc import Callable
from typing import Any, NoReturn

from exactvat.model.execution.draws import clock
from exactvat.model.execution.draws.numpy_draws import IDEAL_CLASSES, ideal_generator
from exactvat.model.execution.draws.patches import Patches
from exactvat.model.execution.run import active_run

_CACHE = type(functools.cache(len))
_METHODS = types.MethodType, types.BuiltinFunctionType, types.MethodWrapperType
_IMMUTABLE = int, float, str, bytes, bool, range, type(None)
_PURE_NAMES = {"range", "str", "int", "len", "chr", "enumerate", "zip", "format", "zfill", "itertools", "count"}


class _Count:
    __slots__ = "step", "value"

    def __init__(self, value: Any, step: Any = 1) -> None:
        self.value, self.step = value, step

    def __iter__(self) -> _Count:
        return self

    def __next__(self) -> Any:
        value, self.value = self.value, self.value + self.step
        return value


class _Replay:
    """A generator that depends on nothing but its arguments, and so can be run again up to its position."""

    __slots__ = "arguments", "function", "position"

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments, self.position = function, arguments, 0

    def __iter__(self) -> _Replay:
        return self

    def __next__(self) -> Any:
        self.position += 1
        item = next(itertools.islice(self.function(*self.arguments), self.position - 1, None), _Replay)
        if item is _Replay:
            self.position -= 1
            raise StopIteration
        return item if type(item) in _IMMUTABLE else _refuse("a generator that gives objects")

    def __getattr__(self, name: str) -> Any:
        if name[0] != "_" and hasattr(types.GeneratorType, name):
            _refuse(f"a generator's {name}")
        raise AttributeError(name)


def _refuse(what: str) -> NoReturn:
    active_run(what).refuse(f"{what} has a state that cannot be put back; keep that in an attribute")


def _replayed(generator: Any) -> Any:
    if inspect.getgeneratorstate(generator) != inspect.GEN_CREATED:
        return generator
    code, module, given = generator.gi_code, generator.gi_frame.f_globals, generator.gi_frame.f_locals
    names = code.co_varnames[: code.co_argcount]
    is_pure = _PURE_NAMES.issuperset(code.co_names) and not code.co_freevars and len(given) == len(names)
    is_pure &= all(module.get(name, itertools) in (itertools, itertools.count) for name in code.co_names)
    is_pure &= not any(isinstance(constant, types.CodeType) for constant in code.co_consts)
    used = {name for step in dis.get_instructions(code) if "_FAST" in step.opname for name in _as_tuple(step.argval)}
    arguments = tuple(given[name] if name in used else None for name in names)  # `self` often goes unused
    if not is_pure or not all(type(argument) in _IMMUTABLE for argument in arguments):
        return generator
    return _Replay(types.FunctionType(code, module), arguments)


def _as_tuple(names: Any) -> tuple[str, ...]:
    return names if isinstance(names, tuple) else (names,)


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

    vars(call).update(cache_clear=cache.clear, cache_info=lambda: _refuse("the count of a cache's hits"))
    return call


def _is_replaced(owner: object) -> bool:
    """Whether the methods of this object are looked up again."""
    return isinstance(owner, random.Random) or type(owner) in (*IDEAL_CLASSES, itertools.count, types.GeneratorType)


class StandIns:
    def __init__(self, patches: Patches, remarks: dict[str, None]) -> None:
        self.patches, self._remarks = patches, remarks
        self._made: dict[int, tuple[object, Any]] = {}
        """So that two references to one object get one stand-in."""

    def __call__(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in (int, str, float, bool, list, dict) or thing is None:
            return thing
        if isinstance(thing, tuple) and (kind is tuple or hasattr(kind, "_fields")):
            items = list(map(self, thing))
            return thing if all(map(operator.is_, items, thing)) else tuple.__new__(kind, items)
        if (ideal := self.patches.stand_in(thing)) is not thing:
            return ideal
        if kind in _METHODS and _is_replaced(thing.__self__):
            method = getattr(self(thing.__self__), thing.__name__)
            return thing if method == thing else method
        if id(thing) not in self._made and (made := self._make(thing)) is not thing:
            self._made[id(thing)] = thing, made
        return self._made.get(id(thing), (thing, thing))[1]

    def _make(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in IDEAL_CLASSES:
            return ideal_generator(thing)
        if kind is itertools.count and "(" not in (arguments := repr(thing)[len("count(") : -1]):
            return _Count(*ast.literal_eval(f"[{arguments}]"))
        if kind is types.GeneratorType:
            return _replayed(thing)
        if kind in (staticmethod, classmethod) and (function := self(thing.__func__)) is not thing.__func__:
            return kind(function)
        if kind is property and (function := self(thing.fget)) is not thing.fget:
            return thing.getter(function)
        if kind is _CACHE:
            if thing.cache_info().currsize:
                self._remarks[f"starting with an empty cache in {thing.__name__}"] = None
            return _cached(thing.__wrapped__, **thing.cache_parameters())
        if kind is functools.partial and self(parts := (thing.func, *thing.args)) is not parts:
            return functools.partial(*self(parts), **thing.keywords)
        return clock.stand_in(thing)
