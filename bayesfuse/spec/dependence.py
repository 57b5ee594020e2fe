"""How many independent trials a class is worth, when its trials share sources.

A trial's influence is how far it moves the fitted log LR, over the range of the training scores. Summed over a
class, influences vary more when trials that share a source move together. The ratio of that variance to the
one for independent trials is the class's design effect, and one over it is the class's weight.
"""

import math

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.trials.scores import class_shares, design_rows, standardise, varying

# In counting trials, stronger values are alike: no set of trials supports an LR past e²⁰, about 500 million.
WIDEST_LLR = 20.0
# The pilot fit's class means lie at most this far apart in log LR, so that separated trials keep an influence.
_WIDEST_GAP = 9.0
_CHANCE = 4.0  # A useless system's χ² passes this in a few training sets of a hundred.
_BOOTSTRAP_MISFIT = 8.0  # a χ² that few resamples exceed
_SURE = 300.0  # a margin beyond which a trial has no influence, and whose exponential is still finite
_COLLINEAR = 1e-9  # A system with less of its variance unexplained repeats the others.


def effective_counts(
    scores: Floats, is_h1: Bools, sources: Ints | None, *, pooled: bool = False
) -> tuple[float, float]:
    """What the H1 and the H2 trials are worth, from their finite (n,) or (n, d) scores and (n, 2) sources.

    Several systems are first reduced to the discriminant of those that add to it beyond chance, so that useless
    ones change nothing. `pooled` sums the influences over all their coefficients instead.
    """
    classes = np.flatnonzero(is_h1), np.flatnonzero(~is_h1)
    if sources is None:
        return len(classes[0]), len(classes[1])
    scores = scores.reshape(len(is_h1), -1)
    scores = scores[:, varying(scores)]
    columns = design_rows(scores, *standardise(scores, is_h1)).T
    low, high = np.minimum(*sources.T), np.maximum(*sources.T)
    pairs, copies = _number_pairs(low * (high.max() + 1) + high, scores)

    def counts(columns: Floats) -> tuple[float, float]:
        influences = _influences(columns, is_h1)
        h1, h2 = (_effective_count(influences, rows, low, high, pairs, copies) for rows in classes)
        return h1, h2

    if len(columns) <= 2 or pooled:
        return counts(columns)
    order, gains = _forward_steps(columns, is_h1)
    n1, n2 = best_alone = counts(columns[[0, order[0]]])
    # A useless system's gain over (1/n1 + 1/n2) is about χ² with one degree of freedom; the best of d adds 2 ln d.
    useful = np.flatnonzero(gains / (1 / n1 + 1 / n2) > _CHANCE + 2 * np.log(len(columns) - 1))
    if not useful.any():
        return best_alone
    columns = columns[[0, *order[: useful[-1] + 1]]]
    whiten, direction = _discriminant(columns, is_h1)
    values = whiten @ direction @ columns
    return counts(np.stack([columns[0], values / np.abs(values).max()]))


def weights_of_copies(weights: Floats, copies: Ints) -> Floats:
    """One class's weights, from those that its design effect gives, where copies alone tie its trials.

    The design effect is only an estimate, and the class is never worth more than its distinct trials. But a bootstrap
    resample stands for a set of its own size. Counted for less, it would lean on the prior more than that set does,
    and the spread over resamples would be too narrow.
    """
    sizes = np.unique(copies, return_counts=True)[1]
    found = np.bincount(sizes.clip(max=3), minlength=4)[1:]
    # A bootstrap draws a trial once, twice or more often with the chances of a Poisson count whose mean is 1.
    expected = len(copies) * np.array([1, 1 / 2, math.e - 5 / 2]) / math.e
    is_bootstrap = found[2] > 0 and ((found - expected) ** 2 / expected).sum() < _BOOTSTRAP_MISFIT
    return np.ones_like(weights) if is_bootstrap else np.minimum(weights, len(sizes) / len(copies))


def _class_moments(columns: Floats, is_h1: Bools) -> tuple[Floats, Floats]:
    """Half the gap between the classes' mean columns, and the columns' second moments."""
    share = class_shares(is_h1)
    return columns @ np.where(is_h1, share, -share), columns * share @ columns.T


def _forward_steps(columns: Floats, is_h1: Bools) -> tuple[list[int], Floats]:
    """Stepwise discriminant analysis: the columns of systems, each the best addition to those before it.

    With them, what each gains: the squared gap between the classes, in sds, of its part that those do not explain.
    """
    half_gap, moments = _class_moments(columns, is_h1)
    order = []
    gains = []
    within = 1.0
    while (unexplained := np.diag(moments)[1:]).max() > _COLLINEAR:
        between = np.where(unexplained > _COLLINEAR, half_gap[1:] ** 2 / unexplained.clip(_COLLINEAR), -1)
        best = 1 + int(between.argmax())
        within = max(within - between.max(), _COLLINEAR)
        order.append(best)
        gains.append(4 * between.max() / within)
        slopes = moments[best] / moments[best, best]
        half_gap = half_gap - slopes * half_gap[best]
        moments = moments - np.outer(slopes, moments[best])
    return order, np.array(gains)


def _number_pairs(keys: Ints, scores: Floats) -> tuple[Ints, Ints]:
    """A number for each pair of sources, and one for each distinct trial: a pair with its scores."""
    if np.diff(np.sort(keys)).all():
        return np.arange(len(keys)), np.arange(len(keys))
    pairs = np.unique(keys, return_inverse=True)[1]
    mixed = sum(column / np.ptp(column) * np.sqrt(k + 2) for k, column in enumerate(scores.T))
    return pairs, np.unique(pairs + 1j * mixed, return_inverse=True)[1]


def _discriminant(columns: Floats, is_h1: Bools) -> tuple[Floats, Floats]:
    """The matrix that whitens the columns, and half the gap between the classes' means after it."""
    half_gap, moments = _class_moments(columns, is_h1)
    spreads, axes = np.linalg.eigh(moments)
    known = spreads > 1e-12 * spreads[-1]
    whiten = axes[:, known] / np.sqrt(spreads[known])
    return whiten, whiten.T @ half_gap


def _influences(columns: Floats, is_h1: Bools) -> Floats:
    """(coefficients, n), under a pilot fit: the linear discriminant, which exists for separated classes too."""
    share = class_shares(is_h1)
    signs = 2.0 * is_h1 - 1.0
    whiten, direction = _discriminant(columns, is_h1)
    between = direction @ direction  # the share of the discriminant's variance that lies between the classes
    slope = 2 / max(1 - between, 4 * between / _WIDEST_GAP)
    miss = 1 / (1 + np.exp(np.minimum(signs * (slope * whiten @ direction @ columns), _SURE)))
    precision = whiten.T @ (columns * (share * miss * (1 - miss)) @ columns.T) @ whiten
    steps = np.linalg.solve(precision + 1e-12 * np.trace(precision) * np.eye(len(precision)), whiten.T)
    return np.asarray(steps @ columns * (share * miss))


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


def _products(values: Floats, rows: Ints, low: Ints, high: Ints, pairs: Ints, copies: Ints) -> Floats:
    """Σ values_i · values_j over trials that share a source, over copies of one trial, and over i = j."""
    low = low[rows]
    high = high[rows]
    pairs = pairs[rows]
    copies = copies[rows]
    sums = np.zeros(3)
    sources = high.max() + 1
    two_sources = high != low
    for series in values:
        second = series * two_sources
        by_source = np.bincount(low, series, sources) + np.bincount(high, second, sources)
        by_pair, by_copy = np.bincount(pairs, second), np.bincount(copies, series)
        # Trials of one pair share two sources, and would count twice.
        sums += by_source @ by_source - by_pair @ by_pair, by_copy @ by_copy, series @ series
    return sums
