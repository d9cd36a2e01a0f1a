"""A suite's claim as a question from the table: whether it is well formed, and how it is asked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from exactvat.auditing.suite import Claim, check_keys
from exactvat.errors import InputError
from exactvat.model.names import unknown_name
from exactvat.options import Kind, Option
from exactvat.questions import QUESTIONS, SOLVER_LIMIT, Question
from exactvat.theory.core.asking import InputFile
from exactvat.wording import counted

COMMON_KEYS = (
    Option("name", Kind.TEXT),
    Option("check", Kind.TEXT),
    Option("models", Kind.NAMES, required=True),
    Option("expect", Kind.TEXT, choices=("holds", "fails")),
    SOLVER_LIMIT,
)


def question_of(claim: Claim) -> Question:
    """Raises `InputError` unless the claim is well formed."""
    table = claim.table
    if "check" not in table:
        raise InputError(f'the key "check" is missing; it is one of {", ".join(QUESTIONS)}')
    if (question := QUESTIONS.get(str(table["check"]))) is None:
        raise unknown_name("check", table["check"], QUESTIONS)
    check_keys(table, [*COMMON_KEYS, *question.suite_keys])
    if len(claim.models) not in question.model_counts:
        expected = counted(question.model_counts[-1], "model")
        raise InputError(f"{question.name} takes {expected}, not {len(claim.models)}")
    return question


def kinds_of(claim: Claim) -> dict[str, Kind]:
    """Of each of its question's keys that it gives."""
    return {key.name: key.kind for key in question_of(claim).suite_keys if key.name in claim.table}


def ask(claim: Claim, models: Sequence[Any], files: dict[str, bytes]) -> Any:
    """Any agent is the last of `models`. `files` has the bytes of each file that a key names."""
    table, keys = claim.table, (key for key, kind in kinds_of(claim).items() if kind is not Kind.COUNT_OR_INFINITE)
    given = {key: InputFile(table[key], files[key]) if key in files else table[key] for key in keys}
    if "agent" in given:
        *models, given["agent"] = models
    return question_of(claim).ask(*models, **given)
