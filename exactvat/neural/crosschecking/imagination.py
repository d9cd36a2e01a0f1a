"""How far a network's open-loop predictions drift from the exact ones."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from exactvat.neural.crosschecking.history_tree import Level, total_variation
from exactvat.neural.crosschecking.protocols import Network, offers

STARTS = 64
MOST_BRANCHES = 2**14


@dataclass(frozen=True)
class Drift:
    by_step: list[float]
    """The mean total variation of the k-th output ahead, with none seen between, over sampled histories and actions."""
    by: str
    """The network looked ahead by its "prior", or by "summing" over its own outputs while that was cheap."""


def drift(network: Network, context: int, steps: int) -> Drift:
    reference, has_prior = network.reference, offers(network.inner, "imagine")
    level = Level.root(network, count := min(STARTS, reference.batch))
    for _ in range(context):
        level = level.sampled()
    batch, beliefs, errors = level.batch, level.beliefs, list[float]()
    origin, weight = torch.arange(count), torch.ones(count, dtype=torch.float64)
    for action in torch.randint(reference.shape[0], (steps, count)):
        branches = network.law(batch, action[origin]) * weight[:, None]
        predicted = branches.new_zeros(count, reference.shape[1]).index_add_(0, origin, branches)
        errors.append(float(total_variation(predicted, reference.laws(beliefs)[torch.arange(count), action]).mean()))
        beliefs, (rows, output) = reference.after(beliefs, action), branches.nonzero().T
        if len(errors) == steps or (not has_prior and len(rows) > MOST_BRANCHES):
            break
        if has_prior:
            batch = network.imagined(batch, action)
        else:
            origin, weight = origin[rows], branches[rows, output]
            batch = network.after(batch[rows], action[origin], output)
    return Drift(errors, "prior" if has_prior else "summing")
