"""Model sources: one module for each foreign format, and `load` and `save` for all of them."""

from __future__ import annotations

import hashlib
import importlib
import os
import threading
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.expressions import one_file
from exactvat.model.base import Model, checked_model
from exactvat.model.names import unknown_name
from exactvat.model.native.document import from_bytes, streamed_document
from exactvat.model.native.files import Content, FilePath, encoded, json_text, read_bytes, write_files
from exactvat.model.transducer import ordinary
from exactvat.sources.common.limits import bounded_nesting
from exactvat.sources.options import STORM_MEMORY, Reading
from exactvat.wording import option, option_name

GYM = "gym:"
READERS = {name: f"{name}.reader" for name in ("pomdp", "drn", "dot")}
READERS |= {"prism": "prism.storm", "jani": "prism.storm", "npz": "arrays.npz"}
READERS |= {f"dot-{kind}": "dot.reader" for kind in ("mealy", "moore", "dfa", "mdp", "smm", "mc")}
SUFFIXES = {name: name for name in ("json", "pomdp", "drn", "prism", "jani", "npz", "dot")}
SUFFIXES |= {"mdp": "pomdp", "pm": "prism", "nm": "prism", "sm": "prism", "gv": "dot"}
COMPRESSIONS = {"gz": "gzip", "xz": "lzma", "bz2": "bz2"}


def load(
    path: FilePath,
    *,
    format: str | None = None,
    strict: bool = False,
    ignore_rewards: bool = False,
    no_first_observation: bool = False,
    observe: str | None = None,
    number_choices: bool = False,
    reward: str | None = None,
    time_limit: bool = False,
    set: Mapping[str, Any] | None = None,
    storm_memory: int = STORM_MEMORY,
) -> Any:
    """Read a model from a file, or from "gym:ID". The keywords are the commands' options of the same names.

    Rounded decimals in a foreign format are repaired by the rounding rule and listed in `model.provenance.repairs`;
    `strict` refuses them instead. The native format is always strict.
    """
    reading = Reading(
        format,
        strict,
        ignore_rewards,
        no_first_observation,
        observe,
        number_choices,
        reward,
        time_limit,
        set or {},
        storm_memory,
    )
    model = read(path, reading)
    check_all_set(reading, [model])
    return model


def check_all_set(reading: Reading, models: list[Model]) -> None:
    known = [name for model in models for name in (*dict(model.provenance.fixed), *model.parameters)]
    for name in reading.set:
        if name not in known:
            raise InputError(f"{option_name('set')}: {unknown_name('parameter', name, known)}")


def digest(path: FilePath) -> str:
    return hashlib.sha256(_source_bytes(path)).hexdigest()


def _source_bytes(path: FilePath) -> bytes:
    """An environment has no file, so its identifier stands in."""
    return os.fspath(path).encode() if os.fspath(path).startswith(GYM) else read_bytes(path)


def _suffixes(path: FilePath) -> tuple[str, str | None]:
    """The format's suffix, and the compression's module."""
    *_, inner, outer = "", "", *(suffix[1:].lower() for suffix in Path(path).suffixes)
    return (inner, COMPRESSIONS[outer]) if outer in COMPRESSIONS else (outer, None)


def read(path: FilePath, reading: Reading) -> Any:
    data, name, hasher = _source_bytes(path), os.fspath(path), hashlib.sha256()
    (hashing := threading.Thread(target=hasher.update, args=[data])).start()  # hashlib releases the GIL
    with located(name), bounded_nesting(), one_file():
        if name.startswith(GYM):
            model, format = importlib.import_module(f"{__name__}.programs.gym").read(name[len(GYM) :], reading), "gym"
        else:
            model, format = _read_file(data, *_suffixes(path), reading)
        hashing.join()
        model = model._with_provenance(file=Path(name).name, sha256=hasher.hexdigest(), format=format)
        return shaped(model, reading)


def shaped(model: Any, reading: Reading) -> Any:
    """Under the options that apply to a model from any source."""
    model = model.without_rewards() if reading.ignore_rewards else model
    model = model.without_first_observation() if reading.no_first_observation and model.reset is not None else model
    return model.substitute({name: value for name, value in reading.set.items() if name in model.parameters})


def _read_file(data: bytes, suffix: str, compression: str | None, reading: Reading) -> tuple[Model, str]:
    if (format := reading.format or SUFFIXES.get(suffix)) is None:
        raise InputError(f"the suffix {quoted(suffix)} names no format; give one, as in {option('format', 'drn')}")
    if format not in ("json", *READERS):
        raise unknown_name("format", format, ["json", *READERS])
    if compression:
        from exactvat.sources.common.archives import unpacked

        data = unpacked(data, compression)
    if not data or data.isspace():
        raise InputError("line 1: the file is empty")
    if format == "json":
        return from_bytes(data), format
    from exactvat.sources.common.aliases import restored

    reader = importlib.import_module(f"{__name__}.{READERS[format]}")
    return restored(reader.read(data, replace(reading, format=format)), data), format


def save(model: Model, path: FilePath) -> None:
    """Write a model, whole or not at all, as .json, .pomdp, .drn or .dot, which .gz, .xz or .bz2 may follow.

    Whatever a foreign format holds in another way is reported as a warning; what it cannot hold is refused.
    """
    content, notes = written(model, path)
    write_files({path: content})
    for note in notes:
        warnings.warn(f"{os.fspath(path)}: {note}", stacklevel=2)


def written(model: Model, path: FilePath) -> tuple[Content, list[str]]:
    suffix, compression = _suffixes(path)
    with located(os.fspath(path)):
        content: Content
        if (format := SUFFIXES.get(suffix or "json")) == "json":
            content, notes = json_text(streamed_document(checked_model(model))), []
        elif format in ("pomdp", "drn", "dot"):
            from exactvat.sources import writers

            content, notes = getattr(writers, format)(ordinary(model, f"a .{format} file"))
        else:
            raise InputError(f"cannot write {quoted(suffix)} files; use .json, .pomdp, .drn or .dot")
    if compression and not isinstance(content, bytes):
        settings = {"mtime": 0} if compression == "gzip" else {}
        content = importlib.import_module(compression).compress(b"".join(encoded(content)), **settings)
    return content, notes
