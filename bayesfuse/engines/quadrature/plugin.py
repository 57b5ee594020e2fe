"""The maximum-likelihood fit, which does not exist when the classes are separated."""

from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics import kernels
from bayesfuse.spec.priors import Normal
from bayesfuse.spec.regression import Regression

_MAX_STEPS = 100


@dataclass(frozen=True, eq=False)
class Plugin:
    """Standardised coefficients, without the offset. Collinear systems leave the directions in `free` unknown."""

    regression: Regression
    coefficients: Floats
    free: Floats

    def llr(self, scores: Floats) -> Floats:
        """The plug-in log LR; NaN for a case that breaks a collinearity of the training scores."""
        with np.errstate(over="ignore", invalid="ignore"):
            columns = self.regression.design(scores).T
            values = kernels.row_values(columns, self.coefficients)
            for direction in self.free:
                values[np.abs(kernels.row_values(columns, direction)) > 1e-4] = np.nan
        return values


def maximum_likelihood(regression: Regression) -> Plugin | None:
    """None if a plane separates the classes, even with some trials on it.

    Newton's steps shrink to nothing at a maximum. Under separation they keep moving some margin by about 1.
    """
    target = Target.build(regression, Normal())
    spreads, axes = np.linalg.eigh(kernels.row_moments(target.columns, target.weights, target.weights)[1])
    known = spreads > 1e-13 * spreads[-1]
    basis = axes[:, known] / np.sqrt(spreads[known])
    beta = np.zeros(target.size)
    value, slope, curvature = kernels.row_derivatives(target.margins(beta), target.weights)
    for _ in range(_MAX_STEPS):
        gradient, precision = kernels.row_moments(target.columns, slope, curvature)
        bends, directions = np.linalg.eigh(basis.T @ precision @ basis)
        if bends[0] <= 1e-13 * bends[-1]:
            return None
        step = basis @ directions @ (directions.T @ basis.T @ gradient / bends)
        if np.abs(kernels.row_values(target.columns, step)).max() < 1e-4:
            return Plugin(regression, beta + step, np.ascontiguousarray(axes[:, ~known].T))
        for _ in range(60):
            margins = target.margins(beta + step)
            trial = kernels.row_derivatives(margins, target.weights)
            if trial[0] >= value - 1e-12 * abs(value):
                break
            step /= 2
        if margins.min() > 0:
            return None
        beta, (value, slope, curvature) = beta + step, trial
    return None
