"""The Gaussian of a posterior with any number of rows: the mode, then propagation over the rows that need it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.compression import Folded, fold, largest_curvatures
from bayesfuse.engines.design import Rows
from bayesfuse.engines.gaussian import Gaussian
from bayesfuse.engines.likelihood import Likelihood
from bayesfuse.engines.newton import laplace
from bayesfuse.engines.propagation import Propagated, Sites, marginals, propagate
from bayesfuse.spec.penalty import Penalty

ROUGH = 0.1  # a tolerance that is enough for learning a prior, or for placing draws
_LAST_STEP = 0.2  # of Newton's method, in a typical margin
_WIDEST_MARGIN = 1e3  # a posterior sd, to which a case's row is scaled down, as its sigmoid is a step by then
_FEW_ROWS = 1000  # are not worth folding
_FOLD_LIMIT = 0.005  # in a row's log likelihood
_DRIFT, _MOST_FOLDS = 3.5, 6  # Rows are folded again once they have drifted by this many times the tolerance.


@dataclass(frozen=True, eq=False)
class Approximation:
    """The `likelihood` has all rows, and `compressed` those over which the Gaussian was propagated."""

    likelihood: Likelihood
    penalty: Penalty
    compressed: Folded
    propagated: Propagated

    @classmethod
    def of(cls, likelihood: Likelihood, penalty: Penalty, start: Floats, pilot: Likelihood | None = None) -> Self:
        """A rough one. The search for the mode begins at `start`, and uses only the `pilot` rows if there are any."""
        mode = laplace(pilot or likelihood, penalty, start, _LAST_STEP)
        compressed = Folded(likelihood) if likelihood.count <= _FEW_ROWS else fold(likelihood, mode, _FOLD_LIMIT)
        unsettled = Propagated(mode, Sites.at(compressed.likelihood, mode.mean), np.empty((2, 0)), np.inf)
        return cls(likelihood, penalty, compressed, unsettled).settled(ROUGH)

    @property
    def gaussian(self) -> Gaussian:
        return self.propagated.gaussian

    def settled(self, tolerance: float) -> Self:
        """After more propagation, to a tolerance in posterior sds.

        If that moves the Gaussian away from where the rows were folded, they are folded again.
        """
        compressed, gaussian, sites = self.compressed, self.gaussian, self.propagated.sites
        for folds_left in reversed(range(_MOST_FOLDS)):
            propagated = propagate(compressed.likelihood, self.penalty, gaussian, sites, tolerance)
            gaussian = propagated.gaussian
            if compressed.drift(gaussian.mean) <= _DRIFT * tolerance or not folds_left:
                break
            compressed = fold(self.likelihood, gaussian, _FOLD_LIMIT)
            sites = Sites.at(compressed.likelihood, gaussian.mean)
        return replace(self, compressed=compressed, propagated=propagated)

    def with_rows(self, rows: Rows) -> Self:
        """With some more rows, whose sites say nothing until it has `settled`."""
        sites = Sites(*(np.append(each, np.zeros(len(rows))) for each in self.propagated.sites))
        compressed = self.compressed._replace(likelihood=self.compressed.likelihood.with_rows(rows))
        return type(self)(
            self.likelihood.with_rows(rows), self.penalty, compressed, replace(self.propagated, sites=sites)
        )

    def with_case(self, row: Rows) -> Self:
        """A rough one after one more row, however far that lies from the others."""
        softened = row.signed(np.minimum(1, _WIDEST_MARGIN / np.hypot.reduce(self.gaussian.root @ row.matrix)))
        return self.of(self.likelihood.with_rows(softened), self.penalty, self.gaussian.mean)

    def non_normality(self) -> float:
        """About the most that the posterior's squared skewness or excess kurtosis can be, along any direction."""
        likelihood, penalty = self.compressed.likelihood, self.penalty
        means, variances = marginals(likelihood, self.gaussian)
        (weights,) = likelihood.by_row(lambda rows: (rows.weights,))
        of_rows = largest_curvatures(means, variances, weights) @ variances**2 + self.compressed.non_normality
        of_prior = 3 * ((penalty.in_units(self.gaussian.root) / penalty.scales)[:, penalty.heavy] ** 2).sum()
        # The sum is loose where rows are wide. A log-concave posterior's skewness is below 2, and seldom above 1.
        return float(min(of_rows, 1) + of_prior)
