"""Anticipation: whether an output depends on a later action. And validity: whether weights are probabilities."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from .automata import is_zero, moves_of, negated, products, quoted_word, replaced
from .kernel.equivalence import System, equivalent
from .kernel.models import MACHINE, ORDINARY, Model, steps
from .kernel.reading import Number, collected, items, need, show
from .kernel.theorems import Facts, Proof, Theorem, derive, proves
from .tables import ANY, Table, relevant

READINGS = {
    "anticipation-free": "the values are consistent, and outputs never depend on later actions",
    "lookahead-free": "the values of each length add up to 1, and outputs never depend on later actions",
    "post-selected-anticipation-free": "given an ending of total not 0, outputs never depend on later actions",
    "input-moore-interface": "outputs never depend on their own or later actions",
    "reversed-anticipation-free": "outputs never depend on the actions of earlier steps whose outputs are left open",
}
BEFORE, AFTER, MASS, UNIT_MASS, SWITCH = range(5)  # the parts of a derived system, as certificates number them


def switching(reading: str, model: Model) -> System:
    """A system in which every word has value zero just if the model does not anticipate. States are (part, state).

    A word runs in BEFORE, takes one step less another that should change nothing, and runs on in AFTER. Outputs are
    left open on one side of that SWITCH. Beside this, MASS less UNIT_MASS is the total of all outputs less 1.
    """
    moves, first_action = moves_of(model), next(iter(model.actions))
    before, after = (moves, model.rows) if reading.startswith("reversed") else (model.rows, moves)

    def switches(state: int) -> Iterator[Any]:
        if reading.startswith("input-moore"):  # the step's own output shows
            taken = [(a, y, t, p) for ((a, y), t), p in model.rows[state].items()]
        else:
            taken = [(a, None, t, p) for (a, t), p in moves[state].items()]
        # A step is compared with no step at all, or else with the step under the first action.
        usual = [(None, state, 1)] if reading == "anticipation-free" else [x[1:] for x in taken if x[0] == first_action]
        yield from ((((SWITCH, a, y), (AFTER, t)), p) for a, y, t, p in taken)
        yield from ((((SWITCH, a, y), (AFTER, t)), -p) for a in model.actions for y, t, p in usual)

    def row(label: tuple[int, int]) -> Iterator[Any]:
        part, state = label
        if part == UNIT_MASS:
            yield from ((((MASS, action), label), 1) for action in model.actions)
        elif part != AFTER or reading != "anticipation-free":
            own = {BEFORE: before, AFTER: after, MASS: moves}[part][state]
            yield from ((((part, letter), (part, t)), p) for (letter, t), p in own.items())
        if part == BEFORE:
            yield from switches(state)

    def final(label: tuple[int, int]) -> Number:
        return {BEFORE: 0, UNIT_MASS: 1}.get(label[0], model.final.get(label[1], 0))

    start = {(part, state): p for part in (BEFORE, MASS) for state, p in model.start.items()}
    return System(start | {(UNIT_MASS, 0): -1}, row, final)


def post_selected(model: Model) -> System:
    """The cross product of a word's conditional probabilities under two futures. States are (part, state, state).

    In BEFORE, one copy follows the word and the other only its actions. In AFTER each copy takes one of the futures,
    and in MASS, which is subtracted, each takes the other.
    """
    moves = moves_of(model)

    def row(label: tuple[int, int, int]) -> Iterator[Any]:
        part, i, j = label
        if part == BEFORE:
            pairs = products(model.rows[i].items(), moves[j].items())
            yield from ((((BEFORE, x), (BEFORE, k, m)), p) for (x, k), (b, m), p in pairs if x[0] == b)
            yield from (((SWITCH, (AFTER, i, j)), 1), ((SWITCH, (MASS, i, j)), -1))
        else:
            for (a, k), (b, m), p in products(moves[i].items(), moves[j].items()):
                yield ((AFTER, a, b) if part == AFTER else (AFTER, b, a), (part, k, m)), p

    start = collected(((BEFORE, i, j), p) for i, j, p in products(model.start.items(), model.start.items()))
    return System(start, row, lambda s: 0 if s[0] == BEFORE else model.final.get(s[1], 0) * model.final.get(s[2], 0))


def selected(reading: str, proof: Proof, model: Model) -> tuple[Model, str]:
    """The model with the final weights that the claim is about, and the claim in words."""
    need(("end" in proof) == reading.startswith("post"), "only post-selection has an ending")
    if isinstance(model, Table):
        need(not reading.startswith(("post", "lookahead")), "a table has no such reading")
        return model, f"within {steps(model.length, model)}, {READINGS[reading]}"
    if proof.get("end") is None:
        return model, READINGS[reading]
    final = {model.states[name]: 1 for name in items(proof["end"], "end states")}
    return replaced(model, final=final), f"{READINGS[reading]} (it ends in {show(proof['end'])})"


@proves(" ".join(READINGS), [ANY], "mixtures end?", "{reading}")
def no_anticipation(claim: str, proof: Proof, model: Model) -> Facts:
    model, words = selected(claim, proof, model)
    if not isinstance(model, Table):
        system = post_selected(model) if claim.startswith("post") else switching(claim, model)
        return is_zero(system, proof, [model]) | {"reading": words}
    if gaps := model.anticipation(claim):
        need(proof["mixtures"] is None, "the table anticipates")
        return {"reading": words, "doubt": [gaps]}
    return {"reading": words}


@proves(negated(READINGS), [ANY], "runs end?", "{failure}")
def anticipates(claim: str, proof: Proof, model: Model) -> Facts:
    """Two runs that agree in all that may matter differ in value, or all the outputs of one do not add up to 1."""
    reading, runs = claim.removeprefix("not-"), list(map(model.word, items(proof["runs"], "runs")))
    model, words = selected(reading, proof, model)
    values, shown = list(map(model.value, runs)), " and ".join(quoted_word(run, model) for run in proof["runs"])
    if reading.startswith("post"):
        values = [Fraction(x) / model.value((a, None) for a, _ in run) for x, run in zip(values, runs, strict=True)]
    if len(runs) == 1 and all(y is None for _, y in runs[0]):
        need(values[0] != 1, "the outputs do add up to 1")
        return {"failure": f"the values are no interface: those of all outputs do not add up to 1 under {shown}"}
    need(len(runs) == 2 and relevant(reading, runs[0]) == relevant(reading, runs[1]), "the runs may rightly differ")
    need(values[0] != values[1], "the runs have the same value")
    return {"failure": f"it is false that {words}: compare {shown}"}


@proves(
    "valid",
    [MACHINE, ORDINARY],
    "mixtures",
    "the left model's values are the probabilities of the right one",
    premises=[equivalent],
)
def valid(claim: str, proof: Proof, equivalence: Theorem) -> Facts:
    left, right = (model.document for model in equivalence.models)
    need(not right.get("parameters") or left == right, "the right model might admit fewer points than the left")
    return {}


@proves("not-valid", [MACHINE], "runs", "{failure}")
def not_valid(claim: str, proof: Proof, model: Model) -> Facts:
    if model.value(model.word(proof["runs"][0])) < 0:
        return {"failure": f"the word {quoted_word(proof['runs'][0], model)} has a negative value"}
    return derive(anticipates, "not-anticipation-free", proof, [model]).facts
