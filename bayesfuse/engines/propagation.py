"""A Gaussian with nearly the posterior's mean and covariance, by expectation propagation.

The method is that of Minka (2001), "Expectation propagation for approximate Bayesian inference", with all rows
updated at once. On separated classes the posterior is a cone, whose mode lies near the tip and far from its mass.
Propagation finds the mass, where the Laplace approximation does not.
"""

from dataclasses import dataclass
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


@dataclass(frozen=True, eq=False)
class Propagated:
    """`slack` is about how far, in sds, more sweeps would still move the Gaussian.

    `cavities` is (2, rows): the mean and the variance of each row's margin without that row's own site.
    """

    gaussian: Gaussian
    sites: Sites
    cavities: Floats
    slack: float


def propagate(likelihood: Likelihood, penalty: Penalty, start: Gaussian, sites: Sites, tolerance: float) -> Propagated:
    """Update the sites until the Gaussian moves by less than the tolerance, in sds of any margin or coefficient."""
    pieces = [part() for part in likelihood.parts]
    ends = np.cumsum([len(rows) for rows in pieces])[:-1]
    means, weights = likelihood.by_row(lambda rows: (rows.margins(start.mean), rows.weights))
    gaussian, damping, slack, before = start, _FIRST_DAMPING, np.inf, None
    for _ in range(_MOST_SWEEPS):
        slopes = sites.shifts - sites.precisions * means
        own = zip(pieces, np.split(slopes, ends), np.split(sites.precisions, ends), strict=False)
        theta, gradient, precision = likelihood.expansion(
            gaussian.mean, ((rows, *rows.moments(*w)) for rows, *w in own)
        )
        prior_gradient, prior_precision = penalty.as_gaussian(theta, gaussian.covariance)
        gaussian = Gaussian.of_quadratic(theta, gradient + prior_gradient, precision + prior_precision)

        means, variances = marginals(likelihood, gaussian)
        cavities = _cavities(means, variances, sites, weights)
        # Among many rows each one's own mismatch is small from the start, so it is the posterior that must settle.
        now = np.append(means, gaussian.mean), np.sqrt(np.append(variances, gaussian.covariance.diagonal()))
        if before is not None:
            last, slack = slack, float((np.abs(np.subtract(now, before)) / now[1]).max()) / damping
            if slack < tolerance:
                break
            if slack > last:
                damping = max(_DAMPING_FACTOR * damping, _LEAST_DAMPING)
        before, matched = now, _matched(cavities, weights)
        sites = Sites(*(old + damping * (new - old) for old, new in zip(sites, matched, strict=True)))
    return Propagated(gaussian, sites, cavities, slack)


def marginals(likelihood: Likelihood, gaussian: Gaussian) -> Floats:
    """(2, rows): the mean and the variance of each margin."""
    mean, covariance = gaussian.mean, gaussian.covariance
    return likelihood.by_row(lambda rows: (rows.margins(mean), rows.variances(covariance)))


def _cavities(means: Floats, variances: Floats, sites: Sites, weights: Floats) -> Floats:
    """A row whose weight is above 1 stands for so many trials, and only one of them is taken out."""
    own = variances / np.maximum(weights, 1)
    kept = np.maximum(1 - sites.precisions * own, _LEAST_SHARE)
    return np.array([means - sites.shifts * own, variances]) / kept


def _matched(cavities: Floats, weights: Floats) -> Sites:
    """The sites that give each cavity the mean and variance that one trial would, times the rows' weights."""
    means, variances = cavities
    _, first, second = log_mean_sigmoid(means, variances)
    second = np.minimum(second, 0)
    scale = weights / np.maximum(1 + second * variances, _LEAST_SHARE)
    return Sites(scale * (first - means * second), -scale * second)
