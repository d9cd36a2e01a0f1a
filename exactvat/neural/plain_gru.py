"""A user's own GRU and feed-forward head, joined in the one way that a proof can speak of."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from exactvat.errors import InputError, quoted
from exactvat.neural.episodes import evaluation_mode
from exactvat.neural.world_model import action_names, output_names

LAYERS: dict[str, type[nn.Module]] = {
    "linear": nn.Linear,
    "relu": nn.ReLU,
    "sigmoid": nn.Sigmoid,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
}
KINDS = {layer: name for name, layer in LAYERS.items()}


class PlainGRU(nn.Module):
    """An `nn.GRU` and a head as a `Recurrent` network that can be saved and certified. It shares their weights.

    After action number a and output number y, the GRU reads the token a × len(outputs) + y. It computes as its parts do
    after `eval()`: dropout is never applied.

    Args:
        gru: An `nn.GRU` of any depth, which runs one way.
        head: An `nn.Linear`, or an `nn.Sequential` that begins with one and has `ReLU`, `SiLU`, `Tanh`, `Sigmoid`
            or `Dropout` too. It takes the top layer's state to a logit for each token, or else that state and the
            one-hot action to a logit for each output.
        actions, outputs: The names, in the network's order.
        embedding: An `nn.Embedding`, or a matrix with a row for each token. By default a token is one-hot.
        start: The state before the first step, of shape [layers, hidden] or flat. By default it is zero.

    Cost: that of its parts.

    >>> network = PlainGRU(nn.GRU(2, 8), nn.Linear(8, 2), ["-"], ["0", "1"])
    >>> network.predict(network.initial_state(5), torch.zeros(5, dtype=torch.int64)).shape
    torch.Size([5, 2])
    """

    embedding: Tensor
    start: Tensor

    def __init__(
        self,
        gru: nn.GRU,
        head: nn.Module,
        actions: Sequence[Any],
        outputs: Sequence[Any],
        *,
        embedding: nn.Embedding | Tensor | None = None,
        start: Tensor | None = None,
    ) -> None:
        super().__init__()
        if type(gru) is not nn.GRU or gru.bidirectional:
            raise InputError(f"expected an nn.GRU that runs one way, not {quoted(gru)}")
        self.actions, self.outputs = action_names(actions), output_names(outputs)
        self.gru, self.head, like = gru, nn.Sequential(*_flat(head)), next(gru.parameters())
        tokens, units = len(self.actions) * len(self.outputs), gru.num_layers * gru.hidden_size
        if isinstance(embedding, nn.Module):
            if type(embedding) is not nn.Embedding or embedding.max_norm is not None:
                raise InputError(f"give the matrix that {quoted(embedding)} makes, with a row for each token")
            embedding = embedding.weight
        if start is not None:
            layered = [gru.num_layers, gru.hidden_size]
            if start.squeeze().dim() > 1 and list(start.squeeze().shape) != layered:
                raise InputError(f"the GRU needs its start flat or in the shape {layered}, not {list(start.shape)}")
            start = start.flatten()
        for name, given, default, shape in (
            ("embedding", embedding, torch.eye, (tokens, gru.input_size)),
            ("start", start, torch.zeros, (units,)),
        ):
            value = default(shape[0]).to(like) if given is None else given
            if value.shape != shape:
                raise InputError(f"the GRU needs its {name} in the shape {list(shape)}, not {list(value.shape)}")
            self.register_buffer(name, value.detach().to(like))
        self.takes_action = self._check_head(tokens)

    def _check_head(self, tokens: int) -> bool:
        linear = [layer for layer in self.head if isinstance(layer, nn.Linear)]
        if not linear or linear[0] is not self.head[0]:
            raise InputError("the head must begin with an nn.Linear")
        if [x.in_features for x in linear[1:]] != [x.out_features for x in linear[:-1]]:
            raise InputError("the layers of the head do not fit one another")
        sizes, hidden = (linear[0].in_features, linear[-1].out_features), self.gru.hidden_size
        alone, beside = (hidden, tokens), (hidden + len(self.actions), len(self.outputs))
        if sizes not in (alone, beside):
            fitting = " or ".join(f"{inputs} numbers to {logits}" for inputs, logits in (alone, beside))
            raise InputError(f"the head must take {fitting}, not {sizes[0]} to {sizes[1]}")
        return sizes == beside

    @classmethod
    def _shaped_like(
        cls, tensors: dict[str, Tensor], actions: list[Any], outputs: list[Any], layers: int, head: list[str]
    ) -> PlainGRU:
        """With fresh weights, for a file's to replace."""

        def layer(i: int, kind: str) -> nn.Module:
            if kind != "linear":
                return LAYERS[kind]()
            rows, columns = tensors[f"head.{i}.weight"].shape
            return nn.Linear(columns, rows, f"head.{i}.bias" in tensors)

        embedding, hidden = tensors["embedding"], tensors[f"gru.weight_hh_l{layers - 1}"].shape[1]
        if layers > len(tensors):
            raise InputError(f"the file has too few tensors for {layers} layers")
        gru = nn.GRU(embedding.shape[1], hidden, layers, "gru.bias_hh_l0" in tensors)
        return cls(gru, nn.Sequential(*map(layer, range(len(head)), head)), actions, outputs, embedding=embedding)

    @property
    def settings(self) -> dict[str, Any]:
        return {"layers": self.gru.num_layers, "head": [KINDS[type(layer)] for layer in self.head]}

    def initial_state(self, batch: int) -> Tensor:
        return self.start.expand(batch, -1)

    def update(self, state: Tensor, action: Tensor, output: Tensor) -> Tensor:
        inputs = self.embedding[action * len(self.outputs) + output].unsqueeze(int(self.gru.batch_first))
        layered = state.unflatten(1, (self.gru.num_layers, -1)).transpose(0, 1).contiguous()
        with evaluation_mode(self.gru) if self.gru.dropout else contextlib.nullcontext():
            after: Tensor = self.gru(inputs, layered)[1]
        return after.transpose(0, 1).flatten(1)

    def predict(self, state: Tensor, action: Tensor) -> Tensor:
        top = state[:, -self.gru.hidden_size :]
        if self.takes_action:
            logits: Tensor = self.head(torch.cat([top, nn.functional.one_hot(action, len(self.actions)).to(top)], 1))
        else:
            logits = self.head(top).unflatten(1, (len(self.actions), -1))[torch.arange(len(top)), action]
        return logits.softmax(-1)


def _flat(head: Any) -> Iterator[nn.Module]:
    """Without the layers that do nothing outside training."""
    if type(head) in KINDS:
        yield head
    elif type(head) in (nn.Sequential, nn.Dropout, nn.Identity) and is_as_built(head):
        for layer in head if type(head) is nn.Sequential else ():
            yield from _flat(layer)
    else:
        known = ", ".join(layer.__name__ for layer in KINDS)
        raise InputError(f"a head cannot have {quoted(head)}; it may have {known} and Dropout, without hooks")


def is_as_built(module: nn.Module) -> bool:
    """Whether it computes what its class does: it has no hook, and no method of it was replaced."""
    replaced = any(callable(getattr(type(module), name, None)) for name in vars(module))
    for_all = nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks
    return not (replaced or module._forward_hooks or module._forward_pre_hooks or for_all)
