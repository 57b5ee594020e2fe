"""Scores on a common scale, with the two classes counting equally."""

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.trials.scores import column_range


def class_shares(is_h1: Bools) -> Floats:
    """Each trial's weight when each class counts half."""
    n1 = np.count_nonzero(is_h1)
    return np.where(is_h1, 0.5 / n1, 0.5 / (len(is_h1) - n1))


def varying(scores: Floats) -> Bools:
    """Which systems vary. A spread of a few rounding errors is no spread."""
    low, high = column_range(scores)
    return np.asarray(high - low > 4 * np.spacing(np.maximum(np.abs(low), np.abs(high))))


def standardise(scores: Floats, is_h1: Bools) -> tuple[Floats, Floats]:
    """The centre and the scale of each of the (n, d) systems, which must vary."""
    share = class_shares(is_h1)
    centre, scale = np.empty((2, scores.shape[1]))
    for k in range(len(centre)):
        # Shifting and shrinking first keeps a far origin or extreme units from costing digits.
        spread = scores[:, k] - scores[0, k]
        unit = max(spread.max(), -spread.min())
        spread /= unit
        mean = np.einsum("i,i", share, spread)
        spread -= mean
        centre[k] = scores[0, k] + unit * mean
        scale[k] = unit * np.sqrt(np.einsum("i,i,i", share, spread, spread))
    return centre, scale


def design_rows(scores: Floats, centre: Floats, scale: Floats) -> Floats:
    """(m, d + 1): a column of ones, then the standardised scores. Its transpose is contiguous."""
    columns = np.empty((len(centre) + 1, len(scores)))
    columns[0] = 1.0
    np.subtract(scores.T, centre[:, None], out=columns[1:])
    columns[1:] /= scale[:, None]
    return columns.T
