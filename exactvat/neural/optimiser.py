"""Adam along the principal axes of each matrix's gradients, which reaches small errors in far fewer steps.

Reference: Vyas and others (2024), SOAP: improving and stabilizing Shampoo using Adam.
"""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.9, 0.99
"""What a step keeps of the mean gradient, and of the means of its squares."""
TURN_EVERY = 10
MOST_TURNED = 256
"""Finding axes takes cubic time, so a matrix with a longer side is left to plain Adam, as vectors are."""


class Optimiser:
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.matrices, plain, self.steps = list[_Matrix](), [], 0
        for parameter in parameters:
            if parameter.ndim == 2 and max(parameter.shape) <= MOST_TURNED:
                self.matrices.append(_Matrix(parameter))
            else:
                plain.append(parameter)
        self.adam = torch.optim.Adam(plain, betas=(MOMENTUM, MEMORY), fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        self.steps += 1
        rate *= (1 - MEMORY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)  # the means began at zero
        for matrix in self.matrices:
            matrix.step(rate, turn=self.steps % TURN_EVERY == 1)


class _Matrix:
    def __init__(self, weights: Tensor) -> None:
        self.weights, self.mean, self.squares = weights, torch.zeros_like(weights), torch.zeros_like(weights)
        self.axes = [torch.eye(size).to(weights) for size in weights.shape]
        self.spreads = [torch.zeros_like(axes) for axes in self.axes]

    def step(self, rate: float, turn: bool) -> None:
        if (gradient := self.weights.grad) is None:
            return
        for side, (spread, rows) in enumerate(zip(self.spreads, (gradient, gradient.T), strict=True)):
            spread.addmm_(rows, rows.T, beta=MEMORY)
            if turn:  # one round of orthogonal iteration, so that the axes move gently and `squares` still fits them
                scaled = spread / (spread.trace() + 1e-30)
                self.axes[side] = torch.linalg.qr(scaled @ self.axes[side] + 1e-6 * self.axes[side]).Q
        left, right = self.axes
        self.squares.lerp_((left.T @ gradient @ right).square(), 1 - MEMORY)
        change = left.T @ self.mean.lerp_(gradient, 1 - MOMENTUM) @ right / (self.squares.sqrt() + 1e-8)
        self.weights.addmm_(left @ change.clamp_(-2, 2), right.T, alpha=-rate)
