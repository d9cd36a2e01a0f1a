"""Uniform numbers in numpy: its ufuncs, its functions and its arrays.

Left to itself, numpy would treat them as any objects. It would round them to integers where floats are due, and mix
them with Python's numbers, whose comparisons add up and are negated in another way than its own.
"""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from exactvat.model.execution.draws.standard import REAL
from exactvat.model.execution.draws.uniform import DTYPE_REMARK, NO_EXACT_ANSWER, Uniform, as_python_number
from exactvat.model.execution.run import Run, active_run

_TAKING_LISTS = ["floor", "ceil", "trunc", "rint", "round", "around", "clip", "sum", "sort"]
_TAKING_LISTS += ["max", "min", "amax", "amin"]
_REAL = {name: getattr(np, name) for name in ("array", *_TAKING_LISTS)}
_NESTED = {list, tuple}
_ORDERS = {np.less, np.less_equal, np.greater, np.greater_equal}

_METHODS: dict[Any, str] = {np.less: "lt gt", np.less_equal: "le ge", np.greater: "gt lt", np.greater_equal: "ge le"}
_METHODS |= {np.equal: "eq eq", np.not_equal: "ne ne", np.add: "add radd", np.subtract: "sub rsub"}
_METHODS |= {np.multiply: "mul rmul", np.divide: "truediv rtruediv", np.floor_divide: "floordiv rfloordiv"}
_OPERATORS = {ufunc: [getattr(Uniform, f"__{x}__") for x in names.split()] for ufunc, names in _METHODS.items()}
"""For a uniform number on the left, and for one on the right."""


def _rounded(way: Callable[[Any], int], number: Any) -> float:
    return math.copysign(way(number), -1 if number < 0 else 1)  # a negative number that is rounded to 0 keeps its sign


_OTHER_UFUNCS: dict[str, Callable[..., Any]] = {
    **{way.__name__: functools.partial(_rounded, way) for way in (math.floor, math.ceil, math.trunc)},
    "rint": functools.partial(_rounded, round),
    "negative": Uniform.__neg__,
    "positive": Uniform.__pos__,
    "absolute": abs,
    "minimum": min,
    "maximum": max,
    "clip": lambda number, low, high: min(max(number, low), high),
}


class Uniforms(np.ndarray):
    """Stands for an array of floats. Its entries are objects: uniform numbers and floats, all of one numpy type."""

    def __array_finalize__(self, source: Any) -> None:
        if source is not None and self.dtype != object:  # as in `np.int32(self)`, whose result would keep this class
            _refuse()

    def _shown(self) -> Any:
        return _refuse() if type(real := floats(self, _sample(self).dtype.type)) is Uniforms else real

    def __repr__(self) -> str:
        return repr(self._shown())

    def __str__(self) -> str:
        return str(self._shown())

    def fill(self, value: Any) -> None:
        self[...] = value

    def __setitem__(self, where: Any, value: Any) -> None:
        super().__setitem__(where, _scalar(_objects(value, _sample(self).dtype.type)))

    def round(self, decimals: Any = 0, out: Any = None) -> Any:
        if out is not None:
            _refuse()
        return _scalar(floats(_each(lambda x: round(x, decimals), self), _sample(self).dtype.type))

    def astype(self, dtype: Any, *others: Any, **keywords: Any) -> Any:
        source = np.trunc(self) if np.dtype(dtype).kind in "iu" else self.view(np.ndarray)
        return source.astype(dtype, *others, **keywords)

    def _with_python_numbers(self) -> Any:
        return _each(lambda x: as_python_number(x) if type(x) is Uniform else float(x), self)

    def tolist(self) -> Any:
        return self._with_python_numbers().tolist()

    def item(self, *where: Any) -> Any:
        return self._with_python_numbers().item(*where)


def _on_plain_array(name: str) -> Callable[..., Any]:
    return lambda self, *arguments, **keywords: getattr(self.view(np.ndarray), name)(*arguments, **keywords)


for _name in ("argsort", "argmax", "argmin", "argpartition", "searchsorted", "nonzero"):  # they give positions
    setattr(Uniforms, _name, _on_plain_array(_name))
for _name in ("tobytes", "byteswap", "imag", "data"):  # they would show the objects
    setattr(Uniforms, _name, property(lambda self: _refuse()))


def _refuse() -> NoReturn:
    active_run("a drawn number").refuse(NO_EXACT_ANSWER)


def _each(function: Callable[[Any], Any], given: Any) -> Any:
    """A plain array of objects."""
    if type(given) is Uniform:
        return np.fromiter([function(given)], object).reshape(())
    given = _REAL["array"](given, None if isinstance(given, np.ndarray) else object)
    return np.fromiter(map(function, given.flat), object, given.size).reshape(given.shape)


def _objects(given: Any, kind: type) -> Any:
    def cast(entry: Any) -> Any:
        if type(entry) is Uniform:
            return entry._as(kind)
        return kind(entry) if isinstance(entry, int | float | np.integer | np.floating | np.bool_) else _refuse()

    return _each(cast, given)


def floats(given: Any, kind: type) -> Any:
    """As an array of that kind, which is a real one if no uniform number is left in it."""
    if Uniform not in map(type, (objects := _objects(given, kind)).flat):
        return objects.astype(kind)
    result = Uniforms(objects.shape, object)
    np.ndarray.__setitem__(result, ..., objects)
    return result


def _scalar(array: Any) -> Any:
    return array if array.ndim else array[()]


def _sample(given: Any) -> Any:
    """With real numbers in place of uniform ones, so that numpy itself can say which type is due."""
    if type(given) in _NESTED:
        return list(map(_sample, given))
    if isinstance(given, np.ndarray) and type(given) not in (np.ndarray, Uniforms):
        problem = f"a random number meets a {type(given).__name__}, whose rules exactvat does not follow"
        active_run("a drawn number").refuse(f"{problem}; use a plain array, as from np.asarray() or filled()")
    if isinstance(given, np.ndarray) and given.dtype == object:
        return _REAL["array"]([_sample(entry) for entry in given.flat]).reshape(given.shape)
    return given.kind(1) if type(given) is Uniform else given


def _on_entries(ufunc: Any, *entries: Any) -> Any:
    if Uniform not in map(type, entries):
        return ufunc(*entries)
    if methods := _OPERATORS.get(ufunc):
        return methods[0](*entries) if type(entries[0]) is Uniform else methods[1](*entries[::-1])
    return _OTHER_UFUNCS[ufunc.__name__](*entries) if ufunc.__name__ in _OTHER_UFUNCS else _refuse()


def _ufunc(self: Any, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    """It goes entry by entry, except against a table of thresholds, where one draw settles them all."""
    if method == "__call__" and not keywords and ufunc in _OPERATORS and type(self) is Uniform:
        side = inputs[0] is not self
        form = type(other := inputs[not side])
        if form is np.float64 or (form is np.ndarray and ufunc in _ORDERS and other.dtype.kind in "iuf"):
            return _OPERATORS[ufunc][side](self, other)
    if method == "__call__" and not keywords and ufunc in _ORDERS and type(inputs[1]) is float:  # the commonest
        return _scalar(_each(lambda entry: _on_entries(ufunc, entry, inputs[1]), self).astype(bool))
    (out,) = keywords.pop("out", [None])[:1]
    if ufunc.signature or ufunc.nout > 1 or method in ("at", "reduceat") or keywords.pop("where", True) is not True:
        _refuse()
    if out is not None and not isinstance(out, np.ndarray):
        _refuse()
    samples = list(map(_sample, inputs))
    kind = np.result_type(*(x if type(x) in (int, float) else _REAL["array"](x) for x in samples)).type
    if keywords.pop("dtype", None) is not None or not issubclass(kind, np.floating):
        _refuse()
    with np.errstate(all="ignore"):
        if (due := getattr(ufunc, method)(*samples, **keywords).dtype).kind not in "bf":
            _refuse()
    on_objects: Any = np.frompyfunc(functools.partial(_on_entries, ufunc), ufunc.nin, 1, identity=ufunc.identity)
    result = getattr(on_objects, method)(*(_objects(x, kind) for x in inputs), **keywords)
    result = _noted(floats(result, due.type)) if due.kind == "f" else _REAL["array"](result, due)
    if out is None:
        return _scalar(result)
    np.add(_sample(result), False, out=_sample(out).copy())  # it raises if numpy would not cast to that
    out[...] = result
    return out


def _function(self: Any, function: Any, types: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """numpy's own code runs on arrays of objects. A new one that it gives is made an array of floats again."""
    if function is np.empty_like:
        return function(_sample(self), *arguments[1:], **keywords)
    try:
        result = function._implementation(*(_as_array(x) if type(x) is Uniform else x for x in arguments), **keywords)
    except (AttributeError, ValueError, IndexError):  # it may not have happened to floats
        _refuse()
    if not isinstance(result, np.ndarray):
        return result
    plain = result.view(np.ndarray)
    if result.dtype != object:
        return plain if type(result) is Uniforms else result
    if any(np.may_share_memory(plain, x.view(np.ndarray)) for x in arguments if isinstance(x, np.ndarray)):
        return result
    if type(result) is Uniforms and {x.__class__ for x in result.flat} == {np.float32}:
        return floats(result, np.float32)
    samples = [_REAL["array"](_sample(x)) for x in (self, *arguments) if isinstance(x, np.ndarray | numbers.Number)]
    if type(result) not in (np.ndarray, Uniforms) or any(x.dtype in (np.float16, np.float32, object) for x in samples):
        _refuse()  # which type is due depends on the function
    return _noted(floats(result, np.float64))


for _class in (Uniform, Uniforms):
    _class.__array_ufunc__, _class.__array_function__ = _ufunc, _function  # type: ignore


def _noted(array: Any) -> Any:
    if type(array) is Uniforms and array.ndim:
        active_run("a drawn number").machine.remarks[DTYPE_REMARK] = None
    return array


def _holds_a_draw(given: Any) -> bool:
    if (form := type(given)) in _NESTED:
        forms = {*map(type, given)}
        return not forms <= {int, float} and any(map(_holds_a_draw, given))
    return form is Uniform or form is Uniforms


def _as_array(given: Any) -> Any:
    kind = _REAL["array"](_sample(given)).dtype.type
    return REAL if kind is np.object_ else _noted(floats(given, kind)) if issubclass(kind, np.floating) else _refuse()


def _array(copies: bool, run: Run, given: Any = None, *others: Any, **keywords: Any) -> Any:
    """With a dtype it is most often an observation, and numpy's own call of `float` is refused at the telling line."""
    if others or keywords or not _holds_a_draw(given):
        return REAL
    return given if not copies and type(given) is Uniforms else _as_array(given)


def _taking_a_list(name: str, run: Run, given: Any = None, *others: Any, **keywords: Any) -> Any:
    items = list(given.flat) if type(given) is np.ndarray and given.dtype == object else given
    if type(items) not in _NESTED or not _holds_a_draw(items) or (array := _as_array(given)) is REAL:
        return REAL
    return _REAL[name](array, *others, **keywords)


def patches() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    """numpy asks no method of the items of a list."""
    yield np, "array", functools.partial(_array, True)
    yield np, "asarray", functools.partial(_array, False)
    for name in _TAKING_LISTS:
        yield np, name, functools.partial(_taking_a_list, name)
