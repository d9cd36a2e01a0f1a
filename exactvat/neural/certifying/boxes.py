"""A network run on boxes, in floats. This steers the search and the training; only the checker decides."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from exactvat.neural.plain_gru import PlainGRU
from exactvat.neural.reference import Reference
from exactvat.neural.world_model import WorldModel

ROUNDING = 1.1 * 2.0**-24
"""The checker's, and a little more, so that what closes here closes there too."""
SILU_DIP = -1.28, -1.27, -0.2785
"""Between the first two, SiLU has its least value, which is above the third."""


class Boxes(NamedTuple):
    low: Tensor
    high: Tensor

    def at(self, index: Any) -> Boxes:
        return Boxes(self.low[index], self.high[index])

    def plus(self, other: Boxes) -> Boxes:
        return Boxes(self.low + other.low, self.high + other.high)

    def wider(self, margin: Tensor | float) -> Boxes:
        return Boxes(self.low - margin, self.high + margin)

    def shrunk(self, share: float) -> Boxes:
        return self.wider((self.high - self.low) * (share - 1) / 2)

    def sizes(self) -> Tensor:
        return torch.maximum(-self.low, self.high)


def points(values: Tensor) -> Boxes:
    return Boxes(values, values)


def joined(*parts: Boxes) -> Boxes:
    return Boxes(*(torch.cat(ends, -1) for ends in zip(*parts, strict=True)))


class BoxedNetwork:
    """Steps and outputs are numbered as in the reference. With `margins`, a box also holds all that floats may give."""

    def __init__(self, network: WorldModel | PlainGRU, reference: Reference, margins: bool) -> None:
        self.network, self.rounding = network, ROUNDING * margins
        self.gru = network.filter if isinstance(network, WorldModel) else network.gru
        own: Any = network
        self.actions, self.outputs = (
            torch.tensor([getattr(own, kind).index(name) for name in getattr(reference, kind)]).to(own.start.device)
            for kind in ("actions", "outputs")
        )

    def start(self) -> Boxes:
        return self._blurred(points(self.network.start))

    def _blurred(self, boxes: Boxes, like: Boxes | None = None, count: int = 1) -> Boxes:
        return boxes.wider(count * 32 * self.rounding * (1 + (like or boxes).sizes())) if self.rounding else boxes

    def _affine(self, weight: Tensor, bias: Tensor | None, boxes: Boxes, more_terms: int = 0) -> Boxes:
        middle, radius = nn.functional.linear((boxes.low + boxes.high) / 2, weight, bias), (boxes.high - boxes.low) / 2
        if not self.rounding:
            return points(middle).wider(radius @ weight.abs().T)
        share, sizes = self.rounding * (weight.shape[1] + more_terms + 2), boxes.sizes()
        radius = (radius + share * sizes + self.rounding / 64) @ weight.abs().T
        lost_digits = self.rounding / 64 * (2 + sizes.sum(-1, keepdim=True))
        return points(middle).wider(radius + lost_digits + (0 if bias is None else share * bias.abs()))

    def _through(self, layers: nn.Sequential, boxes: Boxes) -> Boxes:
        for layer in layers:
            if isinstance(layer, nn.Linear):
                boxes = self._affine(layer.weight, layer.bias, boxes)
                continue
            low, high = map(layer, boxes)
            if isinstance(layer, nn.SiLU):
                has_dip = (boxes.low <= SILU_DIP[1]) & (boxes.high >= SILU_DIP[0])
                low, high = torch.minimum(low, high).masked_fill(has_dip, SILU_DIP[2]), torch.maximum(low, high)
            boxes = self._blurred(Boxes(low, high))
        return boxes

    def _one_hot(self, positions: Tensor) -> Tensor:
        return nn.functional.one_hot(positions, len(positions)).to(self.network.start)

    def _gates(self, side: str, depth: int, boxes: Boxes) -> Boxes:
        weight, bias = (getattr(self.gru, f"{kind}_{side}_l{depth}", None) for kind in ("weight", "bias"))
        other = getattr(self.gru, f"weight_{'hh' if side == 'ih' else 'ih'}_l{depth}")
        assert weight is not None
        return self._affine(weight, bias, boxes, other.shape[1] + 4)

    def letters(self, steps: Tensor) -> Boxes:
        """What each of these steps adds to the first layer's gates."""
        network, (steps, places) = self.network, steps.unique(return_inverse=True)
        action, output = steps // len(self.outputs), steps % len(self.outputs)
        if isinstance(network, WorldModel):
            seen = self._through(network.encoder, points(self._one_hot(self.outputs)[output]))
            inputs = joined(seen, points(self._one_hot(self.actions)[action]))
        else:
            inputs = self._blurred(
                points(network.embedding[self.actions[action] * len(self.outputs) + self.outputs[output]])
            )
        return self._gates("ih", 0, inputs).at(places)

    def update(self, latents: Boxes, letters: Boxes) -> Boxes:
        if isinstance(self.network, WorldModel) and not self.network.settings["memory"]:
            latents = self._blurred(points(self.network.blank.expand_as(latents.low)))
        size, layers = self.gru.hidden_size, list[Boxes]()
        for depth in range(self.gru.num_layers):
            old = latents.at((..., slice(depth * size, (depth + 1) * size)))
            given, own = self._gates("ih", depth, layers[-1]) if depth else letters, self._gates("hh", depth, old)
            (given_gates, given_new), (own_gates, own_new) = (
                map(Boxes, *(end.split(2 * size, -1) for end in side)) for side in (given, own)
            )
            reset, keep = map(Boxes, *(end.sigmoid().split(size, -1) for end in given_gates.plus(own_gates)))
            low, high = ([gate * end for gate in self._blurred(reset)] for end in own_new)
            new = self._blurred(
                Boxes(*map(torch.tanh, given_new.plus(Boxes(torch.minimum(*low), torch.maximum(*high)))))
            )
            low, high = ([torch.lerp(new[end], old[end], gate) for gate in keep] for end in (0, 1))
            layers.append(self._blurred(Boxes(torch.minimum(*low), torch.maximum(*high)), old, 3))
        return joined(*layers)

    def logits(self, latents: Boxes) -> Boxes:
        """By box, action and output."""
        network, count = self.network, len(self.outputs)
        top = Boxes(*(end[:, None, -self.gru.hidden_size :].expand(-1, len(self.actions), -1) for end in latents))
        beside = joined(top, points(self._one_hot(self.actions).expand(len(top.low), -1, -1)))
        if isinstance(network, WorldModel):
            prior = self._blurred(top.plus(self._through(network.transition, beside)))
            return self._through(network.decoder, prior).at((..., count + self.outputs))
        if network.takes_action:
            return self._through(network.head, beside).at((..., self.outputs))
        tokens = self.actions[:, None] * count + self.outputs
        return self._through(network.head, top.at((slice(None), 0))).at((slice(None), tokens))

    def laws(self, latents: Boxes) -> Boxes:
        logits = self.logits(latents)
        low, high = ((end - logits.high.amax(-1, keepdim=True)).exp() for end in logits)
        low_others, high_others = ((end.sum(-1, keepdim=True) - end).clamp(min=0) + 1e-30 for end in (low, high))
        return Boxes(low / (low + high_others), high / (high + low_others))

    def greatest_errors(self, laws: Boxes, truth: Boxes) -> Tensor:
        """By box and action. Total variation is Σ(p − q)⁺ and Σ(q − p)⁺, of which one has at most half the outputs."""
        gaps = torch.stack([truth.high - laws.low, laws.high - truth.low]).relu()
        by_half = gaps.topk(len(self.outputs) // 2).values.sum(-1).amax(0)
        return torch.minimum(gaps.sum(-1).amin(0), by_half) + 128 * self.rounding * len(self.outputs)
