"""Quotients, ranks and the non-negative minimum."""

import random

import pytest
from flint import nmod_mat
from hypothesis import given
from hypothesis import strategies as st

import exactvat as xv
from benchmarks import families
from exactvat import bisimilar, zoo
from tests.certificate.support import (
    ALTERNATING,
    FAIR,
    HALF,
    HIDDEN_COIN,
    ONE,
    SPARE,
    THIRD,
    TWIN_COINS,
    TWO_ZEROS,
    ZEROS,
    altered,
    assert_rejected,
    at_least,
    case,
    checker,
    claiming,
    coin,
    fresh,
    machine,
    minimal,
    mix,
    model,
    passes,
    reasons,
    refusals,
    rejected,
    split,
    statements,
)
from tests.conftest import CASES

FALSE = {
    "a state that stands for itself": claiming(
        "canonical-dimension", ALTERNATING, mixtures=mix((1, 1)), tests=[[]], prime=101
    ),
    "a quotient of another model": split("quotient", FAIR, THIRD, blocks=[[0, 1]], order=[1], splitters=[]),
    "a quotient with twins": split("quotient", ZEROS, TWO_ZEROS, blocks=[[0, 1, 2]], order=[1, 2], splitters=[[0, 2]]),
    "a quotient with a spare state": split("quotient", ZEROS, SPARE, blocks=[[0, 1]], order=[1, 2], splitters=[[0, 2]]),
    "a minimal model of another": minimal(FAIR, THIRD, ONE, [""], [""]),
    "too few histories": minimal(ZEROS, SPARE, ONE, [""], ["", "a0"]),
    "too few tests": minimal(ZEROS, TWO_ZEROS, mix((1, 0), (2, 0)), ["", "a0"], [""]),
    "too few of both": minimal(ZEROS, TWO_ZEROS, mix((1, 0), (2, 0)), [""], [""]),
    "dependent tests": minimal(ZEROS, TWO_ZEROS, mix((1, 0), (2, 0)), ["", "a0"], ["", "a0"]),
    "dependent histories": minimal(FAIR, HIDDEN_COIN, mix((0, [(1, "1/2"), (2, "1/2")])), ["", "a0"], ["", "a0"]),
    "a construction that narrows the parameters": minimal(
        coin("p"), FAIR | {"parameters": ["p"], "assume": ["p == 1/2"]}, None, [""], [""], point=HALF
    ),
    "a dimension that is too low": claiming("canonical-dimension", ALTERNATING, mixtures=[], tests=[[]], prime=101),
    "a dimension from a wrong mixture": claiming(
        "canonical-dimension", ALTERNATING, mixtures=ONE, tests=[[]], prime=101
    ),
    **{f"a dimension from the final weight {x} for none": claiming(
        "canonical-dimension", machine("s a 0 t 1, t a 0 s 1", final={"s": "1"}),
        mixtures=mix((1, [(0, x)])), tests=[[]], prime=101,
    ) for x in (1, -1)},
    "bounds from another model": altered(at_least(1, "rank", [""], [""], ZEROS), models=[ALTERNATING, ZEROS]),
    "bounds that do not meet": at_least(1, "rank", [""], [""]),
    "a rank that is too low": at_least(2, "rank", [""], ["", "a0"]),
    "a rank from too few words": at_least(2, "rank", [""], [""]),
    "a rank from dependent rows": at_least(2, "rank", ["", "a0"], ["", "a0"]),
    "a rank from dependent histories": at_least(2, "rank", ["", "a0"], ["", "a0"], machine("s a 0 s 1, t a 1 t 1")),
    "a rank from independent words of a larger model": at_least(
        2, "rank", ["", "a0"], ["", "a0"], machine("s a 0 t 1, t a 0 s 1, u a 1 u 1"), "nonnegative-bounds"
    ),
    "a fooling set with an impossible pair": at_least(2, "fooling-set", ["", "a1"], ["", ""]),
    "a fooling set that one state serves": at_least(2, "fooling-set", ["", "a0"], ["", ""]),
    "a fooling set with one good pair": at_least(
        3, "fooling-set", ["", "a0", "a0 a1"], ["a0", "a1", "a0"], machine("s a 0 t 1, t a 1 s 1, u a 0 u 1")
    ),
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

REFUSED = {
    "a factorisation with too few tests": (at_least(2, "factorisation", ["", "a0"], [""]), "too few words"),
    "an unknown method": (at_least(2, "trust", ["", "a0"], ["a0", "a1"], ALTERNATING), "unknown method"),
}
test_a_refusal_gives_its_reason = reasons(REFUSED)

SAID = {
    "parameters; but only at the parameters": minimal(coin("p"), coin("p"), ONE, [""], [""], point=HALF),
    'only at the parameters {"p": "1/2"} is it shown that no such model has fewer': split(
        "quotient", coin("p"), coin("p"), blocks=[[0, 1]], order=[1], splitters=[], point=HALF
    ),
    'only at the parameters {"p": "1/2"} is it shown that the Hankel rank': minimal(
        coin("p"), coin("p"), ONE, [""], [""], point=HALF
    ),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "a quotient": lambda: xv.quotient(zoo.deck(2, 1)),
    "a long quotient": lambda: xv.quotient(model(families.corridor(6))),
    "a dimension": lambda: xv.canonical_dimension(model(TWIN_COINS)),
    "a rank with long words": lambda: xv.minimal_linear(model(families.corridor(4))),
    "a rank": lambda: xv.minimal_linear(zoo.rrxor()),
    "a rank in a parameter": lambda: xv.minimal_linear(zoo.golden_mean("p")),
    "a non-negative rank": lambda: xv.minimal_nonnegative(zoo.rrxor()),
    "a fooling set": lambda: xv.minimal_nonnegative(case("ce_square")),
}
test_an_honest_certificate_passes = passes(SEARCHES)


@pytest.mark.parametrize("prime", [2, 101, 2**255 - 19])
def test_a_sum_of_rows_is_not_independent_of_them(prime):
    rng = random.Random(0)
    rows = [{i: 1} | {j: rng.randrange(prime) for j in range(i + 1, 9)} for i in range(6)]
    assert checker.independent(rows, prime) == 6
    with pytest.raises(checker.InvalidError):
        checker.independent([*rows, {j: sum(row.get(j, 0) for row in rows) for j in range(9)}], prime)


def test_forged_minimality():
    deck = zoo.deck(2, 1)
    size, twins = len(deck.states), bisimilar(deck, deck).certificate
    splits = {"order": list(range(size, 2 * size)), "splitters": [[0, size]]}
    assert_rejected(twins | {"claim": "quotient", "proof": twins["proof"] | splits}, "not told apart")
    model = (certificate := fresh("quotient"))["models"][1]
    model["states"].append("spare")
    model["transitions"] += [["spare", action, "red", "spare", "1"] for action in model["actions"]]
    assert_rejected(certificate, "unreachable")


@given(st.sampled_from([2, 7, 251, 2**61 - 1]), st.integers(1, 8), st.data())
def test_independence_agrees_with_flint(prime, size, data):
    entries = st.sampled_from([0, 1, prime - 1]) | st.integers(0, prime - 1)
    rows = data.draw(st.lists(st.lists(entries, min_size=size, max_size=size), min_size=1, max_size=size))
    if data.draw(st.booleans()):
        rows.append([-sum(column) % prime for column in zip(*rows, strict=True)])
    vectors = [{state: x for state, x in enumerate(row) if x} for row in rows]
    if nmod_mat(rows, prime).rank() == len(rows):
        assert checker.independent(vectors, prime) == len(rows)
    else:
        with pytest.raises(checker.InvalidError):
            checker.independent(vectors, prime)


def test_a_model_that_is_not_minimal():
    coin = xv.load(CASES / "ce_thm1_coin.json")
    words = [[], [["-", "0"]]]
    forged = xv.equivalent(coin, coin).certificate | {"claim": "minimal"}
    rejected(forged, "not give independent", histories=words, tests=words, prime=101)
    rejected(forged, "minor is smaller", histories=words[:1], tests=words[:1], prime=101)
    rejected(forged, "too small", histories=words, tests=words, prime=1)


def test_a_rank_is_shown_at_an_admissible_point():
    certificate = xv.minimal_linear(zoo.golden_mean("p")).certificate
    rejected(certificate | {"point": {"p": "1"}}, "not give independent|does not fit")
