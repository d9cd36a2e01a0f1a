"""What all results share: an unknown outcome is never true, and a pickle keeps the text and the certificate."""

import pickle

import pytest

import exactvat as xv
from exactvat import zoo
from exactvat.theory.comparison.conformance import conformance
from exactvat.theory.core.decision import Result
from tests.auditing.test_audit import NEAR, OPEN, suite
from tests.conftest import CASES

HEARD = [("listen", "hearL")]
TIGER, NOISY, COIN = zoo.tiger(), zoo.tiger("4/5"), zoo.golden_mean("p")
GRID, EARLY = zoo.gridworld(3), zoo.gridworld_early_slip(3)


def signed(**start):
    rows = [(s, "-", y, s, p) for s, h in (("x", 0.5), ("z", 0.6)) for y, p in (("H", h), ("T", 1 - h))]
    return xv.GeneralisedTransducer(rows, start)


def always(*assume, p="1"):
    return xv.Transducer([("s", "-", "a", "s", p), ("s", "-", "b", "s", f"1-{p}")], "s", assume=assume)


class Stuck:
    def reset(self, seed):
        pass

    def step(self, action):
        return "0"


KNOWN = {
    "equivalent": lambda: xv.equivalent(GRID, EARLY),
    "not equivalent": lambda: xv.equivalent(TIGER, NOISY),
    "equivalent where": lambda: xv.equivalent(COIN, zoo.golden_mean()),
    "equivalent by z3": lambda: xv.equivalent(always("p**2 <= 0", p="p"), always(p="0")),
    "equivalent through": lambda: xv.equivalent(TIGER, xv.InterfaceTable.of(TIGER, 1)),
    "bisimilar": lambda: xv.bisimilar(TIGER, TIGER),
    "bisimilar where": lambda: xv.bisimilar(COIN, zoo.golden_mean()),
    "homomorphism": lambda: xv.homomorphism(TIGER, NOISY),
    "distance": lambda: xv.distance(TIGER, NOISY, 3, at_most="1/2"),
    "distance by a grid": lambda: xv.distance(zoo.gridworld(), zoo.gridworld_wet_cell(), 40, limit=10**6),
    "distance zero": lambda: xv.distance(GRID, EARLY, 3),
    "safety": lambda: xv.safety(TIGER, "tiger", 2, real=NOISY, at_most="4/5"),
    "policy": lambda: xv.distance(TIGER, NOISY, 3).policy,
    "classify": lambda: xv.classify(COIN),
    "a class": lambda: xv.classify(TIGER).memoryless,
    "reversible": lambda: xv.reversible(COIN, horizon=2),
    "not reversible": lambda: xv.reversible(COIN, one_kernel=True),
    "anticipation": lambda: xv.anticipation_free(zoo.tiger("p"), input_moore=True),
    "valid": lambda: xv.valid(xv.minimal_linear(zoo.deck(1, 1)).model),
    "not valid": lambda: xv.valid(signed(x=2, z=-1)),
    "quotient": lambda: xv.quotient(COIN),
    "linear": lambda: xv.minimal_linear(COIN),
    "dimension": lambda: xv.canonical_dimension(EARLY),
    "nonnegative": lambda: xv.minimal_nonnegative(xv.load(CASES / "ce_square.json")),
    "beliefs": lambda: xv.belief_transducer(COIN),
    "infinite beliefs": lambda: xv.belief_transducer(TIGER),
    "epsilon": lambda: xv.epsilon_transducer(EARLY),
    "beliefs to a depth": lambda: xv.beliefs_to_depth(TIGER, 2),
    "retrodict": lambda: xv.retrodict(TIGER, HEARD),
    "matrix": lambda: xv.mixed_state_matrix(TIGER, HEARD),
    "run": lambda: xv.run_backwards(zoo.golden_mean(), "--", "B", seed=0),
    "audit": lambda: xv.audit(suite(NEAR), "out"),
    "conformance": lambda: conformance(Stuck(), zoo.golden_mean(), steps=10),
}
UNKNOWN = {
    "audit": lambda: xv.audit(suite(OPEN), "out"),
    "equivalent": lambda: xv.equivalent(GRID, EARLY, limit=1),
    "distance": lambda: xv.distance(TIGER, NOISY, 30, at_most="7/25", limit=100),
    "classify": lambda: xv.classify(GRID, limit=1),
    "reversible": lambda: xv.reversible(GRID, limit=1),
    "anticipation": lambda: xv.anticipation_free(GRID, reversed=True, limit=1),
    "valid": lambda: xv.valid(signed(x=2, z=-1), length=1),
    "beliefs": lambda: xv.belief_transducer(TIGER, limit=1),
    "epsilon": lambda: xv.epsilon_transducer(zoo.deck(), max_states=2),
    "nonnegative": lambda: xv.minimal_nonnegative(zoo.gridworld_early_slip(2, "p")),
}


@pytest.mark.parametrize("ask", KNOWN.values(), ids=KNOWN)
def test_a_pickle_keeps_the_text_and_the_certificate(ask):
    result = ask()
    fresh = pickle.loads(pickle.dumps(result))
    shown = str(result), getattr(result, "certificate", None)
    for copy in (fresh, pickle.loads(pickle.dumps(result))):
        assert isinstance(copy, Result) and (str(copy), getattr(copy, "certificate", None)) == shown


@pytest.mark.parametrize("ask", UNKNOWN.values(), ids=UNKNOWN)
def test_an_unknown_outcome_is_never_true(ask):
    result = ask()
    for copy in (result, pickle.loads(pickle.dumps(result))):
        with pytest.raises(xv.UndecidedError, match="unknown"):
            bool(copy)


def test_a_failed_test_is_false_and_a_finished_construction_true():
    assert not KNOWN["conformance"]()
    assert all(KNOWN[name]() for name in ("classify", "quotient", "nonnegative", "beliefs", "infinite beliefs"))
