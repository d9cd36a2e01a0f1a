"""The checker says only what it proved, and all of it."""

import json
from pathlib import Path

import pytest

import exactvat as xv
from exactvat.certificate import checker
from tests.certificate.test_false_claims import (
    ABSORBING,
    ALTERNATING,
    APART,
    DEAF,
    DELAY,
    ECHO,
    FAIR,
    HALF,
    LATE_ONE,
    NEGATIVE,
    NO_RISK,
    ONE,
    SILENT,
    THIRD,
    ZEROS,
    claiming,
    coin,
    differ,
    distance,
    machine,
    minimal,
    mix,
    risk,
    runs,
    split,
    valid,
)

MISLEADING = Path(__file__).parent / "misleading"
RESETTING = ABSORBING | {"reset": "s"}


def stored(name):
    return json.loads((MISLEADING / f"{name}.json").read_bytes())


SAID = {
    'ABSENT OUTPUT: the right model has no output ["crash"]': stored("A-avoid-only-in-sandbox"),
    'ABSENT OUTPUT: the model has no output ["1"]': risk(ZEROS | {"outputs": ["0", "1"]}, ["1"], **NO_RISK),
    'only at the parameters {"p": "1/3"} is it shown that the right model is the left one\'s epsilon': stored(
        "D1-epsilon-for-all"
    ),
    'only at the parameters {"p": "1/2"} is it shown that no such model has fewer': split(
        "quotient", coin("p"), coin("p"), blocks=[[0, 1]], order=[1], splitters=[], point=HALF
    ),
    'only at the parameters {"p": "1/2"} is it shown that the Hankel rank': minimal(
        coin("p"), coin("p"), ONE, [""], [""], point=HALF
    ),
    '"outputs": [["crash", "fine"]]': stored("E-hidden-output-map"),
    '["room_11", "z"]]} carry': stored("E-hidden-output-map"),
    '["a", "1"]] of 99 steps (there is no reset step)': differ(ZEROS, FAIR, "a0 " * 98 + "a1", ["0", f"1/{2**99}"]),
    "within 1 step (the first step is the reset), the greatest": stored("F-reset-step"),
    "(in the left model the first step is the reset, and in the right one there is no reset step)": distance(
        RESETTING, ZEROS, 2
    ),
    "1 step (the reset step is left out)": APART | {"sources": [{"no_first_observation": True}] * 2},
    "within 2 steps (there is no reset step), the values": claiming("anticipation-free", SILENT, mixtures=[]),
    "give every word the same weight.": stored("H-negative-probability"),
    'has weight "-1" and "0"': differ(NEGATIVE, ZEROS, "a1", ["-1", "0"]),
    "of 1 step (there is no reset step) has a negative value": runs("not-valid", NEGATIVE, "a1"),
    'program {"arguments": [1]}: not verified': APART | {"sources": [{"program": {"arguments": [1]}}, {}]},
}


@pytest.mark.parametrize("text", SAID)
def test_what_is_said(text):
    assert text in checker.describe(SAID[text], checker.verify(SAID[text]))


def test_an_output_that_the_model_has_draws_no_warning():
    assert checker.verify(risk(FAIR, ["1"])).statement.startswith("within 1 step")


def through(left, right, horizon, steps=None, **proof):
    """With mixtures that take the right model's state number t, at time t, for the left one's only state."""
    mixtures = mix(*(((t, t + 1), (t, 0)) for t in range((horizon if steps is None else steps) + 1)))
    return claiming("equivalent-through", left, right, **{"horizon": horizon, "mixtures": mixtures} | proof)


def partly(certificate, *unexplored):
    return certificate | {"sources": [{"unexplored": list(states)} for states in unexplored]}


LATE = differ(ZEROS, LATE_ONE, "a0 a0 a1", "01")
SIDE_ROAD = machine("s a 0 s 1/2, s a 1 t 1/2, t a 1 t 1")
REFUSED = {
    "a pole under a numerator of zero": (stored("G-pole"), "pole"),
    "a pole in an assumption": (valid(coin("p", assume=["(0)/(p) >= 0"]), point={"p": "0"}), "pole"),
    "a pole that cancels": (valid(machine("s a 0 s (p)/(p)", parameters=["p"]), point={"p": "0"}), "pole"),
    "a reset that is not the start": (risk(ABSORBING | {"reset": "t"}, ["0"]), "the reset is not"),
    "a reset that is half the start": (
        risk(RESETTING | {"initial": {"s": "1/2", "t": "1/2"}}, ["0"]),
        "the reset is not",
    ),
    "a reset that shows the action": (risk(ECHO | {"reset": "s"}, ["0"]), "the reset is not"),
    "a reset that remembers the action": (risk(DELAY | {"reset": "s"}, ["0"]), "the reset is not"),
    "a reset of a signed model": (runs("not-valid", NEGATIVE | {"reset": "s"}, "a1"), "only a transducer"),
    "nothing to avoid": (risk(FAIR, []), "no output"),
    "a horizon past the difference": (through(ZEROS, LATE_ONE, 3, steps=2), "does not behave"),
    "a horizon that is no count": (through(ZEROS, ZEROS, -1), "not a horizon"),
    "mixtures without a clock that are wrong": (through(FAIR, THIRD, 1, mixtures=ONE, timed=False), "does not behave"),
    "no clock and no horizon": (claiming("equivalent-through", SILENT, DEAF, mixtures=[], timed=False), "timed"),
    "a word past the horizon": (
        differ(ZEROS, LATE_ONE, "a0 a0 a1", "01", "not-equivalent-through", horizon=2),
        "longer than",
    ),
    "a word through an unexplored state": (partly(LATE, "", "u"), "not explored"),
    "a word from an unexplored start": (partly(APART, "s", ""), "not explored"),
    "a horizon past what is explored": (partly(through(ZEROS, LATE_ONE, 2), "", "t"), "not explored"),
    "a distance past what is explored": (partly(distance(ZEROS, LATE_ONE, 3), "", "u"), "not explored"),
    "a risk past what is explored": (partly(risk(ALTERNATING, ["1"], 2), "t"), "not explored"),
    "equivalence of a part": (
        partly(claiming("equivalent", ZEROS, machine("s a 0 s 1, t a 0 t 1"), mixtures=ONE), "", "t"),
        "listed whole",
    ),
    "a class of a part": (partly(claiming("unifilar", LATE_ONE), "u"), "listed whole"),
    "an unknown unexplored state": (partly(APART, "z", ""), "unknown state"),
    "a signed model in part": (partly(differ(NEGATIVE, ZEROS, "a1", ["-1", "0"]), "s", ""), "only a transducer"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused(name):
    certificate, reason = REFUSED[name]
    with pytest.raises(xv.InvalidCertificateError, match=reason):
        xv.check(certificate)


ACCEPTED = {
    "a horizon before the difference": through(ZEROS, LATE_ONE, 2),
    "mixtures without a clock": through(FAIR, FAIR, 10**9, steps=0, mixtures=ONE, timed=False),
    "a word within the horizon": differ(ZEROS, LATE_ONE, "a0 a0 a1", "01", "not-equivalent-through", horizon=3),
    "a horizon that ends in unexplored states": partly(through(ZEROS, LATE_ONE, 2), "", "u"),
    "a word that passes unexplored states by": partly(differ(ZEROS, SIDE_ROAD, "a0 a0 a1", ["0", "1/8"]), "", "t"),
    "a distance within what is explored": partly(distance(ZEROS, LATE_ONE, 2), "", "u"),
    "a risk within what is explored": partly(risk(LATE_ONE, ["0"], 2), "u"),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_is_accepted(name):
    statement = xv.check(ACCEPTED[name]).statement
    assert ("listed only as far as this claim needs" in statement) == ("explored" in name)
    assert "unexplored" not in statement
