"""Bayes factors from the posterior's Gaussian alone, with a margin for what that leaves out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.approximation import Approximation
from bayesfuse.engines.gaussian import Gaussian, log_mean_sigmoid
from bayesfuse.spec.design import Rows

_NARROW = 0.02  # a variance below which the first-order formula errs by under a tenth of its square
_MOST_FOLDING_SLACK = 0.005  # Where the kurtosis is greater, the terms for that are the larger ones.


@dataclass(frozen=True, eq=False)
class ClosedForm:
    """`non_normality` is that of `Approximation`. `slack` and `drift` say how far its search was from its end."""

    gaussian: Gaussian
    non_normality: float
    slack: float
    drift: float

    @classmethod
    def of(cls, near: Approximation) -> Self:
        # Folded rows move the mean only as their skew would. Against quadrature, the rest was about this many sds.
        slack = near.slack + min(near.compressed.folded_kurtosis / 10, _MOST_FOLDING_SLACK)
        return cls(near.gaussian, near.non_normality(), slack, near.compressed.drift(near.gaussian.mean))

    def log_odds(self, rows: Rows) -> tuple[Floats, Floats]:
        """ln(E[sigmoid] / E[1 − sigmoid]) of each row's margin, and an amount that its error seldom exceeds."""
        means, variances = rows.margins(self.gaussian.mean), rows.variances(self.gaussian.covariance)
        sizes, sds = np.abs(means), np.sqrt(variances)
        values = sizes - variances * (1 / (1 + np.exp(-sizes)) - 0.5)
        if (wide := variances > _NARROW).any():
            smaller = log_mean_sigmoid(-sizes[wide], np.minimum(variances[wide], 1e6))[0]
            values[wide] = np.log1p(-np.exp(smaller)) - smaller
        # Propagation finds the mean and the variance, so the first term of the cumulant series that is left is the
        # skew's. The next are the kurtosis, and propagation's own error in those two moments.
        skew, variances = np.sqrt(self.non_normality), np.minimum(variances, 1e100)
        error = skew * variances * sds / 6 + self.non_normality * (variances**2 / 24 + variances / 40 + sds / 100)
        error += self.slack * sds + self.drift * variances + self.folding_error(sizes)
        return np.copysign(values, means), error + _NARROW**2 / 10

    def folding_error(self, log_odds: Floats) -> Floats:
        """Rows that have drifted from where they were folded scale all log odds by about the drift's square."""
        return np.asarray(self.drift**2 * (1 + np.abs(log_odds)))
