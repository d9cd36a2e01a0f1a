"""A network as a safetensors file whose metadata says how to build it. Nothing is ever pickled."""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

import safetensors
import safetensors.torch
import torch

from exactvat.errors import InputError, abridged, located, quoted
from exactvat.exact.numbers.expressions import one_file
from exactvat.model.native.document import read_output, written_output
from exactvat.model.native.files import FilePath, read_bytes, write_files
from exactvat.neural.plain_gru import PlainGRU
from exactvat.neural.world_model import WorldModel

FORMAT, PLAIN_FORMAT = "exactvat.weights/1", "exactvat.gru/1"
_KEY = "exactvat"
"""All metadata is under one key, because several would be written in a random order."""
_TYPES = {"actions": (int, list), "outputs": (int, list), "latent": (int,), "width": (int,), "memory": (bool,)}
_TYPES |= {"imagination": (int,), "layers": (int,), "head": (list,)}
_FLOATS = torch.float16, torch.bfloat16, torch.float32, torch.float64


def _tensors(network: Any) -> dict[str, torch.Tensor]:
    state = network.state_dict() if hasattr(network, "state_dict") else {}
    return {name: value for name, value in state.items() if isinstance(value, torch.Tensor)}


def serialised(network: Any) -> bytes:
    tensors = _tensors(network)
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    if not isinstance(network, WorldModel | PlainGRU):
        return safetensors.torch.save(copies)
    outputs = network.outputs if isinstance(network.outputs, int) else list(map(written_output, network.outputs))
    kind = FORMAT if isinstance(network, WorldModel) else PLAIN_FORMAT
    header = {"format": kind, "actions": network.actions, "outputs": outputs, **network.settings}
    return safetensors.torch.save(copies, {_KEY: json.dumps(header)})


def weights_hash(network: Any) -> str | None:
    """The SHA-256 of the file that `save` writes or, for another module, of its `state_dict` as safetensors."""
    return hashlib.sha256(serialised(network)).hexdigest() if _tensors(network) else None


def save(network: WorldModel | PlainGRU, path: FilePath) -> None:
    """Write a network as a safetensors file, whole or not at all.

    Args:
        network: A `WorldModel` or a `PlainGRU`, on any device.
        path: The file to write.

    Cost: linear in the weights.

    >>> save(WorldModel(["go"], ["left", "right"]), "model.safetensors")
    """
    if not isinstance(network, WorldModel | PlainGRU):
        raise TypeError(f"expected a WorldModel or a PlainGRU, not {quoted(network)}")
    write_files({path: serialised(network)})


def load(path: FilePath) -> WorldModel | PlainGRU:
    """Read a network onto the CPU. No code in the file can run.

    Args:
        path: A file that `save` or `exactvat train` wrote.

    Cost: linear in the weights.

    >>> save(WorldModel(["go"], ["left", "right"]), "model.safetensors")
    >>> load("model.safetensors").outputs
    ('left', 'right')
    """
    data = read_bytes(path)
    with located(os.fspath(path)):
        return from_bytes(data)


def from_bytes(data: bytes) -> WorldModel | PlainGRU:
    try:
        tensors = safetensors.torch.load(data)
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"not a whole safetensors file, as `train` writes ({abridged(str(error), 100)})") from None
    metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
    if _KEY not in metadata:
        raise InputError("these are not the weights of exactvat's world model; cross-check other networks from Python")
    try:
        if (found := (header := json.loads(metadata[_KEY])).pop("format")) not in (FORMAT, PLAIN_FORMAT):
            raise InputError(f"unknown format {quoted(found)}; this release reads {FORMAT} and {PLAIN_FORMAT}")
        for key, value in header.items():
            if key in _TYPES and type(value) not in _TYPES[key]:
                raise InputError(f"the header's {quoted(key)} cannot be {quoted(value)}")
        if not isinstance(header["outputs"], int):
            with located("the header's outputs"), one_file():
                header["outputs"] = list(map(read_output, header["outputs"]))
        with torch.device("meta"):  # so that sizes in the header cost no memory
            network = WorldModel(**header) if found == FORMAT else PlainGRU._shaped_like(tensors, **header)
        if len({tensor.dtype for tensor in tensors.values()}) != 1:
            raise InputError("the tensors are not all of one type")
        for name, tensor in tensors.items():
            if tensor.dtype not in _FLOATS:
                raise InputError(f"the tensor {quoted(name)} holds {tensor.dtype}, not floats of 16 to 64 bits")
        network.load_state_dict(tensors, assign=True)
    except InputError:
        raise
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"the header does not fit the tensors: {abridged(' '.join(str(error).split()), 200)}"
        ) from None
    return network.eval()
