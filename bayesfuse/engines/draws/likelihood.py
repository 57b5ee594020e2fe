"""The log likelihood of the heights, and a cheap stand-in for it.

The stand-in is the Taylor quadratic of all rows, plus what that leaves out of a sample of the rows, each weighted
by one over its chance of being sampled. That is unbiased. Rows far from quadratic are sure to be sampled, so its
error is small, and known in advance.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.engines.draws.rows import Knots, Rows, add_row_gradients, add_row_values, row_at_draws
from bayesfuse.numerics.kernels import row_derivatives
from bayesfuse.numerics.simd import kernel, log_sigmoid
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.regression import Regression

_ROWS_AT_ONCE = 131_072
# Of the mean residual, added to each: a few draws can miss a row's rare large one.
_RESIDUAL_FLOOR = 0.2
# Of the tolerance, that one sampled row's weighted residual may be. It grows without bound far from the centre,
# so a few heavy rows would draw the sampler off.
_LARGEST_SHARE = 0.015
_WIDE = 0.7  # a row whose g has a larger posterior sd gets no quadratic, which would be far off in the tails


class Quadratic(NamedTuple):
    """gradient · u − u · precision · u / 2, where u = heights − centre.

    Cells share no row, so `precision` holds only their diagonal blocks, stacked as (heights, heights of a cell).
    It is empty where there is no such term.
    """

    centre: Floats
    gradient: Floats
    precision: Floats

    @classmethod
    def none(cls, cell_heights: int) -> "Quadratic":
        return cls(np.empty(0), np.empty(0), np.empty((0, cell_heights)))

    @property
    def blocks(self) -> Floats:
        size = self.precision.shape[1]
        return self.precision.reshape(-1, size, size)

    def at(self, heights: Floats) -> Floats:
        """At each row of (draws, heights)."""
        if not len(self.centre):
            return np.zeros(len(heights))
        away = heights - self.centre
        by_cell = away.reshape(len(heights), len(self.blocks), -1).swapaxes(0, 1)
        return np.asarray(away @ self.gradient - ((by_cell @ self.blocks) * by_cell).sum(axis=(0, 2)) / 2)


class Residuals(NamedTuple):
    """For each row, the sd of what its quadratic leaves out, and whether it is too `wide` to have one.

    `sums` has for each draw the log likelihood less the `whole` quadratic.
    """

    whole: Quadratic
    sizes: Floats
    wide: Bools
    sums: Floats


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Σ weight × log sigmoid(sign × (g + offset)) over the rows, plus a quadratic. The sign is 1 for H1, or −1."""

    rows: Rows
    signs: Floats
    offsets: Floats
    weights: Floats
    quadratic: Quadratic

    @classmethod
    def of(cls, regression: Regression) -> Self:
        knots, trials = Knots.of(regression.form), regression.trials
        rows = Rows.locate(knots, trials.scores, regression.placement)
        none = Quadratic.none(regression.form.strata.per_cell * knots.starts[-1])
        return cls(rows, 2.0 * trials.is_h1 - 1.0, regression.offsets, regression.weights, none)

    def __len__(self) -> int:
        return len(self.signs)

    def take(self, chosen: Ints | slice, factors: Floats | float = 1.0) -> "Likelihood":
        """Some rows, with their weights multiplied."""
        signs, offsets, weights = self.signs[chosen], self.offsets[chosen], self.weights[chosen] * factors
        return Likelihood(self.rows.take(chosen), signs, offsets, weights, self.quadratic)

    def with_quadratic(self, quadratic: Quadratic) -> "Likelihood":
        return Likelihood(self.rows, self.signs, self.offsets, self.weights, quadratic)

    def expand(self, centre: Floats) -> tuple[float, Quadratic]:
        """The rows' sum at these heights, and their Taylor quadratic there."""
        size = self.quadratic.precision.shape[1]
        parts = map_threads(lambda part: _expand(*part.terms, centre, size), self._parts(), self._work(centre.size))
        value, gradient, triangle = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        blocks = triangle.reshape(-1, size, size)
        return float(value), Quadratic(centre, gradient, (blocks + blocks.swapaxes(1, 2)).reshape(-1, size))

    def at(self, batches: Floats) -> Floats:
        """(batches, draws): the log likelihood at heights given as (batches, heights, draws)."""

        def of_batch(heights: Floats) -> Floats:
            return _sum_at_draws(*self.terms, heights) + self.quadratic.at(heights.T)

        return np.array(map_threads(of_batch, list(batches), self._work(len(batches) * batches.shape[2])))

    def residuals(self, whole: Quadratic, heights: Floats) -> "Residuals":
        """What the quadratic of all rows leaves out at these (draws, heights)."""
        centre, away = whole.centre, np.ascontiguousarray((heights - whole.centre).T)
        parts = map_threads(lambda part: _residuals(*part.terms, centre, away), self._parts(), self._work(len(heights)))
        sizes, wide, sums = zip(*parts, strict=True)
        return Residuals(whole, np.concatenate(sizes), np.concatenate(wide), np.sum(sums, axis=0))

    def compressed(self, left: "Residuals", tolerance: float, seed: int) -> "Likelihood":
        """A stand-in whose error has about this sd over the posterior."""
        whole, residuals = left.whole, left.sizes + _RESIDUAL_FLOOR * left.sizes.mean()
        ordered = np.sort(residuals)
        # Sampling each row with chance residual / limit leaves this variance, for a limit at each residual.
        variances = ordered * ordered.cumsum() - (ordered**2).cumsum()
        below = max(int(variances.searchsorted(tolerance**2)), 1)
        limit = (tolerance**2 + ordered[:below] @ ordered[:below]) / max(ordered[:below].sum(), 1e-300)
        chances = np.minimum(residuals / min(limit, _LARGEST_SHARE * tolerance), 1)
        # A quadratic costs about as much as one row for every eight of its entries a system.
        if chances.sum() + whole.precision.size / 8 / self.rows.knots.shape[1] > len(self) / 2:
            return self
        chosen = np.random.default_rng([seed, 1]).random(len(self)) < chances
        sample = self.take(np.flatnonzero(chosen), 1 / chances[chosen])
        if left.wide.all():
            return sample
        exact = np.flatnonzero(chosen | left.wide)
        _, own = self.take(exact, np.where(left.wide[exact], 1, 1 / chances[exact])).expand(whole.centre)
        rest = Quadratic(whole.centre, whole.gradient - own.gradient, whole.precision - own.precision)
        return sample.with_quadratic(rest)

    @property
    def terms(self) -> tuple[Rows, Floats, Floats, Floats]:
        return self.rows, self.signs, self.offsets, self.weights

    def _parts(self) -> list["Likelihood"]:
        return [self.take(part) for part in slices(len(self), _ROWS_AT_ONCE)]

    def _work(self, per_score: int) -> float:
        return self.rows.knots.size * per_score


@kernel
def sum_and_slopes(
    rows: Rows, signs: Floats, offsets: Floats, weights: Floats, heights: Floats, gradient: Floats
) -> tuple[float, Floats]:
    """The rows' sum and each one's curvature. The sum's gradient is added to `gradient`."""
    margins = offsets.copy()
    add_row_values(rows, heights, margins)
    for i in range(len(margins)):
        margins[i] *= signs[i]
    total, slopes, curvatures = row_derivatives(margins, weights)
    for i in range(len(margins)):
        slopes[i] *= signs[i]
    add_row_gradients(rows, slopes, gradient)
    return total, curvatures


@kernel
def _expand(
    rows: Rows, signs: Floats, offsets: Floats, weights: Floats, centre: Floats, size: int
) -> tuple[float, Floats, Floats]:
    """The precision comes as a matrix that is to be added to its transpose."""
    gradient, triangle = np.zeros(len(centre)), np.zeros((len(centre), size))
    total, curvatures = sum_and_slopes(rows, signs, offsets, weights, centre, gradient)
    systems = rows.knots.shape[1]
    count = rows.firsts.shape[1] * systems
    places, lowers, uppers, one = np.empty(count, np.uint64), np.empty(count), np.empty(count), np.uint64(1)
    for i in range(len(signs)):
        cell = rows.firsts[i, 0] // size * size
        for r in range(rows.firsts.shape[1]):
            for k in range(systems):
                places[r * systems + k] = rows.firsts[i, r] - cell + rows.knots[i, k]
                uppers[r * systems + k] = rows.shares[i, r] * rows.fractions[i, k]
                lowers[r * systems + k] = rows.shares[i, r] - uppers[r * systems + k]
        for a in range(count):
            line, lower, upper = np.uint64(cell) + places[a], curvatures[i] * lowers[a], curvatures[i] * uppers[a]
            for b in range(a + 1):
                half, at = (0.5 if a == b else 1.0), places[b]
                triangle[line, at] += lower * (half * lowers[b])
                triangle[line, at + one] += lower * (half * uppers[b])
                triangle[line + one, at] += upper * (half * lowers[b])
                triangle[line + one, at + one] += upper * (half * uppers[b])
    return total, gradient, triangle


@kernel
def _sum_at_draws(rows: Rows, signs: Floats, offsets: Floats, weights: Floats, heights: Floats) -> Floats:
    totals, values = np.zeros(heights.shape[1]), np.empty(heights.shape[1])
    for i in range(len(signs)):
        row_at_draws(rows, i, heights, values)
        sign, offset, weight = signs[i], offsets[i], weights[i]
        for j in range(len(values)):
            totals[j] += weight * log_sigmoid(sign * (values[j] + offset))
    return totals


@kernel
def _residuals(
    rows: Rows, signs: Floats, offsets: Floats, weights: Floats, centre: Floats, away: Floats
) -> tuple[Floats, Bools, Floats]:
    sums, wide = np.zeros(away.shape[1]), np.empty(len(signs), np.bool_)
    margins, steps, sizes = offsets.copy(), np.empty(away.shape[1]), np.empty(len(signs))
    add_row_values(rows, centre, margins)
    for i in range(len(margins)):
        margins[i] *= signs[i]
    _, slopes, curvatures = row_derivatives(margins, np.ones(len(margins)))
    for i in range(len(margins)):
        row_at_draws(rows, i, away, steps)
        base, total, squares, reach = log_sigmoid(margins[i]), 0.0, 0.0, 0.0
        for j in range(len(steps)):
            reach += steps[j] ** 2
        wide[i] = reach > _WIDE**2 * len(steps)
        for j in range(len(steps)):
            step = signs[i] * steps[j]
            change = log_sigmoid(margins[i] + step) - base
            left = change - step * (slopes[i] - curvatures[i] * step / 2)
            sums[j] += weights[i] * left
            left = change if wide[i] else left
            total += left
            squares += left * left
        sizes[i] = weights[i] * np.sqrt(max(squares / len(steps) - (total / len(steps)) ** 2, 0.0))
    return sizes, wide, sums
