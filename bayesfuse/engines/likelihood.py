"""The log likelihood of the coefficients: Σ weight × log sigmoid(margin) over rows, plus a quadratic for others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.engines.design import Rows, pieces
from bayesfuse.engines.weighted import on_each_side
from bayesfuse.numerics.threads import each_in_threads, slices
from bayesfuse.spec.basis import Basis
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

_KEPT_NUMBERS = 2**25  # A larger design matrix is made again for each pass, so memory does not grow with it.
_ROWS_AT_ONCE = 64  # under many draws, which then stay in the processor's cache
_OVERFLOW = 80  # The exponential of this is near the end of single precision.
_SMALL_PIECE = 256  # rows
# Single precision is four times as quick. It is used while no weighted term of a margin is larger than this.
_SINGLE_PRECISION = 1e5


class Observations(NamedTuple):
    """The trials of a `Regression`, or fewer that stand for them."""

    scores: Floats
    placement: Placement
    is_h1: Bools
    offsets: Floats
    weights: Floats

    @classmethod
    def of(cls, regression: Regression) -> Self:
        trials = regression.trials
        return cls(trials.scores, regression.placement, trials.is_h1, regression.offsets, regression.weights)


class Quadratic(NamedTuple):
    """gradient · Δ − Δ · precision · Δ / 2, where Δ is the coefficients less `centre`."""

    centre: Floats
    gradient: Floats
    precision: Floats

    def gradient_at(self, theta: Floats) -> Floats:
        return self.gradient - self.precision @ (theta - self.centre)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Of `size` coefficients. Each of the `parts` gives a piece of its `count` rows when called.

    `folded` stands for further rows, which are so nearly quadratic that they need not be kept.
    """

    size: int
    parts: Sequence[Callable[[], Rows]] = ()
    count: int = 0
    folded: Quadratic | None = None

    @classmethod
    def of(cls, basis: Basis, observed: Observations) -> Self:
        def piece(rows: slice) -> Rows:
            plain = Rows.of(basis, observed.scores[rows], observed.placement.take(rows))
            signs = np.where(observed.is_h1[rows], 1.0, -1.0)
            plain.matrix[...] *= signs
            return Rows(plain.columns, plain.matrix, signs * observed.offsets[rows], observed.weights[rows])

        count, parts = len(observed.is_h1), [partial(piece, rows) for rows in pieces(basis, observed.placement.cells)]
        kept = count * len(basis.columns_of(0)) <= _KEPT_NUMBERS
        return cls(basis.size, [cache(part) for part in parts] if kept else parts, count)

    def with_rows(self, *added: Rows) -> "Likelihood":
        parts = [*self.parts, *(partial(rows.take, slice(None)) for rows in added)]
        return replace(self, parts=parts, count=self.count + sum(map(len, added)))

    def each[R](self, function: Callable[[Rows], R]) -> Iterator[R]:
        """The function of each piece, in order. Small pieces are mostly interpreter time, which threads cannot share."""
        work = self.count * self.size * 20 if self.count > _SMALL_PIECE * len(self.parts) else 0
        return each_in_threads(lambda part: function(part()), self.parts, work)

    def by_row(self, function: Callable[[Rows], tuple[Floats, ...]]) -> Floats:
        """(arrays, rows): some arrays with an entry for each row, from those of each piece. There may be no piece."""
        pieces = list(self.each(function)) or [function(Rows.whole(np.empty((1, 0))))]
        return np.concatenate(pieces, axis=1)

    def expansion(self, theta: Floats, terms: Iterable[tuple[Rows, Floats, Floats]]) -> Quadratic:
        """The quadratic around `theta` of the folded rows, plus the `moments` of some pieces."""
        if self.folded is None:
            gradient, precision = np.zeros(self.size), np.zeros((self.size, self.size))
        else:
            gradient, precision = self.folded.gradient_at(theta), self.folded.precision.copy()
        for rows, vector, matrix in terms:
            gradient[rows.columns] += vector
            precision[rows.square] += matrix
        return Quadratic(theta, gradient, precision)

    def at_draws(self, centre: Floats, deviations: Floats, sides: int = 1) -> Floats:
        """(draws, sides): its value at the centre plus each of the (draws, size) deviations, and perhaps minus.

        With folded rows it lacks a constant.
        """
        total = np.zeros((sides, len(deviations)))
        if self.folded is not None:
            bend = np.einsum("ij,ij->i", deviations @ self.folded.precision, deviations)
            total += on_each_side(-bend / 2, (deviations @ self.folded.gradient_at(centre))[None], sides)[0]
        for part in self.parts:
            rows = part()
            rows, own = rows.take(np.argsort(rows.weights, stable=True)), deviations[:, rows.square[1]].T
            largest = max(rows.weights.max(), 1) * np.abs(rows.matrix).max() * np.abs(own).max()
            kind = np.float32 if largest < _SINGLE_PRECISION else np.float64
            own, matrix, against = (
                own.astype(kind, order="C"),
                -rows.matrix.T.astype(kind),
                -rows.margins(centre).astype(kind),
            )
            for some in slices(len(rows), _ROWS_AT_ONCE):
                total -= _loss(on_each_side(against[some, None], matrix[some] @ own, sides), rows.weights[some])
        return total.T


def derivatives(margins: Floats) -> tuple[Floats, Floats]:
    """The slope of log sigmoid, and minus its second derivative."""
    small = np.exp(-np.abs(margins))
    large = 1 / (1 + small)
    return np.where(margins > 0, small, 1.0) * large, small * large * large


def _loss(against: Floats, weights: Floats) -> Floats:
    """Σ weight × ln(1 + exp x) over the first axis, where x is minus a margin. The weights must be in order.

    Logarithms take most of the time, so rows of equal weight share one, unless their product overflows.
    """
    factors = np.clip(against, -_OVERFLOW, _OVERFLOW)
    np.exp(factors, out=factors)
    factors += 1
    if weights[0] != weights[-1]:
        return np.tensordot(
            weights.astype(factors.dtype), np.maximum(np.log(factors, out=factors), against, out=factors), 1
        )
    with np.errstate(over="ignore"):
        logs = np.log(factors.prod(axis=0))
    large = logs > _OVERFLOW - 1
    logs[large] = np.maximum(np.log(factors[:, large]), against[:, large]).sum(axis=0)
    return np.asarray(weights[0] * logs)
