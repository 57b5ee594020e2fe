"""The mode of a logistic regression, by Newton's method with step halving (iteratively reweighted least squares).

Every logistic regression in the package is solved here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics.gaussian import Gaussian
from bayesfuse.numerics.likelihood import Likelihood, Quadratic, Rows, Terms, derivatives

FLAT = 1e100  # the sd of a prior that has no effect
_MOST_STEPS = 100
_CONVERGED = 1e-8  # twice the rise in log density that a step expects
_LAST_STEP = 0.2  # in a typical margin. Propagation does the rest.
# A step is halved until the log density falls by no more than rounding, as a share of its size.
_MOST_HALVINGS = 60
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Penalty:
    """Independent priors with these `means` and `scales`.

    The first d + 1 are those of `units` @ β, and have `df` degrees of freedom. The others are Normal.
    """

    means: Floats
    scales: Floats
    units: Floats
    df: float = np.inf

    @classmethod
    def normal(cls, sds: Floats) -> Self:
        """Normal priors around 0."""
        return cls(np.zeros_like(sds), sds, np.eye(len(sds)))

    @property
    def heavy(self) -> slice:
        """The coefficients that have a Student t prior."""
        return slice(len(self.units) if self.df < np.inf else 0)

    def in_units(self, thetas: Floats) -> Floats:
        """Rows of coefficients, as the prior takes them."""
        count = len(self.units)
        return np.concatenate([thetas[..., :count] @ self.units.T, thetas[..., count:]], axis=-1)

    def residuals(self, thetas: Floats) -> Floats:
        """Of each row of coefficients. Under the prior they are standard Normal or standard t."""
        return (self.in_units(thetas) - self.means) / self.scales

    def log_density(self, thetas: Floats) -> Floats:
        """Up to a constant. Draws in single precision stay so, but for the first d + 1 coefficients."""
        count = len(self.units)
        rows = thetas.reshape(-1, thetas.shape[-1])
        # A row for each coefficient, since NumPy is slow along a short axis.
        terms = ((self.units @ rows[:, :count].T - self.means[:count, None]) / self.scales[:count, None]) ** 2
        terms = terms if self.df == np.inf else (self.df + 1) * np.log1p(terms / self.df)
        others = np.square(rows[:, count:]) @ (self.scales[count:] ** -2.0).astype(thetas.dtype)
        return np.asarray(-0.5 * (terms.sum(axis=0) + others)).reshape(thetas.shape[:-1])

    def as_gaussian(self, theta: Floats, covariance: Floats | None = None) -> tuple[Floats, Floats]:
        """The log prior's gradient at `theta`, and its precision.

        A Student t is a Normal whose precision is unknown. That is taken at its expectation, given coefficients
        with this mean and covariance, as in the EM algorithm (Lange, Little and Taylor 1989).
        """
        count = len(self.units)
        residuals = self.residuals(theta)
        precisions = self.scales**-2.0
        if self.df < np.inf:
            squares = residuals[:count] ** 2
            if covariance is not None:
                squares += np.diag(self.units @ covariance[:count, :count] @ self.units.T) * precisions[:count]
            precisions[:count] *= (self.df + 1) / (self.df + squares)
        gradient = -precisions * self.scales * residuals
        precision = np.diag(precisions)
        gradient[:count] = gradient[:count] @ self.units
        precision[:count, :count] = self.units.T * precisions[:count] @ self.units
        return gradient, precision


def newton_steps(
    likelihood: Likelihood, penalty: Penalty, start: Floats, least: Floats | None = None
) -> Iterator[tuple[Quadratic, Gaussian, float]]:
    """At each step: the log density's Taylor quadratic, the Gaussian that this describes, and the rows' curvature.

    The Gaussian's mean is where the step leads. It keeps every coefficient at or above its `least` value, if given.
    """
    value, quadratic, curvature = _evaluate(likelihood, penalty, start)
    for _ in range(_MOST_STEPS):
        gaussian = Gaussian.of_quadratic(*quadratic)
        if least is not None:
            gaussian = replace(gaussian, mean=gaussian.mode_above(least))
        yield quadratic, gaussian, curvature
        theta = quadratic.centre
        floor = value - _ROUNDING * abs(value)
        for halvings in range(_MOST_HALVINGS):
            value, quadratic, curvature = _evaluate(likelihood, penalty, theta + (gaussian.mean - theta) / 2**halvings)
            if value >= floor:
                break


def logistic_regression(rows: Rows, prior_sds: Floats, least: Floats | None = None) -> Floats:
    """The most probable coefficients, under independent Normal priors around 0."""
    origin = np.zeros_like(prior_sds)
    steps = newton_steps(Likelihood.of_rows(rows), Penalty.normal(prior_sds), origin, least)
    for quadratic, gaussian, _ in steps:
        if (gaussian.mean - quadratic.centre) @ quadratic.gradient < _CONVERGED:
            break
    return gaussian.mean


def laplace(likelihood: Likelihood, penalty: Penalty, start: Floats) -> Gaussian:
    """The Laplace approximation: the Gaussian with the posterior's mode and its curvature there."""
    for quadratic, gaussian, curvature in newton_steps(likelihood, penalty, start):
        if (gaussian.mean - quadratic.centre) @ quadratic.gradient <= _LAST_STEP**2 * curvature + _ROUNDING:
            break
    return gaussian


def _evaluate(likelihood: Likelihood, penalty: Penalty, theta: Floats) -> tuple[float, Quadratic, float]:
    """The log density, its Taylor quadratic and the sum of the rows' curvatures, in one pass over the rows."""

    def of_piece(rows: Rows) -> Terms[Floats]:
        slopes, curvatures = derivatives(margins := rows.margins(theta))
        # The smaller of sigmoid and 1 − sigmoid is at hand, which spares a second exponential.
        logs = np.minimum(margins, 0) + np.log1p(-np.minimum(slopes, 1 - slopes))
        return rows.weights * slopes, rows.weights * curvatures, np.array([logs, curvatures]) @ rows.weights

    quadratic, sums = likelihood.expand(theta, of_piece)
    value, curvature = np.sum(sums, axis=0)
    return value + penalty.log_density(theta), quadratic.plus(*penalty.as_gaussian(theta)), curvature
