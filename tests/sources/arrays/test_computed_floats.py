"""The quick way for computed floats gives just what the float rule gives."""

import numpy as np
import pytest

from exactvat.model.building.python_numbers import to_row
from exactvat.model.provenance import RepairLog
from exactvat.sources.common import computed_floats

PRIME = 20_000_003  # too large a denominator for one float, but not for a row


def shares(rng, whole, size):
    return np.diff(np.sort(rng.choice(whole - 1, size - 1, replace=False)) + 1, prepend=0, append=whole) / whole


def near_a_fraction(rng, size):
    first = rng.integers(1, bottom := rng.choice([7, 999_983, 10**6, 10**6 + 3])) / bottom
    return np.r_[first + rng.integers(-6, 7) * np.spacing(first), (1 - first) * rng.dirichlet(np.ones(size - 1))]


KINDS = {
    "random": lambda rng, size: rng.dirichlet(np.ones(size)),
    "tiny": lambda rng, size: rng.dirichlet(np.full(size, 0.05)),
    "nearly 1 in all": lambda rng, size: rng.dirichlet(np.ones(size)) * (1 + rng.normal() / 10**6),
    "typed": lambda rng, size: shares(rng, 10 ** int(rng.integers(5, 15)), size) + rng.integers(2) / 10**8,
    "one prime": lambda rng, size: shares(rng, PRIME, size),
    "near a fraction": near_a_fraction,
}


def agreeing(row):
    """Whether the quick way took the row."""
    ours, theirs = RepairLog(), RepairLog()
    if quick := computed_floats.ComputedFloats(list(row)).row(np.arange(len(row)), ours):
        weights, literals = to_row(list(row))
        assert (*quick, ours.rounding) == (weights, theirs.measure(literals, weights), theirs.rounding)
    return bool(quick)


@pytest.mark.parametrize("kind", KINDS)
def test_it_agrees_with_the_rule(kind, monkeypatch):
    monkeypatch.setattr(computed_floats, "_FEWEST", 1)
    rng = np.random.default_rng(0)
    taken = [agreeing(KINDS[kind](rng, size)) for size in [2, 3, 5, 60] * 15]
    assert any(taken) or kind == "one prime"
    assert not all(taken) or kind in ("random", "nearly 1 in all")


def test_a_faulty_row_is_left_to_the_rule():
    row = np.random.default_rng(1).dirichlet(np.ones(100))
    assert agreeing(row)
    for faulty in (row * 1.001, *(np.r_[row, x] for x in (np.nan, np.inf, -1e-17, 1e300))):
        assert not agreeing(faulty)
