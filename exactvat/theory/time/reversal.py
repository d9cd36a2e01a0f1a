"""Running a reversible model backwards: the reverse kernels, and the paper's Equation 12."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from exactvat.errors import ImpossibleHistoryError, InputError, quoted
from exactvat.exact.graphs.derived import EDGE_COST
from exactvat.exact.graphs.graph import Vector, add_multiple, without_zeros
from exactvat.exact.graphs.walks import Walks
from exactvat.exact.numbers.weights import ONE, Weight
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model
from exactvat.model.building.from_python import Transition
from exactvat.model.names import NOTHING, Word, number_of, numbered
from exactvat.model.transducer import Transducer, ordinary
from exactvat.model.world.clock import time_varying
from exactvat.theory.core.decision import Result, limited
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.time.reversibility import Ratios, reversible
from exactvat.wording import option, whole_number


@dataclass(frozen=True)
class Run(Result):
    """An episode in forward order. It has one more state than steps."""

    states: tuple[str, ...]
    word: Word


def reverse(model: Model, *, horizon: int | None = None, end: object = None, limit: int = DEFAULT_LIMIT) -> Transducer:
    """The model that starts where `model` ends, takes the actions last to first, and emits the outputs last to first.

    An action that cannot have led to a state emits "⊥" there. It raises `InputError` if the model is not reversible.

    Args:
        model: Any ordinary transducer. A reset is left out, and is not undone.
        horizon: Undo the steps `horizon` to 0 by a clock, and then emit "⊥". Without it, one kernel must do for all.
        end: The state to go back from. By default: the model's start or, with a horizon, the law under random actions.
        limit: Units of work before it raises `UndecidedError`.

    Cost: that of `reversible`, and the model's size for each step.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Theorem 4.

    >>> from exactvat import zoo
    >>> reverse(zoo.rrxor(), end="S").transitions[:2]
    [('S', '-', '0', 'F', Fraction(1, 2)), ('S', '-', '1', 'T', Fraction(1, 2))]
    """
    model = _reversible_mechanism(model, horizon, limit)
    start = None if end is None else model.states[number_of(str(end), numbered(model.states, "state"), "state")]
    with limited(limit) as work:
        if horizon is None:
            ratios = Ratios(Subject.of(model), Walks(model._moves, work), None, shared=True)
            rows = _kernel(model, {state: ratios.ratio((0, state)) for _, state in ratios.walk})
            return _like(model, rows, model.initial if start is None else start)
        *before, last = _mean_laws(model, horizon + 1, work)
        if start is not None and model.states.index(start) not in last:
            raise ImpossibleHistoryError(f"impossible history: step {horizon} cannot end in state {quoted(start)}")
        kernels = [list(_kernel(model, law)) for law in reversed(before)]
        clocked = time_varying(kernels, [_kernel(model, {})], _named(model, last) if start is None else start)
        return clocked._made_from(model, "reversed")


def reverse_kernel(model: Model, time: int, *, limit: int = DEFAULT_LIMIT) -> Transducer:
    """The kernel that undoes one step, as a transducer on the model's states.

    Its start is the law of the state after that step, under uniformly random actions.

    Args:
        model: A transducer that is reversible through that step.
        time: The step, counted from 0 and after any reset.
        limit: Units of work before it raises `UndecidedError`.

    Cost: that of `reversible` with this horizon.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Theorem 4.

    >>> from exactvat import zoo
    >>> reverse_kernel(zoo.golden_mean(), 0).transitions[0]
    ('A', '-', '1', 'A', Fraction(1, 1))
    """
    whole_number("time", time)
    model = _reversible_mechanism(model, time, limit)
    with limited(limit) as work:
        *_, before, after = _mean_laws(model, time + 1, work)
    return _like(model, _kernel(model, before), _named(model, after))


def run_backwards(model: Model, actions: Iterable[object], end: object, *, seed: int) -> Run:
    """Draw an episode given its actions and its last state, last step first.

    This is the true posterior only if the actions were chosen without looking at the outputs.

    Args:
        model: A transducer that is reversible for so many steps.
        actions: Earliest first. As for `sample`, a reset takes the first.
        end: The last state.
        seed: For the draws.

    Cost: that of `reverse` with a horizon.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Theorem 4.

    >>> from exactvat import zoo
    >>> run_backwards(zoo.golden_mean(), "---", "B", seed=0).word[-1]
    ('-', '0')
    """
    # As in `sample`, a reset is a step of the episode. Unmarked, it is reversed like any other.
    model = ordinary(model, "running backwards")._unchecked(reset=None)
    steps = model._checked_steps((action, None) for action in actions)
    vector = model._vector_after(steps)
    if number_of(str(end), numbered(model.states, "state"), "state") not in vector:
        raise ImpossibleHistoryError(f"impossible history: these actions cannot end in state {quoted(str(end))}")
    if not steps:
        return Run((str(end),), ())
    backwards = reverse(model, horizon=len(steps) - 1, end=end)
    states, word = backwards.run([action for action, _ in reversed(steps)], seed=seed)
    return Run(tuple(state.rpartition("@")[0] for state in reversed(states)), word[::-1])


def _reversible_mechanism(model: Model, horizon: int | None, limit: int) -> Transducer:
    if not (decision := reversible(model, horizon=horizon, one_kernel=horizon is None, limit=limit)):
        remedy = (
            f"{option('horizon')} allows a kernel for each step" if horizon is None else "retrodict works for any model"
        )
        failure = decision.step(decision.first_failure or 0)
        raise InputError(f"it is false that {decision.question()}: it fails at {failure}; {remedy}")
    return ordinary(model, "reversal").without_first_observation()


def _mean_laws(model: Transducer, steps: int, work: Work) -> Iterator[Vector]:
    """The laws of the state at times 0 to `steps`, under uniformly random actions."""
    yield (law := model._graph.start_vector())
    for _ in range(steps):
        work.spend(model._moves.cost(law) + EDGE_COST * model.transition_count)
        images, law = model._moves.images(law), {}
        for image in images.values():
            add_multiple(law, ONE / len(model.actions), image)
        yield (law := without_zeros(law))


def _kernel(model: Transducer, law: Vector) -> Iterator[Transition]:
    """Bayes' rule, for any `law` that has the right ratios among the states that share a successor."""
    arrivals = model._moves.images(law)
    for state, mass in law.items():
        for letter, target, weight in model._graph.row(state):
            if whole := arrivals.get(int(model._letter_action[letter]), {}).get(target):
                yield model.states[target], *model._letter(letter), model.states[state], mass * weight / whole
    for a, action in enumerate(model.actions):
        for state, name in enumerate(model.states):
            if not arrivals.get(a, {}).get(state):
                yield name, action, NOTHING, name, ONE


def _named(model: Transducer, law: Vector) -> dict[str, Weight]:
    return {model.states[state]: mass for state, mass in law.items()}


def _like(model: Transducer, rows: Iterable[Transition], initial: object) -> Transducer:
    rows = list(rows)
    outputs = dict.fromkeys([*model.outputs, *(row[2] for row in rows)])
    result = Transducer(rows, initial, states=model.states, actions=model.actions, outputs=outputs)
    return result._made_from(model, "reversed")
