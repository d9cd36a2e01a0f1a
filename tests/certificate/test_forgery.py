"""For every kind of claim: a proof that is damaged, or moved to another model, must pass only if the claim is true."""

import copy
import functools
import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactvat as xv
from benchmarks import families
from exactvat import zoo
from exactvat.certificate import checker
from exactvat.theory.classes.classification import CLASSES
from tests.certificate.test_checker import JUNK, paths
from tests.conftest import CASES
from tests.strategies import documents, generalised, nearly_reversible, tables
from tests.theory.time.test_reversibility import two_cycles

QUESTIONS = {
    "reversible": lambda m, proof: xv.reversible(m),
    "one-kernel-reversible": lambda m, proof: xv.reversible(m, one_kernel=True),
    "reversible-through": lambda m, proof: xv.reversible(m, horizon=proof.get("horizon", 2)),
    "one-kernel-reversible-through": lambda m, proof: xv.reversible(
        m, horizon=proof.get("horizon", 1), one_kernel=True
    ),
    "anticipation-free": lambda m, proof: xv.anticipation_free(m),
    "valid": lambda m, proof: xv.valid(m),
    "lookahead-free": lambda m, proof: xv.anticipation_free(m, lookahead=True),
    "input-moore-interface": lambda m, proof: xv.anticipation_free(m, input_moore=True),
    "reversed-anticipation-free": lambda m, proof: xv.anticipation_free(m, reversed=True),
    "post-selected-anticipation-free": lambda m, proof: xv.anticipation_free(
        m, post_selected=proof.get("end", list(m.initial)[:1]) or m._signed or m.states
    ),
    **{name.replace("_", "-"): lambda m, proof, name=name: xv.classify(m)[name] for name in CLASSES},
}
CONSTRUCTIONS = {
    "minimal": xv.minimal_linear,
    "canonical-dimension": xv.canonical_dimension,
    "epsilon": xv.epsilon_transducer,
    "beliefs": xv.belief_transducer,
}


def is_true(certificate):
    """By the search, which other tests compare with brute force."""
    claim, proof = certificate["claim"], certificate["proof"]
    model, *built = map(xv.from_document, certificate["models"])
    if claim == "canonical-dimension":
        return xv.canonical_dimension(model).dimension == len(proof["tests"])
    if claim.startswith("infinite-"):
        return CONSTRUCTIONS[claim.removeprefix("infinite-")](model).states == "infinite"
    if claim in CONSTRUCTIONS:
        right = CONSTRUCTIONS[claim](model).model
        return bool(right and xv.equivalent(model, *built)) and len(right.states) == len(built[0].states)
    if "equivalent" in claim:
        return bool(xv.equivalent(model, *built)) != claim.startswith("not-")
    if proof.get("end") and not set(proof["end"]) & set(xv.quotient(model).block_of):
        return not claim.startswith("not-")  # no run ends there, so the claim is empty
    return bool(QUESTIONS[claim.removeprefix("not-")](model, proof)) != claim.startswith("not-")


def accepted(certificate):
    try:
        xv.check(certificate)
    except (xv.InputError, xv.InvalidCertificateError):
        return False
    return True


def honest(claim, model):
    result = CONSTRUCTIONS[claim](model) if claim in CONSTRUCTIONS else QUESTIONS[claim](model, {})
    result.certificate.save("honest.json")
    return json.loads(Path("honest.json").read_bytes())


def attack(certificate, neighbours, data):
    forgeries = [certificate | {"models": [other, *certificate["models"][1:]]} for other in neighbours]
    forgeries += [certificate | {"claim": other} for other in checker.CLAIMS if other != certificate["claim"]]
    for _ in range(6 if certificate["proof"] else 0):
        forged = copy.deepcopy(data.draw(st.sampled_from([certificate, *forgeries[: len(neighbours)]])))
        *route, key = data.draw(st.sampled_from(list(paths(forged["proof"]))))
        parent, junk = (
            functools.reduce(lambda value, step: value[step], route, forged["proof"]),
            data.draw(st.sampled_from(JUNK)),
        )
        if junk == "drop":
            del parent[key]
        else:
            parent[key] = junk
        forgeries.append(forged)
    assert accepted(certificate)
    for forged in forgeries:
        assert not accepted(forged) or is_true(forged), forged["claim"]


@pytest.mark.parametrize("claim", [*QUESTIONS, *CONSTRUCTIONS])
@settings(max_examples=settings.default.max_examples // 6)
@given(data=st.data())
def test_transducers(claim, data):
    document = data.draw(documents(max_states=3) | nearly_reversible())
    neighbours = [
        families.nudge(document, seed, share) for seed, share in enumerate([1, 1, Fraction(1, 2), Fraction(1, 2)])
    ]
    neighbours = [xv.to_document(xv.from_document(other)) for other in neighbours]
    for source, _, _, target, _ in document["transitions"][:3]:
        moved = [[s, a, y, source if (s, t) == (source, target) else t, p] for s, a, y, t, p in document["transitions"]]
        neighbours += [document | {"transitions": moved}, document | {"initial": {target: "1"}}]
    attack(honest(claim, xv.from_document(document)), neighbours, data)


@pytest.mark.parametrize("claim", ["anticipation-free", "input-moore-interface", "reversed-anticipation-free"])
@settings(max_examples=settings.default.max_examples // 4)
@given(data=st.data())
def test_other_kinds(claim, data):
    kind = data.draw(st.sampled_from([tables().map(xv.InterfaceTable), generalised().map(xv.from_document)]))
    attack(honest(claim, data.draw(kind)), [xv.to_document(data.draw(kind)) for _ in range(3)], data)


@settings(max_examples=settings.default.max_examples // 4)
@given(documents(max_states=2, actions="ab"), tables(), st.data())
def test_equivalence_to_a_table(document, laws, data):
    model, other = xv.from_document(document), xv.InterfaceTable(laws)
    for table in (xv.InterfaceTable.of(model, other.horizon), other):
        certificate = json.loads(json.dumps(xv.equivalent(table, model).certificate))
        attack(certificate, [xv.to_document(other), xv.to_document(xv.InterfaceTable.of(model, 1))], data)


def rejected(certificate, reason, **proof):
    with pytest.raises(xv.InvalidCertificateError, match=reason):
        xv.check(certificate | {"proof": certificate["proof"] | proof})


def test_a_horizon_cannot_be_stretched_or_dropped():
    certificate = xv.reversible(two_cycles(2), horizon=6).certificate
    rejected(certificate, "different anchors|does not behave", horizon=7)
    del certificate["proof"]["horizon"]
    rejected(certificate | {"claim": "reversible"}, "unknown method")
    failure = xv.reversible(two_cycles(2), horizon=9).certificate
    rejected(failure, "lengths do not fit", horizon=6)


def test_a_kernel_for_each_step_is_not_one_kernel():
    rejected(xv.reversible(zoo.golden_mean()).certificate | {"claim": "one-kernel-reversible"}, "kernel for each step")
    failure = xv.reversible(zoo.golden_mean(), one_kernel=True).certificate
    rejected(failure | {"claim": "not-reversible"}, "lengths do not fit")
    rejected(xv.reversible(zoo.rrxor()).certificate, "different anchors", ratios=[], mixtures=[])


def test_a_model_that_is_not_minimal():
    coin = xv.load(CASES / "ce_thm1_coin.json")
    words = [[], [["-", "0"]]]
    forged = xv.equivalent(coin, coin).certificate | {"claim": "minimal"}
    rejected(forged, "not give independent", histories=words, tests=words, prime=101)
    rejected(forged, "minor is smaller", histories=words[:1], tests=words[:1], prime=101)
    rejected(forged, "too small", histories=words, tests=words, prime=1)


def test_a_pump_with_too_short_a_period():
    swapping = xv.Transducer([(0, "-", "0", 1, 1), (1, "-", "0", 0, 1)], 0)
    forged = xv.belief_transducer(zoo.tiger()).certificate | {"models": [xv.to_document(swapping)]}
    rejected(forged, "no multiple of 2", history=[], loop=[["-", "0"]], period=1, state=0)
    rejected(forged, "changes nothing", history=[], loop=[["-", "0"]], period=2, state=0)
    rejected(forged, "leaves an output open", history=[], loop=[["-", None]], period=2, state=0)


def test_beliefs_are_not_the_epsilon_transducer():
    model = xv.load(CASES / "ce_appO_beliefs.json")
    beliefs, epsilon = xv.belief_transducer(model).certificate, xv.epsilon_transducer(model).certificate
    rejected(beliefs | {"claim": "epsilon"}, "not told apart", order=[3, 4], splitters=[[0, 2]])
    rejected(epsilon | {"claim": "beliefs"}, "not the right model's states")
    itself = xv.quotient(zoo.tiger()).certificate
    mixtures = xv.equivalent(zoo.tiger(), zoo.tiger()).certificate["proof"]["mixtures"]
    del itself["proof"]["blocks"]
    rejected(itself | {"claim": "epsilon"}, "does not determine", mixtures=mixtures)


def test_one_false_claim_spoils_a_list():
    certificate = xv.classify(zoo.tiger()).certificate
    first, *rest = certificate["proof"]["claims"]
    rejected(certificate, "says otherwise", claims=[*rest, first | {"claim": "input-moore"}])
    rejected(certificate, "no claims", claims=[])


def test_a_changed_homomorphism():
    reduced = xv.quotient(zoo.deck(2, 1))
    certificate = xv.homomorphism(zoo.deck(2, 1), reduced.model, reduced.block_of).certificate
    rejected(certificate | {"claim": "not-homomorphism"}, "say otherwise")
    rejected(certificate, "say otherwise", outputs=[["red", "black"], ["black", "red"]])
    rejected(certificate, "say otherwise", actions={"rotate": "shuffle", "shuffle": "rotate"})
    rejected(certificate, "say otherwise", states=dict.fromkeys(reduced.block_of, reduced.model.states[0]))
    rejected(certificate, "does not fit", states={})


def test_a_longer_table_that_anticipates_has_no_shorter_law():
    longer = xv.InterfaceTable({(a, b): {(int(b == "b"), 0): 1} for a in "ab" for b in "ab"})
    honest = xv.InterfaceTable({(a, b): {(0, 0): 1} for a in "ab" for b in "ab"}, outputs="01")
    certificate = xv.equivalent(honest, xv.InterfaceTable({"a": {"0": 1}, "b": {"0": 1}})).certificate
    certificate["models"][0] = xv.to_document(longer)
    rejected(certificate, "longer table anticipates")


def test_a_rank_is_shown_at_an_admissible_point():
    certificate = xv.minimal_linear(zoo.golden_mean("p")).certificate
    rejected(certificate | {"point": {"p": "1"}}, "not give independent|does not fit")
