from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import exactvat as xv
from benchmarks import families
from exactvat import zoo
from exactvat.exact.linear import dense
from tests import oracle
from tests.strategies import STILL, deterministic, documents, generalised, tables

MINDS_BOTH = deterministic("Aa0A Ab1B Ba1A Bb0B")
"""Its output depends on this action and on the last."""
GENERALISED = {"format": "exactvat.generalised/1"}


def checked(decision):
    assert xv.check(decision.certificate).claim == "not-" * (not decision) + decision.claim
    assert str(decision)
    return bool(decision)


@pytest.mark.parametrize("reading", ["input_moore", "reversed"])
def test_transducers(reading):
    seen = set()

    @example(STILL)
    @example(MINDS_BOTH)
    @given(documents(max_states=2, actions="ab"))
    def run(document):
        model = xv.from_document(document)
        truth = all(oracle.ignores(lambda w: oracle.value(document, w), document, n, reading) for n in (1, 2, 3))
        assert checked(xv.anticipation_free(model))
        decision = xv.anticipation_free(model, **{reading: True})
        assert checked(decision) == truth
        if witness := decision.witness:
            assert (witness.left, witness.right) == (
                model.probability(witness.left_word),
                model.probability(witness.right_word),
            )
        seen.add(truth)

    run()
    assert seen == {True, False}


@pytest.mark.parametrize("reading", ["process", "lookahead", "input_moore", "reversed"])
def test_generalised_transducers(reading):
    seen = set()

    @example(STILL | GENERALISED | {"final": {"A": "1"}})
    @example(MINDS_BOTH | GENERALISED | {"final": {"A": "1", "B": "2"}})
    @given(generalised())
    def run(document):
        def value(word):
            return oracle.value(document, word)

        truth = all(value([(a, None) for a in actions]) == 1 for actions in oracle.words("ab", 3))
        truth = truth and all(oracle.ignores(value, document, n, reading) for n in (1, 2, 3))
        if reading == "process":
            truth = truth and all(
                value(w) == value((*w, (a, None))) for w in oracle.words(oracle.letters(document), 2) for a in "ab"
            )
        flags = {} if reading == "process" else {reading: True}
        assert checked(xv.anticipation_free(xv.from_document(document), **flags)) == truth
        seen.add(truth)

    run()
    assert seen == {True, False}


def test_look_ahead_that_is_not_consistent():
    """The last output of each table is 1 and the others are 0, whatever the actions."""
    rows = [("s", a, y, t, 1) for a in "ab" for y, t in (("0", "s"), ("1", "end"))]
    model = xv.GeneralisedTransducer(rows, {"s": 1, "empty": 1}, {"end": 1, "empty": 1})
    assert checked(xv.anticipation_free(model, lookahead=True))
    assert not checked(xv.anticipation_free(model))


REVEALED = xv.Transducer(
    [
        *[("A", "a", y, t, "1/2") for y, t in ("0A", "1B")],
        *[("A", "b", y, t, "1/2") for y, t in ("0A", "1B")],
        ("B", "a", "0", "A", 1),
        ("B", "b", "0", "B", 1),
    ],
    "A",
)
"""To end in A after the action b, a run must have been in A before it."""


def test_post_selection():
    seen = set()

    @example(STILL, slice(None))
    @example(xv.to_document(REVEALED), slice(1))
    @given(documents(max_states=2, actions="ab"), st.sampled_from([slice(None), slice(1), slice(-1, None)]))
    def run(document, which):
        ends = sorted(oracle.reachable(document))[which]
        selected = document | GENERALISED | {"final": dict.fromkeys(ends, "1")}

        def given_the_end(word):
            whole = oracle.value(selected, [(a, None) for a, _ in word])
            return oracle.value(selected, word) / whole if whole else None

        decision = xv.anticipation_free(xv.from_document(document), post_selected=ends)
        assert checked(xv.anticipation_free(xv.from_document(selected), post_selected=True)) == checked(decision)
        if witness := decision.witness:
            assert (
                given_the_end(witness.left_word) == witness.left != witness.right == given_the_end(witness.right_word)
            )
        else:
            assert all(oracle.ignores(given_the_end, document, n, "forward") for n in (2, 3))
        seen.add(bool(decision))

    run()
    assert seen == {True, False}


@pytest.mark.parametrize("reading", ["process", "input_moore", "reversed"])
def test_tables(reading):
    seen = set()

    @example({actions: {("0", "0"): 1} for actions in product("ab", repeat=2)})
    @example({actions: {("01"[actions[0] == actions[1]],) * 2: 1} for actions in product("ab", repeat=2)})
    @given(tables())
    def run(laws):
        def probability(word):
            law = laws[tuple(a for a, _ in word)]
            return sum(p for ys, p in law.items() if all(y in (None, z) for (_, y), z in zip(word, ys, strict=True)))

        truth = oracle.ignores(probability, {"actions": "ab", "outputs": "01"}, len(next(iter(laws))), reading)
        decision = xv.anticipation_free(xv.InterfaceTable(laws), **({} if reading == "process" else {reading: True}))
        assert checked(decision) == truth
        if witness := decision.witness:
            assert probability(witness.left_word) == witness.left != witness.right == probability(witness.right_word)
        seen.add(truth)

    run()
    assert seen == {True, False}


@given(tables())
def test_a_table_has_its_two_transducers_unless_it_anticipates(laws):
    table = xv.InterfaceTable(laws)
    if not xv.anticipation_free(table):
        for build in (xv.history_transducer, xv.prophet_transducer):
            with pytest.raises(xv.InputError, match="anticipates"):
                build(table)
        return
    history = xv.history_transducer(table)
    assert xv.classify(history).observable
    assert xv.InterfaceTable.of(history, table.horizon).entries == table.entries
    assert xv.check(xv.equivalent(table, history).certificate).claim == "equivalent-through"
    if table.horizon < 2:
        prophet = xv.prophet_transducer(table)
        assert {p for *_, p in prophet.transitions} == {1}
        assert xv.equivalent(prophet, history)


def test_a_prophet_has_a_limit():
    with pytest.raises(xv.UndecidedError, match="max_states="):
        xv.prophet_transducer(xv.InterfaceTable.of(zoo.tiger(), 3))


@given(tables(), tables() | documents(max_states=2, actions="ab") | generalised())
def test_equivalence_across_kinds(laws, other):
    table = xv.InterfaceTable(laws)
    model = xv.from_document(other) if "format" in other else xv.InterfaceTable(other)
    longer = max(table, model, key=lambda m: getattr(m, "horizon", -1))
    length = 1 + min(table.horizon, getattr(model, "horizon", 9))
    if longer.horizon >= length and not xv.anticipation_free(longer):
        with pytest.raises(xv.InputError, match="anticipates"):
            xv.equivalent(table, model)
        return
    differing = [
        w for w in oracle.words(list(product("ab", "01")), length) if table.probability(w) != model.probability(w)
    ]
    decision = xv.equivalent(table, model)
    assert checked(decision) == (not differing)
    assert decision or len(decision.witness.word) == len(differing[0])


@given(generalised(), generalised() | documents(max_states=2, actions="ab"))
def test_equivalence_of_generalised_transducers(left, right):
    words = oracle.words(list(product("ab", "01")), 3)
    differing = [word for word in words if oracle.value(left, word) != oracle.value(right, word)]
    decision = xv.equivalent(xv.from_document(left), xv.from_document(right))
    assert checked(decision) == (not differing)
    assert decision or len(decision.witness.word) == len(differing[0])


@given(tables().map(xv.InterfaceTable) | generalised().map(xv.from_document))
def test_each_kind_survives_a_file(model):
    xv.save(model, "model.json")
    assert xv.load("model.json") == model


def test_a_table_with_rewards_parameters_and_other_names():
    table = xv.InterfaceTable.of(zoo.gridworld(2, "p"), 1)
    assert checked(xv.equivalent(table, zoo.gridworld_early_slip(2, "p")))
    assert (
        table.substitute({"p": "1/5"}).without_rewards().entries
        == xv.InterfaceTable.of(zoo.gridworld(2, "1/5").without_rewards(), 1).entries
    )
    assert checked(xv.equivalent(table.renamed({"north": "away"}, {}), table, rename={"away": "north"}))
    assert checked(xv.equivalent(table.restricted(["south", "west"]), table, shared_actions=True))


@pytest.mark.parametrize(
    ("laws", "message"),
    [
        ({"a": {"0": 1}, "b": {"0": "1/2"}}, r"actions \('b',\): probabilities sum to 1/2"),
        ({"ab": {"00": 1}}, r"actions \('a', 'a'\): probabilities sum to 0"),
        ({"a": {"00": 1}}, "one length"),
        ({"a": {"0": 2, "1": -1}}, "negative"),
    ],
)
def test_bad_tables(laws, message):
    with pytest.raises(xv.InputError, match=message):
        xv.InterfaceTable(laws)


@pytest.mark.parametrize("horizon", [0, 1, 3])
def test_the_table_of_a_dense_model(monkeypatch, horizon):
    """Its vectors go through matrices, in several batches."""
    monkeypatch.setattr(dense, "BATCH", 12)
    monkeypatch.setattr(dense, "TERMS_PER_ENTRY", 1)
    document = families.mixing(6, 0)
    words = product(oracle.letters(document), repeat=horizon + 1)
    expected = {word: p for word in words if (p := oracle.value(document, word))}
    assert xv.InterfaceTable.of(xv.from_document(document), horizon).entries == expected


def test_the_limit_on_a_table_counts_exactly_its_entries(monkeypatch):
    """A path does not make an entry where signs cancel."""
    twins = [(s, "-", y, s, "1/2") for s in "AB" for y in "01"]
    cancelling = xv.GeneralisedTransducer([*twins, ("C", "-", "0", "C", 1)], {"A": 1, "B": -1, "C": 1})
    monkeypatch.setattr("exactvat.model.table.MAX_ENTRIES", 21)
    assert len(xv.InterfaceTable.of(zoo.golden_mean(), 5).entries) == 21
    assert len(xv.InterfaceTable.of(cancelling, 3).entries) == 1
    for model, horizon in (zoo.golden_mean(), 6), (zoo.golden_mean(), 10**30), (cancelling, 9):
        with pytest.raises(xv.InputError, match="more than 21 entries"):
            xv.InterfaceTable.of(model, horizon)


def test_questions_that_need_states_say_so():
    table = xv.InterfaceTable.of(zoo.even(), 1)
    for question in (xv.quotient, xv.reversible, xv.classify, xv.belief_transducer, lambda m: xv.bisimilar(m, m)):
        with pytest.raises(xv.InputError, match="needs an ordinary transducer, not this interface table"):
            question(table)


def test_post_selection_on_an_impossible_ending():
    with pytest.raises(xv.InputError, match="no run can end"):
        xv.anticipation_free(zoo.golden_mean(1), post_selected=["B"])


def test_time_varying_kernels():
    """Alternating outputs are memoryless only with a clock."""
    fair, zeros = [("s", "-", y, "s", "1/2") for y in "01"], [("s", "-", "0", "s", 1)]
    model = xv.time_varying([fair], [zeros, fair], "s")
    assert model.states == ("s@0", "s@1", "s@2")
    assert xv.time_varying([], [[*zeros, ("s", "-", "1", "never", "0/1")]], "s").states == ("s@0",)
    law = Counter({ys: model.probability(zip("----", ys, strict=True)) for ys in product("01", repeat=4)})
    assert +law == {(a, "0", b, "0"): Fraction(1, 4) for a, b in product("01", repeat=2)}
    assert xv.bisimilar(xv.time_varying([zoo.tiger()], [zoo.tiger()] * 2, zoo.tiger().initial), zoo.tiger())
    with pytest.raises(xv.InputError, match="state 't@1', action '-': no transitions"):
        xv.time_varying([[("s", "-", "0", "t", 1)]], [zeros], "s")
