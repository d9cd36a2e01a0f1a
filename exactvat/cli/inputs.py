"""Reading the models that a command names, under its options."""

from __future__ import annotations

import itertools
import os
from argparse import Namespace
from dataclasses import replace
from typing import Any

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.expressions import one_file
from exactvat.model.names import unknown_name
from exactvat.model.native.document import parse_json, read_output
from exactvat.model.native.files import read_bytes
from exactvat.sources.common.limits import bounded_nesting
from exactvat.sources.loading import read_all
from exactvat.sources.options import READING, Reading
from exactvat.sources.programs.names import ProgramName, is_program


def settings(options: Namespace) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in options.set:
        if values.setdefault(name, value) != value:
            raise InputError(f"--set: {quoted(name)} is given two values")
    return values


def read_models(options: Namespace) -> list[Any]:
    refuse_overwriting(options)
    given: dict[str, Any] = {option.name: getattr(options, option.name) for option in READING}
    pythons = given.pop("python") or ()
    return read_all(options.models, replace(Reading(**given), set=settings(options)), pythons)


def refuse_overwriting(options: Namespace) -> None:
    """Before any work: a slip of the keyboard must not cost a model."""
    written = _given(options, "output", "certificate", "plot", "smtlib", "replay")
    files = [ProgramName.of(name).file or name if is_program(name) else name for name in options.models]
    inputs = [*files, *_given(options, "map", "proof", "weights")]
    for output, other in [*itertools.product(written, inputs), *itertools.combinations(written, 2)]:
        if os.path.realpath(output) == os.path.realpath(other):
            verb = "reads" if other in inputs else "writes"
            raise InputError(f"{output}: this command also {verb} that file; name another")


def _given(options: Namespace, *keys: str) -> list[str]:
    return [path for key in keys if (path := getattr(options, key, None)) is not None]


def refuse_unused(options: Namespace, situation: str, *names: str) -> None:
    """An option that has no effect would leave the user waiting for a file or trusting a setting."""
    for name in names:
        if getattr(options, name) is not None:
            raise InputError(f"--{name} has no use {situation}")


def read_maps(path: str) -> dict[str, dict[Any, Any]]:
    """Each map is an object, or a list of pairs where outputs have rewards."""
    data = read_bytes(path)
    with located(path), bounded_nesting(), one_file():
        if not isinstance(document := parse_json(data), dict):
            raise InputError(f"expected a JSON object, found {quoted(document)}")
        maps = {}
        for key, value in document.items():
            if key not in (keys := ("states", "actions", "outputs")):
                raise unknown_name("key", key, keys)
            pairs = [list(pair) for pair in value.items()] if isinstance(value, dict) else value
            with located(key):
                if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
                    raise InputError(f"expected an object or a list of pairs, found {quoted(value)}")
                maps[key] = {read_output(old): read_output(new) for old, new in pairs}
                if len(maps[key]) < len(pairs):
                    raise InputError("a name is mapped twice")
    return maps
