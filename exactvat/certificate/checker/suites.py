"""What the suite of an audit may ask."""

from __future__ import annotations

import tomllib
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from .classes import KERNEL_CLASSES, REMEMBERED
from .distance import plain_number
from .kernel.reading import TERM, fields, need, show, spend

Test = Callable[[Any], object]


def of_type(*types: type) -> Test:
    return lambda value: type(value) in types


def one_of(*choices: str) -> Test:
    return lambda value: value in choices


def list_of(test: Test) -> Test:
    return lambda value: type(value) is list and value and all(map(test, value))


def table_of(test: Test) -> Test:
    return lambda value: type(value) is dict and all(map(test, value.values()))


def either(*tests: Test) -> Test:
    return lambda value: any(test(value) for test in tests)


def is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def is_number(value: Any) -> bool:
    return type(value) in (str, int, Decimal) and plain_number(str(value)) is not None


def is_class(value: Any) -> bool:
    return type(value) is str and value.replace("_", "-") in (*KERNEL_CLASSES, *REMEMBERED, "predictive")


def same_number(stated: Any, asked: Any) -> bool:
    return is_number(stated) and is_number(asked) and plain_number(str(stated)) == plain_number(str(asked))


class Question(NamedTuple):
    """One `check` of a suite: how many models it takes, and a test for the value of each of its keys."""

    model_counts: tuple[int, ...]
    required: dict[str, Test]
    optional: dict[str, Test]


def all_of(keys: str, test: Test) -> dict[str, Test]:
    return dict.fromkeys(keys.split(), test)


TEXT, FLAG, NAME = of_type(str), of_type(bool), of_type(str, int)
NAMES = either(TEXT, list_of(NAME))
WORK, BOUND = all_of("limit", is_count), all_of("horizon", is_count) | {"at_most": is_number}
MATCHING = {"match": one_of("name", "position"), "rename": table_of(NAME), "shared_actions": FLAG} | WORK
FOR_AGENT = {"agent": TEXT}
SIZE, GROWTH = {"states": either(is_count, one_of("infinite"))}, all_of("max_states limit", is_count)
CONSTRUCTIONS = {
    "quotient": "quotient",
    "linear": "minimal",
    "nonnegative": "minimal-nonnegative|nonnegative-bounds",
    "epsilon": "epsilon",
    "beliefs": "beliefs",
}
"""For each value of the key `to`, the claims that answer it."""
ANTICIPATION_KEYS = {
    "input_moore": "input-moore-interface",
    "reversed": "reversed-anticipation-free",
    "lookahead": "lookahead-free",
    "post_selected": "post-selected-anticipation-free",
}

QUESTIONS = {
    "equiv": Question((2,), {}, MATCHING | FOR_AGENT | {"horizon": is_count}),
    "bisim": Question((2,), {}, MATCHING),
    "distance": Question((2,), BOUND, MATCHING | FOR_AGENT | {"confidence": is_number}),
    "safety": Question((1, 2), BOUND, MATCHING | FOR_AGENT | {"avoid": NAMES, "monitor": TEXT, "allow_absent": FLAG}),
    "value": Question((1,), {"horizon": is_count}, WORK | FOR_AGENT | all_of("at_most at_least", is_number)),
    "homomorphism": Question((2,), {}, all_of("states actions outputs", table_of(NAME))),
    "reversible": Question((1,), {}, WORK | {"horizon": is_count, "one_kernel": FLAG}),
    "anticipation": Question(
        (1,), {}, WORK | all_of("input_moore reversed lookahead", FLAG) | {"post_selected": either(FLAG, list_of(NAME))}
    ),
    "valid": Question((1,), {}, all_of("length limit", is_count)),
    "classify": Question((1,), {"class": is_class}, WORK),
    "minimize": Question((1,), SIZE | {"to": one_of(*CONSTRUCTIONS)}, GROWTH),
    "beliefs": Question((1,), SIZE, GROWTH),
    "measures": Question(
        (1,),
        {},
        FOR_AGENT
        | all_of("length limit", is_count)
        | all_of("within at_least at_most", is_number)
        | {"measure": one_of("entropy_rate", "statistical_complexity", "excess_entropy")},
    ),
    "conforms": Question(
        (1,),
        {},
        all_of("log environment", TEXT)
        | all_of("steps episode_length limit", is_count)
        | {key: MATCHING[key] for key in ("match", "rename")}
        | {"false_alarm": is_number, "seed": of_type(int)},
    ),
    "certify": Question(
        (1,), {"weights": TEXT, "tolerance": is_number}, all_of("max_boxes search_depth seed limit", is_count)
    ),
    "crosscheck": Question(
        (1,),
        {"weights": TEXT, "tolerance": is_number},
        all_of("depth max_histories search_depth horizon limit", is_count) | {"measure": TEXT, "seed": of_type(int)},
    ),
}
EVERY_CLAIM = {"name": TEXT, "expect": one_of("holds", "fails"), "solver_limit": is_count}
MODEL_KEYS = (
    all_of("format observe start reward python", TEXT)
    | all_of("strict ignore_rewards no_first_observation number_choices time_limit", FLAG)
    | all_of("ignore_info ignore_time_limit", FLAG)
    | {"set": table_of(is_number), "tick": is_number}
    | {"storm_memory": is_count}  # only in stored bundles
)


def typed(table: Any, what: str, required: dict[str, Test], optional: dict[str, Test]) -> None:
    fields(table, what, " ".join([*required, *(f"{key}?" for key in optional)]))
    for key, value in table.items():
        need((required | optional)[key](value), f"{what} may not have {key} = {show(value)}")


def read_suite(data: bytes) -> dict[str, Any]:
    text = data.decode("utf-8-sig")
    dots = [line.count(".") + 1 for line in text.split("\n")]
    spend(TERM * max(dots) * sum(dots))  # tomllib is quadratic in the parts of a dotted key
    suite = tomllib.loads(text, parse_float=Decimal)
    typed(suite, "the suite", {"claims": list_of(of_type(dict))}, {"title": TEXT, "models": of_type(dict)})
    return suite


def readings_of(question: dict[str, Any], suite: dict[str, Any], what: str) -> list[dict[str, Any]]:
    """Verify that a claim of the suite is well formed. Returns the file and the options of each of its models."""
    need(question.get("check") in QUESTIONS, f"{what} has the unknown check {show(question.get('check'))}")
    model_counts, required, optional = QUESTIONS[question["check"]]
    typed(question, what, {"check": TEXT, "models": NAMES} | required, EVERY_CLAIM | optional)
    need(len(texts(question["models"])) in model_counts, f"{what} has the wrong number of models")
    need(sum(bool(question.get(key)) for key in ANTICIPATION_KEYS) < 2, f"{what} asks two questions at once")
    for keys in {"avoid", "monitor"}, {"at_most", "at_least"}:
        need(not keys <= question.keys() or question["check"] == "measures", f"{what} asks two questions at once")
    readings = []
    for name in inputs_of(question):
        entry = suite.get("models", {}).get(name, name)
        reading = entry if isinstance(entry, dict) else {"file": entry}
        typed(reading, f"the suite's model {show(name)}", {"file": TEXT}, MODEL_KEYS)
        readings.append(reading)
    return readings


def inputs_of(question: dict[str, Any]) -> list[str]:
    """The names of its models, and then of any agent."""
    return texts(question.get("models", [])) + texts(question.get("agent", []))


def texts(value: Any) -> list[str]:
    return list(map(str, value if isinstance(value, list) else [value]))


def claims_that_answer(question: dict[str, Any]) -> str:
    """As a regular expression. The prefixes "not-" and "infinite-" are left out."""
    patterns = {
        "equiv": "equivalent(-through)?",
        "bisim": "bisimilar",
        "certify": "network-error-at-most",
        "distance": "distance(-at-most)?",
        "safety": "carried-" * (len(texts(question["models"])) == 2) + "risk(-at-most)?",
        "value": "value(-at-least)?" if "at_least" in question else "value(-at-most)?",
        "reversible": "one-kernel-" * question.get("one_kernel", False) + "reversible(-through)?",
        "anticipation": next((c for key, c in ANTICIPATION_KEYS.items() if question.get(key)), "anticipation-free"),
        "classify": question.get("class", "").replace("_", "-"),
        "minimize": CONSTRUCTIONS.get(question.get("to", "")),
    }
    prefix = "agent-" if "agent" in question else "monitored-" * ("monitor" in question)
    return prefix + str(patterns.get(question["check"], question["check"]))
