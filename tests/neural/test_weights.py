from pathlib import Path

import pytest
import safetensors.torch
import torch

import exactvat as xv
from exactvat import neural
from tests.neural.networks import PAYING


def test_weights_round_trip_and_names_match_in_any_order(trained):
    network = neural.load("w.safetensors")
    neural.save(network, "again.safetensors")
    assert Path("again.safetensors").read_bytes() == Path("w.safetensors").read_bytes()
    turned = xv.Transducer(
        PAYING.transitions, PAYING.initial, actions=PAYING.actions[::-1], outputs=PAYING.outputs[::-1]
    )
    ours, theirs = (neural.crosscheck(network, model, depth=3, search_depth=0) for model in (PAYING, turned))
    assert ours.mean_error == pytest.approx(theirs.mean_error)
    network.start.data += 1
    with pytest.raises(xv.InputError, match="have changed"):
        _ = ours.certificate


def test_bad_weights(trained):
    data = Path("w.safetensors").read_bytes()
    torch.save(neural.load("w.safetensors").state_dict(), "pickled")
    for content, message in [
        (Path("pickled").read_bytes(), "not a whole safetensors"),
        (data[:-10], "not a whole safetensors"),
        (b"", "not a whole safetensors"),
        (safetensors.torch.save({"x": torch.ones(1)}), "not the weights of"),
        (data.replace(b"weights/1", b"weights/2"), "this release reads"),
        (data.replace(b'latent\\": 32', b'latent\\": 99'), "does not fit"),
        (data.replace(b'latent\\": 32', b'lament\\": 32'), "does not fit"),
    ]:
        Path("bad").write_bytes(content)
        with pytest.raises(xv.InputError, match=f"^bad: .*{message}"):
            neural.load("bad")
