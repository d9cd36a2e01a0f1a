"""Settling one claim. This is what a worker does."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from exactvat.auditing.claims import ask, question_of
from exactvat.auditing.suite import Claim
from exactvat.certificate import checker
from exactvat.errors import InputError, UndecidedError, quoted
from exactvat.exact.parametric.solver import DEFAULT_SOLVER_LIMIT, solver_limit
from exactvat.model.base import Model
from exactvat.model.native.files import encoded, json_text
from exactvat.questions import Question
from exactvat.theory.core import caveats
from exactvat.wording import called_from

_ONE_AT_A_TIME = threading.Lock()
"""Graphviz and z3 are not safe on a worker's several threads."""


@dataclass(frozen=True)
class Answer:
    verdict: str
    """It holds, fails or is unknown. Or else it is "error" for bad input, or "fault" for ours or a worker's death."""
    text: str
    rests_on: str | None = None
    """A checked proof, z3 or sampling. None if it is unknown, or exact but without a certificate."""
    proved: dict[str, Any] = field(default_factory=dict)
    """What the checker verified: the claim, the statement and the models' digests."""
    pictures: list[list[str]] = field(default_factory=list)
    """Each is a caption and an SVG document."""
    assumptions: list[str] = field(default_factory=list)
    """Each option, assumption and repair that shaped its models."""
    programs: list[dict[str, Any]] = field(default_factory=list)
    """The record of each program that ran: its packages, and the hashes of its files."""


@called_from("suite")
def settle(claim: Claim, models: Sequence[Model], files: dict[str, bytes], limit: int) -> tuple[Answer, bytes | None]:
    """The answer, and its certificate if it has one. `limit` is the checker's."""
    try:
        with _ONE_AT_A_TIME, solver_limit(claim.table.get("solver_limit", DEFAULT_SOLVER_LIMIT)):
            answer, certificate = _answered(claim, result := ask(claim, models, files), limit)
            return replace(answer, assumptions=[*_assumptions(result, claim, models), *answer.assumptions]), certificate
    except checker.LimitError as error:
        return mishap(UndecidedError(str(error).replace("--limit", "--checker-limit"))), None
    except Exception as error:
        return mishap(error), None


def mishap(error: Exception) -> Answer:
    if isinstance(error, InputError):
        return Answer("error", f"Bad input: {error}")
    if isinstance(error, UndecidedError | MemoryError):
        return Answer("unknown", f"Unknown: {str(error) or 'out of memory'}")
    return Answer(
        "fault", f"A fault in exactvat; no verdict was reached.\n{''.join(traceback.format_exception(error))}"
    )


def _answered(claim: Claim, result: Any, limit: int) -> tuple[Answer, bytes | None]:
    """A verdict is read from the verified certificate, never from the search."""
    if not (question := question_of(claim)).certified:
        return _tested(question, result), None
    answer = Answer("unknown", str(result), pictures=_pictures(question, result))
    try:
        certificate = b"".join(encoded(json_text(result.certificate)))
    except UndecidedError as error:
        return replace(answer, text=f"{answer.text}\nThere is no certificate: {error}."), None
    verified = checker.verify(document := checker.decode(certificate), limit=limit)
    verdict = checker.verdict_of(document, claim.size, claim.table.get("horizon"))
    proved = {"claim": verified.claim, "statement": verified.statement, "digests": verified.digests}
    rests_on, programs = "z3" if verified.doubts else "checked proof", list(_programs_in(document["sources"]))
    assumed = {f"The parameters: {condition}": None for x in document["models"] for condition in x.get("assume", ())}
    return Answer(verdict, answer.text, rests_on, proved, answer.pictures, list(assumed), programs), certificate


def _programs_in(sources: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for source in sources:
        if "program" in source:
            yield source["program"]
        yield from _programs_in(source.get("parts", {}).values())


def _assumptions(result: Any, claim: Claim, models: Sequence[Model]) -> list[str]:
    """The result's own models come first, since a program tells what it assumes only once it has run."""
    names = [name for name, _ in claim.inputs]
    subject: Any = getattr(result, "subject", None)
    asked = list(getattr(subject, "sources", ()))
    sources = [*asked, *(model.provenance for model in models[len(asked) :])]
    phrases = [
        f"The model {quoted(name)}: {phrase}"
        for name, source in zip(names, sources, strict=False)
        for phrase in caveats.source_qualifiers([source], [name])
    ]
    phrases += [f"The comparison: {phrase}" for phrase in (caveats.matching(subject) if asked else ())]
    if "agent" in claim.table:
        phrases.append(f"Only the agent {quoted(claim.table['agent'])} is covered, and no other")
    return list(dict.fromkeys(phrases))


def _tested(question: Question, result: Any) -> Answer:
    """A test's report may take further measurements. A limit in one of those leaves its verdict standing."""
    try:
        verdict = "holds" if result else "fails"
    except UndecidedError:
        return Answer("unknown", str(result))
    rests_on = "sampling" if getattr(result, "is_test", True) else None
    try:
        return Answer(verdict, str(result), rests_on, pictures=_pictures(question, result))
    except (UndecidedError, MemoryError) as error:
        missing = f"The further measurements are left out: {str(error) or 'out of memory'}."
        return Answer(verdict, f"{result.summary()}\n{missing}", rests_on)


def _pictures(question: Question, result: Any) -> list[list[str]]:
    return [[caption, svg.decode()] for caption, svg in question.drawn(result, "svg")]
