"""The tables in which libraries keep their registrations and settings, and what an import has changed in them."""

from __future__ import annotations

import gc
import operator
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from exactvat.model.execution.imports.authorship import Authorship
from exactvat.model.execution.memory.heap import Variable
from exactvat.model.execution.memory.kinds import MISSING, class_entry
from exactvat.model.execution.run import is_trusted, is_trusted_class

_LARGEST_ARRAY = 2**20
_RUNNING_THE_PROCESS = {"sys", "os", "logging", "warnings", "threading", "exactvat"}
WHOLE = object()
"""The one key of a table that is no dictionary. Its value is all the items."""


class Table:
    """A dictionary, list, set, deque or array. No method of a subclass is called."""

    def __init__(self, table: Any, owner: type | ModuleType | None = None) -> None:
        """`owner` is the class or module whose attributes these are."""
        self.table, self._owner = table, owner
        kinds = OrderedDict, dict, list, set, deque, np.ndarray
        self._base: Any = next(kind for kind in kinds if issubclass(type(table), kind))
        self._has_keys = issubclass(self._base, dict)
        self._before = self._parts()

    def _parts(self) -> Any:
        if self._has_keys:
            return [*self._base.keys(self.table), *self._base.values(self.table)]
        return self.table.tobytes() if self._base is np.ndarray else list(self._base.__iter__(self.table))

    def contents(self) -> list[Any]:
        """As of the last look. Python's own attributes of a class or module are left out."""
        if self._has_keys:
            return [value for key, value in _as_dictionary(self._before).items() if self._counts(key, value)]
        return [] if self._base is np.ndarray else self._before

    def values_under(self, names: set[str]) -> list[Any]:
        return [value for key, value in _as_dictionary(self._before).items() if key in names] if self._has_keys else []

    def _counts(self, key: Any, value: Any) -> bool:
        return self._owner is None or not (key[:2] == "__" or issubclass(type(value), ModuleType))

    def changes(self) -> dict[Any, Any]:
        """Since the last look: each key whose value has changed, with the one that it had."""
        before, self._before = self._before, (now := self._parts())
        if now == before if type(now) is bytes else len(now) == len(before) and all(map(operator.is_, now, before)):
            return {}
        if not self._has_keys:
            return {WHOLE: before}
        before, now = _as_dictionary(before), _as_dictionary(now)
        pairs = ((key, before.get(key, MISSING), now.get(key, MISSING)) for key in before | now)
        return {key: old for key, old, new in pairs if old is not new and self._counts(key, new)}

    def read(self, key: Any) -> Any:
        return self._parts() if key is WHOLE else dict.get(self.table, key, MISSING)

    def write(self, key: Any, value: Any) -> None:
        table, base = self.table, self._base
        if isinstance(self._owner, type):
            Variable(table, key, self._owner).assign([value])
        elif base is np.ndarray:
            table[...] = np.frombuffer(value, table.dtype).reshape(table.shape)
        elif key is WHOLE:
            base.clear(table)
            (base.update if base is set else base.extend)(table, value)
        elif value is not MISSING:
            base.__setitem__(table, key, value)
        elif dict.__contains__(table, key):
            base.__delitem__(table, key)


def _as_dictionary(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[: len(parts) // 2], parts[len(parts) // 2 :], strict=True))


class Libraries:
    """Those that an import uses. Each is looked at from just before it is first used."""

    def __init__(self, is_watched: Callable[[ModuleType], bool]) -> None:
        self.entries: dict[tuple[Table, Any], Any] = {}
        """Each that the import's own code has changed, with what it was at first."""
        self._is_watched = is_watched
        self._of_the_standard_library: list[Any] = []
        self._tables: list[Table] = []
        self._seen: dict[int, object] = {}
        self._packages, self._names = set[str](), set[str]()

    def use(self, modules: Iterable[str], names: Iterable[str]) -> None:
        """The standard library has caches that are in use all the time, so there only tables with these names count."""
        packages = {name.partition(".")[0] for name in modules} - _RUNNING_THE_PROCESS
        if not (self._packages.issuperset(packages) and self._names.issuperset(names)):
            self._packages |= packages
            self._names.update(names)
            self.look_at_modules()

    def take_changes(self, authorship: Authorship) -> None:
        changes = {(table, key): before for table in self._tables for key, before in table.changes().items()}

        def reached_by(names: set[str]) -> set[tuple[Table, Any]]:
            held = self._held_under(names)
            return {(table, key) for table, key in changes if key in names or id(table.table) in held}

        for entry in authorship.own(list(changes), reached_by):
            self.entries.setdefault(entry, changes[entry])

    def _held_under(self, names: set[str]) -> set[int]:
        """The ids of what attributes with these names hold, also inside containers, and of their own attributes."""
        tables, found = {id(x.table): x for x in self._tables}, set[int]()
        queue = [*self._of_the_standard_library, *(x for table in self._tables for x in table.values_under(names))]
        for thing in queue:
            if id(thing) in self._seen and id(thing) not in found:
                found |= {id(thing), id(_attributes(thing))}
                queue += tables[id(thing)].contents() if id(thing) in tables else thing if type(thing) is tuple else ()
        return found

    def accept_changes(self) -> None:
        """Those that a library has made when it was imported. They stay for all programs."""
        for table in list(self._tables):
            if not (changes := table.changes()):
                continue
            self._walk(table.contents())
            if type(before := changes.get(WHOLE)) is list and (table, WHOLE) in self.entries:
                old = set(map(id, before))
                self.entries[table, WHOLE] += [item for item in table.contents() if id(item) not in old]
        self.look_at_modules()

    def look_at_modules(self) -> None:
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in self._packages and type(module) is ModuleType and self._is_watched(module):
                if is_trusted(names := vars(module)):
                    tables = [x for x in map(names.get, self._names & names.keys()) if type(x) in (list, dict, set)]
                    self._of_the_standard_library += tables
                    self._walk(tables)
                elif id(names) not in self._seen:
                    self._walk(self._add(names, module).contents())

    def _add(self, table: Any, owner: type | ModuleType | None = None) -> Table:
        self._seen[id(table)] = table
        self._tables.append(added := Table(table, owner))
        return added

    def _walk(self, things: list[Any]) -> None:
        for thing in (queue := list(things)):
            if (kind := type(thing)) in (str, int, float, bool) or id(thing) in self._seen:
                continue
            self._seen[id(thing)] = thing
            if issubclass(kind, type):
                if thing.__module__ in sys.modules and not is_trusted_class(thing):
                    queue += self._add(_attributes(thing), thing).contents()
            elif issubclass(kind, dict | list | set | deque):
                queue += [] if issubclass(kind, dict) and _is_a_module(thing) else self._add(thing).contents()
            elif kind is tuple:
                queue += thing
            elif kind is np.ndarray and not thing.dtype.hasobject and 0 < thing.nbytes <= _LARGEST_ARRAY:
                self._add(thing)
            elif kind is SimpleNamespace or not (issubclass(kind, ModuleType) or is_trusted_class(kind)):
                queue.append(_attributes(thing))


def _attributes(thing: Any) -> Any:
    """The dictionary that has them, or None."""
    if issubclass(type(thing), type):
        return gc.get_referents(vars(thing))[0]
    entry = class_entry(type(thing), "__dict__")  # any other kind of entry would run the library's code
    return entry.__get__(thing) if type(entry) in (GetSetDescriptorType, MemberDescriptorType) else None


def _is_a_module(table: dict[Any, Any]) -> bool:
    """Or the table of them all. A library may keep a reference to either."""
    return table is sys.modules or dict.__contains__(table, "__spec__")
