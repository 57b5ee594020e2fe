"""The Gaussian of a posterior with any number of rows: the mode, then propagation over the rows that need it.

A row whose margin the posterior hardly moves is nearly quadratic, so it is *folded* into one quadratic with the rest.
"""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.gaussian import Gaussian
from bayesfuse.engines.likelihood import Likelihood, Terms, derivatives
from bayesfuse.engines.newton import laplace
from bayesfuse.engines.propagation import Sites, propagate
from bayesfuse.spec.design import Rows
from bayesfuse.spec.penalty import Penalty

ROUGH = 0.1  # a tolerance that is enough for learning a prior, or for placing draws
_FEW_ROWS = 1000  # are not worth folding
_FOLD_LIMIT = 0.005  # in a row's log likelihood
_DRIFT, _MOST_FOLDS = 3.5, 6  # Rows are folded again once they have drifted by this many times the tolerance.
_REACH = 3.5  # sds, within which the posterior may put a margin
_WIDEST_MARGIN = 1e3  # a posterior sd, to which a case's row is scaled down, as its sigmoid is a step by then


@dataclass(frozen=True, eq=False)
class Approximation:
    """The `likelihood` has all rows, and `compressed` has the `sites` of those that are not folded.

    `slack` is about how far, in sds, more propagation would still move the Gaussian.
    """

    likelihood: Likelihood
    penalty: Penalty
    compressed: Likelihood
    sites: Sites
    gaussian: Gaussian
    slack: float = np.inf

    @classmethod
    def of(cls, likelihood: Likelihood, penalty: Penalty, start: Floats, pilot: Likelihood | None = None) -> Self:
        """A rough one. The search for the mode begins at `start`, and uses only the `pilot` rows if there are any."""
        mode = laplace(pilot or likelihood, penalty, start)
        compressed = likelihood if likelihood.count <= _FEW_ROWS else fold(likelihood, mode)
        return cls(likelihood, penalty, compressed, Sites.at(compressed, mode.mean), mode).settled(ROUGH)

    def settled(self, tolerance: float) -> Self:
        """After more propagation, to a tolerance in posterior sds."""
        compressed, gaussian, sites = self.compressed, self.gaussian, self.sites
        for folds_left in reversed(range(_MOST_FOLDS)):
            gaussian, sites, slack = propagate(compressed, self.penalty, gaussian, sites, tolerance)
            if compressed.drift(gaussian.mean) <= _DRIFT * tolerance or not folds_left:
                break
            compressed = fold(self.likelihood, gaussian)
            sites = Sites.at(compressed, gaussian.mean)
        return replace(self, compressed=compressed, sites=sites, gaussian=gaussian, slack=slack)

    def with_rows(self, rows: Rows) -> Self:
        """With some more rows, whose sites say nothing until it has `settled`."""
        likelihood, compressed = self.likelihood.with_rows(rows), self.compressed.with_rows(rows)
        sites = Sites(*(np.append(each, np.zeros(len(rows))) for each in self.sites))
        return replace(self, likelihood=likelihood, compressed=compressed, sites=sites)

    def with_case(self, row: Rows) -> Self:
        """A rough one after one more row, however far that lies from the others."""
        softened = row.scaled(np.minimum(1, _WIDEST_MARGIN / np.hypot.reduce(self.gaussian.root @ row.matrix)))
        return self.of(self.likelihood.with_rows(softened), self.penalty, self.gaussian.mean)

    def non_normality(self) -> float:
        """About the most that the posterior's squared skewness or excess kurtosis can be, along any direction."""
        (means, variances, weights), penalty = self.compressed.marginals(self.gaussian), self.penalty
        of_rows = _largest_curvatures(means, variances, weights) @ variances**2 + self.compressed.folded_kurtosis
        of_prior = 3 * ((penalty.in_units(self.gaussian.root) / penalty.scales)[:, penalty.heavy] ** 2).sum()
        # The sum is loose where rows are wide. A log-concave posterior's skewness is below 2, and seldom above 1.
        return float(min(of_rows, 1) + of_prior)


def fold(likelihood: Likelihood, gaussian: Gaussian, limit: float = _FOLD_LIMIT) -> Likelihood:
    """Keep the rows whose log likelihood may leave its quadratic by more than the limit, under this Gaussian.

    The quadratic has each other row's expected slope, not that at the mean, so it moves the mean as their skew would.
    """
    theta, covariance = gaussian.mean, gaussian.covariance

    def of_piece(rows: Rows) -> Terms[tuple[Rows, Floats, Floats]]:
        means, variances = rows.margins(theta), rows.variances(covariance)
        bends, (slopes, curvatures) = _largest_curvatures(means, variances, rows.weights), derivatives(means)
        keep = bends * variances * np.sqrt(variances) > limit
        weights, kurtosis = np.where(keep, 0, rows.weights), np.where(keep, 0, bends) @ variances**2
        slopes += curvatures * (1 - 2 * slopes) * variances / 2
        return weights * slopes, weights * curvatures, (rows.take(np.flatnonzero(keep)), weights @ curvatures, kurtosis)

    quadratic, found = likelihood.expand(theta, of_piece)
    kept, curvatures, kurtoses = zip(*found, strict=True)
    by_cell = groupby(filter(len, kept), lambda rows: rows.columns.tobytes())
    folded = Likelihood(likelihood.size, (), 0, quadratic, sum(curvatures), sum(kurtoses))
    return folded.with_rows(*(Rows.joined(list(same)) for _, same in by_cell))


def _largest_curvatures(means: Floats, variances: Floats, weights: Floats) -> Floats:
    """A bound on each row's higher derivatives within reach, so that one which is flat at the mode is not missed."""
    return np.asarray(weights * np.exp(np.minimum(_REACH * np.sqrt(variances) - np.abs(means), np.log(0.25))))
