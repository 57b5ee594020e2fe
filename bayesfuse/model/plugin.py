"""The maximum-likelihood line, which does not exist when the classes are separated."""

from dataclasses import dataclass, replace

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics.likelihood import Likelihood, Rows
from bayesfuse.numerics.newton import FLAT, Penalty, newton_steps
from bayesfuse.numerics.threads import one_blas_thread
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.scores import design_rows

_SINGULAR = 1e-13  # a ratio of the least eigenvalue to the greatest
_SETTLED = 1e-4  # in any margin


@dataclass(frozen=True, eq=False)
class Plugin:
    """Standardised coefficients, without the offset. Collinear systems leave the directions in `free` unknown."""

    centre: Floats
    scale: Floats
    coefficients: Floats
    free: Floats

    def llr(self, scores: Floats) -> Floats:
        """The plug-in log LR; NaN for a case that breaks a collinearity of the training scores."""
        with np.errstate(over="ignore", invalid="ignore"):
            rows = design_rows(scores, self.centre, self.scale)
            breaks = (np.abs(rows @ self.free.T) > _SETTLED).any(axis=1)
            return np.where(breaks, np.nan, rows @ self.coefficients)


def plugin_fits(regression: Regression) -> tuple[Plugin | None, ...]:
    """One for each cell, whatever the model's shape: the line is what other tools would fit."""
    trials = regression.trials
    cells = regression.form.strata.cells
    matrix = design_rows(trials.scores, *regression.scaling).T
    rows = Rows.labelled(matrix, trials.is_h1, regression.weights, regression.offsets)
    plugins = []
    with one_blas_thread():
        for cell in range(cells):
            found = _maximise(rows if cells == 1 else rows.take(np.flatnonzero(regression.placement.cells == cell)))
            plugins.append(found and Plugin(*regression.scaling, *found))
    return tuple(plugins)


def _maximise(rows: Rows) -> tuple[Floats, Floats] | None:
    """The coefficients and the free directions. None if a plane separates the classes, even with some trials on it.

    Newton's steps shrink to nothing at a maximum. Under separation they keep moving some margin by about 1.
    """
    spreads, axes = np.linalg.eigh(rows.moments(rows.weights, rows.weights)[1])
    known = spreads > _SINGULAR * spreads[-1]
    whiten = axes[:, known] / np.sqrt(spreads[known])
    size = int(known.sum())
    rows = replace(rows, columns=np.arange(size), matrix=whiten.T @ rows.matrix)
    flat = Penalty.normal(np.full(size, FLAT))
    for quadratic, gaussian, _ in newton_steps(Likelihood.of_rows(rows), flat, np.zeros(size)):
        bends = np.linalg.eigvalsh(quadratic.precision)
        if bends[0] <= _SINGULAR * bends[-1] or (gaussian.mean @ rows.matrix).min() > 0:
            return None
        if np.abs((gaussian.mean - quadratic.centre) @ rows.matrix).max() < _SETTLED:
            return whiten @ gaussian.mean, np.ascontiguousarray(axes[:, ~known].T)
    return None
