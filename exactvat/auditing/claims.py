"""A suite's claim as a question from the table: whether it is well formed, and how it is asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import exactvat
from exactvat.auditing.suite import Claim, check_keys
from exactvat.errors import InputError, located
from exactvat.model.names import unknown_name
from exactvat.options import Kind, Option
from exactvat.questions import QUESTIONS, SOLVER_LIMIT, Question
from exactvat.theory.classes.classification import CLASSES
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


def ask(claim: Claim, models: Sequence[Any], files: dict[str, bytes]) -> Any:
    """`files` has the bytes of each file that a key names."""
    question = question_of(claim)
    given = {key.name: claim.table[key.name] for key in question.suite_keys if key.name in claim.table}
    if claim.size is not None:  # it is compared with the certificate, and is no part of the question
        del given["states"]
    return _OWN_WAYS.get(question.name, question.ask)(*models, **given | files)


def _member(model: Any, **options: Any) -> Any:
    if (name := options.pop("class").replace("-", "_")) not in CLASSES:
        raise unknown_name("class", name, CLASSES)
    return exactvat.classify(model, **options)[name]


def _conforms(model: Any, *, environment: str, **options: Any) -> Any:
    from exactvat.sources.programs.opening import made_environment

    return QUESTIONS["conforms"].ask(made_environment(environment), model=model, **options)


def _crosscheck(model: Any, *, weights: bytes, **options: Any) -> Any:
    crosscheck = exactvat.neural.crosscheck  # first, since it says what to install
    from exactvat.neural.weights import from_bytes

    with located("weights"):
        network = from_bytes(weights)
    return crosscheck(network, model, **options)


_OWN_WAYS: dict[str, Callable[..., Any]] = {
    "classify": _member,
    "conforms": _conforms,
    "crosscheck": _crosscheck,
}
"""For the questions whose claim is more than a call of their function."""
