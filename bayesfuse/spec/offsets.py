"""The log odds of H1 that the training set's design gives each trial, so that no circumstance becomes evidence."""

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints

_KNOTS = 9  # of the offset along a quality measure: its ends and octiles
_STEP_SD = 2.0  # the prior on the change of the log odds from one knot to the next


def design_offsets(is_h1: Bools, weights: Floats, cells: Ints, counts: Floats, context: pd.DataFrame | None) -> Floats:
    """ln(n1 / n2) of each row's cell, from its (cells, 2) `counts`, plus a smooth regression on the quality."""
    offsets: Floats = np.log(counts[:, 0] / counts[:, 1])[cells]
    if context is not None and (quality := context.select_dtypes("float").to_numpy()).size:
        for cell in range(len(counts)):
            rows = np.flatnonzero(cells == cell)
            offsets[rows] = _regress(is_h1[rows], weights[rows], offsets[rows], quality[rows])
    return offsets


def _regress(is_h1: Bools, weights: Floats, start: Floats, quality: Floats) -> Floats:
    """The fitted log odds of a logistic regression that is piecewise linear in each measure."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    columns = [np.ones((len(is_h1), 1))]
    for measure in quality.T:
        knots = np.unique(np.quantile(measure, np.linspace(0, 1, _KNOTS)))
        columns.append(((measure[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1))
    design, signs = np.hstack(columns), np.where(is_h1, 1.0, -1.0)
    precision = np.append(0.0, np.full(design.shape[1] - 1, _STEP_SD**-2))

    def loss(steps: Floats) -> tuple[float, Floats]:
        margins = signs * (start + design @ steps)
        value = precision @ steps**2 / 2 - weights @ log_expit(margins)
        return value, precision * steps - (weights * signs * expit(-margins)) @ design

    def curvature(steps: Floats) -> Floats:
        chance = expit(start + design @ steps)
        return np.asarray(np.diag(precision) + design.T * (weights * chance * (1 - chance)) @ design)

    # The loss is strictly convex, so this converges.
    best = minimize(loss, np.zeros(design.shape[1]), jac=True, hess=curvature, method="trust-exact").x
    return np.asarray(start + design @ best)
