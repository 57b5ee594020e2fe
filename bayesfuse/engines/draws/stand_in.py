"""A stand-in for the log likelihood, from few rows.

It is the Taylor quadratic of the rows, plus what that leaves out of a sample of them, each weighted by one over
its chance of being sampled. That is unbiased. Rows far from quadratic are sure to be sampled, so the error is
small, and known in advance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.draws.likelihood import Likelihood, Quadratic, Residuals
from bayesfuse.engines.draws.rows import Rows, row_at_draws
from bayesfuse.numerics.kernels import row_derivatives
from bayesfuse.numerics.simd import decay, inlined, kernel, log_sigmoid
from bayesfuse.numerics.threads import map_threads

_WIDE = 0.7  # a row whose g has a larger posterior sd gets no quadratic, which would be far off in the tails
# A sampled remainder stops growing this many sds out. Unbounded, a few heavy rows would draw the sampler off.
_REACH = 6.0
_SIZE_FLOOR = 0.2  # of the rows' mean size, added to each: a few draws can miss a row's rare large remainder
_LARGEST_SHARE = 0.02  # of the tolerance, that one sampled row's weighted size may be
_SORTED_ROWS = 100_000
TERMS = 5


@dataclass(frozen=True, eq=False)
class StandIn:
    """`terms` is (TERMS, rows): the arguments of `row_term` after the step, which is from the quadratic's centre."""

    rows: Rows
    signs: Floats
    terms: Floats
    quadratic: Quadratic
    is_exact: bool

    @classmethod
    def exact(cls, likelihood: Likelihood, whole: Quadratic) -> Self:
        none = np.zeros(len(likelihood))
        terms = np.array([likelihood.margins(whole.centre), likelihood.weights, none, none, none + np.inf])
        return cls(likelihood.rows, likelihood.signs, terms, whole.without_terms(), True)

    @classmethod
    def within(cls, tolerance: float, likelihood: Likelihood, residuals: Residuals, seed: int) -> Self:
        """One whose error has about this sd over the posterior."""
        whole, wide = residuals.whole, residuals.spreads > _WIDE
        chances = _chances(np.where(wide, residuals.changes, residuals.remainders), tolerance)
        # The quadratic costs about as much as two rows for each height.
        if chances.sum() + 2 * len(whole.centre) > 0.7 * len(likelihood):
            return cls.exact(likelihood, whole)
        plain = wide | (chances == 1)
        _, spare = likelihood.take(np.flatnonzero(plain)).expand(whole.centre)
        rest = Quadratic(whole.centre, whole.gradient - spare.gradient, whole.precision - spare.precision)
        chosen = np.flatnonzero(np.random.default_rng([seed, 1]).random(len(chances)) < chances)
        sample = likelihood.take(chosen, 1 / chances[chosen])
        margins, reaches = sample.margins(whole.centre), np.where(plain[chosen], np.inf, residuals.spreads[chosen])
        _, slopes, curvatures = row_derivatives(margins, 1.0 - plain[chosen])
        terms = np.array([margins, sample.weights, slopes, curvatures, _REACH * reaches])
        return cls(sample.rows, sample.signs, terms, whole.without_terms() if plain.all() else rest, False)

    def __len__(self) -> int:
        return len(self.signs)

    def at(self, batches: Floats) -> Floats:
        """(batches, draws): its value, up to a constant, at heights given as (batches, heights, draws)."""

        def of_batch(heights: Floats) -> Floats:
            away = heights - self.quadratic.centre[:, None]
            return _sum_at_draws(self.rows, self.signs, self.terms, away) + self.quadratic.at(heights.T)[0]

        return np.array(map_threads(of_batch, list(batches), self.rows.knots.size * batches[:, 0].size))


def _chances(sizes: Floats, tolerance: float) -> Floats:
    """With which to sample rows whose terms have these sds, for an error of this sd: each size over one limit."""
    sizes = sizes + _SIZE_FLOOR * sizes.mean()
    stride = -(-len(sizes) // _SORTED_ROWS)
    ordered = np.sort(sizes[::stride])
    sums, squares = stride * ordered.cumsum(), stride * (ordered**2).cumsum()
    # A limit leaves the variance Σ size × (limit − size), over the rows below it.
    last = max(int((ordered * sums - squares).searchsorted(tolerance**2)) - 1, 0)
    limit = (tolerance**2 + squares[last]) / max(sums[last], 1e-300)
    return np.asarray(np.minimum(sizes / min(limit, _LARGEST_SHARE * tolerance), 1))


@inlined
def row_term(
    step: float, margin: float, weight: float, slope: float, curvature: float, reach: float
) -> tuple[float, float]:
    """A row's log likelihood after a step in its margin, less a quadratic in that step; and the derivative."""
    within = -reach if step < -reach else reach if step > reach else step
    moved, small = margin + within, decay(margin + within)
    derivative = (small if moved > 0.0 else 1.0) / (1.0 + small) - slope + curvature * within
    value = log_sigmoid(moved) - within * (slope - curvature * within / 2)
    return weight * value, weight * derivative if within == step else 0.0


@kernel
def _sum_at_draws(rows: Rows, signs: Floats, terms: Floats, away: Floats) -> Floats:
    totals, steps = np.zeros(away.shape[1]), np.empty(away.shape[1])
    for i in range(len(signs)):
        row_at_draws(rows, i, away, steps)
        sign, (margin, weight, slope, curvature, reach) = signs[i], terms[:, i]
        for j in range(len(steps)):
            totals[j] += row_term(sign * steps[j], margin, weight, slope, curvature, reach)[0]
    return totals
