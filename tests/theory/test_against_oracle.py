"""Every decision against brute force: on each route, and with the worst luck that can be arranged."""

from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import example, given

from benchmarks import families
from exactvat import bisimilar, check, equivalent, from_document, quotient, to_document, zoo
from exactvat.exact.linear import zeroness
from exactvat.exact.numbers import residues
from exactvat.exact.partition import refinement
from exactvat.exact.work import Work
from tests import oracle
from tests.strategies import ECHO, STILL, documents, drawn_early, pairs

COLLIDING_PRIME = 2**50 - 27


def force_primes(monkeypatch, primes):
    fair = residues.draw_prime
    monkeypatch.setattr(residues, "draw_prime", lambda seed, i: primes[i] if i < len(primes) else fair(seed, i))


@pytest.fixture(params=["fair", "small primes", "colliding hashes"])
def luck(request, monkeypatch):
    if request.param == "small primes":
        force_primes(monkeypatch, [2, 3, 5, 7, 7, 11, 13])
    if request.param == "colliding hashes":
        force_primes(monkeypatch, [COLLIDING_PRIME] * 3)
        fair = residues.Modulus.random

        def random(self, count, *purpose):
            return fair(self, count, *purpose) % (2 if self.prime == COLLIDING_PRIME else self.prime)

        monkeypatch.setattr(residues.Modulus, "random", random)


@pytest.fixture(params=["usual", "dense", "forward"])
def route(request, monkeypatch):
    if request.param == "dense":
        monkeypatch.setattr(Work, "attempt", lambda self, allowance, route: None)
    if request.param == "forward":
        monkeypatch.setattr(zeroness, "_probe_until_settled", lambda probe: False)


def assert_agrees_with_oracle(left, right):
    decision = equivalent(from_document(left), from_document(right))
    assert decision.bisimilar == oracle.bisimilar(left, right)
    if witness := decision.witness:
        assert witness.shortest
        assert len(witness.word) == oracle.shortest_difference(left, right)
        assert witness.left == oracle.probability(left, witness.word) != witness.right
        assert witness.right == oracle.probability(right, witness.word)
    elif len(left["states"]) + len(right["states"]) <= 8:
        assert oracle.shortest_difference(left, right) is None
    assert check(decision.certificate).claim == ("equivalent" if decision else "not-equivalent")
    return decision


def test_equivalence(luck, route):
    seen = Counter()

    @example((STILL, ECHO))
    @example((STILL, STILL))
    @example((to_document(zoo.even()), to_document(zoo.golden_mean())))
    @example((to_document(zoo.even()), drawn_early(to_document(zoo.even()))))
    @given(pairs())
    def run(pair):
        decision = assert_agrees_with_oracle(*pair)
        seen[min(len(decision.witness.word), 2) if decision.witness else f"bisimilar: {decision.bisimilar}"] += 1

    run()
    assert set(seen) == {1, 2, "bisimilar: True", "bisimilar: False"}


@given(pair=pairs())
def test_both_kernels_agree_with_the_oracle(both_kernels, route, pair):
    assert_agrees_with_oracle(*pair)


@given(pair=pairs())
def test_bisimilarity(luck, pair):
    decision = bisimilar(*map(from_document, pair))
    assert bool(decision) == oracle.bisimilar(*pair)
    assert check(decision.certificate).claim == ("bisimilar" if decision else "not-bisimilar")
    if witness := decision.witness:
        label, step = oracle.blocks(*pair), witness.step
        for model, states, mass in zip(pair, vars(witness.block).values(), (witness.left, witness.right), strict=True):
            assert sum(oracle.start(model).get(state, 0) for state in states) == mass
        assert witness.left != witness.right
        assert label[0, step.left_state] != label[1, step.right_state]
        image = oracle.after(pair[0], {step.left_state: 1}, step.action, step.output)
        assert step.right != step.left == sum(p for s, p in image.items() if not step.into or s in step.into.left)


@given(model=documents(max_states=9))
def test_quotient(luck, both_kernels, model):
    result, label = quotient(from_document(model)), oracle.blocks(model)
    assert set(result.block_of) == oracle.reachable(model)
    assert all(label[0, state] == label[0, block] for state, block in result.block_of.items())
    assert len(result.model.states) == oracle.quotient_size(model)
    assert oracle.bisimilar(model, to_document(result.model))
    assert check(result.certificate).claim == "quotient"


def coin_after(delay, heads):
    return families.corridor(delay, last=heads)


@pytest.mark.parametrize("delay", [1, 3, 40])
def test_a_difference_that_is_a_multiple_of_the_prime_is_found(monkeypatch, route, delay):
    force_primes(monkeypatch, [COLLIDING_PRIME] * 2)
    searches, search = [], refinement._search
    monkeypatch.setattr(refinement, "_search", lambda *arguments: searches.append(1) or search(*arguments))
    left, right = coin_after(delay, "1/2"), coin_after(delay, Fraction(1, 2) + Fraction(COLLIDING_PRIME, 10**30))
    assert len(equivalent(from_document(left), from_document(right)).witness.word) == delay
    assert len(searches) == 3


def test_a_prime_that_hides_the_shortest_witness_does_not_lengthen_it(monkeypatch, route):
    force_primes(monkeypatch, [COLLIDING_PRIME] * 2)
    left, right = coin_after(5, "1/2"), coin_after(5, "1/3")
    right = families.document(
        families.kernel(right)
        | {("s1", "go"): {("dark", "s2"): 1 - (tiny := Fraction(COLLIDING_PRIME, 10**30)), ("light", "s2"): tiny}},
        right["initial"],
    )
    witness = equivalent(from_document(left), from_document(right)).witness
    assert (len(witness.word), witness.shortest) == (2, True)


def test_a_prime_that_hits_a_denominator_is_skipped(monkeypatch):
    force_primes(monkeypatch, [COLLIDING_PRIME])
    model = from_document(coin_after(3, Fraction(1, COLLIDING_PRIME)))
    assert len(quotient(model).model.states) == 3


@pytest.mark.parametrize("seed", range(3))
def test_mixtures_too_large_for_one_prime_are_lifted(monkeypatch, seed):
    monkeypatch.setattr(Work, "attempt", lambda self, allowance, route: None)
    model = families.mixing(12, seed)
    for i in range(8):
        model = families.nudge(model, i, Fraction(3**90, 7**60))
    decision = equivalent(from_document(drawn_early(model)), from_document(model))
    assert check(decision.certificate).claim == "equivalent"
    assert max(len(share) for _, parts in decision.certificate["proof"]["mixtures"] for _, share in parts) > 50
