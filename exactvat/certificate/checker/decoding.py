"""A leaner way to the same JSON value: long lists of transitions in pieces, with equal strings shared."""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

from .kernel.reading import LAYERS

PIECE_BYTES = 2**18
LIST_OPENING, LIST_CLOSING, BETWEEN_ROWS = b'"transitions": [\n', b"\n   ]", b"],\n"  # as exactvat lays them out


def loads_in_pieces(data: bytes, **options: Any) -> Any:
    """`json.loads`. The layout only suggests where to cut: if any piece is no JSON, the text is read whole."""
    collects = gc.isenabled()
    gc.disable()  # JSON has no cycles, and looking for them would take half of the time
    try:
        if len(data) > PIECE_BYTES:
            with contextlib.suppress(ValueError, LookupError):
                return spliced(data, functools.partial(json.loads, **options))
        return json.loads(data, **options)
    finally:
        if collects:
            gc.enable()


def spliced(data: bytes, loads: Any) -> Any:
    """Each list is read on its own, and NaN holds its place. No string can hide that, since none has a line break."""
    outline, lists, done = [], deque[Any](), 0
    while (found := data.find(LIST_OPENING, done)) >= 0:
        begin = found + len(LIST_OPENING)
        outline.append(data[done : begin - len(b"[\n")])
        end = data.index(LIST_CLOSING, begin)
        lists.append([row for piece in pieces_of(data, begin, end) for row in sharing(loads(f"[{piece}]"))])
        done = end + len(LIST_CLOSING)
    # A NaN of the text's own would leave too few lists, which is an error.
    return loads(b"\nNaN".join([*outline, data[done:]]).decode(), parse_constant=lambda _: lists.popleft())


def pieces_of(data: bytes, begin: int, end: int) -> Iterator[str]:
    """The text from `begin` to `end`, parted at some commas."""
    while (cut := data.find(BETWEEN_ROWS, begin + PIECE_BYTES, end)) >= 0:
        yield data[begin : cut + 1].decode()
        begin = cut + 2
    yield data[begin:end].decode()


def sharing(rows: list[Any]) -> list[Any]:
    """Names are shared throughout. Weights may all differ, so they are shared only within these rows."""
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {5}:
        raise ValueError("not transitions")
    columns: list[Any] = list(zip(*rows, strict=True))
    for i, column in enumerate(columns):
        if set(map(type, column)) == {str}:
            columns[i] = map(sys.intern, column) if i < 4 else map({}.setdefault, column, column)
    return list(map(list, zip(*columns, strict=True)))


LAYERS["json"] = loads_in_pieces
