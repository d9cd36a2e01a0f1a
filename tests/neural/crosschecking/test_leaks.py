import pytest
import torch
from torch import nn

import exactvat as xv
from exactvat import neural
from exactvat.neural.episodes import seeded
from tests.neural.networks import TIGER, Filter, Transformer


class Tossing:
    """A fair coin, but for what `change` does to its predictions."""

    def __init__(self, change):
        self.change = change

    def predict_sequence(self, actions, outputs):
        return self.change(torch.full((*actions.shape, 2), 0.5), nn.functional.one_hot(outputs, 2).float())


COIN = xv.Transducer([("s", "-", y, "s", "1/2") for y in "01"], "s")


@pytest.mark.parametrize(
    ("options", "what"),
    [({}, None), ({"causal": False}, "later actions"), ({"shifted": False}, "its own or later outputs")],
)
def test_a_transformer_that_sees_the_future(options, what):
    with seeded(0):
        network = Transformer(TIGER, **options)
    result = neural.crosscheck(network, TIGER, tolerance=1, depth=4, search_depth=5, horizon=2)
    assert network.training and bool(result) == (what is None) and ("it anticipates" in str(result)) == bool(what)
    if leak := result.anticipation:
        assert leak.what == what and leak.left[: leak.step - 1] == leak.right[: leak.step - 1]
        assert leak.left[leak.step - 1][0] == leak.right[leak.step - 1][0]
        words = [
            [[TIGER.actions.index(a), TIGER.outputs.index(y)] for a, y in word] for word in (leak.left, leak.right)
        ]
        left, right = network.eval().predict_sequence(*torch.tensor(words).unbind(2))[:, leak.step - 1]
        assert (left - right).abs().sum().item() / 2 == pytest.approx(leak.change, rel=1e-3)


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (
            lambda p, seen: torch.cat([p[:, :20], torch.where(seen[..., 1:] > 0, seen, p)[:, 20:]], 1),
            "own or later outputs",
        ),
        (lambda p, seen: torch.cat([p[:, :-1] * torch.tensor([2, 0]), p[:, -1:]], 1), "how many steps follow"),
    ],
)
def test_leaks_that_the_last_position_hides(change, what):
    result = neural.crosscheck(Tossing(change), COIN, tolerance=0)
    assert result.worst_error == 0 and not result and what in result.anticipation.what
    assert "no weights to hash" in xv.check(result.certificate).statement


def test_networks_that_contradict_themselves():
    with pytest.raises(xv.InputError, match="two answers"):
        neural.crosscheck(Tossing(lambda p, seen: torch.rand_like(p).softmax(-1)), COIN)
    both = Filter(COIN)
    both.predict_sequence = Tossing(lambda p, seen: p * torch.tensor([2, 0])).predict_sequence
    with pytest.raises(xv.InputError, match="predict and predict_sequence differ"):
        neural.crosscheck(both, COIN)
