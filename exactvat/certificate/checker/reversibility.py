"""Reversibility: whether a state and the last action tell all that the actions can tell of the state before."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .automata import closure, derived_state, equal, is_function, is_zero, moves_of, negated, products
from .classes import ignores_action
from .kernel.equivalence import System, read_mixtures, vanishes
from .kernel.models import ORDINARY, Model, Row, steps
from .kernel.reading import KEPT, TERM, collected, items, need, show, spend, total, whole
from .kernel.theorems import Facts, Proof, proves

REVERSIBLE = ("reversible", "reversible-through", "one-kernel-reversible", "one-kernel-reversible-through")
SINK = (-1, -1)  # the only state of these derived systems that has a final weight


def scope(claim: str, proof: Proof, model: Model) -> tuple[bool, int | None, str]:
    """Whether one reverse kernel must serve all steps, the number of the last step if there is one, and the words."""
    need(("horizon" in proof) == claim.endswith("through"), "the claim and the proof disagree about a horizon")
    one_kernel = "one-kernel" in claim
    words = "reversible with one kernel" if one_kernel else "reversible"
    if "horizon" not in proof:
        return one_kernel, None, words
    last = whole(proof["horizon"], "a horizon")
    return one_kernel, last, f"{words} through step {last}, counted from 0, which is {steps(last + 1, model)}"


@proves(" ".join(REVERSIBLE), [ORDINARY], "method horizon? ratios? mixtures?", "the model is {property}")
def reversible(claim: str, proof: Proof, model: Model) -> Facts:
    """All words of actions give proportional laws on each set of states that an action can lead to one state."""
    (one_kernel, last, words), method = scope(claim, proof, model), proof["method"]
    need(method not in ("action-agnostic", "timed-ratios") or not one_kernel, "the method gives a kernel for each step")
    has_clock = method in ("clocked-square", "shared-ratios", "timed-ratios")
    need(last is not None if has_clock else method in ("action-agnostic", "square", "ratios"), "unknown method")
    clock = last if has_clock else None
    if method.endswith("square"):
        return is_zero(square(model, clock, one_kernel), proof, [model]) | {"property": words}
    if method == "action-agnostic":
        need(ignores_action(model, of_outputs=False), "the moves depend on the action")
    else:
        system = fixed_ratios(model, proof["ratios"], clock, timed=method == "timed-ratios")
        vanishes(system, read_mixtures(proof, [model], derived_state))
    return {"property": words}


def timed_moves(moves: dict[int, Row], last: int | None, time: int, state: int) -> list[Any]:
    """The moves of (time, state), which end at the time `last`. Without that, the time stays 0."""
    spend(TERM * len(moves[state]))
    row = moves[state].items() if time != last else ()
    return [((action, (0 if last is None else time + 1, t)), p) for (action, t), p in row]


def square(model: Model, last: int | None, one_kernel: bool) -> System:
    """Two words of actions side by side, on the states (time, state, time, state).

    For each two states with a common successor, a last letter gives the minor of the two laws on those states. For one
    kernel the words may differ in length, so they take their steps one at a time.
    """
    moves = moves_of(model)

    def row(label: tuple[int, ...]) -> Iterator[Any]:
        if label == SINK:
            return
        left_time, i, right_time, j = label
        left, right = timed_moves(moves, last, left_time, i), timed_moves(moves, last, right_time, j)
        if one_kernel:
            yield from ((((a, None), (*to, right_time, j)), p) for (a, to), p in left)
            yield from ((((None, b), (left_time, i, *to)), p) for (b, to), p in right)
        else:
            yield from ((((a, b), k + m), p) for (a, k), (b, m), p in products(left, right))
        for move in moves[i].keys() & moves[j].keys() if i != j else ():
            weight = moves[i][move] * moves[j][move]  # with parameters, it vanishes where the successor is not common
            yield ((move, min(i, j), max(i, j)), SINK), weight if i < j else -weight

    start = collected(((0, i, 0, j), p) for i, j, p in products(model.start.items(), model.start.items()))
    return System(start, row, lambda label: int(label == SINK))


def fixed_ratios(model: Model, ratios: Any, last: int | None, timed: bool) -> System:
    """One word of actions, on the states (time, state). If `timed`, each time has ratios of its own.

    For each ratio, a last letter gives a state's mass less that multiple of its anchor's. States with a common
    successor must share their anchor, so that all their masses are fixed multiples of one.
    """
    spend(KEPT * TERM * (last or 0))
    moves, anchors, tests = moves_of(model), {}, defaultdict[Any, list[Any]](list)
    for entry in items(ratios, "ratios"):
        *place, ratio = items(entry, "ratio", 4)
        kernel, state, anchor = (whole(x, "a time or state") for x in place)
        need((kernel, state) not in anchors, "a state has two ratios")
        anchors[kernel, state] = anchor
        tests[kernel, state].append((((kernel, state), SINK), 1))
        tests[kernel, anchor].append((((kernel, state), SINK), -model.number(ratio)))

    def row(label: tuple[int, int]) -> list[Any]:
        spend(KEPT * TERM)
        time, state = label
        return [] if label == SINK else timed_moves(moves, last, time, state) + tests[time if timed else 0, state]

    start = {(0, state): p for state, p in model.start.items()}
    labels = closure(start, lambda label: (target for (_, target), _ in row(label))) - {SINK}
    possible = {(time if timed else 0, state) for time, state in labels}
    shared = (((kernel, move), anchors.get((kernel, s), s)) for kernel, s in possible for move in moves[s])
    need(is_function(shared), "two states with a common successor have different anchors")
    return System(start, row, lambda label: int(label == SINK))


@proves(
    negated(REVERSIBLE),
    [ORDINARY],
    "left right action state horizon?",
    "the model is not {property}: compare the actions {left} and {right}",
)
def not_reversible(claim: str, proof: Proof, model: Model) -> Facts:
    """After the two words of actions, the laws on the states from which `action` leads to `state` differ."""
    one_kernel, last, words = scope(claim, proof, model)
    runs = [model.word([[action, None] for action in items(proof[side], "actions")]) for side in ("left", "right")]
    is_early = last is None or max(map(len, runs)) <= last
    need(is_early and (one_kernel or len(runs[0]) == len(runs[1])), "the words' lengths do not fit")
    moves, move = moves_of(model), (proof["action"], whole(proof["state"], "a state"))
    x, z = ({s: p for s, p in model.after(model.start, run).items() if move in moves[s]} for run in runs)
    x_mass, z_mass = total(x.values()), total(z.values())
    need(not all(equal(x.get(s, 0) * z_mass, z.get(s, 0) * x_mass) for s in x | z), "the laws agree")
    return {"property": words, "left": show(proof["left"]), "right": show(proof["right"])}
