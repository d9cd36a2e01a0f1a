"""Reading the models that a command names, under its options."""

from __future__ import annotations

import itertools
import os
from argparse import Namespace

from exactvat.errors import InputError, located, quoted
from exactvat.formats import load
from exactvat.model.names import unknown_name
from exactvat.model.transducer import Transducer
from exactvat.theory.matching import Matching


def settings(options: Namespace) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in options.set:
        if values.setdefault(name, value) != value:
            raise InputError(f"--set: {quoted(name)} is given two values")
    return values


def read_models(options: Namespace) -> list[Transducer]:
    _refuse_overwriting(options)
    values = settings(options)
    models = [
        load(path, format=options.format, strict=options.strict, ignore_rewards=options.ignore_rewards)
        for path in options.models
    ]
    parameters = [name for model in models for name in model.parameters]
    for name in values:
        if name not in parameters:
            raise InputError(f"--set: {unknown_name('parameter', name, parameters)}")
    for i, (path, model) in enumerate(zip(options.models, models, strict=True)):
        with located(path):
            models[i] = model.substitute({name: value for name, value in values.items() if name in model.parameters})
    return models


def matching(options: Namespace) -> Matching:
    return Matching(match=options.match, rename=options.rename, shared_actions=options.shared_actions)


def _refuse_overwriting(options: Namespace) -> None:
    """Before any work: a slip of the keyboard must not cost a model."""
    written = [path for key in ("output", "certificate") if (path := getattr(options, key, None)) is not None]
    for output, other in [*itertools.product(written, options.models), *itertools.combinations(written, 2)]:
        if os.path.realpath(output) == os.path.realpath(other):
            verb = "reads" if other in options.models else "writes"
            raise InputError(f"{output}: this command also {verb} that file; name another")
