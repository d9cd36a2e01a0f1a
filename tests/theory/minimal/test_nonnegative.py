"""The fewest states of an ordinary transducer, and whether a generalised one is valid."""

import itertools
import random
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactvat as xv
from benchmarks import families
from exactvat import zoo
from exactvat.exact.work import Work
from exactvat.theory.minimal import nonnegative
from exactvat.theory.minimal.nonnegative_lower_bounds import _most_that_fit
from exactvat.theory.minimal.nonnegative_search import cone_model
from tests import oracle
from tests.certificate.support import rejected
from tests.conftest import CASES
from tests.strategies import documents, drawn_early, generalised
from tests.theory.core.test_parameter_sets import solver_says

SQUARE = xv.load(CASES / "ce_square.json")


def test_the_square_needs_four_states_at_rank_three():
    result = xv.minimal_nonnegative(SQUARE)
    assert (xv.minimal_linear(SQUARE).rank, result.states, result.lower_by) == (3, 4, "fooling-set")
    assert xv.check(result.certificate, SQUARE, expect="minimal-nonnegative")


def test_without_the_fooling_set_that_rests_on_z3(monkeypatch):
    monkeypatch.setattr(nonnegative, "fooling_set", lambda *arguments: None)
    result = xv.minimal_nonnegative(SQUARE)
    assert (result.states, result.rests_on_solver, "z3's word alone" in str(result)) == (4, True, True)
    assert solver_says(xv.check(result.certificate).query) == "unsat"
    result.certificate["proof"]["tests"] = [[]] * 4
    assert solver_says(xv.check(result.certificate).query) == "sat"


def test_bounds_that_do_not_meet_are_unknown(monkeypatch):
    monkeypatch.setattr(nonnegative, "fooling_set", lambda *arguments: None)
    with xv.solver_limit(10):
        result = xv.minimal_nonnegative(SQUARE)
    assert (result.states, result.lower, result.upper, str(result)[:7]) == (None, 3, 4, "Unknown")
    assert xv.check(result.certificate).claim == "nonnegative-bounds"
    rejected(result.certificate | {"claim": "minimal-nonnegative"}, "do not meet")
    rejected(result.certificate | {"claim": "minimal-nonnegative"}, "minor is too small", lower=4)


def test_a_forged_fooling_set():
    certificate = xv.minimal_nonnegative(SQUARE).certificate
    histories, tests = certificate["proof"]["histories"], certificate["proof"]["tests"]
    rejected(certificate, "could serve two", histories=histories[:1] * 4, tests=tests[:1] * 4)
    rejected(certificate, "impossible", tests=[[["0", "2"]]] * 4)
    rejected(certificate, "too few words", histories=histories[:3])


def test_each_way_to_a_smaller_model():
    blended = xv.minimal_nonnegative(xv.from_document(families.blend(families.mixing(30, 0), 8, 0)))
    assert (blended.states, blended.upper_by) == (30, "the other states are mixtures of these")
    early = xv.minimal_nonnegative(zoo.gridworld_early_slip())
    assert (early.states, early.upper_by) == (15, "the ε-transducer has that many")
    searched = xv.minimal_nonnegative(xv.from_document(drawn_early(xv.to_document(xv.load(CASES / "sns.json")))))
    assert (searched.states, searched.upper_by) == (2, "z3 found such a model, and it was verified")
    assert all(xv.check(result.certificate) for result in (blended, early, searched))


def test_a_mixture_that_only_a_linear_programme_finds():
    """A square's centre is a mixture of its corners, but the basis of relations need not show it so."""
    centre = [("centre", a, y, t, p / 4) for _, a, y, t, p in SQUARE.transitions]
    result = xv.minimal_nonnegative(xv.Transducer([*centre, *SQUARE.transitions], "centre"))
    assert result.states == 4 and xv.check(result.certificate)


@settings(max_examples=settings.default.max_examples // 3)
@given(documents(max_states=2), st.sampled_from([drawn_early, lambda document: families.blend(document, 2, 0)]))
def test_bounds_enclose_a_known_model(document, enlarge):
    with xv.solver_limit(200_000):
        result = xv.minimal_nonnegative(xv.from_document(enlarge(document)))
    assert oracle.hankel_rank(document) <= result.lower <= min(len(document["states"]), result.upper)
    assert xv.check(result.certificate)


def test_with_parameters():
    result = xv.minimal_nonnegative(zoo.tiger("h"))
    assert result.states == 2 and xv.check(result.certificate)


def two_coins(first, second, shares):
    rows = [(i, "-", y, i, x) for i, p in enumerate((first, second)) for y, x in (("H", p), ("T", f"1 - ({p})"))]
    return xv.GeneralisedTransducer(rows, dict(enumerate(shares)))


def test_validity_against_enumeration():
    seen = Counter()

    @example(xv.to_document(two_coins("1/2", "1/3", ["1/2", "1/2"])))
    @example(xv.to_document(two_coins("0", "1", [2, -1])))
    @given(generalised())
    def run(document):
        decision = xv.valid(xv.from_document(document), length=4)
        assert xv.check(decision.certificate).claim == "not-" * (not decision) + "valid"
        assert not decision or all(
            oracle.value(document, word) >= 0 for word in oracle.words(oracle.letters(document), 3)
        )
        seen[bool(decision)] += bool(str(decision))

    run()
    assert set(seen) == {True, False}


def test_a_cone_that_the_first_run_of_z3_misses():
    rows = ["A0C6/7", "A1A1/7", "B1A2/9", "B1B7/9", "C0A62/189", "C0B4/27", "C1A1/7", "C1C8/21"]
    model = xv.GeneralisedTransducer([(row[0], "-", row[1], row[2], row[3:]) for row in rows], "A")
    found = cone_model(model, 3)
    assert isinstance(found, xv.Transducer) and xv.equivalent(found, model)


def test_a_negative_word_beyond_the_length_is_unknown():
    model = two_coins("1/2", "51/100", [2, -1])
    with xv.solver_limit(100_000):
        unknown = xv.valid(model)
    assert (unknown.verdict, unknown.checked_length, "unknown beyond 12 steps" in str(unknown)) == (
        "unknown",
        12,
        True,
    )
    found = xv.valid(model, length=40)
    assert (len(found.witness.word), found.witness.value < 0) == (36, True)
    assert xv.check(found.certificate).claim == "not-valid"
    rejected(found.certificate, "may rightly differ", runs=[[["-", "H"]]])


def test_a_valid_model_with_negative_weights():
    """Two coins in another basis. Their beliefs never end, so only z3 can find the ordinary model."""
    rows = [(0, "-", "H", 0, "1/4"), (0, "-", "H", 1, "1/4"), (0, "-", "T", 0, "3/4"), (0, "-", "T", 1, "-1/4")]
    model = xv.GeneralisedTransducer([*rows, (1, "-", "H", 1, "3/4"), (1, "-", "T", 1, "1/4")], 0)
    decision = xv.valid(model)
    assert decision.model.probability([("-", "H")] * 2) == Fraction(5, 16)
    assert xv.check(decision.certificate, model).claim == "valid"
    with pytest.raises(xv.InvalidCertificateError, match="not about the format"):
        xv.check(xv.equivalent(model, model).certificate | {"claim": "valid"})


def test_validity_with_parameters():
    assert xv.check(xv.valid(two_coins("p", "9/10", [2, -1])).certificate).claim == "not-valid"
    assert not 0 <= xv.valid(two_coins("p", "p", [2, -1])).witness.point["p"] <= 1
    square = "p**2/(1 + p**2)"
    assert xv.valid(two_coins(square, square, [2, -1])).verdict is xv.Verdict.UNKNOWN
    rows = [(0, "-", "H", 0, "p"), (0, "-", "T", 0, "1 - p")]
    assert xv.valid(xv.GeneralisedTransducer(rows, 0, assume="p >= 0")).witness.point["p"] > 1
    assert xv.check(xv.valid(xv.GeneralisedTransducer(rows, 0, assume="p = 1/2")).certificate)
    assert xv.check(xv.valid(zoo.tiger("h")).certificate)


def test_the_largest_fooling_set_among_the_options_is_found():
    def fit(pairs):
        return all(h.isdisjoint(u) or g.isdisjoint(t) for (h, t), (g, u) in itertools.combinations(pairs, 2))

    rng, sizes = random.Random(0), set()
    for _ in range(40):
        options = [
            [tuple(frozenset([state, *rng.sample(range(5), 2)]) for _ in "ht") for _ in range(2)] for state in range(5)
        ]
        choices = (list(filter(None, pairs)) for pairs in itertools.product(*([None, *own] for own in options)))
        found = _most_that_fit(options, 0, Work(10**6))
        assert fit(found)
        assert len(found) == max(map(len, filter(fit, choices)))
        sizes.add(len(found))
    assert len(sizes) > 1
