"""What a question's module needs in order to be asked from the shell or a suite. `questions.py` says how that goes."""

from __future__ import annotations

import io
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from exactvat.errors import InputError, UndecidedError
from exactvat.model.base import Model
from exactvat.model.native.files import reported
from exactvat.model.table import InterfaceTable
from exactvat.theory.core.parameter_sets import NOTE_LIMIT, ParameterSet
from exactvat.wording import listed, model_option, option_name


@dataclass(frozen=True)
class InputFile:
    """A file that an option names. A suite gives its bytes too, since its workers may share no files."""

    name: str
    data: bytes | None = None

    def open(self) -> BinaryIO:
        with reported(self.name, "read"):
            return Path(self.name).open("rb") if self.data is None else io.BytesIO(self.data)

    def read(self) -> bytes:
        with self.open() as file, reported(self.name, "read"):
            return file.read()


def refuse_unused(situation: str, **options: object) -> None:
    """An option that has no effect would leave the user waiting for a file or trusting a setting."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{option_name(name)} has no use {situation}")


def refuse_parameters(names: Collection[str]) -> None:
    if names:
        remedy = f"give them with {model_option('set')}"
        raise InputError(f"this needs values for the parameters {listed(sorted(set(names)))}; {remedy}")


def attributes(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def model_facts(model: Model) -> dict[str, Any]:
    sizes = {"states": len(model.states), "transitions": model.transition_count}
    if isinstance(model, InterfaceTable):
        sizes = {"horizon": model.horizon, "entries": len(model.entries)}
    return {
        "name": model.name,
        "kind": model.kind,
        **sizes,
        "actions": len(model.actions),
        "outputs": len(model.outputs),
        "parameters": model.parameters,
        "assume": [str(condition) for condition in model.assume],
        "discount": model.discount,
        "repairs": [repair._asdict() for repair in model.provenance.repairs],
    }


def exception_facts(exceptions: Callable[[int], ParameterSet | None]) -> dict[str, Any]:
    """With parameters: the cases in which a construction may be smaller, or None if a limit was reached."""
    try:
        found = exceptions(NOTE_LIMIT)
    except UndecidedError:
        return {"exceptions": None}
    return {} if found is None else {"exceptions": found.cases}
