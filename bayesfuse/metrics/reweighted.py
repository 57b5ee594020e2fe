"""Cllr, minCllr and the EER under many vectors of weights at once, which is far quicker than a `Tally` of each."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse import csc_array
from scipy.special import xlogy

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.metrics.costs import LN2
from bayesfuse.metrics.tally import Tally

NAMES = ("cllr", "min_cllr", "eer_convex_hull")
_DIGITS = 10  # of an EER, beyond which the running sums over all vectors have only rounding


def roc_pieces(is_h1: Bools, llr: Floats) -> Ints:
    """Each trial's piece of the ROC. A run of one class is one piece under any weights, so they are sorted once."""
    return np.searchsorted(Tally.of(is_h1, llr).roc.high, llr)


def reweighted_metrics(is_h1: Bools, llr: Floats, pieces: Ints, weights: Floats) -> Floats:
    """(vectors, NAMES), from finite values, their `roc_pieces` and (trials, vectors) weights.

    Each vector must leave both classes.
    """
    classes = np.array([is_h1, ~is_h1], dtype=float)
    totals = classes @ weights
    cllr = (classes * np.logaddexp(0, np.where(is_h1, -llr, llr)) @ weights / totals).mean(axis=0) / LN2

    # Each class is scaled to a total of 1.
    size = int(pieces.max()) + 1
    trials = len(llr)
    membership = np.ones(trials), pieces + size * ~is_h1, np.arange(trials + 1)
    counts = csc_array(membership, shape=(2 * size, trials)) @ weights
    h1, h2 = (counts.reshape(2, size, -1) / totals[:, None]).transpose(0, 2, 1).reshape(2, -1)
    present = np.flatnonzero(h1 + h2)
    h1 = h1[present]
    h2 = h2[present]
    vector = present // size

    # Each vector's shares are lifted above those of the last, so that one pass of PAV never pools two vectors.
    starts = isotonic_regression(h1 / (h1 + h2) + 2 * vector, weights=h1 + h2).blocks[:-1]
    h1 = np.add.reduceat(h1, starts)
    h2 = np.add.reduceat(h2, starts)
    vector = vector[starts]
    min_cllr = -np.bincount(vector, xlogy(h1, h1 / (h1 + h2)) + xlogy(h2, h2 / (h1 + h2))) / (2 * LN2)

    # The two error rates are equal where the shares of H1 and H2 trials below the threshold add up to 1.
    before = np.arange(len(cllr))
    misses = np.append(0, h1.cumsum())
    below = np.append(0, (h1 + h2).cumsum())
    eer = np.abs(np.interp(2 * before + 1, below, misses) - before).round(_DIGITS)
    return np.column_stack([cllr, np.abs(min_cllr), eer])
