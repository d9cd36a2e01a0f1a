"""What is left to a solver: the query is unsatisfiable only if the claim is true."""

import functools
import itertools

import pytest
import z3

import exactvat as xv
from tests.certificate.support import (
    ALTERNATING,
    DOUBLING,
    DOUBTFUL,
    FAIR,
    HALF,
    LEAKY,
    NEGATIVE,
    ODDS,
    ONES,
    ORDINARY,
    PEEKING,
    PINNED,
    ZERO,
    ZEROS,
    at_least,
    checker,
    claiming,
    coin,
    late,
    left_open,
    machine,
    model,
    valid,
)

TRUE_ON_A_SOLVERS_WORD = {
    "a sum": valid(LEAKY | {"assume": ["4*p**2 == 1"]}, point=HALF),
    "an equivalence": left_open(late("p", **PINNED), ZEROS, point=ZERO),
    "a quotient": left_open(ODDS | {"assume": ["p**2 == 1"]}, FAIR, point={"p": "1"}),
    "a bisimulation": left_open(coin("p", **PINNED), ONES, "bisimilar", ZERO, blocks=None, cases=[[], [[0, 1]]]),
    "a table": claiming("anticipation-free", PEEKING | PINNED, mixtures=None, point=ZERO),
    "a factorisation": at_least(2, "factorisation", ["", "a0"], ["a0", "a1"], ALTERNATING),
}


def answer(query):
    solver = z3.Solver()
    solver.from_string(query)
    return str(solver.check())


@pytest.mark.parametrize("name", [*DOUBTFUL, *TRUE_ON_A_SOLVERS_WORD])
def test_a_query_is_unsatisfiable_only_for_a_true_claim(name):
    certificate = (DOUBTFUL | TRUE_ON_A_SOLVERS_WORD)[name]
    verified = checker.verify(certificate)
    assert checker.describe(certificate, verified).startswith("CONDITIONAL")
    assert checker.query(verified) == (query := checker.query(verified)) and query.count("(check-sat)") == 1
    assert answer(query) == ("sat" if name in DOUBTFUL else "unsat")


DERIVED = {
    "anticipation-free": {},
    "lookahead-free": {"lookahead": True},
    "input-moore-interface": {"input_moore": True},
    "reversed-anticipation-free": {"reversed": True},
    "post-selected-anticipation-free": {"post_selected": ["s"]},
    "reversible": {},
    "one-kernel-reversible": {"one_kernel": True},
    "reversible-through": {"horizon": 1},
    "one-kernel-reversible-through": {"horizon": 1, "one_kernel": True},
}
SIGNED = {
    "doubling": DOUBLING,
    "negative": NEGATIVE,
    "scaled": machine("s a 0 s 1", {"s": "2"}, final={"s": "1/2"}),
    "dying": machine("s a 0 s 1, s a 1 t 1, t a 0 t 1", final={"s": "1"}),
    "ending": ORDINARY["decaying"] | {"format": checker.GENERALISED, "final": {"s": "1"}},
    "guessing": machine(
        "r a 0 s 1, r b 0 s 1, r a 1 t 1, r b 1 t 1, s a 0 u 1, t b 0 u 1, u a 0 u 1, u b 0 u 1",
        final={"r": "1", "s": "1/2", "t": "1/2", "u": "1"},
    ),
    "shifting": machine(
        "r a 0 s 1, r a 1 t 1, s a 0 u 1, t a 0 u 0, u a 0 u 1", final={"r": "1", "s": "1/2", "t": "1/2", "u": "1"}
    ),
}


@functools.cache
def by_the_search(claim, name):
    decide = xv.reversible if "reversible" in claim else xv.anticipation_free
    return bool(decide(model((ORDINARY | SIGNED)[name]), **DERIVED[claim]))


@pytest.mark.parametrize(
    ("claim", "name"), [*itertools.product(DERIVED, ORDINARY), *itertools.product(list(DERIVED)[:4], SIGNED)]
)
def test_a_derived_system_vanishes_only_for_a_true_claim(claim, name):
    """A forger would fit the mixtures to a faulty system. The query says whether any fit, given an idle parameter."""
    proof = {"end": ["s"]} if claim.startswith("post") else {}
    if "reversible" in claim:
        proof = {"method": "clocked-square", "horizon": 1} if claim.endswith("through") else {"method": "square"}
    document = (ORDINARY | SIGNED)[name] | {"parameters": ["p"]}
    query = checker.query(checker.verify(claiming(claim, document, point=ZERO, mixtures=None, **proof)))
    assert answer(query) == ("unsat" if by_the_search(claim, name) else "sat")
