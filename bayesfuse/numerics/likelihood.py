"""The log likelihood of a logistic regression: Σ weight × log sigmoid(margin) over its rows.

The design matrix is held in dense pieces. A piece has some rows of one cell, and only the columns that they use.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints, Reals
from bayesfuse.numerics.gaussian import Gaussian
from bayesfuse.numerics.threads import each_in_threads, slices

_ROWS_AT_ONCE = 64  # Their margins at a block of draws then fit in the processor's cache.
_PIECE = 2**14  # rows in a piece
_SMALL_PIECE = 256  # Pieces with fewer rows are not worth threads.
# Single precision is four times as quick. It is used while no weighted term of a margin is larger than this.
_SINGLE_PRECISION = 1e5
# For a piece: each row's slope and curvature, times its weight, and anything else that a pass should give.
type Terms[R] = tuple[Floats, Floats, R]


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
    def whole(cls, matrix: Floats) -> Self:
        """From a matrix of the first columns."""
        return cls(np.arange(len(matrix)), matrix, np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]))

    @classmethod
    def labelled(cls, matrix: Floats, is_h1: Bools, weights: Floats, offsets: Floats | float = 0.0) -> Self:
        """Training rows, from their (columns, rows) matrix, which is overwritten."""
        signs = np.where(is_h1, 1.0, -1.0)
        matrix *= signs
        return cls(np.arange(len(matrix)), matrix, signs * offsets, weights)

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


class Quadratic(NamedTuple):
    """gradient · Δ − Δ · precision · Δ / 2, where Δ is the coefficients less `centre`."""

    centre: Floats
    gradient: Floats
    precision: Floats

    def plus(self, gradient: Floats, precision: Floats) -> "Quadratic":
        return Quadratic(self.centre, self.gradient + gradient, self.precision + precision)

    def add(self, rows: Rows, gradient: Floats, precision: Floats) -> None:
        """In place, the terms of a piece."""
        self.gradient[rows.columns] += gradient
        self.precision[rows.square] += precision


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Of `size` coefficients. Each of the `parts` gives a piece of its `count` rows when called.

    `folded` stands for further, nearly quadratic rows. With it go their total curvature, and what they add to the
    posterior's kurtosis at most.
    """

    size: int
    parts: Sequence[Callable[[], Rows]] = ()
    count: int = 0
    folded: Quadratic | None = None
    folded_curvature: float = 0.0
    folded_kurtosis: float = 0.0

    @classmethod
    def of_rows(cls, rows: Rows) -> "Likelihood":
        """Of rows that have all the columns."""
        return cls(len(rows.columns)).with_rows(*map(rows.take, slices(len(rows), _PIECE)))

    def with_rows(self, *added: Rows) -> "Likelihood":
        parts: list[Callable[[], Rows]] = [*self.parts, *(partial(rows.take, slice(None)) for rows in added)]
        return replace(self, parts=parts, count=self.count + sum(map(len, added)))

    def reweighted(self, factors: Floats) -> Iterator[Rows]:
        """Its pieces, with each row's weight multiplied. Rows whose factor is 0 are left out."""
        end = 0
        for rows in (part() for part in self.parts):
            own = factors[end : (end := end + len(rows))]
            if own.any():
                yield replace(rows, weights=rows.weights * own).take(np.flatnonzero(own))

    def by_row(self, function: Callable[[Rows], tuple[Floats, ...]]) -> Floats:
        """(arrays, rows): some arrays with an entry for each row, from those of each piece. There may be no piece."""
        return np.concatenate(list(self._each(function)) or [function(Rows.whole(np.empty((1, 0))))], axis=1)

    def marginals(self, gaussian: Gaussian) -> Floats:
        """(3, rows): the mean and the variance of each margin, and each row's weight."""
        mean = gaussian.mean
        covariance = gaussian.covariance
        return self.by_row(lambda rows: (rows.margins(mean), rows.variances(covariance), rows.weights))

    def expand[R](self, theta: Floats, terms: Callable[[Rows], Terms[R]]) -> tuple[Quadratic, list[R]]:
        """The quadratic around `theta` that has the `terms` of each piece, and what else those gave, in one pass."""

        def of_piece(rows: Rows) -> tuple[Rows, tuple[Floats, Floats], R]:
            slopes, curvatures, other = terms(rows)
            return rows, rows.moments(slopes, curvatures), other

        quadratic = self.folded_at(theta)
        others = []
        for rows, moments, other in self._each(of_piece):
            quadratic.add(rows, *moments)
            others.append(other)
        return quadratic, others

    def quadratic(self, theta: Floats, slopes: Floats, curvatures: Floats) -> Quadratic:
        """That around `theta` in which the rows have these slopes and curvatures."""
        quadratic = self.folded_at(theta)
        end = 0
        for rows in (part() for part in self.parts):
            own = slice(end, end := end + len(rows))
            quadratic.add(rows, *rows.moments(slopes[own], curvatures[own]))
        return quadratic

    def folded_at(self, theta: Floats) -> Quadratic:
        """A copy of the folded rows' quadratic, taken around these coefficients."""
        centre, gradient, precision = self.folded or (theta, np.zeros(self.size), np.zeros((self.size, self.size)))
        return Quadratic(theta, gradient - precision @ (theta - centre), precision.copy())

    def drift(self, theta: Floats) -> float:
        """How far a typical folded row's margin is, at these coefficients, from where its quadratic was taken."""
        if self.folded is None:
            return 0.0
        away = theta - self.folded.centre
        return float(np.sqrt(abs(away @ self.folded.precision @ away) / (self.folded_curvature + 1)))

    def at_draws(self, centre: Floats, deviations: Floats, sides: int = 1) -> Floats:
        """(draws, sides): its value at the centre plus each of the (draws, size) deviations, and perhaps minus.

        With folded rows it lacks a constant.
        """
        total = np.zeros((sides, len(deviations)))
        if self.folded is not None:
            bend = np.einsum("ij,ij->i", deviations @ self.folded.precision, deviations)
            total += on_each_side(-bend / 2, (deviations @ self.folded_at(centre).gradient)[None], sides)[0]
        for part in self.parts:
            rows = part()
            own = deviations[:, rows.square[1]].T
            rows = rows.take(np.argsort(rows.weights, stable=True))
            largest = max(rows.weights.max(), 1) * np.abs(rows.matrix).max() * np.abs(own).max()
            kind: Any = np.float32 if largest < _SINGLE_PRECISION else np.float64
            own, matrix, against = (
                np.asarray(each, kind, "C") for each in (own, -rows.matrix.T, -rows.margins(centre))
            )
            for some in slices(len(rows), _ROWS_AT_ONCE):
                total -= _loss(on_each_side(against[some, None], matrix[some] @ own, sides), rows.weights[some])
        return total.T

    def _each[R](self, function: Callable[[Rows], R]) -> Iterator[R]:
        """Small pieces are mostly interpreter time, which threads cannot share."""
        work = self.count * self.size * 20 if self.count > _SMALL_PIECE * len(self.parts) else 0
        return each_in_threads(lambda part: function(part()), self.parts, work)


def derivatives(margins: Floats) -> tuple[Floats, Floats]:
    """The slope of log sigmoid, and minus its second derivative."""
    small = np.exp(-np.abs(margins))
    large = 1 / (1 + small)
    return np.where(margins > 0, small, 1.0) * large, small * large * large


def _loss(against: Floats, weights: Floats) -> Floats:
    """Σ weight × ln(1 + exp x) over the first axis, where x is minus a margin, which it overwrites.

    That is max(x, 0) + ln(1 + exp −|x|), in which nothing overflows. Logarithms are slow, so rows of equal weight
    share one. The weights must be in order.
    """
    factors = against.reshape(len(against), -1)
    own = weights.astype(against.dtype)
    excess = factors.clip(0, np.inf)
    factors -= excess
    factors -= excess  # x − 2 max(x, 0) is −|x|, and two passes in place are quicker than a new array.
    np.exp(factors, out=factors)
    factors += 1
    logs = own[0] * np.log(factors.prod(axis=0)) if own[0] == own[-1] else own @ np.log(factors, out=factors)
    return np.asarray(own @ excess + logs).reshape(against.shape[1:])


def on_each_side(centre: Reals, changes: Reals, sides: int) -> Floats:
    """(rows, sides, columns): the centre plus the (rows, columns) changes, and on a second side minus them."""
    both = np.empty((len(changes), sides, changes.shape[1]), np.result_type(centre, changes))
    for side, combine in enumerate((np.add, np.subtract)[:sides]):
        combine(centre, changes, out=both[:, side])
    return both
