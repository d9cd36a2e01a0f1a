from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import exactvat as xv
from exactvat import zoo
from tests.conftest import ROOT
from tests.sources.samples import awkward, read


def test_a_file_that_is_no_archive():
    with pytest.raises(xv.InputError, match=r"^m.npz: .*not a readable .npz"):
        read("m.npz", "no archive")


def test_hmms():
    moves, shows = np.array([[0.9, 0.1], [1 / 3, 2 / 3]]), np.array([[1, 0], [0.25, 0.75]], np.float32)
    leaving, entering = (xv.from_hmm(moves, shows, initial=[0, 1], emits=when) for when in ("leaving", "entering"))
    assert [model.probability([("-", 1)]) for model in (leaving, entering)] == [Fraction(3, 4), Fraction(1, 2)]
    array, start = xv.to_hmm(leaving, float)
    assert xv.from_hmm(array, initial=start) == leaving
    with pytest.raises(xv.InputError, match=r"T\[0, 1\]: probabilities sum to 11/10"):
        xv.from_hmm([[1, 0], [0.5, 0.6]], shows, initial=[0, 1])


@given(awkward())
def test_pomdp_arrays_and_graphs_round_trip(model):
    assert xv.equivalent(model, xv.from_pomdp(**xv.to_pomdp(model)))
    assert xv.from_networkx(xv.to_networkx(model)) == model


def test_npz_files():
    tiger = xv.load(ROOT / "models" / "tiger.pomdp")
    np.savez("tiger.npz", **xv.to_pomdp(tiger, float))
    assert xv.load("tiger.npz") == tiger
    np.savez("code.npz", **xv.to_pomdp(tiger))
    with pytest.raises(xv.InputError, match="allow_pickle=False"):
        xv.load("code.npz")
    np.savez("other.npz", T=np.eye(2))
    with pytest.raises(xv.InputError, match="'T' are not the arguments of from_array"):
        xv.load("other.npz")


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    array = torch.tensor(zoo.even().to_array(float), dtype=torch.bfloat16, requires_grad=True)
    assert xv.equivalent(xv.Transducer.from_array(array, torch.tensor([1.0, 0.0]), actions="-"), zoo.even())
