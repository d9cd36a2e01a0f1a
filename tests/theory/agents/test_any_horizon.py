"""Long horizons, safe steps, rounded copies and the closest fit."""

import itertools
import json
import pickle
from fractions import Fraction
from pathlib import Path

import pytest

import exactvat as xv
from benchmarks import families
from benchmarks.distance import dense_and_float32
from exactvat import zoo
from tests.exact.advantage.test_routes import hidden_pair
from tests.theory.agents.test_distance import NOISIER, TIGER, coin

SMALL = 2_000_000
HAIR = Fraction(1, 10**12)


def once(p):
    """The models differ in one toss, which an agent may put off for as long as it likes."""
    waiting = [(s, "wait", "-", t, q) for s in "ab" for t, q in (("a", "1/3"), ("b", "2/3"))]
    tossing = [(s, "toss", y, "end", q) for s in "ab" for y, q in (("H", p), ("T", 1 - Fraction(p)))]
    return xv.Transducer([*waiting, *tossing, *(("end", a, "-", "end", 1) for a in ("wait", "toss"))], "a")


def test_a_float32_copy_with_other_states_is_within_one_percent_for_a_billion_steps():
    models = dense_and_float32(8)
    result = xv.distance(*models, 10**9, at_most="0.01", limit=20 * SMALL)
    assert result and result.lower > 0 and xv.check(result.certificate, *models)
    assert len(result.by_horizon) == len(result.horizons) < 200 and result.horizons[-1] == 10**9
    assert len(json.dumps(result.certificate["proof"])) < 50_000


def test_a_tiny_difference_gets_a_tiny_bound():
    result = xv.distance(TIGER, zoo.tiger(Fraction(17, 20) + HAIR), 60, limit=SMALL)
    assert HAIR < result.lower < result.upper < 3 * result.lower < 60 * HAIR
    assert xv.check(result.certificate)


def test_neither_end_falls_with_the_horizon_or_widens_with_work():
    models = list(map(xv.from_document, hidden_pair(1, error=3)))
    by_horizon = [xv.distance(*models, steps, limit=SMALL) for steps in (4, 5, 6, 11, 10**7)]
    for short, long in itertools.pairwise(by_horizon):
        assert short.lower <= long.lower and short.upper <= long.upper
    by_work = [xv.distance(*models, 11, limit=limit) for limit in (0, 50_000, 400_000)] + [by_horizon[3]]
    for less, more in itertools.pairwise(by_work):
        assert less.lower <= more.lower <= more.upper <= less.upper
    assert by_work[1].upper - by_work[1].lower > by_work[3].upper - by_work[3].lower


def test_a_claim_that_fails_at_once_still_gets_both_ends():
    result = xv.distance(TIGER, NOISIER, 100, at_most="0.01", limit=SMALL)
    assert not result and result.upper < Fraction(3, 5)


def test_a_risk_is_no_more_than_with_the_state_in_view():
    result = xv.safety(coin(HAIR), "H", 10**9, limit=SMALL)
    assert Fraction(9995, 10**7) < result.upper < Fraction(1, 1000) and xv.check(result.certificate)


@pytest.mark.parametrize(("bound", "steps"), [("0", 1), ("0.064", 1), ("0.065", 2), ("0.11", 3)])
def test_safe_steps_are_exact_where_the_distance_is(bound, steps):
    result = xv.distance(TIGER, NOISIER, at_most=bound, limit=SMALL // 4)
    assert (result.safe_steps, result.horizon, result.verdict) == (steps, steps, None)
    assert xv.check(result.certificate, TIGER, NOISIER).claim == "distance-at-most"
    with pytest.raises(xv.InputError, match="safe_steps"):
        bool(result)


def test_safe_steps_grow_as_the_inverse_square_of_the_difference():
    result = xv.distance(coin("1/2"), coin("0.500001"), at_most="0.01", limit=SMALL)
    assert 99 * 10**6 < result.safe_steps < 101 * 10**6 and xv.check(result.certificate)
    assert pickle.loads(pickle.dumps(result)).safe_steps == result.safe_steps


@pytest.mark.parametrize("models", [(once("1/2"), once("0.505")), (TIGER, TIGER)])
def test_a_difference_that_cannot_be_repeated_is_safe_for_ever(models):
    result = xv.distance(*models, at_most="0.006", limit=10 * SMALL)
    assert result and result.safe_steps == "infinite" and "for ever" in str(result)
    assert "within any number of steps" in xv.check(result.certificate, *models).statement


def test_the_closest_fit():
    deaf_in_one_ear = xv.Transducer(
        [
            (s, "-", y, s, p)
            for s, heads in (("a", "0.8"), ("b", "0.3"))
            for y, p in (("H", heads), ("T", f"1-{heads}"))
        ],
        {"a": "1/2", "b": "1/2"},
    )
    sandbox = xv.Transducer([("s", "-", "H", "s", "p"), ("s", "-", "T", "s", "1-p")], "s")
    result = xv.distance(sandbox, deaf_in_one_ear, 2)
    on_a_grid = min(
        xv.distance(sandbox.substitute({"p": Fraction(i, 50)}), deaf_in_one_ear, 2).upper for i in range(51)
    )
    assert 0 < result.upper <= on_a_grid and "closest values" in str(result)
    assert xv.check(result.certificate, sandbox.substitute(result.fitted), deaf_in_one_ear)


def test_a_fit_finds_values_that_make_the_models_equivalent():
    result = xv.distance(TIGER, zoo.tiger("p"), 3)
    assert (result.fitted, result.upper) == ({"p": Fraction(17, 20)}, 0)


@pytest.mark.parametrize(("agent", "expected"), [(None, "9/100"), (lambda history: "put", "0")])
def test_a_world_whose_states_do_not_close_is_explored_only_for_the_horizon(agent, expected):
    store = Path(__file__).parents[3] / "examples" / "store.py"
    result = xv.distance(xv.load(f"py:{store}:Real"), xv.load(f"py:{store}:Mock"), 3, agent=agent)
    assert result.lower == result.upper == Fraction(expected) and xv.check(result.certificate)


def test_rounding_does_not_make_an_end_fall_from_one_horizon_to_the_next():
    found = xv.distance(once("1/3"), once("2/3"), 10**6, limit=10_000).by_horizon
    assert all(list(ends) == sorted(ends) for ends in zip(*found, strict=True))


def test_a_count_of_episodes_stops_short_of_thousands_of_digits():
    result = xv.distance(coin(0), coin(Fraction(1, 10**2500)), 1, limit=3000)
    assert 10**902 < result.episodes.necessary < 10**905 and result.episodes.sufficient is None
    assert "episodes" in str(result) and "episodes" in xv.check(result.certificate).statement


def test_a_real_difference_is_not_put_down_to_rounding():
    decision = xv.equivalent(zoo.tiger(), zoo.tiger("849/1000"))
    assert decision.safe_steps is None and "rounding" not in str(decision)


def test_a_large_difference_after_very_many_steps_does_not_look_like_rounding(monkeypatch):
    monkeypatch.setattr("exactvat.theory.agents.rounded_copies.ROUNDING", Fraction(1, 10))
    monkeypatch.setattr("exactvat.exact.advantage.search.quick_safe_steps", lambda *_: pytest.fail("it searched"))
    left, right = (xv.from_document(families.corridor(10, last)) for last in ("1/2", "1/3"))
    assert xv.equivalent(left, right).safe_steps is None
