"""The prior that one system's curve slopes the same way throughout, and a sign that it does not."""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.spec.basis import BENDS, WEIGHTS, Basis
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.splines import thinned

_SHARPNESS = 8.0  # A made-up row's log odds, where its segment has the typical slope.
_TURN = 2.0  # standard errors, by which the classes' spreads must make a segment slope the other way
_LEAST_VARIANCE = 1e-9  # Half of a class may be tied at its median.


def slope_rows(basis: Basis, weight: float) -> Floats:
    """(size, segments): for one system, made-up rows which say that each segment slopes the way of the whole.

    They are the virtual observations of Riihimäki and Vehtari (2010), "Gaussian processes with monotonicity
    information". `weight` is the system's size, with the sign of its direction.
    """
    rises = basis.splines[0].rises
    rows = np.zeros((basis.size, rises.shape[1]))
    rows[np.append(basis.terms[WEIGHTS], basis.terms[BENDS])] = _SHARPNESS / weight * rises / rises[0]
    return rows


def spreads_show_a_turn(regression: Regression, direction: float) -> bool:
    """Whether some segment slopes against this direction, if each half of each class is taken to be Normal.

    A narrow class falls away sooner than a wide one. That shows in their spreads long before the few trials out in
    the tail can show it to the regression.
    """
    (spline,) = regression.form.splines
    middles = (spline.knots[1:] + spline.knots[:-1]) / 2
    classes = regression.trials.sorted_classes(0)
    (h1_slopes, h1_variances), (h2_slopes, h2_variances) = (
        _slopes_of_log_density(spline.temper(thinned(scores)), count, middles)
        for scores, count in zip(classes, regression.form.counts.sum(axis=0), strict=True)
    )
    return bool((direction * (h1_slopes - h2_slopes) < -_TURN * np.sqrt(h1_variances + h2_variances)).any())


def _slopes_of_log_density(scores: Floats, count: float, points: Floats) -> tuple[Floats, Floats]:
    """At these points, for a class that is worth `count` independent trials; and the variances of those slopes."""
    median = np.median(scores)
    below = np.mean((scores[scores <= median] - median) ** 2)
    above = np.mean((scores[scores >= median] - median) ** 2)
    spreads = np.where(points < median, below, above).clip(_LEAST_VARIANCE)
    slopes = (median - points) / spreads
    # The first term is the error of a half's variance, and the second that of the median.
    return slopes, (4 * slopes**2 + np.pi / 2 / spreads) / count
