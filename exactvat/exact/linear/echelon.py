"""Dense elimination modulo a prime, one vector at a time."""

from __future__ import annotations

import numpy as np

from exactvat.exact.compiled import LONG_MICROSECONDS, Kernel
from exactvat.exact.graphs.index_arrays import Ints
from exactvat.exact.numbers.residues import add, inverse, multiply
from exactvat.exact.work import Work

SPARSE = 16
"""A row is sparse if at most one in so many entries is not zero, as most are in the models of real programs."""


class Echelon:
    """Each row is 1 at its pivot, and 0 before it and at the pivots of earlier rows."""

    def __init__(self, width: int, prime: int, work: Work) -> None:
        self.prime, self.work, self.rank = prime, work, 0
        self._rows, self._pivots = np.empty((16, width), np.int64), np.empty(width, np.int64)
        self._columns, self._counts = np.empty((16, width // SPARSE), np.int32), np.empty(width, np.int64)
        """How many entries of each row are not zero, and where they are if they fit."""

    @property
    def rows(self) -> Ints:
        return self._rows[: self.rank]

    @property
    def pivots(self) -> Ints:
        return self._pivots[: self.rank]

    def insert(self, vector: Ints) -> bool:
        """Add `vector` to the span, and say whether that made it larger."""
        residual = vector.copy()
        if not len(support := self._reduce(residual, 0)):
            return False
        if self.rank == len(self._rows):
            self.work.spend(4 * self._rows.size)  # so that a limit on work also bounds memory
            self._rows, self._columns = _doubled(self._rows), _doubled(self._columns)
        residual[support] = multiply(residual[support], pow(int(residual[support[0]]), -1, self.prime), self.prime)
        self._rows[self.rank], self._pivots[self.rank] = residual, support[0]
        self._note(self.rank, support)
        self.rank += 1
        return True

    def clear_pivot_columns(self) -> None:
        """Reach the reduced form, which up to the order of its rows depends on the span alone."""
        for i in reversed(range(self.rank)):
            self._note(i, self._reduce(self._rows[i], i + 1))

    def _note(self, row: int, support: Ints) -> None:
        self._counts[row] = len(support)
        if len(support) <= self._columns.shape[1]:
            self._columns[row, : len(support)] = support

    def _reduce(self, vector: Ints, first_row: int) -> Ints:
        """In place. It returns where `vector` is then not zero."""
        used = slice(first_row, self.rank)
        rows, rest = self._rows[used], (self._pivots[used], self._columns[used], self._counts[used])
        microseconds = min(4 * rows.size, LONG_MICROSECONDS)  # one vector is never worth a thread of its own
        self.work.spend_on_residues(len(vector) + int(_eliminate(microseconds, vector, rows, *rest, self.prime)))
        return np.flatnonzero(vector != 0)  # numpy searches booleans several times faster


def _doubled(rows: Ints) -> Ints:
    larger = np.empty((2 * len(rows), rows.shape[1]), rows.dtype)
    larger[: len(rows)] = rows
    return larger


@Kernel
def _eliminate(vector: Ints, rows: Ints, pivots: Ints, columns: Ints, counts: Ints, prime: int) -> int:
    operations = 0
    for i in range(len(pivots)):
        if vector[pivots[i]] and counts[i] <= columns.shape[1]:
            scale = prime - vector[pivots[i]]
            for j in columns[i, : counts[i]]:
                vector[j] = add(vector[j], multiply(rows[i, j], scale, prime), prime)
            operations += counts[i]
        elif vector[pivots[i]]:
            rest, row, scale = vector[pivots[i] :], rows[i, pivots[i] :], prime - vector[pivots[i]]
            for j in range(len(rest)):
                rest[j] = add(rest[j], multiply(row[j], scale, prime), prime)
            operations += len(rest)
    return operations


@Kernel
def reduce_rows(matrix: Ints, pivots: Ints, prime: int) -> int:
    """Bring a whole matrix to its reduced form, note the column of each row's pivot, and return the rank."""
    rank = 0
    for column in range(matrix.shape[1]):
        found = rank
        while found < len(matrix) and not matrix[found, column]:
            found += 1
        if found == len(matrix):
            continue
        row, other, scale = matrix[rank, column:], matrix[found, column:], inverse(matrix[found, column], prime)
        for j in range(len(row)):
            other[j], row[j] = row[j], multiply(other[j], scale, prime)
        for i in range(len(matrix)):
            if i != rank:
                other, scale = matrix[i, column:], prime - matrix[i, column]
                for j in range(len(row)):
                    other[j] = add(other[j], multiply(row[j], scale, prime), prime)
        pivots[rank] = column
        rank += 1
    return rank
