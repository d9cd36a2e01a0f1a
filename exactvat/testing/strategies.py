"""Hypothesis strategies. They shrink towards one state, one action, certain steps and first names."""

from __future__ import annotations

import functools
import itertools
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from hypothesis import assume
from hypothesis import strategies as st

from exactvat.errors import InputError
from exactvat.exact.numbers.weights import ONE, ZERO, RationalFunction, Weight
from exactvat.model.names import Word, unknown_name
from exactvat.model.transducer import Transducer
from exactvat.model.world.clock import clocked
from exactvat.theory.classes.classification import CLASSES
from exactvat.theory.comparison.bisimulation import bisimilar
from exactvat.wording import whole_number

Law: TypeAlias = dict[Any, Weight]
Pair: TypeAlias = tuple[Transducer, Transducer]


def _between(name: str, fewest: int, most: int, least: int = 0) -> st.SearchStrategy[int]:
    whole_number(f"min_{name}", fewest, least)
    whole_number(f"max_{name}", most, fewest)
    return st.integers(fewest, most)


@functools.cache  # Hypothesis validates each new strategy, which takes longer than a draw
def _picks(outcomes: int) -> st.SearchStrategy[list[tuple[int, int]]]:
    return st.lists(st.tuples(st.sampled_from(range(outcomes)), st.integers(1, 3)), min_size=1, max_size=3)


@st.composite
def _laws(draw: st.DrawFn, outcomes: Sequence[Any], parameters: Sequence[str] = ()) -> Law:
    """Few outcomes with small weights, so that zeros and coincidences are common."""
    picks = [(outcomes[i], weight) for i, weight in draw(_picks(len(outcomes)))]
    shares: list[Weight] = [ONE * weight / sum(weight for _, weight in picks) for _, weight in picks]
    if parameters and len(picks) > 1 and (name := draw(st.sampled_from([*parameters, None]))):
        both, p = shares[0] + shares[1], RationalFunction.parameter(name)
        shares[:2] = both * p, both * (ONE - p)
    law: Law = {}
    for (outcome, _), share in zip(picks, shares, strict=True):
        law[outcome] = law.get(outcome, ZERO) + share
    return law


@st.composite
def transducers(
    draw: st.DrawFn,
    *,
    min_states: int = 1,
    max_states: int = 4,
    actions: Sequence[str] | None = None,
    outputs: Sequence[str] = ("0", "1"),
    kind: str | None = None,
    parameters: Sequence[str] = (),
) -> Transducer:
    """Transducers with these `actions` (by default one or two), of a class that `classify` names if `kind` is given.

    With `parameters`, some probabilities are symbolic. The last two Markov classes need a state for each output, and so
    may have more than `max_states`.

    Args:
        min_states: The fewest states.
        max_states: The most states.
        actions: Their names.
        outputs: Their names.
        kind: A class that every model is in.
        parameters: Names that may appear in the probabilities.

    Cost: linear in the model that is drawn.

    >>> from hypothesis import find
    >>> len(find(transducers(min_states=2), bool).states)
    2
    """
    if kind is not None and kind not in CLASSES:
        raise unknown_name("class", kind, CLASSES)
    states = [f"s{i}" for i in range(draw(_between("states", min_states, max_states, least=1)))]
    actions = list(actions or "ab"[: draw(st.integers(1, 2))])
    # Half the time one output is the rule, so that differences lie deep.
    symbols = [*outputs, *[outputs[0]] * draw(st.sampled_from([0, 2]))]
    if kind in ("fully_observable", "last_output_is_state"):
        states = [
            "start",
            *(f"after {a} {y}" for a in (actions if kind == "fully_observable" else "-") for y in outputs),
        ]
    drawn: dict[Any, Any] = {}

    def shared(key: Any, strategy: st.SearchStrategy[Any]) -> Any:
        return drawn[key] if key in drawn else drawn.setdefault(key, draw(strategy))

    def next_state(s: str, a: str, y: str) -> Law:
        if kind in ("fully_observable", "last_output_is_state"):
            return {f"after {a if kind == 'fully_observable' else '-'} {y}": ONE}
        if kind in ("counifilar", "action_counifilar"):
            return {shared((a, y) if kind == "counifilar" else a, st.permutations(states))[states.index(s)]: ONE}
        depends_on = {"output_moore": (s, a), "io_moore": (s, a), "action_unifilar": (s, a), "action_agnostic": (s,)}
        certain = kind in ("unifilar", "action_unifilar", "observable", "predictive")
        strategy = st.sampled_from(states).map(lambda t: {t: ONE}) if certain else _laws(states, parameters)
        return dict(shared(("move", depends_on.get(str(kind), (s, a, y))), strategy))

    def row(s: str, a: str) -> Law:
        if kind is None:
            return draw(_laws(list(itertools.product(symbols, states)), parameters))
        depends_on = {"input_moore": (s,), "io_moore": (s,), "fully_observable": (s,), "memoryless": (a,)}
        emits = shared(("emit", depends_on.get(kind, (s, a))), _laws(symbols, parameters))
        return {(y, t): p * q for y, p in emits.items() for t, q in next_state(s, a, y).items()}

    rows = [(s, a, y, t, p) for s in states for a in actions for (y, t), p in row(s, a).items()]
    one_start = kind in ("observable", "predictive", "fully_observable", "last_output_is_state")
    return Transducer(
        rows, states[0] if one_start else draw(_laws(states)), states=states, actions=actions, outputs=outputs
    )


@st.composite
def histories(draw: st.DrawFn, model: Transducer, *, min_length: int = 0, max_length: int = 6) -> Word:
    """Words that are possible in `model`. A rare step is drawn as readily as a likely one.

    Args:
        model: Any ordinary transducer.
        min_length: The fewest steps.
        max_length: The most steps.

    Cost: one pass over the possible transitions for each step.

    >>> from hypothesis import find
    >>> from exactvat import zoo
    >>> len(find(histories(zoo.tiger(), min_length=2), bool))
    2
    """
    vector, word = model._graph.start_vector(), []
    for _ in range(draw(_between("length", min_length, max_length))):
        images = model._graph.images(vector)
        word.append(draw(st.sampled_from(sorted(images))))
        vector = dict.fromkeys(images[word[-1]], ONE)
    return model._word(word)


def policies(model: Transducer, *, max_memory: int = 3) -> st.SearchStrategy[Callable[[Word], str]]:
    """Deterministic agents `history -> action`, each a table looked up by its last few steps.

    Args:
        model: The transducer whose actions they take.
        max_memory: The most steps that one looks back.

    Cost: a look-up for each action.

    >>> from hypothesis import find
    >>> from exactvat import zoo
    >>> find(policies(zoo.tiger()), bool)(())
    'listen'
    """
    whole_number("max_memory", max_memory)
    return st.builds(
        Policy, st.lists(st.sampled_from(model.actions), min_size=1, max_size=8).map(tuple), st.integers(0, max_memory)
    )


@dataclass(frozen=True)
class Policy:
    actions: tuple[str, ...]
    memory: int

    def __call__(self, history: Word) -> str:
        recent = history[max(len(history) - self.memory, 0) :]
        return self.actions[zlib.crc32(ascii(recent).encode()) % len(self.actions)]


def _like(model: Transducer, rows: list[Any], initial: object) -> Transducer:
    return Transducer(rows, initial, actions=model.actions, outputs=model.outputs)


@st.composite
def bisimilar_pairs(draw: st.DrawFn, /, **options: Any) -> Pair:
    """A transducer, and a twin in which some states have a copy.

    Args:
        options: Those of `transducers`.

    Cost: linear in the model that is drawn.

    >>> from hypothesis import given
    >>> from exactvat import bisimilar
    >>> @given(bisimilar_pairs())
    ... def test(pair):
    ...     assert bisimilar(*pair)
    >>> test()
    """
    model = draw(transducers(**options))
    copied = draw(st.sets(st.sampled_from(model.states), min_size=1))

    def copies(state: str) -> list[str]:
        return [state, f"{state}'"] if state in copied else [state]

    rows = [
        (copy, a, y, u, p * q)
        for s, a, y, t, p in model._weighted_rows()
        for copy in copies(s)
        for u, q in draw(_laws(copies(t))).items()
    ]
    return model, _like(model, rows, model.initial)


@st.composite
def equivalent_pairs(draw: st.DrawFn, /, **options: Any) -> Pair:
    """Pairs that are equivalent but not bisimilar: the twin draws the outcome of its first action a step early.

    Args:
        options: Those of `transducers`.

    Cost: linear in the model that is drawn.

    >>> from hypothesis import given
    >>> from exactvat import bisimilar, equivalent
    >>> @given(equivalent_pairs())
    ... def test(pair):
    ...     assert equivalent(*pair) and not bisimilar(*pair)
    >>> test()
    """
    model = draw(transducers(**options))
    first, rows = model.actions[0], list(model._weighted_rows())
    plans = {state: {(s, y, t): p for s, a, y, t, p in rows if (s, a) == (state, first)} for state in model.states}
    twin = [
        (plan, a, y, following, (ONE if a == first else p) * q)
        for s, a, y, t, p in rows
        for plan in ([(s, y, t)] if a == first else plans[s])
        for following, q in plans[t].items()
    ]
    start = {plan: p * q for s, p in model._graph.start_vector().items() for plan, q in plans[model.states[s]].items()}
    assume(not bisimilar(model, other := _like(model, twin, start)))
    return model, other


@st.composite
def differing_pairs(draw: st.DrawFn, /, depth: int, **options: Any) -> Pair:
    """Pairs whose shortest witness has exactly `depth` steps: the twin swaps an output in that step alone.

    Args:
        depth: The steps of that witness.
        options: Those of `transducers`.

    Cost: the model's size for each step.

    >>> from hypothesis import given
    >>> from exactvat import equivalent
    >>> @given(differing_pairs(3))
    ... def test(pair):
    ...     assert len(equivalent(*pair).witness.word) == 3
    >>> test()
    """
    whole_number("depth", depth, least=1)
    model = draw(transducers(**options))
    if len(model.outputs) < 2:
        raise InputError("models with one output cannot differ")
    action, output = draw(histories(model, min_length=depth, max_length=depth))[-1]
    other = draw(st.sampled_from([y for y in model.outputs if y != output]))
    rows = [
        (
            clocked(s, time),
            a,
            other if (time + 1, a, y) == (depth, action, output) else y,
            clocked(t, min(time + 1, depth)),
            p,
        )
        for time in range(depth + 1)
        for s, a, y, t, p in model._weighted_rows()
    ]
    return model, _like(model, rows, {clocked(state, 0): p for state, p in model.initial.items()})
