"""Ranks, beliefs and ε-transducers against brute force."""

from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import exactvat as xv
from benchmarks import families
from exactvat import zoo
from exactvat.exact.linear import spans
from exactvat.theory.inference.infinite_beliefs import PumpSearch
from tests import oracle
from tests.conftest import CASES
from tests.strategies import documents, drawn_early, generalised
from tests.theory.test_against_oracle import luck, route  # noqa: F401

SMALL = documents(max_states=3)
FADING = xv.Transducer([("A", "-", "0", "A", "1/2"), ("A", "-", "0", "B", "1/2"), ("B", "-", "0", "B", 1)], "A")
"""Its belief changes for ever, and its future never does."""
REDUNDANT = st.builds(families.blend, documents(max_states=2), st.just(2), st.integers(0, 9))


@pytest.mark.usefixtures("luck", "route")
@given(SMALL | REDUNDANT | generalised())
def test_rank_and_canonical_dimension(document):
    model, rank = xv.from_document(document), oracle.hankel_rank(document)
    dimension = xv.canonical_dimension(model)
    assert dimension.dimension == oracle.rank(oracle.futures(document))
    assert xv.check(dimension.certificate).claim == "canonical-dimension"
    if not rank:
        with pytest.raises(xv.InputError, match="rank is 0"):
            xv.minimal_linear(model)
        return
    minimal = xv.minimal_linear(model)
    minor = [
        [oracle.value(document, history + test) for test in minimal.core_tests] for history in minimal.core_histories
    ]
    assert minimal.rank == rank == oracle.rank(minor) == len(minor)
    assert set(minimal.model.final.values()) == {1}
    assert xv.check(minimal.certificate).claim == "minimal"


@pytest.mark.parametrize(("digits", "closures"), [(1, [True]), (8, [True]), (60, [False])])
def test_two_primes_get_their_turn_before_a_long_exact_closure(monkeypatch, digits, closures):
    """The third state is a mixture of the others, with a share that takes one prime, two or many to recognise."""
    share, seeded, close = Fraction(1, 10**digits + 1), [], spans.close
    heads = Fraction(1, 2), Fraction(1, 3)
    rows = [(s, "-", y, s, x) for s, p in enumerate(heads) for y, x in (("H", p), ("T", 1 - p))]
    rows += [(2, a, y, t, x * (share, 1 - share)[s]) for s, a, y, t, x in rows]
    monkeypatch.setattr(spans, "PASSES", 0)
    monkeypatch.setattr(spans, "exact_allowance", lambda graph, work: work.left)
    monkeypatch.setattr(spans, "close", lambda *given: (close(*given), seeded.append(bool(given[2])))[0])
    dimension = xv.canonical_dimension(xv.Transducer(rows, 2))
    assert (dimension.dimension, seeded) == (2, closures)
    assert xv.check(dimension.certificate)


@given(SMALL)
def test_the_minimal_model_is_quasi_stochastic(document):
    minimal, sums = xv.minimal_linear(xv.from_document(drawn_early(document))), Counter()
    for state, action, _, _, weight in minimal.model.transitions:
        sums[state, action] += weight
    assert minimal.rank == oracle.hankel_rank(document)
    assert list(sums.values()) == [1] * (minimal.rank * len(document["actions"]))
    assert sum(minimal.model.initial.values()) == 1


def test_beliefs_and_epsilon_states():
    seen = Counter()

    @example(xv.to_document(zoo.even()))
    @example(xv.to_document(FADING))
    @example(xv.to_document(xv.load(CASES / "sns.json")))
    @given(SMALL | REDUNDANT)
    def run(document):
        model, most = xv.from_document(document), 40
        laws, columns = oracle.beliefs(document, most), oracle.futures(document)
        futures = {
            tuple(sum(law.get(s, 0) * x for s, x in zip(document["states"], column, strict=True)) for column in columns)
            for law in laws
        }
        beliefs, epsilon = xv.belief_transducer(model, max_states=500), xv.epsilon_transducer(model, max_states=500)
        if len(laws) <= most:
            assert [beliefs.belief(state) for state in beliefs.model.states] == laws
            assert epsilon.states == len(futures)
        else:
            assert beliefs.states == "infinite"
            assert epsilon.states == "infinite" or epsilon.states >= len(futures)
        for result, claim in ((beliefs, "beliefs"), (epsilon, "epsilon")):
            assert xv.check(result.certificate).claim == "infinite-" * (result.states == "infinite") + claim
        seen[beliefs.outcome, epsilon.outcome] += 1

    run()
    assert set(seen) == {("finite", "finite"), ("infinite", "finite"), ("infinite", "infinite")}


@pytest.fixture
def only_returns(monkeypatch):
    """As when histories are too long for each of their cuts to be tried."""
    monkeypatch.setattr(PumpSearch, "attempt", lambda *arguments: None)


@pytest.mark.usefixtures("only_returns")
@pytest.mark.parametrize("question", [xv.belief_transducer, xv.epsilon_transducer])
def test_a_long_loop_is_found_where_the_possible_states_return(question):
    """After three steps, a ring of forty that is left unseen with one chance in two at each turn."""
    rows = [(i, "-", "0", i + 1, 1) for i in range(-3, 39)] + [(39, "-", "0", t, "1/2") for t in (0, "out")]
    rows += [("out", "-", "0", "out", 1), *((s, "ask", str(s == "out"), "out", 1) for s in [*range(-3, 40), "out"])]
    result = question(xv.Transducer(rows, -3))
    assert (result.states, len(result.witness.loop)) == ("infinite", 40)
    assert xv.check(result.certificate)


@pytest.mark.usefixtures("only_returns")
def test_a_belief_that_returns_to_the_same_states_is_not_pumped_if_it_cycles():
    rows = [(i, "-", "0", (i + 1) % 9, 1) for i in range(9)]
    assert xv.belief_transducer(xv.Transducer(rows, {i: Fraction(i + 1, 45) for i in range(9)})).states == 9


def test_a_belief_that_only_cycles_is_not_pumped():
    """Cycles of lengths 2, 3 and 5 under one output: thirty beliefs, each repeat different from the last."""
    rows = [((k, i), "-", "0", (k, (i + 1) % k), 1) for k in (2, 3, 5) for i in range(k)]
    model = xv.Transducer(rows, {(k, 0): Fraction(1, 3) for k in (2, 3, 5)})
    assert (xv.belief_transducer(model).states, xv.epsilon_transducer(model).states) == (30, 1)


def test_limits_are_unknown():
    for limits, remedy in (({"max_states": 5}, "max_states="), ({"limit": 1000}, "limit=")):
        result = xv.epsilon_transducer(zoo.deck(), **limits)
        assert (result.outcome, result.states, result.model, remedy in str(result)) == ("unknown", None, None, True)
        with pytest.raises(xv.UndecidedError):
            _ = result.certificate
    with pytest.raises(xv.UndecidedError, match="limit="):
        xv.minimal_linear(zoo.gridworld_early_slip(), limit=10)


@pytest.mark.parametrize(("red", "black", "orders"), [(1, 2, 3), (2, 2, 6), (3, 2, 10)])
def test_the_deck_formulas(red, black, orders):
    deck = zoo.deck(red, black)
    assert (xv.minimal_linear(deck).rank, xv.epsilon_transducer(deck).states) == (orders, 2 * orders - 1)


def test_beliefs_to_a_depth():
    beliefs = xv.beliefs_to_depth(zoo.mess3(), 4)
    assert (len(beliefs), beliefs.depths[-1], len(beliefs.history(-1))) == (121, 4, 4)
    assert beliefs[-1] == xv.predictive_beliefs(zoo.mess3(), beliefs.history(-1))[-1]
    assert len(xv.beliefs_to_depth(zoo.deck(), 10**9)) == 11


def test_with_parameters():
    early = zoo.gridworld_early_slip(2, "p")
    results = (
        xv.minimal_linear(early),
        xv.canonical_dimension(early),
        xv.epsilon_transducer(early),
        xv.belief_transducer(early),
    )
    assert (results[0].rank, results[2].states) == (3, 3)
    assert [xv.check(result.certificate).claim for result in results] == [
        "minimal",
        "canonical-dimension",
        "epsilon",
        "beliefs",
    ]
    assert xv.check(xv.epsilon_transducer(zoo.tiger("(1 + h)/2")).certificate).claim == "infinite-epsilon"
    assert xv.epsilon_transducer(zoo.tiger("h")).states == "infinite"  # though not at the first point tried, 1/2
