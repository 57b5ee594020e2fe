"""How many independent trials a class is worth, when its trials share sources.

A trial's influence is how far it moves the fitted log LR, over the range of the training scores. Summed over a
class, influences vary more when trials that share a source move together. The ratio of that variance to the
one for independent trials is the class's design effect, and one over it is the class's weight.
"""

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.numerics import kernels
from bayesfuse.numerics.simd import kernel
from bayesfuse.spec.scaling import class_shares, design_rows, standardise, varying

# The pilot fit's class means lie at most this far apart in log LR, so that separated trials keep an influence.
_WIDEST_GAP = 9.0


def effective_counts(
    scores: Floats, is_h1: Bools, sources: Ints | None, *, pooled: bool = False
) -> tuple[float, float]:
    """What the H1 and the H2 trials are worth, from their finite (n,) or (n, d) scores and (n, 2) sources.

    Several systems are first reduced to their discriminant, so that useless ones change nothing. `pooled` sums
    the influences over all their coefficients instead.
    """
    classes = np.flatnonzero(is_h1), np.flatnonzero(~is_h1)
    if sources is None:
        return len(classes[0]), len(classes[1])
    scores = scores.reshape(len(is_h1), -1)
    scores = scores[:, varying(scores)]
    columns = design_rows(scores, *standardise(scores, is_h1)).T
    if len(columns) > 2 and not pooled:
        whiten, direction = _discriminant(columns, is_h1)
        columns = np.stack([columns[0], kernels.row_values(columns, whiten @ direction)])
        columns[1] /= np.abs(columns[1]).max() or 1.0
    influences = _influences(columns, is_h1)
    low, high = np.minimum(*sources.T), np.maximum(*sources.T)
    pairs, copies = _number_pairs(low * (high.max() + 1) + high, scores)
    h1, h2 = (_effective_count(influences, rows, low, high, pairs, copies) for rows in classes)
    return h1, h2


def _number_pairs(keys: Ints, scores: Floats) -> tuple[Ints, Ints]:
    """A number for each pair of sources, and one for each distinct trial: a pair with its scores."""
    if np.diff(np.sort(keys)).all():
        return np.arange(len(keys)), np.arange(len(keys))
    pairs = np.unique(keys, return_inverse=True)[1]
    mixed = sum(column / np.ptp(column) * np.sqrt(k + 2) for k, column in enumerate(scores.T))
    return pairs, np.unique(pairs + 1j * mixed, return_inverse=True)[1]


def _discriminant(columns: Floats, is_h1: Bools) -> tuple[Floats, Floats]:
    """The matrix that whitens the columns, and half the gap between the classes' means after it."""
    share = class_shares(is_h1)
    half_gap, moments = kernels.row_moments(columns, np.where(is_h1, share, -share), share)
    spreads, axes = np.linalg.eigh(moments)
    known = spreads > 1e-12 * spreads[-1]
    whiten = axes[:, known] / np.sqrt(spreads[known])
    return whiten, whiten.T @ half_gap


def _influences(columns: Floats, is_h1: Bools) -> Floats:
    """(coefficients, n), under a pilot fit: the linear discriminant, which exists for separated classes too."""
    share, signs = class_shares(is_h1), 2.0 * is_h1 - 1.0
    whiten, direction = _discriminant(columns, is_h1)
    between = direction @ direction  # the share of the discriminant's variance that lies between the classes
    slope = 2 / max(1 - between, 4 * between / _WIDEST_GAP)
    margins = signs * kernels.row_values(columns, slope * whiten @ direction)
    _, pull, curvature = kernels.row_derivatives(margins, share)
    precision = whiten.T @ kernels.row_moments(columns, pull, curvature)[1] @ whiten
    steps = np.linalg.solve(precision + 1e-12 * np.trace(precision) * np.eye(len(precision)), whiten.T)
    return np.array([kernels.row_values(columns, step) * pull for step in np.ascontiguousarray(steps)])


def _effective_count(influences: Floats, rows: Ints, low: Ints, high: Ints, pairs: Ints, copies: Ints) -> float:
    """For the class in these rows. `low` ≤ `high` are each trial's two sources."""
    count = len(rows)
    # The share of all (i, j) that have a source in common, and that are copies of one trial.
    sharing, copied, _ = _products(np.ones((1, count)), rows, low, high, pairs, copies) / count**2
    if sharing * count < 1 + 1e-12:
        return count
    values = influences.take(rows, axis=1)
    means = values.mean(axis=1, keepdims=True)
    dependent, repeated, independent = _products(values - means, rows, low, high, pairs, copies)
    if sharing == 1 or independent <= 1e-20 * count * (means**2).sum():
        return float(1 / sharing)  # nothing shows how sources differ, so trials that share one count as one
    # Centring takes from each sum the share of all (i, j) that it covers; dividing puts that back.
    variance = max(dependent / (1 - sharing), repeated / (1 - copied))
    return float(np.clip(count * independent / (1 - copied) / variance, 1 / sharing, count))


@kernel
def _products(values: Floats, rows: Ints, low: Ints, high: Ints, pairs: Ints, copies: Ints) -> Floats:
    """Σ values_i · values_j over trials that share a source, over copies of one trial, and over i = j."""
    sums = np.zeros(3)
    for series in values:
        by_source, by_pair, by_copy = np.zeros(high.max() + 1), np.zeros(len(pairs)), np.zeros(len(copies))
        for i, row in enumerate(rows):
            by_source[low[row]] += series[i]
            by_copy[copies[row]] += series[i]
            if high[row] != low[row]:
                by_source[high[row]] += series[i]
                by_pair[pairs[row]] += series[i]
        # Trials of one pair share two sources, and would count twice.
        sums[0] += (by_source**2).sum() - (by_pair**2).sum()
        sums[1] += (by_copy**2).sum()
        sums[2] += (series**2).sum()
    return sums
