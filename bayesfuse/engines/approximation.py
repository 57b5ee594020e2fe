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
_FEW_ROWS = 1000  # are not worth folding
_FOLD_LIMIT = 0.005  # in a row's log likelihood
_DRIFT, _MOST_FOLDS = 3.5, 6  # Rows are folded again once they have drifted by this many times the tolerance.
_REACH = 3.5  # sds, within which the posterior may put a margin
_WIDEST_MARGIN = 1e3  # a posterior sd, to which a case's row is scaled down, as its sigmoid is a step by then


_MOST_SWEEPS = 60
# The share of each update that is applied: at first, its factor whenever a sweep overshoots, and at least.
_FIRST_DAMPING, _DAMPING_FACTOR, _LEAST_DAMPING = 0.8, 0.7, 0.1
_LEAST_SHARE = 1e-8  # of a variance or precision, that a subtraction may leave
_NARROW = 0.02  # a variance below which the first-order formula errs by under a tenth of its square
_MOST_FOLDING_SLACK = 0.005  # Where the kurtosis is greater, the terms for that are the larger ones.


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
