"""Weighted draws of the heights, and the Bayes factors that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.engines.draws.rows import Knots, Rows, row_at_draws, rows_at_draws
from bayesfuse.logs import LN10
from bayesfuse.numerics.simd import decay, kernel
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.form import Form
from bayesfuse.spec.strata import Placement

BATCH = 128  # successive draws; the spread between such batches gives the Monte Carlo error
REPORTED_ERRORS = 3.0  # standard errors in the margin that is reported
_SKETCH = 64  # draws, which value a case that the posterior is nearly sure of
_SKETCH_VARIANCE = 0.9  # of g, at most, as a share of the promised error: its margin is then a quarter of that
_GRID = 64  # points a segment, in the table of one system's values
_CASES_AT_ONCE = 16_384


def promised_error(llr: Floats) -> Floats:
    """In natural logs: 0.05 in log10, or 3% of the value."""
    return np.maximum(0.05 * LN10, 0.03 * np.abs(llr))


@dataclass(frozen=True, eq=False)
class Draws:
    """`heights` is (batches, heights, BATCH), `weights` (batches, BATCH) and `betas` (draws, d + 1)."""

    form: Form
    heights: Floats
    weights: Floats
    betas: Floats

    promised_error = staticmethod(promised_error)

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> tuple[Floats, Floats]:
        one_curve = len(self.form.curves) == 1 and not (self.form.strata.anchors or self._knots.straight)
        value_rows = self._from_table if one_curve else self._from_draws
        value, error = np.empty((2, len(scores)))

        def value_part(part: slice) -> None:
            placed = placement.take(part)
            rows = Rows.locate(self._knots, scores[part], placed)
            value[part], error[part] = value_rows(rows, placed.cells, log_case_odds)

        map_threads(value_part, slices(len(scores), _CASES_AT_ONCE), 100 * scores.size)
        return value, error

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        rows = Rows.locate(self._knots, scores, placement)
        parts = (rows_at_draws(rows.take(part), self.heights) for part in slices(len(scores), 256))
        return np.vstack([self._quantiles(part.reshape(-1, self.weights.size), probabilities) for part in parts])

    def coefficient_quantiles(self, matrix: Floats, probabilities: Sequence[float]) -> Floats:
        return self._quantiles(matrix @ self.betas.T, probabilities)

    def _quantiles(self, draws: Floats, probabilities: Sequence[float]) -> Floats:
        return np.quantile(draws, probabilities, axis=1, weights=self.weights.ravel(), method="inverted_cdf").T

    @cached_property
    def _knots(self) -> Knots:
        return Knots.of(self.form)

    @cached_property
    def _tables(self) -> dict[bytes, tuple[Floats, Floats]]:
        return {}

    @cached_property
    def _sketch(self) -> tuple[Floats, float]:
        """A few draws, moved to have the mean of all; and the effective number of all."""
        sums = np.einsum("bhj,bj->bh", self.heights, self.weights) / self.weights.sum()
        mean = sums.sum(axis=0)
        spread = ((sums - np.outer(self.weights.sum(axis=1) / self.weights.sum(), mean)) ** 2).sum(axis=0)
        batches, draws = np.divmod(np.arange(_SKETCH) * (self.weights.size // _SKETCH), BATCH)
        away = self.heights[batches, :, draws].T
        away = away - away.mean(axis=1, keepdims=True)
        effective = (away**2).mean(axis=1).sum() / spread.sum()
        return np.ascontiguousarray((mean[:, None] + away)[None]), float(min(effective, self.weights.size))

    def _from_draws(self, rows: Rows, cells: Ints, log_case_odds: Floats) -> tuple[Floats, Floats]:
        sketch, effective = self._sketch
        value, _, variance = _odds(rows, cells, sketch, np.ones((1, _SKETCH)), self.form.rates, log_case_odds)
        # The mean of g is that of all draws. Half its variance moves the value at most, and is the sketch's own.
        error = np.sqrt(variance / effective + variance**2 / (2 * _SKETCH))
        if len(wide := np.flatnonzero(~(variance <= _SKETCH_VARIANCE * promised_error(value)))):
            value[wide], error[wide] = self._from_all(rows.take(wide), cells[wide], log_case_odds)
        return value, REPORTED_ERRORS * error

    def _from_all(self, rows: Rows, cells: Ints, log_case_odds: Floats) -> Floats:
        def value_part(part: slice) -> Floats:
            return _odds(rows.take(part), cells[part], self.heights, self.weights, self.form.rates, log_case_odds)

        return np.hstack(map_threads(value_part, slices(len(cells), 1024), rows.knots.size * self.weights.size))[:2]

    def _from_table(self, rows: Rows, cells: Ints, log_case_odds: Floats) -> tuple[Floats, Floats]:
        """One system's values on a fine grid, joined by straight lines: quick, and as monotonic as the draws are."""
        knots = self._knots.starts[-1]
        points = (knots - 1) * _GRID + 1
        if (key := log_case_odds.tobytes()) not in self._tables:
            grid_cells, steps = np.divmod(np.arange(self.form.strata.cells * points), points)
            segments = np.minimum(steps // _GRID, knots - 2)[:, None]
            fractions = steps[:, None] / _GRID - segments
            grid = Rows(segments.astype(np.uint16), fractions, grid_cells[:, None] * knots, np.ones(segments.shape))
            value, error = self._from_all(grid, grid_cells, log_case_odds)
            self._tables[key] = value, REPORTED_ERRORS * error
        return _look_up(rows, cells * points, *self._tables[key])


@kernel
def _look_up(rows: Rows, firsts: Ints, values: Floats, errors: Floats) -> tuple[Floats, Floats]:
    value, error = np.empty(len(firsts)), np.empty(len(firsts))
    for i in range(len(firsts)):
        step = min(int(rows.fractions[i, 0] * _GRID), _GRID - 1)
        at, rest = firsts[i] + rows.knots[i, 0] * _GRID + step, rows.fractions[i, 0] * _GRID - step
        low, high = values[at], values[at + 1]
        value[i] = min(max(low + rest * (high - low), min(low, high)), max(low, high))
        error[i] = max(errors[at], errors[at + 1])
    return value, error


@kernel
def _odds(rows: Rows, cells: Ints, heights: Floats, weights: Floats, rates: Floats, log_case_odds: Floats) -> Floats:
    """(3, cases): ln(E[ζ] / E[1 − ζ] / r), its standard error, and the variance of g in the last batch."""
    count, (batches, _, size) = len(cells), heights.shape
    sums, out, g, odds = np.zeros((count, 5)), np.zeros((3, count)), np.empty(size), np.exp(log_case_odds)
    for batch in range(batches):
        own, weight = heights[batch], weights[batch]
        for i in range(count):
            row_at_draws(rows, i, own, g)
            first, second, r, origin = rates[cells[i], 0], rates[cells[i], 1], odds[cells[i]], g[0]
            for_h1 = for_h2 = total = squares = 0.0
            for j in range(size):
                # e^g is up / down, with the larger of the two 1.
                small = decay(g[j])
                up, down = (1.0 if g[j] > 0 else small), (small if g[j] > 0 else 1.0)
                as_h1, as_h2 = (1 - first) * up + first * down, second * up + (1 - second) * down
                share = weight[j] / (r * as_h1 + as_h2)
                for_h1 += share * as_h1
                for_h2 += share * as_h2
                total += g[j] - origin
                squares += (g[j] - origin) ** 2
            out[2, i] = max(squares - total**2 / size, 0.0) / (size - 1)
            sums[i, 0] += for_h1
            sums[i, 1] += for_h2
            sums[i, 2] += for_h1 * for_h1
            sums[i, 3] += for_h2 * for_h2
            sums[i, 4] += for_h1 * for_h2
    for i in range(count):
        for_h1, for_h2 = sums[i, 0], sums[i, 1]
        out[0, i] = np.log(for_h1 / for_h2)
        spread = sums[i, 2] / for_h1**2 + sums[i, 3] / for_h2**2 - 2 * sums[i, 4] / (for_h1 * for_h2)
        out[1, i] = np.sqrt(max(spread, 0.0) * batches / max(batches - 1, 1))
    return out
