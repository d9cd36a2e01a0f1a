"""The body of a DRN file as integer arrays. Millions of lines have few distinct texts, so each is parsed only once."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from exactvat.exact.compiled import Kernel, helper
from exactvat.exact.graphs.index_arrays import INDEX, Ints
from exactvat.exact.interning import interned

STATE, ACTION, BRANCH, OTHER = range(4)
_NEWLINE, _SPACE, _SLASH, _ZERO, _NINE, _A = b"\n /09a"
_STATE_WORD = tuple(b"state")


class Lines(NamedTuple):
    """Each line that is not blank or a comment: its kind, its whole number, and the text after that."""

    kind: Ints
    number: Ints
    """A state's id or a branch's target."""
    text: Ints
    """A position in `texts`."""
    line: Ints
    texts: list[str]


def scan(data: bytes, begin: int, first_line: int) -> Lines:
    """`data` ends with a line break."""
    codes = np.frombuffer(data, np.uint8)
    most = int(np.count_nonzero(codes[begin:] == _NEWLINE))
    columns, spans = np.empty((4, most), INDEX), np.empty((most, 2), np.int64)
    slots = np.zeros(2 << most.bit_length(), INDEX)
    count, distinct = _scan(len(data) - begin, codes, begin, first_line, columns, spans, slots)
    texts = [data[low:high].decode(errors="replace").strip() for low, high in spans[:distinct].tolist()]
    return Lines(columns[0, :count], columns[1, :count], columns[2, :count], columns[3, :count], texts)


@helper
def _byte(data: Any, at: int) -> int:
    """An unsigned index spares numba's test for a negative one."""
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@Kernel
def _scan(data: Any, at: int, line: int, columns: Ints, spans: Ints, slots: Ints) -> tuple[int, int]:
    count = distinct = 0
    while at < len(data):
        while _byte(data, at) <= _SPACE and _byte(data, at) != _NEWLINE:
            at += 1
        begin, first, kind, number = at, _byte(data, at), OTHER, 0
        matched = 0
        while matched < len(_STATE_WORD) and _byte(data, at + matched) == _STATE_WORD[matched]:
            matched += 1
        if matched == len(_STATE_WORD):
            kind, at = STATE, at + matched
            while _byte(data, at) <= _SPACE and _byte(data, at) != _NEWLINE:
                at += 1
        elif first == _A:
            kind = ACTION  # the keyword stays in the text, and is checked there
        elif _ZERO <= first <= _NINE:
            kind = BRANCH
        digits = at
        while _ZERO <= _byte(data, at) <= _NINE and at - digits < 9:
            number, at = 10 * number + _byte(data, at) - _ZERO, at + 1
        if kind in (STATE, BRANCH) and (at == digits or _ZERO <= _byte(data, at) <= _NINE):
            kind, at = OTHER, begin
        low, key = at, np.int64(0)
        while _byte(data, at) != _NEWLINE:
            key, at = key * 31 + _byte(data, at), at + 1
        if first != _NEWLINE and not (first == _SLASH and _byte(data, begin + 1) == _SLASH):
            text = interned(data, low, at, key, spans, slots, distinct)
            distinct += text == distinct
            columns[0, count], columns[1, count], columns[2, count], columns[3, count] = kind, number, text, line
            count += 1
        at, line = at + 1, line + 1
    return count, distinct
