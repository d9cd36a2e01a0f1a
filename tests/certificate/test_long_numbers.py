"""The search writes, and the checker reads, numbers that are too long for Python's own `str` and `int`."""

from fractions import Fraction

import pytest

import exactvat as xv

LONG = 10**4400
ODD = Fraction(LONG // 3, LONG + 7)


def coin(heads, reward=1):
    tails = "1 - p" if heads == "p" else 1 - heads
    return xv.Transducer([(0, "toss", xv.Rewarded("H", reward), 0, heads), (0, "toss", "T", 0, tails)], 0)


FAIR, THIRD = coin(Fraction(1, 2)), coin(Fraction(1, 3))
QUESTIONS = {
    "confidence": lambda: xv.distance(FAIR, THIRD, 1, confidence=Fraction(1, 2) + ODD),
    "a whole value": lambda: xv.value(coin(Fraction(1, 2), LONG), 2),
    "a value in fractions": lambda: xv.value(coin(ODD, ODD), 2),
    "a point": lambda: xv.equivalent(coin("p"), coin(ODD)),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_an_answer_is_printed_saved_and_checked(name):
    (result := QUESTIONS[name]()).certificate.save("proof.json")
    assert str(result) and xv.check("proof.json")


def test_a_count_that_json_cannot_hold_is_refused():
    with pytest.raises(xv.InputError, match="must be below"):
        xv.equivalent(FAIR, FAIR, horizon=LONG)
