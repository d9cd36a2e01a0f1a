"""Proofs about networks whose files are written here, and the rounding and the margins that the manual states."""

import base64
import itertools
import json
import math
import random
import struct
from fractions import Fraction
from types import SimpleNamespace
from unittest import mock

import pytest

from tests.certificate.support import (
    ALTERNATING,
    FAIR,
    ONE,
    SPARE,
    THIRD,
    ZEROS,
    altered,
    checker,
    claiming,
    folder_of,
    machine,
    mix,
    read,
    reasons,
    statements,
    word,
)
from tests.certificate.test_bundles import bundle, together

U, UNIT = Fraction(1, 2**24), 2**32
GRU = {"start": [1], "embedding": [2, 2], "gru.weight_ih_l0": [3, 2], "gru.weight_hh_l0": [3, 1]}
GRU |= {"head.0.weight": [2, 1]}
PLAIN = {"format": checker.PLAIN_GRU, "layers": 1, "head": ["linear"]}
MATRICES = {"filter.{}_ih_l0": [3, 2], "filter.{}_hh_l0": [3, 1], "encoder.0.{}": [1, 2], "encoder.2.{}": [1, 1]}
MATRICES |= {"transition.0.{}": [1, 2], "transition.2.{}": [1, 1], "decoder.0.{}": [1, 1], "decoder.2.{}": [4, 1]}
WORLD = {name.format(kind): shape[:n] for name, shape in MATRICES.items() for kind, n in (("weight", 2), ("bias", 1))}
WORLD |= {"start": [1], "blank": [1], "reward_scale": [1]}


@pytest.fixture(autouse=True)
def effort():
    checker.EFFORT.left = checker.LIMIT


def weights(shapes=GRU, entry=0.0, tensor=None, **header):
    """All entries are the same, so it predicts a fair coin."""
    own = {"format": checker.WORLD_MODEL} if "blank" in shapes else PLAIN
    header = own | {"actions": ["a"], "outputs": ["0", "1"]} | header
    table, done = {"__metadata__": {"exactvat": json.dumps(header)}}, 0
    for name, shape in shapes.items():
        table[name] = {"dtype": "F64", "shape": shape, "data_offsets": [done, done := done + 8 * math.prod(shape)]}
    table["start"] |= tensor or {}
    return len(text := json.dumps(table).encode()).to_bytes(8, "little") + text + struct.pack("<d", entry) * (done // 8)


def box(*steps, cell=0, low=-UNIT, high=UNIT):
    return {"cell": cell, "low": [low], "high": [high], "next": [["a", shown, to] for shown, to in steps]}


LOOPS = [("0", 0), ("1", 0)]


def within(upper, model=FAIR, data=None, boxes=None, cells=([[0, "1", "1"]],), mixtures=()):
    proof = {"weights": base64.b64encode(data or weights()).decode(), "tolerance": upper, "upper": upper}
    proof |= {"mixtures": list(mixtures), "cells": list(cells), "boxes": boxes or [box(*LOOPS)]}
    return claiming("network-error-at-most", model, **proof)


def beyond(lower, tolerance="0", model=THIRD, history=""):
    proof = {"weights": base64.b64encode(weights()).decode(), "tolerance": tolerance, "lower": lower}
    return claiming("not-network-error-at-most", model, history=word(history), action="a", bits=32, **proof)


def malformed(shapes=None, **more):
    return within("1", data=weights(GRU | (shapes or {}), **more))


LOUD_OR_FAIR = machine("s a 1 s 1, t a 0 t 1/2, t a 1 t 1/2", {"s": "1/2", "t": "1/2"})
THREE_COINS = machine("s a 0 s 1/2, s a 1 s 1/2, t a 1 s 1, u a 0 s 3/4, u a 1 s 1/4", {"u": "1"})
REFUSED = {
    "a negative start weight that the cell lacks": (
        within("1/100", THREE_COINS, cells=[[[0, "1", "2"]]], mixtures=mix((2, [(0, "3/2"), (1, "-1/2")]))),
        "the model's start",
    ),
    "a tensor to spare in a world model": (within("1", data=weights(WORLD | {"gate": [1]})), "no place for"),
    "a memory in words": (within("1", data=weights(WORLD, memory="false")), "neither true nor false"),
    "a blank that is too long": (within("1", data=weights(WORLD | {"blank": [2]})), "blank latent"),
    "no margin for floats": (within("1/1000000"), "over the bound"),
    "a step twice in place of another": (within("1", boxes=[box(LOOPS[0], LOOPS[0])]), "each possible step"),
    "a step twice": (within("1", boxes=[box(*LOOPS, LOOPS[0])]), "each possible step"),
    "a start state outside the cell": (
        within("1", LOUD_OR_FAIR, cells=[[[0, "0", "1"], [1, "0", "1/4"]]]),
        "the model's start",
    ),
    "a cell that asks more than the start has": (
        within("1", LOUD_OR_FAIR, cells=[[[0, "0", "1"], [1, "3/4", "1"]]]),
        "the model's start",
    ),
    "a start state that the cell lacks": (within("1", LOUD_OR_FAIR, cells=[[[1, "0", "1"]]]), "the model's start"),
    "a state that weighs nothing": (within("1", SPARE, mixtures=mix((0, []))), "own weight"),
    "ends in the wrong order": (within("1", SPARE, cells=[[[0, "0", "1"], [1, "1", "0"]]]), "is empty"),
    "low ends above 1": (within("1", SPARE, cells=[[[0, "1", "1"], [1, "1/2", "1"]]]), "is empty"),
    "an end that is a float": (within("1", boxes=[box(*LOOPS, low=-1e10)]), "malformed"),
    "ends that are floats": (within("1", boxes=[box(*LOOPS, low=-1e10, high=1e10)]), "malformed"),
    "an assumption": (within("1", FAIR | {"assume": ["0 < 1"]}), "without parameters"),
    "an error that is just the tolerance": (beyond("1/10", "1/10"), "within the tolerance"),
    "too large an error": (beyond("1/6"), "so large an error"),
    "one open output of two": (beyond("1/10", history="a0 a?"), "leaves an output open"),
    "weights with a line break": (altered(within("1"), weights=within("1")["proof"]["weights"] + "\n"), "not fit"),
    "a key of a tensor": (malformed(tensor={"scale": 2}), "unknown key"),
    "a tensor that lies elsewhere": (malformed(tensor={"data_offsets": [1, 9]}), "misplaced"),
    "a tensor of three dimensions": (malformed({"start": [1, 1, 1]}), "no number, vector or matrix"),
    "an empty tensor": (malformed({"start": [0]}), "no number, vector or matrix"),
    "a matrix for a vector": (malformed({"start": [1, 1]}), "wrong shape"),
    "a huge negative entry": (malformed(entry=-(2.0**64)), "huge entry"),
    "another format": (malformed(format="exactvat.gru/2"), "unknown format"),
    "a key of the header": (malformed(bidirectional=True), "unknown key"),
    "an output twice": (malformed(outputs=["0", "1", "1"]), "same name"),
    "an output that the network lacks": (malformed(outputs=["0"]), "other actions or outputs"),
    "a row of the embedding to spare": (malformed({"embedding": [3, 2]}), "a row a letter"),
    "a reward's tensor in a plain GRU": (malformed({"reward_head": [1]}), "no place for"),
    "a start that is too long": (malformed({"start": [2]}), "start does not fit"),
    "a fourth gate for the input": (malformed({"gru.weight_ih_l0": [4, 2]}), "three rows"),
    "a fourth gate": (malformed({"gru.weight_ih_l0": [4, 2], "gru.weight_hh_l0": [4, 1]}), "three rows"),
    "an input that is too short": (malformed({"gru.weight_ih_l0": [3, 3]}), "do not fit one another"),
    "a head without a linear layer": (malformed(head=["relu"]), "does not begin"),
    "a logit to spare": (malformed({"head.0.weight": [3, 1]}), "does not fit the outputs"),
}
test_a_forgery_is_refused = reasons(REFUSED)

SAID = {
    'at most "1/10000"': within("1/10000"),
    'at most "17/100"': within("17/100", THIRD),
    'at most "51/100"': within("51/100", ZEROS | {"outputs": ["0", "1"]}, boxes=[box(LOOPS[0])]),
    'at most "52/100"': within(
        "52/100",
        ALTERNATING,
        boxes=[box(("0", 1)), box(("1", 0), cell=1)],
        cells=[[[0, "1", "1"], [1, "0", "0"]], [[1, "1", "1"]]],
    ),
    'at most "1/1000"': within("1/1000", machine("s a 0 t 1/2, s a 1 s 1/2, t a 0 s 1/2, t a 1 s 1/2"), mixtures=ONE),
    'at least "166666/1000000"': beyond("166666/1000000", history="a0"),
}
test_what_is_said_is_what_was_proved = statements(SAID)


def test_a_bundle_has_one_network_for_each_file():
    def audit(*each):
        claims = (bundle(within("1", data=weights(entry=x)), "certify", weights="w", tolerance=1) for x in each)
        return checker.verify_bundle(folder_of(together(*claims)))

    assert audit(0, 0).complete
    with pytest.raises(checker.InvalidError, match="two hashes"):
        audit(0, 1e-9)


def test_an_affine_image_holds_every_corner():
    """With four bits, so that one lost unit shows."""
    rng, numbers = random.Random(0), checker.Intervals(4, floats=False)
    for _ in range(60):
        exact = [Fraction(64 * rng.randint(-3, 3) + rng.choice([0, 63]), 1024) for _ in range(3)]
        ends = [
            sorted(rng.choice([-900, 0, 900]) + rng.randint(-1, 1) * rng.choice([1, 200]) for _ in "lh") for _ in "xy"
        ]
        ((low, high),) = checker.Affine(numbers, [[math.floor(16 * w) for w in exact]])(ends)
        assert all(low <= exact[0] * x + exact[1] * y + exact[2] * 16 <= high for x, y in itertools.product(*ends))


@pytest.mark.parametrize("more", [(), (5,)])
def test_a_sum_has_its_margin(more):
    x, n = 2**20 * UNIT, 2 + sum(more) + 2
    ((low, _),) = checker.Affine(checker.Intervals(32, floats=True), [[2**40 * UNIT] * 2 + [0]])([(-x, 0)] * 2, *more)
    assert low <= -(2**41) * x * (1 + n * U / (1 - n * U))


def test_a_gate_counts_the_terms_of_both_its_sides():
    shapes = GRU | {"start": [4], "gru.weight_ih_l1": [9, 1], "gru.weight_hh_l1": [9, 3], "head.0.weight": [2, 3]}
    network = checker.Recurrent(weights(shapes, layers=2), read(FAIR), checker.Intervals(32, floats=True))
    with mock.patch.object(checker.Affine, "__call__", autospec=True, side_effect=checker.Affine.__call__) as sums:
        network.updates(network.start, [("a", ("0", "0"))])
    assert [call.args[0].inputs + call.args[2] + 2 for call in sums.call_args_list] == [2 + 1 + 6] * 2 + [1 + 3 + 6] * 2
    assert len(network.law(network.start, "a")) == 2


def test_the_other_operations_have_their_margins():
    numbers = checker.Intervals(32, floats=True)
    assert numbers.blurred((-3 * UNIT - 1, 0))[1] >= 32 * U * (4 * UNIT + 1)
    assert numbers.softmax_margin(5) >= 128 * 5 * U * UNIT
    network, keeps = checker.Recurrent(weights(), read(FAIR), numbers), [(0, 0), (99 * UNIT,) * 2, (0, 0)]
    assert network.unit((UNIT, UNIT), keeps, keeps)[1] >= UNIT * (1 + 96 * U * 2)


def test_a_sum_may_not_have_so_many_terms_that_its_margin_fails():
    with pytest.raises(checker.InvalidError):
        checker.Affine(checker.Intervals(32, floats=True), [[1, 1]])([(0, 1)], 2**25)


def test_a_world_model_has_a_memory_unless_it_says_otherwise():
    numbers = checker.Intervals(32, floats=True)
    networks = (checker.Recurrent(weights(WORLD, **more), read(FAIR), numbers) for more in ({}, {"memory": False}))
    assert [network.forgets for network in networks] == [False, True]


def test_the_softmax_is_enclosed():
    """With eight bits, so that one lost unit shows."""
    for x in range(0, 2000, 7):
        (low, high), _ = checker.Intervals(8, floats=False).softmax([(0, 0), (x, x)])
        assert low < 256 / (1 + math.exp(x / 256)) < high


def test_stored_numbers_are_enclosed():
    network = checker.Recurrent(weights(entry=0.3), read(FAIR), checker.Intervals(32, floats=False))
    assert all(low < 0.3 * UNIT < high for low, high in network.start) and network.head[0].rows[0][-1] == 0
    with mock.patch.object(checker.Affine, "__call__") as gates:
        network.given(("a", ("0", "0")))
    assert all(low < 0.3 * UNIT < high for low, high in gates.call_args.args[0])


def test_functions_are_enclosed_where_they_turn_or_saturate():
    numbers, dip = checker.Intervals(32, floats=False), -1.2784645
    assert [numbers.relu(x) for x in ((-5, -2), (-5, 3), (2, 3))] == [(0, 0), (0, 3), (2, 3)]
    assert numbers.silu((int(-1.279 * UNIT), int(-1.278 * UNIT)))[0] < UNIT * dip / (1 + math.exp(-dip))
    (sure, _), (_, rare) = numbers.softmax([(0, 0), (-99 * UNIT,) * 2])
    assert UNIT - 9 < sure < UNIT and 0 < rare < 9


def test_a_belief_leads_into_a_cell_just_if_bayes_rule_takes_it_there():
    rng, verdicts = random.Random(0), set()
    rows = {0: {"x": {0: Fraction(1, 4), 1: Fraction(1, 4)}}, 1: {"x": {1: Fraction(1, 2)}}, 2: {"y": {2: 1}}}
    for _ in range(150):
        a, b = rng.choice([(4, 0), (0, 4), (2, 2), (1, 1), (1, 2)])
        cell = checker.Cell([[s, f"{x}/4", f"{x}/4"] for s, x in enumerate((a, b, 4 - a - b))], rows)
        ends = {s: (rng.choice([0, 0, 1]), rng.choice([1, 2, 4, 4])) for s in rng.sample(range(3), rng.randint(1, 3))}
        if sum(high for _, high in ends.values()) >= 4:
            other = checker.Cell([[s, f"{low}/4", f"{high}/4"] for s, (low, high) in ends.items()], rows)
            after = [Fraction(2 * a, a + b), 4 - Fraction(2 * a, a + b), 0]
            verdicts.add(fits := all(ends.get(s, [0])[0] <= x <= ends.get(s, [0])[-1] for s, x in enumerate(after)))
            assert cell.leads_into("x", other) == fits
    assert verdicts == {True, False}


def test_a_state_without_a_value_counts_as_zero():
    cell = checker.Cell([[s, "0", "1"] for s in range(2)], {0: {}, 1: {}})
    assert [cell.least({0: Fraction(x, 2)}) for x in (-1, 1)] == [Fraction(-1, 2), 0]


@pytest.mark.parametrize("guess", [(0, 0, 4), (2, 2, 0), (1, 1, 2), (0, 4, 0)])
@pytest.mark.parametrize("width", [0, 1])
def test_the_error_is_the_total_variation_and_the_margin(guess, width):
    numbers, truth = checker.Intervals(32, floats=True), {"0": Fraction(1, 3), "1": Fraction(2, 3), "2": 0}
    law = [(x * UNIT // 4, (x + width) * UNIT // 4) for x in guess]
    network = SimpleNamespace(numbers=numbers, outputs=truth, law=lambda *_: law)
    cell = SimpleNamespace(chances={("a", shown): (p, p) for shown, p in truth.items() if p})
    apart = sum(abs(p * UNIT - low) for p, (low, _) in zip(truth.values(), law, strict=True)) / 2
    assert 0 <= checker.greatest_error(network, [], cell, "a") - numbers.softmax_margin(3) - apart < 2
