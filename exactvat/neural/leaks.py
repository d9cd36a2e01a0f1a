"""Whether a whole-sequence network's predictions depend on what has not happened yet."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from exactvat.model.names import Word
from exactvat.neural.networks import Network
from exactvat.neural.walking import total_variation

SEQUENCES = 256
ROUNDING = 1e-5
"""A smaller change is taken for the noise of floating-point sums."""


@dataclass(frozen=True)
class Leak:
    """The two sequences agree in all that the prediction of `step` may see, yet it differs between them by `change`."""

    what: str
    """Either "later actions", or "its own or later outputs"."""
    step: int
    """Counted from 1."""
    left: Word
    right: Word
    change: float


def leak(network: Network, length: int) -> Leak | None:
    """The largest change that a dependence on later actions makes or, if there is none, one on outputs."""
    reference, length = network.reference, max(length, 2)
    actions, outputs, _, _ = reference.episodes(SEQUENCES, length)
    before, found = network.whole(actions, outputs), list[Leak]()
    for side, what in enumerate(("later actions", "its own or later outputs")):
        for step in range(length):
            changed, future = [actions.clone(), outputs.clone()], slice(step + 1 - side, None)
            changed[side][:, future] = torch.randint_like(changed[side][:, future], reference.shape[side])
            change, row = total_variation(before[:, step], network.whole(*changed)[:, step]).max(0)
            if change > ROUNDING:
                left, right = (
                    reference.word(a[row] * reference.shape[1] + y[row]) for a, y in ((actions, outputs), changed)
                )
                found.append(Leak(what, step + 1, left, right, float(change)))
        if found:
            return max(found, key=lambda leak: leak.change)
    return None
