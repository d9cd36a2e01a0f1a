"""A finite transducer from a network, by clustering its latents."""

from __future__ import annotations

from typing import Any

import torch
from flint import fmpq
from torch import Tensor

from exactvat.errors import InputError
from exactvat.exact.numbers.rounding import simplest_between
from exactvat.exact.numbers.weights import Number
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.transducer import Transducer
from exactvat.neural.crosschecking.protocols import Network, evaluating
from exactvat.neural.episodes import seeded
from exactvat.neural.reference import Reference
from exactvat.theory.minimal.quotients import quotient
from exactvat.wording import whole_number

EPISODES, ROUNDS = 512, 10


def extract(
    network: Any,
    reference: Transducer,
    *,
    clusters: int = 64,
    length: int = 16,
    rounding: Number = "1/100",
    seed: int = 0,
) -> Transducer:
    """A finite transducer that imitates a network, by clustering the latents on the network's own episodes.

    A cluster emits its mean prediction, and moves as most of its members do. Clusters that act alike are then merged.

    Args:
        network: A network that shows its latent.
        reference: It only lends its actions and outputs.
        clusters: The most states, apart from the start.
        length: The steps in each of 512 episodes.
        rounding: Each probability becomes the simplest fraction within this.
        seed: For the episodes.

    Cost: linear in `length` × `clusters`.
    Reference: Omlin and Giles (1996), Extraction of rules from discrete-time recurrent neural networks.

    >>> from exactvat import neural, zoo
    >>> len(extract(neural.train(zoo.even(), steps=0), zoo.even(), clusters=2).states) <= 3
    True
    """
    whole_number("clusters", clusters, least=1)
    whole_number("length", length, least=1)
    world, slack = Reference(reference), to_constant(rounding)
    if not 0 < slack < fmpq(1, 2):
        raise InputError("rounding must be between 0 and 1/2")
    with evaluating(network), seeded(seed):
        if not (queried := Network(network, world)).has_latent:
            raise InputError("extraction needs the network's latents; give it the method latents(actions, outputs)")
        latents, laws, steps = _episodes(queried, length, float(slack))
        count = steps.shape[1]
        # State 0 is the start, at which a whole-sequence network has no latent.
        state = torch.cat([torch.zeros(count, dtype=torch.int64), 1 + _k_means(latents, clusters)])
    size = int(state.max()) + 1
    means = laws.new_zeros(size, *world.shape).index_add_(0, state, laws) / state.bincount()[:, None, None]
    moves, votes = torch.stack([state[:-count], steps.flatten(), state[count:]], 1).unique(dim=0, return_counts=True)
    following = {(source, step): target for source, step, target in moves[votes.argsort(stable=True)].tolist()}
    rows = [
        (f"c{source}", action, output, f"c{following.get((source, a * world.shape[1] + y), source)}", p)
        for source in state.unique().tolist()
        for a, action in enumerate(world.actions)
        for y, (output, p) in enumerate(zip(world.outputs, _simplified(means[source, a].tolist(), slack), strict=True))
        if p
    ]
    return quotient(Transducer(rows, "c0", name="the extracted model")).model


def _episodes(network: Network, length: int, least: float) -> tuple[Tensor, Tensor, Tensor]:
    """Step by step: the latents after each, the predictions from the start on, and what happened."""
    batch = network.start(count := min(EPISODES, network.reference.batch))
    latents, laws = [], [network.laws(batch)]
    for action in torch.randint(network.reference.shape[0], (length, count)):
        law = laws[-1][torch.arange(count), action]
        likely = law * ((law > least) | (law == law.amax(1, keepdim=True)))  # the rest is rounded away
        batch = network.after(batch, action, torch.multinomial(likely, 1)[:, 0])
        latents.append(network.latent(batch))
        laws.append(network.laws(batch))
    return torch.cat(latents), torch.cat(laws), batch.steps.T


def _k_means(points: Tensor, most: int) -> Tensor:
    """Each point's cluster. The first centres are as far apart as can be, so that a rare state gets its own."""
    chosen, gaps = [0], (points - points[0]).norm(dim=1)
    while len(chosen) < most and gaps.max() > 1e-6:
        chosen.append(int(gaps.argmax()))
        gaps = gaps.minimum((points - points[chosen[-1]]).norm(dim=1))
    centres = points[chosen]
    for _ in range(ROUNDS):
        labels: Tensor = torch.cdist(points, centres).argmin(1).unique(return_inverse=True)[1]
        sizes = labels.bincount()
        centres = points.new_zeros(len(sizes), points.shape[1]).index_add_(0, labels, points) / sizes[:, None]
    return labels


def _simplified(law: list[float], slack: fmpq) -> list[fmpq]:
    """The largest entry takes what the others leave."""
    exact = [fmpq(*p.as_integer_ratio()) for p in law]
    row = [simplest_between(p - slack, p + slack) if p > slack else fmpq(0) for p in exact]
    row[largest := law.index(max(law))] = fmpq(0)
    if (rest := 1 - sum(row, fmpq(0))) <= 0:
        return _simplified(law, slack / 2)
    row[largest] = rest
    return row
