"""The suite file: the models, and the claims with their expected verdicts. `docs/audits.md` specifies it."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactvat.certificate.checker import PLAIN_NUMBER
from exactvat.errors import InputError, abridged, located, quoted
from exactvat.exact.numbers.expressions import MAX_DEPTH
from exactvat.model.names import numbered, unknown_name
from exactvat.model.native.files import FilePath, read_bytes
from exactvat.sources.common.limits import bounded_nesting

_TYPES = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list", dict: "a table"}
Types = Mapping[str, tuple[type, ...]]
_MAX_NUMBER_LENGTH = 1_000
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")
"""tomllib's memory grows with the square of a dotted key's length."""


class Decimal(str):
    """A TOML float, which stays text so that no float ever holds it."""


@dataclass(frozen=True)
class Claim:
    """As written. It is validated when it runs, so that a mistake in it does not stop the others."""

    name: str
    table: dict[str, Any]

    @property
    def models(self) -> list[str]:
        names = self.table.get("models", [])
        return [str(name) for name in (names if isinstance(names, list) else [names])]

    @property
    def size(self) -> int | str | None:
        """If the claim is that a construction has so many states."""
        return states if isinstance(states := self.table.get("states"), int | str) else None


@dataclass(frozen=True)
class Suite:
    title: str
    data: bytes
    folder: Path
    models: dict[str, Any]
    claims: list[Claim]


def read_suite(path: FilePath) -> Suite:
    data = read_bytes(path)
    with located(os.fspath(path)), bounded_nesting():
        document = _parsed(data)
        check_types(document, {"title": (str,), "models": (dict,), "claims": (list,)})
        if not document.get("claims"):
            raise InputError("there are no claims; begin each with the line [[claims]]")
        claims = [_claim(number, table) for number, table in enumerate(document["claims"], 1)]
        numbered([claim.name for claim in claims], "claim")
    return Suite(document.get("title", Path(path).stem), data, Path(path).parent, document.get("models", {}), claims)


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start}: not UTF-8, which a TOML file must be") from None
    if key := _LONG_KEY.search(text):
        line = 1 + text.count("\n", 0, key.start())
        raise InputError(f"line {line}: a key has more than {MAX_DEPTH} dotted parts")
    try:
        document = tomllib.loads(text, parse_float=lambda text: Decimal(text.replace("_", "").removeprefix("+")))
    except ValueError as error:
        raise InputError(f"not TOML: {error}") from None
    _check_sizes(document, [])
    return document


def _check_sizes(value: object, keys: list[object]) -> None:
    """Later steps print and pickle every value, even those of a broken claim."""
    if len(keys) > MAX_DEPTH:
        raise InputError(f"{quoted(keys[0])}: brackets are nested too deeply")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InputError(f"{abridged('.'.join(map(str, keys)))}: a whole number in TOML has at most 64 bits")
    for key, item in (
        value.items() if isinstance(value, dict) else enumerate(value, 1) if isinstance(value, list) else ()
    ):
        _check_sizes(item, [*keys, key])


def _claim(number: int, table: object) -> Claim:
    if not isinstance(table, dict):
        raise InputError(f"claim {number}: expected a table under [[claims]], found {quoted(table)}")
    return Claim(str(table.get("name", f"claim {number}")), table)


def check_number(key: str, value: object) -> None:
    """The checker compares it with the certificate's, and reads no expressions."""
    if len(str(value)) > _MAX_NUMBER_LENGTH or not re.fullmatch(f"-?({PLAIN_NUMBER})", str(value)):
        raise InputError(f"{key}: expected a decimal or a fraction, found {quoted(value)}")


def check_types(table: Mapping[str, Any], types: Types) -> None:
    for key, value in table.items():
        if key not in types:
            raise unknown_name("key", key, types)
        if type(value) not in types[key]:
            expected = " or ".join(_TYPES[kind] for kind in types[key] if kind in _TYPES)
            raise InputError(f"{key}: expected {expected}, found {value if type(value) is Decimal else quoted(value)}")
