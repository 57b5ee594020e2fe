"""Cllr, the equal error rate and their parts. Natural-log Bayes factors serve wherever LLRs do."""

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.metrics.costs import mean_bits
from bayesfuse.metrics.inputs import labelled_values, one_column
from bayesfuse.metrics.tally import EerMethod, ErrorRates, Tally


def cllr(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> float:
    """The log-likelihood-ratio cost in bits: 0 is perfect, and 1 is the cost of always saying LR = 1.

    It is half the sum of the mean log2(1 + 1/LR) under H1 and the mean log2(1 + LR) under H2
    (Brümmer and du Preez 2006).

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> round(cllr([1, 0], [2.0, -2.0]), 3)
    0.183
    """
    is_h1, values = labelled_values(labels, llr, positive)
    return (mean_bits(-values[is_h1]) + mean_bits(values[~is_h1])) / 2


def min_cllr(labels: ArrayLike, scores: ArrayLike, *, positive: object = None) -> float:
    """Cllr after the best calibration that keeps the scores' order: pool adjacent violators (PAV), with ties pooled.

    Parameters
    ----------
    labels, scores : (n,) array-like
        Each trial's label and score. Higher scores favour H1.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> round(min_cllr([1, 1, 0, 0], [1, 3, 0, 2]), 3)
    0.5
    """
    return Tally.of(labels, scores, positive=positive).min_cllr()


def calibration_loss(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> float:
    """Cllr less minCllr: the bits that a better calibration could save.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> round(calibration_loss([1, 1, 0, 0], [2.0, -1.0, -2.0, 1.0]), 3)
    0.539
    """
    return Tally.of(labels, llr, positive=positive).calibration_loss()


def eer(labels: ArrayLike, scores: ArrayLike, method: EerMethod = "convex_hull", *, positive: object = None) -> float:
    """The equal error rate as a fraction: on the ROC's convex hull, or with "empirical" on the ROC itself.

    Parameters
    ----------
    labels, scores : (n,) array-like
        Each trial's label and score. Higher scores favour H1.
    method : "convex_hull" or "empirical"
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> eer([1, 1, 0, 0], [1, 3, 0, 2]), eer([1, 1, 0, 0], [1, 3, 0, 2], "empirical")
    (0.25, 0.5)
    """
    return Tally.of(labels, scores, positive=positive).eer(method)


def error_rates(labels: ArrayLike, scores: ArrayLike, threshold: float, *, positive: object = None) -> ErrorRates:
    """FAR and FRR when H1 is accepted for scores above the threshold.

    Parameters
    ----------
    labels, scores : (n,) array-like
        Each trial's label and score. Higher scores favour H1.
    threshold : float
        On the scale of the scores.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> error_rates([1, 1, 0, 0], [1, 3, 0, 2], threshold=0.5)
    ErrorRates(far=0.5, frr=0.0)
    """
    return Tally.of(labels, scores, positive=positive).error_rates(threshold)


def pav_llr(labels: ArrayLike, scores: ArrayLike, *, positive: object = None) -> Floats:
    """Each trial's natural-log LR after PAV. It is fitted to these very trials, so it is not for casework.

    Parameters
    ----------
    labels, scores : (n,) array-like
        Each trial's label and score. Higher scores favour H1.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Returns
    -------
    (n,) array
        Infinite beyond the scores at which the classes overlap.

    Examples
    --------
    >>> pav_llr([1, 1, 0, 0], [1, 3, 0, 2]).tolist()
    [0.0, inf, -inf, 0.0]
    """
    hull = Tally.of(labels, scores, positive=positive).hull
    return hull.llr[np.searchsorted(hull.high, one_column(scores))]
