"""Telling that lists, dictionaries and functions have not changed, from the memory in which CPython keeps them."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from types import CellType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

_WORD = ctypes.sizeof(ctypes.c_void_p)
_LENGTH, _ITEMS = (object.__basicsize__ + _WORD * i for i in range(2))
"""Where a list keeps its length, and the address of its items."""
_SELF_CONTAINED = FunctionType, CellType
"""These refer to all their parts from their own memory."""
_VERSION, _SPLIT_VALUES = (object.__basicsize__ + _WORD * i for i in (1, 3))
"""Where a dictionary keeps a number that every change renews (PEP 509), and values that its object may set directly."""


def _word_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _has_versions() -> bool:
    """Python 3.14 dropped them."""
    probe = {0: 0}
    before = _word_at(id(probe) + _VERSION)
    probe[0] = 1
    return _WORD == 8 and _word_at(id(probe) + _VERSION) != before


_HAS_VERSIONS = _has_versions()


def addresses(things: list[Any]) -> bytes:
    """Comparing these bytes tests each pair of items with `is`, thirty times as fast as a loop does."""
    return ctypes.string_at(_word_at(id(things) + _ITEMS), _WORD * len(things)) if things else b""


def is_supported(thing: object) -> bool:
    if type(thing) is dict:
        return _HAS_VERSIONS and not _word_at(id(thing) + _SPLIT_VALUES)
    return (type(thing) is list and id(thing) % (2 * _WORD) == 0) or type(thing) in _SELF_CONTAINED


def _telling_words(thing: object) -> Sequence[int]:
    """The addresses of the words of which one changes whenever a dictionary, a function or a cell does."""
    if type(thing) is dict:
        return [id(thing) + _VERSION]
    return range(id(thing) + object.__basicsize__, id(thing) + type(thing).__basicsize__, _WORD)


class _Words:
    """Places in memory, each of `width` words, and what they held at first."""

    def __init__(self, addresses: list[int], width: int = 1) -> None:
        places = np.array(addresses, np.uintp)
        first, last = (min(addresses), max(addresses)) if addresses else (id(places), id(places))
        described = {"data": (first, True), "shape": ((last - first) // (_WORD * width) + 1,), "version": 3}
        described["typestr"] = f"|V{_WORD * width}"
        self._memory = np.asarray(SimpleNamespace(__array_interface__=described))
        self._indices = ((places - np.uintp(first)) // np.uintp(_WORD * width)).astype(np.intp)
        self.first = self._memory.take(self._indices)
        self._first_bytes = self.first.tobytes()

    def are_as_at_first(self) -> bool:
        return bool(self._memory.take(self._indices).tobytes() == self._first_bytes)

    def changed(self) -> Any:
        return self._memory.take(self._indices) != self.first


class Tables:
    """Many supported objects. Looking at them costs about a nanosecond for each item of a list."""

    def __init__(self, things: list[Any]) -> None:
        lists = [x for x in things if type(x) is list]
        self._kept = things, [item for thing in lists for item in thing]  # so that nothing else takes their addresses
        words = {word: id(x) for x in things if type(x) is not list for word in _telling_words(x)}
        self._ids = np.array([*map(id, lists), *words.values()], np.uintp)
        self._lists = _Words([id(x) + _LENGTH for x in lists], width=2)
        starts = self._lists.first.view(np.uintp)[1::2].tolist()
        items = [start + _WORD * i for start, thing in zip(starts, lists, strict=True) for i in range(len(thing))]
        self._words, self._items = _Words(list(words)), _Words(items)

    def are_untouched(self) -> bool:
        """The items are read only once their memory is known to be still theirs."""
        return self._lists.are_as_at_first() and self._words.are_as_at_first() and self._items.are_as_at_first()

    def rewritten(self) -> set[int]:
        """The ids of those that may be equal to what they were but lie elsewhere, as after an `append` and a `pop`."""
        return set(self._ids[np.concatenate([self._lists.changed(), self._words.changed()])].tolist())
