"""Results as the text and the JSON that commands print."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import IntEnum
from fractions import Fraction
from typing import Any

from exactvat.certificate.format import source_entry
from exactvat.model.document import written_output
from exactvat.model.files import json_text, write_files
from exactvat.model.names import Rewarded
from exactvat.model.phrases import counted, listed, printable
from exactvat.model.transducer import Transducer
from exactvat.model.values import to_rational
from exactvat.theory import remarks
from exactvat.theory.decision import Decision, Verdict
from exactvat.theory.pair import Pair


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
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, tuple | list) else value


def written(**paths: str | None) -> str:
    return "".join(f"\n{what.capitalize()} written to {printable(path)}" for what, path in paths.items() if path)


def model_data(model: Transducer) -> dict[str, Any]:
    return {
        "name": model.name,
        "states": len(model.states),
        "actions": len(model.actions),
        "outputs": len(model.outputs),
        "transitions": model.transition_count,
        "parameters": list(model.parameters),
        "assume": [str(condition) for condition in model.assume],
        "discount": plain(model.discount),
        "repairs": [plain(repair._asdict()) for repair in model.provenance.repairs],
    }


def model_report(model: Transducer, label: str, output: str | None = None) -> Report:
    lines = [", ".join([f"{label}: {model.sizes}", *remarks.source_qualifiers([model.provenance], [label])]) + "."]
    details = {
        "states": listed(model.states),
        "actions": listed(model.actions),
        "outputs": listed(model.outputs),
        "parameters": ", ".join(model.parameters),
        "assume": ", ".join(map(str, model.assume)),
    }
    if repairs := model.provenance.repairs:
        details["repairs"] = f"{counted(len(repairs), 'row')}; most moved: {max(repairs, key=lambda r: r.change).place}"
    lines += [f"  {key:<10}  {text}" for key, text in details.items() if text]
    return Report("\n".join(map(printable, lines)) + written(model=output), lambda: model_data(model))


def decision_report(
    decision: Decision, pair: Pair, certificate: str | None, evidence: Callable[[], dict[str, Any]]
) -> Report:
    """Writes the certificate too, if there is one."""
    if decision.verdict is Verdict.UNKNOWN:
        certificate = None
    if certificate is not None:
        write_files({certificate: json_text(decision.certificate)})

    def data() -> dict[str, Any]:
        sources = [source_entry(source) for source in pair.sources]
        context = {"reason": decision.reason, "options": pair.options, "sources": sources, "certificate": certificate}
        return {"verdict": decision.verdict, "summary": text.partition("\n")[0], **plain(evidence()), **context}

    text = str(decision)
    return Report(text + written(certificate=certificate), data, _EXITS[decision.verdict])
