"""Newton's method with step halving, which for logistic regression is iteratively reweighted least squares."""

from collections.abc import Iterator

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.gaussian import Gaussian
from bayesfuse.engines.likelihood import Likelihood, Quadratic, Terms, derivatives
from bayesfuse.spec.design import Rows
from bayesfuse.spec.penalty import Penalty

_MOST_STEPS = 100
_LAST_STEP = 0.2  # in a typical margin. Propagation does the rest.
# A step is halved until the log density falls by no more than rounding, as a share of its size.
_MOST_HALVINGS, _ROUNDING = 60, 1e-12


def newton_steps(
    likelihood: Likelihood, penalty: Penalty, start: Floats
) -> Iterator[tuple[Quadratic, Gaussian, float]]:
    """At each step: the log density's Taylor quadratic, the Gaussian that this describes, and the rows' curvature."""
    value, quadratic, curvature = _evaluate(likelihood, penalty, start)
    for _ in range(_MOST_STEPS):
        yield quadratic, (gaussian := Gaussian.of_quadratic(*quadratic)), curvature
        theta, floor = quadratic.centre, value - _ROUNDING * abs(value)
        for halvings in range(_MOST_HALVINGS):
            value, quadratic, curvature = _evaluate(likelihood, penalty, theta + (gaussian.mean - theta) / 2**halvings)
            if value >= floor:
                break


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
