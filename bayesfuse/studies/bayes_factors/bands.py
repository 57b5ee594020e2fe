"""Quartiles of the log10 Bayes factor against n: the replicates' own at each size, joined by a spline in log n."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.interpolate import PchipInterpolator

from bayesfuse.arrays import Bools, Floats
from bayesfuse.studies.bayes_factors.results import bayes_factor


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
    """The left column of Figure 1 at one of the study's cases. Fences lie 1.5 IQR beyond the quartiles.

    The spline preserves shape (Fritsch and Butland 1984). So between two sizes, neither the median nor the width of
    the band goes beyond its values at those two, and the band shows no spread that the replicates lack.
    """
    found = bayes_factor(results, "convergence").sel(case=case)
    distinct = found["size"].values.astype(float)
    lower, median, upper = np.quantile(found.values, [0.25, 0.5, 0.75], axis=1)
    width = upper - lower
    below = np.divide(median - lower, width, out=np.zeros(len(width)), where=width > 0)  # the share of the width
    grid = np.union1d(np.geomspace(distinct[0], distinct[-1], 200), distinct) if len(distinct) > 1 else distinct
    if len(distinct) > 1:
        median, width, below = PchipInterpolator(np.log(distinct), [median, width, below], axis=1)(np.log(grid))
    quartiles = median + width * np.array([-below, 0 * below, 1 - below])
    fences = np.array([quartiles[0] - 1.5 * width, quartiles[2] + 1.5 * width])
    sizes = np.repeat(distinct, found.sizes["replicate"])
    values = found.values.ravel()
    low, high = fences[:, grid.searchsorted(sizes)]
    return Bands(grid, quartiles, fences, sizes, values, (values < low) | (values > high))
