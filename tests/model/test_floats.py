"""Floats as people make them."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exactvat as xv


def from_list(row):
    return xv.Transducer([(0, "-", i, 0, p) for i, p in enumerate(row)], 0)


def from_npz(row):
    np.savez("row.npz", transition=np.ones((1, 1)), emission=np.asarray(row)[None], initial=[1])
    return xv.load("row.npz")


def from_file(row):
    numbers = " ".join(map(str, row))
    Path("row.pomdp").write_text(f"states: 1\nactions: -\nobservations: {len(row)}\nT: - identity\nO: - : 0 {numbers}")
    return xv.load("row.pomdp")


WAYS = [
    from_list,
    from_npz,
    lambda row: from_list(row.tolist()),
    lambda row: from_list(torch.as_tensor(row)),
    lambda row: xv.Transducer.from_array(torch.as_tensor(row).reshape(1, -1, 1, 1), [1], actions=["-"]),
    lambda row: xv.from_hmm([[1]], row[None], initial=[1]),
    lambda row: xv.InterfaceTable({("-",): {(i,): p for i, p in enumerate(row)}}),
]


def law(model, size):
    return [model.probability([("-", str(i))]) if str(i) in model.outputs else 0 for i in range(size)]


@st.composite
def computed_rows(draw):
    dtype, generator = draw(st.sampled_from("fd")), np.random.default_rng(draw(st.integers(0, 2**32)))
    size, confidence = draw(st.integers(2, 12)), draw(st.sampled_from([1, 10, 20, 50, 400]))
    logits = (generator.normal(size=size) * confidence).astype(dtype)
    row = np.exp(logits - logits.max())
    row = draw(st.sampled_from([row / row.sum(), row * (1 / row.sum()), torch.tensor(logits).softmax(0).numpy()]))
    if draw(st.booleans()):
        row[row.argmin()] = 0
        row[row.argmin()] = 1 - row.sum()
    return row


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=settings.default.max_examples // 2)
@given(row=computed_rows())
def test_every_computed_row_loads(way, row):
    model = way(row)
    exact, ulps = law(model, len(row)), 8 * float(np.finfo(row.dtype).eps)
    assert sum(exact) == 1 and [p > 0 for p in exact] == [p > 0 for p in row]
    moved = max(abs(p - Fraction(float(x))) for p, x in zip(exact, row, strict=True))
    assert moved <= model.provenance.largest_repair + ulps <= 1e-5


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "row",
    [
        np.array([0.9999999999999997, 3e-16]),
        np.array([0.9999999, 1e-7], "f"),
        np.array([1 / 3, 2 / 3, 5e-324]),
        np.array([1.0000001, 1e-45], "f"),
        np.array([1 + 1e-14, 0]),
    ],
)
def test_tiny_entries_stay_possible(way, row):
    exact = law(way(row), len(row))
    assert exact == pytest.approx(row.tolist(), abs=1e-6) and [p > 0 for p in exact] == [p > 0 for p in row]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("row", [np.array([0.8, 0.2, 1 - 0.8 - 0.2]), np.array([0.75, 0.25, -(2**-24)], "f")])
def test_a_residue_is_zero_and_a_repair(way, row):
    model = way(row)
    assert law(model, 3)[2] == 0 and float(model.provenance.largest_repair) == pytest.approx(-row[2], rel=1e-6, abs=0)


def test_a_long_row_whose_sum_drifted():
    row = np.full(5000, 0.1, "f")
    row /= row.cumsum()[-1]
    assert abs(row.sum(dtype=float) - 1) > 1e-5
    assert from_list(row).probability([("-", "0")]) == Fraction(1, 5000)


def test_a_simulator_may_draw_with_a_residue():
    model = xv.Transducer.from_simulator(lambda s, a, c: (c.choice(range(3), [0.8, 0.2, 1 - 0.8 - 0.2]), s), 0, ["-"])
    assert law(model, 3) == [Fraction(4, 5), Fraction(1, 5), 0]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("row", "message"),
    [([1, -1e-9], "negative"), ([1.5, -0.5], "negative"), ([0.5, 0.6], "not 1$"), ([0.5, 0.4999], "sum to")],
)
def test_a_wrong_row_is_refused(way, row, message):
    with pytest.raises(xv.InputError, match=message):
        way(np.array(row))


@pytest.mark.parametrize("way", [from_list, from_npz, from_file])
@pytest.mark.parametrize("row", [np.full(3, 1 / 3, "e"), np.array([0.1428, 0.2857, 0.5714])])
def test_a_coarse_row_has_a_remedy_that_works(way, row):
    with pytest.raises(xv.InputError, match="divide the row by its sum in float64"):
        way(row)
    assert law(way(row.astype(float) / row.sum(dtype=float)), 3) == pytest.approx(row.tolist(), abs=1e-3)


def test_the_remedies_for_bfloat16_and_for_text():
    row = torch.full((1, 3), 1 / 3, dtype=torch.bfloat16)
    with pytest.raises(xv.InputError, match="divide the row by its sum in float64"):
        xv.from_hmm([[1]], row, initial=[1])
    assert law(xv.from_hmm([[1]], row.double() / row.double().sum(), initial=[1]), 3) == [Fraction(1, 3)] * 3
    for way in (from_list, from_file):
        with pytest.raises(xv.InputError, match="write them as exact fractions"):
            way(["0.3333"] * 3)
        assert law(way(["1/3"] * 3), 3) == [Fraction(1, 3)] * 3


@pytest.mark.parametrize(
    ("reward", "exact"),
    [(1 - 0.99, "1/100"), (0.999999 - 1, "-1e-6"), (100.1 - 100, "1/10"), (100 - 99.99, "1/100"), (0.1 * 3, "3/10")],
)
def test_a_reward_that_is_a_difference(reward, exact):
    assert xv.Rewarded("x", reward).reward == Fraction(exact)


@pytest.mark.parametrize(
    ("left", "right"), [(0.5, 0.500000001), (0.5, 0.5000000000001), (0.5, 0.5 + 2**-45), (0, 1e-20 / 3), (0, 2.0**-60)]
)
def test_rewards_that_differ_stay_apart(left, right):
    assert xv.Rewarded("x", left) != xv.Rewarded("x", right)
