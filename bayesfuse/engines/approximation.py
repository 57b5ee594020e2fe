"""A Gaussian with nearly the posterior's mean and covariance, and the Bayes factors that it gives in closed form.

It is found by expectation propagation (Minka 2001, "Expectation propagation for approximate Bayesian inference"), with
all rows updated at once. On separated classes the posterior is a cone, whose mode lies near the tip and far from its
mass. Propagation finds the mass, where the Laplace approximation does not.

A row whose margin the posterior hardly moves is nearly quadratic, so it is *folded* into one quadratic with the rest.
"""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics.gaussian import Gaussian, log_mean_sigmoid
from bayesfuse.numerics.likelihood import Likelihood, Rows, Terms, derivatives
from bayesfuse.numerics.newton import Penalty, laplace

ROUGH = 0.1  # a tolerance that is enough for learning a prior, or for placing draws
_FEW_ROWS = 1000  # Fewer rows are not worth folding.
_FOLD_LIMIT = 0.005  # A row is folded if its log likelihood stays this near to a quadratic.
_DRIFT = 3.5  # Rows are folded again once they have drifted by this many times the tolerance.
_MOST_FOLDS = 6
_REACH = 3.5  # The posterior is taken to keep a margin within this many sds of its mean.
# A far case's row is scaled down until its margin has this posterior sd. Its sigmoid is a step by then anyway.
_WIDEST_MARGIN = 1e3


_MOST_SWEEPS = 60
_FIRST_DAMPING = 0.8  # the share of each update that is applied
_DAMPING_FACTOR = 0.7  # That share is multiplied by this whenever a sweep overshoots.
_LEAST_DAMPING = 0.1
_LEAST_SHARE = 1e-8  # Subtracting a site leaves at least this share of a variance or a precision.
_NARROW = 0.02  # a variance below which the first-order formula errs by under a tenth of its square
_MOST_FOLDING_SLACK = 0.005  # A cap: beyond it, the error's own terms for kurtosis are larger.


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
    damping = _FIRST_DAMPING
    change = np.inf
    before = None
    (means,) = likelihood.by_row(lambda rows: (rows.margins(gaussian.mean),))
    for _ in range(_MOST_SWEEPS):
        quadratic = likelihood.quadratic(gaussian.mean, sites.shifts - sites.precisions * means, sites.precisions)
        gaussian = Gaussian.of_quadratic(*quadratic.plus(*penalty.as_gaussian(gaussian.mean, gaussian.covariance)))
        means, variances, _ = marginals = likelihood.marginals(gaussian)
        # Among many rows each one's own mismatch is small from the start, so it is the posterior that must settle.
        now = np.append(means, gaussian.mean), np.sqrt(np.append(variances, gaussian.covariance.diagonal()))
        if before is not None:
            last = change
            change = float((np.abs(np.subtract(now, before)) / now[1]).max()) / damping
            if change < tolerance:
                break
            if change > last:
                damping = max(_DAMPING_FACTOR * damping, _LEAST_DAMPING)
        before = now
        sites = sites.updated(marginals, damping)
    return gaussian, sites, change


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
        """A rough approximation. The search for the mode begins at `start`, and uses only any `pilot` rows."""
        mode = laplace(pilot or likelihood, penalty, start)
        compressed = likelihood if likelihood.count <= _FEW_ROWS else fold(likelihood, mode)
        return cls(likelihood, penalty, compressed, Sites.at(compressed, mode.mean), mode).settled(ROUGH)

    def settled(self, tolerance: float) -> Self:
        """The approximation after more propagation, to a tolerance in posterior sds."""
        compressed = self.compressed
        gaussian = self.gaussian
        sites = self.sites
        for folds_left in reversed(range(_MOST_FOLDS)):
            gaussian, sites, slack = propagate(compressed, self.penalty, gaussian, sites, tolerance)
            if compressed.drift(gaussian.mean) <= _DRIFT * tolerance or not folds_left:
                break
            compressed = fold(self.likelihood, gaussian)
            sites = Sites.at(compressed, gaussian.mean)
        return replace(self, compressed=compressed, sites=sites, gaussian=gaussian, slack=slack)

    def with_rows(self, rows: Rows) -> Self:
        """The approximation with some more rows. They have no effect until it has `settled`."""
        likelihood = self.likelihood.with_rows(rows)
        compressed = self.compressed.with_rows(rows)
        sites = Sites(*(np.append(each, np.zeros(len(rows))) for each in self.sites))
        return replace(self, likelihood=likelihood, compressed=compressed, sites=sites)

    def with_case(self, row: Rows) -> Self:
        """A rough approximation after one more row, however far that lies from the others."""
        softened = row.scaled(np.minimum(1, _WIDEST_MARGIN / np.hypot.reduce(self.gaussian.root @ row.matrix)))
        return self.of(self.likelihood.with_rows(softened), self.penalty, self.gaussian.mean)

    def non_normality(self) -> float:
        """About the most that the posterior's squared skewness or excess kurtosis can be, along any direction."""
        means, variances, weights = self.compressed.marginals(self.gaussian)
        penalty = self.penalty
        of_rows = _largest_curvatures(means, variances, weights) @ variances**2 + self.compressed.folded_kurtosis
        of_prior = 3 * ((penalty.in_units(self.gaussian.root) / penalty.scales)[:, penalty.heavy] ** 2).sum()
        # The sum is loose where rows are wide. A log-concave posterior's skewness is below 2, and seldom above 1.
        return float(min(of_rows, 1) + of_prior)


def fold(likelihood: Likelihood, gaussian: Gaussian, limit: float = _FOLD_LIMIT) -> Likelihood:
    """Keep the rows whose log likelihood may leave its quadratic by more than the limit, under this Gaussian.

    The quadratic has each other row's expected slope, not that at the mean, so it moves the mean as their skew would.
    """
    theta = gaussian.mean
    covariance = gaussian.covariance

    def of_piece(rows: Rows) -> Terms[tuple[Rows, Floats, Floats]]:
        means = rows.margins(theta)
        variances = rows.variances(covariance)
        bends = _largest_curvatures(means, variances, rows.weights)
        slopes, curvatures = derivatives(means)
        keep = bends * variances * np.sqrt(variances) > limit
        weights = np.where(keep, 0, rows.weights)
        kurtosis = np.where(keep, 0, bends) @ variances**2
        slopes += curvatures * (1 - 2 * slopes) * variances / 2
        return weights * slopes, weights * curvatures, (rows.take(np.flatnonzero(keep)), weights @ curvatures, kurtosis)

    quadratic, found = likelihood.expand(theta, of_piece)
    kept, curvatures, kurtoses = zip(*found, strict=True)
    by_cell = groupby(filter(len, kept), lambda rows: rows.columns.tobytes())
    folded = Likelihood(likelihood.size, (), 0, quadratic, sum(curvatures), sum(kurtoses))
    return folded.with_rows(*(Rows.joined(list(same)) for _, same in by_cell))


def _largest_curvatures(means: Floats, variances: Floats, weights: Floats) -> Floats:
    """A bound on each row's higher derivatives within reach, so that one which is flat at the mode is not missed."""
    return weights * np.exp(np.minimum(_REACH * np.sqrt(variances) - np.abs(means), np.log(0.25)))


@dataclass(frozen=True, eq=False)
class ClosedForm:
    """`non_normality` is that of `Approximation`. `slack` and `drift` say how far its search was from its end."""

    gaussian: Gaussian
    non_normality: float
    slack: float
    drift: float

    @classmethod
    def of(cls, near: Approximation) -> Self:
        # Folding allows for the rows' skew and not their kurtosis. Against quadrature, that moved the mean by about a
        # tenth of the kurtosis, in sds.
        slack = near.slack + min(near.compressed.folded_kurtosis / 10, _MOST_FOLDING_SLACK)
        return cls(near.gaussian, near.non_normality(), slack, near.compressed.drift(near.gaussian.mean))

    def log_odds(self, rows: Rows) -> tuple[Floats, Floats]:
        """ln(E[sigmoid] / E[1 − sigmoid]) of each row's margin, and an amount that its error seldom exceeds."""
        means = rows.margins(self.gaussian.mean)
        variances = rows.variances(self.gaussian.covariance)
        sizes = np.abs(means)
        sds = np.sqrt(variances)
        values = sizes - variances * (1 / (1 + np.exp(-sizes)) - 0.5)
        if (wide := variances > _NARROW).any():
            smaller = log_mean_sigmoid(-sizes[wide], np.minimum(variances[wide], 1e6))[0]
            values[wide] = np.log1p(-np.exp(smaller)) - smaller
        # Propagation finds the mean and the variance, so the first term of the cumulant series that is left is the
        # skew's. The next are the kurtosis, and propagation's own error in those two moments.
        skew = np.sqrt(self.non_normality)
        variances = np.minimum(variances, 1e100)
        error = skew * variances * sds / 6 + self.non_normality * (variances**2 / 24 + variances / 40 + sds / 100)
        error += self.slack * sds + self.drift * variances + self.folding_error(sizes)
        return np.copysign(values, means), error + _NARROW**2 / 10

    def folding_error(self, log_odds: Floats) -> Floats:
        """Rows that have drifted from where they were folded scale all log odds by about the drift's square."""
        return np.asarray(self.drift**2 * (1 + np.abs(log_odds)))
