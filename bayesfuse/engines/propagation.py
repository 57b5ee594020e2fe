"""A Gaussian with nearly the posterior's mean and covariance, by expectation propagation.

The method is that of Minka (2001), "Expectation propagation for approximate Bayesian inference", with all rows
updated at once. On separated classes the posterior is a cone, whose mode lies near the tip and far from its mass.
Propagation finds the mass, where the Laplace approximation does not.
"""

from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.gaussian import Gaussian, log_mean_sigmoid
from bayesfuse.engines.likelihood import Likelihood, derivatives
from bayesfuse.spec.penalty import Penalty

_MOST_SWEEPS = 60
# The share of each update that is applied: at first, its factor whenever a sweep overshoots, and at least.
_FIRST_DAMPING, _DAMPING_FACTOR, _LEAST_DAMPING = 0.8, 0.7, 0.1
_LEAST_SHARE = 1e-8  # of a variance or precision, that a subtraction may leave


class Sites(NamedTuple):
    """Each row's likelihood is replaced by its site, exp(shift × margin − precision × margin² / 2)."""

    shifts: Floats
    precisions: Floats

    @classmethod
    def at(cls, likelihood: Likelihood, theta: Floats) -> Self:
        """The rows' Taylor quadratics at these coefficients, from which propagation can start."""
        margins, weights = likelihood.by_row(lambda rows: (rows.margins(theta), rows.weights))
        slopes, curvatures = derivatives(margins)
        return cls(weights * (slopes + curvatures * margins), weights * curvatures)

    def cavities(self, means: Floats, variances: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each margin's mean and variance without its own site. Of a row that stands for several trials, one goes."""
        own = variances / np.maximum(weights, 1)
        kept = np.maximum(1 - self.precisions * own, _LEAST_SHARE)
        return (means - self.shifts * own) / kept, variances / kept

    def updated(self, marginals: Floats, damping: float) -> "Sites":
        """Toward the sites that give each cavity the mean and variance that one trial would, times its weight."""
        means, variances = self.cavities(*marginals)
        _, first, second = log_mean_sigmoid(means, variances)
        scale = marginals[2] / np.maximum(1 + second * variances, _LEAST_SHARE)
        matched = scale * (first - means * second), np.maximum(-scale * second, 0)
        return Sites(*(old + damping * (new - old) for old, new in zip(self, matched, strict=True)))


def propagate(
    likelihood: Likelihood, penalty: Penalty, gaussian: Gaussian, sites: Sites, tolerance: float
) -> tuple[Gaussian, Sites, float]:
    """Update the sites until the last change, in sds of any margin or coefficient, is within the tolerance."""
    damping, change, before = _FIRST_DAMPING, np.inf, None
    (means,) = likelihood.by_row(lambda rows: (rows.margins(gaussian.mean),))
    for _ in range(_MOST_SWEEPS):
        quadratic = likelihood.quadratic(gaussian.mean, sites.shifts - sites.precisions * means, sites.precisions)
        gaussian = Gaussian.of_quadratic(*quadratic.plus(*penalty.as_gaussian(gaussian.mean, gaussian.covariance)))
        means, variances, _ = marginals = likelihood.marginals(gaussian)
        # Among many rows each one's own mismatch is small from the start, so it is the posterior that must settle.
        now = np.append(means, gaussian.mean), np.sqrt(np.append(variances, gaussian.covariance.diagonal()))
        if before is not None:
            last, change = change, float((np.abs(np.subtract(now, before)) / now[1]).max()) / damping
            if change < tolerance:
                break
            if change > last:
                damping = max(_DAMPING_FACTOR * damping, _LEAST_DAMPING)
        before, sites = now, sites.updated(marginals, damping)
    return gaussian, sites, change
