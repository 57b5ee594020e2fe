"""The accuracy that the exact route promises."""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.logs import LN10


def promised_error(llr: Floats, systems: int) -> Floats:
    """In natural logs: 0.005 in log10 for one system; for several, 0.02 or 1% of the value."""
    if systems == 1:
        return np.full(len(llr), 0.005 * LN10)
    return np.maximum(0.02 * LN10, 0.01 * np.abs(llr))
