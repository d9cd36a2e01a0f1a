"""Weights modulo a prime, at a point. A non-zero residue proves a difference; a zero is only a guess."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpz, nmod

from exactvat.exact.compiled import helper
from exactvat.exact.graphs.index_arrays import Ints
from exactvat.exact.numbers.weights import Weight

PRIME_BITS = 50


@helper
def multiply(a: Any, b: Any, prime: int) -> Any:
    """a * b modulo a prime below 2**50, for int64 residues or arrays of them.

    The float only picks which multiple of the prime to subtract, and misses by at most one. The subtraction is
    exact modulo 2**64, and its true value is far inside that range, so no rounding reaches the result.
    """
    rest = a * b - np.int64(a * (b * (1.0 / prime))) * prime
    return rest + prime * (rest < 0) - prime * (rest >= prime)


@helper
def add(a: Any, b: Any, prime: int) -> Any:
    rest = a + b - prime
    return rest + (prime & (rest >> 63))


@helper
def inverse(a: Any, prime: int) -> Any:
    """Of a non-zero residue, for kernels, which lack `pow` with a modulus."""
    before, earlier_factor, factor = prime, 0, 1
    while a > 1:
        times = before // a
        before, a, earlier_factor, factor = a, before - times * a, factor, earlier_factor - times * factor
    return factor % prime


def draw(*seed: object) -> int:
    """64 bits that depend on nothing but `seed`."""
    return int.from_bytes(hashlib.sha256(repr(seed).encode()).digest()[:8])


def draw_prime(seed: int, attempt: int) -> int:
    start = draw(seed, attempt) >> (66 - PRIME_BITS) | 1 << (PRIME_BITS - 1) | 1
    return next(candidate for candidate in itertools.count(start, 2) if fmpz(candidate).is_prime())


def draw_many(seed: int, count: int) -> Ints:
    """`count` non-negative integers, by the SplitMix64 generator."""
    state = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    state >>= np.uint64(1)
    return state.view(np.int64)


@dataclass(frozen=True)
class Modulus:
    """A prime, and through `seed` a value for each parameter and a supply of random residues."""

    prime: int
    seed: int

    def random(self, count: int, *purpose: object) -> Ints:
        return draw_many(draw(self.seed, purpose), count) % self.prime

    def parameter(self, name: str) -> int:
        return draw(self.seed, name) % self.prime

    def residues(self, weights: Sequence[Weight]) -> Ints:
        """Raises `ZeroDivisionError` if the prime or the point hits a denominator."""
        return np.array([int(self._residue(weight)) for weight in weights], np.int64)

    def _residue(self, weight: Weight) -> Any:
        if isinstance(weight, fmpq):
            return nmod(weight, self.prime)
        return weight.evaluated(lambda name: nmod(self.parameter(name), self.prime), self._residue)


def reductions(weights: Sequence[Weight], seed: int) -> Iterator[tuple[Modulus, Ints]]:
    """Without end: a modulus that hits no denominator, and the residues of `weights` under it."""
    for attempt in itertools.count():
        modulus = Modulus(draw_prime(seed, attempt), draw(seed, attempt, "point"))
        try:
            residues = modulus.residues(weights)
        except ZeroDivisionError:
            continue
        yield modulus, residues


def enough_reductions(endless: Iterator[tuple[Modulus, Ints]], bits: int) -> Iterator[tuple[Modulus, Ints]]:
    """The first ones with distinct primes. An integer of so many bits that is zero modulo all of those is zero."""
    primes = set[int]()
    while sum(prime.bit_length() - 1 for prime in primes) < bits:
        yield (reduction := next(endless))
        primes.add(reduction[0].prime)
