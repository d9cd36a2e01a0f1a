"""Results as the text and the JSON that commands print."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import IntEnum
from fractions import Fraction
from typing import Any

from exactvat.certificate.format import Certificate, source_entry
from exactvat.errors import UndecidedError
from exactvat.model.base import Model
from exactvat.model.building.python_numbers import to_rational
from exactvat.model.names import Rewarded
from exactvat.model.native.document import written_output
from exactvat.model.native.files import Content, FilePath, json_text, write_files
from exactvat.model.table import InterfaceTable
from exactvat.questions import Question
from exactvat.sources.saving import written as written_model
from exactvat.theory.core import caveats
from exactvat.theory.core.decision import Decision, Verdict
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import counted, listed, printable


class Exit(IntEnum):
    HOLDS = 0
    FAILS = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    FAULT = 70
    """Python's own code for an uncaught exception is 1, which would read as a verdict."""
    INTERRUPTED = 130


@dataclass(frozen=True)
class Report:
    text: str
    data: Callable[[], dict[str, Any]]
    code: Exit = Exit.HOLDS


_EXITS = {Verdict.HOLDS: Exit.HOLDS, Verdict.FAILS: Exit.FAILS, Verdict.UNKNOWN: Exit.UNKNOWN}


def plain(value: Any) -> Any:
    """Evidence as JSON values."""
    if isinstance(value, Rewarded):
        return written_output(value)
    if isinstance(value, Fraction):
        return str(to_rational(value))
    if hasattr(value, "document"):
        return value.document()
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    return value if value is None or isinstance(value, str | int | float) else str(value)  # a sympy expression


def write(
    options: Namespace,
    model: Model | None = None,
    certificate: Callable[[], Certificate] | None = None,
    plot: bytes | None = None,
    replay: str | None = None,
) -> str:
    """Write what the options ask for, all or nothing, and return the lines that say so."""
    wanted = {key: getattr(options, key, None) for key in ("output", "certificate", "plot", "replay")}
    files: dict[FilePath, Content] = {}
    if (path := wanted["output"]) is not None and model is not None:
        files[path], options.notes = written_model(model, path)
    if (path := wanted["certificate"]) is not None and certificate is not None:
        files[path] = json_text(certificate())
    if (path := wanted["plot"]) is not None and plot is not None:
        files[path] = plot
    if (path := wanted["replay"]) is not None and replay is not None:
        files[path] = [replay]
    write_files(files)
    things = {"output": "model", "certificate": "certificate", "plot": "plot", "replay": "replay"}
    return "".join(
        f"\n{things[key].capitalize()} written to {printable(path)}"
        if path in files
        else f"\nThere is no {things[key]} to write."
        for key, path in wanted.items()
        if path is not None
    ) + "".join(f"\nNote: {note}" for note in getattr(options, "notes", ()))


def model_data(model: Model) -> dict[str, Any]:
    sizes = {"states": len(model.states), "transitions": model.transition_count}
    if isinstance(model, InterfaceTable):
        sizes = {"horizon": model.horizon, "entries": len(model.entries)}
    return {
        "name": model.name,
        "kind": model.kind,
        **sizes,
        "actions": len(model.actions),
        "outputs": len(model.outputs),
        "parameters": list(model.parameters),
        "assume": [str(condition) for condition in model.assume],
        "discount": plain(model.discount),
        "repairs": [plain(repair._asdict()) for repair in model.provenance.repairs],
    }


def model_report(model: Model, label: str, written: str = "") -> Report:
    lines = [", ".join([f"{label}: {model.sizes}", *caveats.source_qualifiers([model.provenance], [label])]) + "."]
    details = {
        "kind": "" if model.kind == "transducer" else model.kind,
        "states": "" if isinstance(model, InterfaceTable) else listed(model.states),
        "covers": counted(model.horizon + 1, "step") if isinstance(model, InterfaceTable) else "",
        "actions": listed(model.actions),
        "outputs": listed(model.outputs),
        "parameters": ", ".join(model.parameters),
        "assume": ", ".join(map(str, model.assume)),
    }
    if repairs := model.provenance.repairs:
        details["repairs"] = f"{counted(len(repairs), 'row')}; most moved: {max(repairs, key=lambda r: r.change).place}"
    lines += [f"  {key:<10}  {text}" for key, text in details.items() if text]
    return Report("\n".join(map(printable, lines)) + written, lambda: model_data(model))


def result_report(question: Question, result: Any, options: Namespace) -> Report:
    """Of a decision, or of bounds, which have a verdict only if a threshold was given. It writes their files too."""
    text, verdict, is_decision = str(result), result.verdict, isinstance(result, Decision)
    # Bounds have a certificate even if they leave the verdict unknown, as has an equivalence for some steps.
    certified = not (is_decision and verdict is Verdict.UNKNOWN) or getattr(result, "shorter", None) is not None
    certificate, replay = (lambda: result.certificate) if certified else None, getattr(result, "replay", None)
    written = write(options, getattr(result, "model", None), certificate, replay=replay)

    def data() -> dict[str, Any]:
        keys = [*question.keys, *(question.keys_if_it_holds if verdict is Verdict.HOLDS else ()), "notes"]
        if verdict is not None:
            keys = ["verdict", *keys, "reason", "rests_on_solver" if is_decision else "at_most"]
        evidence = {key: plain(getattr(result, key)) for key in keys} | {"summary": text.partition("\n")[0]}
        return evidence | (_condition_data(result) if is_decision else {}) | context(result.subject)

    return Report(text + written, data, _EXITS[verdict or Verdict.HOLDS])


def _condition_data(decision: Decision[Any]) -> dict[str, Any]:
    """A key is null if a limit was reached before it was known."""
    if decision.criterion is None or not decision.point:
        return {}
    data = dict.fromkeys(("holds_iff", "holds_when", "holds_somewhere", "holds_at", "condition_rests_on_solver"))
    with contextlib.suppress(UndecidedError):
        if condition := decision.condition:
            data |= {"holds_when": str(condition), "condition_rests_on_solver": condition.rests_on_solver}
            data |= {"holds_iff": plain(condition.polynomials)}
            data |= {"holds_somewhere": condition.point is not None, "holds_at": plain(condition.point)}
    return data


def context(subject: Subject[Any]) -> dict[str, Any]:
    sources = [source_entry(replace(source, unexplored=())) for source in subject.sources]
    return {"options": subject.options, "sources": sources}
