"""Numbering the distinct stretches of a file's bytes, inside a kernel."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactvat.exact.compiled import helper
from exactvat.exact.graphs.index_arrays import Ints


@helper
def interned(data: Any, low: int, high: int, key: Any, spans: Ints, slots: Ints, count: int) -> int:
    """The number of `data[low:high]`, whose hash is `key`. It is `count` if that is new, and is then added to `spans`.

    `slots` is a hash table whose size is a power of two, and which must have room.
    """
    slot, number = key & (len(slots) - 1), -1
    while number < 0:
        if not slots[slot]:
            spans[count, 0], spans[count, 1], slots[slot] = low, high, count + 1
        known = slots[slot] - 1
        shift, at = spans[known, 0] - low, low
        if spans[known, 1] - shift == high:
            while at < high and data[np.uint64(at)] == data[np.uint64(at + shift)]:
                at += 1
            number = known if at == high else -1
        slot = (slot + 7919) & (len(slots) - 1)
    return int(number)
