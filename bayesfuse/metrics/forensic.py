"""Forensic checks on LRs: how often they mislead, how far they are from calibrated, and how strong they may be."""

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.errors import warn
from bayesfuse.metrics.bounds import Bounds
from bayesfuse.metrics.calibration import NO_DEVPAV
from bayesfuse.metrics.tally import Misleading, Tally


def misleading_evidence(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> Misleading:
    """The rates of misleading evidence under H1 and H2. An LR of exactly 1 misleads no one.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> misleading_evidence([1, 1, 0, 0], [2.0, -1.0, -2.0, 0.0])
    Misleading(h1=0.5, h2=0.0)
    """
    return Tally.of(labels, llr, positive=positive).misleading_evidence()


def devpav(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> float:
    """The mean distance, in log10, from the LRs to their PAV calibration (Vergeer, van Schaik and Sjerps 2021).

    On separated classes it is NaN, with a warning that says why.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> round(devpav([1, 1, 0, 0], [2.0, -1.0, -2.0, 1.0]), 3)
    0.217
    """
    deviation = Tally.of(labels, llr, positive=positive).devpav()
    if np.isnan(deviation):
        warn(NO_DEVPAV)
    return deviation


def elub(labels: ArrayLike, llr: ArrayLike, sources: ArrayLike | None = None, *, positive: object = None) -> Bounds:
    """The empirical lower and upper bounds (Vergeer et al. 2016), in log10.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    sources : (n,) or (n, 2) array-like, optional
        Ids. Each class then counts as the independent trials that it is worth.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> elub([1] * 9 + [0] * 99, [20] * 9 + [-20] * 99)
    Bounds(log10_lower=-0.99, log10_upper=1.95)
    """
    return Tally.of(labels, llr, positive=positive, sources=sources).elub()


def invariance_bounds(
    labels: ArrayLike, llr: ArrayLike, sources: ArrayLike | None = None, *, positive: object = None
) -> Bounds:
    """The invariance-verification bounds (Alberink et al. 2025), in log10.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    sources : (n,) or (n, 2) array-like, optional
        Ids. Each class then counts as the independent trials that it is worth.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> invariance_bounds([1] * 9 + [0] * 99, [20] * 9 + [-20] * 99)
    Bounds(log10_lower=-1.298, log10_upper=2.278)
    """
    return Tally.of(labels, llr, positive=positive, sources=sources).invariance_bounds()
