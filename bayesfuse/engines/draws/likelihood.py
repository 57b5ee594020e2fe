"""The log likelihood of the heights over all training rows, and its Taylor quadratic."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.engines.draws.rows import Knots, Rows, row_at_draws, row_values, snapped
from bayesfuse.numerics.kernels import row_derivatives
from bayesfuse.numerics.simd import kernel, log_sigmoid, zero_matrix, zeros
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.regression import Regression

_ROWS_AT_ONCE = 131_072


class Quadratic(NamedTuple):
    """gradient · u − u · precision · u / 2, where u = heights − centre.

    Cells share no row, so `precision` holds only their diagonal blocks, stacked as (heights, heights of a cell).
    It has no rows where there is no such term.
    """

    centre: Floats
    gradient: Floats
    precision: Floats

    def without_terms(self) -> "Quadratic":
        return Quadratic(self.centre, np.zeros(len(self.centre)), self.precision[:0])

    @property
    def blocks(self) -> Floats:
        size = self.precision.shape[1]
        return self.precision.reshape(-1, size, size)

    def at(self, heights: Floats) -> tuple[Floats, Floats]:
        """Its value and its gradient at each row of (draws, heights)."""
        away, pull = heights - self.centre, np.zeros(heights.shape)
        if len(self.precision):
            by_cell = away.reshape(len(heights), len(self.blocks), -1).swapaxes(0, 1)
            pull = (by_cell @ self.blocks).swapaxes(0, 1).reshape(heights.shape)
        return (away * (self.gradient - pull / 2)).sum(axis=1), self.gradient - pull


class Residuals(NamedTuple):
    """What the `whole` quadratic leaves out at some draws: `sums` has that for each draw, over all rows.

    For each row: the sd of its g, the sd of its log likelihood, and the sd of what its quadratic leaves of that.
    """

    whole: Quadratic
    sums: Floats
    spreads: Floats
    changes: Floats
    remainders: Floats


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Σ weight × log sigmoid(margin) over the rows. A margin is sign × (g + offset), with sign 1 for H1, or −1."""

    rows: Rows
    signs: Floats
    offsets: Floats
    weights: Floats
    cell_heights: int

    @classmethod
    def of(cls, regression: Regression) -> Self:
        knots, trials = Knots.of(regression.form), regression.trials
        rows = Rows.locate(knots, trials.scores, regression.placement)
        size = regression.form.strata.per_cell * int(knots.starts[-1])
        for part in slices(len(rows.fractions), _ROWS_AT_ONCE // 64):  # in place, and within the processor's cache
            rows.fractions[part] = snapped(rows.fractions[part])
        rows, weights = rows._replace(shares=snapped(rows.shares)), regression.weights.astype(np.float32).astype(float)
        return cls(rows, 2.0 * trials.is_h1 - 1.0, snapped(regression.offsets), weights, size)

    def __len__(self) -> int:
        return len(self.signs)

    def take(self, chosen: Ints | slice, factors: Floats | float = 1.0) -> "Likelihood":
        """Some rows, with their weights multiplied."""
        signs, offsets, weights = self.signs[chosen], self.offsets[chosen], self.weights[chosen] * factors
        return Likelihood(self.rows.take(chosen), signs, offsets, weights, self.cell_heights)

    def margins(self, heights: Floats) -> Floats:
        return (row_values(self.rows, heights) + self.offsets) * self.signs

    def expand(self, centre: Floats) -> tuple[float, Quadratic]:
        """The log likelihood at these heights, and its Taylor quadratic there."""
        size = self.cell_heights

        def of_part(part: Likelihood) -> tuple[float, Floats, Floats]:
            total, slopes, curvatures = row_derivatives(part.margins(centre), part.weights)
            return total, *_moments(part.rows, slopes * part.signs, curvatures, len(centre), size)

        parts = map_threads(of_part, self._parts(), self.rows.knots.size * size)
        value, gradient, triangle = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        blocks = triangle.reshape(-1, size, size)
        return float(value), Quadratic(centre, gradient, (blocks + blocks.swapaxes(1, 2)).reshape(-1, size))

    def residuals(self, whole: Quadratic, heights: Floats) -> Residuals:
        """Of the quadratic of all rows, at these (draws, heights)."""
        away = np.ascontiguousarray((heights - whole.centre).T)

        def of_part(part: Likelihood) -> tuple[Floats, Floats]:
            return _residuals(part.rows, part.signs, part.margins(whole.centre), part.weights, away)

        sums, by_row = zip(*map_threads(of_part, self._parts(), self.rows.knots.size * len(heights)), strict=True)
        return Residuals(whole, np.sum(sums, axis=0), *np.hstack(by_row))

    def _parts(self) -> list["Likelihood"]:
        return [self.take(part) for part in slices(len(self), _ROWS_AT_ONCE)]


@kernel
def _moments(rows: Rows, slopes: Floats, curvatures: Floats, heights: int, size: int) -> tuple[Floats, Floats]:
    """The gradient, and a matrix that gives the precision when added to its transpose."""
    gradient, triangle, systems = zeros(heights), zero_matrix(heights, size), rows.knots.shape[1]
    count = rows.firsts.shape[1] * systems
    places, lowers, uppers, one = zeros(count, np.uint64), zeros(count), zeros(count), np.uint64(1)
    for i in range(len(slopes)):
        cell = 0 if size == heights else rows.firsts[i, 0] // size * size
        for r in range(rows.firsts.shape[1]):
            for k in range(systems):
                places[r * systems + k] = rows.firsts[i, r] - cell + rows.knots[i, k]
                uppers[r * systems + k] = rows.shares[i, r] * rows.fractions[i, k]
                lowers[r * systems + k] = rows.shares[i, r] - uppers[r * systems + k]
        for a in range(count):
            line, lower, upper = np.uint64(cell) + places[a], curvatures[i] * lowers[a], curvatures[i] * uppers[a]
            gradient[line] += slopes[i] * lowers[a]
            gradient[line + one] += slopes[i] * uppers[a]
            for b in range(a + 1):
                half, at = (0.5 if a == b else 1.0), places[b]
                triangle[line, at] += lower * (half * lowers[b])
                triangle[line, at + one] += lower * (half * uppers[b])
                triangle[line + one, at] += upper * (half * lowers[b])
                triangle[line + one, at + one] += upper * (half * uppers[b])
    return gradient, triangle


@kernel
def _residuals(rows: Rows, signs: Floats, margins: Floats, weights: Floats, away: Floats) -> tuple[Floats, Floats]:
    draws = away.shape[1]
    sums, steps, by_row = zeros(draws), zeros(draws), zero_matrix(3, len(signs))
    _, slopes, curvatures = row_derivatives(margins, np.ones(len(margins)))
    for i in range(len(margins)):
        row_at_draws(rows, i, away, steps)
        margin, sign, weight, slope, curvature = margins[i], signs[i], weights[i], slopes[i], curvatures[i]
        base, spread, changes, remainders, total = log_sigmoid(margin), 0.0, 0.0, 0.0, 0.0
        for j in range(draws):
            step = sign * steps[j]
            change = log_sigmoid(margin + step) - base
            remainder = change - step * (slope - curvature * step / 2)
            sums[j] += weight * remainder
            spread += step * step
            changes += change * change
            remainders += remainder * remainder
            total += remainder
        by_row[0, i] = np.sqrt(spread / draws)
        by_row[1, i] = weight * np.sqrt(changes / draws)
        by_row[2, i] = weight * np.sqrt(max(remainders - total**2 / draws, 0.0) / draws)
    return sums, by_row
