"""A uniform number that stays an interval until the code compares it, rounds it or uses it as an index."""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from exactvat.errors import InputError
from exactvat.exact.numbers.rounding import simplest_between
from exactvat.exact.numbers.weights import ONE, ZERO
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.execution.run import Run, active_run
from exactvat.model.execution.tries import Tally
from exactvat.model.values import HasNoValue

_FAR = fmpq(2) ** 2000
"""Beyond every float, so it stands for infinity."""
_FRESH = ONE, ZERO, ZERO, ONE


class Placeholder(HasNoValue):
    """Stands where the code expects a float. Whatever a subclass does not answer exactly is refused."""

    __slots__ = ()
    __array_ufunc__ = None  # makes numpy hand `array > self` to our own methods

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        active_run("a drawn number or a reading of the clock").refuse(self._problem())

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return float  # so that `isinstance(x, float)` answers as it really would

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(np.float64, name):
            raise AttributeError(name)
        self._refuse()

    def __deepcopy__(self, memo: object = None) -> Placeholder:
        return self

    __copy__ = __deepcopy__


_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "divmod"]
ARITHMETIC = [*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC), "neg", "pos", "abs", "round"]
_CONVERSIONS = "bool", "int", "float", "index", "floor", "ceil", "trunc", "hash", "repr", "str", "format"
for _name in (*ARITHMETIC, *_CONVERSIONS, "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Placeholder, f"__{_name}__", Placeholder._refuse)


class _Interval:
    """What is known so far of one draw from [0, 1)."""

    __slots__ = "comparisons", "high", "low"

    def __init__(self) -> None:
        self.low, self.high, self.comparisons = ZERO, ONE, 0


class Uniform(Placeholder):
    """The number `shift + scale * draw`. Ties have probability 0, so `<` and `<=` are the same."""

    __slots__ = "draw", "kind", "scale", "shift"

    def __init__(self, draw: _Interval, scale: fmpq, shift: fmpq, kind: type) -> None:
        """`kind` is the type of the real number. If it is numpy's, so is the result of a comparison."""
        self.draw, self.scale, self.shift, self.kind = draw, scale, shift, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def __getattr__(self, name: str) -> Any:
        if name == "__array_struct__" and self.kind is float:  # numpy asks for this as it puts it into an array
            self.kind = np.float64
        return super().__getattr__(name)

    def _kind_with(self, other: Any) -> Any:
        return type(self.kind(1) + other) if issubclass(type(other), np.generic) else self.kind

    def _truth(self, answer: bool, other: Any) -> Any:
        """Unlike Python's, numpy's is negated by `~`, and two that are added give their `or`."""
        return answer if self.kind is float and not issubclass(type(other), np.generic) else np.bool_(answer)

    def _problem(self) -> str:
        return (
            "a continuous random number is shown, or used in a way that has no exact answer; only compare it with a "
            "number, or scale it and take int(), floor() or round() of it"
        )

    def _mapped(self, scale: Any, shift: Any, other: Any = None) -> Any:
        if isinstance(other, Decimal):  # a real float cannot be calculated with one
            self._refuse()
        scale, shift, kind = self._exact(scale), self._exact(shift), self._kind_with(other)
        if not scale:
            return kind(int(shift.p) / int(shift.q))
        return Uniform(self.draw, self.scale * scale, self.shift * scale + shift, kind)

    def _exact(self, number: Any, summed: int = 0) -> fmpq:
        if isinstance(number, Placeholder | np.ndarray | str):
            self._refuse()
        try:
            return threshold(number, summed)
        except (InputError, TypeError):
            self._refuse()

    def __add__(self, other: Any) -> Any:
        return self._mapped(1, other, other)

    def __sub__(self, other: Any) -> Any:
        return self._mapped(1, -self._exact(other), other)

    def __rsub__(self, other: Any) -> Any:
        return self._mapped(-1, other, other)

    def __mul__(self, other: Any) -> Any:
        return self._mapped(other, 0, other)

    def __truediv__(self, other: Any) -> Any:
        return self._mapped(1 / self._exact(other), 0, other)

    def __neg__(self) -> Any:
        return self._mapped(-1, 0)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __lt__(self, other: Any) -> Any:
        draw = self.draw
        if type(other) is Tally:
            return NotImplemented
        if other is self:
            return self._truth(False, other)
        if isinstance(other, np.ndarray):
            if other.dtype.kind not in "iuf":
                return np.vectorize(self.__lt__, [bool])(other)
            ends, chances, pieces_below = _pieces_for_array(other.tobytes(), other.dtype, other.shape, *self._known())
            piece = self._narrow(ends, chances)
            return pieces_below > piece if self.scale is ONE or self.scale > 0 else pieces_below <= piece
        if type(other) is float and 0 < other < 1 and not self._known() and (pieces := _pieces_for_chance(other)):
            draw.comparisons += 1
            return self._truth(self._narrow(*pieces) == 0, other)
        cut = (self._exact(other, draw.comparisons) - self.shift) / self.scale
        if draw.low < cut < draw.high:
            draw.comparisons += 1
            self._narrow(*_pieces([draw.low, cut, draw.high]))
        return self._truth((draw.high <= cut) == (self.scale > 0), other)

    def __gt__(self, other: Any) -> Any:
        return self < other if other is self else self >= other

    def __le__(self, other: Any) -> Any:
        return _negated(self < other) if other is self else self < other

    def __ge__(self, other: Any) -> Any:
        return _negated(self < other)

    def __eq__(self, other: object) -> Any:
        if other is not self and isinstance(other, Placeholder | np.ndarray):
            self._refuse()
        return self._truth(other is self, other)

    def __ne__(self, other: object) -> Any:
        return _negated(self == other)

    def __bool__(self) -> bool:
        return True

    def __floor__(self) -> int:
        draw = self.draw
        low, high = sorted(self.shift + self.scale * end for end in (draw.low, draw.high))
        wholes = range(int(low.floor()) + 1, int(high.ceil()))
        active_run("a drawn number").check_size("rounding this number", wholes.stop - wholes.start + 1)
        self._narrow(*_pieces_for_wholes(wholes, self.scale, self.shift, draw.low, draw.high))
        return int((self.shift + self.scale * (draw.low + draw.high) / 2).floor())

    def __ceil__(self) -> int:
        return self.__floor__() + 1

    def __int__(self) -> int:
        return (whole := self.__floor__()) + (whole < 0)

    def __floordiv__(self, other: Any) -> Any:
        return self._kind_with(other)((self / other).__floor__())

    def __round__(self, digits: int | None = None) -> Any:
        whole = (self * fmpq(10) ** (digits or 0) + fmpq(1, 2)).__floor__()
        return whole if digits is None else self.kind(f"{'-' if self < 0 else ''}{abs(whole)}e{-digits}")

    __radd__, __rmul__, __trunc__ = __add__, __mul__, __int__
    __hash__ = Placeholder._refuse

    def _known(self) -> tuple[fmpq, ...]:
        """Its scale, shift and interval. Nothing if it is a fresh draw, because fractions are slow to hash."""
        known = self.scale, self.shift, self.draw.low, self.draw.high
        return () if known == _FRESH else known

    def _narrow(self, ends: Sequence[fmpq], chances: Sequence[fmpq]) -> int:
        piece = active_run("a drawn number").choose(chances)
        self.draw.low, self.draw.high = ends[piece], ends[piece + 1]
        return piece


def uniform(run: Run, kind: type = float) -> Any:
    run.has_placeholders = True
    return Uniform(_Interval(), ONE, ZERO, kind)


def as_python_number(entry: Any) -> Any:
    """What `tolist` makes of an array's entry."""
    return Uniform(entry.draw, entry.scale, entry.shift, float) if type(entry) is Uniform else entry


def _negated(truth: Any) -> Any:
    return not truth if type(truth) is bool else ~truth


@functools.lru_cache(maxsize=4096, typed=True)
def threshold(number: Any, summed: int) -> fmpq:
    """By the float rule. A threshold that follows `summed` others may be their running sum, off by an ulp for each."""
    if not isinstance(number, float | np.floating):
        return to_constant(int(number) if isinstance(number, np.bool_) else number)
    if np.isinf(number):
        return _FAR if number > 0 else -_FAR
    value, simplest_allowed = to_constant(number), 10**6 if np.finfo(type(number)).bits >= 64 else 10**3
    if summed and value.q > simplest_allowed and number > 0:
        slack = (4 + summed) * fmpq(*np.spacing(number).as_integer_ratio())
        if (simple := simplest_between(value - slack, value + slack)) and simple.q <= simplest_allowed:
            return simple
    return value


def _pieces(ends: list[fmpq]) -> tuple[list[fmpq], list[fmpq]]:
    return ends, [(high - low) / (ends[-1] - ends[0]) for low, high in itertools.pairwise(ends)]


@functools.lru_cache(maxsize=4096)
def _pieces_for_chance(chance: float) -> tuple[Any, Any] | None:
    """Of a fresh draw that is compared with a number, as most are. None if the answer is certain."""
    return _pieces([ZERO, cut, ONE]) if 0 < (cut := threshold(chance, 0)) < 1 else None


@functools.lru_cache(maxsize=256)
def _pieces_for_wholes(wholes: range, scale: fmpq, shift: fmpq, low: fmpq, high: fmpq) -> tuple[Any, Any]:
    return _pieces([low, *sorted((whole - shift) / scale for whole in wholes), high])


@functools.lru_cache(maxsize=4096)
def _pieces_for_array(data: bytes, dtype: Any, shape: tuple[int, ...], *known: fmpq) -> tuple[Any, Any, Any]:
    """Comparing with a whole array is one draw. The last result counts the pieces below each entry."""
    scale, shift, low, high = known or _FRESH
    cuts = [(threshold(entry, i) - shift) / scale for i, entry in enumerate(np.frombuffer(data, dtype))]
    ends, chances = _pieces([low, *sorted({cut for cut in cuts if low < cut < high}), high])
    return ends, chances, np.array([bisect.bisect_left(ends, cut) for cut in cuts]).reshape(shape)
