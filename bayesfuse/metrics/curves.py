"""The curves that the plots draw, in a few thousand points however many trials there are."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from bayesfuse.arrays import Floats, Ints
from bayesfuse.logs import LN10
from bayesfuse.metrics.tally import Tally

CELLS = 1000  # along each axis: finer than a printed line is wide


class Curve(NamedTuple):
    x: Floats
    y: Floats


def det_curve(tally: Tally) -> Curve:
    """The false acceptance rate and the false rejection rate, as the threshold rises."""
    far, frr = tally.roc.p_fa, tally.roc.p_miss
    keep = _visible(ndtri(far), ndtri(frr))
    return Curve(far[keep], frr[keep])


def tippett_curves(tally: Tally) -> tuple[Curve, Curve]:
    """Against log10 LR, the share of H1 trials at or below it, and of H2 trials above it.

    Each share holds from its x up to the next, and each curve spans its own class's values alone.
    Infinite LLRs count in the shares, but have no x.
    """
    curves = []
    for k, trials in enumerate((tally.h1, tally.h2)):
        finite = tally.values[np.isfinite(tally.values) & (trials > 0)]
        if len(finite) == 0:
            finite = np.array([-LN10, LN10])
        thresholds = np.append(np.nextafter(finite[0], -np.inf), finite)
        errors = tally.errors(thresholds)[k]
        keep = _visible(thresholds, errors)
        curves.append(Curve(thresholds[keep] / LN10, errors[keep] / tally.counts[k]))
    return curves[0], curves[1]


def cross_entropy_curve(tally: Tally, log10_prior_odds: Floats) -> Curve:
    """The empirical cross-entropy in bits at each prior, within 1e-4 of it.

    LLRs within 0.02 of each other are replaced by their mean, so that a prior costs little.
    """
    finite = np.isfinite(tally.values)
    # Far beyond every prior, the cost is linear in the LLR, and one mean serves for all.
    reach = np.abs(log10_prior_odds).max() * LN10 + 40
    cell = np.where(finite, np.floor(tally.values.clip(-reach, reach) / 0.02), tally.values)
    starts = np.flatnonzero(np.append(True, cell[1:] != cell[:-1]))
    means, counts = [], []
    for trials in (tally.h1, tally.h2):
        count = np.add.reduceat(trials, starts)
        total = np.add.reduceat(np.where(trials > 0, tally.values, 0.0) * trials, starts)
        means.append(np.divide(total, count, out=np.zeros_like(total), where=count > 0))
        counts.append(count)
    absent = np.zeros(len(starts))
    coarse = Tally(np.concatenate(means), np.append(counts[0], absent), np.append(absent, counts[1]))
    return Curve(log10_prior_odds, np.array([coarse.cross_entropy(odds * LN10) for odds in log10_prior_odds]))


def bayes_error_curve(tally: Tally, log10_prior_odds: Floats) -> Curve:
    """At each prior, the error rate of Bayes decisions over that of deciding by the prior alone."""
    log_odds = log10_prior_odds * LN10
    misses, false_alarms = tally.errors(-log_odds)
    n1, n2 = tally.counts
    error = expit(log_odds) * misses / n1 + expit(-log_odds) * false_alarms / n2
    return Curve(log10_prior_odds, error / expit(-np.abs(log_odds)))


def pav_curve(tally: Tally) -> Curve:
    """Both ends of each PAV block: its log10 LR before, and after. Either may be infinite."""
    hull = tally.hull
    return Curve(np.column_stack([hull.low, hull.high]).ravel() / LN10, np.repeat(hull.llr, 2) / LN10)


def _visible(x: Floats, y: Floats) -> Ints:
    """The points at which a monotone curve enters or leaves a cell of a fine grid."""
    moves = np.zeros(len(x) - 1, dtype=bool)
    for values in (x, y):
        finite = values[np.isfinite(values)]
        span = np.ptp(finite) if len(finite) else 0.0
        cell = np.floor(values / (span or 1.0) * CELLS)
        moves |= cell[1:] != cell[:-1]
    return np.flatnonzero(np.append(True, moves) | np.append(moves, True))
