"""What takes the place of an object that is real randomness or a real clock, or whose state cannot be put back."""

from __future__ import annotations

import ast
import dis
import functools
import gc
import inspect
import itertools
import operator
import random
import types
from collections.abc import Callable
from typing import Any, NoReturn, cast

from exactvat.errors import InputError
from exactvat.model.execution.draws import clock
from exactvat.model.execution.draws.numpy_draws import IDEAL_CLASSES, ideal_generator
from exactvat.model.execution.draws.patches import Patches
from exactvat.model.execution.run import active_run, is_trusted
from exactvat.model.values import is_native

_CACHE = type(functools.cache(len))
_METHODS = types.MethodType, types.BuiltinFunctionType, types.MethodWrapperType
_IMMUTABLE = int, float, str, bytes, bool, range, type(None)
_SEQUENCES: tuple[Any, ...] = [], (), "", "é", range(0)
_OVER_SEQUENCES = {type(iter(sequence)) for sequence in _SEQUENCES}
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


class _Items:
    """An iterator over a sequence. Python's own lets go of that at its end, and so cannot be put back."""

    __slots__ = "position", "sequence"

    def __init__(self, sequence: Any, position: int) -> None:
        self.sequence, self.position = sequence, position

    def __iter__(self) -> _Items:
        return self

    def __next__(self) -> Any:
        if not self.__length_hint__():
            self.sequence, self.position = (), 0
            raise StopIteration
        self.position += 1
        return self.sequence[self.position - 1]

    def __length_hint__(self) -> int:
        return max(len(self.sequence) - self.position, 0)


class _Cycle:
    __slots__ = "position", "saved", "source"

    def __init__(self, source: Any, saved: list[Any]) -> None:
        self.source, self.saved, self.position = source, saved, 0

    def __iter__(self) -> _Cycle:
        return self

    def __next__(self) -> Any:
        if self.source is not None and (item := next(self.source, _Cycle)) is not _Cycle:
            self.saved.append(item)
            return item
        self.source = None
        if not self.saved:
            raise StopIteration
        item, self.position = self.saved[self.position], (self.position + 1) % len(self.saved)
        return item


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
    iterators = itertools.count, itertools.cycle, types.GeneratorType, map, filter, zip, *_OVER_SEQUENCES
    return issubclass(type(owner), random.Random) or type(owner) in (*IDEAL_CLASSES, *iterators)


@functools.lru_cache(maxsize=4096)
def compiled_package(kind: Any) -> str | None:
    """The library, other than a trusted one, whose compiled code this class is built on."""
    packages = (str(base.__module__).partition(".")[0] for base in kind.__mro__ if is_native(base))
    return next((x for x in packages if not is_trusted({"__name__": x}) and not x.startswith("_cython")), None)


class StandIns:
    def __init__(self, patches: Patches, remarks: dict[str, None]) -> None:
        self.patches, self._remarks = patches, remarks
        self._made: dict[int, tuple[object, Any]] = {}
        """So that two references to one object get one stand-in."""

    def __call__(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in (int, str, float, bool, list, dict) or thing is None:
            return thing
        if issubclass(type(thing), tuple) and (kind is tuple or hasattr(kind, "_fields")):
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
        kind: Any = type(thing)
        if kind in IDEAL_CLASSES:
            return ideal_generator(thing)
        if kind is itertools.count and "(" not in (arguments := repr(thing)[len("count(") : -1]):
            return _Count(*ast.literal_eval(f"[{arguments}]"))
        if kind is types.GeneratorType:
            return _replayed(thing)
        if kind in _OVER_SEQUENCES:
            _, (sequence,), *position = thing.__reduce__()
            is_plain = type(sequence) in map(type, _SEQUENCES) and self(sequence) is sequence
            return _Items(sequence, sum(filter(None, position))) if is_plain else thing
        if kind is itertools.cycle:  # only during its first round does it show where it is
            *source, saved = (part for part in gc.get_referents(thing) if part is not kind)
            return _Cycle(self(source[0]), saved.copy()) if source else thing
        if kind in (map, filter, zip):
            _, parts, *is_strict = thing.__reduce__()
            return thing if is_strict or self(parts) is parts else kind(*self(parts))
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
        if compiled_package(kind) == "pydantic_core" and self._replaced_callback(thing):
            return self._rebuilt_validator(thing)
        if compiled_package(kind):
            self._refuse_replaced_callback(thing)
        return clock.stand_in(thing)

    def _replaced_callback(self, compiled: object) -> Any:
        """One that it holds in compiled code, as it would a `default_factory`, and so could call unheard."""
        seen = {id(compiled)}
        for holder in (holders := [compiled]):
            for part in gc.get_referents(holder):
                if id(part) in seen or issubclass(type(part), type):
                    continue
                seen.add(id(part))
                if type(part) is tuple or compiled_package(cast(Any, type(part))):
                    holders.append(part)
                elif callable(part) and self(part) is not part:
                    return part
        return None

    def _refuse_replaced_callback(self, compiled: Any) -> None:
        if (callback := self._replaced_callback(compiled)) is not None:
            holder = compiled if issubclass(type(compiled), type) else type(compiled)
            problem = f"would call {getattr(callback, '__qualname__', 'a function')}() from compiled code, unheard"
            raise InputError(f"{holder.__module__}.{holder.__qualname__} {problem}; wrap that function in a lambda")

    def _rebuilt_validator(self, validator: Any) -> Any:
        def replaced(part: Any) -> Any:
            if type(part) is dict:
                return {key: replaced(value) for key, value in part.items()}
            return list(map(replaced, part)) if type(part) is list else self(part)

        make, arguments = validator.__reduce__()
        rebuilt = make(*map(replaced, arguments))
        self._refuse_replaced_callback(rebuilt)
        return rebuilt
