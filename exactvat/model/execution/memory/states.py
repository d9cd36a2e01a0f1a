"""A state is how the shared objects differ from their baseline, together with the objects that runs have made.

It is written as small integers. A number from 0 up is a constant or a shared object, and ~n is the n-th made object.
"""

from __future__ import annotations

import enum
import itertools
import math
import operator
import random
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from exactvat.model.execution.draws.numpy_draws import IDEAL_CLASSES
from exactvat.model.execution.draws.uniform import Placeholder
from exactvat.model.execution.memory.heap import VARIABLE, Checked, Heap, Tracked
from exactvat.model.execution.memory.kinds import (
    ARRAY,
    ATOM,
    CONSTANT,
    DICT,
    FROZEN_KINDS,
    FUNCTION,
    MISSING,
    SET,
    UNREADABLE,
    VIEW,
    Kind,
    UnreadableError,
    atom_key,
    kind_of,
)
from exactvat.model.execution.memory.namespaces import Namespaces
from exactvat.model.execution.memory.stand_ins import StandIns, compiled_package
from exactvat.model.execution.memory.unread import ORDER, Unread
from exactvat.model.execution.run import is_trusted, is_trusted_class

Terms: TypeAlias = tuple[int, ...]

SET_ORDER = "taking the order inside its sets as unimportant"
"""It depends on a set's past, and for most members on a secret that each process draws when it starts."""
COMPILED_CODE = "trusting that the compiled code of {} keeps no state of its own, draws nothing and reads no clock"
_PLAIN_KEYS = {str, int}
_LOWEST_ADDRESS, _ALIGNMENT = 2**22, 8


class Made(NamedTuple):
    kind: Kind
    arguments: Terms
    parts: Terms


class State(NamedTuple):
    changes: tuple[tuple[Tracked, Terms], ...]
    made: tuple[Made, ...]


BASELINE = State((), ())


class _Layout(NamedTuple):
    """How the names of an object's attributes, in one order, stand to those of its baseline."""

    values: list[Any]
    """What each name has in the baseline."""
    lost: list[str]
    is_usual: bool
    """Unless a state says otherwise, the attributes of the baseline come first, and then the rest by name."""


class SeededGeneratorKeptError(Exception):
    """A generator that was left to compute its real numbers outlives the call that seeded it."""


class _Restored(Checked):
    """The made objects of a state. The runs from it share them, since most runs leave most of them alone."""

    def __init__(self, state: State, constants: list[Any]) -> None:
        super().__init__()
        self.state, self.constants, self.objects = state, constants, list[Any]()
        for kind, arguments, _ in state.made:
            self.objects.append(kind.make(*self.things(arguments)) if arguments else kind.make())
        self.numbers = {id(thing): ~i for i, thing in enumerate(self.objects)}
        self.members = [
            Tracked(thing, kind, "", (), self.things(parts))
            for thing, (kind, _, parts) in zip(self.objects, state.made, strict=True)
            if kind.read
        ]
        self.attributes: dict[Tracked, dict[str, Any]] = {}
        """Of shared objects, as they are in this state."""
        self._shows_every_change = all(x.kind.traversed or x.kind in (ARRAY, VIEW) for x in self.members)

    def things(self, terms: Terms) -> list[Any]:
        constants, objects = self.constants, self.objects
        return [constants[term] if term >= 0 else objects[~term] for term in terms]

    def can_be_put_back(self) -> bool:
        if not self.members:
            return True
        self.notice_changes()
        return self._shows_every_change and all(x.kind.traversed for x in self.changing)


def _write_all(writes: list[tuple[Kind, Any, list[Any]]]) -> None:
    """Keys can be hashed only once they have their attributes, so the containers of such keys come last."""
    copying, hashing = [], []
    for write in writes:
        kind, thing, parts = write
        if kind.copies_parts:
            copying.append(write)
        elif issubclass(type(thing), dict | set) and not (kind is DICT and _has_plain_keys(parts)):
            hashing.append(write)
        else:
            kind.write(thing, parts)
    for kind, thing, parts in (*copying, *hashing):
        kind.write(thing, parts)


def _is_of_a_library(function: Any) -> bool:
    return is_trusted(function.__globals__) and function.__globals__.get(function.__name__) is function


def _has_plain_keys(parts: list[Any]) -> bool:
    return _PLAIN_KEYS.issuperset(map(type, parts[: len(parts) // 2]))


class Memory:
    def __init__(self, stand_ins: StandIns, unread: Unread, remarks: dict[str, None], lenient: bool = False) -> None:
        self.unread, self.remarks, self._stand_ins = unread, remarks, stand_ins
        self.heap = Heap(self.stand_in, self._meet, unread)
        self.namespaces = Namespaces(self.heap, self.constant, lenient)
        self.seeded: Mapping[int, object] = {}
        """Of the run that has just ended."""
        self.has_frozen_values = self.has_finalisers = self.has_exceptions = self.compares_identities = False
        self.merges_frozen_values = True
        """Whether equal frozen dataclasses are taken for one object."""
        self.constants: list[Any] = []
        self._free_of_addresses = 0
        self.by_identity: dict[int, int] = {}
        self.by_value: dict[Hashable, int] = {}
        self._baselines: dict[Tracked, Any] = {}
        self._layouts: dict[tuple[Any, ...], _Layout] = {}
        self._shared_records: dict[Any, Any] = {}
        self._restored: _Restored | None = None
        self._seen_to, self._holders = (0, 0), 0
        """The numbers of traps and of shared objects at the last look, and of those that have such attributes."""
        self.plain_kinds: dict[type, Kind] = {}
        """Of the types whose objects are made from nothing and have no stand-in."""

    def _meet(self, thing: Any) -> None:
        self.namespaces.meet(thing)
        kind: Any = type(thing)
        if issubclass(kind, type):
            if package := compiled_package(thing) or compiled_package(kind):
                self.remarks[COMPILED_CODE.format(package)] = None
            self.has_finalisers |= hasattr(thing, "__del__") and not is_trusted_class(thing)

    def constant(self, thing: object) -> int:
        if (number := self.by_identity.setdefault(id(thing), len(self.constants))) == len(self.constants):
            self.constants.append(thing)
        return number

    def stand_in(self, thing: Any) -> Any:
        is_real_generator = type(thing) in IDEAL_CLASSES or (
            issubclass(type(thing), random.Random) and id(thing) in self.seeded
        )
        if is_real_generator and self.seeded:
            raise SeededGeneratorKeptError
        if hasattr(type(thing), "__del__") and not is_trusted_class(type(thing)):
            self.remarks[f"taking its {type(thing).__name__} objects as never freed"] = None
        if thing is set or (issubclass(type(thing), set | frozenset) and len(thing)):
            self.remarks[SET_ORDER] = None
        self.has_exceptions |= issubclass(type(thing), BaseException)
        return self._stand_ins(thing)

    def keeps_placeholders(self) -> bool:
        """Whether the state from which the run began has something that stands in for a float."""
        things = [x.thing for x in self.heap.tracked.values()] + (self._restored.objects if self._restored else [])
        return any(issubclass(kind, Placeholder) for kind in set(map(type, things)))

    def keeps_a_passing_address(self) -> bool:
        """Whether a number that states have gained since the last look could be the id of an unshared object."""
        for x in self.constants[self._free_of_addresses :]:
            is_address = type(x) is int and x >= _LOWEST_ADDRESS and x % _ALIGNMENT == 0
            if is_address and x not in self.heap.tracked and x not in self.by_identity:
                return True
        self._free_of_addresses = len(self.constants)
        return False

    def is_from_before_the_run(self, thing: object) -> bool:
        return id(thing) in self.heap.tracked or (self._restored is not None and id(thing) in self._restored.numbers)

    def notice_changes(self) -> None:
        self.namespaces.notice_new_names()
        self.heap.notice_changes()

    def after_run(self) -> None:
        self.notice_changes()
        self.unread.check_traps()
        if self.namespaces.has_several_new_names():
            self.remarks["taking the order of the globals and class attributes that steps add as unimportant"] = None
        if self.namespaces.has_skipped_unnamed:
            self.remarks["taking globals that it never names and that cannot be saved as unused"] = None
        if self.merges_frozen_values and self.compares_identities:
            self.merges_frozen_values = False
            self.remarks["taking its `is` not to tell equal tuples, texts or numbers apart"] = None
            if self.has_frozen_values:
                self.unread.start_again()
        if self.has_finalisers and self.unread.enabled:
            self.unread.note_reflection()  # an attribute that is never read still keeps such an object alive

    def state(self) -> State:
        self.after_run()
        changes, made = _Writer(self, drops=True).state()
        if self._seen_to != (self.unread.traps_made, len(self.heap.tracked)):
            self._take_unread_attributes_away()
        share = self._shared_records.setdefault
        return State(tuple(map(share, changes, changes)), tuple(map(share, made, made)))

    def _take_unread_attributes_away(self) -> None:
        """A trap hears only of objects that lack the attribute, and earlier runs may have read it unheard."""
        holders = [x for x in self.heap.tracked.values() if x.owner in self.unread.dropped]
        is_news = self._seen_to[0] != self.unread.traps_made or self._holders != len(holders)
        self._seen_to, self._holders = (self.unread.traps_made, len(self.heap.tracked)), len(holders)
        if is_news:
            self.heap.expect_changes(holders)
            self.unread.start_again()

    def state_within_run(self, variables: dict[str, Any], callers: list[dict[str, Any]], whole: bool) -> Hashable:
        """The variables of a paused function and of those that called it, and if `whole`, all that the run has changed.

        Nothing is dropped halfway.
        """
        self.notice_changes()
        restored = self._restored
        assert restored is not None
        writer = _Writer(self, drops=False, restored=restored.numbers)
        own = writer.terms([*variables, *variables.values()])
        contents = changes = None
        if whole:
            restored.notice_changes()
            altered = [(restored.numbers[id(x.thing)], x) for x in restored.changing if not x.holds(x.baseline)]
            contents = tuple((number, writer.contents(x)) for number, x in sorted(altered))
            changes, _ = writer.state()
        writer.finished()
        writer.lenient = True  # what cannot be read there is out of the paused function's reach
        theirs = tuple(writer.terms([*names, *names.values()]) for names in callers)
        return own, contents, changes, theirs, writer.finished()

    def baseline_terms(self, tracked: Tracked) -> Any:
        """For attributes: each name's value and term."""
        if tracked not in self._baselines:
            terms: Any = _Writer(self, drops=False).terms(parts := tracked.baseline)
            if tracked.owner is not None:
                half = len(parts) // 2
                terms = dict(zip(parts, parts[half:], strict=False)), dict(zip(parts, terms[half:], strict=False))
            self._baselines[tracked] = terms
        return self._baselines[tracked]

    def layout(self, tracked: Tracked) -> _Layout:
        if (layout := self._layouts.get(key := (tracked, *tracked.thing))) is None:
            now, values = tracked.thing, self.baseline_terms(tracked)[0]
            usual = [name for name in values if name in now] + sorted(now.keys() - values.keys())
            at_first = [values.get(name, MISSING) for name in now]
            layout = self._layouts[key] = _Layout(at_first, list(values.keys() - now.keys()), list(now) == usual)
        return layout

    def restore(self, state: State) -> None:
        restored, self._restored = self._restored, None
        if is_reused := restored and restored.state is state and restored.can_be_put_back():
            writes = [(x.kind, x.thing, x.baseline) for x in restored.changing]
        else:
            restored = _Restored(state, self.constants)
            writes = [(x.kind, x.thing, x.baseline) for x in restored.members if x.baseline]
        changes, dropped = dict(state.changes), self.unread.dropped
        for tracked in self.heap.changing:
            terms = changes.get(tracked)
            if tracked.owner is None:
                parts = tracked.baseline if terms is None else restored.things(terms)
                writes.append((tracked.kind, tracked.thing, parts))
                continue
            if tracked not in restored.attributes:
                restored.attributes[tracked] = self._attributes(tracked, restored.things(terms or ()))
            (attributes := tracked.thing).clear()
            attributes.update(restored.attributes[tracked])
            for name in dropped.get(tracked.owner, ()):
                attributes.pop(name, None)
        if writes:
            _write_all(writes)
        if restored.members and not is_reused:
            restored.add(restored.members)
        self._restored = restored
        self.namespaces.before_run()

    def _attributes(self, tracked: Tracked, parts: list[Any]) -> dict[str, Any]:
        attributes: dict[str, Any] = self.baseline_terms(tracked)[0].copy()
        for name, value in zip(parts[::2], parts[1::2], strict=True):
            attributes[name] = value
            if value is MISSING:
                del attributes[name]
        for name in attributes.pop(ORDER, ()):
            if name in attributes:
                attributes[name] = attributes.pop(name)
        return attributes

    def attribute(self, state: State, tracked: Tracked, name: str) -> Any:
        """Of a shared object in this state, or None if a run made its value."""
        terms = next((terms for changed, terms in state.changes if changed is tracked), ())
        for i in range(0, len(terms), 2):
            if self.constants[terms[i]] == name:
                return self.constants[terms[i + 1]] if terms[i + 1] >= 0 else None
        return self.baseline_terms(tracked)[0].get(name)

    def with_attributes(self, state: State, numbers: Mapping[tuple[Tracked, str], int]) -> State:
        """The state in which these attributes of shared objects are these numbers instead."""
        changes, writer = dict(state.changes), _Writer(self, drops=False)
        for (tracked, name), number in numbers.items():
            terms, (name_term, term) = changes.get(tracked, ()), writer.terms((name, number))
            pairs = dict(zip(terms[::2], terms[1::2], strict=True)) | {name_term: term}
            if term == self.baseline_terms(tracked)[1].get(name):
                del pairs[name_term]
            changes[tracked] = tuple(
                x for key in sorted(pairs, key=self.constants.__getitem__) for x in (key, pairs[key])
            )
        kept = (x for x in self.heap.changing if x in changes and (changes[x] or x.owner is None))
        return State(tuple((x, changes[x]) for x in kept), state.made)

    def described(self, state: State) -> Iterator[tuple[str, Any]]:
        """Each attribute or variable that has changed: its name, and its value or, if a run made that, its record."""
        for tracked, terms in state.changes:
            if tracked.owner is not None:
                names = map(self.constants.__getitem__, terms[::2])
                yield from zip(names, (self.value_of(state, term) for term in terms[1::2]), strict=True)
            else:
                yield (
                    tracked.label,
                    self.value_of(state, terms[0]) if tracked.kind is VARIABLE else Made(tracked.kind, (), terms),
                )

    def value_of(self, state: State, term: int) -> Any:
        return self.constants[term] if term >= 0 else state.made[~term]


class _Writer:
    """Writes one state."""

    def __init__(self, memory: Memory, drops: bool, restored: Mapping[int, int] | None = None) -> None:
        """The `restored` objects keep their numbers, and are not looked into."""
        self.memory, self.drops, self.lenient = memory, drops and memory.unread.enabled, False
        self.known = memory.by_identity
        self.numbers = dict(restored or {})
        self.waiting: list[tuple[Any, Kind, Terms]] = []
        self.made: list[Made] = []
        self.owners: dict[int, type] = {}

    def state(self) -> tuple[tuple[tuple[Tracked, Terms], ...], tuple[Made, ...]]:
        changes = []
        for tracked in self.memory.heap.changing:
            baseline = self.memory.baseline_terms(tracked)
            if tracked.owner is not None:
                if terms := self._changed_attributes(tracked, tracked.owner, baseline[1]):
                    changes.append((tracked, terms))
            elif (terms := self.contents(tracked)) != baseline or min(terms or (0,)) < 0:
                changes.append((tracked, terms))
                if self.drops and (holder := self.memory.unread.private_lists.get(id(tracked.thing))):
                    self.memory.unread.empties(*holder)  # from the next start on, it is left alone
        return tuple(changes), self.finished()

    def _changed_attributes(self, tracked: Tracked, owner: type, at_first: dict[str, int]) -> Terms:
        now, unread, known, terms = tracked.thing, self.memory.unread, self.known, list[int]()
        values, lost, is_usual = self.memory.layout(tracked)
        changed = [*itertools.compress(now, map(operator.is_not, now.values(), values)), *lost]
        if not (is_usual or ORDER in unread.dropped.get(owner, ()) or (self.drops and unread.drops(owner, ORDER))):
            changed.append(ORDER)
        changed.sort()
        for name in changed:
            if name is ORDER:
                value = tuple(now)
            elif not self.drops or name in unread.read_names:
                value = now.get(name, MISSING)
            elif unread.drops(owner, name):
                continue
            else:
                value = unread.kept(owner, now, name)
            pair: Any = known.get(id(name)), known.get(id(value))
            if None in pair:
                pair = self.terms((name, value))
            if pair[1] != at_first.get(name) or pair[1] < 0:
                terms += pair
        return tuple(terms)

    def finished(self) -> tuple[Made, ...]:
        unread = self.memory.unread
        while len(self.made) < len(self.waiting):
            thing, kind, arguments = self.waiting[len(self.made)]
            if (owner := self.owners.get(id(thing))) and not unread.read_names.issuperset(thing):
                thing = {name: unread.kept(owner, thing, name) for name in thing if not unread.drops(owner, name)}
            parts = self._read(kind, thing) if kind.read else ()
            if kind.has_attributes and self.drops:
                self.owners[id(parts[0])] = type(thing)
            self.made.append(Made(kind, arguments, self.terms(parts)))
        return tuple(self.made)

    def contents(self, tracked: Tracked) -> Terms:
        return self.terms(self._read(tracked.kind, tracked.thing))

    def _read(self, kind: Kind, thing: Any) -> Sequence[Any]:
        try:
            parts = kind.read(thing)  # type: ignore[misc]
        except UnreadableError:
            if self.lenient:
                return ()
            raise
        if kind is SET and len(parts) > 1:
            self.memory.remarks[SET_ORDER] = None
            return sorted(parts, key=lambda member: max(self.terms([member])[0], -1))
        return parts

    def terms(self, parts: Sequence[Any]) -> Terms:
        terms = tuple(map(self.known.get, map(id, parts)))
        if None in terms:
            return tuple([self._term(x) if term is None else term for x, term in zip(parts, terms, strict=True)])
        return terms  # type: ignore[return-value]

    def _term(self, thing: Any) -> int:
        memory = self.memory
        if type(thing) in _PLAIN_KEYS:
            return self._value(atom_key(thing), thing)
        if (number := self.numbers.get(id(thing))) is not None:
            return number
        if id(thing) in memory.heap.tracked:
            return memory.constant(thing)
        if kind := memory.plain_kinds.get(type(thing)):
            return self._new(thing, kind, ())
        if (kind := kind_of(thing)) is ATOM:
            if issubclass(type(thing), float) and math.isnan(thing):  # a list finds one only if it is the same object
                memory.remarks["taking the NaNs that it keeps as one object"] = None
            return self._value(atom_key(thing), thing)
        if (kind.read is not None or kind is UNREADABLE) and (stand_in := memory.stand_in(thing)) is not thing:
            return self._term(stand_in)
        try:
            if kind is CONSTANT or issubclass(type(thing), enum.Enum) or (kind is FUNCTION and _is_of_a_library(thing)):
                memory.heap.adopt(thing, "")
                return memory.constant(thing)
            if kind is FUNCTION:
                memory.constant(thing.__globals__)
            arguments = self.terms(kind.arguments(thing))
        except UnreadableError:
            if self.lenient:
                return memory.constant(MISSING)
            raise
        if kind.read is None:
            memory.has_frozen_values |= (is_frozen := kind in FROZEN_KINDS)
            if min(arguments, default=0) >= 0 and (memory.merges_frozen_values or not is_frozen):
                return self._value((kind, arguments), thing)
        if kind.traversed and not arguments and not issubclass(type(thing), random.Random):
            memory.plain_kinds[type(thing)] = kind
        return self._new(thing, kind, arguments)

    def _new(self, thing: object, kind: Kind, arguments: Terms) -> int:
        self.numbers[id(thing)] = number = ~len(self.numbers)
        self.waiting.append((thing, kind, arguments))
        return number

    def _value(self, key: Hashable, thing: object) -> int:
        if (number := self.memory.by_value.get(key)) is None:
            number = self.memory.by_value[key] = self.memory.constant(thing)
        return number
