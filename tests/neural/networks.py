"""Networks whose errors are known, and their references."""

import torch
from torch import nn

import exactvat as xv
from exactvat import zoo
from tests.conftest import ROOT

TIGER, PAYING = zoo.tiger(), xv.load(ROOT / "models" / "tiger.pomdp")


class Filter(nn.Module):
    """The exact Bayes filter, wired by hand."""

    def __init__(self, model):
        super().__init__()
        self.register_buffer("kernel", torch.tensor(model.to_array(float)))
        self.register_buffer(
            "start", torch.tensor([float(model.initial.get(s, 0)) for s in model.states], dtype=torch.float64)
        )

    def initial_state(self, batch):
        return self.start.expand(batch, -1)

    def predict(self, belief, action):
        return torch.einsum("bs,byst->by", belief, self.kernel[action])

    def update(self, belief, action, output):
        belief = torch.einsum("bs,bst->bt", belief, self.kernel[action, output])
        return belief / belief.sum(1, keepdim=True)


class Transformer(nn.Module):
    def __init__(self, model, causal=True, shifted=True):
        super().__init__()
        self.causal, self.shifted = causal, shifted
        self.action, self.output = nn.Embedding(len(model.actions), 16), nn.Embedding(len(model.outputs) + 1, 16)
        self.layer, self.head = (
            nn.TransformerEncoderLayer(16, 2, 16, batch_first=True),
            nn.Linear(16, len(model.outputs)),
        )

    def hidden(self, actions, outputs):
        mask = nn.Transformer.generate_square_subsequent_mask(actions.shape[1]) if self.causal else None
        return self.layer(self.action(actions) + self.output(outputs), src_mask=mask)

    def predict_sequence(self, actions, outputs):
        before = nn.functional.pad(outputs + 1, (1, -1)) if self.shifted else outputs
        return self.head(self.hidden(actions, before)).softmax(-1)

    def latents(self, actions, outputs):
        return self.hidden(actions, outputs + 1)
