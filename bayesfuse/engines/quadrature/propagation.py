"""A Gaussian with nearly the posterior's mean and covariance, by expectation propagation.

On separated classes the posterior is a cone, and its mode sits near the tip, far from the mass. Expectation
propagation finds the mass. It only places the integration nodes, so its own error never reaches a result.
Each row is replaced by a site exp(pull × margin − precision × margin² / 2).
"""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics import kernels
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.simd import decay, inlined, kernel, log_sigmoid, sigmoid

_HERMITE_X, _HERMITE_W = np.polynomial.hermite_e.hermegauss(8)
_LEGENDRE_X, _LEGENDRE_W = np.polynomial.legendre.leggauss(24)
_MAX_SWEEPS = 40
# The sweeps end when an undamped one would change the mean (in sds) and the log volume by less than this in all.
_SETTLED = 0.05
# The share of each update that is applied: at first, its factor whenever a sweep overshoots, and at least.
_FIRST_DAMPING, _DAMPING_FACTOR, _LEAST_DAMPING = 0.8, 0.7, 0.2
_OUTERMOST_HERMITE = 4.2  # sds: just past the last node, so no term exceeds the one there
_TAIL_SDS = 6.0  # A Gaussian is taken to end here.
_FLAT_MARGIN = 15  # Beyond it the sigmoid is 1 to within 3e-7, so a row has no effect.
_LEAST_CAVITY_SHARE = 1e-10  # of the precision, which keeps a cavity's variance positive


def match_moments(target: Target, mode: Gaussian) -> Gaussian:
    """Start from the sites that give the Laplace approximation, and update all of them at once, damped."""
    penalty = target.penalty
    margins = target.margins(mode.mean)
    _, slope, precisions = kernels.row_derivatives(margins, target.weights)
    pulls = slope + precisions * margins
    current, damping, last_change = mode, _FIRST_DAMPING, np.inf
    for _ in range(_MAX_SWEEPS):
        variances = kernels.row_variances(target.columns, current.root)
        _update_sites(target.margins(current.mean), variances, target.weights, pulls, precisions, damping)
        pull, precision = kernels.row_moments(target.columns, pulls - precisions * target.offsets, precisions)
        squares = penalty.residuals(current.mean) ** 2 + ((penalty.matrix @ current.root.T) ** 2).sum(axis=1)
        prior_pull, prior_precision = penalty.as_gaussian(squares)
        precision += prior_precision
        shape = Gaussian.from_precision(current.mean, precision)
        step = shape.solve(pull + prior_pull - precision @ current.mean)
        change = float(np.sqrt(abs(step @ precision @ step))) + abs(shape.log_volume - current.log_volume)
        if not np.isfinite(change):
            return mode
        current = Gaussian(current.mean + step, shape.root)
        if change < _SETTLED * damping:
            break
        if change > last_change:
            damping = max(_DAMPING_FACTOR * damping, _LEAST_DAMPING)
        last_change = change
    return current


@inlined
def _narrow_site(mean: float, variance: float, weight: float) -> tuple[float, float]:
    """Pull and precision where the sigmoid bends slowly across the margin's spread."""
    sd, top = np.sqrt(variance), log_sigmoid(mean + _OUTERMOST_HERMITE * np.sqrt(variance))
    total = first = second = 0.0
    for j in range(len(_HERMITE_X)):
        t = mean + sd * _HERMITE_X[j]
        mass = _HERMITE_W[j] * decay(weight * (log_sigmoid(t) - top))
        miss = sigmoid(-t)
        total += mass
        first += mass * weight * miss
        second += mass * weight * miss * (1 - miss - weight * miss)
    slope = first / total
    bend = second / total + slope * slope
    precision = bend / (1 - variance * bend)
    return slope + precision * (mean + variance * slope), precision


@inlined
def _wide_site(mean: float, variance: float, weight: float, points: Floats, logs: Floats) -> tuple[float, float]:
    """Pull and precision where the sigmoid is nearly a step: one quadrature rule on each side of it."""
    count, reach = len(_LEGENDRE_X), _TAIL_SDS * np.sqrt(variance)
    for side in range(2):
        centre = mean if side == 0 else -(mean + weight * variance)
        near = max(centre - reach, 0.0)
        far = centre + reach if centre > 0 else reach * reach / (np.sqrt(centre**2 + reach**2) - centre)
        log_length = np.log(far - near)
        for j in range(count):
            t = (1 - 2 * side) * (near + (far - near) * (_LEGENDRE_X[j] + 1) / 2)
            points[side * count + j] = t
            logs[side * count + j] = log_length - (t - mean) ** 2 / (2 * variance) + weight * log_sigmoid(t)
    peak = np.argmax(logs)
    top, origin = logs[peak], points[peak]
    total = first = second = 0.0
    for side in range(2):
        for j in range(count):
            mass = _LEGENDRE_W[j] * decay(logs[side * count + j] - top)
            away = points[side * count + j] - origin
            total += mass
            first += mass * away
            second += mass * away * away
    shift = first / total
    tilted_mean, tilted_variance = origin + shift, second / total - shift * shift
    precision = max(1 / tilted_variance - 1 / variance, 0.0)
    return precision * tilted_mean + (tilted_mean - mean) / variance, precision


@kernel
def _update_sites(
    means: Floats, variances: Floats, weights: Floats, pulls: Floats, precisions: Floats, damping: float
) -> None:
    points, logs = np.empty(2 * len(_LEGENDRE_X)), np.empty(2 * len(_LEGENDRE_X))
    for i in range(len(means)):
        # The cavity: the margin's distribution without this row's own site.
        kept = max(1 - precisions[i] * variances[i], _LEAST_CAVITY_SHARE)
        variance, mean = variances[i] / kept, (means[i] - pulls[i] * variances[i]) / kept
        if mean > _FLAT_MARGIN + min(variance / 2, _TAIL_SDS * np.sqrt(variance)):
            pull, precision = 0.0, 0.0
        elif variance < 1:
            pull, precision = _narrow_site(mean, variance, weights[i])
        else:
            pull, precision = _wide_site(mean, variance, weights[i], points, logs)
        pulls[i] += damping * (pull - pulls[i])
        precisions[i] += damping * (precision - precisions[i])
