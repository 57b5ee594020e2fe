"""Bayes factors from weighted nodes, refined case by case until each is accurate enough.

Only the smaller of E[ζ*] and E[1 − ζ*] is integrated, since the other is one minus it. Each case's row is
signed so that this smaller mean is E[sigmoid(row @ β + offset)].
"""

from functools import cached_property

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.engines.quadrature.accuracy import promised_error
from bayesfuse.engines.quadrature.importance import GROWTH, MIN_EFFECTIVE, ImportanceSampler, Total
from bayesfuse.engines.quadrature.mode import find_mode
from bayesfuse.engines.quadrature.nodes import standard_error
from bayesfuse.engines.quadrature.propagation import match_moments
from bayesfuse.engines.quadrature.proposals import focused_df
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics import kernels
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.threads import map_threads

# The reported error is three standard errors. Refining stops when five fit within the promised accuracy.
_REPORTED, _REQUIRED = 3.0, 5.0
# Shares of the allowed error for the two marginal likelihoods: of the training trials, and with a case added.
# They add in quadrature to 0.78. The first is the smaller, since many cases use it.
_TRAINING_ERROR_SHARE, _CASE_ERROR_SHARE = 0.35, 0.7
# For cases in their tails, shared nodes grow to this many coefficients × nodes, and this many rows × nodes.
_TAIL_MEMORY, _TAIL_WORK = 2**23, 2e9
# A case's row is scaled down until its margin's posterior sd is at most this, but only to place its nodes.
_LARGEST_MARGIN_SD = 1e4
# The first set has 2 to this power of nodes. Above `_MANY_ROWS` nodes are dear, so it may be the small one.
_FIRST_POWER, _SMALL_FIRST_POWER, _MANY_ROWS = 12, 10, 2_000
# The proposal's degrees of freedom. Heavy tails let it serve cases that move the posterior by a few sds.
_SHARED_DF = 4.0
# Bands lie one sd apart at first, and ever further apart beyond this many sds.
_BAND_SPACING = 3.0
# Added to the seed, so that these nodes are independent of those that integrate the training trials alone.
_CASE_STREAM, _BAND_STREAM = 1, 3
# About how many nodes of its own a case takes. It only decides whether threads are worth starting.
_TYPICAL_NODES = 2e4
# The mean that we integrate is the smaller of two that sum to 1, so at most a half: about exp(−0.7).
_LOG_HALF = -0.7
# A pilot estimate of a log Bayes factor is taken as this much weaker, since weaker values are allowed less error.
_PILOT_MARGIN = 1
# Keeps a divisor off zero.
_TINY = 1e-9


class Integrator:
    """Nodes that cases share, and for cases that those miss, nodes of their own.

    A strong case under its less likely label mostly shrinks all coefficients toward zero. Cases that shrink
    them by about as much form a band, and share nodes placed there. Band 0 is the posterior itself.
    `bulk` is a Gaussian with about the posterior's mean and covariance.
    """

    def __init__(self, target: Target, mode: Gaussian, bulk: Gaussian, seed: int) -> None:
        self._target, self._mode, self._bulk, self._seed = target, mode, bulk, seed
        self._first_power = _SMALL_FIRST_POWER if target.rows > _MANY_ROWS and target.size == 2 else _FIRST_POWER
        self.shared = ImportanceSampler(target, bulk, _SHARED_DF, self._first_power, seed)
        self._bands = {0: self.shared}
        # The origin's distance from the posterior mean in sds, and the row that pulls β one sd toward it.
        whitened = np.linalg.solve(bulk.root.T, bulk.mean)
        self._distance = max(float(np.linalg.norm(whitened)), _TINY)
        self._inward = -np.linalg.solve(bulk.root, whitened) / self._distance

    def llr(self, rows: Floats, log_case_odds: float) -> tuple[Floats, Floats]:
        """Log Bayes factors of the cases with these design rows, and their errors."""
        columns = np.ascontiguousarray(rows.T)
        means = kernels.row_values(columns, self._bulk.mean)
        # The less likely label moves a case's g toward zero by its variance, but not past zero, where the sigmoid is
        # flat. That moves β toward the origin by `pulls / self._distance` sds.
        pulls = np.abs(means) * np.minimum(1, np.abs(means) / kernels.row_variances(columns, self._bulk.root))
        bands = np.rint(_BAND_SPACING * np.arcsinh(pulls / self._distance / _BAND_SPACING))
        signs = np.where(means + log_case_odds > 0, -1.0, 1.0)
        rows, offsets = rows * signs[:, None], signs * log_case_odds
        value, error, done = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows), dtype=bool)
        for band in np.unique(bands):
            cases = np.flatnonzero(bands == band)
            value[cases], error[cases], done[cases] = self._use_band(int(band), rows[cases], offsets[cases])
        if not done.all():
            distinct, copies = np.unique(np.column_stack([offsets, rows])[~done], axis=0, return_inverse=True)
            work = len(distinct) * self._target.rows * _TYPICAL_NODES
            own = map_threads(lambda case: self._use_own(case[1:], case[0]), list(distinct), work)
            value[~done], error[~done] = np.array(own)[copies].T
        return signs * value, _REPORTED * error

    def _allowed(self, value: Floats) -> Floats:
        return promised_error(value, self._target.size - 1) / _REQUIRED

    @cached_property
    def _total(self) -> Total:
        """The marginal likelihood of the training data."""
        return self.shared.total(_TRAINING_ERROR_SHARE * self._allowed(np.zeros(1))[0])

    def _bulk_with(self, row: Floats, offset: float) -> Gaussian:
        """Where the posterior lies after one more trial."""
        soft = min(1.0, _LARGEST_MARGIN_SD / np.hypot.reduce(self._bulk.root @ row))
        softened = self._target.with_row(soft * row, soft * offset)
        return match_moments(softened, find_mode(softened, self._mode.mean))

    def _use_band(self, band: int, rows: Floats, offsets: Floats) -> tuple[Floats, Floats, Bools]:
        """Values and standard errors from the band's nodes, and which of them are settled."""
        if band not in self._bands:
            bulk = self._bulk_with(_BAND_SPACING * np.sinh(band / _BAND_SPACING) * self._inward, 0.0)
            self._bands[band] = ImportanceSampler(
                self._target, bulk, _SHARED_DF, self._first_power, self._seed + _BAND_STREAM
            )
        sampler = self._bands[band]
        value, error = np.zeros((2, len(rows)))
        done, pending = np.zeros(len(rows), dtype=bool), np.arange(len(rows))
        for size in sampler.sizes:
            nodes = sampler.nodes(size)
            logs, ratios, effective = nodes.integrate(rows[pending], offsets[pending])
            if band:
                found, spread = _log_odds(logs - self._total.log, np.hypot(standard_error(ratios), self._total.error))
            else:
                found, spread = _log_odds(logs - nodes.log_total, standard_error(ratios - nodes.ratios))
            value[pending], error[pending] = (
                found - offsets[pending],
                np.maximum(spread, error[pending] / GROWTH),
            )
            # The factor by which the nodes must grow, if the error falls as their square root.
            growth_needed = np.maximum((error[pending] / self._allowed(value[pending])) ** 2, MIN_EFFECTIVE / effective)
            done[pending] = growth_needed <= 1
            # An unsettled case tries the next larger set if the largest affordable one should settle it, or if
            # these nodes suit it at least half as well as the shared ones suit the posterior. Otherwise it is
            # cheaper to give it nodes of its own.
            growth_left = (
                min(_TAIL_WORK / self._target.rows, _TAIL_MEMORY / self._target.size, sampler.sizes[-1]) / size
            )
            within_budget = (growth_left >= GROWTH) & (growth_needed < growth_left)
            well_placed = effective > self.shared.efficiency * size / 2
            pending = pending[(growth_needed > 1) & (within_budget | well_placed)]
            if not len(pending):
                break
        return value, error, done

    def _use_own(self, row: Floats, offset: float) -> tuple[float, float]:
        """The ratio of the marginal likelihoods with and without the case, each from nodes around its own mass."""
        first_power = _SMALL_FIRST_POWER if self._target.rows > _MANY_ROWS else _FIRST_POWER
        added = self._target.with_row(row, offset)
        own = ImportanceSampler(
            added, self._bulk_with(row, offset), focused_df(len(row)), first_power, self._seed + _CASE_STREAM
        )
        # A pilot estimate of the mean m sets the error allowed. The log odds have 1 / (1 − m) times m's relative error.
        pilot = own.nodes(own.sizes[0]).log_total - self._total.log
        allowed = self._allowed(np.array([min(pilot - offset + _PILOT_MARGIN, 0.0)]))[0]
        allowed *= 1 - np.exp(min(pilot, _LOG_HALF))
        total = own.total(_CASE_ERROR_SHARE * allowed)
        found, spread = _log_odds(np.array(total.log - self._total.log), np.hypot(total.error, self._total.error))
        return float(found - offset), float(spread)


def _log_odds(log_mean: Floats, relative_error: Floats) -> tuple[Floats, Floats]:
    """ln(m / (1 − m)) and its error."""
    rest = -np.expm1(np.minimum(log_mean, -_TINY))
    return log_mean - np.log(rest), relative_error / rest
