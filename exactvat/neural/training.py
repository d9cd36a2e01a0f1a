"""Training on random-action episodes, cut into overlapping windows."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from exactvat.errors import InputError, quoted
from exactvat.model.native.document import flat_document, from_document, written_output
from exactvat.model.transducer import Transducer, ordinary
from exactvat.neural.batches import MOST_BATCH_ENTRIES, followed
from exactvat.neural.certifying.cells import Cells
from exactvat.neural.certifying.training import Wiring, loss_on_boxes
from exactvat.neural.crosschecking.protocols import Network
from exactvat.neural.episodes import seeded, threads_for
from exactvat.neural.optimiser import Optimiser
from exactvat.neural.puck.world import Puck
from exactvat.neural.reference import Reference
from exactvat.neural.repair import HardHistories
from exactvat.neural.world_model import WorldModel
from exactvat.progress import report
from exactvat.theory.core.asking import refuse_unused
from exactvat.wording import option, option_name, whole_number

STEPS, WINDOW, IMAGINATION = 3000, 16, 8
BATCH, NOISY_BATCH = 96, 256
"""Discrete outputs that are drawn need the larger one."""
MOST_EXACT_STATES = 1000
"""Beyond them, following beliefs would take longer than training."""
LEARNING_RATE, RATE_ON_BOXES = 1e-2, 3e-2
"""A new filter that is trained for a proof has few weights and exact targets, so it bears the higher one."""
IMAGINED_SHARE, HARD_SHARE = 0.3, 5
"""The weights of those losses, beside that of one step."""
CONTINUOUS_SHARE = 0.05
"""For imagined positions, whose noise grows with each step and would drown the loss of one."""
BATCHES_AT_ONCE = 16
MOST_WIRED_UNITS = 256
SMALL_WORLD, SMALL_SIZES = 4, {"latent": 8, "width": 16}
"""For a proof about up to so many states. Each further unit of the latent loosens the boxes."""


def train(
    reference: Transducer | Puck,
    *,
    steps: int = STEPS,
    seed: int = 0,
    latent: int | None = None,
    width: int | None = None,
    memory: bool = True,
    window: int | None = None,
    batch: int | None = None,
    imagination: int | None = None,
    exact: bool | None = None,
    resume: WorldModel | None = None,
    repair: int = 0,
    certifiable: bool = False,
    device: str | torch.device = "cpu",
) -> WorldModel:
    """Fit a `WorldModel` to fresh episodes under random actions.

    Args:
        reference: A transducer without parameters, or a `Puck`.
        steps, batch, window: So many steps of the optimiser, each on `batch` stretches of
            `window` (16) steps. A batch has 96, or 256 if the targets are discrete outputs that were drawn.
        seed: The same one gives the same weights on the same machine.
        latent, width, memory: As for `WorldModel`.
        imagination: The prior learns so many steps from its own output (8, or what fits). With 1 it is never fed it.
        exact: The targets are the exact laws of the outputs, and not the outputs that were drawn. By default
            they are, for an ordinary transducer of up to 1,000 states.
        resume: Go on from a copy of this network.
        repair: So many times, evenly spaced, search for the worst histories and train on them too.
        certifiable: Train for `certify`, and for one step of the prior.
        device: Where torch computes.

    Cost: linear in `steps` × `batch` × (`window` + `imagination`), and a cross-check's search for each `repair`.

    >>> from exactvat import zoo
    >>> train(zoo.even(), steps=1, batch=4).outputs
    ('0', '1')
    """
    counts = {"steps": steps, "repair": repair, "batch": batch, "imagination": imagination, "window": window}
    for (name, value), least in zip(counts.items(), (0, 0, 1, 1, 2), strict=True):
        if value is not None:
            whole_number(option_name(name), value, least)
    if isinstance(reference, Puck):
        refuse_unused("with the puck", exact=exact or None, repair=repair or None, certifiable=certifiable or None)
    world = reference if isinstance(reference, Puck) else Reference(reference)
    if repair or certifiable:
        ordinary(reference, "repair" if repair else "a proof about a network")
    sizes: dict[str, Any] = {name: x for name, x in (("latent", latent), ("width", width)) if x is not None}
    if resume is not None:
        refuse_unused(f"with {option_name('resume')}", **sizes, memoryless=None if memory else True)
        resume, world = _resumed(resume, world)
    with seeded(seed):
        rate = LEARNING_RATE
        if certifiable:
            unused = {"window": window, "batch": batch, "imagination": imagination, "repair": repair or None}
            if exact is False:
                raise InputError(
                    "a network is trained for a proof on the exact laws, and not on outputs that were drawn"
                )
            refuse_unused(
                f"with {option('certifiable', True)}", **unused, device=None if str(device) == "cpu" else device
            )
            assert isinstance(world, Reference)
            network, loss, rate = _for_proof(world, resume, sizes, memory)
            network.imagination = 1
        else:
            network = _placed(resume or WorldModel(world.actions, world.outputs, **sizes, memory=memory), device)
            if exact is None:
                exact = isinstance(world, Reference) and not world.signed and world.size <= MOST_EXACT_STATES
            batch = batch or (NOISY_BATCH if network.discrete and not exact else BATCH)
            loss = _on_episodes(network, world, window or WINDOW, batch, imagination, exact, repair)
        if resume is None:
            network.reward_scale.fill_(float(world.episodes(256, 2 * WINDOW).rewards.square().mean().sqrt()) or 1)
        with threads_for(network):
            _optimise(network.train(), loss, steps, rate)
    return network.requires_grad_().eval()


def _optimise(network: WorldModel, loss_at: Callable[[float], Tensor], steps: int, rate: float) -> None:
    """`loss_at` is told the share of the steps that is done."""
    optimiser = Optimiser(network.parameters())
    for step in range(steps):
        network.zero_grad()
        torch.autograd.backward(loss := loss_at(step / steps))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        # The rate falls to zero, so that the last steps average out the noise of sampled outputs.
        optimiser.step(rate * min((step + 1) / 50, 1) * (1 - step / steps) ** 2)
        if step % 10 == 0 or step + 1 == steps:
            if not loss.isfinite():
                raise InputError(f"training diverged at step {step}; the world's numbers may be too large")
            report(f"training: loss {loss.item():.4f}", (step + 1) / steps)


def _resumed(network: WorldModel, world: Reference | Puck) -> tuple[WorldModel, Reference | Puck]:
    """A copy in 32-bit floats, and the world with its names in the network's order."""
    if not isinstance(network, WorldModel):
        raise InputError(f"only a WorldModel can resume its training, not {quoted(type(network).__name__)}")
    if (network.actions, network.outputs) != (world.actions, world.outputs):
        if isinstance(world, Puck):
            raise InputError("the network was not trained on the puck")
        Network(network, world)  # refuses other names
        own: Any = network
        names = {"actions": list(own.actions), "outputs": list(map(written_output, own.outputs))}
        world = Reference(from_document(flat_document(world.model) | names))
    return copy.deepcopy(network).cpu().float().requires_grad_(), world


def _placed(network: WorldModel, device: str | torch.device) -> WorldModel:
    try:
        return network.to(device)
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"device {quoted(device)}: {str(error).splitlines()[0]}") from None


def _for_proof(
    world: Reference, resume: WorldModel | None, sizes: dict[str, Any], memory: bool
) -> tuple[WorldModel, Callable[[float], Tensor], float]:
    """With its loss and learning rate. The filter is wired if the network is new, and has room for the ε-states."""
    cells = Cells(world.model)
    if resume is not None:
        return resume, loss_on_boxes(resume, world, cells), LEARNING_RATE
    if cells.are_exact and memory:
        wiring, outputs = Wiring(cells.world), len(world.outputs)
        if wiring.size <= sizes.get("latent", MOST_WIRED_UNITS) and outputs <= sizes.get("width", outputs):
            sizes = {"latent": wiring.size, "width": max(64, outputs)} | sizes
            wiring.wire(network := WorldModel(world.actions, world.outputs, **sizes))
            return network, wiring.loss, LEARNING_RATE
    sizes = SMALL_SIZES | sizes if world.size <= SMALL_WORLD else sizes
    network = WorldModel(world.actions, world.outputs, **sizes, memory=memory)
    return network, loss_on_boxes(network, world, cells), RATE_ON_BOXES


def _on_episodes(
    network: WorldModel,
    world: Reference | Puck,
    window: int,
    batch: int,
    imagination: int | None,
    exact: bool,
    rounds: int,
) -> Callable[[float], Tensor]:
    if (ahead := imagination or min(IMAGINATION, window - 1)) >= window:
        raise InputError(f"imagination must be shorter than the window, which has {window} steps")
    network.imagination = ahead
    entries = batch * (window + ahead) * max(*network.settings.values(), *network.sizes)
    if isinstance(world, Reference) and (exact or rounds):
        entries = max(
            entries, BATCHES_AT_ONCE * batch * max(world.size, (window + len(world.actions)) * network.sizes[1])
        )
    if entries > MOST_BATCH_ENTRIES:
        raise InputError("a batch would take gigabytes; lower batch or window")
    # Hard histories take the place of half the batch.
    batch, searches = (batch + 1) // 2 if rounds else batch, 0
    hard = HardHistories(network, world, batch) if rounds and isinstance(world, Reference) else None
    windows = _windows(world, window, batch, exact)

    def loss(done: float) -> Tensor:
        nonlocal searches
        usual = _loss(network, ahead, *(part.to(network.start.device) for part in next(windows)))
        if hard is None:
            return usual
        if searches <= done * rounds:
            hard.search()
            searches += 1
        return usual + HARD_SHARE * hard.loss()

    return loss


def _windows(world: Reference | Puck, length: int, batch: int, exact: bool) -> Iterator[tuple[Tensor, ...]]:
    """Actions, outputs, the targets for outputs and rewards, and whether each window opens its episode.

    An episode gives three windows.
    """
    while True:
        actions, outputs, rewards = world.episodes(count := BATCHES_AT_ONCE * batch // 3 + 1, 2 * length)[:3]
        targets, offsets = outputs, torch.tensor([0, length // 2, length])
        if exact and isinstance(world, Reference):
            targets = torch.stack([laws for _, laws in followed(world, actions, outputs)], 1)
            rewards = targets @ world.rewards
        parts = [x.float() if x.is_floating_point() else x for x in (actions, outputs, targets, rewards)]
        for chosen in torch.randperm(3 * count)[: BATCHES_AT_ONCE * batch].split(batch):
            where = chosen[:, None] // 3, offsets[chosen % 3, None] + torch.arange(length)
            yield *(part[where] for part in parts), chosen % 3 == 0


def _loss(
    network: WorldModel, ahead: int, actions: Tensor, outputs: Tensor, targets: Tensor, rewards: Tensor, opens: Tensor
) -> Tensor:
    """A window's first step only starts the filter, unless it opens an episode of a transducer."""
    opens, (batch, window) = opens & network.discrete, rewards.shape
    first = torch.where(opens[:, None], network.start, network.blank)
    latents = torch.cat([first[:, None], network.filtered(first, actions[:, :-1], outputs[:, :-1])], 1)
    losses = network.losses(priors := network.imagine(latents, actions), actions, targets, rewards)
    one_step = (losses[:, 1:].sum() + (losses[:, 0] * opens).sum()) / losses.numel()
    if ahead == 1:
        return one_step
    # From one step of each window, the prior goes on alone.
    rows, begins = torch.arange(batch).to(opens.device), torch.randint(window - ahead + 1, (batch,)).to(opens.device)
    begins = torch.where(opens, begins, begins.clamp(min=1))
    later = rows[:, None], begins[:, None] + torch.arange(1, ahead).to(opens.device)
    imagined = [priors[rows, begins]]
    for action in actions[later].unbind(1):
        imagined.append(network.imagine(imagined[-1], action))
    alone = network.losses(torch.stack(imagined[1:], 1), actions[later], targets[later], rewards[later])
    return one_step + (IMAGINED_SHARE if network.discrete else CONTINUOUS_SHARE) * alone.mean()
