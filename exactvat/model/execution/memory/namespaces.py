"""Globals and class attributes. Each is tracked from just before the first code that names it runs."""

from __future__ import annotations

import contextlib
import gc
import itertools
import logging
import operator
import sys
import types
from dataclasses import dataclass, field
from typing import Any

from exactvat.model.execution.bytecode import (
    ANY_ATTRIBUTE,
    FINDING_MODULES,
    SETTING_ANY,
    Names,
    computes_a_module_name,
    names_in,
    stores_through_names,
    with_nested,
)
from exactvat.model.execution.memory.heap import Heap, Variable
from exactvat.model.execution.memory.kinds import MISSING, UnreadableError
from exactvat.model.execution.run import is_installed, is_of_a_library, is_trusted, is_trusted_class
from exactvat.model.execution.strays.generators import Generators, state_of
from exactvat.model.values import Absent

_BOOKKEEPING = {"__warningregistry__", "__slotnames__", "__annotations__", "__builtins__", "__dict__", "__weakref__"}
_BOOKKEEPING |= {"__spec__", "__loader__", "__orig_bases__", "__parameters__", "__dataclass_fields__", "__pyx_vtable__"}
_IMMUTABLE = 1 << 8
"""The flag of a class from C whose attributes cannot be set."""
_SETTINGS_OF_LOGGING = {"level", "disabled", "propagate", "_disable"}
_WIRING_OF_LOGGING = {"manager", *vars(logging.Logger("")), *vars(logging.root.manager)} - _SETTINGS_OF_LOGGING
_ANY_OWN_GLOBAL = {"globals", "eval", "exec", "modules", "__globals__", "f_globals"}


@dataclass(eq=False)
class _Namespace:
    names: dict[str, Any]
    owner: type | None
    at_first: set[str]
    """The names that it had when it was met. Any other was added by a run."""
    is_library: bool
    tracked: set[str] = field(default_factory=set)
    untouched: set[str] = field(default_factory=set)
    """A library's names that the code uses. What they hold is trusted, until a run gives them another value."""


class _Bindings:
    """Some names of libraries, and what each held at the last look."""

    def __init__(self) -> None:
        self._places: list[_Namespace] = []
        self._dictionaries: list[dict[str, Any]] = []
        self._names: list[str] = []
        self._values: list[Any] = []

    def add(self, namespace: _Namespace, name: str) -> None:
        namespace.untouched.add(name)
        self._places.append(namespace)
        self._dictionaries.append(namespace.names)
        self._names.append(name)
        self._values.append(namespace.names[name])

    def take_changes(self) -> list[tuple[_Namespace, str, Any]]:
        """Each with the value that it had."""
        now = list(map(dict.get, self._dictionaries, self._names, itertools.repeat(MISSING)))
        if all(map(operator.is_, now, self._values)):
            return []
        entries, self._values = zip(self._places, self._names, self._values, now, strict=True), now
        return [(namespace, name, old) for namespace, name, old, new in entries if old is not new]


class Namespaces:
    def __init__(self, heap: Heap, keep: Any, lenient: bool) -> None:
        """`keep` is told of each namespace, which must never be copied. If `lenient`, what is unreadable is skipped."""
        self._heap, self._keep, self.lenient = heap, keep, lenient
        self._known: dict[int, _Namespace] = {}
        self._with_attributes: dict[int, _Namespace] = {}
        """Classes, and modules that the code holds as objects."""
        self._attributes, self._imports = set[str](), set[str]()
        self._reaches_any_attribute = self._reaches_any_module = False
        """Whether code may work a name out as it runs, so that its bytecode does not show it."""
        self.has_skipped_unnamed = False
        self._refusal: UnreadableError | None = None
        self._functions: dict[int, types.FunctionType] = {}
        self._learnt_ahead = set[int]()
        self._dictionaries: list[dict[str, Any]] = []
        self._ends: list[Any] = []
        self._untouched = _Bindings()
        self._has_new_names, self._is_constructing = False, lenient
        self._unanswered: list[tuple[object, object, UnreadableError]] = []

    def learn(self, names: Names, module: dict[str, Any]) -> None:
        """Of code that is about to run for the first time, with these globals."""
        own, used = self._namespace(module), names.globals | names.attributes
        self.track(own, set(module) if used & _ANY_OWN_GLOBAL else names.globals)
        if imports := names.imports | (names.attributes if used & FINDING_MODULES else set()):
            self._imports |= imports
            self.meet_imports(imports)
        self._attributes = self._attributes | names.attributes
        for namespace in list(self._with_attributes.values()):
            self.track(namespace, names.attributes)  # not only the new ones: an earlier attempt may have been refused
        if used & ANY_ATTRIBUTE:
            for other in [*map(module.get, names.globals), *map(sys.modules.get, names.imports)]:
                if issubclass(type(other), types.ModuleType) and not is_installed(vars(other)):
                    self.track(self._namespace(vars(other)), set(vars(other)))
                elif issubclass(type(other), types.ModuleType) and used & SETTING_ANY and is_trusted(vars(other)):
                    self._hear_of_stores(self._namespace(vars(other)), set(vars(other)))
        if "patch" in used and "start" in self._attributes and (mock := sys.modules.get("unittest.mock")):
            self._heap.adopt(mock._patch._active_patches, "the patches that were started")

    def learn_computed_names(self, code: types.CodeType, names: Names, module: dict[str, Any]) -> None:
        """This can bring in much, so it is only for code that really runs."""
        used = names.globals | names.attributes
        names_sys = "sys" in used | names.imports or any(module.get(x) is sys for x in names.globals)
        if not is_installed(module) and (names_sys or "__import__" in used) and computes_a_module_name(code):
            self.reach_any_module()
        if used & ANY_ATTRIBUTE:
            self.reach_any_attribute()

    def reach_any_attribute(self) -> None:
        """A module can be handed on, as to a helper that calls `getattr`, so this holds for all that are met."""
        self._reaches_any_attribute = True
        for namespace in [x for x in self._with_attributes.values() if x.owner is None]:
            self._track_unnamed(namespace)

    def reach_any_module(self) -> None:
        self._reaches_any_module = True
        self.meet_imports()

    def meet_own(self, module: object) -> None:
        if issubclass(type(module), types.ModuleType) and _is_own(vars(module)):
            self.meet(module)

    def _track_named(self, namespace: _Namespace) -> None:
        """A module or class is met only once, so a refusal is kept for every later run."""
        try:
            self.track(namespace, self._attributes)
        except UnreadableError as error:
            self._refusal = error
            raise

    def _track_unnamed(self, module: _Namespace) -> None:
        """Most of these names are never used, so one that cannot be read is no reason to refuse the program."""
        for name, value in list(module.names.items()) if _is_own(module.names) else ():
            if issubclass(type(value), types.ModuleType):
                self.meet_own(value)
                continue
            try:
                self.track(module, {name})
            except UnreadableError:
                self.has_skipped_unnamed = True

    def learn_stores(self, code: types.CodeType, names: Names, module: dict[str, Any]) -> None:
        """A trusted library's objects are otherwise taken as constant, but this code may set their attributes."""
        for first, *between, _ in stores_through_names(code):
            holder = sys.modules.get(first) if first in names.imports else module.get(first)
            for name in between:
                holder = vars(holder).get(name) if issubclass(type(holder), types.ModuleType | type) else holder
            if between and holder is not None:
                self.adopt(holder, first)

    def meet_imports(self, names: set[str] | None = None) -> None:
        """By default, all that the code so far has named. A relative import gives only the end of a module's name."""
        for name in sorted(self._imports if names is None else names):
            for module in (name, name.partition(".")[0], *(x for x in list(sys.modules) if x.endswith(f".{name}"))):
                if module in sys.modules and (module == name or not is_installed(vars(sys.modules[module]))):
                    self.meet(sys.modules[module])
        for other in list(sys.modules.values()) if self._reaches_any_module else ():
            self.meet_own(other)

    def meet(self, thing: Any) -> None:
        if issubclass(type(thing), types.FunctionType):
            self._namespace(thing.__globals__)
            self._functions[id(thing)] = thing
        elif issubclass(type(thing), types.ModuleType) and id(thing) not in self._with_attributes:
            self._with_attributes[id(thing)] = namespace = self._namespace(vars(thing))
            self._track_named(namespace)
            if self._reaches_any_attribute:
                self._track_unnamed(namespace)
        elif issubclass(type(thing), logging.Logger | logging.Manager):
            self.track(self._namespace(vars(thing)), vars(thing).keys() - _WIRING_OF_LOGGING)
            self.meet(getattr(thing, "parent", None))
        elif (
            issubclass(type(thing), type)
            and id(thing) not in self._with_attributes
            and not thing.__flags__ & _IMMUTABLE
        ):
            (names,) = gc.get_referents(vars(thing))  # the dictionary behind the read-only view
            self._with_attributes[id(thing)] = namespace = self._namespace(names, thing)
            # Python and libraries use a class's entries without the code naming them.
            entries = () if namespace.is_library else names.items()
            for name in [name for name, value in entries if name[:2] == "__" or not _is_bare_function(value)]:
                with contextlib.suppress(UnreadableError):
                    self.track(namespace, {name})
            self._track_named(namespace)
            for other in (*thing.__bases__, type(thing)):
                self.meet(other)

    def _namespace(self, names: dict[str, Any], owner: type | None = None) -> _Namespace:
        if id(names) not in self._known:
            is_library = is_trusted(names) if owner is None else is_trusted_class(owner)
            self._known[id(names)] = _Namespace(names, owner, set(names), is_library)
            self._keep(names)
            self._dictionaries.append(names)
            self._ends += _ends([names])
        return self._known[id(names)]

    def track(self, namespace: _Namespace, names: set[str]) -> None:
        for name in sorted(namespace.names.keys() & names - namespace.tracked - namespace.untouched - _BOOKKEEPING):
            value, is_new = namespace.names[name], name not in namespace.at_first
            if name in namespace.tracked or issubclass(type(value), Absent):
                continue
            if is_new and issubclass(type(value), types.ModuleType):  # a submodule that was imported meanwhile
                is_new = False
            if namespace.is_library and not is_new and not _may_hold_state(namespace, name):
                self._hear_of_stores(namespace, {name})
                if issubclass(type(value), types.ModuleType | type):
                    self.meet(value)
                continue
            self._has_new_names |= is_new
            self._track_name(namespace, name, [MISSING] if is_new else None)

    def _hear_of_stores(self, namespace: _Namespace, names: set[str]) -> None:
        for name in sorted(names - namespace.tracked - namespace.untouched - _BOOKKEEPING):
            if not _may_hold_state(namespace, name):
                self._untouched.add(namespace, name)

    def _track_name(self, namespace: _Namespace, name: str, baseline: list[Any] | None = None) -> None:
        if name in namespace.tracked:
            return
        namespace.tracked.add(name)
        try:
            self._heap.adopt(Variable(namespace.names, name, namespace.owner), name, baseline)
        except Exception as error:
            namespace.tracked.remove(name)  # so that the next attempt meets the error again
            if not isinstance(error, UnreadableError):
                raise
            self._skip(namespace.names.get(name), error)

    def adopt(self, thing: object, label: str) -> None:
        try:
            self._heap.adopt(thing, label)
        except UnreadableError as error:
            self._skip(thing, error)

    def _skip(self, thing: object, error: UnreadableError) -> None:
        if not self.lenient:
            raise error
        if self._is_constructing:
            self._unanswered += [(x, state_of(x), error) for x in Generators([thing]).found.values()]

    def refuse_unanswered_draws(self) -> None:
        """The generators inside what was skipped are still real ones."""
        for generator, state, error in self._unanswered:
            if state_of(generator) != state:
                raise error

    def track_variable(self, variable: Variable) -> None:
        self._track_name(self._namespace(variable.namespace, variable.owner), variable.name)

    def has_several_new_names(self) -> bool:
        return self._has_new_names and any(len(x.tracked - x.at_first) > 1 for x in self._known.values())

    def before_run(self) -> None:
        if self._refusal:
            raise self._refusal
        if self._has_new_names:  # restoring a state may have taken them away
            self._ends = _ends(self._dictionaries)

    def notice_new_names(self) -> None:
        """And the names of libraries that have new values."""
        for namespace, name, before in self._untouched.take_changes():
            self._track_name(namespace, name, [before])
        if _ends(self._dictionaries) != self._ends:
            for namespace in list(self._known.values()):
                self.track(namespace, namespace.names.keys() - namespace.at_first)
            self._ends = _ends(self._dictionaries)

    def enter(self) -> None:
        """Names that the user has added since the last time are not the doing of a run."""
        for namespace in self._known.values():
            namespace.at_first |= namespace.names.keys()
        for namespace, name, before in self._untouched.take_changes():  # the world stays as it was made
            if namespace.names is not vars(sys):
                with contextlib.suppress(UnreadableError):
                    self._track_name(namespace, name, [before])
        self._ends = _ends(self._dictionaries)

    def learn_ahead(self) -> None:
        """Track what the user's own functions name, even those that have not run, before the user can change it."""
        was_lenient, self.lenient, done = self.lenient, True, self._learnt_ahead
        attributes = set(self._attributes)
        while pending := self._functions.keys() - done:
            for function in [function for number, function in self._functions.items() if number in pending]:
                for code in with_nested([] if is_installed(function.__globals__) else [function.__code__]):
                    self.learn(names_in(code), function.__globals__)
            done |= pending
        self.lenient, self._attributes = was_lenient, attributes


def _is_own(module: dict[str, Any]) -> bool:
    """Libraries make modules that have no file."""
    return "__file__" in module and not is_installed(module)


def _may_hold_state(library: _Namespace, name: str) -> bool:
    """A table may, and so may what the user has put in the place of something. `sys` has the process's own."""
    if type(value := library.names[name]) in (list, dict, set, int, bool):
        return name != "modules"
    return library.names is not vars(sys) and not is_of_a_library(value)


def _ends(dictionaries: list[dict[str, Any]]) -> list[Any]:
    """A new name changes a dictionary's last key."""
    return list(map(next, map(reversed, dictionaries), itertools.repeat(None)))


def _is_bare_function(value: Any) -> bool:
    """One that holds nothing that could change."""
    if not issubclass(type(value), types.FunctionType):
        return False
    defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    return not value.__closure__ and all(issubclass(type(x), int | float | str | None) for x in defaults)
