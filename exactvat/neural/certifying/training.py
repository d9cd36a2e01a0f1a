"""Training for a proof: the loss is the bound that boxes of latents give."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from exactvat.neural.batches import rare_steps
from exactvat.neural.certifying.boxes import BoxedNetwork, Boxes, points
from exactvat.neural.certifying.cells import Cells, Cover
from exactvat.neural.certifying.closing import Moves
from exactvat.neural.certifying.nodes import ever_finer
from exactvat.neural.crosschecking.history_tree import Level
from exactvat.neural.crosschecking.protocols import Network, evaluating
from exactvat.neural.reference import Reference
from exactvat.neural.repair import HardHistories
from exactvat.neural.world_model import WorldModel

BOUND_SHARE = 3
GAIN = 40.0
"""At half of it, a gate is within 10⁻⁸ of 1."""
WIRED_RADIUS = 2e-5
"""About what the margins for floats leave of a wired latent."""
WALKS, UNROLLED, RESTARTS = 96, 4, 0.06
NOISE = 0.003
"""By which a box widens at each step, as it will when `certify` lets one history stand for those near it."""
MOST_MOVES = 2400
FINER = 0.4
"""`certify` takes a finer graph than training can afford. Its boxes have about this share of the width."""
HARD_BATCH, HARD_SHARE, HARD_FROM = 32, 20, 0.3
"""The worst histories: how many, the weight of their loss, and after which share of the training they join."""


class Wiring:
    """A filter that follows the states of a unifilar world by construction, so that only the heads need training.

    There is a unit for each state and step that leads to it, and one for the start. One unit is 1 and the rest are 0.
    A unit turns on if its step is taken while the unit of a state that it can follow is on.
    """

    def __init__(self, world: Reference) -> None:
        self.world, self.beliefs = world, torch.eye(world.size, dtype=torch.float64)
        edges = world.laws(self.beliefs).nonzero()
        targets = [world.after(self.beliefs[s], a, y).argmax(1) for s, a, y in (x.T for x in edges.split(world.batch))]
        arrivals = torch.cat([torch.cat(targets)[:, None], edges[:, 1:]], 1)
        # Fewer units give a tighter bound, so they ignore the action if the state and the output say enough.
        seen = edges[:, ::2]
        self.ignores_action = len(seen.unique(dim=0)) == len(torch.cat([seen, arrivals[:, :1]], 1).unique(dim=0))
        arrivals[:, 1] *= not self.ignores_action
        self.source, (self.units, self.unit_of_edge) = edges[:, 0], arrivals.unique(dim=0, return_inverse=True)
        self.states = torch.cat([self.units[:, 0], world.start.argmax()[None]])
        self.size = len(self.states)

    @torch.no_grad()
    def wire(self, network: WorldModel) -> None:
        """It needs a latent of `size`, and a width of the number of outputs."""
        (_, action, output), own, latent = self.units.T, torch.arange(len(self.units)), len(network.start)
        gru: dict[str, Tensor] = dict(network.filter.named_parameters())
        encoder: dict[str, Tensor] = dict(network.encoder.named_parameters())
        for parameter in (*gru.values(), *encoder.values(), network.start):
            parameter.requires_grad_(False).zero_()
        encoder["0.weight"][output, output] = GAIN  # where SiLU changes nothing
        encoder["2.weight"][own, output] = 1 / GAIN
        follows = torch.zeros(len(own), self.world.size)
        follows[self.unit_of_edge, self.source] = 1
        # The reset gate opens if all three conditions are met, and lets a large bias through. Nothing is kept.
        gru["weight_ih_l0"][own, own] = gru["weight_ih_l0"][own, len(encoder["2.bias"]) + action] = GAIN
        if self.ignores_action:
            gru["weight_ih_l0"][own, len(encoder["2.bias"]) :] = GAIN
        gru["weight_hh_l0"][own, : self.size] = GAIN * follows[:, self.states]
        gru["bias_hh_l0"] += GAIN * torch.tensor([-2.5, -0.5, 0.15]).repeat_interleave(latent)
        self.codes = torch.eye(self.size, latent)
        network.start.copy_(self.codes[-1])
        self.boxed = BoxedNetwork(network, self.world, margins=True)
        self.laws = self.world.laws(self.beliefs[self.states]).float()

    def loss(self, done: float) -> Tensor:
        return _loss(self.boxed, points(self.codes).wider(WIRED_RADIUS), self.laws, self.world, done)


class Walks:
    """Boxes that are carried along endless histories. Each step of training goes on where the last one stopped."""

    def __init__(self, network: WorldModel, world: Reference) -> None:
        self.world, self.boxed = world, BoxedNetwork(network, world, margins=False)
        self.beliefs, self.last = world.start.expand(WALKS, -1), torch.full((WALKS,), -1)
        self.boxes = points(network.start.detach().expand(WALKS, -1))

    def loss(self, done: float) -> Tensor:
        world, restarts = self.world, torch.rand(WALKS, 1) < RESTARTS
        self.beliefs = torch.where(restarts, world.start, self.beliefs)
        boxes = [Boxes(*(torch.where(restarts, self.boxed.network.start, end) for end in self.boxes))]
        laws, steps = [world.laws(self.beliefs)], []
        for _ in range(UNROLLED):
            steps.append(step := rare_steps(laws[-1], self.last))
            self.beliefs, self.last = world.after(self.beliefs, step // world.shape[1], step % world.shape[1]), step
            laws.append(world.laws(self.beliefs))
        letters = self.boxed.letters(torch.stack(steps))
        for i in range(UNROLLED):  # wide boxes from the first would teach the network to forget everything
            boxes.append(self.boxed.update(boxes[-1], letters.at(i)).wider(NOISE * min(1, 3 * done)))
        self.boxes = Boxes(*(end.detach() for end in boxes[-1]))
        return _loss(self.boxed, Boxes(*map(torch.cat, zip(*boxes, strict=True))), torch.cat(laws).float(), world, done)


class Closing:
    """A box for each cell of beliefs, worked out as `certify` does: it holds the images of all that lead to it.

    Random walks seldom repeat the cycle of steps on which boxes widen most. Here every cycle counts at every step.
    Only the middle of each box is trained, so the worst histories, which end at its edges, are trained on as well.
    """

    def __init__(self, network: WorldModel, world: Reference, moves: Moves, cover: Cover) -> None:
        self.world, self.moves, self.boxed = world, moves, BoxedNetwork(network, world, margins=False)
        middles = cover.beliefs.low + cover.beliefs.high
        self.laws = world.laws(middles / middles.sum(1, keepdim=True)).float()
        self.boxes = points(network.start.detach().expand(len(middles), -1))
        self.into = torch.nn.functional.pad(moves.target, (0, 1))[:, None].expand(-1, len(network.start))
        self.hard = HardHistories(network, world, HARD_BATCH)
        self.hard.search()

    def loss(self, done: float) -> Tensor:
        boxes, letters, start = self.boxes, self.boxed.letters(self.moves.step), self.boxed.network.start[None]
        for _ in range(UNROLLED):
            images = self.boxed.update(boxes.at(self.moves.source), letters)
            low, high = (
                torch.zeros_like(boxes.low).scatter_reduce(
                    0, self.into, torch.cat([end, start]), how, include_self=False
                )
                for end, how in zip(images, ("amin", "amax"), strict=True)
            )
            boxes = Boxes(low, high).shrunk(min(1, 2 * done))
        self.boxes = Boxes(*(end.detach() for end in boxes))
        loss = _loss(self.boxed, boxes.shrunk(FINER), self.laws, self.world, done)
        return loss + HARD_SHARE * self.hard.loss() if done > HARD_FROM else loss


def loss_on_boxes(network: WorldModel, world: Reference, cells: Cells) -> Callable[[float], Tensor]:
    """For a filter that is trained: on the cells of beliefs if a proof will need them, and otherwise along walks."""
    if not cells.are_exact and cells.fit:
        with evaluating(network):
            most = MOST_MOVES // (world.shape[0] * world.shape[1])
            graphs = list(ever_finer(Level.root(Network(network, world)), most, by_latent=False))
        if graphs and (cover := cells.cover(*graphs[-1])):
            return Closing(network, world, graphs[-1].moves, cover).loss
    return Walks(network, world).loss


def _loss(boxed: BoxedNetwork, latents: Boxes, laws: Tensor, world: Reference, done: float) -> Tensor:
    """The usual losses at the boxes' middles and, more and more, the bound in the worst boxes."""
    assert isinstance(boxed.network, WorldModel)
    usual = boxed.network.law_losses((latents.low + latents.high) / 2, laws, world.rewards).mean()
    errors = boxed.greatest_errors(boxed.laws(latents), points(laws)).flatten()
    shares = (5 * errors / (errors.max() + 1e-9)).softmax(0).detach()
    return usual + BOUND_SHARE * min(1, 2 * done) * (shares * errors).sum()
