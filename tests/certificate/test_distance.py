"""Distance and risk."""

import collections
import functools
import itertools
import math
import random
from fractions import Fraction

import pytest

import exactvat as xv
from exactvat import (
    zoo,
)
from tests import oracle
from tests.certificate.support import (
    ALTERNATING,
    DEAF,
    ECHO,
    FAIR,
    GUESS,
    HALF,
    HIDDEN_COIN,
    LATE_ONE,
    NO_RISK,
    ONE,
    ONES,
    ORDINARY,
    RESETTING,
    SIXTH,
    THIRD,
    TWIN_COINS,
    TWO_COINS,
    ZEROS,
    altered,
    bound,
    carried,
    checker,
    coin,
    distance,
    letters_of,
    machine,
    mix,
    model,
    passes,
    paying,
    plain,
    random_machine,
    read,
    reasons,
    refusals,
    risk,
    statements,
    stored,
)


def on_grid(upper, pieces=(), left=FAIR, right=THIRD, horizon=1, **more):
    proof = {"bits": 2, "grid": ["0", "2", "4"], "places": [[[[0, "1"]], [[1, "1"]], list(pieces)]]} | more
    return distance(left, right, horizon, upper=upper, method="grid", **proof)


TIGERS = zoo.tiger(), zoo.tiger("4/5")

FALSE = {
    "an output that is not listed": risk(ZEROS | {"outputs": [["0", "5"]]}, ["0"], **NO_RISK),
    "models with other actions": distance(ZEROS, ECHO, 1, **NO_RISK),
    "a distance between parameters": distance(coin("p"), coin("p"), 1, lower="1") | {"point": HALF},
    "a distance by wrong blocks": distance(FAIR, THIRD, 1, blocks=[[0, 1]], **NO_RISK),
    "a lower bound above the policy's": distance(FAIR, THIRD, 1, lower="1/5", policy=GUESS),
    "a policy that goes on too long": distance(ZEROS, ALTERNATING, 1, lower="1", policy=[["a", [["0", 1]]], *GUESS]),
    "a policy that counts a run twice": distance(
        FAIR, THIRD, 2, lower="1/3", policy=[["a", [["0", "left"], ["1", 0]]]]
    ),
    "an upper bound below 1 for no reason": distance(ZEROS, ONES, 1, upper="99/100"),
    "an upper bound below the recurrence": distance(FAIR, THIRD, 1, upper="16/100", method="recurrence"),
    "an upper bound by the worse action": distance(ECHO, DEAF, 2, upper="99/100", method="recurrence"),
    "an upper bound from a step less": distance(ZEROS, LATE_ONE, 3, upper="99/100", method="recurrence"),
    "no distance by wrong mixtures": distance(FAIR, THIRD, 1, upper="0", method="equivalent", mixtures=ONE),
    "no distance by empty mixtures": distance(
        FAIR, THIRD, 1, upper="0", method="equivalent", mixtures=mix((0, []), (1, []))
    ),
    "a negative distance": distance(FAIR, FAIR, 1, upper="-1/2", method="equivalent", mixtures=ONE),
    "no distance by an early clock": distance(
        ZEROS, ALTERNATING, 2, upper="0", method="equivalent-through", mixtures=mix(((0, 1), (0, 0)), ((1, 2), (1, 0)))
    ),
    "a grid that drops the rest": on_grid("99/100", [], ZEROS, ONES),
    "a grid that forgets what was told apart": on_grid("99/100", [], ZEROS, ONES, 2),
    "a grid with pieces that are not there": on_grid("99/100", [["a", "0", 0, "4", "4"]], ZEROS, ONES),
    "a grid with negative pieces": on_grid("0", [], ZEROS, ONES, places=[
        [[[0, "1"]], [[1, "1"]], [["a", "0", 1, "-1", "0"], ["a", "1", 1, "0", "-1"]]], [[[0, "-4"]], [[1, "-4"]], []]
    ]),
    "a grid with odds above 1": on_grid("0", [], ZEROS, ONES, 2, grid=["0", "1000", "4"], places=[
        [[[0, "1"]], [[1, "1"]], [["a", "0", 1, "4", "0"]]], [[], [[1, "1"]], []]
    ]),
    "a grid from another start": on_grid("0", places=[[[], [], []]]),
    "a grid without even odds": on_grid("99/100", [], ZEROS, ONES, bits=0, grid=["0", "1"],
        places=[[[[0, "1"], [1, "-1"]], [], []]]),
    "a grid that does not reach 0": on_grid("99/100", [["a", "1", 0, "0", "4"], ["a", "0", 0, "4", "0"]], ZEROS, ONES,
        grid=["2", "4"]),
    "a grid that does not reach 1": on_grid("99/100", [["a", "1", 0, "0", "4"], ["a", "0", 0, "4", "0"]], ZEROS, ONES,
        grid=["0", "1"]),
    "a bound that the claim lacks": distance(ZEROS, ONES, 1, "distance-at-most"),
    "at most, by the lower end": distance(FAIR, THIRD, 1, "distance-at-most", "1/7"),
    "not at most, by the upper end": distance(FAIR, THIRD, 1, "not-distance-at-most", "1/2"),
    "not at most the distance itself": distance(FAIR, THIRD, 1, "not-distance-at-most", "1/6", **SIXTH),
    "a risk that is met": risk(FAIR, ["1"], **NO_RISK),
    "a risk of outputs that are not named": risk(FAIR, ["1"], lower="1", policy=[["a", [[y, "left"] for y in "01"]]]),
    "a risk of a name's letters": risk(machine("s a 01 s 1, s a 0 s 0, s a 1 s 0"), "01", **NO_RISK),
    "a risk of any reward": risk(paying("3"), ["0"], **NO_RISK),
    "a risk of one reward": risk(paying("-1/2"), ["0|-0.5"], **NO_RISK),
    "a risk of one pair": risk(paying("3"), [["0", "3"]], **NO_RISK),
    "a risk of the reward zero": risk(ZEROS, ["0|0"], **NO_RISK),
    "a risk that is carried without the distance": carried("carried-risk-at-most", "3/5"),
    "a risk that is carried from below": carried("not-carried-risk-at-most", "2/5", real=coin("2/3")),
    "the sandbox's risk as the real one": carried(
        "carried-risk-at-most", "3/5", real_risk=bound("0", "1/2", "recurrence")
    ),
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

REFUSED = {
    "nothing to avoid": (risk(FAIR, []), "no output"),
    "parameters in one model": (
        distance(FAIR, FAIR | {"parameters": ["p"]}, 1) | {"point": HALF},
        "without parameters",
    ),
    "an unknown method": (distance(FAIR, FAIR, 1, method="trust"), "unknown method"),
}
test_a_refusal_gives_its_reason = reasons(REFUSED)

SAID = {
    "is exactly 1/6, which is at most 1/6": distance(FAIR, THIRD, 1, "distance-at-most", "1/6", **SIXTH),
    "is exactly 1/6, which is more than 1/7": distance(FAIR, THIRD, 1, "not-distance-at-most", "1/7", **SIXTH),
    "is from 0.166666 to 0.333334": distance(FAIR, THIRD, 1, **SIXTH | {"upper": "1/3"}),
    "within 2 steps": distance(
        ZEROS,
        LATE_ONE,
        2,
        upper="0",
        method="equivalent-through",
        mixtures=mix(*(((t, t + 1), (t, 0)) for t in range(3))),
    ),
    "is from 0.333333 to 0.666667, which is at most": carried("carried-risk-at-most", "2/3"),
    "is from 0 to 1, which is at most": carried("carried-risk-at-most", "1", distance=bound()),
    '["0|-0.5"] is exactly 1': risk(paying("-1/2"), ["0|-0.5"], lower="1", policy=[["a", [[["0", "-1/2"], "left"]]]]),
    'ABSENT OUTPUT: the right model has no output ["crash"]': stored("A-avoid-only-in-sandbox"),
    'ABSENT OUTPUT: the model has no output ["1"]': risk(ZEROS | {"outputs": ["0", "1"]}, ["1"], **NO_RISK),
    "within 1 step (the first step is the reset), the greatest": stored("F-reset-step"),
    "(in the left model the first step is the reset, and in the right one there is no reset step)": distance(
        RESETTING, ZEROS, 2
    ),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "a distance": lambda: xv.distance(*TIGERS, 3, at_most="1/10"),
    "a distance between copies": lambda: xv.distance(model(TWO_COINS), model(TWIN_COINS), 2),
    "no distance": lambda: xv.distance(model(FAIR), model(HIDDEN_COIN), 3),
    "a risk": lambda: xv.safety(TIGERS[0], "tiger", 2, at_most="1/2"),
    "a carried risk": lambda: xv.safety(TIGERS[0], "tiger", 2, real=TIGERS[1], at_most="4/5"),
}
test_an_honest_certificate_passes = passes(SEARCHES)

TINY = Fraction(1, 10**400)


def assert_least(certificate, upper):
    """The checker takes this upper bound, and nothing below it."""
    proof = certificate["proof"]["distance"]
    assert checker.verify(altered(certificate, distance=proof | {"upper": str(upper)}))
    with pytest.raises(checker.InvalidError):
        checker.verify(altered(certificate, distance=proof | {"upper": str(upper - TINY)}))


PAIRS = {
    "small": (ORDINARY["mixing"], ORDINARY["decaying"]),
    "long denominators": (TWO_COINS, coin(f"{2**300}/{2**301 + 1}")),
}


@functools.cache
def exact_distance(name):
    return plain(xv.distance(*map(model, PAIRS[name]), 3))


@pytest.mark.parametrize("name", PAIRS)
def test_an_exact_distance_has_no_slack(name):
    proof = (certificate := exact_distance(name))["proof"]["distance"]
    assert_least(certificate, exact := Fraction(proof["lower"]))
    with pytest.raises(checker.InvalidError):
        checker.verify(altered(certificate, distance=proof | {"lower": str(exact + TINY), "upper": "1"}))


def by_the_grid_rule(transitions, places, grid, horizon):
    """W(horizon, place 0, U/2)/U, as docs/certificates.md defines it."""
    unit = grid[-1]

    @functools.cache
    def rest(place, action, side):
        left = collections.Counter()
        for state, under, shown, target, p in transitions:
            left[shown, target] += unit * places[place][side].get(state, 0) * p * (under == action)
        for under, shown, to, *sizes in places[place][2]:
            for state, x in places[to][side].items():
                left[shown, state] -= x * sizes[side] * (under == action)
        return math.ceil(sum(map(abs, left.values())))

    def terms(t, place, g, action):
        own = [piece[2:] for piece in places[place][2] if piece[0] == action]
        for to, p, q in [*own, (None, rest(place, action, 0), rest(place, action, 1))]:
            if mass := g * p + (unit - g) * q:
                odds = Fraction(g * p * unit, mass)
                low, high = next(pair for pair in itertools.pairwise(grid) if odds <= pair[1])
                for end, share in (low, high - odds), (high, odds - low):
                    yield math.ceil(mass * share / ((high - low) * unit)) * value(t - 1, to, end)

    @functools.cache
    def value(t, place, g):
        if place is None:
            return unit
        if t == 0:
            return math.ceil(abs(g * sum(places[place][0].values()) - (unit - g) * sum(places[place][1].values())))
        return max(math.ceil(Fraction(sum(terms(t, place, g, action)), unit)) for action in "ab")

    return Fraction(value(horizon, 0, unit // 2), unit)


@pytest.mark.parametrize("seed", range(12))
def test_a_grid_bound_has_no_slack(seed):
    """The rule holds for any places and pieces, so these are drawn at random."""
    rng, unit, horizon, documents = random.Random(seed), 2**6, 1 + seed % 3, PAIRS["small"]
    transitions = [
        (2 * side + "st".index(s), a, y, 2 * side + "st".index(t), Fraction(p))
        for side, document in enumerate(documents)
        for s, a, y, t, p in document["transitions"]
    ]
    vectors = [({0: Fraction(1)}, {2: Fraction(1)})]
    vectors += [
        [{s + i: Fraction(rng.randint(0, 5) * 100 ** (seed % 2), 7) for i in (0, 1)} for s in (0, 2)] for _ in range(2)
    ]
    places = [
        (*pair, [[a, y, rng.randrange(3), *rng.choices([0, 1, 20, 37], k=2)] for a in "ab" for y in "01"])
        for pair in vectors
    ]
    grid = [0, 1, *sorted(rng.sample(range(2, unit), 3)), unit]
    for *_, pieces in places:
        pieces += [[a, "0", rng.randrange(3), 1, q] for a in "ab" for q in (0, 50)]  # these reach the least mass
    written = [
        [*([[s, str(x)] for s, x in side.items()] for side in sides), [[*z[:3], *map(str, z[3:])] for z in pieces]]
        for *sides, pieces in places
    ]
    certificate = on_grid("1", [], *documents, horizon, bits=6, grid=list(map(str, grid)), places=written)
    assert_least(certificate, upper := by_the_grid_rule(transitions, places, grid, horizon))
    assert horizon < 3 or upper >= Fraction(exact_distance("small")["proof"]["distance"]["lower"])


def test_an_output_that_the_model_has_draws_no_warning():
    assert checker.verify(risk(FAIR, ["1"])).statement.startswith("within 1 step")


@pytest.mark.parametrize("seed", range(12))
def test_the_distance_from_the_renamed_copy_is_the_risk(seed):
    document, horizon = random_machine(random.Random(seed)), seed % 4
    own, renamed = checker.risk_pair(read(document, first=5), ["1"])
    assert checker.Game([], own, renamed, horizon).recurrence() == oracle.risk(document, ["1"], horizon)
    for steps in oracle.words(oracle.letters(document), 2):
        p = oracle.value(document, steps)
        assert own.value(letters_of(steps)) == p
        assert renamed.value(letters_of(steps)) == (0 if any(shown == "1" for _, shown in steps) else p)
