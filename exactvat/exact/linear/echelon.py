"""Dense elimination modulo a prime, one vector at a time."""

from __future__ import annotations

import numpy as np

from exactvat.exact.compiled import Kernel
from exactvat.exact.graphs.index_arrays import Ints
from exactvat.exact.numbers.residues import add, inverse, multiply
from exactvat.exact.work import Work


class Echelon:
    """Each row is 1 at its pivot, and 0 before it and at the pivots of earlier rows."""

    def __init__(self, width: int, prime: int, work: Work) -> None:
        self.prime, self.work, self.rank = prime, work, 0
        self._rows, self._pivots = np.empty((16, width), np.int64), np.empty(width, np.int64)

    @property
    def rows(self) -> Ints:
        return self._rows[: self.rank]

    @property
    def pivots(self) -> Ints:
        return self._pivots[: self.rank]

    def insert(self, vector: Ints) -> bool:
        """Add `vector` to the span, and say whether that made it larger."""
        residual = vector.copy()
        self._reduce(residual, 0)
        support = np.flatnonzero(residual)
        if not len(support):
            return False
        if self.rank == len(self._rows):
            self.work.spend(4 * self._rows.size)  # so that a limit on work also bounds memory
            self._rows = np.concatenate([self._rows, np.empty_like(self._rows)])
        scale = pow(int(residual[support[0]]), -1, self.prime)
        self._rows[self.rank], self._pivots[self.rank] = multiply(residual, scale, self.prime), support[0]
        self.rank += 1
        return True

    def clear_pivot_columns(self) -> None:
        """Reach the reduced form, which up to the order of its rows depends on the span alone."""
        for i in reversed(range(self.rank)):
            self._reduce(self._rows[i], i + 1)

    def _reduce(self, vector: Ints, first_row: int) -> None:
        rows, pivots = self.rows[first_row:], self.pivots[first_row:]
        self.work.spend_on_residues(len(vector) + _eliminate(4 * rows.size, vector, rows, pivots, self.prime))


@Kernel
def _eliminate(vector: Ints, rows: Ints, pivots: Ints, prime: int) -> int:
    operations = 0
    for i in range(len(pivots)):
        if vector[pivots[i]]:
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
