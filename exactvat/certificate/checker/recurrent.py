"""A GRU with a feed-forward head, read from the bytes of its file and run on boxes."""

from __future__ import annotations

import base64
import functools
import hashlib
import math
import struct
from typing import Any

from .intervals import Affine, Box, Interval, Intervals, divided_up
from .kernel.models import Letter, Model
from .kernel.reading import (
    KEPT,
    TERM,
    InvalidError,
    UnreadableError,
    decode,
    fields,
    items,
    names,
    need,
    output,
    show,
    spend,
    whole,
)

WORLD_MODEL, PLAIN_GRU = "exactvat.weights/1", "exactvat.gru/1"
HEADER_KEYS = {WORLD_MODEL: "latent? width? memory? imagination?", PLAIN_GRU: "layers head"}
ACTIVATIONS = ("relu", "sigmoid", "silu", "tanh")
Layers = list[Affine | str]


def weights_file(proof: dict[str, Any]) -> tuple[bytes, str]:
    """The file that a proof holds, and its SHA-256."""
    data = base64.b64decode(proof["weights"], validate=True)
    return data, hashlib.sha256(data).hexdigest()


def read_safetensors(data: bytes) -> tuple[Any, dict[str, tuple[list[int], tuple[float, ...]]]]:
    """The header that exactvat wrote, and each tensor's shape and entries."""
    end = 8 + int.from_bytes(data[:8], "little")
    try:
        table = decode(data[8:end])
        header = decode(table.pop("__metadata__")["exactvat"].encode())
    except UnreadableError as error:
        raise InvalidError(f"the header of the weights is {error}") from None
    tensors, done = {}, 0
    for name, entry in sorted(table.items(), key=lambda pair: pair[1]["data_offsets"]):
        fields(entry, "a tensor", "dtype shape data_offsets")
        need(entry["dtype"] in ("F32", "F64"), f"the tensor {show(name)} does not hold floats of 32 or 64 bits")
        shape = [whole(size, "a tensor's size", len(data)) for size in items(entry["shape"], "shape")]
        need(len(shape) <= 2 and all(shape), f"the tensor {show(name)} is no number, vector or matrix")
        code, size = ("f", 4) if entry["dtype"] == "F32" else ("d", 8)
        span = [done, done := done + size * math.prod(shape)]
        need(entry["data_offsets"] == span and end + done <= len(data), f"the tensor {show(name)} is misplaced")
        tensors[name] = shape, struct.unpack_from(f"<{math.prod(shape)}{code}", data, end + span[0])
        need(all(abs(x) < 2**64 for x in tensors[name][1]), f"the tensor {show(name)} has a huge entry, or NaN")
    need(end + done == len(data), "the weights have bytes to spare")
    return header, tensors


class Recurrent:
    """A latent is the states of the GRU's layers, one after another."""

    def __init__(self, data: bytes, model: Model, numbers: Intervals) -> None:
        (header, self.unread), self.numbers = read_safetensors(data), numbers
        need(header["format"] in HEADER_KEYS, f"the weights have the unknown format {show(header['format'])}")
        fields(header, "the header of the weights", f"format actions outputs {HEADER_KEYS[header['format']]}")
        self.actions = names(header["actions"], "actions")
        self.outputs = {output(y): i for i, y in enumerate(items(header["outputs"], "outputs"))}
        need(len(self.outputs) == len(header["outputs"]), "two outputs have the same name")
        same = self.actions.keys() == model.actions.keys() and self.outputs.keys() == model.outputs
        need(same, "the network has other actions or outputs than the model")
        self.start, self.is_plain = self.vector("start"), header["format"] == PLAIN_GRU
        self.forgets = False
        if self.is_plain:
            self.cells = [self.cell("gru", i) for i in range(whole(header["layers"], "a depth", len(data)))]
            self.embedding, self.head = self.rows("embedding"), self.layers("head", items(header["head"], "head"))
            need(len(self.embedding) == len(self.actions) * len(self.outputs), "the embedding has not a row a letter")
        else:
            need(type(header.get("memory", True)) is bool, "the header's memory is neither true nor false")
            self.cells, self.blank = [self.cell("filter", 0)], self.vector("blank")
            self.forgets = not header.get("memory", True)
            need(len(self.blank) == len(self.start), "the blank latent does not fit the GRU")
            self.encoder, self.transition, self.head = (
                self.layers(name, ["linear", "silu", "linear"]) for name in ("encoder", "transition", "decoder")
            )
        unread = [name for name in self.unread if self.is_plain or not name.startswith("reward_")]
        need(not unread, f"the network has no place for the tensors {show(unread)}")
        need(len(self.start) == sum(cell[1].inputs for cell in self.cells), "the start does not fit the GRU")
        self.given = functools.cache(self._given)

    def rows(self, name: str, dimensions: int = 2) -> list[list[int]]:
        """Rounded down. A vector is one row."""
        shape, entries = self.unread.pop(name)
        need(len(shape) == dimensions, f"the tensor {show(name)} has the wrong shape")
        spend(len(entries) * KEPT * (10 + (self.numbers.bits >> 4)))
        rounded = [self.numbers.around(*x.as_integer_ratio())[0] for x in entries]
        return [rounded[i : i + shape[-1]] for i in range(0, len(rounded), shape[-1])]

    def vector(self, name: str) -> Box:
        return [self.numbers.blurred((x, x + 1)) for x in self.rows(name, 1)[0]]

    def affine(self, weight: str, bias: str) -> Affine:
        rows = self.rows(weight)
        biases = self.rows(bias, 1)[0] if bias in self.unread or not self.is_plain else [0] * len(rows)
        return Affine(self.numbers, [[*row, x] for row, x in zip(rows, biases, strict=True)])

    def cell(self, name: str, layer: int) -> tuple[Affine, Affine]:
        given, own = (self.affine(f"{name}.weight_{x}_l{layer}", f"{name}.bias_{x}_l{layer}") for x in ("ih", "hh"))
        need(len(given.rows) == len(own.rows) == 3 * own.inputs, "a GRU needs three rows for each unit")
        return given, own

    def layers(self, name: str, kinds: list[str]) -> Layers:
        need(kinds[:1] == ["linear"], "the head does not begin with a linear layer")
        need(all(kind in ("linear", *ACTIVATIONS) for kind in kinds), f"an unknown layer is among {show(kinds)}")
        return [
            self.affine(f"{name}.{i}.weight", f"{name}.{i}.bias") if x == "linear" else x for i, x in enumerate(kinds)
        ]

    def through(self, layers: Layers, box: Box) -> Box:
        for layer in layers:
            if isinstance(layer, str):
                spend(5 * TERM * len(box))
                box = [self.numbers.blurred(getattr(self.numbers, layer)(x)) for x in box]
            else:
                box = layer(box)
        return box

    def one_hot(self, name: Any, positions: dict[Any, int]) -> Box:
        return [(x, x) for x in (self.numbers.one * (i == positions[name]) for i in range(len(positions)))]

    def _given(self, letter: Letter) -> Box:
        """What a letter adds to the first layer's gates."""
        action, shown = letter
        if self.is_plain:
            row = self.embedding[self.actions[action] * len(self.outputs) + self.outputs[shown]]  # type: ignore[index]
            inputs = [self.numbers.blurred((x, x + 1)) for x in row]
        else:
            inputs = self.through(self.encoder, self.one_hot(shown, self.outputs)) + self.one_hot(action, self.actions)
        spend(KEPT * TERM * len(self.cells[0][0].rows))
        return self.cells[0][0](inputs, self.cells[0][1].inputs + 4)

    def updates(self, latent: Box, letters: list[Letter]) -> list[Box]:
        """The next latent under each letter. Each side of a gate allows for the other's terms in its float sum."""
        latent, results = self.blank if self.forgets else latent, [list[Interval]() for _ in letters]
        for depth, (given, own) in enumerate(self.cells):
            state, latent = latent[: own.inputs], latent[own.inputs :]
            from_state = own(state, given.inputs + 4)
            for letter, result in zip(letters, results, strict=True):
                from_below = given(result[-given.inputs :], own.inputs + 4) if depth else self.given(letter)
                result += (
                    self.unit(old, from_below[i :: len(state)], from_state[i :: len(state)])
                    for i, old in enumerate(state)
                )
        return results

    def unit(self, old: Interval, given: Box, own: Box) -> Interval:
        """As in torch: r = σ(·), z = σ(·), n = tanh(given + r·own), and then n + z(old - n)."""
        numbers = self.numbers
        spend(20 * TERM)
        reset, keep = (numbers.sigmoid(added(given[i], own[i])) for i in (0, 1))
        new = numbers.blurred(numbers.tanh(added(given[2], numbers.times(numbers.blurred(reset), own[2]))))
        low, high = ([z * old[end] + (numbers.one - z) * new[end] for z in keep] for end in (0, 1))
        mixed = min(low) >> numbers.bits, divided_up(max(high), numbers.one)
        # In floats z is off by two margins, and the last line rounds a few times: three margins of `old` cover both.
        return numbers.blurred(mixed, old, 3)

    def law(self, latent: Box, action: str) -> Box:
        """In the order of `outputs`."""
        size, chosen = len(self.outputs), self.one_hot(action, self.actions)
        if not self.is_plain:
            change = self.through(self.transition, latent + chosen)
            prior = [self.numbers.blurred(added(*pair)) for pair in zip(latent, change, strict=True)]
            logits, groups, group = self.through(self.head, prior), 2, 1  # a point estimate comes first
        elif self.head[0].inputs == len(top := latent[-self.cells[-1][1].inputs :]):  # type: ignore[union-attr]
            logits, groups, group = self.through(self.head, top), len(self.actions), self.actions[action]
        else:
            logits, groups, group = self.through(self.head, top + chosen), 1, 0
        need(len(logits) == groups * size, "the head does not fit the outputs")
        return self.numbers.softmax(logits[group * size : (group + 1) * size])


def added(x: Interval, y: Interval) -> Interval:
    return x[0] + y[0], x[1] + y[1]
