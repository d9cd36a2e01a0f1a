"""Systems of parts: how they are read, and that their parts fit together."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from .automata import in_digits, replaced
from .distance import named_by
from .horizons import unexplored
from .kernel.models import TRANSDUCER, Model
from .kernel.reading import KEPT, LAYERS, TERM, Output, fields, items, names, need, rational, show, spend

SYSTEM, OPERATORS = "exactvat.system/1", ("interleave", "parallel", "cascade", "closed")
Term = Any  # a Model or a Composite


class Composite:
    """A system whose parts are verified to fit. Those of a cascade are named "1", "2", ..."""

    def __init__(self, operator: str, parts: dict[str, Term], source: Any = None) -> None:
        self.operator, self.parts, terms = operator, parts, list(parts.values())
        self.parameters = getattr(terms[0], "parameters", None)  # for the query of a conditional certificate
        resets = list(map(has_reset, terms))
        self.has_reset = {"parallel": all(resets), "cascade": any(resets)}.get(operator, False)
        absence = "the reset is left out" if source and source.get("no_first_observation") else "there is no reset step"
        self.reset_note = "the first step is the reset" if self.has_reset else absence
        self.actions = {"-": 0} if operator == "closed" else terms[0].actions
        if operator == "interleave":
            spend(KEPT * sum((len(name) + TERM) * len(part.actions) for name, part in parts.items()))
            self.actions = names([f"{name}.{own}" for name, part in parts.items() for own in part.actions], "actions")
        elif operator == "parallel":
            need(all(set(part.actions) == set(self.actions) for part in terms), "parts in parallel differ in actions")
        elif operator == "cascade":
            need(sum(resets) < 2, "two parts of a cascade have a reset step")
            need(all(getattr(x, "operator", None) != "cascade" for x in terms), "a cascade holds a cascade")
            if len(terms) > 1:
                self.outputs = functools.reduce(passed_through, terms[1:], outputs_of(terms[0]))
        else:
            world, agent = terms
            need("(start)" in agent.actions, 'the agent lacks the action "(start)"')
            need(all(y in world.actions and r == "0" for y, r in outputs_of(agent)), "the agent gives no action")
            passed_through(outputs_of(world), agent)

    @functools.cached_property
    def outputs(self) -> set[Output]:
        """At least those that it can show."""
        each = list(map(outputs_of, self.parts.values()))
        if self.operator == "parallel":
            return {side_by_side(self.parts, outputs) for outputs in itertools.product(*each)}
        if self.operator == "closed":
            return {exchanged(action, shown) for shown, (action, _) in itertools.product(*each)}
        return set().union(*each)


def has_reset(term: Term) -> bool:
    return term.has_reset if isinstance(term, Composite) else "reset" in term.document


def outputs_of(term: Term) -> set[Output]:
    if isinstance(term, Composite):
        return term.outputs
    spend(5 * sum(map(len, term.rows.values())))
    return {shown for state in term.rows.keys() - unexplored(term) for (_, shown), _ in term.rows[state]}


def reward_of(shown: Output) -> Fraction | int:
    return 0 if shown[1] == "0" else Fraction(*(int(part, 16) for part in shown[1].split("/")))


def rewarded(observation: str, reward: Fraction | int) -> Output:
    spend(KEPT * TERM + len(observation))
    return observation, f"{reward.numerator:x}/{reward.denominator:x}" if reward else "0"


def side_by_side(part_names: Iterable[str], outputs: Iterable[Output]) -> Output:
    """The output of parts in parallel: a dictionary as Python writes it, with the sum of their rewards."""
    shown = dict(zip(part_names, outputs, strict=True))
    written = {name: (y[0], in_digits(reward_of(y))) if y[1] != "0" else y[0] for name, y in sorted(shown.items())}
    return rewarded(repr(written), sum(map(reward_of, shown.values())))


def exchanged(action: str, shown: Output) -> Output:
    """The output of a closed system."""
    return rewarded(repr((action, shown[0])), reward_of(shown))


def rewarded_actions(term: Term) -> dict[Any, str]:
    """The actions such as "goal|1", by the output that each stands for."""
    spend(5 * len(term.actions))
    pairs = [(shown, action) for action in term.actions if "|" in action for shown in named_by(action)[1:]]
    need(len(dict(pairs)) == len(pairs), "two actions stand for one output")
    return dict(pairs)


def intake(term: Term) -> Callable[[Output], tuple[str, Fraction | int]]:
    """From an output to the action that the next part takes, and the reward that passes that part by."""
    with_reward = rewarded_actions(term)

    @functools.cache
    def take(shown: Output) -> tuple[str, Fraction | int]:
        if shown in with_reward:
            return with_reward[shown], 0
        fits = shown[0] in term.actions and (shown[1] == "0" or not with_reward)
        need(fits, f"a part has no action for the output {show(shown[0])} of another")
        return shown[0], reward_of(shown)

    return take


def with_passing(shown: Output, passing: Fraction | int) -> Output:
    return rewarded(shown[0], reward_of(shown) + passing) if passing else shown


def passed_through(given: set[Output], part: Term) -> set[Output]:
    """What can come out of a part of a cascade. It must have an action for all that goes in."""
    passing = {reward for _, reward in map(intake(part), given)}
    return {with_passing(shown, reward) for shown in outputs_of(part) for reward in passing}


def written_parts(document: Any) -> tuple[str, dict[str, Any]]:
    """The operator and the parts. Named parts are taken in sorted order, and a world before its agent."""
    (operator,) = items([key for key in OPERATORS if key in document], "list of a system's operators", 1)
    fields(document, "a system", f"format name? {operator}")
    need(parts := document[operator], "a system has no parts")
    if operator == "cascade":
        return operator, {str(position): part for position, part in enumerate(items(parts, "cascade"), 1)}
    if operator == "closed":
        fields(parts, "a closed system", "world agent")
    return operator, {name: parts[name] for name in sorted(parts.keys(), reverse=operator == "closed")}


def leaves(document: Any, source: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """The models in a system, each with the names that lead to it and with its source."""
    if document["format"] != SYSTEM:
        yield path, document, source
        return
    for name, part in written_parts(document)[1].items():
        yield from leaves(part, source.get("parts", {}).get(name, {}), (*path, name))


def read_term(document: Any, source: Any, parameters: Any) -> Term:
    if document["format"] != SYSTEM:
        need(document["format"] == TRANSDUCER and "parts" not in source, "a part is no ordinary transducer")
        model = (parameters.read if parameters else Model)(document, source, 0)
        return replaced(model, number=rational) if parameters and parameters.is_about_point else model
    operator, written = written_parts(document)
    sources = source.get("parts", {})
    need(sources.keys() <= written.keys() and "unexplored" not in source, "a source does not fit its system")
    for own in sources.values():
        fields(own, "the source of a part", "unexplored? program? parts?")
    parts = {name: read_term(part, sources.get(name, {}), parameters) for name, part in written.items()}
    return Composite(operator, parts, source)


def system_outline(document: Any) -> str:
    operator, parts = written_parts(document)
    assumed = list(dict.fromkeys(text for _, leaf, _ in leaves(document, {}) for text in leaf.get("assume", [])))
    outline = f"{operator} of {len(parts) if operator == 'cascade' else show(list(parts))}"
    return outline + " parts" * (operator == "cascade") + f", assuming {show(assumed)}" * bool(assumed)


LAYERS["outlines"] = system_outline
