"""Names for Python values. They come from the contents, because a print may be shortened, rounded or in any order."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import functools
import hashlib
import inspect
import itertools
import numbers
import pathlib
import sys
import types
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from exactvat.errors import InputError, abridged, quoted
from exactvat.exact.numbers.weights import LongFraction
from exactvat.wording import in_full

LONGEST_NAME = 120
_WHOLLY_PRINTED = numbers.Number, datetime.date, datetime.time, datetime.timedelta, pathlib.PurePath, uuid.UUID, range
_AS_PLAIN: dict[type, Any] = {str: str.__str__, int: int.__int__, float: float.__float__, bytes: bytes.__bytes__}


class HasNoValue:
    """Something that stands in for a value which is not known."""

    __slots__ = ()

    def _problem(self) -> str:
        raise NotImplementedError


class Absent:
    """On a class, it marks an attribute that objects may have been relieved of. Asking for that brings it back."""


class Group(NamedTuple):
    """A container or an object: its parts, each with the label that is written before it."""

    opening: str
    labels: tuple[str, ...] | None
    parts: tuple[Contents, ...]
    closing: str


class Grid(NamedTuple):
    """An array or a tensor of plain numbers."""

    kind: str
    entries: Any


Contents: TypeAlias = str | Group | Grid
"""A scalar is held as Python would write it."""


@dataclasses.dataclass(frozen=True, slots=True)
class Value:
    name: str
    """What a file calls it. The number 200 and the text "200" have the same."""
    exact_name: str
    """It is the same only for equal values of the same type. It is empty for a mere label."""
    contents: Contents = dataclasses.field(compare=False)


def value_of(thing: object, masked: Callable[[str], str] | None = None) -> Value:
    """`masked` rewrites the text of each scalar, in the order in which they are met.

    >>> value_of((np.int64(1), {8, 0})).name, value_of("200").name, value_of("200").exact_name
    ('(1, {0, 8})', '200', "'200'")
    """
    if type(thing) is Value:
        return thing if masked is None else _masked(thing, masked)
    if type(thing) in (str, int) and masked is None:
        return _scalar(thing)
    try:
        contents = _contents(thing, masked or str)
    except RecursionError:
        raise InputError(f"a {type(thing).__name__} that contains itself cannot be compared by value") from None
    exact = _exact_name(contents)
    name = _plain_name(thing, contents)
    return Value(exact if name is None else masked(name) if masked else name, exact, contents)


def _masked(value: Value, masked: Callable[[str], str]) -> Value:
    exact = _exact_name(text := masked(written(value.contents)))
    return Value(exact if value.name == value.exact_name else masked(value.name), exact, text)


@functools.lru_cache(maxsize=4096)
def _scalar(thing: str | int) -> Value:
    return Value(str(thing), _exact_name(repr(thing)), repr(thing))


def name_of(thing: object) -> str:
    return thing if type(thing) is str else value_of(thing).name


def _plain_name(thing: Any, contents: Contents) -> str | None:
    """The print of a scalar, or of an object that only wraps one: those lose nothing."""
    if isinstance(contents, str):
        scalar = thing.item() if hasattr(thing, "detach") else thing
        return "0.0" if contents == "0.0" else str.__str__(in_full(scalar) if type(scalar) is Fraction else str(scalar))
    wraps_text = isinstance(contents, Group) and len(contents.parts) == 1 and contents.opening[0].isalpha()
    if wraps_text and not isinstance(thing, np.ndarray) and contents.parts == (repr(text := str(thing)),):  # type: ignore
        return text if not isinstance(thing, BaseException) else None
    return None


def _exact_name(contents: Contents) -> str:
    """All of it if that is short. Else an outline, and a hash of all of it."""
    if len(text := written(contents)) <= LONGEST_NAME:
        return text
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
    return f"{abridged(written(_outline(contents)), LONGEST_NAME - 34)} #{digest}"


def _outline(contents: Contents) -> Contents:
    if isinstance(contents, Group):
        return contents._replace(parts=tuple(map(_outline, contents.parts)))
    if isinstance(contents, Grid) and contents.entries.size > 8:
        return f"{contents.kind}({'×'.join(map(str, contents.entries.shape))})"
    return contents


def _contents(thing: Any, masked: Callable[[str], str]) -> Contents:
    def group(opening: str, parts: Iterable[Any], closing: str) -> Group:
        return Group(opening, None, tuple([_contents(part, masked) for part in parts]), closing)

    def labelled(opening: str, pairs: Iterable[tuple[str, Contents]], closing: str) -> Group:
        labels, parts = tuple(zip(*pairs, strict=True)) or ((), ())
        return Group(opening, labels, parts, closing)

    kind = type(thing)
    if thing is None or kind in (str, int, bool, bytes):
        return masked(repr(thing))
    if issubclass(kind, HasNoValue):
        raise InputError(thing._problem())
    if kind is float:
        return repr(thing + 0.0)  # -0.0 equals 0.0
    if kind is tuple or kind is list:
        return group("(", thing, ",)" if len(thing) == 1 else ")") if kind is tuple else group("[", thing, "]")
    if isinstance(thing, np.ndarray) or (hasattr(thing, "detach") and hasattr(thing, "shape")):
        return _array(thing, masked)
    if isinstance(thing, Mapping):
        pairs = [(f"{written(_contents(key, masked))}: ", _contents(x, masked)) for key, x in thing.items()]
        return labelled("{", sorted(pairs, key=lambda pair: pair[0]), "}")
    if isinstance(thing, Set):
        members = sorted((written(_contents(member, masked)) for member in thing), key=lambda x: (len(x), x))
        return Group("{" if members else "set(", None, tuple(members), "}" if members else ")")
    if (scalar := _scalar_contents(thing, masked)) is not None:
        return scalar
    if isinstance(thing, deque):
        return group("deque([", thing, "])")
    fields = ((f"{name}=" if name else "", _contents(part, masked)) for name, part in _fields(thing))
    return labelled(f"{kind.__name__}(", fields, ")")


def _scalar_contents(thing: Any, masked: Callable[[str], str]) -> Contents | None:
    if isinstance(thing, np.generic) and not isinstance(thing, np.datetime64 | np.timedelta64 | np.longdouble):
        return _contents(thing.item(), masked)
    for plain, convert in _AS_PLAIN.items():
        if issubclass(type(thing), plain):
            return _contents(convert(thing), masked)
    if isinstance(thing, enum.Enum):
        return f"<{type(thing).__name__}.{thing.name}: {written(_contents(thing.value, masked))}>"
    if isinstance(thing, type):
        return f"<class {thing.__name__}>"
    if isinstance(thing, Decimal):
        return f"Decimal({thing.as_integer_ratio() if thing.is_finite() else thing})"
    if type(thing) in (Fraction, LongFraction):
        return masked(repr(LongFraction(thing)))
    sympy = sys.modules.get("sympy")
    if isinstance(thing, (*_WHOLLY_PRINTED, np.generic)):
        return masked(repr(thing))
    return str(sympy.srepr(thing)) if sympy and isinstance(thing, sympy.Basic) else None


def _array(thing: Any, masked: Callable[[str], str]) -> Contents:
    kind = "array" if isinstance(thing, np.ndarray) else "tensor"
    if kind == "tensor":
        thing = thing.detach().cpu().to_dense().resolve_conj()
        thing = (thing.double() if thing.is_floating_point() else thing).numpy()  # numpy has no bfloat16
    if thing.ndim == 0:
        return _contents(thing[()], masked)
    if type(thing) is np.ndarray and thing.dtype.kind in "biuf" and thing.size:
        return Grid(kind, thing + 0 if thing.dtype.kind == "f" else thing.copy())
    entries = thing.astype(str) if thing.dtype.kind in "mM" else thing
    shape = [("shape=", str(thing.shape))] * (not thing.size)
    names = [("fields=", str(thing.dtype.names))] * bool(thing.dtype.names)
    labels, parts = zip(("", _contents(entries.tolist(), masked)), *shape, *names, strict=True)
    return Group(f"{kind}(", labels, parts, ")")


def _fields(thing: Any) -> Iterator[tuple[str, Any]]:
    """All that an object holds, whatever its own `==` and `repr` leave out."""
    kind = type(thing)
    if isinstance(thing, tuple | list):
        yield from zip(getattr(kind, "_fields", itertools.repeat("")), thing, strict=False)
    elif isinstance(thing, BaseException):
        yield from (("", argument) for argument in thing.args)
    elif kind is object or inspect.isroutine(thing) or isinstance(thing, Iterator):
        raise _has_no_value(thing)
    elif any(is_native(base) for base in kind.__mro__[:-1]):
        try:
            _, *parts = thing.__reduce_ex__(4)  # a native type says here what it takes to make the object again
        except (TypeError, ValueError) as error:
            raise _has_no_value(thing) from error
        yield from (("", list(part) if isinstance(part, Iterator) else part) for part in parts if part is not None)
        return
    own = (vars(base) for base in kind.__mro__ if "__slots__" in vars(base))
    slots = (x for names in own for x in names.values() if isinstance(x, types.MemberDescriptorType))
    held = {slot.__name__: getattr(thing, slot.__name__) for slot in slots if _is_slot_in_use(slot, thing)}
    for name in [name for base in kind.__mro__ for name, x in vars(base).items() if isinstance(x, Absent)]:
        hasattr(thing, name)
    held |= getattr(thing, "__dict__", {})
    order = {name: i for i, name in enumerate(getattr(kind, "__dataclass_fields__", ()))}
    for name in sorted(held, key=lambda name: (order.get(name, len(order)), name)):
        if not isinstance(getattr(kind, name, None), functools.cached_property):
            yield name, held[name]


def is_native(kind: type) -> bool:
    """Whether it keeps data where Python cannot look. A class statement gives a type `__dict__` or `__slots__`."""
    own = vars(kind)
    adds_data = kind.__basicsize__ > max((base.__basicsize__ for base in kind.__bases__), default=kind.__basicsize__)
    return adds_data and not ("__module__" in own and {"__dict__", "__slots__", "__weakref__"} & own.keys())


def _is_slot_in_use(slot: Any, thing: object) -> bool:
    return not slot.__name__.startswith("__") and hasattr(thing, slot.__name__)


def _has_no_value(thing: object) -> InputError:
    return InputError(f"{quoted(thing)} has no contents to compare; use text, numbers or containers of them")


def written(contents: Contents) -> str:
    if isinstance(contents, str):
        return contents
    if isinstance(contents, Grid):
        return f"{contents.kind}({contents.entries.tolist()})"
    parts = list(map(written, contents.parts))
    if contents.labels:
        parts = list(map(str.__add__, contents.labels, parts))
    return f"{contents.opening}{', '.join(parts)}{contents.closing}"


def distinct_names(values: Iterable[Value]) -> dict[Value, str]:
    """Each value's plain name or, where unequal values share one, its exact name."""
    names = {value: value.name for value in values}
    while True:
        counts = Counter(names.values())
        clashing = [value for value, name in names.items() if counts[name] > 1 and name != value.exact_name]
        if not clashing:
            return _numbered_apart(names)
        names.update({value: value.exact_name for value in clashing})


def state_name(state: object) -> str:
    """Its print, unless that is long, has an address in it, or has an order that can change from run to run."""
    text = str(state)
    if type(state) is str or (len(text) <= LONGEST_NAME and not any(x in text for x in (" at 0x", "{", "\n", "..."))):
        return text
    try:
        return name_of(state)
    except InputError:
        return type(state).__name__


def names_apart(names: Sequence[str]) -> list[str]:
    """For states that are known to differ: a name that is taken already gets a number."""
    return list(names if len(set(names)) == len(names) else _numbered_apart(dict(enumerate(names))).values())


def _numbered_apart(names: dict[Any, str]) -> dict[Any, str]:
    taken, uses = set(names.values()), Counter[str]()
    for key, name in names.items():
        uses[name] += 1
        if uses[name] > 1:
            while (fresh := f"{name} #{uses[name]}") in taken:
                uses[name] += 1
            names[key] = fresh
            taken.add(fresh)
    return names


def differences(left: Contents, right: Contents, place: str = "") -> Iterator[tuple[str, str, str]]:
    """Each place at which two values differ, with what each has there.

    >>> list(differences(value_of({"image": np.eye(2)}).contents, value_of({"image": np.tri(2)}).contents))
    [("['image'][1, 0]", '0.0', '1.0')]
    """
    if isinstance(left, Grid) and isinstance(right, Grid) and _layout(left) == _layout(right):
        ours, theirs = left.entries, right.entries
        for index in np.argwhere((ours != theirs) & ((ours == ours) | (theirs == theirs))).tolist():
            yield f"{place}{index}", repr(ours[*index].item()), repr(theirs[*index].item())
    elif isinstance(left, Group) and isinstance(right, Group) and left.opening == right.opening:
        ours, theirs = _by_place(left), _by_place(right)
        for step in ours | theirs:
            yield from differences(ours.get(step, "(nothing)"), theirs.get(step, "(nothing)"), place + step)
    elif written(left) != written(right):
        yield place, abridged(written(left)), abridged(written(right))


def _layout(grid: Grid) -> tuple[object, ...]:
    return grid.kind, grid.entries.shape, grid.entries.dtype.kind.replace("u", "i")


def _by_place(group: Group) -> dict[str, Contents]:
    def place(position: int, label: str) -> str:
        return f".{label[:-1]}" if label.endswith("=") else f"[{label[:-2] or position}]"

    labels = group.labels or [""] * len(group.parts)
    return {place(i, label): part for i, (label, part) in enumerate(zip(labels, group.parts, strict=True))}
