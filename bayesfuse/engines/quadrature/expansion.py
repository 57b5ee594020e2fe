"""Bayes factors in closed form for a posterior that is nearly Gaussian, with a bound on what that leaves out."""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics import kernels
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.simd import kernel, sigmoid

_HERMITE_X, _HERMITE_W = np.polynomial.hermite_e.hermegauss(10)
_HERMITE_W /= _HERMITE_W.sum()
# A case moves the posterior by up to the sd of its log LR, counted in posterior sds. The error is bounded
# once for each of these reaches, and a case takes the first that covers it.
_REACHES = (0.5, 2.0, 8.0, 32.0, 128.0)
# The posterior's own mass is taken to lie within this many sds of its mode.
_MASS_SDS = 3
# The Gauss-Hermite rule errs by less than `_QUADRATURE_ERROR` where the sigmoid is smooth across the spread of g
# (a variance up to `_SMOOTH_VARIANCE`), or bends only beyond `_CLEAR_SDS` sds from its centre.
_QUADRATURE_ERROR, _SMOOTH_VARIANCE, _CLEAR_SDS = 1e-5, 2, 6
# The smaller mean is at most a half. This cap on its log only keeps cases outside the rule's range finite.
_LOG_MEAN_CAP = -0.5


class Expansion:
    """The Laplace approximation, with its mean moved by the first-order effect of the posterior's skew."""

    def __init__(self, target: Target, mode: Gaussian) -> None:
        self._target, self._root = target, mode.root
        self._margins = target.margins(mode.mean)
        self._leverages = kernels.row_variances(target.columns, mode.root)
        self._non_normality: dict[float, float] = {}
        _, slope, curvature = kernels.row_derivatives(self._margins, target.weights)
        skew = curvature * (1 - 2 * slope / target.weights) * self._leverages / 2
        shift = mode.root @ kernels.row_moments(target.columns, skew, skew)[0]
        self._shift = float(np.linalg.norm(shift))
        self.gaussian = Gaussian(mode.mean + shift @ mode.root, mode.root)

    def non_normality(self, reach: float = _REACHES[0]) -> float:
        """A bound on the fourth derivative and the squared third derivative of the whitened log density.

        Each row counts with its largest curvature within `_MASS_SDS` + `reach` posterior sds of the mode, so a far
        row that is flat at the mode, but steep nearby, is not missed. A Gaussian posterior gives 0.
        """
        if reach not in self._non_normality:
            target, penalty = self._target, self._target.penalty
            nearest = np.maximum(np.abs(self._margins) - (_MASS_SDS + reach) * np.sqrt(self._leverages), 0.0)
            bound = kernels.row_derivatives(nearest, target.weights)[2] * self._leverages
            matrix = self._root @ kernels.row_moments(target.columns, bound, bound)[1] @ self._root.T
            total = np.linalg.eigvalsh(matrix)[-1]
            if penalty.df < np.inf:
                total += 3 * ((penalty.matrix @ self._root.T) ** 2).sum()
            self._non_normality[reach] = float(total)
        return self._non_normality[reach]

    def log_odds(self, columns: Floats, offset: float) -> tuple[Floats, Floats]:
        """ln(E[ζ] / E[1 − ζ]) for each column, and its error: infinite where the expansion does not hold."""
        mean = kernels.row_values(columns, self.gaussian.mean) + offset
        variance = kernels.row_variances(columns, self._root)
        sd, distance = np.sqrt(variance), np.abs(mean)
        error = np.full(len(mean), np.inf)
        pending = (variance <= _SMOOTH_VARIANCE) | (distance - variance > _CLEAR_SDS * sd)
        for reach in _REACHES:
            band = pending & (sd <= reach)
            if not band.any():
                continue
            if (departure := self.non_normality(reach)) > 1:
                break
            # The terms left out of ln E[exp g]: skew; then the next order in variance, mean and kurtosis.
            s, v = sd[band], variance[band]
            error[band] = np.sqrt(departure) * v * s / 6 + departure * (v / 2 + s * self._shift + v * v / 6)
            pending &= ~band
        # E[sigmoid(−g)] = E[exp(−g)] × E[sigmoid(g − variance)], and the last mean does not rest on a far tail of g.
        with np.errstate(over="ignore", invalid="ignore"):
            log_smaller = variance / 2 - distance + np.log(_mean_sigmoid(distance - variance, sd))
            value = np.log1p(-np.exp(np.minimum(log_smaller, _LOG_MEAN_CAP))) - log_smaller
        return np.copysign(value, mean), error + _QUADRATURE_ERROR


@kernel
def _mean_sigmoid(means: Floats, sds: Floats) -> Floats:
    out = np.zeros(len(means))
    for j in range(len(_HERMITE_X)):
        for i in range(len(means)):
            out[i] += _HERMITE_W[j] * sigmoid(means[i] + sds[i] * _HERMITE_X[j])
    return out
