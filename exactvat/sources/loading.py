"""From the name of a source to its model."""

from __future__ import annotations

import hashlib
import importlib
import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.expressions import one_file
from exactvat.model.base import Model
from exactvat.model.names import unknown_name
from exactvat.model.native.document import from_bytes
from exactvat.model.native.files import FilePath, read_bytes
from exactvat.sources.common.limits import bounded_nesting
from exactvat.sources.options import READING, Reading
from exactvat.sources.suffixes import SUFFIXES, suffixes
from exactvat.wording import option, option_name

GYM = "gym:"
READERS = {name: f"{name}.reader" for name in ("pomdp", "drn", "dot")}
READERS |= {"prism": "prism.storm", "jani": "prism.storm", "npz": "arrays.npz"}
READERS |= {f"dot-{kind}": "dot.reader" for kind in ("mealy", "moore", "dfa", "mdp", "smm", "mc")}


class Snapshot:
    """A source's bytes, read once, so that its hash and its model cannot disagree."""

    def __init__(self, path: FilePath) -> None:
        self.name, self._hasher = os.fspath(path), hashlib.sha256()
        # An environment has no file, so its identifier stands in.
        self.data = self.name.encode() if self.name.startswith(GYM) else read_bytes(path)
        self._hashing = threading.Thread(target=self._hasher.update, args=[self.data])  # hashlib releases the GIL
        self._hashing.start()

    @property
    def sha256(self) -> str:
        self._hashing.join()
        return self._hasher.hexdigest()


def load(path: FilePath, **options: Any) -> Model:
    """Read a model from a file, or from "gym:ID".

    It is a `Transducer`, unless a native file holds another kind. Rounded decimals in a foreign format are repaired by
    the rounding rule and listed in `model.provenance.repairs`. The native format is always strict.

    Args:
        path: The file, which may be compressed, or the environment.
        {options}

    Cost: about linear in the size of the file, or in the transitions of a program.

    >>> from exactvat import save, zoo
    >>> save(zoo.tiger("p"), "tiger.json")
    >>> load("tiger.json", set={"p": "17/20"}) == zoo.tiger()
    True
    """
    return read_all([path], Reading(**options))[0]


_ARGUMENTS = "\n        ".join(f"{option.name}: {option.help}." for option in READING)
load.__doc__ = load.__doc__ and load.__doc__.replace("{options}", _ARGUMENTS)


def read_all(sources: Sequence[FilePath | Snapshot], reading: Reading) -> list[Model]:
    """The one way from names to the models that a question is given, for Python, the shell and suites."""
    models = [read(source, reading) for source in sources]
    known = [name for model in models for name in (*dict(model.provenance.fixed), *model.parameters)]
    for name in reading.set:
        if name not in known:
            raise InputError(f"{option_name('set')}: {unknown_name('parameter', name, known)}")
    return models


def digest(path: FilePath) -> str:
    return Snapshot(path).sha256


def read(path: FilePath | Snapshot, reading: Reading) -> Model:
    source = path if isinstance(path, Snapshot) else Snapshot(path)
    with located(name := source.name), bounded_nesting(), one_file():
        if name.startswith(GYM):
            from exactvat.sources.programs import gym

            model: Model = gym.read(name.removeprefix(GYM), reading)
            format = "gym"
        else:
            model, format = _read_file(source.data, *suffixes(name), reading)
        return shaped(model._with_provenance(file=Path(name).name, sha256=source.sha256, format=format), reading)


def shaped(model: Model, reading: Reading) -> Model:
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

    reader = importlib.import_module(f"{__package__}.{READERS[format]}")
    return restored(reader.read(data, replace(reading, format=format)), data), format
