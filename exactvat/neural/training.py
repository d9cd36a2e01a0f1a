"""Training on random-action episodes, cut into overlapping windows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack

import torch
from torch import Tensor

from exactvat.errors import InputError, quoted
from exactvat.model.transducer import Transducer
from exactvat.neural.episodes import seeded, threads_for
from exactvat.neural.puck.world import Puck
from exactvat.neural.reference import Reference
from exactvat.neural.world_model import WorldModel
from exactvat.progress import report
from exactvat.wording import option_name, whole_number

LEARNING_RATE = 1e-2
BATCHES_AT_ONCE = 16
MOST_BATCH_ENTRIES = 2**28


def train(
    reference: Transducer | Puck,
    *,
    steps: int = 5000,
    seed: int = 0,
    latent: int = 32,
    width: int = 64,
    memory: bool = True,
    window: int = 16,
    batch: int = 256,
    imagination: int = 1,
    device: str | torch.device = "cpu",
) -> WorldModel:
    """Fit a `WorldModel` to fresh episodes under random actions.

    Args:
        reference: A transducer without parameters, or a `Puck`.
        steps, batch, window: So many steps of Adam, each on `batch` stretches of `window` steps of an episode.
        seed: The same one gives the same weights on the same machine.
        latent, width, memory: As for `WorldModel`.
        imagination: With k, the loss also asks the prior for k − 1 more steps from its own output.
        device: Where torch computes.

    Cost: linear in `steps` × `batch` × `window` × `imagination`.

    >>> from exactvat import zoo
    >>> train(zoo.even(), steps=1, batch=4).outputs
    ('0', '1')
    """
    for name, value, least in (
        ("steps", steps, 0),
        ("window", window, 2),
        ("batch", batch, 1),
        ("imagination", imagination, 1),
    ):
        whole_number(option_name(name), value, least)
    if imagination >= window:
        raise InputError(f"imagination must be shorter than the window, which has {window} steps")
    world = reference if isinstance(reference, Puck) else Reference(reference)
    with seeded(seed), ExitStack() as stack:
        network = _placed(WorldModel(world.actions, world.outputs, latent=latent, width=width, memory=memory), device)
        stack.enter_context(threads_for(network))
        if batch * window * imagination * max(latent, width, *network.sizes) > MOST_BATCH_ENTRIES:
            raise InputError("a batch would take gigabytes; lower batch, window or imagination")
        network.reward_scale.fill_(float(world.episodes(256, 2 * window).rewards.square().mean().sqrt()) or 1)
        optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
        for step, windows in zip(range(steps), _windows(world, window, batch), strict=False):
            # The rate falls to zero, so that the last steps average out the noise of sampled outputs.
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 50, 1) * (1 - step / steps) ** 2
            optimiser.zero_grad()
            loss = _loss(network, imagination, *(part.to(device) for part in windows))
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            if step % 10 == 0 or step + 1 == steps:
                if not loss.isfinite():
                    raise InputError(f"training diverged at step {step}; the world's numbers may be too large")
                report(f"training: loss {loss.item():.4f}", (step + 1) / steps)
    return network.eval()


def _placed(network: WorldModel, device: str | torch.device) -> WorldModel:
    try:
        return network.to(device)
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"device {quoted(device)}: {str(error).splitlines()[0]}") from None


def _windows(world: Reference | Puck, length: int, batch: int) -> Iterator[tuple[Tensor, ...]]:
    """Actions, outputs, rewards, and whether each window opens its episode. An episode gives three windows."""
    while True:
        actions, outputs, rewards, _ = world.episodes(count := BATCHES_AT_ONCE * batch // 3 + 1, 2 * length)
        offsets = torch.tensor([0, length // 2, length])
        for chosen in torch.randperm(3 * count)[: BATCHES_AT_ONCE * batch].split(batch):
            where = chosen[:, None] // 3, offsets[chosen % 3, None] + torch.arange(length)
            parts = (
                part[where].float() if part.is_floating_point() else part[where] for part in (actions, outputs, rewards)
            )
            yield *parts, chosen % 3 == 0


def _loss(
    network: WorldModel, imagination: int, actions: Tensor, outputs: Tensor, rewards: Tensor, opens: Tensor
) -> Tensor:
    """A window's first step only starts the filter, unless it opens an episode of a transducer."""
    opens = opens & network.discrete
    first = torch.where(opens[:, None], network.start, network.blank)
    latents = torch.cat([first[:, None], network.filtered(first, actions[:, :-1], outputs[:, :-1])], 1)
    total = first.new_zeros(())
    for ahead in range(imagination):
        latents = network.imagine(latents[:, : actions.shape[1] - ahead], actions[:, ahead:])
        losses = network.losses(latents, actions[:, ahead:], outputs[:, ahead:], rewards[:, ahead:])
        total = total + (losses[:, 1:].sum() + (losses[:, 0] * opens).sum()) / losses.numel()
    return total / imagination
