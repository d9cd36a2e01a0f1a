"""Batches of histories, labelled with the reference's beliefs and laws."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from exactvat.errors import InputError
from exactvat.model.transducer import Transducer
from exactvat.neural.episodes import seeded
from exactvat.neural.reference import Reference
from exactvat.wording import whole_number

MOST_BATCH_ENTRIES = 2**28


class LabelledBatch(NamedTuple):
    """Each is indexed by episode and then by step. Actions, outputs and states are positions in the model's lists."""

    tokens: Tensor
    """Action × len(outputs) + output. For a process, that is the output."""
    actions: Tensor
    outputs: Tensor
    rewards: Tensor
    beliefs: Tensor
    """The law of the state before the step, given the earlier steps."""
    laws: Tensor
    """The law of the step's output, given its action and the earlier steps."""


def labelled_batch(reference: Transducer, count: int, length: int, *, seed: int = 0) -> LabelledBatch:
    """Episodes under uniformly random actions, with the Bayes filter's beliefs and next-output laws in float64.

    Args:
        reference: A transducer without parameters.
        count, length: So many episodes of so many steps. A reset is one.
        seed: The same one gives the same batch.

    Cost: one pass over the transitions for each step of each episode.

    >>> from exactvat import zoo
    >>> batch = labelled_batch(zoo.golden_mean(), 100, 8)
    >>> batch.tokens.shape, batch.laws[:, 1:][batch.tokens[:, :-1] == 0].unique(dim=0).tolist()
    (torch.Size([100, 8]), [[0.0, 1.0]])
    """
    whole_number("count", count, least=1)
    whole_number("length", length, least=1)
    world = Reference(reference)
    if count * length * max(world.size, world.shape[1]) > MOST_BATCH_ENTRIES:
        raise InputError("the batch would take gigabytes; lower count or length")
    with seeded(seed):
        actions, outputs, rewards = world.episodes(count, length)[:3]
    beliefs, laws = (torch.stack(x, 1) for x in zip(*followed(world, actions, outputs), strict=True))
    return LabelledBatch(actions * world.shape[1] + outputs, actions, outputs, rewards, beliefs, laws)


def followed(world: Reference, actions: Tensor, outputs: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """For each step, the beliefs before it and the laws of its output."""
    beliefs, rows = world.start.expand(len(actions), -1), torch.arange(len(actions))
    for step, (action, output) in enumerate(zip(actions.T, outputs.T, strict=True)):
        if world.signed:
            beliefs, laws = world.exactly((actions * world.shape[1] + outputs)[:, :step])
        yield beliefs, (laws if world.signed else world.laws(beliefs))[rows, action]
        beliefs = world.after(beliefs, action, output)


def rare_steps(laws: Tensor, last: Tensor) -> Tensor:
    """One more step for each of some histories, drawn so as to reach what random episodes seldom do.

    Later rows take unlikely outputs more often. Rows also differ in how firmly they repeat their `last` step.
    """
    count, _, outputs = laws.shape
    odds = (laws > 0) * laws ** torch.linspace(1, 0, count)[:, None, None]
    odds = odds / odds.sum(2, keepdim=True)
    rows, kinds = torch.arange(count), torch.arange(count) % 16
    odds[rows, last // outputs] *= (1 + (last >= 0) * (5.0 ** (kinds // 4) - 1))[:, None]
    odds[rows, last // outputs, last % outputs] *= 1 + (last >= 0) * (2.5 ** (kinds % 4) - 1)
    return torch.multinomial(odds.flatten(1), 1)[:, 0]


def planned_steps(laws: Tensor, last: Tensor, planned: Tensor) -> Tensor:
    """Each `planned` step, or one of `rare_steps` in place of a step that is −1 or impossible."""
    chances = laws.flatten(1).gather(1, planned.clamp(min=0)[:, None])[:, 0]
    return torch.where((planned >= 0) & (chances > 0), planned, rare_steps(laws, last))


def mutated(histories: Tensor, world: Reference) -> Tensor:
    """Plans that resemble these rows of steps.

    Each keeps a row's beginning, and goes on with its own end, shifted a little, or with any part of another row.
    Between them is a stretch, most often short, that repeats one of its steps or any other, or is left open as −1.
    """
    count, depth = histories.shape
    places, (begin, source, far) = torch.arange(depth), torch.randint(depth, (3, count, 1))
    end, is_crossed = begin + (depth ** torch.rand(count, 1) - 1).long(), torch.rand(count, 1) < 0.3
    origin = places + torch.where(is_crossed, far - end, torch.randint(-2, 3, (count, 1)))
    ends = torch.where(is_crossed, histories.roll(1, 0), histories).gather(1, origin.clamp(0, depth - 1))
    kind, any_step = torch.rand(count, 1), torch.randint(world.shape[0] * world.shape[1], (count, 1))
    stretch = torch.where(kind < 0.4, histories.gather(1, source), any_step.where(kind < 0.8, -1))
    return torch.where(places < begin, histories, torch.where(places < end, stretch, ends.where(origin < depth, -1)))
