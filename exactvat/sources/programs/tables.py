"""The tables in which a library keeps its registrations and settings, and what an import has changed in them."""

from __future__ import annotations

import gc
import operator
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from exactvat.model.execution.memory.kinds import MISSING, class_entry
from exactvat.model.execution.run import is_trusted_class

_DICTIONARIES = dict, defaultdict, OrderedDict
_TABLES = *_DICTIONARIES, list, set
_FLAGS = bool, int, type(None)
WHOLE = object()
"""The one key of a list or a set. Its value is all the items."""


class Table:
    def __init__(self, table: Any) -> None:
        self.table, self._before = table, table.copy()
        self.holders: list[Any] = []
        """The modules and classes that have it."""

    def changes(self) -> dict[Any, Any]:
        """Since the last call: each key whose value has changed, with the one that it had."""
        now, before = self.table, self._before
        if len(now) == len(before) and all(map(operator.is_, _parts(now), _parts(before))):
            return {}
        self._before = now.copy()
        if not isinstance(now, dict):
            return {} if type(now) is set and now == before else {WHOLE: before}
        then = {key: before.get(key, MISSING) for key in {**before, **now}}
        return {key: value for key, value in then.items() if now.get(key, MISSING) is not value}

    def read(self, key: Any) -> Any:
        return self.table.copy() if key is WHOLE else self.table.get(key, MISSING)

    def write(self, key: Any, value: Any) -> None:
        if key is WHOLE:
            self.table.clear()
            (self.table.extend if type(self.table) is list else self.table.update)(value)
        elif value is MISSING:
            self.table.pop(key, None)
        else:
            self.table[key] = value


def tables_of(holder: Any) -> Iterator[Any]:
    """Those of a module or a class, the attributes of its own objects, and the tables just inside all these."""
    for name, value in list(vars(holder).items()):
        if name[:2] != "__" and type(table := _table_in(value)) in _TABLES:
            yield table
            yield from (part for part in gc.get_referents(table) if type(part) in _TABLES)


def flags_among(attributes: dict[str, Any]) -> set[str]:
    """A library may note in one of these that it has filled a table, so they go together with its tables."""
    return {name for name, value in attributes.items() if type(value) in _FLAGS}


def _table_in(value: Any) -> Any:
    """The attributes of a library's own object, if they can be had without running its code."""
    kind = type(value)
    if kind is not SimpleNamespace and (issubclass(kind, type | ModuleType) or is_trusted_class(kind)):
        return value
    attributes = class_entry(kind, "__dict__")
    return attributes.__get__(value) if type(attributes) in (GetSetDescriptorType, MemberDescriptorType) else value


def _parts(table: Any) -> Any:
    return [*table, *table.values()] if isinstance(table, dict) else table
