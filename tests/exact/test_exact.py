"""The pieces whose correctness a certificate cannot vouch for."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, nmod_mat
from hypothesis import given
from hypothesis import strategies as st

from exactvat import InputError
from exactvat.exact.graphs.index_arrays import sort_keys
from exactvat.exact.linear.echelon import Echelon
from exactvat.exact.numbers.expressions import parse_decimal
from exactvat.exact.numbers.residues import PRIME_BITS, draw_prime, multiply
from exactvat.exact.numbers.rounding import Literal, exact_row, simplest_between
from exactvat.exact.numbers.weight_table import WeightTable
from exactvat.exact.work import Work


@pytest.mark.parametrize("prime", [2, 7, 2**50 - 27, *(draw_prime(seed, 0) for seed in range(5))])
def test_modular_products_are_exact(both_kernels, prime):
    rng = np.random.default_rng(0)
    a = np.r_[rng.integers(1, prime, 3000), prime - 1, 1]
    # Products next to a multiple of the prime are where the estimated quotient misses.
    for b in (rng.permutation(a), *(np.array([pow(int(x), -1, prime) * r % prime for x in a]) for r in (1, -1))):
        assert multiply(a, b, prime).tolist() == [int(x) * int(y) % prime for x, y in zip(a, b, strict=True)]
    span, scale = Echelon(len(a), prime, Work(10**9)), prime - 1
    assert span.insert(a)
    assert not span.insert(np.array([int(x) * scale % prime for x in a]))


def test_primes_are_small_enough_for_those_products():
    assert all(draw_prime(seed, seed).bit_length() == PRIME_BITS for seed in range(200))


@given(st.lists(st.lists(st.fractions(-2, 2, max_denominator=4), min_size=1, max_size=9), min_size=1))
def test_sums_of_runs(runs):
    table = WeightTable()
    numbers = table.numbers(fmpq(*x.as_integer_ratio()) for run in runs for x in run)
    sums = table.sums(numbers, np.cumsum([0, *map(len, runs)])[:-1])
    assert [Fraction(str(table.values[i])) for i in sums] == [sum(run) for run in runs]
    assert len(set(map(str, table.values))) == len(table)


def test_sort_keys_do_not_overflow():
    rows = np.random.default_rng(0).integers(0, 2**31 - 1, (3, 500)) | 2**30
    rows[0] = rows[0] % 3 + 2**30
    assert np.argsort(sort_keys(list(rows), [2**31] * 3)).tolist() == np.lexsort(rows[::-1]).tolist()


@given(st.integers(1, 300), st.integers(0, 30))
def test_the_simplest_fraction(low, width):
    found = simplest_between(fmpq(low, 100), fmpq(low + width, 100))
    least = next(q for q in range(1, 101) if any(low * q <= 100 * p <= (low + width) * q for p in range(4 * q)))
    assert found.q == least
    assert low <= 100 * found <= low + width


def row(text):
    return [Literal(*decimal) if (decimal := parse_decimal(x)) else Literal(fmpq(x)) for x in text.split()]


@pytest.mark.parametrize(
    ("written", "exact"),
    [
        ("0.33333333 0.66666667", "33333333/100000000 66666667/100000000"),
        ("0.5 0.166667 0.166667 0.166667", "1/2 1/6 1/6 1/6"),
        ("0.5 0.166666666667 0.166666666667 0.166666666667", "1/2 1/6 1/6 1/6"),
        ("0.85 0.15000000000000002 0.0", "17/20 3/20 0"),
        ("0.123457 0.876542", "123457/999999 876542/999999"),
        ("0.000001 0.999998", "1/999999 999998/999999"),
        ("1/3 0.666666", "1/3 2/3"),
        ("1/3 0.000001 0.666665", "1/3 1/999999 666665/999999"),
    ],
)
def test_the_rounding_rule(written, exact):
    assert exact_row(row(written)) == [fmpq(x) for x in exact.split()]


@pytest.mark.parametrize("written", ["0.4 0.7", "0.3333 0.3333 0.3333", "333333/1000000 2/3", "1/1 0.000001", ""])
def test_rows_that_are_not_rounding(written):
    with pytest.raises(InputError, match="sum to"):
        exact_row(row(written))


@pytest.mark.parametrize("kinds", [2, 500])
def test_sums_of_runs_are_exact_whether_or_not_their_terms_repeat(kinds):
    rng, table = np.random.default_rng(kinds), WeightTable()
    numbers = table.numbers(fmpq(int(i) + 1, 3**90 + int(i)) for i in rng.integers(kinds, size=3000))
    starts = np.unique(np.r_[0, rng.integers(3000, size=300)])
    expected = [sum(table.values[i] for i in run) for run in np.split(numbers, starts[1:])]
    assert table.sums(numbers, starts).tolist() == table.numbers(expected).tolist()
    assert table.texts() == list(map(str, table.values))


def test_sparse_and_dense_rows_reach_the_reduced_form():
    rng, prime, width = np.random.default_rng(0), draw_prime(1, 1), 64
    rows = [rng.integers(1, prime, width) * (rng.random(width) < share) for share in [0.03, 0.03, 0.03, 0.5] * 10]
    rows += [(rows[i] + rows[i + 1]) % prime for i in range(20)]
    span = Echelon(width, prime, Work(10**9))
    added = sum(map(span.insert, rows))
    span.clear_pivot_columns()
    reduced, rank = nmod_mat([row.tolist() for row in rows], prime).rref()
    assert added == rank
    assert span.rows[np.argsort(span.pivots)].tolist() == [list(map(int, row)) for row in reduced.tolist()[:rank]]
    assert not any(map(span.insert, rows))
