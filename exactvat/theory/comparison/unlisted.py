"""Comparing worlds that may be too large to list: exploring them only as far as a question needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from exactvat.errors import UndecidedError
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model, checked_model
from exactvat.model.names import Shown, Word, labelled, parts_of, with_reward
from exactvat.model.transducer import MAX_STATES, Transducer
from exactvat.model.values import Value
from exactvat.model.world.base import World
from exactvat.model.world.code import Code
from exactvat.model.world.explorer import UNLIMITED, Explorer
from exactvat.wording import counted, option, option_name, whole_number

Steps = list[tuple[str, Shown]]


def as_model(world: Model | World) -> Model:
    return checked_model(
        Transducer.from_world(world) if isinstance(world, World) and not isinstance(world, Model) else world
    )


def explorer_of(model: Model) -> Explorer | None:
    """None if it is listed."""
    return model._explorer if isinstance(model, Transducer) else None


def program_of(model: Model) -> Code | None:
    return model._program if isinstance(model, Transducer) else None


def as_programs(left: Model, right: Model, steps: int | None = None, info: bool = True) -> tuple[Model, Model]:
    """If both are programs: their models with what only code has. `steps` is how many a question covers, if it says.

    The same time limit on both is left out unless those steps reach it, since it cannot make them differ.
    """
    ours, theirs = program_of(left), program_of(right)
    if ours is None or theirs is None:
        return left, right
    (our_limit, our_is_plain), (their_limit, their_is_plain) = ours.time_limit, theirs.time_limit
    is_same = our_limit == their_limit and our_is_plain and their_is_plain
    counts = not is_same if steps is None else min(our_limit, their_limit) < steps

    def compared(model: Model, program: Code) -> Model:
        has_limit = program.time_limit[0] < math.inf and (counts or ("time_limit", True) in model.provenance.choices)
        has_info = info and ours.compares_info and theirs.compares_info
        parts = ["types", *["info"] * has_info, *["time_limit"] * has_limit]
        return cast(Model, program.comparing(parts, model.provenance))

    return compared(left, ours), compared(right, theirs)


def listed_within(worlds: Sequence[Model | World], steps: int, limit: int) -> list[Model]:
    """One or two listed models that are the same as these worlds for so many steps."""
    whole_number(option_name("horizon"), steps)
    models: Sequence[Model] = list(map(as_model, worlds))
    if len(models) == 2:
        models = as_programs(models[0], models[1], steps)
    return [_within(model, steps, limit) for model in models]


def _within(model: Model, steps: int, limit: int) -> Model:
    if (explorer := explorer_of(model)) is None:
        return model
    steps = max(steps, 1)  # a model needs an output
    limit = max(limit, DEFAULT_LIMIT)  # a lower limit is meant for narrowing an interval
    Work(UNLIMITED).attempt(limit, lambda work: explorer.explore(work, steps, MAX_STATES))
    if explorer.depth < steps and not explorer.closed:
        raise UndecidedError(
            f"{explorer.name or 'the world'} could be explored for only {counted(explorer.depth, 'step')}"
            f"{growth_of([model])}; choose a shorter {option('horizon')}"
        )
    return cast(Transducer, model)._within(steps)


def growth_of(models: Sequence[Model]) -> str:
    explorers = filter(None, map(explorer_of, models))
    found = dict.fromkeys(filter(None, (explorer.world._growth(explorer.states) for explorer in explorers)))
    return f" ({'; '.join(found)})" * bool(found)


def touched_part(model: Model, word: Word) -> Model:
    """Of a model that is part of a larger world: only the rows that the probability of this word depends on."""
    if not model.provenance.unexplored:
        return model
    explorer = Explorer(cast(Transducer, model), model.name, model.assume)
    parts = explorer.parts(explorer.touched_by(word, Work(UNLIMITED)), model.provenance)
    unexplored = parts.provenance.unexplored
    return model._from_parts(replace(parts, provenance=replace(model.provenance, unexplored=unexplored)))


def shown_by(model: Model, output: Any) -> Shown:
    observation, reward = parts_of(output)
    return Shown(value, reward) if (value := model.provenance.values.get(observation)) else labelled(output)


def named_in(models: Sequence[Model], steps: Steps) -> Word:
    """The word in the names that these matched models have for its values."""
    names: dict[Value, str] = {x: name for model in models for name, x in model.provenance.values.items()}
    return tuple((a, with_reward(names.get(y.observation, y.observation.name), y.reward)) for a, y in steps)
