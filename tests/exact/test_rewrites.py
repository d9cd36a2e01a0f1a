"""Rewrites that change every state take work in proportion to their size, whichever model comes first."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, nmod_mat

import exactvat as xv
from benchmarks import families, rewrites
from exactvat.exact.linear import closure, echelon, local, postponed, zeroness
from exactvat.exact.work import Work
from exactvat.theory.comparison.pair import Pair


def compared(documents, passes):
    models = list(map(xv.from_document, documents))
    return xv.equivalent(*models, limit=passes * sum(model.transition_count for model in models))


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("family", [rewrites.early, rewrites.cut])
def test_a_sparse_rewrite_has_short_mixtures(family, step):
    decision = compared(family(300, seed=2)[::step], passes=40)
    assert decision and xv.check(decision.certificate)
    assert max(len(parts) for _, parts in decision.certificate["proof"]["mixtures"]) <= 4


def test_the_other_direction_is_tried_too(monkeypatch):
    fair = local.left_is_mixed
    monkeypatch.setattr(zeroness, "left_is_mixed", lambda graph: not fair(graph))
    assert compared(rewrites.cut(300, seed=3), passes=150)


def test_states_that_are_merged_do_not_get_in_the_way():
    left, right = rewrites.cut(300, seed=4)
    assert compared([families.blend(left, 100, seed=1), right], passes=60)


@pytest.mark.parametrize("step", [1, -1])
def test_a_dense_change_of_basis_is_found_in_its_short_direction(step, monkeypatch):
    calls, fair = [], closure.rewritten_images
    monkeypatch.setattr(closure, "rewritten_images", lambda *arguments: calls.append(1) or fair(*arguments))
    monkeypatch.setattr("exactvat.exact.linear.dense.TERMS_PER_ENTRY", 1)
    decision = compared(rewrites.dense(16, seed=1)[::step], passes=100)
    assert decision and calls and xv.check(decision.certificate)
    shares = [Fraction(share) for _, parts in decision.certificate["proof"]["mixtures"] for _, share in parts]
    assert max(share.denominator for share in shares) <= 9 * 16


def test_a_wrong_hint_decides_nothing(monkeypatch):
    monkeypatch.setattr(local, "reconstruct", lambda residue, modulus: local.ONE / 2)
    left, right = rewrites.cut(12, seed=5)
    decision = compared([left, right], passes=10**6)
    assert decision and xv.check(decision.certificate)
    assert not compared([left, families.nudge(right, seed=1)], passes=10**6)


@pytest.mark.parametrize("prime", [3, 2**50 - 27])
def test_the_reduced_form_is_flints(both_kernels, prime):
    rng = np.random.default_rng(0)
    for rank in [*range(6)] * 3:
        matrix = rng.integers(-1, 2, (7, rank)) @ rng.integers(-1, 2, (rank, 5)) * 2**45 % prime
        reduced, expected = nmod_mat(matrix.tolist(), prime).rref()
        assert echelon.reduce_rows(1, matrix, pivots := np.empty(5, np.int64), prime) == expected
        assert matrix.tolist() == [list(map(int, row)) for row in reduced.tolist()]
        assert pivots[:expected].tolist() == (matrix[:expected] != 0).argmax(axis=1).tolist()


@pytest.mark.parametrize("most_bits", [1, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_images_that_were_put_off_are_not_forgotten(seed, most_bits, monkeypatch):
    monkeypatch.setattr(postponed, "FEWEST_EDGES", 0)
    monkeypatch.setattr(postponed, "MOST_BITS", most_bits)
    for left, right in rewrites.tools(2, seed), rewrites.cut(8, seed):
        decision = compared([left, right], passes=1000)
        assert decision and xv.check(decision.certificate)
        # With no useful hint, a relation's last state soon leads only to states that have mixtures.
        graph = Pair.matching(xv.from_document(left), xv.from_document(families.nudge(right, seed))).union.graph
        assert isinstance(closure.close(graph, Work(10**7), hints=lambda *_: ()), closure.Imbalance)


def test_a_wrong_mixture_is_not_confirmed_though_a_prime_hides_it(both_kernels):
    graph = Pair.matching(*map(xv.from_document, rewrites.tools(2, seed=1))).union.graph
    mixtures, work = zeroness.decide_zeroness(graph, Work(10**7)), Work(10**7)
    assert postponed.unconfirmed(graph, mixtures, list(mixtures), work) == []
    state, mixture = next(iter(mixtures.items()))
    mixture[next(iter(mixture))] += fmpq(next(graph.reductions())[0].prime, 10**30)
    assert state in postponed.unconfirmed(graph, mixtures, list(mixtures), work)
