"""Model files: one module for each foreign format, and `load` and `save` for all of them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, located, quoted
from exactvat.model.base import Model
from exactvat.model.document import from_document, parse_json, to_document
from exactvat.model.files import FilePath, json_text, read_bytes, write_files
from exactvat.model.names import unknown_name
from exactvat.model.transducer import Transducer


def _read_native(data: bytes, strict: bool) -> Any:
    return from_document(parse_json(data))


def _read_pomdp(data: bytes, strict: bool) -> Model:
    from exactvat.formats.pomdp import read

    return Transducer.from_parts(read(data, strict))


READERS: dict[str, Callable[[bytes, bool], Model]] = {"json": _read_native, "pomdp": _read_pomdp}
SUFFIXES = {".json": "json", ".pomdp": "pomdp", ".mdp": "pomdp"}


def load(path: FilePath, *, format: str | None = None, strict: bool = False, ignore_rewards: bool = False) -> Any:
    """Read a model. The format, "json" or "pomdp", is by default taken from the file's suffix.

    Rounded decimals in a foreign format are repaired by the rounding rule and listed in `model.provenance.repairs`;
    `strict` refuses them instead. The native format is always strict.
    """
    data = read_bytes(path)
    with located(os.fspath(path)):
        if (format := format or SUFFIXES.get(Path(path).suffix.lower())) is None:
            raise InputError(f"the suffix {quoted(Path(path).suffix)} names no format; give --format json or pomdp")
        if format not in READERS:
            raise unknown_name("format", format, READERS)
        if not data or data.isspace():
            raise InputError("line 1: the file is empty")
        model = READERS[format](data, strict).read_from(Path(path).name, hashlib.sha256(data).hexdigest(), format)
    return model.without_rewards() if ignore_rewards else model


def save(model: Model, path: FilePath) -> None:
    """Write a model in the native format. The file is written whole or not at all."""
    write_files({path: model_text(model, path)})


def model_text(model: Model, path: FilePath) -> Iterator[str]:
    if (suffix := Path(path).suffix.lower()) not in ("", ".json"):
        raise InputError(f"{os.fspath(path)}: cannot write {quoted(suffix)} files; name it .json for the native format")
    return json_text(to_document(model))
