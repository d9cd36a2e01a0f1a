"""Equivalent models in the narrower shapes that other formats need."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from fractions import Fraction

from exactvat.exact.numbers.weights import ONE, ZERO, Weight
from exactvat.model.names import Output, parts_of
from exactvat.model.transducer import Transducer
from exactvat.sources.common.choices import unused_name


def _like(model: Transducer, rows: list[tuple[object, object, object, object, object]], initial: object) -> Transducer:
    built = Transducer(rows, initial, actions=model.actions, outputs=model.outputs, assume=model.assume)
    return Transducer._from_parts(
        replace(built._parts(), parameters=model.parameters, discount=model.discount, reset=model.reset)
    )


def with_one_start(model: Transducer) -> Transducer:
    """A random start becomes one more state, which behaves as that mixture."""
    if len(start := model._graph.start_vector()) == 1:
        return model
    name, images = unused_name("start", model.states), model._graph.images(start)
    rows = [(name, *model._letter(x), model.states[t], p) for x, image in images.items() for t, p in image.items()]
    return _like(model, [*rows, *model._weighted_rows()], name)


def entered_by_output(model: Transducer) -> Transducer:
    """A copy of each state for each output that enters it."""
    start, rows = model._graph.start_vector(), list[tuple[object, object, object, object, object]]()
    names: dict[tuple[int, Output | None], str] = {(state, None): model.states[state] for state in start}
    taken = set(model.states)
    for state, seen in (queue := list(names)):
        for letter, target, p in model._graph.row(state):
            action, output = model._letter(letter)
            if (key := (target, output)) not in names:
                names[key] = unused_name(f"{model.states[target]} after {output}", taken)
                taken.add(names[key])
                queue.append(key)
            rows.append((names[state, seen], action, output, names[key], p))
    return _like(model, rows, {model.states[state]: p for state, p in start.items()})


@dataclass(frozen=True)
class Factored:
    """A model as a POMDP's T, O and R."""

    model: Transducer
    moves: dict[tuple[str, str], dict[str, Weight]]
    """By action and state."""
    shows: dict[tuple[str, str], dict[str, Weight]]
    """By action and the state entered."""
    rewards: dict[tuple[str, str, str, str], Fraction]

    @classmethod
    def of(cls, model: Transducer) -> Factored:
        """On the model's own states if it has that shape, or else on copies of them."""
        form, fits = cls._attempt(model)
        return form if fits else cls._attempt(entered_by_output(model))[0]

    @classmethod
    def _attempt(cls, model: Transducer) -> tuple[Factored, bool]:
        form, fits, split = cls(model, {}, {}, {}), True, functools.cache(parts_of)
        joint: dict[tuple[str, str, str], dict[str, Weight]] = {}
        for state, action, output, target, p in model._weighted_rows():
            observation, reward = split(output)
            moves = form.moves.setdefault((action, state), {})
            moves[target] = moves.get(target, ZERO) + p
            joint.setdefault((action, state, target), {})[observation] = p
            fits &= form.rewards.setdefault((action, state, target, observation), reward) == reward
        for (action, state, target), law in joint.items():
            given = {observation: p / form.moves[action, state][target] for observation, p in law.items()}
            fits &= form.shows.setdefault((action, target), given) == given
        # Other readers want a row even where no step arrives.
        anything: dict[str, Weight] = {model.observations[0]: ONE}
        for key in form.moves:
            form.shows.setdefault(key, anything)
        return form, fits
