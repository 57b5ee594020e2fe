"""The posterior mode, by Newton's method, and the Gaussian with the same curvature."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics import kernels

_MAX_STEPS = 200
# The last step's squared length in posterior sds. What it leaves is about the square of that length.
_CLOSE_ENOUGH = 1e-6


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A Normal distribution of β with covariance root.T @ root."""

    mean: Floats
    root: Floats

    @classmethod
    def from_precision(cls, mean: Floats, precision: Floats) -> Self:
        # Equal diagonals and a floor on the eigenvalues keep this finite for any scaling and collinearity.
        unit = np.sqrt(precision.diagonal())
        values, vectors = np.linalg.eigh(precision / unit / unit[:, None])
        return cls(mean, (vectors / np.sqrt(np.maximum(values, 1e-15))) @ vectors.T / unit)

    @property
    def covariance(self) -> Floats:
        return self.root.T @ self.root

    @property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.root)[1])

    def solve(self, vector: Floats) -> Floats:
        """covariance @ vector."""
        return self.root.T @ (self.root @ vector)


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
        for _ in range(60):
            trial = evaluate(beta + step)
            if trial[0] >= value - 1e-12 * abs(value):
                break
            step /= 2
        beta, (value, slope, curvature) = beta + step, trial
    return local
