"""For each type of object: what it holds, how to put that back, and how to make another like it."""

from __future__ import annotations

import array
import dataclasses
import datetime
import decimal
import functools
import gc
import io
import logging
import operator
import pathlib
import random
import re
import struct
import sys
import threading
import types
import typing
import uuid
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from exactvat.exact.numbers.weights import RationalFunction
from exactvat.model.base import Model
from exactvat.model.execution.draws.clock import UnknownTime
from exactvat.model.execution.draws.identifiers import OPAQUE_TYPES
from exactvat.model.execution.draws.numpy_draws import IDEAL_CLASSES
from exactvat.model.execution.draws.patches import DISPATCHERS
from exactvat.model.execution.run import is_trusted_class
from exactvat.model.values import Absent, is_native

MISSING: Any = type("Missing", (), {"__slots__": (), "__repr__": lambda _: "(none)"})()
"""What an empty cell or slot, or an absent name, holds."""


class UnreadableError(Exception):
    """An object keeps its state where it cannot be saved. Its arguments are that object, and perhaps its name."""


@dataclasses.dataclass(frozen=True, eq=False)
class Kind:
    arguments: Callable[[Any], Sequence[Any]]
    """The parts that never change, from which `make` gives a blank object."""
    make: Callable[..., Any]
    read: Callable[[Any], Sequence[Any]] | None = None
    """The parts that can change. Without any, the object is a value, and its identity does not matter."""
    write: Callable[[Any, list[Any]], object] = lambda thing, parts: None
    traversed: bool = False
    """Whether every change shows in its length, its keys and what the garbage collector finds in it."""
    has_attributes: bool = False
    """If so, its first changing part is its `__dict__`."""
    copies_parts: bool = False
    """Whether writing copies what is inside its parts, so that those must be written first."""


ATOM, CONSTANT = Kind(tuple, tuple), Kind(tuple, tuple)
"""A value without parts; and something that is only ever referred to, such as a class or a compiled pattern."""

_PLAIN_ATOMS = {type(None), bool, int, str, bytes, type(...), fmpq, fmpz, Fraction, RationalFunction}
_PRINTED_ATOMS = complex, range, decimal.Decimal, datetime.date, datetime.time, datetime.timedelta, pathlib.PurePath
_CONSTANTS: tuple[type, ...] = (
    *(type, types.ModuleType, types.CodeType, types.GenericAlias, types.UnionType, type(NotImplemented)),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.WrapperDescriptorType, types.MethodDescriptorType),
    *(types.ClassMethodDescriptorType, re.Pattern, re.Match, struct.Struct, datetime.tzinfo, logging.Logger),
    *(operator.itemgetter, operator.attrgetter, np.dtype, np.ufunc, type(np.sum), typing.TypeVar, type(MISSING)),
    *(UnknownTime, Model, *IDEAL_CLASSES.values(), dataclasses.Field),
)
_REAL_GENERATORS = np.random.BitGenerator, np.random.SeedSequence
"""Saving their state would take their numbers for certain ones."""


def atom_key(atom: Any) -> Any:
    """Equal only for atoms that no code can tell apart."""
    if (kind := type(atom)) in _PLAIN_ATOMS:
        return kind, atom
    if isinstance(atom, np.generic):
        return kind, atom.dtype, atom.tobytes()
    return kind, float.hex(atom) if kind is float else repr(atom)


def _nothing(thing: object) -> tuple[()]:
    return ()


def _unreadable(thing: object) -> Any:
    raise UnreadableError(thing)


def _refill(base: Any, add: str) -> Callable[[Any, list[Any]], None]:
    def write(thing: Any, parts: list[Any]) -> None:
        base.clear(thing)
        getattr(base, add)(thing, parts)

    return write


def _dictionary(base: Any) -> Kind:
    def write(thing: Any, parts: list[Any]) -> None:
        base.clear(thing)
        pairs = zip(parts[: len(parts) // 2], parts[len(parts) // 2 :], strict=True)
        if base is dict:
            dict.update(thing, pairs)
        for key, value in pairs:  # an ordered dictionary's own `update` would call a subclass's methods
            base.__setitem__(thing, key, value)

    return Kind(_nothing, base, functools.partial(_keys_and_values, base), write, traversed=base is dict)


def _keys_and_values(base: Any, thing: Any) -> list[Any]:
    return [*base.keys(thing), *base.values(thing)]


def _set_contents(cell: Any, parts: list[Any]) -> None:
    if parts[0] is not MISSING:
        cell.cell_contents = parts[0]
    else:
        del cell.cell_contents


def _read_cell(cell: Any) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return [MISSING]


def _write_function(function: Any, parts: list[Any]) -> None:
    function.__code__, function.__defaults__, function.__kwdefaults__, function.__dict__, function.__name__ = parts


def _make_partial(*state: Any) -> Any:
    """Calling `partial` would copy the keywords, which are filled in only later."""
    partial: Any = functools.partial(state[0])
    partial.__setstate__(state)
    return partial


def _write_default_dictionary(thing: Any, parts: list[Any]) -> None:
    thing.default_factory = parts[0]
    DICT.write(thing, parts[1:])


def _write_buffer(thing: Any, parts: list[Any]) -> None:
    thing[:] = array.array(thing.typecode, parts[0]) if isinstance(thing, array.array) else parts[0]


def _write_lock(lock: Any, parts: list[Any]) -> None:
    if lock.locked() != parts[0]:
        (lock.acquire if parts[0] else lock.release)()


def _write_array(thing: Any, parts: list[Any]) -> None:
    if (now := _read_array(thing))[2 : 3 + thing.ndim] != parts[2 : 3 + thing.ndim] or len(now) != len(parts):
        raise UnreadableError(thing)  # its shape or type was changed in place
    _set_writeable(thing, True)
    if thing.dtype.hasobject:
        for index, entry in zip(np.ndindex(thing.shape), parts[3 + thing.ndim :], strict=True):
            thing[index] = entry
    elif thing.size:
        thing[...] = np.frombuffer(parts[1], thing.dtype).reshape(thing.shape)
    thing.flags.writeable = parts[0]


def _set_writeable(thing: Any, is_writeable: bool) -> None:
    try:
        if thing.flags.writeable != is_writeable:
            thing.flags.writeable = is_writeable
    except ValueError:  # its memory is another object's, and locked
        raise UnreadableError(thing) from None


def _read_array(thing: Any) -> list[Any]:
    if thing.dtype.hasobject:
        return [thing.flags.writeable, None, thing.dtype.num, *thing.shape, *thing.flat]
    return [thing.flags.writeable, thing.tobytes(), thing.dtype.num, *thing.shape]


def _array_arguments(thing: Any) -> tuple[Any, ...]:
    if thing.base is not None and (type(thing.base).__name__ not in ("bytes", "PyCapsule") or not thing.flags.forc):
        raise UnreadableError(thing)  # a copy would not share its memory with that
    if thing.flags.forc:
        return thing.shape, thing.dtype, None, 0, None, "F" if thing.flags.fnc else "C"
    return thing.shape, thing.dtype, None, 0, thing.strides


def _view_arguments(view: Any) -> tuple[Any, ...]:
    if view.dtype.hasobject or not view.base.flags.forc:
        raise UnreadableError(view)
    return view.shape, view.dtype, view.base, view.ctypes.data - view.base.ctypes.data, view.strides


def _write_view(view: Any, parts: list[Any]) -> None:
    if [view.dtype.num, *view.shape] != parts[2:]:
        raise UnreadableError(view)
    _set_writeable(view, parts[0])


def _reduced_arguments(thing: Any) -> list[Any]:
    owner = thing
    while isinstance(owner, np.ndarray) and owner.base is not None:
        if sys.getrefcount(owner.base) > 2:  # a copy would not share its memory with whatever else has that
            raise UnreadableError(thing)
        owner = owner.base
    return _reduced(thing)[:2]


def _tensor_kind(torch: Any) -> Kind:
    def arguments(tensor: Any) -> tuple[Any, ...]:
        return (str(tensor.dtype)[6:], *tensor.shape) if tensor._base is None else _unreadable(tensor)

    def read(tensor: Any) -> list[Any]:
        if tensor.layout != torch.strided:  # a sparse one
            raise UnreadableError(tensor)
        return [tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()]

    def write(tensor: Any, parts: list[Any]) -> None:
        data = torch.from_numpy(np.frombuffer(parts[0], np.uint8).copy())
        tensor.detach().copy_(data.view(tensor.dtype).reshape(tensor.shape))

    return Kind(arguments, lambda dtype, *shape: torch.empty(shape, dtype=getattr(torch, dtype)), read, write)


def _reduced(thing: Any) -> list[Any]:
    """How a type from C says that it can be made again: a function, its arguments, and a state to set."""
    if type(thing).__module__ == "itertools":  # newer Pythons no longer say
        raise UnreadableError(thing)
    try:
        parts: list[Any] = list(thing.__reduce_ex__(4))
    except (TypeError, ValueError, RuntimeError):
        raise UnreadableError(thing) from None
    function, arguments, state, *items = parts + [None] * (3 - len(parts))
    if any(items) or not callable(function):
        raise UnreadableError(thing)
    if function.__name__.startswith("__pyx_unpickle"):  # Cython puts a simple state among the arguments
        return [function, (*arguments[:2], None), arguments[2] if state is None else state]
    return [function, arguments, state]


def _write_reduced(thing: Any, parts: list[Any]) -> None:
    try:
        if parts[2] is not None:
            thing.__setstate__(parts[2])
        is_put_back = bool(_reduced(thing)[:2] == parts[:2])
    except (AttributeError, ValueError):  # it takes no state, or has arrays among its arguments
        is_put_back = False
    if not is_put_back:
        raise UnreadableError(thing)


ARRAY = Kind(_array_arguments, np.ndarray, _read_array, _write_array)
VIEW = Kind(_view_arguments, np.ndarray, lambda x: [x.flags.writeable, x.base, x.dtype.num, *x.shape], _write_view)
_REDUCED = Kind(_reduced_arguments, lambda function, arguments: function(*arguments), _reduced, _write_reduced)
UNREADABLE = Kind(_unreadable, _unreadable)
_BOUND = Kind(lambda x: (x.__self__, x.__name__), getattr)
_DISPATCHING_CODE = typing.cast(Any, functools.singledispatch(len)).__code__
_SINGLE_DISPATCH = Kind(lambda x: list(x.registry.values()), _unreadable)
"""Its cache only repeats its registry, which no run may change."""
_NO_PARTS = Kind(_nothing, object, _nothing, traversed=True)
DICT, SET = _dictionary(dict), Kind(_nothing, set, lambda x: list(set.__iter__(x)), _refill(set, "update"), True)
FUNCTION = Kind(
    lambda x: (x.__code__, x.__globals__, x.__name__, None, x.__closure__),
    types.FunctionType,
    operator.attrgetter("__code__", "__defaults__", "__kwdefaults__", "__dict__", "__name__"),
    _write_function,
    traversed=True,
)
_KINDS: dict[type, Kind] = {
    object: _NO_PARTS,
    list: Kind(_nothing, list, list.copy, _refill(list, "extend"), traversed=True),
    dict: DICT,
    set: SET,
    OrderedDict: _dictionary(OrderedDict),
    defaultdict: Kind(
        _nothing,
        defaultdict,
        lambda x: [x.default_factory, *_keys_and_values(dict, x)],
        _write_default_dictionary,
        True,
    ),
    deque: Kind(lambda x: ((), x.maxlen), deque, lambda x: list(deque.__iter__(x)), _refill(deque, "extend"), True),
    bytearray: Kind(_nothing, bytearray, lambda x: [bytes(x)], _write_buffer),
    array.array: Kind(lambda x: [x.typecode], array.array, lambda x: [x.tobytes()], _write_buffer),
    tuple: Kind(lambda x: x, lambda *items: items),
    frozenset: Kind(list, lambda *items: frozenset(items)),
    slice: Kind(lambda x: (x.start, x.stop, x.step), slice),
    types.FunctionType: FUNCTION,
    types.CellType: Kind(_nothing, types.CellType, _read_cell, _set_contents, traversed=True),
    types.MethodType: Kind(lambda x: (x.__func__, x.__self__), types.MethodType),
    types.MethodWrapperType: _BOUND,
    types.MappingProxyType: Kind(gc.get_referents, types.MappingProxyType),
    property: Kind(lambda x: (x.fget, x.fset, x.fdel), property),
    **{wrapper: Kind(lambda x: [x.__func__], wrapper) for wrapper in (classmethod, staticmethod)},
    functools.partial: Kind(lambda x: (x.func, x.args, x.keywords, vars(x)), _make_partial),
    **dict.fromkeys((weakref.ref, *weakref.ProxyTypes), UNREADABLE),  # saving its object would keep that alive
    **dict.fromkeys((np.void, np.record), UNREADABLE),  # a row of a structured array is a view of it
    type(threading.Lock()): Kind(_nothing, threading.Lock, lambda x: [x.locked()], _write_lock),
    type(threading.RLock()): Kind(_nothing, threading.RLock, lambda x: _unreadable(x) if x._is_owned() else ()),
}


def kind_of(thing: Any) -> Kind:
    kind: Any = type(thing)
    if kind is np.ndarray:
        return VIEW if type(thing.base) is np.ndarray else ARRAY
    if kind is types.FunctionType and thing in DISPATCHERS:
        return CONSTANT
    if kind is types.FunctionType and thing.__code__ is _DISPATCHING_CODE:
        return _SINGLE_DISPATCH
    if kind is types.BuiltinFunctionType:
        return CONSTANT if issubclass(type(thing.__self__), types.ModuleType | type | None) else _BOUND
    return _kind_of_class(kind)


@functools.lru_cache(maxsize=4096)
def _kind_of_class(kind: type) -> Kind:
    sympy, torch = sys.modules.get("sympy"), sys.modules.get("torch")
    if kind in _KINDS:
        return _KINDS[kind]
    if kind in _PLAIN_ATOMS or kind is float or kind in OPAQUE_TYPES or issubclass(kind, np.generic | uuid.UUID):
        return ATOM
    if issubclass(kind, _PRINTED_ATOMS) and not is_trusted_class(kind):  # it may hold more than it prints
        return dataclasses.replace(instance_kind(kind), arguments=_unreadable)
    if issubclass(kind, _PRINTED_ATOMS) or (sympy and issubclass(kind, sympy.Basic)):
        return ATOM
    if issubclass(kind, _CONSTANTS) or kind.__module__ == "typing" or kind.__name__ in _LIBRARY_CONSTANTS:
        return CONSTANT
    if issubclass(kind, _REAL_GENERATORS):
        return UNREADABLE
    if torch and issubclass(kind, torch.Tensor):
        return _tensor_kind(torch)
    return _frozen_kind(kind) if _is_frozen_value(kind) else instance_kind(kind)


_LIBRARY_CONSTANTS = {"cython_function_or_method", "fused_cython_function", "_tuplegetter", "_abc_data", "PyCapsule"}
_LIBRARY_CONSTANTS |= {"_MISSING_TYPE", "_HAS_DEFAULT_FACTORY_CLASS", "_DataclassParams", "dtype", "device"}


def instance_kind(kind: Any) -> Kind:
    """An instance is its class, its `__dict__`, its slots, and whatever its nearest base from C holds."""
    native: Any = next(base for base in kind.__mro__ if base in _KINDS or is_native(base))
    slots = [slot for base in kind.__mro__ if "__slots__" in vars(base) for slot in _own_slots(base)]
    has_dictionary = bool(kind.__dictoffset__) and native is not types.FunctionType
    core, of_this_class = _core(kind, native), attributes_getter(kind)
    if core.read is None and not slots and not has_dictionary:
        return core

    def attributes(thing: Any) -> Any:
        return of_this_class(thing) if type(thing) is kind else attributes_getter(type(thing))(thing)

    def read(thing: Any) -> list[Any]:
        own = [attributes(thing) if has_dictionary else None, type(thing)]
        return [*own, *(_slot_value(slot, thing) for slot in slots), *(core.read(thing) if core.read else ())]

    def write(thing: Any, parts: list[Any]) -> None:
        if has_dictionary and attributes(thing) is not parts[0]:
            _set_dictionary(thing, parts[0])
        if type(thing) is not parts[1]:
            _set_class(thing, parts[1])
        for slot, value in zip(slots, parts[2:], strict=False):
            if value is not MISSING:
                slot.__set__(thing, value)
            elif _slot_value(slot, thing) is not MISSING:
                slot.__delete__(thing)
        core.write(thing, parts[2 + len(slots) :])

    def read_plain(thing: Any) -> tuple[Any, ...]:
        return (of_this_class(thing), kind) if type(thing) is kind else (attributes(thing), type(thing))

    is_plain = core.read is _nothing and has_dictionary and not slots and not has_own_lookup(kind)
    # A copy that is thrown away would run its `__del__`.
    arguments = _unreadable if hasattr(kind, "__del__") and not issubclass(kind, io.IOBase) else core.arguments
    copies = core is _REDUCED or native is types.SimpleNamespace
    return Kind(arguments, core.make, read_plain if is_plain else read, write, is_plain, has_dictionary, copies)


def class_entry(kind: type, name: str) -> Any:
    """What the class or its nearest base has under this name, leaving traps aside."""
    entries = [vars(base).get(name, MISSING) for base in kind.__mro__]
    entries = [getattr(x, "hidden", MISSING) if issubclass(type(x), Absent) else x for x in entries]
    return next((x for x in entries if x is not MISSING), MISSING)


def attributes_getter(kind: type) -> Callable[[Any], Any]:
    """As `vars` for its objects, but no trap hears of it."""
    return getattr(class_entry(kind, "__dict__"), "__get__", vars)


def has_own_lookup(kind: Any) -> bool:
    return kind.__getattribute__ is not object.__getattribute__


def _core(kind: Any, native: Any) -> Kind:
    if native is object or issubclass(kind, random.Random) or native is types.SimpleNamespace:
        # A compiled class without fields of its own can still be made only by its own `__new__`.
        maker: Any = next(x for x in kind.__mro__ if isinstance(vars(x).get("__new__"), types.BuiltinFunctionType))
        return Kind(_nothing, lambda: maker.__new__(kind), _nothing)  # an ideal generator has no state of its own
    if native in (tuple, frozenset):
        return Kind(lambda x: list(native.__iter__(x)), lambda *items: native.__new__(kind, items))
    if native in (int, float, str, bytes):
        return Kind(lambda x: native.__getnewargs__(x), lambda value: native.__new__(kind, value))
    if issubclass(native, BaseException):
        return _exception_core(kind, native)
    if native in (list, dict, set, OrderedDict, defaultdict, deque):

        def make(*arguments: Any) -> Any:
            native.__init__(thing := native.__new__(kind), *arguments)
            return thing

        return dataclasses.replace(_KINDS[native], make=make)
    if native in _KINDS and _KINDS[native].read is None:
        return dataclasses.replace(_KINDS[native], make=_unreadable)
    return _REDUCED


def _exception_core(kind: Any, native: Any) -> Kind:
    fields = [vars(BaseException)[name] for name in ("args", "__context__", "__cause__")]
    fields += (slot for base in native.__mro__ for slot in _own_slots(base))  # setting a cause changes one of these

    def write(thing: Any, parts: list[Any]) -> None:
        for field, value in zip(fields, parts, strict=True):
            if field.__get__(thing) is value:
                continue
            if value is None and field.__objclass__ is OSError:  # it prints a None that was set, but not an unset one
                field.__delete__(thing)
            else:
                field.__set__(thing, value)

    if issubclass(native, BaseExceptionGroup):
        return UNREADABLE
    return Kind(_nothing, lambda: native.__new__(kind), lambda x: [field.__get__(x) for field in fields], write)


def _set_class(thing: Any, kind: type) -> None:
    try:
        object.__setattr__(thing, "__class__", kind)
    except TypeError:  # a type from C was made again as another
        raise UnreadableError(thing) from None


def _set_dictionary(thing: Any, attributes: dict[str, Any]) -> None:
    try:
        object.__setattr__(thing, "__dict__", attributes)
    except AttributeError:  # a simple namespace keeps its own, so it gets a copy once that is filled
        vars(thing).update(attributes)


def _own_slots(base: type) -> list[Any]:
    return [
        x for x in vars(base).values() if issubclass(type(x), types.MemberDescriptorType) and x.__objclass__ is base
    ]


def _slot_value(slot: Any, thing: Any) -> Any:
    try:
        return slot.__get__(thing)
    except AttributeError:
        return MISSING


def _is_frozen_value(kind: Any) -> bool:
    options = getattr(kind, "__dataclass_params__", None)
    caches = any(issubclass(type(x), functools.cached_property) for base in kind.__mro__ for x in vars(base).values())
    is_plain = "__dataclass_params__" in vars(kind) and not any(map(is_native, kind.__mro__[:-1]))
    return bool(options and options.frozen and options.eq and is_plain and not caches)


FROZEN_KINDS: weakref.WeakSet[Kind] = weakref.WeakSet()


def _frozen_kind(kind: Any) -> Kind:
    def arguments(thing: Any) -> list[Any]:
        names = dict.fromkeys([*(field.name for field in dataclasses.fields(kind)), *getattr(thing, "__dict__", ())])
        return [part for name in names if hasattr(thing, name) for part in (name, getattr(thing, name))]

    def make(*parts: Any) -> Any:
        thing = object.__new__(kind)
        for name, value in zip(parts[::2], parts[1::2], strict=True):
            object.__setattr__(thing, name, value)
        return thing

    FROZEN_KINDS.add(frozen := Kind(arguments, make))
    return frozen
