"""devPAV, a forensic check on calibration."""

import numpy as np

from bayesfuse.logs import LN10
from bayesfuse.metrics.roc import Roc

NO_DEVPAV = "devPAV is undefined: the classes do not overlap, so PAV gives no finite LR to compare with."


def pav_deviation(hull: Roc) -> float:
    """devPAV: the mean distance in log10 between the PAV transform and the identity, where PAV is finite.

    NaN if it is finite nowhere; infinite if an infinite LLR lies in that range.
    """
    pav_llr = hull.llr
    finite = np.isfinite(pav_llr)
    if not finite.any():
        return np.nan
    knots = np.column_stack([hull.low, hull.high])[finite].ravel()
    if np.isinf(knots).any():
        return np.inf
    gap = np.repeat(pav_llr[finite], 2) - knots
    if knots[0] == knots[-1]:
        return float(abs(gap[0])) / LN10
    # Between knots the gap is linear: a trapezium, or two triangles where it changes sign.
    left, right = np.abs(gap[:-1]), np.abs(gap[1:])
    height = (left + right) / 2
    crosses = np.sign(gap[:-1]) * np.sign(gap[1:]) < 0
    height[crosses] -= left[crosses] / (left[crosses] + right[crosses]) * right[crosses]
    return float(np.average(height, weights=np.diff(knots))) / LN10
