"""Training on the histories that a network gets most wrong."""

from __future__ import annotations

import torch
from torch import Tensor

from exactvat.neural.batches import mutated, planned_steps
from exactvat.neural.crosschecking.history_tree import Level, promising_histories
from exactvat.neural.crosschecking.protocols import Network, evaluating
from exactvat.neural.reference import MOST_ENTRIES, Reference
from exactvat.neural.world_model import WorldModel

DEPTH = 32
POOL, BATCHES_AT_ONCE = 2048, 16
FLOOR = 1e-7
"""An excess below it is the rounding of floats."""


class HardHistories:
    """A pool of histories that evolves beside the network.

    Each batch is bred from the worst in the pool, and takes the place of the oldest. No history is trained on twice,
    so the network must mend a whole kind of fault, and cannot learn its examples by heart.
    """

    def __init__(self, network: WorldModel, world: Reference, batch: int) -> None:
        self.network, self.world, self.batch = network, world, batch
        self.pool, self.scores = torch.zeros(0, DEPTH, dtype=torch.int64), torch.zeros(0)
        self.waiting = list[tuple[Tensor, Tensor]]()

    def search(self) -> None:
        """Add the worst that the cross-check's search finds."""
        with evaluating(self.network):
            root = Level.root(Network(self.network, self.world))
            for level in promising_histories(root, DEPTH):
                steps, errors = level.worst(2, DEPTH)
                self._add(steps, errors.float().square())

    def _add(self, steps: Tensor, excess: Tensor) -> None:
        self.pool = torch.cat([self.pool, steps])[-POOL:]
        self.scores = torch.cat([self.scores, excess.clamp(min=FLOOR)])[-POOL:]

    def bred(self, count: int) -> tuple[Tensor, Tensor]:
        """Whole histories, with the exact law for every action before each step. One in eight has no parent."""
        steps = mutated(self.pool[torch.multinomial(self.scores, count, replacement=True)], self.world)
        steps[torch.rand(count) < 1 / 8] = -1
        world, laws, last = self.world, [], torch.full((count,), -1)
        beliefs = world.start.expand(count, -1)
        for column in steps.T:
            laws.append((law := world.laws(beliefs)).float())
            last = column.copy_(planned_steps(law, last, column))
            beliefs = world.after(beliefs, last // world.shape[1], last % world.shape[1])
        return steps, torch.stack(laws, 1)

    def loss(self) -> Tensor:
        """The excess of the usual loss over the exact law's, which is like the error squared. Bad steps count most."""
        if not self.waiting:
            entries = self.batch * DEPTH * self.world.shape[0] * self.world.shape[1]
            count = self.batch * max(1, min(BATCHES_AT_ONCE, MOST_ENTRIES // entries))
            order = torch.randperm(count)  # `rare_steps` treats early and late rows differently
            self.waiting = list(zip(*(x[order].split(self.batch) for x in self.bred(count)), strict=True))
        (steps, laws), network, outputs = self.waiting.pop(), self.network, self.world.shape[1]
        first, taken = network.initial_state(self.batch), steps[:, :-1].to(network.start.device)
        latents = torch.cat([first[:, None], network.filtered(first, taken // outputs, taken % outputs)], 1)
        laws = laws.to(latents)
        excess = network.law_losses(latents, laws, self.world.rewards) - torch.special.entr(laws).sum(-1)
        self._add(steps, excess.detach().flatten(1).amax(1).cpu())
        errors = excess.detach().clamp(min=FLOOR).sqrt()
        return torch.sum(excess * errors / errors.sum())
