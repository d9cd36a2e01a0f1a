"""A finite graph of histories: one stands for all that end near it, both in their belief and in their latent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from exactvat.neural.certifying.closing import Moves
from exactvat.neural.crosschecking.history_tree import Level

RADII = [0.7**i for i in range(33)]
"""Of a node, down to about the rounding of floats."""
LAST_TRIES = 1.1, 1.25
"""Times the first radius that gives too many nodes."""


class Nodes(NamedTuple):
    beliefs: Tensor
    moves: Moves


class _Kind:
    """The nodes that leave the same states possible."""

    def __init__(self, place: np.ndarray) -> None:
        self.numbers = list[int]()
        self.places = np.empty((len(place), 1), place.dtype)  # a column for each, since long rows are quick

    def nearest(self, place: np.ndarray) -> tuple[float, int]:
        gaps = np.abs(self.places[:, : len(self.numbers)] - place[:, None]).max(0)
        return (gaps[best := gaps.argmin()], self.numbers[best]) if self.numbers else (np.inf, -1)

    def add(self, place: np.ndarray, number: int) -> None:
        if len(self.numbers) == self.places.shape[1]:
            self.places = np.tile(self.places, 2)
        self.places[:, len(self.numbers)] = place
        self.numbers.append(number)


def explored(
    root: Level, radius: float, most: int, by_latent: bool, visit: Callable[[Level], None] = lambda _: None
) -> Nodes | None:
    """Breadth first. A history is a new node if no other is within `radius`. None if there are more than `most`."""
    kinds: dict[bytes, _Kind] = {}
    beliefs, edges, ends = list[Tensor](), list[tuple[Tensor, Tensor]](), list[tuple[_Kind, np.ndarray]]()

    def new_nodes(level: Level) -> Tensor:
        fresh = []
        for row, (belief, latent) in enumerate(zip(level.beliefs.numpy(), level.batch.state.numpy(), strict=True)):
            place = np.concatenate([belief[belief > 0], latent if by_latent else []], dtype=np.float32)
            kind = kinds.setdefault(np.flatnonzero(belief).tobytes(), _Kind(place))
            ends.append((kind, place))
            if len(beliefs) <= most and kind.nearest(place)[0] >= radius:
                kind.add(place, len(beliefs))
                beliefs.append(level.beliefs[row].clone())
                fresh.append(row)
        return torch.tensor(fresh, dtype=torch.int64)

    level, _ = root, new_nodes(root)
    while True:
        visit(level)
        steps, first, chosen = level.truth.nonzero(), len(beliefs) - len(level), []
        edges.append((first + steps[:, 0], steps[:, 1] * level.truth.shape[2] + steps[:, 2]))
        for some in steps.split(level.network.reference.batch):
            chosen.append(some[new_nodes(level.children(*some.T))])
            if len(beliefs) > most:
                return None
        if not len(kept := torch.cat(chosen)):
            break
        level = level.children(*kept.T)
    source, step = map(torch.cat, zip(*edges, strict=True))
    target = torch.tensor([kind.nearest(place)[1] for kind, place in ends[1:]])  # a later node may be nearer
    return Nodes(torch.stack(beliefs), Moves(source, step, target))


def ever_finer(
    root: Level, most: int, by_latent: bool, visit: Callable[[Level], None] = lambda _: None
) -> Iterator[Nodes]:
    """Graphs of more and more nodes, up to `most`."""
    count = 0
    for radius in RADII:
        if (nodes := explored(root, radius, most, by_latent, visit)) is None:
            # A step can double the nodes, so half of those allowed may still be unused.
            between = (explored(root, radius * share, most, by_latent, visit) for share in LAST_TRIES)
            if (nodes := next(filter(None, between), None)) and len(nodes.beliefs) > count:
                yield nodes
            return
        if count != (count := len(nodes.beliefs)):
            yield nodes
