import copy
import pickle
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from exactvat import InputError, Rewarded, Transducer, equivalent, from_document, load, quotient, save, to_document, zoo
from tests import oracle
from tests.strategies import documents


def coin(heads, tails, **keywords):
    return Transducer([("s", "flip", "heads", "s", heads), ("s", "flip", "tails", "s", tails)], "s", **keywords)


@given(documents(), st.data())
def test_word_probabilities(document, data):
    word = data.draw(st.lists(st.tuples(st.sampled_from(document["actions"]), st.sampled_from("01")), max_size=5))
    assert from_document(document).probability(word) == oracle.probability(document, word)


@pytest.mark.parametrize(
    ("heads", "tails", "exact"),
    [
        (0.1, 0.9, "1/10"),
        (1 / 3, 2 / 3, "1/3"),
        (1 - 0.85, 0.85, "3/20"),
        (np.float32(0.1), np.float32(0.9), "1/10"),
        (np.float32(1 / 3), np.float32(2 / 3), "1/3"),
        (0.333333, 0.666666, "1/3"),
        (1e-30, 1 - Fraction(1, 10**30), "1e-30"),
        (Decimal("0.25"), "3/4", "1/4"),
        (sympy.Rational(1, 7), Fraction(6, 7), "1/7"),
        (np.int64(1), 0, "1"),
    ],
)
def test_python_numbers_become_exact(heads, tails, exact):
    assert coin(heads, tails).probability([("flip", "heads")]) == Fraction(exact)


def test_repairs_of_floats_are_reported_with_the_verdict():
    assert "after repairs of at most 6.7e-7" in str(equivalent(coin(0.333333, 0.666666), coin("1/3", "2/3")))


@pytest.mark.parametrize(
    ("heads", "tails", "message"),
    [
        (0.5, 0.6, r"state 's', action 'flip': probabilities sum to 11/10 \(1.1\)"),
        ("0.333333", "0.666666", "sum to 999999/1000000"),
        (-0.5, 1.5, "'-0.5' is negative"),
        (float("nan"), 1, "nan is not a finite number"),
        (None, 1, "None is not a number"),
        (sympy.sqrt(2) / 2, 1 - sympy.sqrt(2) / 2, "not a ratio of polynomials"),
        ("p", "q", "sum to p \\+ q"),
    ],
)
def test_bad_probabilities(heads, tails, message):
    with pytest.raises(InputError, match=message):
        coin(heads, tails)


@pytest.mark.parametrize(
    ("transitions", "message"),
    [
        ([("s", "a", "y", "t", 1)], "state 't', action 'a': no transitions"),
        ([("s", "a", "y", "s", 1), ("t", "b", "y", "t", 1)], "state 's', action 'b': no transitions"),
        ([("s", "a", 1, "s", "1/2"), ("s", "a", "1", "s", "1/2")], "two outputs are named '1'"),
        ([("s", "a", 1, "s", 1), ("s", "b", True, "s", 1)], "the outputs 1 and True are equal but have two names"),
        ([("s", "a", "y", 1)], r"transitions\[0\]: expected"),
        ([], "at least one action"),
    ],
)
def test_bad_shapes(transitions, message):
    with pytest.raises(InputError, match=message):
        Transducer(transitions, "s")


def test_a_step_function_with_tuples_for_states():
    def step(cell, action):
        x, y = cell
        return (
            {(Rewarded("wall", -1), cell): 1}
            if x == 2
            else {("ok", (x + 1, y)): 0.75, ("ok", (0, 9)): 0, ("ok", cell): 0.25}
        )

    model = Transducer.from_function(step, (0, 0), ["go"])
    assert model.states == ("(0, 0)", "(1, 0)", "(2, 0)")
    assert model.probability([("go", "ok"), ("go", "ok"), ("go", Rewarded("wall", "-1.0"))]) == Fraction(9, 16)
    with pytest.raises(InputError, match="Rewarded"):
        model.probability([("go", "wall|-1")])


def test_a_step_function_that_never_ends_or_returns_another_shape():
    with pytest.raises(InputError, match="more than 50 states"):
        Transducer.from_function(lambda n, _: {("tick", n + 1): 1}, 0, ["wait"], max_states=50)
    with pytest.raises(InputError, match=r"state '0', action 'wait': step returned \{1: 1\}"):
        Transducer.from_function(lambda n, _: {n + 1: 1}, 0, ["wait"])


def test_arrays_have_beliefs_as_rows():
    tiger = zoo.tiger()
    array, start = tiger.to_array(), np.array([Fraction(1, 2)] * 2)
    assert (start @ array[0, 0] @ array[0, 0]).sum() == tiger.probability([("listen", "hearL")] * 2)
    names = {"states": tiger.states, "actions": tiger.actions, "outputs": tiger.outputs}
    assert Transducer.from_array(array, start, **names) == tiger
    assert Transducer.from_array(array.astype(np.float32), [0.5, 0.5], **names) == tiger
    assert zoo.delay().to_array()[1, 0, 0, 1] == 1


def test_arguments_of_the_wrong_shape_are_not_guessed_at():
    with pytest.raises(InputError, match="not a mapping"):
        Transducer.from_array(np.ones((1, 2, 2, 2)) / 4, {0: 1, 1: 0})
    with pytest.raises(InputError, match="not the text 'go'"):
        Transducer.from_function(lambda state, _: {("y", state): 1}, 0, "go")
    with pytest.raises(TypeError, match=r"exactvat\.load"):
        quotient("tiger.pomdp")


def test_sampling_is_seeded_and_follows_the_law():
    model = zoo.golden_mean("3/4")
    assert model.sample(steps=50, seed=1) == model.sample(steps=50, seed=1) != model.sample(steps=50, seed=2)
    counts = Counter(model.sample(steps=2, seed=seed) for seed in range(2000))
    assert len(counts) == 3
    assert all(abs(count / 2000 - model.probability(word)) < 0.04 for word, count in counts.items())


def test_a_policy_sees_the_history():
    def negate(history):
        return 1 - int(history[-1][1]) if history else 1

    assert "".join(output for _, output in zoo.delay().sample(negate, 6, seed=0)) == "011001"


@given(st.lists(st.text(st.characters(), max_size=4), min_size=2, max_size=2, unique=True), st.fractions())
def test_any_names_survive_a_file(names, reward):
    first, second = names
    rows = [(s, second, y, first, "1/2") for s in names for y in (f"{first}|{reward}", Rewarded(first, reward))]
    save(model := Transducer(rows, second, name=first), "model.json")
    assert load("model.json") == model


def test_a_bar_in_a_name_is_no_reward():
    named, paid = (Transducer([("s", "a", output, "s", 1)], "s") for output in ("x|1", Rewarded("x", 1)))
    assert not equivalent(named, paid)
    assert named.without_rewards().outputs == ("x|1",)
    assert to_document(paid)["outputs"] == [["x", "1"]]


def test_models_are_immutable_values():
    model = zoo.gridworld(2, "p")
    with pytest.raises(AttributeError):
        model.states = ()
    assert pickle.loads(pickle.dumps(model)) == copy.deepcopy(model) == model != zoo.gridworld(2, "q")
    assert len({model, zoo.gridworld(2, "p")}) == 1


def test_a_failed_save_leaves_the_old_file(monkeypatch):
    def interrupted(document):
        yield "{"
        raise KeyboardInterrupt

    save(zoo.tiger(), "model.json")
    monkeypatch.setattr("exactvat.sources.saving.json_text", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(zoo.even(), "model.json")
    assert load("model.json") == zoo.tiger()
    assert [path.name for path in Path().iterdir()] == ["model.json"]
