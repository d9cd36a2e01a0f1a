"""Equivalence through a horizon, and the three answers for a world that is too large to list."""

import pickle
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactvat as xv
from benchmarks import families
from exactvat.model import transducer
from tests import oracle, strategies

LOW_LIMIT = 300_000


@pytest.fixture(autouse=True)
def list_little_at_once(monkeypatch):
    monkeypatch.setattr(transducer, "LISTED_AT_ONCE", 2_000)


def with_a_counter(document):
    """The same interface, with infinitely many states."""
    rows = families.kernel(document)

    def step(state, action):
        return {(y, (target, state[1] + 1)): p for (y, target), p in rows[state[0], action].items()}

    start = {(state, 0): p for state, p in document["initial"].items()}
    return xv.Transducer.from_function(step, start, document["actions"])


def counter(alarm=None, odds="1/2", **options):
    def step(count, action):
        if action == "read":
            return {("alarm" if count == alarm else count % 3, count): 1}
        return {("ok", count + 1): odds, ("lost", count): f"1 - {odds}"}

    return xv.Transducer.from_function(step, 0, ["add", "read"], **options)


def modulo_three():
    rows = [(n, "read", n, n, 1) for n in range(3)]
    rows += [(n, "add", y, (n + (y == "ok")) % 3, "1/2") for n in range(3) for y in ("ok", "lost")]
    return xv.Transducer(rows, 0)


def assert_right_through(decision, documents, horizon):
    shortest = oracle.shortest_difference(*documents)
    if shortest is None or shortest > horizon:
        assert decision.checked_length == horizon
        assert xv.check(decision.certificate).claim == "equivalent-through"
        return
    witness = decision.witness
    assert shortest <= len(witness.word) <= horizon
    assert len(witness.word) == shortest or not witness.shortest
    assert [witness.left, witness.right] == [oracle.probability(x, witness.word) for x in documents]
    assert witness.left != witness.right
    assert xv.check(decision.certificate).claim.startswith("not-equivalent")


@given(strategies.pairs(), st.integers(0, 4))
def test_listed_models_through_a_horizon(documents, horizon):
    assert_right_through(xv.equivalent(*map(xv.from_document, documents), horizon=horizon), documents, horizon)


@settings(max_examples=60)
@given(strategies.pairs(), st.integers(0, 5), st.sampled_from([with_a_counter, xv.from_document]))
def test_infinite_worlds_through_a_horizon(documents, horizon, other):
    decision = xv.equivalent(with_a_counter(documents[0]), other(documents[1]), horizon=horizon)
    assert_right_through(decision, documents, horizon)


@settings(max_examples=30)
@given(strategies.pairs(), st.sampled_from([1, 3_000, 30_000]))
def test_infinite_worlds_are_never_called_equivalent_for_ever(documents, limit):
    decision = xv.equivalent(*map(with_a_counter, documents), limit=limit)
    assert decision.verdict is not xv.Verdict.HOLDS
    if decision.witness:
        assert_right_through(decision, documents, len(decision.witness.word))
    else:
        assert_right_through(decision, documents, decision.checked_length)


def test_unknown_comes_with_what_was_proved():
    decision = xv.equivalent(counter(), modulo_three(), limit=LOW_LIMIT)
    with pytest.raises(xv.UndecidedError, match="the states do not close"):
        bool(decision)
    assert decision.checked_length > 10
    assert f"at most {decision.checked_length} steps" in xv.check(decision.certificate).statement
    assert f"horizon={decision.checked_length}" in str(decision)
    assert pickle.loads(pickle.dumps(decision)).checked_length == decision.checked_length


def test_a_far_difference_has_a_witness_with_only_the_rows_that_it_needs():
    decision = xv.equivalent(counter(alarm=40), counter())
    assert decision.witness.word[:-1] == (("add", "ok"),) * 40
    assert decision.witness.shortest
    assert {decision.witness.left, decision.witness.right} == {0, Fraction(1, 2**40)}
    assert xv.check(decision.certificate).claim == "not-equivalent"
    assert all(len(model.states) <= 42 for model in decision.subject.models)


@pytest.mark.parametrize("horizon, holds", [(40, True), (41, False)])
def test_the_horizon_is_exact(horizon, holds):
    assert bool(xv.equivalent(counter(alarm=40), counter(), horizon=horizon)) is holds


def test_long_histories_find_what_breadth_first_cannot_reach():
    def logging(full):
        return xv.Transducer.from_function(lambda log, key: {(len(log) == full, (*log, key)): 1}, (), list("abcd"))

    decision = xv.equivalent(logging(25), logging(26))
    assert len(decision.witness.word) == 26
    assert not decision.witness.shortest
    assert xv.check(decision.certificate).claim == "not-equivalent"


def test_earlier_questions_leave_no_trace_in_a_certificate():
    fresh, used = (counter(), counter(odds="1/2")), (counter(), counter())
    xv.equivalent(*used, limit=LOW_LIMIT)
    assert xv.equivalent(*used, horizon=7).certificate == xv.equivalent(*fresh, horizon=7).certificate


def test_an_unlisted_world_against_a_table():
    table = xv.InterfaceTable.of(modulo_three(), horizon=3)
    assert xv.equivalent(counter(alarm=4), table).checked_length == 4
    assert len(xv.equivalent(counter(alarm=3), table).witness.word) == 4


@pytest.mark.parametrize("model", [counter, modulo_three])
def test_a_table_cannot_answer_for_more_steps_than_it_has(model):
    decision = xv.equivalent(model(), xv.InterfaceTable.of(modulo_three(), horizon=3), horizon=10)
    assert (decision.verdict, decision.checked_length) == (xv.Verdict.UNKNOWN, 4)
    assert decision.reason == "a table ends after 4 steps"
    assert "within 10 steps" in str(decision)


def test_an_unlisted_world_against_a_generalised_model():
    smallest = xv.minimal_linear(modulo_three()).model
    assert xv.equivalent(counter(), smallest, horizon=30)
    assert len(xv.equivalent(counter(alarm=20), smallest).witness.word) == 21


def test_an_unlisted_world_with_a_parameter():
    assert xv.equivalent(counter(odds="p"), counter(odds="p", alarm=9), horizon=9)
    witness = xv.equivalent(counter(odds="p"), counter(odds="p", alarm=9)).witness
    assert abs(witness.left - witness.right) == witness.point["p"] ** 9 > 0


def test_an_unlisted_world_with_other_names():
    shouting = xv.Transducer.from_function(lambda n, a: {("TICK", n + 1): 1}, 0, ["a"])
    quiet = xv.Transducer.from_function(lambda n, a: {("tick" if n < 60 else "tock", n + 1): 1}, 0, ["a"])
    assert xv.equivalent(quiet, shouting, rename={"TICK": "tick"}, horizon=60)
    assert len(xv.equivalent(quiet, shouting, rename={"TICK": "tick"}).witness.word) == 61


def test_distance_and_safety_explore_only_their_horizon():
    assert xv.distance(counter(alarm=3), counter(), horizon=4).upper == Fraction(1, 8)
    assert xv.safety(counter(alarm=3), avoid=["alarm"], horizon=4).upper == Fraction(1, 8)
