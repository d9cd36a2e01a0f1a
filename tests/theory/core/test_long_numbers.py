"""Fractions past the 4,300 digits that Python will print."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import exactvat as xv
from exactvat.model.values import name_of

LONG = Fraction(1, 10**4400)
WRITTEN = f"Fraction(1, 1{'0' * 4400})"


def coin(heads):
    return xv.Transducer([("s", "-", "H", "s", heads), ("s", "-", "T", "s", 1 - heads)], "s")


@pytest.mark.parametrize(
    "answer",
    [
        lambda: coin(LONG).transitions,
        lambda: xv.equivalent(coin(LONG), coin(2 * LONG)),
        lambda: xv.distance(coin(LONG), coin(2 * LONG), 1),
        lambda: pickle.loads(pickle.dumps(xv.safety(coin(LONG), ["H"], 1))),
    ],
)
def test_repr_writes_them_in_full(answer):
    assert WRITTEN in repr(answer())


@pytest.mark.parametrize("share", [LONG, coin(LONG).transitions[0][-1]], ids=["plain", "from a model"])
def test_an_agent_may_give_them(share):
    echo = xv.Transducer([("s", a, a, "s", 1) for a in "ab"], "s")
    result = xv.safety(echo, ["a"], 1, agent=lambda history: {"a": share, "b": 1 - share})
    assert result.lower == result.upper == LONG
    assert xv.check(result.certificate)


def test_names_of_fractions():
    assert name_of(coin(LONG).transitions[0][-1]) == name_of(LONG) == f"1/1{'0' * 4400}"
    assert name_of((Fraction(np.int64(-1), 3), Fraction(2))) == "(Fraction(-1, 3), Fraction(2, 1))"
    assert name_of(Fraction(np.int64(2))) == "2"
