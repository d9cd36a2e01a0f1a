from collections import defaultdict
from itertools import product
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactvat as xv
from exactvat import zoo
from exactvat.theory.classes import classification
from tests import oracle
from tests.conftest import CASES
from tests.strategies import STILL, deterministic, documents, nearly_reversible

IN_NO_CLASS = xv.Transducer(
    [
        (s, a, y, t, f"{weight}/10")
        for (s, a), weights in zip(product("AB", "ab"), ["1234", "4321", "3511", "1162"], strict=True)
        for (y, t), weight in zip(product("01", "AB"), weights, strict=True)
    ],
    "A",
)


def test_against_the_definitions():
    seen = defaultdict(set)

    @example(STILL)
    @example(xv.to_document(IN_NO_CLASS))
    @given(documents(max_states=3) | nearly_reversible().filter(lambda document: len(document["states"]) < 4))
    def run(document):
        classes, truth = xv.classify(xv.from_document(document)), oracle.classes(document)
        assert {name: bool(decision) for name, decision in classes.items()} == truth
        for name, holds in truth.items():
            seen[name].add(holds)
        assert xv.check(classes.certificate, expect="not-" * (not truth["io_moore"]) + "io-moore").claim == "all"

    run()
    assert list(seen.values()) == [{True, False}] * 13


def test_figure_4():
    assert xv.classify(zoo.fig4_memoryless()).memoryless
    assert xv.classify(zoo.fig4_action_counifilar()).action_counifilar
    classes = xv.classify(zoo.fig4_action_agnostic())
    assert classes.action_agnostic and classes.counifilar and not classes.unifilar


def test_with_parameters():
    classes = xv.classify(zoo.gridworld_early_slip(2, "p"))
    assert not classes.predictive and not classes.memoryless and classes.output_moore
    assert xv.check(classes.certificate).claim == "all"
    assert xv.check(xv.classify(zoo.golden_mean("p")).last_output_is_state.certificate).claim == "last-output-is-state"


def test_homomorphisms_against_the_push_forward():
    seen = set()

    @example(STILL, "xxx", "xx")
    @example(deterministic("Aa0B Ba1A"), "xxx", "xy")
    @given(documents(max_states=3), st.text("xy", min_size=3, max_size=3), st.text("xy", min_size=2, max_size=2))
    def run(document, state_images, output_images):
        source = xv.from_document(document)
        states = dict(zip(document["states"], state_images, strict=False))
        outputs = dict(zip(document["outputs"], output_images, strict=True))
        laws, start = defaultdict(lambda: defaultdict(int)), defaultdict(int)
        for s, a, y, t, p in source.transitions:
            if s in oracle.reachable(document):
                laws[s, a][outputs[y], states[t]] += p
        for state, p in source.initial.items():
            start[states[state]] += p
        images = {(states[s], a): law for (s, a), law in laws.items()}
        rows = [(s, a.upper(), y, t, p) for (s, a), law in images.items() for (y, t), p in law.items()]
        target = xv.Transducer(rows, start, outputs="xy")
        decision = xv.homomorphism(source, target, states, {a: a.upper() for a in source.actions}, outputs)
        assert bool(decision) == all(law == images[states[s], a] for (s, a), law in laws.items())
        assert xv.check(decision.certificate).claim == "not-" * (not decision) + "homomorphism"
        assert str(decision)
        seen.add(bool(decision))

    run()
    assert seen == {True, False}


def test_a_homomorphism_must_carry_the_start():
    decision = xv.homomorphism(xv.load(CASES / "even_stationary.json"), zoo.even())
    assert (decision.witness.state, decision.witness.target, decision.witness.right) == (None, "A", 1)
    with pytest.raises(xv.InputError, match="the state map: it takes 'A' to 'Z', which the target lacks"):
        xv.homomorphism(zoo.even(), zoo.even(), {"A": "Z"})


def test_a_state_that_a_special_point_cannot_reach_is_no_witness():
    rows = [("A", "-", "0", "B", "(2*p - 1)**2"), ("A", "-", "0", "A", "1 - (2*p - 1)**2"), ("B", "-", "1", "B", 1)]
    decision = xv.homomorphism(
        xv.Transducer(rows, "A"), xv.Transducer([("A", "-", "0", "A", 1)], "A", outputs="01"), {"B": "A"}
    )
    assert decision.point["p"] * 2 != 1
    assert xv.check(decision.certificate).claim == "not-homomorphism"


def test_the_models_of_a_directed_claim_are_not_swapped():
    xv.save(zoo.tiger().restricted(["listen"]), "small.json")
    xv.save(zoo.tiger(), "large.json")
    certificate = xv.homomorphism(xv.load("small.json"), xv.load("large.json")).certificate
    with pytest.raises(xv.InvalidCertificateError, match="hash differs"):
        xv.check(certificate, "large.json", "small.json")


def test_bisimilar_models_have_isomorphic_quotients():
    left, right = zoo.deck(), xv.load(CASES / "deck_2_2.json")
    mapping = xv.bisimilar(left, right).isomorphism
    ours, theirs = xv.quotient(left).model, xv.quotient(right).model
    assert xv.homomorphism(ours, theirs, mapping) and xv.homomorphism(theirs, ours, {v: k for k, v in mapping.items()})
    assert xv.bisimilar(zoo.even(), zoo.golden_mean()).isomorphism is None


@settings(max_examples=40)
@given(documents(max_states=3))
def test_a_failure_that_is_found_early_is_true_and_proved(document):
    truth = oracle.classes(document)
    with patch.object(classification, "_TRIED_FIRST", 1):
        classes = xv.classify(xv.from_document(document))
        for name in classification._REMEMBERED:
            assert bool(classes[name]) == truth[name] and xv.check(classes[name].certificate)
