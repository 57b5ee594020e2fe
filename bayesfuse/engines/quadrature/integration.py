"""Bayes factors from weighted nodes, refined case by case until each is accurate enough.

Only the smaller of E[ζ*] and E[1 − ζ*] is integrated, since the other is one minus it. Each case's row is
signed so that this smaller mean is E[sigmoid(row @ β + offset)].
"""

from functools import cached_property

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.engines.quadrature.accuracy import promised_error
from bayesfuse.engines.quadrature.ladder import GROWTH, MIN_EFFECTIVE, Ladder, Total
from bayesfuse.engines.quadrature.mode import find_mode
from bayesfuse.engines.quadrature.nodes import standard_error
from bayesfuse.engines.quadrature.propagation import match_moments
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics import kernels
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.threads import map_threads

# The reported error is three standard errors. Refining stops when five fit within the promised accuracy.
_REPORTED, _REQUIRED = 3.0, 5.0
# For cases in their tails, shared nodes grow to this many coefficients × nodes, and this many rows × nodes.
_TAIL_MEMORY, _TAIL_WORK = 2**23, 2e9
# A case sharper than this, in posterior sds, is softened for placing its nodes (not for weighing them).
_SHARPEST = 1e4
# With more rows than this, nodes are dear enough to try a smaller first set.
_MANY_ROWS = 2_000
# Heavy tails let shared nodes serve cases that move the posterior a few sds from their centre.
_SHARED_DF = 4.0
# Bands lie one sd apart at first, and ever further apart beyond this many sds.
_BAND_SPACING = 3.0


class Integrator:
    """Nodes that cases share, and for cases that those miss, nodes of their own.

    A strong case under its less likely label mostly shrinks all coefficients toward zero. Cases that shrink
    them by about as much form a band, and share nodes placed there. Band 0 is the posterior itself.
    """

    def __init__(self, target: Target, mode: Gaussian, bulk: Gaussian, seed: int) -> None:
        self._target, self._mode, self._bulk, self._seed = target, mode, bulk, seed
        self._smallest = 10 if target.rows > _MANY_ROWS and target.size == 2 else 12
        self.shared = Ladder(target, bulk, _SHARED_DF, self._smallest, seed)
        self._bands = {0: self.shared}
        # The origin's distance from the posterior mean in sds, and the row that pulls β one sd toward it.
        whitened = np.linalg.solve(bulk.root.T, bulk.mean)
        self._distance = max(float(np.linalg.norm(whitened)), 1e-9)
        self._inward = -np.linalg.solve(bulk.root, whitened) / self._distance

    def llr(self, rows: Floats, log_case_odds: float) -> tuple[Floats, Floats]:
        """Log Bayes factors of the cases with these design rows, and their errors."""
        columns = np.ascontiguousarray(rows.T)
        means = kernels.row_values(columns, self._bulk.mean)
        # The sigmoid stops pulling once g has crossed zero.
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
            work = len(distinct) * self._target.rows * 2e4
            own = map_threads(lambda case: self._use_own(case[1:], case[0]), list(distinct), work)
            value[~done], error[~done] = np.array(own)[copies].T
        return signs * value, _REPORTED * error

    def _allowed(self, value: Floats) -> Floats:
        return promised_error(value, self._target.size - 1) / _REQUIRED

    @cached_property
    def _total(self) -> Total:
        """The marginal likelihood of the training data. Many cases share its error, so that is kept small."""
        return self.shared.total(0.35 * self._allowed(np.zeros(1))[0])

    def _bulk_with(self, row: Floats, offset: float) -> Gaussian:
        """Where the posterior lies after one more trial."""
        soft = min(1.0, _SHARPEST / np.hypot.reduce(self._bulk.root @ row))
        softened = self._target.with_row(soft * row, soft * offset)
        return match_moments(softened, find_mode(softened, self._mode.mean))

    def _use_band(self, band: int, rows: Floats, offsets: Floats) -> tuple[Floats, Floats, Bools]:
        """Values and standard errors from the band's nodes, and which of them are settled."""
        if band not in self._bands:
            bulk = self._bulk_with(_BAND_SPACING * np.sinh(band / _BAND_SPACING) * self._inward, 0.0)
            self._bands[band] = Ladder(self._target, bulk, _SHARED_DF, self._smallest, self._seed + 3)
        ladder = self._bands[band]
        value, error = np.zeros((2, len(rows)))
        done, pending = np.zeros(len(rows), dtype=bool), np.arange(len(rows))
        for size in ladder.sizes:
            nodes = ladder.nodes(size)
            logs, ratios, effective = nodes.integrate(rows[pending], offsets[pending])
            if band:
                found, spread = _log_odds(logs - self._total.log, np.hypot(standard_error(ratios), self._total.error))
            else:
                found, spread = _log_odds(logs - nodes.log_total, standard_error(ratios - nodes.ratios))
            value[pending], error[pending] = (
                found - offsets[pending],
                np.maximum(spread, error[pending] / GROWTH),
            )
            shortfall = np.maximum((error[pending] / self._allowed(value[pending])) ** 2, MIN_EFFECTIVE / effective)
            done[pending] = shortfall <= 1
            # A case goes on while a set that we can afford may yet do, or while its own would be no better.
            room = min(_TAIL_WORK / self._target.rows, _TAIL_MEMORY / self._target.size, ladder.sizes[-1]) / size
            hopeful = (room >= GROWTH) & (shortfall < room)
            pending = pending[(shortfall > 1) & (hopeful | (effective > self.shared.share * size / 2))]
            if not len(pending):
                break
        return value, error, done

    def _use_own(self, row: Floats, offset: float) -> tuple[float, float]:
        """The ratio of the marginal likelihoods with and without the case, each from nodes around its own mass."""
        smallest = 10 if self._target.rows > _MANY_ROWS else 12
        added = self._target.with_row(row, offset)
        own = Ladder(added, self._bulk_with(row, offset), 4.0 + len(row) / 2, smallest, self._seed + 1)
        # A first look gives the accuracy that this value needs, and how the odds magnify the mean's error.
        first = own.nodes(own.sizes[0]).log_total - self._total.log
        allowed = self._allowed(np.array([min(first - offset + 1, 0.0)]))[0] * (1 - np.exp(min(first, -0.7)))
        total = own.total(0.7 * allowed)
        found, spread = _log_odds(np.array(total.log - self._total.log), np.hypot(total.error, self._total.error))
        return float(found - offset), float(spread)


def _log_odds(log_mean: Floats, relative_error: Floats) -> tuple[Floats, Floats]:
    """ln(m / (1 − m)) and its error."""
    rest = -np.expm1(np.minimum(log_mean, -1e-9))
    return log_mean - np.log(rest), relative_error / rest
