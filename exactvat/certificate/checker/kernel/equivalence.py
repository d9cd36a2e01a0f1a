"""Equivalence: the mixture rule for yes, and a word for no."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .models import MACHINE, Model, Row, Vector, measure, steps
from .reading import (
    KEPT,
    LAYERS,
    TERM,
    Number,
    collected,
    cost,
    items,
    need,
    need_zero,
    rational,
    show,
    spend,
    total,
    whole,
)
from .theorems import Facts, Proof, proves


class System(NamedTuple):
    """A weighted automaton whose rows are computed on demand."""

    start: Vector
    row: Callable[[Any], Iterable[tuple[tuple[Any, Any], Number]]]
    final: Callable[[Any], Number]


def difference(left: Model, right: Model) -> System:
    """Both models side by side, with the right one's start negated."""
    need(set(left.actions) == set(right.actions), "the models have different actions")
    rows, final = left.rows | right.rows, left.final | right.final
    start = left.start | {state: -p for state, p in right.start.items()}
    return System(start, lambda state: rows[state].items(), lambda state: final.get(state, 0))


def kept(vector: Vector) -> Vector:
    spend(KEPT * sum(map(cost, vector.values()), TERM))
    return vector


def vanishes(system: System, mixtures: dict[Any, Vector], need_zero: Callable[[Any, str], None] = need_zero) -> None:
    """Every word has value zero, because each listed state behaves as its mixture of unlisted ones.

    The vectors (state - mixture) span a subspace that has value zero, is closed under each letter and holds the start.
    """

    def rewritten(row: Iterable[tuple[tuple[Any, Any], Number]]) -> Row:
        edges = ((x, t, p, mixtures.get(t, {t: 1}) or {t: 0}) for (x, t), p in row)  # a zero term, so that it is paid
        return collected(((x, u), p * c if t in mixtures else p) for x, t, p, parts in edges for u, c in parts.items())

    row_of = functools.cache(lambda state: kept(rewritten(system.row(state))))
    for state, mixture in mixtures.items():
        need(mixtures.keys().isdisjoint(mixture), f"the mixture of state {state} has a listed state in it")
    for state, mixture in LAYERS["integers"](system, mixtures) if "integers" in LAYERS else mixtures.items():
        gap = total(share * system.final(part) for part, share in [*mixture.items(), (state, -1)])
        need_zero([gap], f"the mixture of state {state} does not sum to the state's own weight")
        parts = ((key, p * share) for part, share in mixture.items() for key, p in row_of(part).items())
        own = ((key, -p) for key, p in rewritten(system.row(state)).items())
        need_zero(collected([*parts, *own]).values(), f"state {state} does not behave as its mixture")
    need_zero(rewritten(((None, s), p) for s, p in system.start.items()).values(), "the start does not cancel")


def read_mixtures(proof: Proof, models: Sequence[Model], state: Any = None) -> dict[Any, Vector]:
    """`state` reads the states of a derived system. Those of the models are numbers."""
    state = state or functools.partial(whole, what="the number of a state", below=sum(len(m.rows) for m in models))
    mixtures = {}
    for listed, parts in (items(entry, "mixture", 2) for entry in items(proof["mixtures"], "mixtures")):
        need(state(listed) not in mixtures, f"state {listed} has two mixtures")
        shares = (items(part, "share", 2) for part in items(parts, "mixture"))
        mixtures[state(listed)] = collected((state(part), models[0].number(share)) for part, share in shares)
    return mixtures


@proves("equivalent", [MACHINE, MACHINE], "mixtures", "the two models give every word the same {measure}")
def equivalent(claim: str, proof: Proof, left: Model, right: Model) -> Facts:
    if proof["mixtures"] is None:
        return {"measure": measure(left, right), "doubt": [difference(left, right)]}
    vanishes(difference(left, right), read_mixtures(proof, [left, right]))
    return {"measure": measure(left, right)}


@proves("not-equivalent", [MACHINE] * 2, "word left right", 'the word {word} has {measure} "{left}" and "{right}"')
def word_differs(claim: str, proof: Proof, left: Model, right: Model) -> Facts:
    need(set(left.actions) == set(right.actions), "the models have different actions")
    word, noun = proof["word"], measure(left, right)
    for side, model in ("left", left), ("right", right):
        need(model.value(model.word(word)) == rational(proof[side]), f"the {side} model gives the word another {noun}")
    need(rational(proof["left"]) != rational(proof["right"]), f"both models give the word the same {noun}")
    return proof | {"word": f"{show(word)} of {steps(len(word), left, right)}", "measure": noun}
