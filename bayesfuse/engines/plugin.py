"""The maximum-likelihood line, which does not exist when the classes are separated."""

from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics import kernels
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.scaling import design_rows

_MAX_STEPS = 100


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
            columns = design_rows(scores, self.centre, self.scale).T
            values = kernels.row_values(columns, self.coefficients)
            for direction in self.free:
                values[np.abs(kernels.row_values(columns, direction)) > 1e-4] = np.nan
        return values


def plugin_fits(regression: Regression) -> tuple[Plugin | None, ...]:
    """One for each cell, whatever the model's shape: the line is what other tools would fit."""
    signs, cells = 2.0 * regression.trials.is_h1 - 1.0, regression.form.strata.cells
    columns = regression.design(regression.trials.scores).T
    columns *= signs
    offsets, plugins = signs * regression.offsets, []
    for cell in range(cells):
        rows = slice(None) if cells == 1 else regression.placement.cells == cell
        found = _maximise(np.ascontiguousarray(columns[:, rows]), offsets[rows], regression.weights[rows])
        plugins.append(found and Plugin(*regression.scaling, *found))
    return tuple(plugins)


def _maximise(columns: Floats, offsets: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
    """The coefficients and the free directions. None if a plane separates the classes, even with some trials on it.

    Newton's steps shrink to nothing at a maximum. Under separation they keep moving some margin by about 1.
    """
    spreads, axes = np.linalg.eigh(kernels.row_moments(columns, weights, weights)[1])
    known = spreads > 1e-13 * spreads[-1]
    basis = axes[:, known] / np.sqrt(spreads[known])
    beta = np.zeros(len(columns))
    value, slope, curvature = kernels.row_derivatives(offsets, weights)
    for _ in range(_MAX_STEPS):
        gradient, precision = kernels.row_moments(columns, slope, curvature)
        bends, directions = np.linalg.eigh(basis.T @ precision @ basis)
        if bends[0] <= 1e-13 * bends[-1]:
            return None
        step = basis @ directions @ (directions.T @ basis.T @ gradient / bends)
        if np.abs(kernels.row_values(columns, step)).max() < 1e-4:
            return beta + step, np.ascontiguousarray(axes[:, ~known].T)
        for _ in range(60):
            margins = kernels.row_values(columns, beta + step) + offsets
            trial = kernels.row_derivatives(margins, weights)
            if trial[0] >= value - 1e-12 * abs(value):
                break
            step /= 2
        if margins.min() > 0:
            return None
        beta, (value, slope, curvature) = beta + step, trial
    return None
