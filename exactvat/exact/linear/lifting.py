"""From residues modulo several primes back to rationals. The result is a guess, to be confirmed."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np
from flint import fmpq

from exactvat.exact.graphs.graph import Vector
from exactvat.exact.graphs.index_arrays import Ints
from exactvat.exact.linear.echelon import Echelon
from exactvat.exact.work import Work

SAFETY_BITS = 10
"""Most random residues look like some fraction; with this margin, one in a thousand does."""


def reconstruct(residue: int, modulus: int) -> fmpq | None:
    """The small fraction with this residue, if there is one.

    >>> reconstruct(3 * pow(7, -1, 1000003) % 1000003, 1000003)
    3/7
    """
    bound = math.isqrt(modulus >> SAFETY_BITS)
    remainder, next_remainder, factor, next_factor = modulus, residue, 0, 1
    while next_remainder > bound:
        times = remainder // next_remainder
        remainder, next_remainder = next_remainder, remainder - times * next_remainder
        factor, next_factor = next_factor, factor - times * next_factor
    return fmpq(next_remainder, next_factor) if abs(next_factor) <= bound else None


class Lifts:
    """Recognises a subspace from its echelon forms modulo one prime after another."""

    def __init__(self, work: Work) -> None:
        # An unlucky prime gives other pivots, and so spoils no lift but its own.
        self.by_pivots: defaultdict[bytes, _Lift] = defaultdict(_Lift)
        self.work = work

    def basis(self, span: Echelon) -> dict[int, Vector] | None:
        """A guess at the reduced basis, by pivot, if the primes so far are enough for one."""
        span.clear_pivot_columns()
        order = np.argsort(span.pivots)
        pivots = span.pivots[order]
        lift = self.by_pivots[pivots.tobytes()]
        lift.add(span.rows[order], span.prime, self.work)
        if (entries := lift.rationals(self.work)) is None:
            return None
        rows: list[Vector] = [{} for _ in pivots]
        for position, value in entries.items():
            row, column = divmod(position, span.rows.shape[1])
            rows[row][column] = value
        return dict(zip(pivots.tolist(), rows, strict=True))


class _Lift:
    """The entries of one matrix, known modulo a growing product of primes."""

    def __init__(self) -> None:
        self.modulus = 1
        self.entries: dict[int, int] = {}
        """The non-zero ones, by flat position."""

    def add(self, matrix: Ints, prime: int, work: Work) -> None:
        if self.modulus % prime == 0:
            return
        flat, inverse = matrix.ravel(), pow(self.modulus, -1, prime)
        positions = sorted({*self.entries, *np.flatnonzero(flat).tolist()})
        work.spend(len(positions) * (2 + self.modulus.bit_length() // 256))
        for position, residue in zip(positions, flat[positions].tolist(), strict=True):
            known = self.entries.get(position, 0)
            self.entries[position] = known + self.modulus * ((residue - known) * inverse % prime)
        self.modulus *= prime

    def rationals(self, work: Work) -> dict[int, fmpq] | None:
        found: dict[int, fmpq] = {}
        for residue in self.entries.values():
            if residue not in found:
                work.spend(self.modulus.bit_length() // 4)
                if (value := reconstruct(residue, self.modulus)) is None:
                    return None
                found[residue] = value
        return {position: found[residue] for position, residue in self.entries.items()}
