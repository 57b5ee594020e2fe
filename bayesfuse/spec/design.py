"""A design matrix in dense pieces. A piece holds some rows of one cell, and only the columns that they use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.numerics.threads import slices
from bayesfuse.spec.basis import Basis
from bayesfuse.spec.strata import Placement

# A piece has about this many numbers, which stay in the processor's cache, but enough rows for BLAS to be efficient.
_NUMBERS, _LEAST_ROWS = 2**18, 1024


@dataclass(frozen=True, eq=False)
class Rows:
    """Each row's margin is θ[columns] @ matrix + offsets, for coefficients θ. `matrix` is (columns, rows).

    Training rows of H2 are negated, so that a positive margin is always on the row's own side, and their log
    likelihoods are multiplied by their `weights`.
    """

    columns: Ints
    matrix: Floats
    offsets: Floats
    weights: Floats

    @classmethod
    def of(cls, basis: Basis, scores: Floats, placement: Placement) -> Self:
        """The log ratios of scores that lie in one cell."""
        columns = basis.columns_of(placement.cells[0] if basis.strata.cells > 1 else 0)
        return cls(columns, basis.matrix(scores, placement.shares), np.zeros(len(scores)), np.ones(len(scores)))

    @classmethod
    def whole(cls, matrix: Floats) -> Self:
        """From a matrix of the first columns."""
        return cls(np.arange(len(matrix)), matrix, np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]))

    @classmethod
    def joined(cls, pieces: list["Rows"]) -> Self:
        """From pieces that have the same columns."""
        fields = zip(*((rows.matrix, rows.offsets, rows.weights) for rows in pieces), strict=True)
        return cls(pieces[0].columns, *(np.concatenate(arrays, axis=-1) for arrays in fields))

    def __len__(self) -> int:
        return len(self.offsets)

    @cached_property
    def square(self) -> tuple[Any, Any]:
        """The index of these columns' part of a covariance or precision. Slices spare a copy."""
        leading = slice(len(self.columns))
        return (leading, leading) if self.columns[-1] < leading.stop else (self.columns[:, None], self.columns)

    def take(self, rows: Ints | slice) -> "Rows":
        return Rows(self.columns, self.matrix[:, rows], self.offsets[rows], self.weights[rows])

    def scaled(self, factors: Floats) -> "Rows":
        """With each row's margin multiplied."""
        return Rows(self.columns, self.matrix * factors, self.offsets * factors, self.weights)

    def margins(self, theta: Floats) -> Floats:
        return theta[self.columns] @ self.matrix + self.offsets

    def variances(self, covariance: Floats) -> Floats:
        """Of the margins. Rounding cannot take them to 0."""
        return np.asarray(np.einsum("ij,ij->j", covariance[self.square] @ self.matrix, self.matrix).clip(1e-100))

    def moments(self, linear: Floats, quadratic: Floats) -> tuple[Floats, Floats]:
        """Σ linear_i x_i and Σ quadratic_i x_i x_iᵀ over the rows x_i. The second weights are not negative."""
        scaled = self.matrix * np.sqrt(quadratic)
        return self.matrix @ linear, scaled @ scaled.T


def pieces(basis: Basis, cells: Ints) -> Sequence[Ints | slice]:
    """Which rows make each piece."""
    length = max(_NUMBERS // len(basis.columns_of(0)), _LEAST_ROWS)
    if basis.strata.cells == 1 and len(cells):
        return slices(len(cells), length)
    order = np.argsort(cells, stable=True)
    by_cell = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    return [rows[part] for rows in by_cell if len(rows) for part in slices(len(rows), length)]
