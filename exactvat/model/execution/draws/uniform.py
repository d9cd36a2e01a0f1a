"""A uniform number that stays an interval until the code compares it, rounds it or uses it as an index."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from exactvat.errors import InputError
from exactvat.exact.numbers.rounding import simplest_between
from exactvat.exact.numbers.weights import ONE, ZERO
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.execution.run import THREAD, Run, active_run
from exactvat.model.execution.tries import Tally
from exactvat.model.values import HasNoValue

_FAR = fmpq(2) ** 2000
"""Beyond every float, so it stands for infinity."""
_FRESH = ONE, ZERO, ZERO, ONE
FEWEST_FLOATS = 10_000
"""In the range of a number. A rounding moves a probability by up to one in so many, and with fewer that shows."""
NO_EXACT_ANSWER = (
    "a continuous random number is shown, or used in a way that has no exact answer; only compare it with a "
    "number, or scale it and take int(), floor() or round() of it"
)
DTYPE_REMARK = "taking the dtype of its arrays of uniform numbers as unimportant"
_UFUNCS: dict[Any, np.ufunc] = {operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply}
_UFUNCS |= {operator.truediv: np.divide, operator.floordiv: np.floor_divide}


class Placeholder(HasNoValue):
    """Stands where the code expects a float. Whatever a subclass does not answer exactly is refused."""

    __slots__ = ()
    __array_ufunc__: Any = None  # makes numpy hand `array > self` to our own methods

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
for _name in (*ARITHMETIC, *_CONVERSIONS, "lt", "le", "gt", "ge", "eq", "ne", "reduce", "reduce_ex"):
    setattr(Placeholder, f"__{_name}__", Placeholder._refuse)


class _Interval:
    """What is known so far of one draw from [0, 1)."""

    __slots__ = "comparisons", "high", "low"

    def __init__(self) -> None:
        self.low, self.high, self.comparisons = ZERO, ONE, 0


class Uniform(Placeholder):
    """The number `shift + scale * draw`. Ties have probability 0, so `<` and `<=` are the same.

    What numpy's functions do with it is in `arrays`.
    """

    __slots__ = "draw", "kind", "scale", "shift"

    def __init__(self, draw: _Interval, scale: fmpq, shift: fmpq, kind: type) -> None:
        """`kind` is the type of the real number. If it is numpy's, so is the result of a comparison."""
        self.draw, self.scale, self.shift, self.kind = draw, scale, shift, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def __getattr__(self, name: str) -> Any:
        if name == "__array_struct__" and (run := THREAD.run):
            run.machine.remarks[DTYPE_REMARK] = None  # numpy puts it into a plain array of objects
        return super().__getattr__(name)

    def _truth(self, answer: bool, other: Any) -> Any:
        """Unlike Python's, numpy's is negated by `~`, and two that are added give their `or`."""
        if type(other) in (float, int, Uniform, np.float64):
            return answer if self.kind is float and type(other) is not np.float64 else np.bool_(answer)
        nothing = self.kind(math.nan)  # so that the two real types say which type the answer has
        return nothing != other if answer else nothing == other

    def _problem(self) -> str:
        return NO_EXACT_ANSWER

    def _mapped(self, scale: fmpq, shift: fmpq, kind: type) -> Uniform:
        """`shift + scale * self`, if floats of that kind are near enough to real numbers there."""
        scale, shift = self.scale * scale, self.shift * scale + shift
        if not _is_fine(scale, shift, kind):
            problem = f"a random number overflows here, or is left with under {FEWEST_FLOATS:,} values by rounding"
            active_run("a drawn number").refuse(f"{problem}; compare it before it is scaled, shifted or made shorter")
        return Uniform(self.draw, scale, shift, kind)

    def _as(self, kind: type) -> Uniform:
        return self if kind is self.kind else self._mapped(ONE, ZERO, kind)

    def _calculated(self, operation: Callable[[Any, Any], Any], other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return _UFUNCS[operation](self, other)
        if isinstance(other, Placeholder) or not isinstance(other, numbers.Real | np.bool_):
            self._refuse()
        is_sum = operation in (operator.add, operator.sub)
        if not math.isfinite(other) or not (is_sum or other):  # only the sign matters, so a real float answers
            return operation(self.kind(-1 if not is_sum and self < 0 else 1), other)
        number, kind = self._exact(other), type(self.kind(1) + other)
        if not issubclass(kind, float | np.floating):
            self._refuse()
        if is_sum:
            return self._as(kind)._mapped(ONE, operation(ZERO, number), kind)
        if operation is operator.floordiv:
            return kind(self._as(kind)._mapped(1 / number, ZERO, kind).__floor__())
        return self._as(kind)._mapped(operation(ONE, number), ZERO, kind)

    def _exact(self, number: Any, summed: int = 0) -> fmpq:
        if isinstance(number, Placeholder | str):
            self._refuse()
        try:
            return threshold(number, summed)
        except (InputError, TypeError):
            self._refuse()

    def __add__(self, other: Any) -> Any:
        return self._calculated(operator.add, other)

    def __sub__(self, other: Any) -> Any:
        return self._calculated(operator.sub, other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Any:
        return self._calculated(operator.mul, other)

    def __truediv__(self, other: Any) -> Any:
        return self._calculated(operator.truediv, other)

    def __floordiv__(self, other: Any) -> Any:
        return self._calculated(operator.floordiv, other)

    def __neg__(self) -> Any:
        return Uniform(self.draw, -self.scale, -self.shift, self.kind)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __lt__(self, other: Any, ufunc: Any = np.less) -> Any:
        """`ufunc` is the comparison that was asked for. It is `<` or `<=`."""
        draw, form = self.draw, type(other)
        known: tuple[fmpq, ...] = self.scale, self.shift, draw.low, draw.high
        known = () if known == _FRESH else known  # fractions are slow to hash
        if form is float and 0 < other < 1 and not known and (pieces := _pieces_for_chance(other)):
            draw.comparisons += 1
            return self._truth(self._narrow(*pieces) == 0, other)
        if form is np.ndarray and other.dtype.kind in "iuf":
            if not other.ndim:  # as numpy hands a scalar over, which may be a running sum
                return self.__lt__(other[()])
            if not (table := _pieces_for_array(other.tobytes(), other.dtype, other.shape, self.kind, *known)):
                self._refuse()
            piece = self._narrow(table[0], table[1])
            return table[2] > piece if not known or self.scale > 0 else table[2] <= piece
        if form is Tally:
            return NotImplemented
        if other is self:
            return self._truth(ufunc is np.less_equal, other)
        if isinstance(other, np.ndarray):
            return ufunc(self, other)
        if self.kind is float and form in (np.float32, np.float16):
            self._as(form)  # numpy would round it to that
        cut = (self._exact(other, draw.comparisons) - self.shift) / self.scale
        if draw.low < cut < draw.high:
            draw.comparisons += 1
            self._narrow(*_pieces([draw.low, cut, draw.high]))
        return self._truth((draw.high <= cut) == (self.scale > 0), other)

    def __le__(self, other: Any) -> Any:
        return self.__lt__(other, np.less_equal)

    def __gt__(self, other: Any) -> Any:
        return _negated(self.__lt__(other, np.less_equal))

    def __ge__(self, other: Any) -> Any:
        return _negated(self.__lt__(other))

    def __eq__(self, other: object) -> Any:
        if other is self:
            return self._truth(True, other)
        if isinstance(other, np.ndarray):
            return np.equal(self, other)
        if isinstance(other, Placeholder):
            self._refuse()
        if other is None or isinstance(other, numbers.Number | np.generic | str):
            return self._truth(False, other)
        return NotImplemented if self.kind is float else self._refuse()

    def __ne__(self, other: object) -> Any:
        return _negated(self.__eq__(other))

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

    def __round__(self, digits: int | None = None) -> Any:
        whole = self._mapped(fmpq(10) ** operator.index(digits or 0), fmpq(1, 2), self.kind).__floor__()
        return whole if digits is None else self.kind(f"{'-' if self < 0 else ''}{abs(whole)}e{-digits}")

    __radd__, __rmul__, __trunc__ = __add__, __mul__, __int__
    __hash__ = Placeholder._refuse

    def _narrow(self, ends: Sequence[fmpq], chances: Sequence[fmpq]) -> int:
        piece = (THREAD.run or active_run("a drawn number")).choose(chances)
        self.draw.low, self.draw.high = ends[piece], ends[piece + 1]
        return piece


def uniform(run: Run, kind: type = float) -> Any:
    run.has_placeholders = True
    return Uniform(_Interval(), ONE, ZERO, kind)


def as_python_number(entry: Any) -> Any:
    """What `tolist` makes of an array's entry."""
    return Uniform(entry.draw, entry.scale, entry.shift, float) if type(entry) is Uniform else entry


def _negated(truth: Any) -> Any:
    return truth if truth is NotImplemented else not truth if type(truth) is bool else ~truth


@functools.lru_cache(maxsize=4096)
def _is_fine(scale: fmpq, shift: fmpq, kind: Any) -> bool:
    """Whether floats of this kind reach from `shift` to `shift + scale`, and lie densely there."""
    floats: Any = np.finfo(kind)
    most, gap, least = (fmpq(*x.as_integer_ratio()) for x in (floats.max, floats.eps, floats.smallest_subnormal))
    size = max(abs(shift), abs(shift + scale))
    return bool(size <= most and FEWEST_FLOATS * max(size * gap, least) <= abs(scale))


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
def _pieces_for_array(data: bytes, dtype: Any, shape: tuple[int, ...], kind: type, *known: fmpq) -> Any:
    """Comparing with a whole array is one draw. The last result counts the pieces below each entry.

    None if there is no exact answer.
    """
    (scale, shift, low, high), entries = known or _FRESH, np.frombuffer(data, dtype)
    common: Any = np.result_type(kind(1), dtype).type
    if np.isnan(entries).any() or not _is_fine(scale, shift, common):
        return None
    cuts = [(threshold(entry, i) - shift) / scale for i, entry in enumerate(entries)]
    ends, chances = _pieces([low, *sorted({cut for cut in cuts if low < cut < high}), high])
    return ends, chances, np.array([bisect.bisect_left(ends, cut) for cut in cuts]).reshape(shape)
