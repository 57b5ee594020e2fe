"""Quartiles of the log10 Bayes factor against n, by quantile regression on a B-spline basis."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.interpolate import BSpline
from sklearn.linear_model import QuantileRegressor

from bayesfuse.arrays import Bools, Floats
from bayesfuse.studies.bayes_factors.results import bayes_factor

_DEGREE, _DEGREES_OF_FREEDOM = 3, 5


@dataclass(frozen=True, eq=False)
class Bands:
    """Three `quartiles` and two `fences` over `grid`; then each replicate's size, value and standing."""

    grid: Floats
    quartiles: Floats
    fences: Floats
    sizes: Floats
    values: Floats
    outlying: Bools


def quartile_bands(results: xr.Dataset, case: float) -> Bands:
    """The left column of Figure 1 at one of the study's cases. Fences lie 1.5 IQR beyond the quartiles."""
    found = bayes_factor(results, "convergence").sel(case=case)
    distinct = found["size"].values.astype(float)
    sizes, values = np.repeat(distinct, found.sizes["replicate"]), found.values.ravel()
    grid = np.union1d(np.geomspace(distinct[0], distinct[-1], 200), distinct)
    basis = spline_basis(grid, distinct)
    places = np.searchsorted(grid, sizes)
    fits = [
        QuantileRegressor(quantile=level, alpha=0, fit_intercept=False).fit(basis[places], values).coef_
        for level in (0.25, 0.5, 0.75)
    ]
    # Separate fits may cross.
    quartiles = np.sort(np.array(fits) @ basis.T, axis=0)
    reach = 1.5 * (quartiles[2] - quartiles[0])
    fences = np.array([quartiles[0] - reach, quartiles[2] + reach])
    outlying = (values < fences[0, places]) | (values > fences[1, places])
    return Bands(grid, quartiles, fences, sizes, values, outlying)


def spline_basis(points: Floats, sizes: Floats) -> Floats:
    """The span of an intercept and R's bs(n, df=5): cubic in n, with knots at the tertiles of the sizes.

    Fewer than six sizes cannot fix six coefficients, so they get fewer knots and then a lower degree.
    """
    columns = min(_DEGREES_OF_FREEDOM + 1, len(sizes))
    if columns == 1:
        return np.ones((len(points), 1))
    degree = min(_DEGREE, columns - 1)
    knots = np.pad(np.quantile(sizes, np.linspace(0, 1, columns - degree + 1)), degree, mode="edge")
    return np.asarray(BSpline.design_matrix(points, knots, degree).toarray())
