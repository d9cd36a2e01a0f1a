"""Attributes that are written but never read, such as a last action that only drawing uses, are no part of the state.

Such an attribute is really taken away, and a trap on its class notices any attempt to read it.
"""

from __future__ import annotations

import threading
from typing import Any, NoReturn

from exactvat.model.execution.memory.kinds import has_own_lookup
from exactvat.model.execution.run import is_trusted_class
from exactvat.model.values import Absent
from exactvat.model.world.base import StartAgain


class _Trap(Absent):
    """It has no `__set__`, so Python asks it only if the object itself lacks the attribute."""

    def __init__(self, unread: Unread, name: str) -> None:
        self.unread, self.name = unread, name

    def __get__(self, thing: object, kind: type | None = None) -> Any:
        if thing is not None and self.unread.thread == threading.get_ident():
            self.unread.note_reads({self.name})
        raise AttributeError(self.name)


class Unread:
    def __init__(self, enabled: bool) -> None:
        self.enabled, self.read_names = enabled, set[str]()
        self.dropped: dict[type, set[str]] = {}
        self.thread: int | None = None
        self.restarts = 0
        """Each makes all earlier states void."""
        self.traps_made = 0

    def drops(self, kind: type, name: str) -> bool:
        if name in self.dropped.get(kind, ()):
            return True
        if not self.enabled or name in self.read_names or is_trusted_class(kind):
            return False
        # A trap cannot stand where the class has something, nor be heard through a `__getattribute__`.
        inherited = [vars(base)[name] for base in kind.__mro__ if name in vars(base)]
        if not all(isinstance(x, _Trap) for x in inherited) or has_own_lookup(kind):
            return False
        try:
            type.__setattr__(kind, name, _Trap(self, name))
        except TypeError:  # a class from C
            return False
        self.dropped.setdefault(kind, set()).add(name)
        self.traps_made += 1
        return True

    def note_reads(self, names: set[str]) -> None:
        self.read_names |= names
        if any(not dropped.isdisjoint(names) for dropped in self.dropped.values()):
            self.remove_traps()
            self.dropped = {kind: dropped - names for kind, dropped in self.dropped.items()}
            self.set_traps()
            self.start_again()

    def start_again(self) -> NoReturn:
        self.restarts += 1
        raise StartAgain

    def note_reflection(self) -> None:
        """The code looks at whole objects, as `vars`, `copy` and `pickle` do."""
        self.enabled = False
        self.note_reads({name for names in self.dropped.values() for name in names})

    def set_traps(self) -> None:
        self.thread = threading.get_ident()
        for kind, names in self.dropped.items():
            for name in names:
                type.__setattr__(kind, name, _Trap(self, name))

    def remove_traps(self) -> None:
        self.thread = None
        for kind, names in self.dropped.items():
            for name in names:
                if isinstance(vars(kind).get(name), _Trap):
                    type.__delattr__(kind, name)
