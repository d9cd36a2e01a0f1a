"""Unguessable identifiers, such as `uuid4()` and `token_hex()`, as fresh symbols.

The code needs real text, so the n-th identifier has fixed digits. Looking into those is refused, and in an output they
are replaced by a name that says only in which order the agent first saw them.
"""

from __future__ import annotations

import base64
import dis
import functools
import hashlib
import os
import re
import secrets
import sys
import uuid
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from exactvat.errors import InputError
from exactvat.model.execution.run import Run, active_run

FEWEST_BITS = 63
REMARK = "taking identifiers as opaque symbols"
_PROBLEM = "a random identifier is looked into or cut short; use it whole, or draw the part that you need by itself"
_SEEDING = {"Random", "RandomState", "SeedSequence", "default_rng", "seed"}
_FRAGMENT = 6
"""So many digits of an identifier in an output are taken as a piece of it."""


def _refuse(*_: object, **__: object) -> NoReturn:
    active_run("a random identifier").refuse(_PROBLEM)


def _opaque(base: type, methods: str) -> Any:
    """A subclass that can be stored, printed and tested for equality, but refuses these methods."""
    names = [*methods.split(), "__lt__", "__le__", "__gt__", "__ge__"]
    members = {"__slots__": (), "__module__": __name__, "__deepcopy__": lambda self, memo: self}
    return type(base.__name__, (base,), members | dict.fromkeys(names, _refuse))


_SEARCHES = "__getitem__ __iter__ __contains__ count find index rfind startswith endswith split"
OpaqueText, OpaqueBytes = _opaque(str, _SEARCHES), _opaque(bytes, f"{_SEARCHES} __bytes__")
OpaqueText.__str__ = lambda self: self
OpaqueBytes.hex = lambda self: OpaqueText(bytes.hex(self))
_OPERATORS = "add sub mul truediv floordiv mod divmod pow and or xor lshift rshift"
_OF_NUMBERS = "__float__ __neg__ __abs__ __invert__ __round__ bit_length bit_count to_bytes"
OpaqueNumber = _opaque(int, " ".join([_OF_NUMBERS, *(f"__{name}__ __r{name}__" for name in _OPERATORS.split())]))
OPAQUE_TYPES = OpaqueText, OpaqueBytes, OpaqueNumber


def _as_seed(number: int) -> int:
    """`int()` gives a plain number that nothing guards, so it may only be handed on, by code that seeds a generator."""
    frame = sys._getframe(1)
    steps = (step for step in dis.get_instructions(frame.f_code) if step.opname != "PRECALL")
    _, following, *_ = (step for step in steps if step.offset >= frame.f_lasti)
    if following.opname != "CALL" or _SEEDING.isdisjoint(frame.f_code.co_names):
        _refuse()
    return int.__int__(number)


OpaqueNumber.__int__ = _as_seed


class OpaqueUUID(uuid.UUID):
    __slots__ = ()
    version = 4

    def __str__(self) -> str:
        return OpaqueText(super().__str__())  # type: ignore[no-any-return]

    __int__ = _refuse

    def __repr__(self) -> str:
        return f"UUID('{self}')"

    @property
    def bytes(self) -> Any:
        return OpaqueBytes(int.to_bytes(self.int, 16))

    @property
    def hex(self) -> Any:
        return self.bytes.hex()


OpaqueUUID.__name__ = "UUID"  # error messages show it


def _issue(run: Run, bits: int, shape: Callable[[int], int] = int) -> int:
    held = run.machine.held
    digits = hashlib.shake_128(b"%d" % len(held.identifiers)).digest(bits // 8 + 1)
    number = shape(int.from_bytes(digits) % 2**bits | 2 ** (bits - 1))
    held.identifiers += ((number, bits),)
    run.machine.remarks[REMARK] = None
    return number


def below(run: Run, count: int) -> Any:
    """A whole number below `count`: a draw, or an identifier if it could not be guessed."""
    if not isinstance(count, int | np.integer) or count < 1:
        run.refuse("the size of this draw is no positive whole number")
    if count >= 2**FEWEST_BITS:
        return OpaqueNumber(_issue(run, count.bit_length() - 1))
    run.check_size("this draw", count)
    return run.choose(count)


def random_bytes(run: Run, nbytes: int | None = None) -> Any:
    nbytes = secrets.DEFAULT_ENTROPY if nbytes is None else nbytes
    data = int.to_bytes(number := below(run, 256**nbytes), nbytes)
    return OpaqueBytes(data) if isinstance(number, OpaqueNumber) else data


def _url_safe(run: Run, nbytes: int | None = None) -> Any:
    text = base64.urlsafe_b64encode(data := random_bytes(run, nbytes)).rstrip(b"=").decode()
    return OpaqueText(text) if isinstance(data, OpaqueBytes) else text


def _uuid4(run: Run) -> uuid.UUID:
    number = _issue(run, 128, lambda digits: uuid.UUID(int=digits, version=4).int)
    object.__setattr__(identifier := OpaqueUUID(int=number), "int", OpaqueNumber(number))
    return identifier


def is_unguessable(run: Run, seed: object) -> bool:
    """Whether it is an identifier, or has one in it."""
    if isinstance(seed, list | tuple):
        return any(is_unguessable(run, part) for part in seed)
    text = bytes.hex(seed) if isinstance(seed, bytes) else str(seed)
    return any(_spellings(*key)[0].search(text) for key in run.machine.held.identifiers)


@functools.lru_cache(maxsize=4096)
def _spellings(number: int, bits: int) -> tuple[re.Pattern[str], re.Pattern[str], dict[str, str]]:
    """What finds an identifier in text, what finds a piece of it, and how each spelling is told from the others."""
    data = number.to_bytes((bits + 7) // 8)
    forms = {data.hex(): "hex", str(number): "decimal", repr(data)[2:-1]: "bytes"}
    forms[base64.urlsafe_b64encode(data).rstrip(b"=").decode()] = "base64"
    forms |= {str(uuid.UUID(int=number)): ""} if bits == 128 else {}
    forms |= {text.upper(): f"{form} capitals".strip() for text, form in forms.items() if form in ("hex", "")}
    digits = [text for text, form in forms.items() if form in ("hex", "base64")]
    pieces = {text[i : i + _FRAGMENT] for text in digits for i in range(len(text) - _FRAGMENT + 1)}
    whole, piece = (re.compile("|".join(map(re.escape, texts))) for texts in (forms, sorted(pieces)))
    return whole, piece, forms


def masked(held: Any, text: str) -> str:
    """The text with each identifier named by the order in which the agent first saw it."""
    if len(text) < _FRAGMENT:
        return text
    found = [(match, i) for i, key in enumerate(held.identifiers) for match in _spellings(*key)[0].finditer(text)]
    for match, i in sorted(found, key=lambda pair: pair[0].start()):
        held.seen += (i,) * (i not in held.seen)
        form = _spellings(*held.identifiers[i])[2][match[0]]
        text = text.replace(match[0], f"<id {held.seen.index(i) + 1}{f' in {form}' * bool(form)}>")
    if any(_spellings(*key)[1].search(text) for key in held.identifiers):
        raise InputError(_PROBLEM)
    return text


def patches() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    yield uuid, "uuid4", _uuid4
    yield os, "urandom", random_bytes
    yield secrets, "token_bytes", random_bytes
    yield secrets, "token_hex", lambda run, nbytes=None: random_bytes(run, nbytes).hex()
    yield secrets, "token_urlsafe", _url_safe
    yield secrets, "randbits", lambda run, k: below(run, 2**k)
