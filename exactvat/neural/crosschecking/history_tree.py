"""The tree of histories that the reference allows, walked in batches beside a network."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import torch
from torch import Tensor

from exactvat.errors import InputError, quoted
from exactvat.model.names import Word, number_of, numbered
from exactvat.neural.batches import mutated, planned_steps
from exactvat.neural.crosschecking.protocols import Batch, Network
from exactvat.neural.reference import LEAST

BEAM = 2048
BROOD, PARENTS = 768, 256
GENERATIONS, PATIENCE = 24, 5
"""Breeding stops after so many generations, or after so many in a row that found nothing worse."""
NO_ERROR = 1e-6
"""Rounding explains a smaller one, so there is nothing to breed for."""
BELIEF_STEP = 0.25
"""Beliefs are alike if their logarithms round to the same multiples of this."""

Agent: TypeAlias = Callable[[Word], Any]
"""From a history to an action, or to a mapping of actions to probabilities."""


@dataclass(frozen=True, eq=False)
class Level:
    """Histories of one length, with the network's state and the reference's belief after each."""

    network: Network
    batch: Batch
    beliefs: Tensor
    chance: Tensor
    """Of each history, under the policy."""
    policy: Agent | None = None

    @classmethod
    def root(cls, network: Network, count: int = 1, policy: Agent | None = None) -> Level:
        beliefs = network.reference.start.expand(count, -1)
        return cls(network, network.start(count), beliefs, torch.ones(count, dtype=torch.float64), policy)

    def __len__(self) -> int:
        return len(self.batch)

    @property
    def length(self) -> int:
        return self.batch.steps.shape[1]

    # The next four are indexed by history and action, and the first two then by output.

    @cached_property
    def truth(self) -> Tensor:
        reference = self.network.reference
        return reference.exactly(self.batch.steps)[1] if reference.signed else reference.laws(self.beliefs)

    @cached_property
    def predicted(self) -> Tensor:
        return self.network.laws(self.batch)

    @cached_property
    def errors(self) -> Tensor:
        return total_variation(self.truth, self.predicted)

    @cached_property
    def weights(self) -> Tensor:
        """The chance of the history, and that the policy then takes the action."""
        reference = self.network.reference
        if self.policy is None:
            return self.chance[:, None].expand(-1, reference.shape[0]) / reference.shape[0]
        shares, numbers = (
            torch.zeros(len(self), reference.shape[0], dtype=torch.float64),
            numbered(reference.actions, "action"),
        )
        for row in self.chance.nonzero()[:, 0].tolist():
            choice = self.policy(reference.word(self.batch.steps[row].tolist()))
            for action, share in (choice if isinstance(choice, Mapping) else {choice: 1}).items():
                shares[row, number_of(str(action), numbers, "action")] += float(share)
            if not (shares[row].min() >= 0 and abs(shares[row].sum() - 1) < 1e-6):
                raise InputError(f"the policy gave {quoted(choice)}, which is no distribution")
        return self.chance[:, None] * shares

    def children(self, rows: Tensor, action: Tensor, output: Tensor) -> Level:
        chance = self.weights[rows, action] * self.truth[rows, action, output]
        reference, batch = self.network.reference, self.network.after(self.batch[rows], action, output)
        if not reference.signed:
            return Level(self.network, batch, reference.after(self.beliefs[rows], action, output), chance, self.policy)
        beliefs, truth = reference.exactly(batch.steps)
        vars(level := Level(self.network, batch, beliefs, chance, self.policy)).update(truth=truth)
        return level

    def worst(self, count: int, length: int) -> tuple[Tensor, Tensor]:
        """The histories with the largest errors, filled up to `length` with steps of −1; and those errors."""
        errors, rows = self.errors.amax(1).topk(min(count, len(self)))
        return torch.nn.functional.pad(self.batch.steps[rows], (0, length - self.length), value=-1), errors

    def sampled(self) -> Level:
        """One more step of each history, under a uniformly random action."""
        rows, action = torch.arange(len(self)), torch.randint(self.truth.shape[1], (len(self),))
        return self.children(rows, action, torch.multinomial(self.truth[rows, action], 1)[:, 0])


def total_variation(left: Tensor, right: Tensor) -> Tensor:
    return (left - right).abs().sum(-1) / 2


def every_history(root: Level, depth: int) -> Iterator[Level]:
    """Those of fewer than `depth` steps. Depth first, so that one batch of each length is in memory at most."""

    level, waiting = root, list[tuple[Level, Tensor]]()
    while True:
        yield level
        if level.length + 1 < depth:
            waiting += [(level, steps) for steps in level.truth.nonzero().split(level.network.reference.batch)[::-1]]
        if not waiting:
            return
        parent, steps = waiting.pop()
        level = parent.children(*steps.T)


def promising_histories(root: Level, depth: int) -> Iterator[Level]:
    """Those of fewer than `depth` steps that a beam finds, and then those that are bred from its worst."""
    found, steps, is_partial = [], len(root), False
    for level in _beam(root, depth):
        yield level
        is_partial, steps = is_partial or len(level) < steps, int(level.truth.count_nonzero())
        found.append(level.worst(PARENTS // 16, depth - 1))
    plans, errors = map(torch.cat, zip(*found, strict=True))
    count, outputs, idle = min(BROOD, root.network.reference.batch), root.truth.shape[2], 0
    for _ in range(GENERATIONS if is_partial and errors.max() > NO_ERROR else 0):
        best = errors.topk(min(PARENTS, len(errors)))
        ranks = (len(best.indices) * torch.rand(count) ** 3).long()  # mostly the very worst
        brood, worst = mutated(plans[best.indices[ranks]], root.network.reference), torch.zeros(count)
        level, last = Level.root(root.network, count), torch.full((count,), -1)
        for column in brood.T:
            last = column.copy_(planned_steps(level.truth, last, column))
            yield (level := level.children(torch.arange(count), last // outputs, last % outputs))
            worst = worst.maximum(level.errors.amax(1))
        plans, errors = torch.cat([plans[best.indices], brood]), torch.cat([best.values, worst])
        # Histories that differ only after their worst step have the same error, and would crowd out all others.
        errors, order = errors.sort()
        plans, errors = (x[errors.diff(append=errors.new_ones(1) + 1) > 0] for x in (plans[order], errors))
        if (idle := 0 if worst.max() > 1.01 * best.values[0] else idle + 1) == PATIENCE:
            return


def _beam(root: Level, depth: int) -> Iterator[Level]:
    """It extends the histories with the largest errors, the rarest ones, and some at random.

    A fault can build up while the predictions are still right. So half of the beam is given to the `_outliers`.
    """
    level, width = root, min(root.network.reference.batch, BEAM)
    rarity = torch.zeros(1, dtype=torch.float64)
    for length in range(depth):
        yield level
        if length + 1 == depth:
            return
        rows, action, output = level.truth.nonzero().T
        rarity, luck = (
            rarity[rows] - level.truth[rows, action, output].log(),
            torch.rand(len(rows), dtype=torch.float64),
        )
        outliers = _outliers(level)[rows] if length and len(rows) > width // 2 else luck
        scores = (outliers, 2), (level.errors.amax(1)[rows] * (1 + luck / 100), 4), (rarity + luck, 8), (luck, 8)
        kept = torch.zeros(len(rows), dtype=torch.bool)
        for score, share in scores:
            kept[score.masked_fill(kept, -1).topk(min(max(width // share, 1), len(rows))).indices] = True
        level, rarity = level.children(rows[kept], action[kept], output[kept]), rarity[kept]


def _outliers(level: Level) -> Tensor:
    """Highest for the histories whose latents lie furthest out, among all that lead to a like belief.

    A perfect network would not tell those apart. Each belief gets its turn before any gets a second.
    """
    network, count = level.network, len(level)
    latents = network.latent(level.batch) if network.has_latent else level.predicted.flatten(1)
    rounded = level.beliefs.abs().clamp_(min=LEAST / 2).log_().div_(BELIEF_STEP).round_().long()
    keys = rounded.mul_(torch.randint(2**31, rounded.shape[1:])).sum(1)
    _, groups, sizes = keys.unique(return_inverse=True, return_counts=True)
    turns, firsts = [], sizes.cumsum(0) - sizes
    for along in (latents @ torch.randn(latents.shape[1], 2, dtype=torch.float64)).T:
        order = along.argsort()
        places = order[groups[order].argsort(stable=True)].argsort() - firsts[groups]
        turns += [places, sizes[groups] - 1 - places]
    turn = torch.stack([len(turns) * x + i for i, x in enumerate(turns)]).amin(0)
    return 1 / (1 + turn + torch.rand(count, dtype=torch.float64))
