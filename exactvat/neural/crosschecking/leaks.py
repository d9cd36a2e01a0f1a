"""Whether a whole-sequence network's predictions depend on what has not happened yet."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from exactvat.errors import InputError
from exactvat.model.names import Word
from exactvat.neural.crosschecking.history_tree import total_variation
from exactvat.neural.crosschecking.protocols import Network

SEQUENCES, MOST_CUTS = 256, 40
ROUNDING = 1e-5
"""A smaller change is taken for the noise of floating-point sums."""


@dataclass(frozen=True)
class Leak:
    """The two sequences agree in all that the prediction of `step` may see, yet it differs between them by `change`."""

    what: str
    """It is "later actions", "its own or later outputs" or "how many steps follow"."""
    step: int
    """Counted from 1."""
    left: Word
    right: Word
    change: float


def leak(network: Network, length: int) -> Leak | None:
    """The largest change that a dependence on later actions makes or, if there is none, one on outputs."""
    reference = network.reference
    actions, outputs, _, _ = reference.episodes(SEQUENCES, length)
    before, found = network.whole(actions, outputs), list[Leak]()
    if total_variation(before, network.whole(actions, outputs)).max() > ROUNDING:
        raise InputError(
            "the network gave two answers to one input; is dropout on? Only an nn.Module is put in eval mode"
        )
    for side, what in enumerate(("later actions", "its own or later outputs")):
        for step in sorted({*range(0, length, length // MOST_CUTS + 1), length - 1}):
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
    return _by_length(network, actions, outputs, before)


def _by_length(network: Network, actions: Tensor, outputs: Tensor, whole: Tensor) -> Leak | None:
    """The errors are measured step by step, so they speak for the whole sequence only if the two ways agree."""
    batch, reference = network.start(len(actions)), network.reference
    for step, (action, output) in enumerate(zip(actions.T, outputs.T, strict=True)):
        change, row = total_variation(whole[:, step], network.law(batch, action)).max(0)
        if change > 100 * ROUNDING + network.rounding:
            if network.inner is not network.sequence:
                raise InputError(
                    f"the network's predict and predict_sequence differ by {change:.3g} at step {step + 1}"
                )
            word = reference.word(actions[row] * reference.shape[1] + outputs[row])
            return Leak("how many steps follow", step + 1, word, word[: step + 1], float(change))
        batch = network.after(batch, action, output)
    return None
