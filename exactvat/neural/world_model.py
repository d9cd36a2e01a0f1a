"""The minimal world model: an encoder, a filtering update, a prior transition, a decoder and a reward head."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from exactvat.errors import InputError
from exactvat.model.names import Output, numbered, to_output
from exactvat.wording import whole_number

Space: TypeAlias = Sequence[Any] | int
"""The names of a discrete space, or the dimension of a continuous one."""

MOST_UNITS = 4096
POSITION_WEIGHT = 20
"""Of the squared error of a continuous output. It is small beside the reward's, which would take up the network."""


def action_names(actions: Sequence[Any]) -> tuple[str, ...]:
    return tuple(numbered(list(map(str, actions)), "action"))


def output_names(outputs: Sequence[Any]) -> tuple[Output, ...]:
    return tuple(numbered(list(map(to_output, outputs)), "output"))


def _mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, outputs))


class WorldModel(nn.Module):
    """A recurrent network that predicts the next output and reward from a latent summary of the history.

    Args:
        actions, outputs: Names, whose values are then given as positions; or the dimension of a space of vectors.
        latent, width: The sizes of the latent and of the hidden layers.
        memory: Without it, each update starts from a blank latent.
        imagination: For how many steps its prior has learnt to go on alone. `train` sets it, and `planner` reads it.

    Cost: a step is quadratic in `latent` and linear in `width`.

    >>> network = WorldModel(["go"], ["left", "right"])
    >>> network.predict(network.initial_state(5), torch.zeros(5, dtype=torch.int64)).shape
    torch.Size([5, 2])
    """

    reward_scale: Tensor

    def __init__(
        self,
        actions: Space,
        outputs: Space,
        *,
        latent: int = 32,
        width: int = 64,
        memory: bool = True,
        imagination: int = 1,
    ) -> None:
        super().__init__()
        self.actions = actions if isinstance(actions, int) else action_names(actions)
        self.outputs = outputs if isinstance(outputs, int) else output_names(outputs)
        self.sizes = moves, seen = [x if isinstance(x, int) else len(x) for x in (self.actions, self.outputs)]
        for name, value in (
            ("latent", latent),
            ("width", width),
            ("imagination", imagination),
            ("a dimension", min(self.sizes)),
        ):
            whole_number(name, value, least=1)
        if max(latent, width) > MOST_UNITS:
            raise InputError(f"{max(latent, width):,} units are over the limit of {MOST_UNITS:,}")
        self._layout, self.imagination = {"latent": latent, "width": width, "memory": memory}, imagination
        self.discrete = not isinstance(outputs, int)
        self.encoder = _mlp(seen, width, embedding := max(latent, 16))
        self.filter = nn.GRU(embedding + moves, latent, batch_first=True)
        self.transition = _mlp(latent + moves, width, latent)
        self.decoder = _mlp(latent, width, seen * (1 + self.discrete))  # the point estimate, then any logits
        self.reward_head = _mlp(latent + moves, width, 1)
        # A window that begins inside an episode must not take the latent of the episode's start for granted.
        self.start, self.blank = nn.Parameter(torch.zeros(latent)), nn.Parameter(torch.zeros(latent))
        self.register_buffer("reward_scale", torch.ones(()))

    @property
    def settings(self) -> dict[str, Any]:
        """For the header of its file. One step of imagination is not written, so such a file keeps its hash."""
        return self._layout | ({"imagination": self.imagination} if self.imagination > 1 else {})

    def reset_parameters(self) -> None:
        for vector in (self.start, self.blank):
            nn.init.zeros_(vector)

    def _vectors(self, values: Tensor, side: int) -> Tensor:
        discrete = not isinstance((self.actions, self.outputs)[side], int)
        return (nn.functional.one_hot(values, self.sizes[side]) if discrete else values).to(self.start.dtype)

    def _beside(self, latent: Tensor, action: Tensor) -> Tensor:
        return torch.cat([latent, self._vectors(action, 0)], -1)

    def initial_state(self, batch: int) -> Tensor:
        return (self.start if self.discrete else self.blank).expand(batch, -1)

    def filtered(self, state: Tensor, actions: Tensor, outputs: Tensor) -> Tensor:
        """The latent after each step of a batch of sequences."""
        inputs = self._beside(self.encoder(self._vectors(outputs, 1)), actions)
        batch, steps, _ = inputs.shape
        if not self.settings["memory"]:
            inputs, state = inputs.reshape(batch * steps, 1, -1), self.blank.expand(batch * steps, -1)
        latents: Tensor = self.filter(inputs, state[None].contiguous())[0]
        return latents.reshape(batch, steps, -1)

    def update(self, state: Tensor, action: Tensor, output: Tensor) -> Tensor:
        return self.filtered(state, action[:, None], output[:, None])[:, 0]

    def imagine(self, state: Tensor, action: Tensor) -> Tensor:
        """The prior transition. Fed its own output, it simulates without observations."""
        change: Tensor = self.transition(self._beside(state, action))
        return state + change

    def predict(self, state: Tensor, action: Tensor) -> Tensor:
        """The next output's probabilities or, if it is continuous, its point estimate."""
        decoded: Tensor = self.decoder(self.imagine(state, action))
        return decoded[..., self.sizes[1] :].softmax(-1) if self.discrete else decoded

    def point_estimate(self, state: Tensor, action: Tensor) -> Tensor:
        """From the squared-error head. For a discrete output it estimates the one-hot vector."""
        decoded: Tensor = self.decoder(self.imagine(state, action))
        return decoded[..., : self.sizes[1]]

    def predict_reward(self, state: Tensor, action: Tensor) -> Tensor:
        scaled: Tensor = self.reward_head(self._beside(self.imagine(state, action), action))
        return scaled[..., 0] * self.reward_scale

    def losses(self, prior: Tensor, action: Tensor, seen: Tensor, reward: Tensor) -> Tensor:
        """For each step: the squared errors of observation and reward, and for a discrete output its cross-entropy.

        What was `seen` is an output or, in floats, the law of a discrete one.
        """
        decoded: Tensor = self.decoder(prior)
        size, target = self.sizes[1], seen if seen.is_floating_point() else self._vectors(seen, 1)
        loss = (decoded[..., :size] - target).square().sum(-1) * (1 if self.discrete else POSITION_WEIGHT)
        earned: Tensor = self.reward_head(self._beside(prior, action))
        loss = loss + (earned[..., 0] - reward / self.reward_scale).square()
        if self.discrete:
            loss = loss - (decoded[..., size:].log_softmax(-1) * target).sum(-1)
        return loss

    def law_losses(self, latents: Tensor, laws: Tensor, rewards: Tensor) -> Tensor:
        """The `losses` of each latent under every action, against exact `laws` and the reward of each output."""
        actions = torch.arange(self.sizes[0], device=laws.device).expand(laws.shape[:-1])
        prior = self.imagine(latents[..., None, :].expand(*actions.shape, -1), actions)
        return self.losses(prior, actions, laws, laws @ rewards.to(laws))
