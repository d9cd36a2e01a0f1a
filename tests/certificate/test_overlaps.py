"""Overlaps, rounded policies and counts of episodes."""

import itertools
import random
from fractions import Fraction

import pytest

from benchmarks import recurrence
from tests.certificate.support import (
    ALTERNATING,
    DEAF,
    ECHO,
    FAIR,
    GUESS,
    ONES,
    ORDINARY,
    SIXTH,
    THIRD,
    ZEROS,
    altered,
    checker,
    distance,
    machine,
    read,
    reasons,
    refusals,
    statements,
)

COUPLING = {"kind": "coupling", "unit": "6", "matching": [[0, 1]]}


def overlap(upper, horizon=1, left=FAIR, right=THIRD, **more):
    return distance(left, right, horizon, upper=upper, method="overlap", overlap=COUPLING | more)


def episodes(necessary, confidence="3/4", **more):
    proof = {"confidence": confidence, "necessary": str(necessary), "bits": 40} | more
    return altered(distance(FAIR, THIRD, 1, **SIXTH), episodes=proof)


ROOTS = {"kind": "bhattacharyya", "unit": str(10**12)}
SAME = [[[0, "1"]], [[1, "1"]]]
TWO_SILENT = machine("s a 0 s 1, t a 0 t 1", {"s": "1/2", "t": "1/2"})
SILENT_OR_NOT = machine("s a 0 s 1, t a 1 t 1", {"s": "1/2", "t": "1/2"})


def one_is_enough(**bounds):
    """One episode names the model with probability 3/4."""
    proof = {"confidence": "3/4", "necessary": "2", "bits": 2}
    return altered(distance(ZEROS, FAIR, 1, method="recurrence", upper="1/2", **bounds), episodes=proof)


def placed(place=SAME, piece=(0, "a", "0", 0, "3", "2")):
    return overlap("1/6", places=[place], pieces=[list(piece)])


FALSE = {
    "two states with one partner": overlap("0", 1, TWO_SILENT, SILENT_OR_NOT, matching=[[0, 2], [1, 2]]),
    "a rate that only one action keeps": overlap("0", "infinite", ECHO, DEAF, potential=["6"], rate="6"),
    "a rate that is too good by a little": overlap("16/100", potential=["6"], rate="5"),
    "episodes that are just enough": one_is_enough(lower="1/2", policy=GUESS),
    "episodes by a bound above 1": altered(
        distance(ZEROS, ONES, 1, upper="2"), episodes={"confidence": "3/4", "necessary": "3", "bits": 9}
    ),
    "a coefficient below 1 for ever": overlap("99/100", "infinite", kind="bhattacharyya", potential=["6"], rate="5"),
    "episodes by the lower end": one_is_enough(),
    "a coupling that is too good": overlap("16/100"),
    "a coupling for a step less": overlap("1/6", 2),
    "a coefficient as a coupling": overlap("1/50", **ROOTS),
    "a negative bound whose square is large": overlap("-1/2", **ROOTS),
    "an overlap by the better action": overlap("99/100", 2, ECHO, DEAF, matching=[[0, len(ECHO["states"])]]),
    "a pair that counts twice": overlap("0", matching=[[0, 1], [0, 1]]),
    "a state that is matched with itself": overlap("0", matching=[[0, 0]]),
    "a rate that the rows do not keep": overlap("0", "infinite", potential=["6"], rate="6"),
    "a potential above 1": overlap("1/100", potential=["8"], rate="5"),
    "a rate below 1 for ever": overlap("99/100", "infinite", potential=["6"], rate="5"),
    "iteration for ever": overlap("99/100", "infinite"),
    "a recurrence for ever": distance(FAIR, THIRD, "infinite", upper="1/2", method="recurrence"),
    "a piece that is not there": overlap("0", places=[], pieces=[[0, "a", "0", 0, "6", "6"]]),
    "a piece that is taken twice": overlap("0", places=[SAME], pieces=[[None, None, None, 1, "6", "6"]] * 2),
    "a place with nothing in it": overlap("0", places=[[[], []]], pieces=[[None, None, None, 1, "6", "6"]]),
    "a place with the right model on both sides": overlap(
        "0", places=[[[[1, "1"]], [[1, "1"]]]], pieces=[[None, None, None, 1, "6", "6"]]
    ),
    "a policy that gains by rounding": distance(FAIR, THIRD, 1, lower="17/100", policy=GUESS, policy_bits=2),
    "a rounded policy that goes on too long": distance(
        ZEROS, ALTERNATING, 1, lower="1/2", policy=[["a", [["0", 1]]], *GUESS], policy_bits=8
    ),
    "too many episodes by the distance": episodes(5),
    "too many episodes by the coefficient": episodes(11, overlap=COUPLING | ROOTS),
    "episodes for a blind guess": episodes(2, "1/2"),
}
test_a_false_claim_is_refused = refusals(FALSE)

REFUSED = {
    "a unit more than there is": (placed(piece=(0, "a", "0", 0, "3", "3")), "more than there is"),
    "a unit of an output that is not there": (placed(piece=(0, "a", "2", 0, "1", "1")), "more than there is"),
    "a piece under no action": (placed(piece=(0, "b", "0", 0, "0", "0")), "unknown action"),
    "a state twice in a belief": (placed([[[0, "1"], [0, "2"]], SAME[1]]), "repeats a state"),
    "a belief without mass": (placed([[[0, "0"]], SAME[1]]), "is empty"),
    "a belief above the unit": (placed([[[0, "7"], [1, "0"]], SAME[1]]), "above the unit"),
    "a pair of one model": (overlap("1", 1, TWO_SILENT, TWO_SILENT, matching=[[0, 2], [1, 4]]), "of each model"),
    "a key of the episodes": (episodes(2, sure=True), "unknown key"),
    "a confidence above 1": (episodes(2, "5/4"), "out of range"),
    "a confidence of a half": (episodes(2, "1/2"), "out of range"),
    "no episodes": (episodes(0), "out of range"),
    "another kind": (overlap("1", kind="other"), "unknown kind"),
    "no unit": (overlap("1", unit="0"), "unit is zero"),
    "a potential without a rate": (overlap("1", potential=["6"]), "unknown key"),
    "an overlap beside another method": (distance(FAIR, THIRD, 1, overlap=COUPLING), "unknown key"),
    "too long a horizon": (distance(ZEROS, ONES, 10**18 + 1), "not a horizon"),
}
test_a_refusal_gives_its_reason = reasons(REFUSED)

SAID = {
    "from 0 to 0.166667.": placed([[[0, "6"], [1, "0"]], SAME[1]]),
    "with confidence 1,": episodes(2, "1"),
    "is from 0 to 0.166667": overlap("1/6"),
    "is from 0 to 0.305556": overlap("11/36", 2, unit="36"),
    "is from 0 to 0.17": overlap("17/100", **ROOTS),
    "within any number of steps": overlap("0", "infinite", FAIR, FAIR, potential=["6"], rate="6"),
    "within 1000000000000000000 steps": overlap("1", 10**18, potential=["6"], rate="5"),
    "is from 0.166 to 1": distance(FAIR, THIRD, 1, lower="166/1000", policy=GUESS, policy_bits=20),
    "4 episodes or more": episodes(4),
    "10 episodes or more": episodes(10, overlap=COUPLING | ROOTS),
}
test_what_is_said_is_what_was_proved = statements(SAID)


def test_iteration_for_a_billion_steps_is_refused_at_once():
    with pytest.raises(checker.LimitError):
        checker.verify(overlap("1", 10**9))


@pytest.mark.parametrize("seed", range(20))
def test_no_places_and_pieces_prove_less_than_the_distance(seed):
    """The rule holds for any, so these are drawn at random, and a piece that does not fit is dropped."""
    rng, models, horizon = random.Random(seed), (ORDINARY["mixing"], ORDINARY["decaying"]), 1 + seed % 3
    places = [[[[s + i, str(rng.randint(1, 9))] for i in (0, 1)] for s in (0, 2)] for _ in range(2)]
    proof = {
        "kind": ["coupling", "bhattacharyya"][seed % 2],
        "unit": "600",
        "matching": [[0, 2], [1, 3]],
        "places": places,
    }
    pieces = []
    for node, action, shown in itertools.product(range(4), "ab", "01"):
        piece = [node, action, shown, rng.randrange(4), *(str(rng.randint(0, 150)) for _ in "pq")]
        try:
            checker.verify(overlap("1", horizon, *models, **proof, pieces=[*pieces, piece]))
            pieces.append(piece)
        except checker.InvalidError:
            pass
    below = recurrence.distance(*models, horizon) - Fraction(1, 10**30)
    assert pieces
    with pytest.raises(checker.InvalidError, match="too low"):
        checker.verify(overlap(str(below), horizon, *models, **proof, pieces=pieces))


@pytest.mark.parametrize("horizon", range(4))
def test_a_rounded_policy_loses_nothing_where_nothing_is_rounded(horizon):
    left = machine("s a 0 s 3/4, s a 1 t 1/4, t a 0 t 1/2, t a 1 s 1/2", {"s": "3/4", "t": "1/4"})
    right = machine("s a 0 s 1/4, s a 1 t 3/4, t a 1 t 1", {"s": "1/2", "t": "1/2"})
    game = checker.Game([], read(left), read(right, 2), horizon)
    policy = [["a", [["0", 1]]], ["a", [["0", "left"], ["1", 0]]]]
    assert checker.rounded_advantage(game, policy, 16) == game.advantage(policy) >= (horizon > 1) / 4
