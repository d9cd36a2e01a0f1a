"""The options that several commands take, and the reading and writing that they control."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from exactvat.errors import InputError, located, quoted
from exactvat.formats import load
from exactvat.model.names import unknown_name
from exactvat.model.transducer import Transducer
from exactvat.theory.matching import Matching


class Match(StrEnum):
    NAME = "name"
    POSITION = "position"


_READING, _MATCHING = "Reading models", "Matching names"

Model = Annotated[str, Argument(help="A .json or .pomdp file.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print one JSON object, with exact numbers as strings.")]
OutputFile = Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Write the model here.")]
CertificateFile = Annotated[str | None, Option("--certificate", metavar="FILE", help="Write the proof here.")]
Format = Annotated[
    str | None, Option("--format", metavar="json|pomdp", help="If the suffix does not say.", rich_help_panel=_READING)
]
Strict = Annotated[
    bool, Option("--strict", help="Refuse rounded rows instead of repairing them.", rich_help_panel=_READING)
]
IgnoreRewards = Annotated[
    bool, Option("--ignore-rewards", help="The agent sees observations alone.", rich_help_panel=_READING)
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Fix a parameter.", rich_help_panel=_READING)
]
MatchBy = Annotated[Match, Option("--match", help="Pair actions and observations by this.", rich_help_panel=_MATCHING)]
Rename = Annotated[
    list[str] | None,
    Option("--rename", metavar="OLD=NEW", help="Rename an action or observation.", rich_help_panel=_MATCHING),
]
SharedActions = Annotated[
    bool, Option("--shared-actions", help="Offer only the actions that both have.", rich_help_panel=_MATCHING)
]


def assignments(option: str, texts: Sequence[str] | None) -> list[tuple[str, str]]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{option}: expected two things with '=' between them, found {quoted(text)}")
    return [(name.strip(), value.strip()) for name, _, value in (text.partition("=") for text in texts or ())]


def settings(texts: Sequence[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in assignments("--set", texts):
        if values.setdefault(name, value) != value:
            raise InputError(f"--set: {quoted(name)} is given two values")
    return values


def read_models(
    paths: Sequence[str], format: str | None, strict: bool, ignore_rewards: bool, fixed: Sequence[str] | None
) -> list[Transducer]:
    values = settings(fixed)
    models = [load(path, format=format, strict=strict, ignore_rewards=ignore_rewards) for path in paths]
    parameters = [name for model in models for name in model.parameters]
    for name in values:
        if name not in parameters:
            raise InputError(f"--set: {unknown_name('parameter', name, parameters)}")
    for i, (path, model) in enumerate(zip(paths, models, strict=True)):
        with located(path):
            models[i] = model.substitute({name: value for name, value in values.items() if name in model.parameters})
    return models


def matching(match: Match, rename: Sequence[str] | None, shared_actions: bool) -> Matching:
    pairs = assignments("--rename", rename)
    return Matching(
        match="position" if match is Match.POSITION else "name", rename=pairs, shared_actions=shared_actions
    )


def refuse_overwriting(inputs: Sequence[str], *outputs: str | None) -> None:
    """Before any work: a slip of the keyboard must not cost a model."""
    written = [path for path in outputs if path is not None]
    for output, other in [*itertools.product(written, inputs), *itertools.combinations(written, 2)]:
        if os.path.realpath(output) == os.path.realpath(other):
            raise InputError(
                f"{output}: this command also {'reads' if other in inputs else 'writes'} that file; name another"
            )
