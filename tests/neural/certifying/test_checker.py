"""The checker's rules for networks: its intervals against other arithmetic, and forgeries."""

import base64
import copy
import functools
import random
from fractions import Fraction

import pytest
import torch
from flint import arb, ctx
from torch import nn

import exactvat as xv
from exactvat import neural, zoo
from exactvat.neural.certifying.boxes import BoxedNetwork, Boxes
from exactvat.neural.episodes import seeded
from exactvat.neural.reference import Reference
from exactvat.neural.weights import serialised
from tests.certificate.support import checker, plain, rejected
from tests.neural.certifying.by_formula import GOLDEN, MURKY, coin, golden, zeroed


@pytest.fixture(autouse=True)
def effort():
    checker.EFFORT.left = checker.LIMIT


@pytest.mark.parametrize("bits", [32, 80])
def test_functions_are_enclosed_tightly(bits):
    numbers, rng, one = checker.Intervals(bits, floats=False), random.Random(0), 1 << bits
    exact = {"sigmoid": lambda x: 1 / (1 + (-x).exp()), "tanh": arb.tanh, "silu": lambda x: x / (1 + (-x).exp())}
    ends = [rng.randint(-scale, scale) for scale in (9, one, 4 * one, 100 * one) for _ in range(50)]
    with ctx.workprec(600):
        for x in [0, bits * one - 1, bits * one, -bits * one, -1278 * one // 1000, *ends]:
            low, high = numbers.decay(abs(x))
            assert low <= (-arb(abs(x)) / one).exp() * one <= high <= low + 3
            for name, function in exact.items():
                low, high = getattr(numbers, name)((x, x))
                assert low <= function(arb(x) / one) * one <= high < low + one / 10_000
                low, high = getattr(numbers, name)((x - rng.randint(0, 2 * one), x + rng.randint(0, 2 * one)))
                assert low <= function(arb(x) / one) * one <= high


def test_the_margin_grows_with_what_cancels():
    numbers = checker.Intervals(32, floats=True)
    one, terms = numbers.one, torch.tensor([2.0**24, 1, -(2.0**24)])
    ((low, high),) = checker.Affine(numbers, [[int(x) * one for x in terms] + [0]])([(one, one)] * 3)
    assert terms[0] + terms[1] + terms[2] == 0 and low <= 0 and one <= high
    with pytest.raises(checker.InvalidError, match="overflow"):
        checker.Affine(numbers, [[2**63 * one, 0]])([(2**63 * one,) * 2])


NAMES = ["1", "0"], ["1", "0"]  # not in the model's order
NETWORKS = [
    lambda: neural.WorldModel(*NAMES, latent=3, width=4),
    lambda: neural.WorldModel(*NAMES, latent=3, width=4, memory=False).double(),
    lambda: neural.PlainGRU(nn.GRU(4, 2, 2), nn.Sequential(nn.Linear(4, 3), nn.Sigmoid(), nn.Linear(3, 2)), *NAMES),
    lambda: neural.PlainGRU(nn.GRU(4, 3, bias=False), nn.Sequential(nn.Linear(3, 4, False), nn.Tanh()), *NAMES),
]


@pytest.mark.parametrize("radius", [0, 0.3])
@pytest.mark.parametrize("make", NETWORKS)
@torch.no_grad()
def test_torch_is_inside_the_checkers_boxes_and_those_inside_the_searchs(make, radius):
    with seeded(0):
        network, model = make(), zoo.delay()
        for parameter in network.parameters():
            parameter.normal_(0, 1.5)
        middle = (torch.rand(len(network.start)) * 512).round().double() / 256 - 1
        states = (middle + radius * (2 * torch.rand(200, len(middle)) - 1).clamp(-0.99, 0.99)).to(network.start)
    numbers, around = (
        checker.Intervals(32, floats=True),
        Boxes(middle[None], middle[None]).wider(int(radius * 2**32) / 2**32),
    )
    read = checker.Recurrent(serialised(network), checker.Model(xv.to_document(model), {}, 0), numbers)
    box = list(zip(*((end[0] * 2**32).long().tolist() for end in around), strict=True))
    boxed = BoxedNetwork(copy.deepcopy(network).double(), Reference(model), margins=True)

    def nested(values, found, outer, margin):
        low, high = torch.tensor(found, dtype=torch.float64).T / 2**32
        assert ((low - margin <= values) & (values <= high + margin)).all() and (radius or (high - low).max() < 0.01)
        assert ((outer.low - margin <= low) & (high <= outer.high + margin)).all()

    for action, output in (0, 0), (0, 1), (1, 0):
        own = torch.full((200,), 1 - action), torch.full((200,), 1 - output)
        (image,) = read.updates(box, [(str(action), (str(output), "0"))])
        nested(
            network.update(states, *own),
            image,
            boxed.update(around, boxed.letters(torch.tensor([2 * action + output]))),
            0,
        )
        law = Boxes(*(end[0, action].flip(0) for end in boxed.laws(around)))
        nested(network.predict(states, own[0]), read.law(box, str(action)), law, numbers.softmax_margin(2) / 2**32)


@functools.cache
def honest(name):
    network, model, tolerance = {
        "yes": (golden(), GOLDEN, "1/100"),
        "no": (golden(), GOLDEN, "1/1000"),
        "beliefs": (coin(MURKY), MURKY, "1/50"),
    }[name]
    checker.verify(certificate := plain(neural.certify(network, model, tolerance, search_depth=2)))
    return certificate


def written(data):
    return base64.b64encode(data).decode()


def boxes(number, **changes):
    found = copy.deepcopy(honest("yes")["proof"]["boxes"])
    found[number] |= changes
    return {"boxes": found}


ONE, DATA = 2**32, serialised(golden())
FORGERIES = {
    "the bound is over the tolerance": lambda: {"tolerance": "1/1000"},
    "may be over the bound": lambda: {"upper": "1/500"},
    "box 0 does not hold the network's start": lambda: boxes(0, low=[-ONE, ONE // 2], high=[2 * ONE, ONE]),
    "takes a latent of box 0 out of box 1": lambda: boxes(1, low=[-ONE, 0], high=[-ONE, 0]),  # no margin for floats
    "takes a latent of box 0 out of box 0": lambda: (
        {"weights": written(serialised(golden(1000)))} | boxes(1, high=[-ONE + 2**20, ONE])
    ),
    "takes a belief of box 0 out of box 0": lambda: boxes(0, next=[["-", "0", 0], ["-", "1", 0]]),
    "box 0 does not list each possible step": lambda: boxes(0, next=[["-", "1", 0]]),
    "box 1 does not list each possible step": lambda: boxes(1, next=[]),
    "is not the number of a box": lambda: boxes(1, next=[["-", "1", -2]]),
    "a box is empty": lambda: boxes(1, low=[ONE, ONE], high=[-ONE, -ONE]),
    "unknown key": lambda: boxes(1, margin=0),
    "does not hold the model's start": lambda: boxes(0, cell=1),
    "a cell is empty": lambda: {"cells": [[[0, "1", "1"]], [[1, "0", "1/2"]]]},
    "lists a state twice": lambda: {"cells": [[[0, "1", "1"]], [[1, "1", "1"]] * 2]},
    "does not behave as its mixture": lambda: {"mixtures": [[1, [[0, "1"]]]]},
    "does not fit its place": lambda: {"boxes": []},
    "bytes to spare": lambda: {"weights": written(DATA + bytes(4))},
    "is misplaced": lambda: {"weights": written(DATA[:-4])},
    "header of the weights is not JSON": lambda: {"weights": ""},
    "or NaN": lambda: {"weights": written(DATA[:-4] + b"\xff" * 4)},
    "no place for the tensors": lambda: {"weights": written(DATA.replace(b"head.2.bias", b"head.3.bias"))},
    "an unknown layer": lambda: {"weights": written(DATA.replace(b"relu", b"bits"))},
    "other actions or outputs": lambda: {"weights": written(DATA.replace(b'\\"-\\"', b'\\"+\\"'))},
    "of 32 or 64 bits": lambda: {"weights": written(serialised(golden().half()))},
}


@pytest.mark.parametrize("reason", FORGERIES)
def test_forged_boxes_are_rejected(reason):
    rejected(honest("yes"), reason, **FORGERIES[reason]())


def test_a_proof_does_not_carry_over_to_another_model():
    rejected(honest("yes") | {"models": [xv.to_document(zoo.golden_mean("3/5"))]}, "over the bound")
    symbolic = {"models": [xv.to_document(zoo.golden_mean("p"))], "point": {"p": "1/2"}}
    rejected(honest("yes") | symbolic, "without parameters")


def test_forged_cells_of_beliefs_are_rejected():
    rejected(
        honest("beliefs"),
        "takes a belief",
        cells=[[[0, "1/2", "1"], [1, "0", "1/2"]]] * len(honest("beliefs")["proof"]["cells"]),
    )
    rejected(honest("beliefs"), "over the bound", upper="1/101")


def test_a_cells_least_value_is_at_its_best_corner():
    rng, rows = random.Random(0), {state: {} for state in range(3)}
    for _ in range(30):
        ends, values = [(rng.randint(-2, 3), rng.randint(4, 9)) for _ in rows], [rng.randint(-5, 5) for _ in rows]
        cell = checker.Cell([[s, f"{low}/10", f"{high}/10"] for s, (low, high) in enumerate(ends)], rows)
        inside = [(a, b, 10 - a - b) for a in range(-2, 10) for b in range(-2, 10)]
        inside = [x for x in inside if all(low <= p <= high for p, (low, high) in zip(x, ends, strict=True))]
        least = min(sum(p * value for p, value in zip(x, values, strict=True)) for x in inside)
        assert cell.least(dict(enumerate(values))) == Fraction(least, 10)


@pytest.mark.parametrize(
    ("reason", "changes"),
    [
        ("the history is impossible", {"history": [["-", "0"], ["-", "0"]]}),
        ("leaves an output open", {"history": [["-", None]]}),
        ("do not show so large an error", {"history": [["-", "1"]]}),
        ("do not show so large an error", {"lower": "1/400"}),
        ("within the tolerance", {"tolerance": "1/400"}),
        ("the action is unknown", {"action": "+"}),
        ("too few bits", {"bits": 1}),
        ("a number of bits", {"bits": 10**9}),
    ],
)
def test_forged_histories_are_rejected(reason, changes):
    rejected(honest("no"), reason, **changes)


def test_only_half_of_the_outputs_count_and_no_fewer():
    """Each of four outputs may be off by 1/20, but only two of them in the same direction."""
    rows = [
        (s, "-", y, t, f"{2 + (y // 2 == s)}/10 * {1 + 98 * (s == t)}/100")
        for s in (0, 1)
        for y in range(4)
        for t in (0, 1)
    ]
    model = xv.Transducer(rows, 0)
    uniform = neural.PlainGRU(*zeroed(nn.GRU(4, 1), nn.Linear(1, 4)), model.actions, model.outputs)
    result = neural.certify(uniform, model, 0.11, search_depth=1, max_boxes=16)
    assert result and 0.09 < result.bound < 0.11
    forged = copy.deepcopy(result.certificate)
    forged["proof"]["upper"] = "9/100"
    with pytest.raises(checker.InvalidError, match="over the bound"):
        checker.verify(forged)
