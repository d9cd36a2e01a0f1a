"""Finding the generators that some code can reach. Compiled ones draw unheard, so only their states can tell."""

from __future__ import annotations

import _random
import gc
import pickle
import sys
import types
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.random

from exactvat.model.execution.bytecode import names_and_texts
from exactvat.model.execution.run import is_installed, is_trusted_class

NUMPYS_SHARED = np.random.mtrand._rand
_OF_NUMPY = {id(np.random), *(id(x) for x in vars(np.random).values() if callable(x))}
_GENERATORS = _random.Random, np.random.RandomState, np.random.BitGenerator, np.random.SeedSequence
_LEAVES = {int, float, str, bytes, bool, type(None), types.CodeType}
_ANY_NAME = {"globals", "eval", "exec", "vars", "getattr", "__dict__", "__globals__"}


def state_of(generator: Any) -> object:
    if isinstance(generator, _random.Random):
        return _random.Random.getstate(generator)
    if isinstance(generator, np.random.RandomState):
        return pickle.dumps(np.random.RandomState.get_state(generator, legacy=False))
    if isinstance(generator, np.random.BitGenerator):
        return pickle.dumps(generator.state), getattr(generator.seed_seq, "n_children_spawned", 0)
    if isinstance(generator, np.random.SeedSequence):
        return generator.n_children_spawned
    return generator.get_state().numpy().tobytes()


def is_of_torch(thing: object) -> bool:
    return type(thing) is getattr(sys.modules.get("torch._C"), "Generator", None)


class Generators:
    """It follows every reference from the roots, but of a module's contents only those that the code names."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.found: dict[int, Any] = {}
        self.reaches_numpy = False
        """Whether the code can call a function of `numpy.random`."""
        self._names = set[str]()
        self._namespaces: dict[int, dict[str, Any]] = {id(sys.modules): sys.modules}
        self._seen: dict[int, object] = {}
        self._follow(list(roots))

    def learn(self, frame: types.FrameType) -> None:
        """Of code that is about to run for the first time."""
        code, module = frame.f_code, frame.f_globals
        names = names_and_texts(code)
        self._namespaces[id(module)] = module
        names.add(module.get("__package__") or "")  # for its relative imports
        if names & _ANY_NAME:
            own = [x for x in self._namespaces.values() if x is not sys.modules and not is_installed(x)]
            names.update(name for namespace in own for name in namespace if not name.startswith("__"))
        self._names |= names
        self._follow([*self._named(names), *map(frame.f_locals.get, code.co_varnames)])

    def look_among_new_objects(self) -> None:
        """For generators that the code has made and kept. No collection may have run since it began."""
        self.found |= {id(x): x for x in gc.get_objects(0) if issubclass(type(x), _GENERATORS)}
        self.found.pop(id(NUMPYS_SHARED._bit_generator), None)  # it changes with a seed for its owner

    def look_at_modules(self) -> None:
        self._follow(self._named(self._names))

    def _named(self, names: set[str]) -> list[Any]:
        return [namespace[name] for namespace in self._namespaces.values() for name in namespace.keys() & names]

    def _follow(self, things: list[Any]) -> None:
        while fresh := {id(x): x for x in things if type(x) not in _LEAVES and id(x) not in self._seen}:
            self._seen |= fresh
            if not _OF_NUMPY.isdisjoint(fresh):
                self.reaches_numpy, self.found[id(NUMPYS_SHARED)] = True, NUMPYS_SHARED
            things = [part for thing in fresh.values() for part in self._parts(thing)]

    def _parts(self, thing: Any) -> Iterable[Any]:
        kind = type(thing)
        if kind is tuple or kind is list:
            return list(thing)
        if issubclass(kind, types.ModuleType):
            namespace = self._namespaces[id(vars(thing))] = vars(thing)
            return map(namespace.get, namespace.keys() & {"default_generator", *self._names})  # that one is torch's
        if issubclass(kind, _GENERATORS) or is_of_torch(thing):
            self.found[id(thing)] = thing
            return ()
        if issubclass(kind, np.ndarray):
            return thing.flat if thing.dtype.hasobject else ()
        is_of_a_module = kind is dict and "__spec__" in thing
        return () if is_of_a_module or (issubclass(kind, type) and is_trusted_class(thing)) else gc.get_referents(thing)
