"""The maximum-likelihood line, which does not exist when the classes are separated."""

from dataclasses import dataclass, replace

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.likelihood import Likelihood
from bayesfuse.engines.newton import newton_steps
from bayesfuse.numerics.threads import one_blas_thread, slices
from bayesfuse.spec.design import Rows
from bayesfuse.spec.penalty import Penalty
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.scaling import design_rows

_ROWS_AT_ONCE = 2**14
_SINGULAR = 1e-13  # a ratio of the least eigenvalue to the greatest
_SETTLED = 1e-4  # in any margin
_FLAT = 1e100  # the sd of a prior that has no effect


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
    signs, cells = 2.0 * regression.trials.is_h1 - 1.0, regression.form.strata.cells
    matrix = design_rows(regression.trials.scores, *regression.scaling).T
    matrix *= signs
    rows, plugins = Rows(np.arange(len(matrix)), matrix, signs * regression.offsets, regression.weights), []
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
    whiten, size = axes[:, known] / np.sqrt(spreads[known]), int(known.sum())
    rows = replace(rows, columns=np.arange(size), matrix=whiten.T @ rows.matrix)
    likelihood = Likelihood(size).with_rows(*map(rows.take, slices(len(rows), _ROWS_AT_ONCE)))
    flat = Penalty(np.zeros(size), np.full(size, _FLAT), np.eye(size))
    for quadratic, gaussian, _ in newton_steps(likelihood, flat, np.zeros(size)):
        bends = np.linalg.eigvalsh(quadratic.precision)
        if bends[0] <= _SINGULAR * bends[-1] or (gaussian.mean @ rows.matrix).min() > 0:
            return None
        if np.abs((gaussian.mean - quadratic.centre) @ rows.matrix).max() < _SETTLED:
            return whiten @ gaussian.mean, np.ascontiguousarray(axes[:, ~known].T)
    return None
