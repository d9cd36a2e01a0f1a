"""The names "0", "1", ... of millions of states, which as strings would take more memory than the transitions."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

FEWEST = 100_000


class Numerals(Sequence[str]):
    """It reads and compares as the tuple of `count` numerals and then the names `more`."""

    def __init__(self, count: int, more: tuple[str, ...] = ()) -> None:
        self._count, self._more = count, more

    def __len__(self) -> int:
        return self._count + len(self._more)

    def __getitem__(self, where: Any) -> Any:
        if isinstance(number := range(len(self))[where], range):
            return tuple(map(self.__getitem__, number))
        return str(number) if number < self._count else self._more[number - self._count]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain(map(str, range(self._count)), self._more)

    def __contains__(self, name: object) -> bool:
        return name in self._more or (isinstance(name, str) and name.isdecimal() and name in iter(self))

    def __add__(self, more: tuple[str, ...]) -> Numerals:
        return Numerals(self._count, self._more + more)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | Numerals) and len(other) == len(self) and all(map(operator.eq, self, other))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(tuple(self))


def numerals(count: int) -> Sequence[str]:
    return Numerals(count) if count >= FEWEST else tuple(map(str, range(count)))


def frozen(names: Sequence[str], *more: str) -> Sequence[str]:
    return (names if isinstance(names, Numerals) else tuple(names)) + more


def without(names: Sequence[str], position: int) -> Sequence[str]:
    if isinstance(names, Numerals) and len(names._more) == 1 and position == names._count:
        return Numerals(position)
    return (*names[:position], *names[position + 1 :])
