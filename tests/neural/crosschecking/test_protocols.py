import math

import pytest
import torch
from torch import nn

import exactvat as xv
from exactvat import neural
from tests.neural.networks import TIGER, Filter, Transformer


class Positioned(Transformer):
    def __init__(self, model, context):
        super().__init__(model)
        self.position = nn.Embedding(context, 16)

    def hidden(self, actions, outputs):
        return super().hidden(actions, outputs) + self.position(torch.arange(actions.shape[1]))


def test_no_sequence_is_longer_than_the_search():
    network, lengths = Transformer(TIGER), []
    network.action.register_forward_hook(lambda module, inputs, result: lengths.append(result.shape[1]))
    network.latent, network.count = 16, nn.Parameter(torch.tensor(1), requires_grad=False)
    assert "extraction" in str(neural.crosscheck(network, TIGER, search_depth=3)) and max(lengths) == 3


def test_a_transformer_with_a_short_context():
    network = Positioned(TIGER, 3)
    result = neural.crosscheck(network, TIGER)
    assert (result.depth, result.search_depth, result.context) == (3, 3, 3)
    assert "fails on more than 3 steps" in str(result)
    with pytest.raises(xv.InputError, match=r"takes 3 steps .*IndexError.* search_depth=3"):
        neural.crosscheck(network, TIGER, depth=2, search_depth=10)
    assert neural.crosscheck(network, TIGER, depth=2, search_depth=3).context is None
    with pytest.raises(xv.InputError, match="takes 3 steps"):
        neural.extract(network, TIGER)
    with pytest.raises((IndexError, RuntimeError)):
        neural.crosscheck(Positioned(TIGER, 0), TIGER)


@pytest.mark.parametrize(
    ("method", "damage", "message"),
    [
        ("predict", lambda x: x * math.nan, "NaN or an infinity for 'listen' after"),
        ("predict", lambda x: x[:, :3], r"shape \[1, 3\], not \[1, 4\]"),
        ("predict", lambda x: x[:, None], r"shape \[1, 1, 4\]"),
        ("predict", lambda x: (x + 1e-9).log(), "not logits"),
        ("predict", lambda x: x.tolist(), "not a tensor"),
        ("update", lambda x: x.T, r"update gave the shape \[2, 6\]"),
        ("update", lambda x: x * math.inf, "NaN or an infinity for 'listen' after listen:hearL"),
        ("initial_state", lambda x: [x], "initial_state gave"),
    ],
)
def test_bad_networks(method, damage, message):
    network = Filter(TIGER)
    sound = getattr(network, method)
    setattr(network, method, lambda *arguments: damage(sound(*arguments)))
    with pytest.raises(xv.InputError, match=message):
        neural.crosscheck(network, TIGER, depth=3)
