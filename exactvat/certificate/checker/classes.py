"""The classes of models, and homomorphisms."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .automata import (
    both,
    derived_state,
    determines,
    edges,
    equal,
    from_every_state,
    is_function,
    moves_of,
    negated,
    quoted_word,
    reachable,
)
from .kernel.bisimulation import read_blocks, split
from .kernel.equivalence import System, read_mixtures, vanishes
from .kernel.models import ORDINARY, Letter, Model
from .kernel.reading import Number, collected, items, need, output, show, spend
from .kernel.theorems import Facts, Proof, proves


def ignores_action(model: Model, of_outputs: bool) -> bool:
    """Whether the law of the output, or else of the next state, is the same under every action."""
    laws = collected(((s, a, y if of_outputs else t), p) for s, a, y, t, p in edges(model))
    return all(equal(p, laws.get((s, other, x), 0)) for (s, _, x), p in laws.items() for other in model.actions)


def factorises(model: Model) -> bool:
    """Whether the output and the next state are independent, given the state and the action."""
    emits, moves = collected(((s, a, y), p) for s, a, y, _, p in edges(model)), moves_of(model)
    return all(equal(p, emits[s, a, y] * moves[s][a, t]) for s, a, y, t, p in edges(model))


KERNEL_CLASSES: dict[str, Callable[[Model], bool]] = {
    "input-moore": lambda model: ignores_action(model, of_outputs=True),
    "output-moore": factorises,
    "io-moore": lambda model: ignores_action(model, of_outputs=True) and factorises(model),
    "action-agnostic": lambda model: ignores_action(model, of_outputs=False),
    "unifilar": lambda model: is_function(((s, a, y), t) for s, a, y, t, _ in edges(model)),
    "counifilar": lambda model: is_function(((t, a, y), s) for s, a, y, t, _ in edges(model)),
    "action-unifilar": lambda model: is_function(((s, a), t) for s, a, _, t, _ in edges(model)),
    "action-counifilar": lambda model: is_function(((t, a), s) for s, a, _, t, _ in edges(model)),
    "observable": lambda model: determines(model, lambda state: state),
}


@proves(both(*KERNEL_CLASSES), [ORDINARY], "", "on its reachable states, the model is {membership}")
def kernel_class(claim: str, proof: Proof, model: Model) -> Facts:
    name = claim.removeprefix("not-")
    need(KERNEL_CLASSES[name](model) == (name == claim), "the model's transitions say otherwise")
    return {"membership": claim.replace("not-", "not ")}


@proves("predictive", [ORDINARY], "blocks", "the states that a history leaves possible are bisimilar")
def predictive(claim: str, proof: Proof, model: Model) -> Facts:
    vanishes(from_every_state(model), blocks := read_blocks(proof["blocks"], model))
    need(determines(model, lambda state: min(blocks.get(state, [state]))), "a history leaves two blocks possible")
    return {}


@proves("not-predictive", [ORDINARY], "order splitters", "a history leaves states possible that are not bisimilar")
def not_predictive(claim: str, proof: Proof, model: Model) -> Facts:
    need(not determines(model, split(proof, model.rows).__getitem__), "each history leaves one block possible")
    return {}


REMEMBERED: dict[str, Callable[[Letter], Any]] = {
    "memoryless": lambda letter: (None, None),
    "fully-observable": lambda letter: letter,
    "last-output-is-state": lambda letter: (None, letter[1]),
}
"""What each class may remember of the step before."""
DEPENDS_ON = {
    "memoryless": "its own action",
    "fully-observable": "the action and output before it",
    "last-output-is-state": "its own action and the output before it",
}


def markov(claim: str, chain: Any, model: Model) -> System:
    """The model less a chain whose state is what the class may remember. States are (0, state) and (1, entry)."""
    entry_of, laws = {}, []
    for i, entry in enumerate(items(chain, "chain")):
        (action, value), written = items(entry, "entry", 2)
        entry_of[action, None if value is None else output(value)] = i
        laws.append(law := collected((model.letter(a, y), model.number(p)) for a, y, p in written))
        same = all(equal(p, law.get((other, y), 0)) for (_, y), p in law.items() for other in model.actions)
        need(same or claim != "fully-observable", "an output depends on its own action")

    def row(label: tuple[int, int]) -> Iterable[Any]:
        side, state = label
        if side == 0:
            return (((letter, (0, t)), p) for (letter, t), p in model.rows[state].items())
        law = laws[state] if state >= 0 else {}  # a memory without an entry leads to (1, -1), where nothing follows
        return (((letter, (1, entry_of.get(REMEMBERED[claim](letter), -1))), p) for letter, p in law.items())

    start = {(0, state): p for state, p in model.start.items()} | {(1, entry_of[None, None]): -1}
    return System(start, row, lambda label: 1)


@proves(" ".join(REMEMBERED), [ORDINARY], "chain mixtures", "each output depends on {memory} alone")
def has_short_memory(claim: str, proof: Proof, model: Model) -> Facts:
    vanishes(markov(claim, proof["chain"], model), read_mixtures(proof, [model], derived_state))
    return {"memory": DEPENDS_ON[claim]}


@proves(
    negated(REMEMBERED), [ORDINARY], "runs", "an output depends on more than {memory}: compare the last steps of {runs}"
)
def has_long_memory(claim: str, proof: Proof, model: Model) -> Facts:
    """Two last steps that the class cannot tell apart have different conditional probabilities."""
    name, (left, right) = claim.removeprefix("not-"), map(model.word, items(proof["runs"], "two runs", 2))
    need(all(shown is not None for _, shown in left + right), "a run leaves an output open")
    memories = {REMEMBERED[name](run[-2]) if len(run) > 1 else (None, None) for run in (left, right)}
    last_steps = {run[-1][1] if name == "fully-observable" else run[-1] for run in (left, right)}
    need(len(memories) == len(last_steps) == 1, "the runs differ in what an output may depend on")
    need(model.value(left) * model.value(right[:-1]) != model.value(right) * model.value(left[:-1]), "the runs agree")
    return {"memory": DEPENDS_ON[name], "runs": " and ".join(quoted_word(run, model) for run in proof["runs"])}


MAPS = ("outputs", "actions", "states")


@proves(
    both("homomorphism"),
    [ORDINARY, ORDINARY],
    " ".join(MAPS),
    "the maps that change only {changes} {verb} the left model into the right",
)
def homomorphism(claim: str, proof: Proof, source: Model, target: Model) -> Facts:
    states = {source.states[old]: target.states[new] for old, new in proof["states"].items()}
    outputs = {output(old): output(new) for old, new in items(proof["outputs"], "outputs")}
    need(len(outputs) == len(proof["outputs"]) and outputs.keys() <= source.outputs, "an output is repeated or unknown")
    actions = {action: sys.intern(proof["actions"][action]) for action in source.actions}
    need(set(actions.values()) <= set(target.actions), "an action is mapped to an unknown one")

    def image_less_target() -> Iterator[tuple[Any, Number]]:
        yield from (((None, states[s]), p) for s, p in source.start.items())
        yield from (((None, s), -p) for s, p in target.start.items())
        yield from (((s, a, outputs[y], states[t]), p) for s, a, y, t, p in edges(source))
        for s, a in itertools.product(reachable(source), actions):
            spend(5 * len(row := target.rows[states[s]]))
            yield from (((s, a, y, t), -p) for ((b, y), t), p in row.items() if b == actions[a])

    carries = not collected(image_less_target())
    need(carries == (claim == "homomorphism"), "the models' transitions say otherwise")
    return {"changes": show(changes(proof)), "verb": "carry" if carries else "do not carry"}


def changes(maps: Any) -> dict[str, list[Any]]:
    """The pairs [old, new] of each map in which a name does not stay as it is."""
    pairs = {key: maps[key].items() if isinstance(maps[key], dict) else maps[key] for key in MAPS}
    return {key: sorted(([old, new] for old, new in pairs[key] if old != new), key=repr) for key in MAPS}
