"""Each correction's counterexample: what must be true of it, and the certificates that show the rest."""

from fractions import Fraction
from pathlib import Path

import sympy

import exactvat as xv
from proofs import printed

HALF = Fraction(1, 2)


def case(name):
    return xv.load(Path(__file__).parent / "cases" / f"{name}.json")


def require(condition):
    if not condition:
        raise AssertionError("a counterexample does not behave as described")


def told_apart(model, printed_law, true_law):
    """That two laws of the state differ, as a word that tells them apart once the state is shown."""
    showing = [(s, a, s, t, p) for s, a, _, t, p in model.transitions]
    return xv.equivalent(*(xv.Transducer(showing, law) for law in (printed_law, true_law)))


def definition_4():
    source = case("ce_def4_output_map")
    target, constant = (
        xv.Transducer([(s, a, "x", t, p) for s, a, _, t, p in source.transitions], source.initial),
        {"0": "x", "1": "x"},
    )
    require(not printed.printed_definition_4_ii(source, target, constant))
    yield "homomorphism", xv.homomorphism(source, target, outputs=constant)


def definition_5():
    model = case("ce_def5_marginals")
    smaller = printed.merged(model, printed.printed_definition_5(model))
    require((len(smaller.states), xv.minimal_linear(model).rank, xv.epsilon_transducer(model).states) == (2, 3, 3))
    yield "not-equivalent", xv.equivalent(model, smaller)
    yield "minimal", xv.minimal_linear(model)
    yield "predictive", xv.classify(model).predictive
    yield "epsilon", xv.epsilon_transducer(model)


def theorem_1():
    model = case("ce_thm1_coin")
    require((len(model.states), xv.canonical_dimension(model).dimension, xv.minimal_linear(model).rank) == (2, 2, 1))
    yield "canonical-dimension", xv.canonical_dimension(model)
    yield "equivalent", xv.equivalent(model, case("fair_coin"))
    yield "minimal", xv.minimal_linear(model)


def lemma_3():
    """The latch repeats its first action for ever, so each later output is the one before."""
    model = case("ce_latch")
    require(all(y == t and s in ("S", y) for s, _, y, t, _ in model.transitions))
    yield "not-fully-observable", xv.classify(model).fully_observable


def proposition_3():
    """With d₀ as the start, the first output is thrown away, and the second is drawn afresh."""
    model = case("ce_frozen_bit")
    first = [("start", a, y, t, p * q) for s, a, y, _, p in model.transitions for t, q in model.initial.items()]
    forgetful = xv.Transducer([(*row[:4], row[4] * HALF) for row in first] + model.transitions, "start")
    require(forgetful.probability([("-", "0"), ("-", "1")]) == Fraction(1, 4))
    yield "not-equivalent", xv.equivalent(model, forgetful)


def corollary_1():
    """The state never moves, so predicting from b₀ gives b₀ again, which is not d₁."""
    model = case("ce_frozen_bit")
    yield "not-equivalent", told_apart(model, model.initial, xv.postdictive_beliefs(model, [("-", "0")] * 2)[1])


def theorem_4():
    """Under the policy "repeat the last output", the action gives the state away, and Equation 13 with it."""
    model = case("ce_feedback")
    require({p for *_, p in xv.reverse(model).transitions} == {HALF})
    yield "one-kernel-reversible", xv.reversible(model, one_kernel=True)
    yield (
        "not-equivalent",
        told_apart(model, xv.predictive_beliefs(model, [("0", "1")])[1], xv.reverse_kernel(model, 0).initial),
    )


def memoryless():
    yield "memoryless", xv.classify(model := case("ce_silent_delay")).memoryless
    yield "not-reversible", xv.reversible(model)
    yield "reversed-anticipation-free", xv.anticipation_free(model, reversed=True)


def action_agnostic():
    yield "action-agnostic", xv.classify(model := case("ce_absorb")).action_agnostic
    yield "not-one-kernel-reversible", xv.reversible(model, one_kernel=True)


def appendix_q():
    yield "reversible", xv.reversible(model := case("ce_parity"))
    yield "not-reversed-anticipation-free", xv.anticipation_free(model, reversed=True)


def theorem_5():
    model, history = case("delay"), [("1", "0")]
    now, following = xv.predictive_beliefs(model, history)
    require(xv.mixed_state_matrix(model, history).predictive == following)
    yield "not-equivalent", told_apart(model, now, following)


def corollary_3():
    """Equation 16 with a pseudo-inverse. "keep" is the identity, so the matrix of one "keep" is the prior."""
    model, step = case("ce_eq16_singular"), ("keep", "0")
    later, earlier = sympy.diag(1, 0), sympy.diag(HALF, HALF)
    result = later * later.pinv() * earlier
    by_equation = dict(zip(model.states, (result / sum(result)).diagonal(), strict=True))
    truth = xv.mixed_state_matrix(model, [step], prior="A").prepended(*step, prior=model.initial).retrodictive
    require(truth == {"A": HALF, "B": HALF})
    yield "not-equivalent", told_apart(model, by_equation, truth)


def appendix_o():
    model = case("ce_appO_beliefs")
    results = xv.quotient(model), xv.belief_transducer(model), xv.epsilon_transducer(model)
    require([len(result.model.states) for result in results] == [3, 2, 1])
    yield from zip(("quotient", "beliefs", "epsilon"), results, strict=True)


def appendix_a():
    yield "not-equivalent", xv.equivalent(case("deck_1_1"), case("ce_deck_counts_1_1"))
    yield "one-kernel-reversible", xv.reversible(xv.zoo.deck(2, 1), one_kernel=True)


COUNTEREXAMPLES = [
    definition_4, definition_5, theorem_1, lemma_3, proposition_3, corollary_1, theorem_4, memoryless, action_agnostic,
    appendix_q, theorem_5, corollary_3, appendix_o, appendix_a,
]  # fmt: skip
