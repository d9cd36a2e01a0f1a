"""Attributes that are never read are no part of the state. A trap on their class notices any attempt to read one.

One that is only set, such as a last action that only drawing uses, is taken away. One that is only added to, such as a
log or a count of calls, is emptied. A counter that is read has a trap too, which tells `counters` how it is used.
"""

from __future__ import annotations

import ctypes
import gc
import sys
import threading
from types import CodeType, FrameType
from typing import Any, NoReturn

from exactvat.model.execution.bytecode import Names, Use
from exactvat.model.execution.memory.kinds import MISSING, attributes_getter, class_entry, has_own_lookup
from exactvat.model.execution.run import is_trusted_class
from exactvat.model.execution.tries import Tally, Try
from exactvat.model.values import Absent
from exactvat.model.world.base import StartAgain

EMPTIED = type(MISSING)()
"""It stands in a state for a list that is only added to."""
ORDER = "(order)"
"""In a state, the order of an object's attributes is like one more of them. Only a look at them all reads it."""


def is_private_list(attributes: dict[str, Any], name: str) -> bool:
    """Whether nothing else refers to it. The second reference is the argument's own."""
    return type(attributes[name]) is list and sys.getrefcount(attributes[name]) == 2


class _Trap(Absent):
    """It has no `__set__`, so Python asks it only if the object itself lacks the attribute."""

    def __init__(self, unread: Unread, kind: type, name: str) -> None:
        self.unread, self.name, self._attributes = unread, name, attributes_getter(kind)

    def __get__(self, thing: object, kind: type | None = None) -> Any:
        if self.unread.is_running() and class_entry(kind or type(thing), self.name) is not MISSING:
            self.unread.give_up()  # a base has got an entry that this hides
        if thing is not None:
            self._spring()
            raise AttributeError(f"{type(thing).__name__!r} object has no attribute {self.name!r}")
        raise AttributeError(self.name)

    def _spring(self) -> None:
        if self.unread.is_running():
            self.unread.note_reads({self.name})


class _Listener(_Trap):
    """It hears of every use of an attribute that the objects still have."""

    def __get__(self, thing: object, kind: type | None = None) -> Any:
        if thing is None or self.name not in (attributes := self._attributes(thing)):
            return super().__get__(thing, kind)
        use = self._use()
        self.unread.open_steps += use is Use.STEP and type(attributes[self.name]) is int
        return self._got(thing, attributes, use)

    def __set__(self, thing: object, value: object) -> None:
        attributes, is_step = self._attributes(thing), self._use() is Use.STEP
        self.unread.open_steps -= is_step and type(attributes.get(self.name)) is int
        if uses := self.unread.uses.get((id(attributes), self.name)):
            uses.is_regular &= is_step
        attributes[self.name] = value

    def __delete__(self, thing: object) -> None:
        self.__get__(thing)
        del self._attributes(thing)[self.name]

    def _use(self) -> Use | None:
        """By the instruction that has led to `__get__` or `__set__`."""
        frame = sys._getframe(2)
        name, use = self.unread.uses_by_code.get(id(frame.f_code), {}).get(frame.f_lasti, ("", None))
        return use if name == self.name else None

    def _got(self, thing: object, attributes: dict[str, Any], use: Use | None) -> Any:
        raise NotImplementedError


class _AddingOnly(_Listener):
    def _got(self, thing: object, attributes: dict[str, Any], use: Use | None) -> Any:
        value = attributes[self.name]
        if use not in (Use.APPEND, Use.STEP):
            self._spring()
        elif value is EMPTIED or self.unread.private_lists.get(id(value)) == (type(thing), self.name):
            attributes[self.name] = []
        return attributes[self.name]


class _Counting(_Listener):
    def _got(self, thing: object, attributes: dict[str, Any], use: Use | None) -> Any:
        count = attributes[self.name]
        if (uses := self.unread.uses.get((id(attributes), self.name))) and uses.is_regular:
            if use is Use.COMPARE:
                return Tally(count, uses)
            uses.is_regular = use is Use.STEP
        return count


class _WholeTrap(Absent):
    """It hears when anything, even compiled code, asks an object for all its attributes at once."""

    def __init__(self, unread: Unread, kind: type, name: str) -> None:
        self.unread, self.kind, self.name, self.real = unread, kind, name, class_entry(kind, name)
        self.hidden = vars(kind).get(name, MISSING)
        self._put(self)

    def __get__(self, thing: object, kind: type | None = None) -> Any:
        if thing is not None and self.unread.is_running() and not self._is_harmless(sys._getframe(1)):
            self.unread.note_reflection()
            return getattr(thing, self.name)
        return self.real.__get__(thing, kind)

    def __set__(self, thing: object, value: object) -> None:
        self.real.__set__(thing, value)

    def _is_harmless(self, frame: FrameType) -> bool:
        code = frame.f_code
        if shows_no_attributes(frame):  # unless it only calls what it was given, as with `observe=vars`
            return "vars" in code.co_names or "__dict__" in (*code.co_names, *code.co_consts)
        return self.unread.uses_by_code.get(id(code), {}).get(frame.f_lasti) == (self.name, Use.ASK)

    def remove(self) -> None:
        if vars(self.kind).get(self.name) is self:
            self._put(self.hidden)

    def _put(self, entry: object) -> None:
        """`setattr` will not change what a class has under `__dict__`."""
        (entries,) = gc.get_referents(vars(self.kind))
        entries[self.name] = entry
        if entry is MISSING:
            del entries[self.name]
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(self.kind))


def shows_no_attributes(frame: FrameType) -> bool:
    """Whether it is library code that may name `__dict__`, but lets the program see nothing of it."""
    name = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"
    return name.startswith(("exactvat.", "functools.cached_property."))


def _can_be_trapped(kind: Any, name: str, trap: type[_Trap]) -> bool:
    """A trap cannot stand where a class or its heir has something, nor be heard through a `__getattribute__`."""
    if issubclass(trap, _Listener) and kind.__setattr__ is not object.__setattr__:  # it would see each new count
        return False
    family = [kind]
    for member in family:
        family += type.__subclasses__(member)
    entries = [vars(base)[name] for member in family for base in member.__mro__ if name in vars(base)]
    return all(issubclass(type(x), _Trap) for x in entries) and not has_own_lookup(kind) and not is_trusted_class(kind)


class Unread:
    def __init__(self, enabled: bool) -> None:
        self.enabled, self.read_names, self._added_names = enabled, set[str](), set[str]()
        self._stepped_names, self._uncounted_names = set[str](), set[str]()
        self.open_steps = 0
        """Counts that were read for a `+=` and have not come back, as when a property's setter gets the sum."""
        self.uses_by_code: dict[int, dict[int, tuple[str, Use]]] = {}
        self.uses: dict[tuple[int, str], Try] = {}
        """Of the counters that are being followed, by the id of their object's attributes and their name."""
        self.private_lists: dict[int, tuple[type, str]] = {}
        """By their ids, the shared lists that only one attribute refers to, with its class and name."""
        self.dropped: dict[type, set[str]] = {}
        self.emptied: dict[type, set[str]] = {}
        self._counted: dict[type, set[str]] = {}
        self._refused: set[tuple[type, str, type]] = set()
        self._whole_traps: dict[tuple[type, str], _WholeTrap] = {}
        self.thread: int | None = None
        self.restarts = 0
        """Each makes all earlier states void."""
        self.traps_made = 0

    def is_running(self) -> bool:
        return self.thread == threading.get_ident()

    def drops(self, kind: type, name: str) -> bool:
        return name not in self._added_names and self._traps(kind, name, self.dropped, _Trap)

    def empties(self, kind: type, name: str) -> bool:
        return name in self._added_names and self._traps(kind, name, self.emptied, _AddingOnly)

    def kept(self, kind: type, attributes: dict[str, Any], name: str) -> Any:
        """What a state keeps of an attribute that is not dropped."""
        if name in self._added_names and name in attributes:
            is_count = type(attributes[name]) is int
            if (is_count or is_private_list(attributes, name)) and self.empties(kind, name):
                return 0 if is_count else EMPTIED
        return attributes.get(name, MISSING)

    def _traps(self, kind: type, name: str, trapped: dict[type, set[str]], trap: type[_Trap]) -> bool:
        if name in trapped.get(kind, ()):
            return True
        if not self.enabled or name in self.read_names or not self._sets(kind, name, trapped, trap):
            return False
        self.traps_made += 1
        return True

    def _sets(self, kind: type, name: str, trapped: dict[type, set[str]], trap: type[_Trap]) -> bool:
        if (kind, name, trap) in self._refused or not _can_be_trapped(kind, name, trap):
            self._refused.add((kind, name, trap))
            return False
        try:
            self._set(kind, name, trap)
        except TypeError:  # a class from C
            return False
        trapped.setdefault(kind, set()).add(name)
        return True

    def _set(self, kind: type, name: str, trap: type[_Trap]) -> None:
        type.__setattr__(kind, name, trap(self, kind, name))
        is_pickled_by_c = class_entry(kind, "__reduce_ex__") is object.__reduce_ex__
        for way in ("__dict__", "__reduce_ex__")[: 1 + is_pickled_by_c]:
            if (kind, way) not in self._whole_traps:
                self._whole_traps[kind, way] = _WholeTrap(self, kind, way)

    def counter_names(self) -> set[str]:
        return self._stepped_names & self.read_names - self._uncounted_names if self.enabled else set()

    def counts(self, kind: type, name: str) -> bool:
        return name in self._counted.get(kind, ()) or self._sets(kind, name, self._counted, _Counting)

    def stop_counting(self, names: set[str]) -> None:
        self._uncounted_names |= names
        if (counted := {kind: trapped - names for kind, trapped in self._counted.items()}) != self._counted:
            for uses in self.uses.values():
                uses.is_regular = False
            self.remove_traps()
            self._counted = counted
            self.set_traps()

    def learn(self, code: CodeType, names: Names) -> None:
        """Of code that is about to run for the first time, and is kept alive."""
        self.uses_by_code[id(code)] = names.uses
        self._added_names.update(name for name, use in names.uses.values() if use in (Use.APPEND, Use.STEP))
        self._stepped_names.update(name for name, use in names.uses.values() if use is Use.STEP)
        self.stop_counting(names.asked_for)  # a class would be found to have the trap
        self.note_reads(names.read_attributes | names.asked_for)

    def check_traps(self) -> None:
        """After a run: that none was put out of action, and that no count got past one."""
        is_replaced = False
        for trapped in (self.dropped, self.emptied, self._counted):
            for kind, names in trapped.items():
                for name in names:
                    is_replaced |= not issubclass(type(vars(kind).get(name)), _Trap)
        if self.open_steps or is_replaced:
            self.open_steps = 0
            self.set_traps()
            self.give_up()

    def give_up(self) -> NoReturn:
        self.note_reflection()
        self.start_again()

    def note_reads(self, names: set[str]) -> None:
        self.read_names |= names
        dropped = {kind: trapped - names - self._added_names for kind, trapped in self.dropped.items()}
        emptied = {kind: trapped - names for kind, trapped in self.emptied.items()}
        if (dropped, emptied) != (self.dropped, self.emptied):
            self.remove_traps()
            self.dropped, self.emptied = dropped, emptied
            self.set_traps()
            self.start_again()

    def start_again(self) -> NoReturn:
        self.restarts += 1
        raise StartAgain

    def note_reflection(self) -> None:
        """The code looks at whole objects, as `vars`, `copy` and `pickle` do."""
        self.enabled = False
        self.stop_counting(self._stepped_names)
        self.note_reads({name for names in (*self.dropped.values(), *self.emptied.values()) for name in names})

    def _all_traps(self) -> list[tuple[type, str, type[_Trap]]]:
        sorts = (self.dropped, _Trap), (self.emptied, _AddingOnly), (self._counted, _Counting)
        return [(kind, name, trap) for trapped, trap in sorts for kind, names in trapped.items() for name in names]

    def set_traps(self) -> None:
        self.thread = threading.get_ident()
        for kind, name, trap in self._all_traps():
            self._set(kind, name, trap)

    def remove_traps(self) -> None:
        self.thread = None
        while self._whole_traps:
            self._whole_traps.popitem()[1].remove()
        for kind, name, _ in self._all_traps():
            if issubclass(type(vars(kind).get(name)), _Trap):
                type.__delattr__(kind, name)
