"""The kinds of claim that a suite can make, under the names of their commands."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import exactvat
from exactvat.auditing.suite import Claim, Decimal, Types, check_number, check_types
from exactvat.errors import InputError, located, quoted
from exactvat.model.names import unknown_name
from exactvat.theory.classes.classification import CLASSES
from exactvat.wording import counted, whole_number

TEXT, FLAG, COUNT, NUMBER = (str,), (bool,), (int,), (str, int, Decimal)
_COMMON: Types = {"name": TEXT, "check": TEXT, "models": (list, str), "expect": TEXT, "solver_limit": COUNT}
_LIMIT: Types = {"limit": COUNT}
_MATCHING: Types = {"match": TEXT, "rename": (dict,), "shared_actions": FLAG, **_LIMIT}
_BOUND: Types = {"horizon": COUNT, "at_most": NUMBER}
_SIZE: Types = {"states": (int, str)}


@dataclass(frozen=True)
class Question:
    ask: Callable[..., Any]
    """Takes the models and the claim's own keys."""
    counts: tuple[int, ...]
    """Of models."""
    optional: Types
    required: Types = field(default_factory=dict)
    files: tuple[str, ...] = ()
    """Keys that name further files. `ask` gets their bytes."""


def _public(name: str) -> Callable[..., Any]:
    return lambda *models, **options: getattr(exactvat, name)(*models, **options)


def _member(model: Any, **options: Any) -> Any:
    if (name := options.pop("class").replace("-", "_")) not in CLASSES:
        raise unknown_name("class", name, CLASSES)
    return exactvat.classify(model, **options)[name]


def _smallest(model: Any, *, states: int | str, to: str = "beliefs", **limits: int) -> Any:
    """The certificate's size is compared with `states` later."""
    if isinstance(states, str) and states != "infinite":
        raise InputError(f'states: expected a whole number or "infinite", found {quoted(states)}')
    work = {key: value for key, value in limits.items() if key == "limit"}
    builders: dict[str, Callable[[], Any]] = {
        "quotient": lambda: exactvat.quotient(model),
        "linear": lambda: exactvat.minimal_linear(model, **work),
        "nonnegative": lambda: exactvat.minimal_nonnegative(model, **work),
        "epsilon": lambda: exactvat.epsilon_transducer(model, **limits),
        "beliefs": lambda: exactvat.belief_transducer(model, **limits),
    }
    if to not in builders:
        raise unknown_name("kind of model", to, builders)
    return builders[to]()


def _safety(sandbox: Any, real: Any = None, **options: Any) -> Any:
    return exactvat.safety(sandbox, real=real, **options)


def _conforms(model: Any, *, environment: str, false_alarm: str = "1e-6", **options: Any) -> Any:
    from exactvat.model.building.python_numbers import to_constant
    from exactvat.sources.programs.gym import GymSimulator, identified
    from exactvat.theory.comparison.conformance import conformance

    if not 0 < (rate := to_constant(false_alarm)) < 1:
        raise InputError(f"false_alarm: expected a number between 0 and 1, found {quoted(false_alarm)}")
    simulator = GymSimulator(identified(environment), model)
    return conformance(simulator, model, false_alarm=float(rate), **options)


def _crosscheck(model: Any, *, weights: bytes, **options: Any) -> Any:
    crosscheck = exactvat.neural.crosscheck  # it says what to install
    from exactvat.neural.weights import from_bytes

    with located("weights"):
        network = from_bytes(weights)
    return crosscheck(network, model, **options)


QUESTIONS = {
    "equiv": Question(_public("equivalent"), (2,), _MATCHING),
    "bisim": Question(_public("bisimilar"), (2,), _MATCHING),
    "distance": Question(_public("distance"), (2,), {"confidence": NUMBER, **_MATCHING}, _BOUND),
    "safety": Question(_safety, (1, 2), {"allow_absent": FLAG, **_MATCHING}, {"avoid": (str, list), **_BOUND}),
    "homomorphism": Question(_public("homomorphism"), (2,), dict.fromkeys(("states", "actions", "outputs"), (dict,))),
    "reversible": Question(_public("reversible"), (1,), {"horizon": COUNT, "one_kernel": FLAG, **_LIMIT}),
    "anticipation": Question(
        _public("anticipation_free"),
        (1,),
        {"input_moore": FLAG, "reversed": FLAG, "lookahead": FLAG, "post_selected": (bool, list), **_LIMIT},
    ),
    "valid": Question(_public("valid"), (1,), {"length": COUNT, **_LIMIT}),
    "classify": Question(_member, (1,), _LIMIT, {"class": TEXT}),
    "minimize": Question(_smallest, (1,), {"max_states": COUNT, **_LIMIT}, {"to": TEXT, **_SIZE}),
    "beliefs": Question(_smallest, (1,), {"max_states": COUNT, **_LIMIT}, _SIZE),
    "conforms": Question(
        _conforms,
        (1,),
        {"steps": COUNT, "episode_length": COUNT, "false_alarm": NUMBER, "seed": COUNT},
        {"environment": TEXT},
    ),
    "crosscheck": Question(
        _crosscheck,
        (1,),
        {
            "measure": TEXT,
            **dict.fromkeys(("depth", "max_histories", "search_depth", "horizon", "limit", "seed"), COUNT),
        },
        {"weights": TEXT, "tolerance": NUMBER},
        files=("weights",),
    ),
}


def question_of(claim: Claim) -> Question:
    """Raises `InputError` unless the claim is well formed."""
    table = claim.table
    if "check" not in table:
        raise InputError(f'the key "check" is missing; it is one of {", ".join(QUESTIONS)}')
    if (question := QUESTIONS.get(str(table["check"]))) is None:
        raise unknown_name("check", table["check"], QUESTIONS)
    check_types(table, types := {**_COMMON, **question.required, **question.optional})
    for key in ("models", *question.required):
        if key not in table:
            raise InputError(f'the key "{key}" is missing')
    if len(claim.models) not in question.counts:
        raise InputError(f"{table['check']} takes {counted(question.counts[-1], 'model')}, not {len(claim.models)}")
    if table.get("expect", "holds") not in ("holds", "fails"):
        raise unknown_name("verdict to expect", table["expect"], ["holds", "fails"])
    for key, value in table.items():
        if types[key] == NUMBER:
            check_number(key, value)
        elif type(value) is int and key != "seed":
            whole_number(key, value)
        elif isinstance(value, list | dict):
            _check_names(key, value.values() if isinstance(value, dict) else value)
    return question


def _check_names(key: str, names: Iterable[object]) -> None:
    for name in names:
        if type(name) not in (str, int):
            raise InputError(f"{key}: expected a name in quotes, found {quoted(name)}")


def own_keys(claim: Claim) -> dict[str, Any]:
    return {key: value for key, value in claim.table.items() if key not in _COMMON}
