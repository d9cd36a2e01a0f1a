import json
from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import exactvat as xv
from exactvat import zoo
from tests import oracle
from tests.conftest import ROOT
from tests.strategies import documents, nearly_reversible

MODELS = documents(max_states=3) | nearly_reversible()


def stored_model(name):
    return json.loads((ROOT / "tests" / "released" / "0.2.0" / "certificates" / f"{name}.json").read_text())["models"][
        0
    ]


def test_against_enumeration():
    seen = Counter()

    # Random models seldom need these methods.
    @example(stored_model("reversible-through.timed-ratios"), 6, False)
    @example(stored_model("one-kernel-reversible-through.shared-ratios"), 3, True)
    @example(stored_model("reversible.ratios"), None, False)
    @example(stored_model("reversible.action-agnostic"), None, False)
    @example(stored_model("reversible-through.timed-ratios"), 6, True)
    @given(MODELS, st.sampled_from([None, None, 0, 1, 2, 5]), st.booleans())
    def run(document, horizon, one_kernel):
        decision = xv.reversible(xv.from_document(document), horizon=horizon, one_kernel=one_kernel)
        assert decision.first_failure == oracle.first_irreversible_step(
            document, 8 if horizon is None else horizon, one_kernel
        )
        assert xv.check(decision.certificate).claim.startswith("not-") != bool(decision)
        seen[decision.certificate["proof"].get("method", "fails")] += 1
        if witness := decision.witness:
            for actions, stated in ((witness.left_actions, witness.left), (witness.right_actions, witness.right)):
                runs = oracle.runs(document, (*actions, witness.action))
                ends = [(states[-2], p) for (states, _), p in runs.items() if states[-1] == witness.state]
                assert sum(p for origin, p in ends if origin == witness.origin) == stated * sum(p for _, p in ends)
            assert witness.left != witness.right

    run()
    assert set(seen) >= {"fails", "ratios", "shared-ratios", "timed-ratios", "action-agnostic"}


def two_cycles(k, jump=True):
    """Cycles of lengths k and k + 1. Action 1 jumps from the end of the first to the start of the second."""
    rows = [((c, i), a, "-", (c, (i + 1) % (k + c)), 1) for c in (0, 1) for i in range(k + c) for a in (0, 1)]
    rows = [(s, a, y, (1, 0) if jump and (s, a) == ((0, k - 1), 1) else t, p) for s, a, y, t, p in rows]
    return xv.Transducer(rows, (0, 0))


@pytest.mark.parametrize(("k", "step"), [(2, 7), (3, 14), (4, 23), (5, 34)])
def test_the_first_failure_can_come_quadratically_late(k, step):
    model = two_cycles(k)
    assert xv.reversible(model).first_failure == xv.reversible(model, horizon=10**9).first_failure == step
    assert xv.check(xv.reversible(model, horizon=step - 1).certificate).claim == "reversible-through"


def test_a_model_that_needs_the_square():
    """Its moves depend on the action, and its reverse kernel on the time."""
    absorbing = [("A", "B", "1/2"), ("A", "A", "1/2"), ("B", "B", 1)]
    rows = [(f"{s}{bit}", a, "-", f"{t}{bit ^ a}", p) for s, t, p in absorbing for bit in (0, 1) for a in (0, 1)]
    model = xv.Transducer(rows, "A0")
    certificate = xv.reversible(model).certificate
    assert (certificate["proof"]["method"], xv.check(certificate).claim) == ("square", "reversible")
    assert xv.check(xv.reversible(model, horizon=10**9).certificate).claim == "reversible-through"
    assert not xv.reversible(model, one_kernel=True)


@given(MODELS, st.data())
def test_the_reverse_model_gives_the_true_posterior(document, data):
    model = xv.from_document(document)
    actions = data.draw(st.lists(st.sampled_from(model.actions), min_size=1, max_size=3))
    horizon = data.draw(st.sampled_from([None, len(actions) - 1]))
    if not xv.reversible(model, horizon=horizon, one_kernel=horizon is None):
        with pytest.raises(xv.InputError, match="fails at step"):
            xv.reverse(model, horizon=horizon)
        return
    runs = oracle.runs(document, actions)
    end = data.draw(st.sampled_from(sorted({states[-1] for states, _ in runs})))
    ending = {run: p for run, p in runs.items() if run[0][-1] == end}
    backwards = oracle.runs(xv.to_document(xv.reverse(model, horizon=horizon, end=end)), actions[::-1])
    unclocked = {
        (tuple(s.partition("@")[0] for s in states[::-1]), ys[::-1]): p for (states, ys), p in backwards.items()
    }
    assert unclocked == {run: p / sum(ending.values()) for run, p in ending.items()}
    sample = xv.run_backwards(model, actions, end, seed=0)
    assert (sample.states, tuple(y for _, y in sample.word)) in ending


def test_reverse_kernels_vary_with_time():
    into_a = [
        {t: p for s, _, _, t, p in xv.reverse_kernel(zoo.golden_mean(), time).transitions if s == "A"}
        for time in range(3)
    ]
    assert into_a == [{"A": 1}, {"A": Fraction(1, 3), "B": Fraction(2, 3)}, {"A": Fraction(3, 5), "B": Fraction(2, 5)}]


def test_an_end_that_the_actions_cannot_reach():
    with pytest.raises(xv.ImpossibleHistoryError):
        xv.run_backwards(zoo.rrxor(), "--", "S", seed=0)
    with pytest.raises(xv.ImpossibleHistoryError):
        xv.reverse(zoo.rrxor(), horizon=0, end="S")


def test_the_deck_is_reversible_only_from_the_uniform_start():
    assert xv.reversible(zoo.deck(), one_kernel=True)
    for rotate_back, start in product((False, True), ("R1 R2 B1 B2", {"R1 R2 B1 B2": "1/3", "B1 R1 B2 R2": "2/3"})):
        known = xv.Transducer(zoo.deck(rotate_back=rotate_back).transitions, start)
        assert xv.reversible(known).first_failure == (None if rotate_back else 1)


def test_with_parameters():
    assert xv.check(xv.reversible(zoo.mess3("x", "a"), one_kernel=True).certificate).claim == "one-kernel-reversible"
    assert xv.check(xv.reversible(zoo.gridworld(2, "p")).certificate).claim == "not-reversible"
    assert xv.reverse(zoo.golden_mean("p"), horizon=1).parameters == ("p",)
