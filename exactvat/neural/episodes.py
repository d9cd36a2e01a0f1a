"""Batches of episodes, and the seeds and threads that all of this package shares."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor

from exactvat.errors import InputError
from exactvat.wording import whole_number

SMALL = 200_000


class Episodes(NamedTuple):
    """Each is indexed by episode and then by step."""

    actions: Tensor
    outputs: Tensor
    rewards: Tensor
    states: Tensor
    """Hidden, after each step. A generalised transducer has none, and gives -1."""


@contextmanager
def threads_for(network: torch.nn.Module) -> Iterator[None]:
    """One thread for a small network. More gain little, and on a busy machine they wait for each other for minutes."""
    before = torch.get_num_threads()
    try:
        if sum(parameter.numel() for parameter in network.parameters()) < SMALL:
            torch.set_num_threads(1)
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """All randomness is drawn on the CPU, and the caller's own generator is put back afterwards."""
    whole_number("seed", seed)
    if seed >= 2**63:
        raise InputError("seed must be below 2**63")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(seed))
        yield


@contextmanager
def evaluation_mode(network: torch.nn.Module) -> Iterator[None]:
    """Each module's mode is put back afterwards."""
    modes = {module: module.training for module in network.modules()}
    try:
        network.eval()
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode
