"""The objects that were there before the first step. They are shared by all states, and checked after every run."""

from __future__ import annotations

import contextlib
import gc
import itertools
import operator
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvat.model.execution.memory import raw
from exactvat.model.execution.memory.kinds import (
    ARRAY,
    ATOM,
    CONSTANT,
    DICT,
    FROZEN_KINDS,
    FUNCTION,
    MISSING,
    Kind,
    UnreadableError,
    instance_kind,
    kind_of,
)
from exactvat.model.execution.memory.unread import Unread, is_private_list
from exactvat.model.execution.run import is_trusted

_LEVELS_SEARCHED, _HOLDERS_SEARCHED = 4, 50
_ALWAYS_MISSING, _LAYOUT = itertools.repeat(MISSING), operator.attrgetter("shape", "dtype.num", "flags.writeable")
FEWEST_TABLES = 200
"""For fewer objects, reading their memory saves less than it costs to prepare, unless many checks follow."""
FEWEST_TABLES_LATER, FIRST_REGROUPING = 20, 64
_BOUNDARY = [object()]
"""What the garbage collector finds in this marks where one object's contents end."""


@dataclass(frozen=True, eq=False)
class Variable:
    """One name of a module or a class."""

    namespace: dict[str, Any]
    name: str
    owner: type | None

    def assign(self, parts: list[Any]) -> None:
        if self.namespace.get(self.name, MISSING) is parts[0]:
            return
        if self.owner is not None:  # through the class, so that Python's caches notice
            change: Any = type.__delattr__ if parts[0] is MISSING else type.__setattr__
            change(self.owner, self.name, *parts[: parts[0] is not MISSING])
        elif parts[0] is MISSING:
            del self.namespace[self.name]
        else:
            self.namespace[self.name] = parts[0]


VARIABLE = Kind(tuple, tuple, lambda x: [x.namespace.get(x.name, MISSING)], Variable.assign)


@dataclass(eq=False, slots=True)
class Tracked:
    thing: Any
    kind: Kind
    label: str
    """The attribute or variable under which it was found."""
    outside: Sequence[Any]
    """Its parts as the user left them. They are put back whenever exactvat stops running."""
    baseline: list[Any]
    """Its parts before the first step, with stand-ins."""
    owner: type | None = None
    """If it is the `__dict__` of an instance: that one's class."""

    def parts(self) -> Sequence[Any]:
        return self.kind.read(self.thing)  # type: ignore[misc]

    @property
    def holder(self) -> Any:
        """The object that changes when its parts do."""
        return self.thing.namespace if self.kind is VARIABLE else self.thing

    def holds(self, parts: Sequence[Any]) -> bool:
        now = self.parts()
        return len(now) == len(parts) and (all(map(operator.is_, now, parts)) or all(map(_same, now, parts)))


def _same(left: object, right: object) -> bool:
    return left is right or (type(left) is type(right) and type(left) in (bytes, int) and left == right)


def name_holding(thing: object, names: Container[str]) -> str | None:
    """For a message: the nearest attribute or variable, among these, that leads to it."""
    holders = [thing]
    for _ in range(_LEVELS_SEARCHED):
        held = set(map(id, holders))
        holders = [x for x in gc.get_referrers(*holders[:_HOLDERS_SEARCHED]) if x is not holders]
        for holder in holders:
            for name, value in holder.items() if type(holder) is dict else ():
                if id(value) in held and type(name) is str and name in names:
                    return name
    return None


def _private_lists(attributes: dict[str, Any]) -> list[str]:
    return [name for name in attributes if is_private_list(attributes, name)] if type(attributes) is dict else []


def _kind_in_place(thing: Any) -> Kind:
    """A shared frozen dataclass is an object like any other: code may ask whether something `is` it."""
    kind = VARIABLE if type(thing) is Variable else kind_of(thing)
    return instance_kind(type(thing)) if kind in FROZEN_KINDS else kind


class _Batch:
    """Objects that have never changed, and a quick exact test that they still have not."""

    def __init__(self, members: list[Tracked]) -> None:
        self.members = members
        things = [x.thing for x in members if x.kind.traversed]
        self._things = tuple(part for thing in things for part in (thing, _BOUNDARY))
        self._dictionaries = [x for x in things if issubclass(type(x), dict)]
        # The garbage collector skips keys that are all text. In a subclass it also finds more than the items.
        self._keyed = [x for x in self._dictionaries if type(x) is not dict or len(gc.get_referents(x)) < 2 * len(x)]
        variables = [x.thing for x in members if x.kind is VARIABLE]
        self._namespaces, self._names = [x.namespace for x in variables], [x.name for x in variables]
        others = [x for x in members if not x.kind.traversed and x.kind is not VARIABLE]
        self._others = [x for x in others if x.kind is not ARRAY or x.thing.dtype.hasobject]
        self._arrays = [x.thing for x in others if x.kind is ARRAY and not x.thing.dtype.hasobject]
        self._kept, self._numbers_at_first = self._contents(), self._numbers()
        self._addresses = raw.addresses(self._kept)

    def _contents(self) -> list[Any]:
        contents = gc.get_referents(*self._things)
        contents += itertools.chain.from_iterable(self._keyed)
        if self._names:
            contents += map(dict.get, self._namespaces, self._names, _ALWAYS_MISSING)
        return contents

    def _numbers(self) -> list[Any]:
        return [*map(len, self._dictionaries), *map(np.ndarray.tobytes, self._arrays), *map(_LAYOUT, self._arrays)]

    def is_unchanged(self) -> bool:
        return (
            raw.addresses(self._contents()) == self._addresses
            and self._numbers() == self._numbers_at_first
            and (not self._others or all(x.holds(x.baseline) for x in self._others))
        )


class Checked:
    """Objects of which few ever change. The rest are checked all at once."""

    def __init__(self) -> None:
        self.changing: list[Tracked] = []
        """Those that some run has changed, in the order in which that was noticed."""
        self._batches: list[_Batch] = []
        self._tables: dict[raw.Tables, list[Tracked]] = {}
        self._checks, self._next_regrouping = 0, FIRST_REGROUPING

    def add(self, unchanged: list[Tracked], fewest_tables: int = FEWEST_TABLES) -> None:
        if len(unchanged) >= fewest_tables:
            tables = [x for x in unchanged if x.owner is None and raw.is_supported(x.holder)]
            if len(tables) >= fewest_tables:
                self._tables[raw.Tables([x.holder for x in tables])] = tables
                unchanged = list(itertools.filterfalse(set(tables).__contains__, unchanged))
        self._batches.append(_Batch(unchanged))

    def expect_changes(self, members: list[Tracked]) -> None:
        """Of the attributes of objects."""
        moving = set(members).difference(self.changing)
        self.changing += (x for x in members if x in moving)
        self._batches = [_Batch([x for batch in self._batches for x in batch.members if x not in moving])]

    def notice_changes(self) -> None:
        """Move whatever has changed for the first time to `changing`."""
        for tables in list(self._tables):
            if not tables.are_untouched():
                rewritten, still = tables.rewritten(), self._unchanged(self._tables.pop(tables))
                self._batches.append(_Batch([x for x in still if id(x.holder) in rewritten]))
                self.add([x for x in still if id(x.holder) not in rewritten], FEWEST_TABLES_LATER)
        if len(self._batches) != 1 or not self._batches[0].is_unchanged():
            parts = [x.members if x.is_unchanged() else self._unchanged(x.members) for x in self._batches]
            self._batches = [_Batch([x for still in parts for x in still])]
        self._checks += 1
        if self._checks == self._next_regrouping:  # objects come a few at a time, as new code names them
            self._next_regrouping *= 4
            self.add(self._batches.pop().members, FEWEST_TABLES_LATER)

    def _unchanged(self, members: list[Tracked]) -> list[Tracked]:
        still: list[Tracked] = []
        for tracked in members:
            (still if tracked.holds(tracked.baseline) else self.changing).append(tracked)
        return still


class Heap(Checked):
    def __init__(self, stand_in: Callable[[Any], Any], meet: Callable[[Any], None], unread: Unread) -> None:
        """`meet` is told of each class, module and function that can be reached."""
        super().__init__()
        self._stand_in, self._meet, self._unread = stand_in, meet, unread
        self.tracked: dict[int, Tracked] = {}
        self.size = 0
        """Of what each check looks at."""

    def adopt(self, root: Any, label: str, baseline: list[Any] | None = None) -> None:
        """Track all that `root` reaches, or nothing if part of that is unreadable. `baseline` is for a new variable."""
        found: dict[int, Tracked] = {}
        owners: dict[int, type] = {}
        seen: dict[int, object] = {}
        private: dict[int, tuple[type, str]] = {}
        to_meet, met_again = [], set[int]()
        for thing, name in (queue := [(root, label)]):
            if id(thing) in self.tracked or id(thing) in seen:
                met_again.add(id(thing))
                continue
            seen[id(thing)] = thing
            try:
                kind = _kind_in_place(thing)
                parts = self._parts_to_follow(thing, kind, name, found, baseline if thing is root else None)
            except UnreadableError:
                raise UnreadableError(thing, name) from None
            if kind is CONSTANT or kind is FUNCTION or kind.has_attributes or kind.read is None:
                to_meet.append(thing if kind is CONSTANT or kind is FUNCTION else type(thing))
            if kind.has_attributes:
                owners[id(parts[0])] = type(thing)
                private |= {id(parts[0][x]): (type(thing), x) for x in _private_lists(parts[0])}
            if id(thing) in owners and kind is DICT:
                queue += zip(parts[len(parts) // 2 :], parts, strict=False)
            else:
                queue += ((part, name) for part in parts if type(part) not in (int, str, float, bool))
        for number, tracked in found.items():
            tracked.owner = None if number in met_again else owners.get(number)  # else no trap would hear all reads
            if baseline is None and not all(map(operator.is_, tracked.outside, tracked.baseline)):
                tracked.kind.write(tracked.thing, tracked.baseline)
        self.tracked |= found
        self._unread.private_lists |= private if met_again.isdisjoint(owners) else {}
        if baseline is not None:
            self.changing.append(found.pop(id(root)))
        self.add(list(found.values()))
        self.size += sum(len(tracked.baseline) for tracked in found.values())
        for thing in to_meet:
            self._meet(thing)
        if any(self.tracked[number].owner for number in (met_again - {id(root)}) & self.tracked.keys()):
            self._unread.note_reflection()  # this is a new way to the attributes of an object

    def _parts_to_follow(
        self, thing: Any, kind: Kind, label: str, found: dict[int, Tracked], baseline: list[Any] | None
    ) -> Sequence[Any]:
        if kind is ATOM or kind is CONSTANT:
            return ()
        if kind.read is None:
            return self._without_stand_ins(kind.arguments(thing))
        outside = kind.read(thing) if baseline is None else baseline
        found[id(thing)] = tracked = Tracked(thing, kind, label, outside, list(map(self._stand_in, outside)))
        if kind is FUNCTION:
            is_library = is_trusted(thing.__globals__) and not thing.__closure__
            return () if is_library else [*tracked.baseline, *(thing.__closure__ or ())]
        return tracked.baseline

    def _without_stand_ins(self, parts: Sequence[Any]) -> Sequence[Any]:
        """Of parts that cannot be replaced. Real randomness among them would go unnoticed."""
        if any(self._stand_in(part) is not part for part in parts):
            raise UnreadableError
        return parts

    def enter(self) -> None:
        """The user may have changed anything since the last time. The world stays as it was when it was made."""
        for tracked in self.tracked.values():
            tracked.outside = tracked.parts()
        self._put_back("baseline")

    def leave(self) -> None:
        with contextlib.suppress(UnreadableError):  # an error has told of it already
            self._put_back("outside")

    def let_go(self) -> None:
        """Of all that `leave` need not put back, so that the next heap finds a log with only one reference."""
        changing = set(self.changing)
        for tracked in self.tracked.values():
            if tracked.owner and tracked not in changing and not tracked.holds(tracked.outside):
                tracked.kind.write(tracked.thing, list(tracked.outside))
        self.tracked = {key: x for key, x in self.tracked.items() if x in changing or not x.holds(x.outside)}
        self._batches, self._tables = [], {}

    def _put_back(self, which: str) -> None:
        failure = None
        for tracked in reversed(self.tracked.values()):
            try:
                if not tracked.holds(parts := getattr(tracked, which)):
                    tracked.kind.write(tracked.thing, list(parts))
            except UnreadableError:
                failure = UnreadableError(tracked.thing, tracked.label)
        if failure:
            raise failure
