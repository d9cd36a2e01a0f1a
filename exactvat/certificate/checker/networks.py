"""Models that are stated to tabulate a neural network."""

from __future__ import annotations

from .kernel.reading import LAYERS, show


def network_caveat(position: int, weights: object) -> str:
    stated = f"model {position} is stated to tabulate a network whose weights have the sha256 {show(weights)}"
    return f"; {stated}, and the claim is about that table, not about the network"


LAYERS["networks"] = network_caveat
