"""The transitions of a large native file as integer columns. As Python lists, they would take ten times its size."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from exactvat.errors import InputError
from exactvat.exact.compiled import Kernel, helper
from exactvat.exact.graphs.index_arrays import INDEX, Ints, distinct, selected
from exactvat.exact.interning import interned

WIDTH = 5
_QUOTE, _BACKSLASH, _OPEN, _CLOSE, _COMMA, _SPACE = b'"\\[], '
_SPACES = sum(1 << byte for byte in b" \t\r\n")
_MARK = "\0 the rows that were scanned"
_BLANKS = bytes(byte if byte == ord("\n") else _SPACE for byte in range(256))
_FULL = -1


class Coded(NamedTuple):
    """A column, as its distinct values and each row's position among them."""

    values: list[Any]
    codes: Ints


class Scanned(NamedTuple):
    values: list[Any]
    codes: Ints
    """Indexed by column and row."""
    rest: list[Any]
    """From the first row that is not five plain items, which is then a mistake."""

    def column(self, number: int) -> Coded:
        """Once only: it takes over that part of `codes`."""
        used, self.codes[number] = distinct(self.codes[number], len(self.values))
        return Coded(list(selected(self.values, used)), self.codes[number])


def with_scanned_rows(data: bytes, parse: Callable[[bytes], Any]) -> Any:
    """The document, with `Scanned` transitions if it has such rows. `parse` reads all else, and each distinct item."""
    if not (key := re.search(rb'"transitions"\s*:\s*\[', data)):
        return parse(data)
    begin, capacity, count = key.end(), 2**16, _FULL
    codes = np.empty((WIDTH, data.count(b"[", begin)), INDEX)
    while count == _FULL:
        spans, slots = np.empty((capacity, 2), np.int64), np.zeros(2 * capacity, INDEX)
        rows, count, end = _scan(len(data) - begin, np.frombuffer(data, np.uint8), begin, codes, spans, slots)
        capacity *= 8
    try:
        values = parse(b"[%s]" % b",".join(map(data.__getitem__, map(slice, *spans[:count].T.tolist()))))
    except InputError:
        return parse(data)  # which says where
    if not rows or len(values) != count:
        return parse(data)
    try:
        document = parse(data[:begin] + json.dumps(_MARK).encode() + data[end:])
    except InputError:  # again, with the rows blanked, so that the message has the true place
        inside = data.index(b"[", begin) + 1
        document = parse(data[:inside] + data[inside : end - 1].translate(_BLANKS) + data[end - 1 :])
    if (
        not isinstance(document, dict)
        or not isinstance(found := document.get("transitions"), list)
        or found[:1] != [_MARK]
    ):
        return parse(data)  # the key was part of something else
    return document | {"transitions": Scanned(values, codes[:, :rows], found[1:])}


@helper
def _byte(data: Any, at: int) -> Any:
    """Past the end it is 0, which nothing in a row may be."""
    return np.int64(data[np.uint64(min(at, len(data) - 1))]) * (at < len(data))


@helper
def _after_space(data: Any, at: int) -> int:
    while (_SPACES >> min(_byte(data, at), 63)) & 1:
        at += 1
    return at


@helper
def _after_item(data: Any, at: int) -> int:
    """Past a string, a flat list or a bare word. Whether that is JSON is decided later."""
    byte = _byte(data, at)
    listed, inside = byte == _OPEN, False
    while byte and (inside or (byte != _CLOSE and (listed or (byte != _COMMA and byte > _SPACE)))):
        inside ^= byte == _QUOTE
        at += 2 if byte == _BACKSLASH else 1
        byte = _byte(data, at)
    return min(at + (1 if listed else 0), len(data))


@Kernel
def _scan(data: Any, at: int, codes: Ints, spans: Ints, slots: Ints) -> tuple[int, int, int]:
    """The numbers of whole rows and of their distinct items, and where those rows end."""
    rows, count, kept, end = 0, 0, 0, at
    while True:
        for column in range(WIDTH):
            at = _after_space(data, at)
            if _byte(data, at) != (_COMMA if column else _OPEN):
                return rows, kept, end
            low = _after_space(data, at + 1)
            at, key = _after_item(data, low), np.int64(0)
            if at == low:
                return rows, kept, end
            for place in range(low, at):
                key = key * 31 + _byte(data, place)
            if count == len(spans):
                return rows, _FULL, end
            codes[column, rows] = number = interned(data, low, at, key, spans, slots, count)
            count += number == count
        at = _after_space(data, at)
        if _byte(data, at) != _CLOSE:
            return rows, kept, end
        rows, kept, end, at = rows + 1, count, at + 1, _after_space(data, at + 1)
        if _byte(data, at) != _COMMA:
            return rows, kept, end
        at += 1
