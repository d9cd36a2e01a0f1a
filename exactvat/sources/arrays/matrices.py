"""HMMs and POMDPs as numpy or torch arrays. Rows are states, and columns what follows."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactvat.errors import InputError, located
from exactvat.exact.numbers.rounding import wrong_sum
from exactvat.exact.numbers.weights import Weight, to_number, total
from exactvat.model.building.from_python import Names, as_array, labels
from exactvat.model.building.python_numbers import to_row
from exactvat.model.names import NO_ACTION, Rewarded, parts_of, to_output
from exactvat.model.provenance import RepairLog
from exactvat.model.transducer import Transducer, ordinary
from exactvat.sources.common.narrowing import Factored


def from_hmm(
    transition: Any,
    emission: Any = None,
    *,
    initial: Any,
    emits: Literal["leaving", "entering"] = "leaving",
    states: Names = None,
    outputs: Names = None,
) -> Transducer:
    """A hidden Markov model as a transducer with the one action "-". Floats are made exact by the float rule.

    Args:
        transition: `T[s, s']`; or, without `emission`, `T[y, s, s']`, the chance of emitting y while moving to s'.
        emission: `E[s, y]`, the chance that s emits y.
        initial: The probability of each state at the start.
        emits: Whether a state emits on "leaving" it, so that the start is behind the first output, or on "entering".
        states, outputs: Names, in the arrays' order. By default they are positions.

    Cost: linear in the arrays' entries and the model's transitions.
    Reference: Rabiner (1989), A tutorial on hidden Markov models and selected applications in speech recognition.

    >>> from_hmm([[0.9, 0.1], [0.5, 0.5]], [[1, 0], [0.25, 0.75]], initial=[0, 1]).probability([("-", "1")])
    Fraction(3, 4)
    """
    if emission is None:
        return Transducer.from_array(
            as_array(transition)[None], initial, states=states, actions=[NO_ACTION], outputs=outputs
        )
    if emits not in ("leaving", "entering"):
        raise InputError(f"emits is 'leaving' or 'entering', not {emits!r}")
    arrays = as_array(transition)[None], as_array(emission)[None]
    return _product(*arrays, None, initial, emits == "entering", states, [NO_ACTION], outputs)


def from_pomdp(
    transition: Any,
    observation: Any,
    reward: Any = None,
    *,
    initial: Any,
    states: Names = None,
    actions: Names = None,
    observations: Names = None,
) -> Transducer:
    """A POMDP as a transducer. A step has probability T[a, s, s'] · O[a, s', o], and shows o with its reward.

    Args:
        transition: `T[a, s, s']`.
        observation: `O[a, s', o]`, which depends on the state entered.
        reward: `R[a, s]`, `R[a, s, s']` or `R[a, s, s', o]`.
        initial: The probability of each state at the start.
        states, actions, observations: Names, in the arrays' order. By default they are positions.

    Cost: linear in the arrays' entries and the model's transitions.
    Reference: Kaelbling, Littman and Cassandra (1998), Planning and acting in partially observable stochastic domains.

    >>> from_pomdp([[[1]]], [[[0.25, 0.75]]], initial=[1], actions=["look"]).probability([("look", "1")])
    Fraction(3, 4)
    """
    rewards = None if reward is None else as_array(reward)
    return _product(as_array(transition), as_array(observation), rewards, initial, True, states, actions, observations)


def _product(
    moves: Any, shows: Any, rewards: Any, initial: Any, entering: bool, states: Names, actions: Names, seen: Names
) -> Transducer:
    if moves.ndim != 3 or shows.ndim != 3 or moves.shape != (*shows.shape[:2], shows.shape[1]):
        raise InputError(f"the shapes {moves.shape} and {shows.shape} are not (actions, states, states or outputs)")
    full = (*moves.shape, shows.shape[2])
    if rewards is not None and (rewards.ndim < 2 or rewards.shape != full[: rewards.ndim]):
        raise InputError(f"the rewards have the shape {rewards.shape}, which is not the first two or more of {full}")
    a, s, y = (
        labels(kind, given, n)
        for kind, given, n in zip(
            ("actions", "states", "outputs"), (actions, states, seen), (full[0], full[1], full[3]), strict=True
        )
    )
    log = RepairLog()

    def laws(name: str, array: Any) -> dict[tuple[int, ...], list[tuple[int, Weight]]]:
        result = {}
        for index in np.ndindex(array.shape[:2]):
            columns = np.flatnonzero(array[index] != 0).tolist()
            with located(place := f"{name}{list(index)}"):
                row, literals = to_row(list(array[index][columns]))
                if all(isinstance(p, fmpq) for p in row) and total(row) != 1:
                    raise InputError(wrong_sum(total(row)))
            log.add(place, log.measure(literals, row))
            result[index] = list(zip(columns, row, strict=True))
        return result

    def output(*index: int) -> object:
        return y[index[3]] if rewards is None else Rewarded(y[index[3]], rewards[index[: rewards.ndim]])

    showing = laws("O", shows)
    rows = [
        (s[i], a[k], output(k, i, j, o), s[j], p * q)
        for (k, i), law in laws("T", moves).items()
        for j, p in law
        for o, q in showing[k, j if entering else i]
    ]
    used, position = {to_output(row[2]) for row in rows}, {str(name): i for i, name in enumerate(y)}
    unused = position.keys() - {parts_of(output)[0] for output in used}
    outputs = sorted(used | unused, key=lambda output: (position[parts_of(output)[0]], parts_of(output)[1]))
    model = Transducer(
        rows,
        dict(zip(s, labels("start probabilities", initial, len(s)), strict=True)),
        states=s,
        actions=a,
        outputs=outputs,
    )
    of_arrays, of_start = log.provenance(), model.provenance
    return model._with_provenance(
        repairs=(*of_arrays.repairs, *of_start.repairs), rounding=max(of_arrays.rounding, of_start.rounding)
    )


def to_hmm(model: Transducer, dtype: Any = object) -> tuple[NDArray[Any], NDArray[Any]]:
    """`T[y, s, s']`, the chance of emitting y while moving from s to s', and the start's probabilities.

    Args:
        model: A transducer with one action.
        dtype: Of the arrays. Entries are exact unless it is a float.

    Cost: outputs × states², since the array is dense.

    >>> from exactvat import zoo
    >>> to_hmm(zoo.golden_mean(), float)[0].shape
    (2, 2, 2)
    """
    if len(ordinary(model, "an HMM").actions) != 1:
        raise InputError(f"an HMM has no actions, and this model has {len(model.actions)}")
    return model.to_array(dtype)[0], _start(model, dtype)


def to_pomdp(model: Transducer, dtype: Any = object) -> dict[str, Any]:
    """The arguments of `from_pomdp` that give an equivalent model.

    Args:
        model: A transducer. Its states are copied if an observation depends on the state that was left.
        dtype: Of the arrays. Entries are exact unless it is a float.

    Cost: actions × states² × observations, since the arrays are dense.

    >>> from exactvat import equivalent, zoo
    >>> bool(equivalent(from_pomdp(**to_pomdp(zoo.tiger())), zoo.tiger()))
    True
    """
    form = Factored.of(ordinary(model, "a POMDP"))
    names = form.model.actions, form.model.states, form.model.observations
    a, s, y = ({name: i for i, name in enumerate(kind)} for kind in names)
    moves, shows, rewards = (
        np.zeros(shape, object)
        for shape in ((len(a), len(s), len(s)), (len(a), len(s), len(y)), (len(a), len(s), len(s), len(y)))
    )
    for array, laws, columns in ((moves, form.moves, s), (shows, form.shows, y)):
        for (action, state), law in laws.items():
            array[a[action], s[state], [columns[x] for x in law]] = list(map(to_number, law.values()))
    for (action, state, target, observation), reward in form.rewards.items():
        rewards[a[action], s[state], s[target], y[observation]] = reward
    arrays = {"transition": moves.astype(dtype), "observation": shows.astype(dtype), "reward": rewards.astype(dtype)}
    return (
        arrays
        | {"initial": _start(form.model, dtype)}
        | dict(zip(("actions", "states", "observations"), names, strict=True))
    )


def _start(model: Transducer, dtype: Any) -> NDArray[Any]:
    initial = model.initial
    return np.array([initial.get(state, 0) for state in model.states], object).astype(dtype)
