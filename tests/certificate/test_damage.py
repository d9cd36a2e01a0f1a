"""For every rule: a proof that is damaged, or moved to another model, passes only if the claim is true."""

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
from exactvat import InputError, InvalidCertificateError, bisimilar, check, equivalent, from_document, quotient
from exactvat.theory.classes.classification import CLASSES
from tests import oracle
from tests.certificate.support import JUNK, accepted, checker, paths
from tests.strategies import documents, generalised, nearly_reversible, pairs, tables


@given(pair=pairs(), data=st.data())
def test_whatever_is_still_accepted_after_damage_is_true(pair, data):
    decide = data.draw(st.sampled_from([equivalent, bisimilar, lambda left, right: quotient(left)]))
    honest = decide(*map(from_document, pair)).certificate
    for _ in range(10):
        *route, key = data.draw(st.sampled_from(list(paths(certificate := copy.deepcopy(dict(honest))))))
        parent, junk = certificate, data.draw(st.sampled_from(JUNK))
        for step in route:
            parent = parent[step]
        if junk == "drop":
            del parent[key]
        elif junk == "repeat" and isinstance(parent, list):
            parent.append(parent[key])
        else:
            parent[key] = junk
        try:
            claim = check(certificate).claim
        except (InputError, InvalidCertificateError):
            continue
        left, right = certificate["models"]
        if "equivalent" in claim:
            assert bool(equivalent(from_document(left), from_document(right))) == (claim == "equivalent")
        else:
            assert oracle.bisimilar(left, right) == (claim != "not-bisimilar")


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


def saved(claim, model):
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
    attack(saved(claim, xv.from_document(document)), neighbours, data)


@pytest.mark.parametrize("claim", ["anticipation-free", "input-moore-interface", "reversed-anticipation-free"])
@settings(max_examples=settings.default.max_examples // 4)
@given(data=st.data())
def test_other_kinds(claim, data):
    kind = data.draw(st.sampled_from([tables().map(xv.InterfaceTable), generalised().map(xv.from_document)]))
    attack(saved(claim, data.draw(kind)), [xv.to_document(data.draw(kind)) for _ in range(3)], data)


@settings(max_examples=settings.default.max_examples // 4)
@given(documents(max_states=2, actions="ab"), tables(), st.data())
def test_equivalence_to_a_table(document, laws, data):
    model, other = xv.from_document(document), xv.InterfaceTable(laws)
    for table in (xv.InterfaceTable.of(model, other.horizon), other):
        certificate = json.loads(json.dumps(xv.equivalent(table, model).certificate))
        attack(certificate, [xv.to_document(other), xv.to_document(xv.InterfaceTable.of(model, 1))], data)
