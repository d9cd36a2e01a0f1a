"""From the name of a source to its model."""

from __future__ import annotations

import importlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.expressions import one_file
from exactvat.model.base import Model
from exactvat.model.names import unknown_name
from exactvat.model.native.document import from_bytes
from exactvat.model.native.files import FilePath
from exactvat.sources.common.limits import bounded_nesting
from exactvat.sources.options import READING, Reading
from exactvat.sources.programs.names import is_program
from exactvat.sources.snapshots import Snapshot as Snapshot
from exactvat.sources.suffixes import READERS, SUFFIXES, suffixes
from exactvat.wording import option, option_name

if TYPE_CHECKING:
    from exactvat.sources.systems import SystemReader

_PRISM_MODULE = re.compile(rb"^[^#\n]*\bendmodule\b[ \t\r]*(//.*)?$", re.MULTILINE)
"""PRISM's users name files .mdp and .pomdp too. Each grammar refuses the other's files, so none is misread."""


def load(path: FilePath, **options: Any) -> Model:
    """Read a model from a file, or from a program such as "gym:ID" or "py:FILE.py:NAME".

    It is a `Transducer`, unless a native file holds another kind. Rounded decimals in a foreign format are repaired by
    the rounding rule and listed in `model.provenance.repairs`. The native format is always strict.

    Args:
        path: The file, which may be compressed or a system's, or the program, whose code is then run.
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


def read_all(sources: Sequence[FilePath | Snapshot], reading: Reading, pythons: Sequence[Any] = ()) -> list[Model]:
    """The one way from names to the models that a question is given, for Python, the shell and suites."""
    pythons = for_each_model(pythons, sources) if pythons else [reading.python] * len(sources)
    models = [read(source, replace(reading, python=python)) for source, python in zip(sources, pythons, strict=True)]
    for name in reading.set:
        known = [name for model in models for name in (*dict(model.provenance.fixed), *model.parameters)]
        if name not in known:
            raise InputError(f"{option_name('set')}: {unknown_name('parameter', name, known)}")
    return models


def for_each_model(pythons: Sequence[str], models: Sequence[object]) -> list[str | None]:
    if pythons and len(pythons) != len(models):
        raise InputError(f"give {option_name('python')} once for each model, in their order; - means this interpreter")
    return [None if python == "-" else python for python in pythons or ["-"] * len(models)]


def digest(path: FilePath) -> str:
    return Snapshot(path).sha256


def read(path: FilePath | Snapshot, reading: Reading) -> Model:
    source = path if isinstance(path, Snapshot) else Snapshot(path)
    return _read(source, reading)._with_provenance(sha256=source.sha256)


def _read(source: Snapshot, reading: Reading, systems: SystemReader | None = None) -> Model:
    """`systems` is reading the system that this source is a part of."""
    model: Model
    with located(source.name):
        if source.program:
            from exactvat.sources.programs import opening

            data = source.data if source.program.file else None
            model = opening.read(source.name, data, reading, is_part=systems is not None)
            return model._with_provenance(file=recorded_name(source.name), format=source.program.scheme[:-1])
        with bounded_nesting(), one_file():
            model, format = _read_file(source, reading, systems)
        return model._with_provenance(file=recorded_name(source.name), format=format)


def recorded_name(name: str) -> str:
    """A source's name without its folders. A program keeps its arguments whole.

    >>> recorded_name("py:tools/store.py:Store,root='a/b'")
    "store.py:Store,root='a/b'"
    """
    head, comma, arguments = name.partition(",") if is_program(name) else (name, "", "")
    return Path(head).name + comma + arguments


def shaped(model: Model, reading: Reading) -> Model:
    """Under the options that apply to a model from any source."""
    if reading.ignore_rewards and not model.provenance.ignore_rewards:
        model = model.without_rewards()
    if reading.no_first_observation:
        system = getattr(model, "_system", None)
        model = system.without_first_observations(model) if system else model.without_first_observation()
    return model.substitute({name: value for name, value in reading.set.items() if name in model.parameters})


def _read_file(source: Snapshot, reading: Reading, systems: SystemReader | None) -> tuple[Model, str]:
    suffix, _ = suffixes(source.name)
    if (format := reading.format or SUFFIXES.get(suffix)) is None:
        if suffix == "py":
            raise InputError(f"name the class or function to run, as in py:{source.name}:NAME")
        raise InputError(f"the suffix {quoted(suffix)} names no format; give one, as in {option('format', 'drn')}")
    if format not in ("json", *READERS):
        raise unknown_name("format", format, ["json", *READERS])
    if not (data := source.unpacked()) or data.isspace():
        raise InputError("line 1: the file is empty")
    if format == "pomdp" and not reading.format and b"endmodule" in data and _PRISM_MODULE.search(data):
        format = "prism"
    if format == "json" and source.system:
        from exactvat.sources.systems import SystemReader

        source.gather()  # first, so that the hash has the files in one order, whatever is read later
        return (systems or SystemReader(_read, shaped)).read(source, reading), format
    if format == "json":
        return shaped(from_bytes(data), reading), format
    from exactvat.sources.common.aliases import restored

    reader, more = importlib.import_module(f"{__package__}.{READERS[format]}"), []
    if hasattr(reader, "SIBLINGS"):  # it takes a third argument: by suffix, the bytes of those that there are
        more.append({suffix: source.beside(name).unpacked() for suffix, name in source.siblings.items()})
    return shaped(restored(reader.read(data, replace(reading, format=format), *more), data), reading), format
