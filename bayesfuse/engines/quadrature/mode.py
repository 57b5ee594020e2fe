"""The posterior mode, by Newton's method, and the Gaussian with the same curvature."""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.errors import InputError
from bayesfuse.numerics import kernels
from bayesfuse.numerics.normal import Gaussian

_MAX_STEPS = 2_000
# The last step's squared length in posterior sds. What it leaves is about the square of that length.
_CLOSE_ENOUGH = 1e-6
# The line search halves a step until the log density falls by no more than rounding, as a share of its size.
_MAX_HALVINGS, _ROUNDING = 60, 1e-12


def find_mode(target: Target, start: Floats | None = None) -> Gaussian:
    """The Laplace approximation. A Student t prior enters through the Normal that touches it from below."""
    penalty = target.penalty

    def evaluate(beta: Floats) -> tuple[float, Floats, Floats]:
        likelihood, slope, curvature = kernels.row_derivatives(target.margins(beta), target.weights)
        return likelihood + float(penalty.log_density(beta)), slope, curvature

    beta = np.zeros(target.size) if start is None else start
    value, slope, curvature = evaluate(beta)
    for _ in range(_MAX_STEPS):
        gradient, precision = kernels.row_moments(target.columns, slope, curvature)
        prior_pull, prior_precision = penalty.as_gaussian(penalty.residuals(beta) ** 2)
        gradient += prior_pull - prior_precision @ beta
        local = Gaussian.from_precision(beta, precision + prior_precision)
        step = local.solve(gradient)
        if step @ gradient < _CLOSE_ENOUGH:
            return Gaussian(beta + step, local.root)
        for _ in range(_MAX_HALVINGS):
            trial = evaluate(beta + step)
            if trial[0] >= value - _ROUNDING * abs(value):
                break
            step /= 2
        beta, (value, slope, curvature) = beta + step, trial
    raise InputError(
        f"The search for the posterior's mode did not converge in {_MAX_STEPS} steps. "
        "Check the scores' units against the prior, or use a Normal prior."
    )
