from collections import Counter
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactvat as xv
from exactvat import zoo
from tests import oracle
from tests.strategies import documents


def histories(document, outputs=("0", "1", None)):
    return st.lists(st.tuples(st.sampled_from(document["actions"]), st.sampled_from(outputs)), max_size=4)


def paths(document, history):
    """The probability of each path of states together with the recorded outputs."""
    found = Counter()
    for (states, outputs), p in oracle.runs(document, [action for action, _ in history]).items():
        if all(y in (None, z) for (_, y), z in zip(history, outputs, strict=True)):
            found[states] += p
    return found


def law(weights, key):
    sums = Counter()
    for states, p in weights.items():
        sums[key(states)] += p / sum(weights.values())
    return dict(sums)


@given(documents(max_states=3), st.data())
def test_retrodiction_against_all_paths(document, data):
    model, history = xv.from_document(document), data.draw(histories(document))
    end = data.draw(st.none() | st.lists(st.sampled_from(model.states), min_size=1))
    weights = {states: p for states, p in paths(document, history).items() if end is None or states[-1] in end}
    if not weights:
        with pytest.raises(xv.ImpossibleHistoryError, match="impossible history"):
            xv.retrodict(model, history, end=end)
        return
    result, posterior = xv.retrodict(model, history, end=end, paths=4), law(weights, tuple)
    assert result.probability == sum(weights.values())
    assert list(result.posteriors) == [law(weights, lambda states, t=t: states[t]) for t in range(len(history) + 1)]
    assert [path.probability for path in result.paths] == sorted(posterior.values(), reverse=True)[:4]
    assert all(posterior[path.states] == path.probability for path in result.paths)
    assert len(set(result.paths)) == len(result.paths) and str(result)


@given(documents(max_states=3), st.integers(0, 4), st.integers(0, 9))
def test_filtering_and_the_matrix_against_all_paths(document, length, seed):
    model = xv.from_document(document)
    history = model.sample(steps=length, seed=seed)
    prefixes = [paths(document, history[:t]) for t in range(length + 1)]
    assert xv.predictive_beliefs(model, history) == [law(weights, lambda s: s[-1]) for weights in prefixes]
    assert xv.postdictive_beliefs(model, history) == [law(weights, lambda s: s[-2]) for weights in prefixes[1:]]
    forwards = xv.mixed_state_matrix(model, history)
    assert forwards.joint == law(prefixes[-1], lambda states: (states[0], states[-1]))
    assert [forwards.retrodictive, forwards.predictive] == [xv.smoothed_beliefs(model, history)[t] for t in (0, -1)]
    if history:
        later = xv.mixed_state_matrix(model, history[1:], prior=xv.predictive_beliefs(model, history)[1])
        assert later.prepended(*history[0], prior=model.initial).joint == forwards.joint


def test_an_impossible_step_is_named():
    with pytest.raises(xv.ImpossibleHistoryError, match="in step 3, action '-' cannot give output '0' after -:1 -:0"):
        xv.predictive_beliefs(zoo.golden_mean(), [("-", y) for y in "100"])


def test_with_parameters():
    h = sympy.Symbol("h")
    result = xv.retrodict(zoo.tiger(h), [("listen", "hearL")] * 2)
    assert sympy.simplify(result.posteriors[0]["L"] - h**2 / (h**2 + (1 - h) ** 2)) == 0
    assert result.paths == ()


def test_a_long_history():
    history = zoo.golden_mean().sample(steps=3000, seed=1)
    assert [path.probability for path in xv.retrodict(zoo.golden_mean(), history).paths] == [Fraction(1)]
