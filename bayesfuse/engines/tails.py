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
from bayesfuse.engines.compression import can_merge, merged
from bayesfuse.engines.design import Rows
from bayesfuse.engines.gaussian import Gaussian
from bayesfuse.engines.importance import ImportanceSampler
from bayesfuse.engines.learning import Solution
from bayesfuse.engines.likelihood import Likelihood, Observations
from bayesfuse.engines.proposals import Mixture, MultivariateT
from bayesfuse.engines.weighted import Estimate, Total, refine, standard_error
from bayesfuse.numerics.threads import map_threads

LINE_REQUIRED = 5.0  # standard errors that must fit within the promise
_MIN_EFFECTIVE = 300  # With fewer effective draws, the batches may all have missed the mass together.
_TOTAL_SHARE = 0.35  # of the allowed error, for the marginal likelihood that many cases share
# One integral takes at most this many draws, and about this many rows × draws. Shared draws stop at a tenth of each.
_MOST_DRAWS, _MOST_WORK, _SHARED = 2**23, 2e10, 0.1
_CHEAP_DRAWS, _CHEAP_WORK = 2**12, 2e6  # So many are taken even if fewer would do.
_SHARED_DF = 4.0  # Heavy tails let draws serve cases that move the posterior by a few sds.
_BAND_SPACING = 3.0  # Bands lie one sd apart at first, and ever further apart beyond this many sds.
_BIN_RISE, _SLOPE_SDS = 0.5, 10  # A bin of merged trials spans this much of g, at a slope so many sds above the mean.
_ADAPTATIONS, _PILOT_DRAWS = 6, 2**13
_OWN_WORK = 1e5  # for each row, of a case's own draws. It only decides whether threads are worth starting.

# The standard error that some rows are allowed, given their places and their log odds.
type Allowed = Callable[[Ints, Floats], Floats]


class Tails:
    """`least_error` is the standard error that the weakest value is allowed.

    A strong case under its less likely label mostly shrinks all coefficients toward zero. Cases that shrink them by
    about as much form a band, and share draws. Band 0 is the posterior itself. Any other case gets draws of its own.
    """

    def __init__(self, solution: Solution, least_error: float) -> None:
        self._solution, self._near, self._least_error = solution, solution.near, least_error
        self._seed, self._bands = solution.regression.spec.random_state, dict[int, ImportanceSampler]()

    def log_odds(self, rows: Rows, allowed: Allowed) -> tuple[Floats, Floats]:
        """As in `Estimate`, with the standard errors, for rows that are signed to have the smaller mean."""
        gaussian = self._near.gaussian
        sizes, variances = np.abs(gaussian.mean @ rows.matrix), rows.variances(gaussian.covariance)
        # That label moves a case's g toward zero by its variance, but not past zero, where the sigmoid is flat.
        pulls = sizes * np.minimum(1, sizes / variances) / self._inward[0]
        bands = np.rint(_BAND_SPACING * np.arcsinh(pulls / _BAND_SPACING)).astype(int)
        found = np.empty((3, len(rows)))
        for band in np.unique(bands):
            cases = np.flatnonzero(bands == band)
            found[:, cases] = self._from_band(band, rows, cases, allowed)[:3]
        value, error, effective = found
        unsettled = np.flatnonzero(~(_growth_needed(error, effective, allowed(np.arange(len(rows)), value)) <= 1))
        if len(unsettled):
            whole = np.vstack([rows.matrix, rows.offsets])[:, unsettled]
            _, firsts, copies = np.unique(whole, axis=1, return_index=True, return_inverse=True)
            total, work = self._total, _OWN_WORK * len(firsts) * self._likelihood.count
            own = map_threads(lambda case: self._from_own(rows, case, allowed, total), list(unsettled[firsts]), work)
            value[unsettled], error[unsettled] = np.transpose(own)[:, copies.ravel()]
        return value, error

    def band(self, band: int) -> ImportanceSampler:
        if band not in self._bands:
            pull = _BAND_SPACING * np.sinh(band / _BAND_SPACING) * self._inward[1]
            sampler = self._sampler(Rows.whole(pull[:, None]) if band else None, _SHARED_DF)
            self._bands[band] = replace(sampler, kept=_SHARED * sampler.most)
        return self._bands[band]

    def _from_band(self, band: int, rows: Rows, cases: Ints, allowed: Allowed) -> Estimate:
        def go_on(pending: Ints, found: Estimate) -> Bools:
            """While the draws that may be shared should settle it. Otherwise its own are cheaper."""
            needed = _growth_needed(found.error, found.effective, allowed(cases[pending], found.log_odds))
            needed = np.maximum(needed, least / found.count)
            return (needed > 1) & (np.maximum(needed, 2) * found.count <= sampler.kept)

        sampler, least = self.band(band), min(_CHEAP_WORK / self._likelihood.count, _CHEAP_DRAWS)
        return refine(sampler, rows.take(cases), go_on, self._total if band else None)

    def _from_own(self, rows: Rows, case: int, allowed: Allowed, total: Total) -> tuple[float, float]:
        def go_on(_: Ints, found: Estimate) -> Bools:
            # More draws cannot take the error below that of the total.
            own = np.maximum(allowed(np.array([case]), found.log_odds), 2.5 * total.error)
            return _growth_needed(found.error, found.effective, own) > 1

        row = rows.take(slice(case, case + 1))
        found = refine(self._sampler(row, _focused_df(len(row.columns))), row, go_on, total)
        return found.log_odds[0], found.error[0] if found.effective[0] >= _MIN_EFFECTIVE / 4 else np.inf

    def _sampler(self, added: Rows | None, df: float) -> ImportanceSampler:
        """Of the training posterior, with its draws placed where that lies after one more row."""
        near = replace(self._near, likelihood=self._likelihood)
        near = near if added is None else near.with_case(added)
        likelihood, penalty = near.likelihood, near.penalty
        # The total's draws must be independent of those that it divides.
        seed = 4 * self._seed + (0 if added is None else 2)
        proposal: MultivariateT | Mixture = MultivariateT(near.gaussian, min(df, penalty.df + 1), seed)
        if isinstance(proposal, MultivariateT) and penalty.df < np.inf:
            proposal = Mixture.around(proposal, penalty, _focused_df(likelihood.size))
            for number in range(_ADAPTATIONS):
                first = _MOST_DRAWS + number * _PILOT_DRAWS
                pilot = ImportanceSampler(likelihood, penalty, proposal, 0).draw(first, _PILOT_DRAWS)
                proposal = proposal.adapted(pilot.deviations, pilot.log_weights[0])
        return ImportanceSampler(
            self._likelihood, penalty, proposal, min(_MOST_DRAWS, _MOST_WORK / likelihood.count), 0
        )

    @cached_property
    def _likelihood(self) -> Likelihood:
        """With every row's skew, which the tails depend on. One system's rows can be merged without losing that."""
        regression, gaussian = self._solution.regression, self._near.gaussian
        if not can_merge(regression.form) or self._near.penalty.df < np.inf:
            return self._near.likelihood
        slope = abs(gaussian.mean[1]) + _SLOPE_SDS * np.sqrt(gaussian.covariance[1, 1])
        rise = slope * np.ptp(regression.trials.scores) / regression.form.splines[0].widths[0]
        bins = int(min(rise / _BIN_RISE, len(regression.weights))) + 1
        return Likelihood.of(self._solution.basis, merged(Observations.of(regression), regression.form, bins))

    @cached_property
    def _inward(self) -> tuple[float, Floats]:
        """The origin's distance from the posterior mean in sds, and the row that pulls the mean one sd toward it."""
        gaussian: Gaussian = self._near.gaussian
        whitened = np.linalg.solve(gaussian.root.T, gaussian.mean)
        distance = max(float(np.linalg.norm(whitened)), 1e-9)
        return distance, -np.linalg.solve(gaussian.root, whitened) / distance

    @cached_property
    def _total(self) -> Total:
        """The marginal likelihood of the training trials."""
        sums = None
        for draws in self.band(0):
            sums = draws.total.plus(sums)
            log_mean, ratios, effective = sums.summary()
            if _growth_needed(error := standard_error(ratios), effective, _TOTAL_SHARE * self._least_error) <= 1:
                break
        return Total(float(log_mean), float(error) if effective >= _MIN_EFFECTIVE / 4 else np.inf)


def _growth_needed(error: Floats, effective: Floats, allowed: Floats | float) -> Floats:
    """The factor by which the draws must grow, if the error falls as their square root."""
    return np.asarray(np.maximum((error / allowed) ** 2, _MIN_EFFECTIVE / effective))


def _focused_df(size: int) -> float:
    """For a proposal that serves one target. Heavy tails waste ever more draws as the dimension grows."""
    return 4.0 + size / 2
