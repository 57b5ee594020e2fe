"""The values of the paper's unbounded line, from draws placed where each case's mean is decided.

Strong evidence rests on a tail of the posterior that its own draws seldom reach. Those tails are where the
posterior lies once the case has been added under its less likely label, so draws are placed there. Their sum is
then the marginal likelihood with the case, and the training trials' own divides it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.engines.importance import ImportanceSampler, Proposal, WarpedProposal
from bayesfuse.engines.learning import Solution
from bayesfuse.engines.weighted import SigmoidMean, Sums, refine, running_totals, standard_error
from bayesfuse.numerics.likelihood import Likelihood, Rows
from bayesfuse.numerics.threads import map_threads
from bayesfuse.spec.observations import Observations, can_merge, merged

_MIN_EFFECTIVE = 300  # With fewer effective draws, the batches may all have missed the mass together.
_TOTAL_SHARE = 0.35  # The marginal likelihood, which all cases share, may take this share of the allowed error.
_MOST_DRAWS = 2**23  # for one integral
_MOST_WORK = 2e10  # rows × draws, for one integral
_SHARED = 0.1  # The draws that a band of cases shares stop at this share of those limits.
# So many draws, or so many rows × draws, are taken even if fewer would do.
_CHEAP_DRAWS = 2**12
_CHEAP_WORK = 2e6
_SHARED_DF = 4.0  # Heavy tails let draws serve cases that move the posterior by a few sds.
_LEAST_STEPS = 8  # The grid has this many steps in the first sd of a score, and longer ones further out.
_BAND_SPACING = 3.0  # Bands lie one sd apart at first, and ever further apart beyond this many sds.
_BIN_RISE = 0.5  # The log ratio may rise by this much across a bin of merged trials,
_SLOPE_SDS = 10  # even if the line's slope is this many sds above its mean.


class Tails:
    """The draws of one line's tails. `allowed` gives the standard error that a natural-log Bayes factor may have.

    A strong case under its less likely label mostly shrinks all coefficients toward zero. Cases that shrink them by
    about as much form a band, and share draws. Band 0 is the posterior itself. Any other case has draws placed near it.
    """

    def __init__(self, solution: Solution, allowed: Callable[[Floats], Floats]) -> None:
        self._solution = solution
        self._allowed = allowed
        self._bands: dict[int, ImportanceSampler] = {}
        # The origin's distance from the posterior mean in sds, and the row that pulls the mean one sd toward it.
        self._gaussian = gaussian = solution.near.gaussian
        whitened = np.linalg.solve(gaussian.root.T, gaussian.mean)
        self._distance = max(float(np.linalg.norm(whitened)), 1e-9)
        self._inward = -np.linalg.solve(gaussian.root, whitened) / self._distance

    def log_odds(self, rows: Rows) -> tuple[Floats, Floats]:
        """As in `SigmoidMean`, with the standard errors, for rows that are signed to have the smaller mean."""
        sizes = np.abs(self._gaussian.mean @ rows.matrix)
        variances = rows.variances(self._gaussian.covariance)
        # That label moves a case's g toward zero by its variance, but not past zero, where the sigmoid is flat.
        pulls = sizes * np.minimum(1, sizes / variances) / self._distance
        bands = np.rint(_BAND_SPACING * np.arcsinh(pulls / _BAND_SPACING))
        found = np.empty((3, len(rows)))
        for band in np.unique(bands).astype(int):
            cases = np.flatnonzero(bands == band)
            sampler = self.band(band)
            found[:, cases] = self._refine(sampler, rows.take(cases), self._total if band else None, sampler.kept)
        if len(unsettled := np.flatnonzero(~(self._growth_needed(rows.offsets, *found) <= 1))):
            found[:, unsettled] = self._from_nearby_draws(rows.take(unsettled))
        return found[0], np.where(found[2] >= _MIN_EFFECTIVE / 4, found[1], np.inf)

    def band(self, band: int) -> ImportanceSampler:
        if band not in self._bands:
            pull = _BAND_SPACING * np.sinh(band / _BAND_SPACING) * self._inward
            sampler = self._sampler(Rows.whole(pull[:, None]) if band else None, _SHARED_DF)
            self._bands[band] = replace(sampler, kept=_SHARED * sampler.most)
        return self._bands[band]

    def _from_nearby_draws(self, rows: Rows) -> Floats:
        """As `_refine`, with draws placed for the nearest point of a grid, which cases that are alike then share.

        The steeper the line, the finer the grid, so that the point's margin stays near the case's.
        """
        steps = _LEAST_STEPS + np.linalg.norm(self._gaussian.mean)
        rounded = np.sinh(np.rint(np.arcsinh(rows.matrix[1:]) * steps) / steps)
        points = replace(rows, matrix=np.vstack([rows.matrix[:1], rounded]))
        _, firsts, places = np.unique(points.matrix, axis=1, return_index=True, return_inverse=True)
        # These draws serve one point, and heavy tails waste ever more of them as the dimension grows.
        total = self._total
        df = _SHARED_DF + len(rows.columns) / 2
        found = np.empty((3, len(rows)))

        def at_point(place: int) -> None:
            cases = np.flatnonzero(places == place)
            sampler = self._sampler(points.take(firsts[place, None]), df)
            found[:, cases] = self._refine(sampler, rows.take(cases), total)

        map_threads(at_point, range(len(firsts)))
        return found

    def _refine(self, sampler: ImportanceSampler, rows: Rows, total: Sums | None, budget: float = np.inf) -> Floats:
        """(3, rows), as in `SigmoidMean`. A row takes more draws while so many as the budget should settle it."""
        cheap = min(_CHEAP_WORK / self._likelihood.count, _CHEAP_DRAWS)

        def go_on(pending: Ints, found: SigmoidMean) -> Bools:
            needed = np.maximum(self._growth_needed(rows.offsets[pending], *found[:3]), cheap / found.draws)
            return (needed > 1) & (np.maximum(needed, 2) * found.draws <= budget)

        return np.array(refine(sampler, rows, go_on, total)[:3])

    def _growth_needed(self, offsets: Floats, log_odds: Floats, error: Floats, effective: Floats) -> Floats:
        """The factor by which the draws must grow, if the error falls as their square root."""
        return np.maximum((error / self._allowed(log_odds - offsets)) ** 2, _MIN_EFFECTIVE / effective)

    def _sampler(self, added: Rows | None, df: float) -> ImportanceSampler:
        """Of the training posterior, with its draws placed where that lies after one more row."""
        near = replace(self._solution.near, likelihood=self._likelihood)
        near = near if added is None else near.with_case(added)
        # The total's draws must be independent of those that it divides.
        plain = Proposal(near.gaussian, df, 2 * self._solution.regression.spec.random_state + (added is not None))
        proposal = plain if near.penalty.df == np.inf else WarpedProposal.adapted(plain, near.likelihood, near.penalty)
        most = min(_MOST_DRAWS, _MOST_WORK / near.likelihood.count)
        return ImportanceSampler(self._likelihood, near.penalty, proposal, most, kept=0)

    @cached_property
    def _likelihood(self) -> Likelihood:
        """With every row's skew, which the tails depend on. One system's rows can be merged without losing that."""
        regression = self._solution.regression
        if not can_merge(regression.form):
            return self._solution.near.likelihood
        slope = abs(self._gaussian.mean[1]) + _SLOPE_SDS * np.sqrt(self._gaussian.covariance[1, 1])
        rise = slope * np.ptp(regression.trials.scores) / regression.form.splines[0].widths[0]
        bins = int(min(rise / _BIN_RISE, len(regression.weights))) + 1
        return merged(Observations.of(regression), regression.form, bins).likelihood(self._solution.basis)

    @cached_property
    def _total(self) -> Sums:
        """The weights of the posterior's own draws, whose mean is the marginal likelihood of the training trials."""
        for sums in running_totals(self.band(0)):
            _, ratios, effective = sums.summary()
            if standard_error(ratios) <= _TOTAL_SHARE * self._allowed(np.zeros(1))[0] and effective >= _MIN_EFFECTIVE:
                break
        return sums
