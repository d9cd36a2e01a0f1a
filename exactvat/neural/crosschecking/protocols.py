"""The two protocols by which a network is cross-checked, and the one form in which the checks query it."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

from exactvat.errors import InputError, quoted
from exactvat.model.names import to_output
from exactvat.neural.episodes import evaluation_mode, threads_for
from exactvat.neural.reference import Reference
from exactvat.theory.core import layout
from exactvat.wording import counted, listed, model_option, option

SLACK = 0.02
"""By which a row of probabilities may miss 1, which allows for 16-bit floats."""
_TOO_LONG = AssertionError, IndexError, RuntimeError, ValueError
"""What a table of positions, a mask or a check of the length raises at a sequence that is too long."""


@runtime_checkable
class Recurrent(Protocol):
    """A state is a tensor, or a tuple of them, with the batch first. Actions and outputs are positions, as int64.

    It may also have `imagine(state, action) -> state`, `predict_reward(state, action)` and `latent(state)`.
    If that gives a dictionary of tensors, each is a layer and gets a probe of its own.
    """

    def initial_state(self, batch: int) -> Any: ...

    def predict(self, state: Any, action: Tensor) -> Tensor:
        """The next output's probabilities, of shape [batch, outputs]."""

    def update(self, state: Any, action: Tensor, output: Tensor) -> Any: ...


@runtime_checkable
class WholeSequence(Protocol):
    """It may also have `latents(actions, outputs)`, of shape [batch, steps, size]: the latent after each step.

    If that gives a dictionary of such tensors, each is a layer and gets a probe of its own.
    """

    def predict_sequence(self, actions: Tensor, outputs: Tensor) -> Tensor:
        """From two of shape [batch, steps]: each step's probabilities, given its action and the steps before it."""


class ShortContextError(InputError):
    """A whole-sequence network failed on a sequence, and takes its first `steps` steps."""

    steps: int


class _AsRecurrent:
    """The state of a whole-sequence network is its history."""

    def __init__(self, network: Any, device: torch.device, outputs: int) -> None:
        self.network, self.device, self.outputs = network, device, outputs

    def initial_state(self, batch: int) -> tuple[Tensor, ...]:
        return (torch.zeros(batch, 0, dtype=torch.int64, device=self.device),) * 2

    def update(self, state: tuple[Tensor, ...], action: Tensor, output: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.cat([past, now[:, None]], 1) for past, now in zip(state, (action, output), strict=True))

    def _call(self, method: str, actions: Tensor, outputs: Tensor) -> Any:
        def fails_on(steps: int) -> bool:
            try:
                getattr(self.network, method)(actions[:, :steps], outputs[:, :steps])
            except _TOO_LONG:
                return True
            return False

        try:
            return getattr(self.network, method)(actions, outputs)
        except _TOO_LONG as error:
            if not (steps := bisect.bisect_left(range(1, actions.shape[1]), True, key=fails_on)):
                raise  # no length works, so the length is not the cause
            short = ShortContextError(
                f"the network's {method} takes {counted(steps, 'step')} but fails on more ({quoted(error, 100)}); "
                f"ask for no more steps than that, as with {option('search_depth', steps)} in a cross-check"
            )
            short.steps = steps
            raise short from error

    def whole(self, actions: Tensor, outputs: Tensor) -> Tensor:
        laws = self._call("predict_sequence", actions, outputs)
        return checked("predict_sequence", laws, *actions.shape, self.outputs)

    def predict(self, state: tuple[Tensor, ...], action: Tensor) -> Tensor:
        return self.whole(*self.update(state, action, torch.zeros_like(action)))[:, -1]

    def latent(self, state: tuple[Tensor, ...]) -> Tensor | dict[Any, Tensor]:
        def last(value: Any) -> Tensor:
            return checked("latents", value, *state[0].shape, None)[:, -1]

        found = self._call("latents", *state)
        return {name: last(layer) for name, layer in found.items()} if isinstance(found, Mapping) else last(found)


def checked(method: str, value: Any, *shape: int | None) -> Tensor:
    """None stands for any size."""
    expected = f"[{', '.join('any' if size is None else str(size) for size in shape)}]"
    if not isinstance(value, Tensor):
        raise InputError(f"the network's {method} gave {quoted(value)}, not a tensor of shape {expected}")
    if value.ndim != len(shape) or any(
        size not in (None, found) for size, found in zip(shape, value.shape, strict=True)
    ):
        raise InputError(f"the network's {method} gave the shape {list(value.shape)}, not {expected}")
    return value


def finite(method: str, value: Tensor) -> Tensor:
    if not value.isfinite().all():
        raise InputError(f"the network's {method} gave NaN or an infinity")
    return value.cpu().double()


def offers(network: Any, method: str) -> bool:
    return callable(getattr(network, method, None))


def device_of(network: Any) -> torch.device:
    tensors = (
        itertools.chain(network.parameters(), network.buffers()) if isinstance(network, torch.nn.Module) else iter(())
    )
    return next((tensor.device for tensor in tensors), torch.device(getattr(network, "device", "cpu")))


@contextmanager
def evaluating(network: Any) -> Iterator[None]:
    """Without dropout or gradients."""
    module = network if isinstance(network, torch.nn.Module) else torch.nn.Identity()
    with evaluation_mode(module), torch.no_grad(), threads_for(module):
        yield


def layers_of(network: Any, state: Any, batch: int) -> dict[str, Tensor]:
    """The latent, which is what `latent` gives or else the whole state, by layer. Without layers its one name is ""."""

    def flat(layer: Any) -> Tensor:
        parts = _parts("latent", layer, batch)
        return finite("latent", torch.cat([part.reshape(batch, -1).cpu().double() for part in parts], 1))

    value = network.latent(state) if offers(network, "latent") else state
    layers = value if isinstance(value, Mapping) and value else {"": value}
    return {str(name): flat(layer) for name, layer in layers.items()}


def flattened(network: Any, state: Any, batch: int) -> Tensor:
    """All the layers of the latent, side by side."""
    return torch.cat(list(layers_of(network, state, batch).values()), 1)


def _parts(method: str, state: Any, batch: int) -> Sequence[Tensor]:
    parts = state if isinstance(state, tuple) else [state]
    for part in parts:
        checked(method, part, batch, *[None] * (getattr(part, "ndim", 1) - 1))
    return parts


class Network:
    """In the reference's numbering, with results validated and on the CPU. A `Batch` is a state and its histories."""

    def __init__(self, network: Any, reference: Reference) -> None:
        if not isinstance(network, Recurrent | WholeSequence):
            needed = "initial_state, predict and update, or else predict_sequence"
            raise InputError(f"{quoted(type(network).__name__)} is no network to cross-check: it needs {needed}")
        self.original, self.reference, self.device = network, reference, device_of(network)
        self._actions, self._outputs = (
            _positions(network, kind, getattr(reference, kind)) for kind in ("actions", "outputs")
        )
        self.sequence = (
            _AsRecurrent(network, self.device, reference.shape[1]) if isinstance(network, WholeSequence) else None
        )
        self.inner: Any = network if isinstance(network, Recurrent) else self.sequence
        self.rounding = 0.0
        """Of the floats that `whole` last gave."""
        self.has_latent = self.inner is network or offers(network, "latents")

    def _own(self, action: Tensor, output: Tensor | None = None) -> list[Tensor]:
        return [
            self._actions[action].to(self.device),
            *([] if output is None else [self._outputs[output].to(self.device)]),
        ]

    def start(self, count: int) -> Batch:
        return Batch(self.inner.initial_state(count), torch.zeros(count, 0, dtype=torch.int64), "initial_state")

    def after(self, batch: Batch, action: Tensor, output: Tensor) -> Batch:
        steps = torch.cat([batch.steps, (action * self.reference.shape[1] + output)[:, None]], 1)
        return Batch(self.inner.update(batch.copied(), *self._own(action, output)), steps, "update")

    def imagined(self, batch: Batch, action: Tensor) -> Batch:
        return Batch(self.inner.imagine(batch.copied(), *self._own(action)), batch.steps, "imagine")

    def raw_law(self, batch: Batch, action: Tensor) -> Tensor:
        """As the network gives it. Float64 holds every narrower float exactly."""
        law = checked(
            "predict", self.inner.predict(batch.state, *self._own(action)), len(batch), self.reference.shape[1]
        )
        law = law.cpu().double()
        if len(wrong := (~((law >= 0).all(1) & ((law.sum(1) - 1).abs() <= SLACK))).nonzero()):
            row = int(wrong[0])
            history = layout.inline(self.reference.word(batch.steps[row]))
            place = f"for {quoted(self.reference.actions[int(action[row])])} after {history}"
            if not law[row].isfinite().all():
                raise InputError(f"the network gave NaN or an infinity {place}")
            raise InputError(f"the network gave {quoted(law[row].tolist())} {place}; give probabilities, not logits")
        return law[:, self._outputs]

    def law(self, batch: Batch, action: Tensor) -> Tensor:
        return (law := self.raw_law(batch, action)) / law.sum(1, keepdim=True)

    def every_action(self, batch: Batch) -> Iterator[Tensor]:
        return (torch.full((len(batch),), action) for action in range(self.reference.shape[0]))

    def laws(self, batch: Batch) -> Tensor:
        """Indexed by history, action and output."""
        return torch.stack([self.law(batch, action) for action in self.every_action(batch)], 1)

    def rewards(self, batch: Batch, laws: Tensor) -> Tensor:
        """By history and action: from the reward head if there is one, or else the mean under `laws`."""
        if not offers(self.inner, "predict_reward"):
            return laws @ self.reference.rewards
        found = (self.inner.predict_reward(batch.state, *self._own(action)) for action in self.every_action(batch))
        return finite("predict_reward", torch.stack([checked("predict_reward", x, len(batch)) for x in found], 1))

    def latent(self, batch: Batch) -> Tensor:
        return flattened(self.inner, batch.state, len(batch))

    def layers(self, batch: Batch) -> dict[str, Tensor]:
        return layers_of(self.inner, batch.state, len(batch))

    def context(self, most: int) -> int:
        """The longest sequence that the network takes, up to `most` steps."""
        try:
            if self.sequence:
                self.sequence.whole(*self._own(*torch.zeros(2, 1, most, dtype=torch.int64)))
        except ShortContextError as error:
            return error.steps
        return most

    def whole(self, actions: Tensor, outputs: Tensor) -> Tensor:
        """Of a whole-sequence network: the law of every step."""
        assert self.sequence is not None
        laws = self.sequence.whole(*self._own(actions, outputs))
        self.rounding = 4 * torch.finfo(laws.dtype).eps if laws.is_floating_point() else 0
        return finite("predict_sequence", laws)[..., self._outputs]


class Batch:
    def __init__(self, state: Any, steps: Tensor, method: str = "state") -> None:
        self.state, self.steps, self._parts = state, steps, _parts(method, state, len(steps))

    def __len__(self) -> int:
        return len(self.steps)

    def _like(self, parts: list[Tensor]) -> Any:
        if not isinstance(self.state, tuple):
            return parts[0]
        return type(self.state)(*parts) if hasattr(self.state, "_fields") else tuple(parts)

    def copied(self) -> Any:
        """For a network that updates its state in place."""
        return self._like([part.clone() for part in self._parts])

    def __getitem__(self, rows: Tensor) -> Batch:
        return Batch(self._like([part[rows.to(part.device)] for part in self._parts]), self.steps[rows])


def _positions(network: Any, kind: str, names: Sequence[Any]) -> Tensor:
    """Where the network has each of the reference's names. One that lists none has the reference's order."""
    own = getattr(network, kind, None)
    if getattr(network, "discrete", True) is False:
        raise InputError("the network predicts continuous outputs, so its reference is the puck and not a transducer")
    if not isinstance(own, list | tuple):
        return torch.arange(len(names))
    own = [to_output(name) for name in own]
    if len(own) != len(names) or set(own) != set(names):
        hint = f"; if only rewards differ, use {model_option('ignore_rewards')} as in training" * (kind == "outputs")
        raise InputError(f"the network has the {kind} {listed(own)}, but the reference has {listed(names)}{hint}")
    return torch.tensor([own.index(name) for name in names])
