"""Newton's method with step halving, which for logistic regression is iteratively reweighted least squares."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.design import Rows
from bayesfuse.engines.gaussian import Gaussian
from bayesfuse.engines.likelihood import Likelihood, Quadratic, derivatives
from bayesfuse.spec.penalty import Penalty

_MOST_STEPS = 500
# A step is halved until the log density falls by no more than rounding, as a share of its size.
_MOST_HALVINGS, _ROUNDING = 60, 1e-12


class Step(NamedTuple):
    """The Taylor `quadratic` of the log density at a point, and the `gaussian` that it describes.

    `curvature` is the sum of the rows' curvatures there, which is about the number of trials that still matter.
    """

    quadratic: Quadratic
    gaussian: Gaussian
    curvature: float

    @property
    def move(self) -> Floats:
        return self.gaussian.mean - self.quadratic.centre


def newton_steps(likelihood: Likelihood, penalty: Penalty, start: Floats) -> Iterator[Step]:
    """Steps toward the mode, for as long as the caller wants them. The log density never falls."""
    theta, (value, quadratic, curvature) = start, _evaluate(likelihood, penalty, start)
    for _ in range(_MOST_STEPS):
        step = Step(quadratic, Gaussian.of_quadratic(*quadratic), curvature)
        yield step
        move, floor = step.move, value - _ROUNDING * abs(value)
        for _ in range(_MOST_HALVINGS):
            value, quadratic, curvature = _evaluate(likelihood, penalty, theta + move)
            if value >= floor:
                break
            move = move / 2
        theta = theta + move


def laplace(likelihood: Likelihood, penalty: Penalty, start: Floats, tolerance: float) -> Gaussian:
    """The Laplace approximation, once the last step has moved a typical margin by less than the tolerance."""
    for step in newton_steps(likelihood, penalty, start):
        if step.move @ step.quadratic.gradient <= tolerance**2 * step.curvature + _ROUNDING:
            break
    return step.gaussian


def _evaluate(likelihood: Likelihood, penalty: Penalty, theta: Floats) -> tuple[float, Quadratic, float]:
    """The log density, its Taylor quadratic and the rows' curvature, in one pass over the rows."""

    def of_piece(rows: Rows) -> tuple[Floats, tuple[Rows, Floats, Floats]]:
        margins = rows.margins(theta)
        slopes, curvatures = derivatives(margins)
        # The smaller of sigmoid and 1 − sigmoid is at hand, which spares a second exponential.
        logs = np.minimum(margins, 0) + np.log1p(-np.minimum(slopes, 1 - slopes))
        sums = np.array([rows.weights @ logs, rows.weights @ curvatures])
        return sums, (rows, *rows.moments(rows.weights * slopes, rows.weights * curvatures))

    def terms() -> Iterator[tuple[Rows, Floats, Floats]]:
        for sums, term in likelihood.each(of_piece):
            totals[:] += sums
            yield term

    totals = np.array([penalty.log_density(theta), 0.0])
    _, gradient, precision = likelihood.expansion(theta, terms())
    prior_gradient, prior_precision = penalty.as_gaussian(theta)
    return totals[0], Quadratic(theta, gradient + prior_gradient, precision + prior_precision), totals[1]
