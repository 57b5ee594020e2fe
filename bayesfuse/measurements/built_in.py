"""The four built-in scores of a pair of items, and the range of the items that they were learnt from."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.measurements.items import Items, centre_and_scale, varying_features
from bayesfuse.measurements.two_level import TwoLevel, within_sds, within_sources
from bayesfuse.numerics.threads import slices

SCORERS = ("two_level", "mahalanobis", "two_level_ranks", "robust_distance")
KNOTS = 32  # quantiles of each feature, through which its ranks are read
_BLOCK_NUMBERS = 50_000  # of one side of the pairs that are scored at once, so that they stay in the processor's cache
_NORMAL_SHARE = 0.005  # If the features are Normal, their ranges take in all but this share of new items.
# Tails are often longer, so a range also reaches this many times as far from the median as the last training item.
REACH = 1.5
_ALWAYS_COUNTED = 5
_LEAST_USUAL = 0.002  # of a feature's sd


class BuiltIn(NamedTuple):
    """The `used` features are standardised by `centre` and `scale`. All the other fields are in those units.

    `knots` are quantiles of each feature, and `normal_ranks` the Normal quantiles of their ranks. `usual` is each
    feature's usual difference within a source. `limits` is (2, used): the range of the population. `counts` has the
    fewest and the most measurements of a training item.
    """

    used: Bools
    centre: Floats
    scale: Floats
    knots: Floats
    normal_ranks: Floats
    usual: Floats
    limits: Floats
    counts: Ints
    plain: TwoLevel
    ranked: TwoLevel

    @classmethod
    def learnt_from(cls, items: Items) -> "BuiltIn":
        count = len(np.unique(items.sources))
        if not 1 < count < len(items) or not (used := varying_features(items.means)).any():
            raise InputError("Too few sources are left to learn the scorers from.")
        centre, scale = centre_and_scale(items.means[:, used])
        means = _standardised(items.means[:, used], centre, scale)
        residuals = within_sources(means, items.sources)[0]
        repeats = None
        if freedom := len(items.values) - len(items):
            deviations = (items.values - items.means.repeat(items.counts, axis=0))[:, used]
            deviations /= scale * within_sds(residuals)
            repeats = deviations.T @ deviations / freedom
        knots, normal_ranks = _rank_tables(means)
        low = knots[0]
        median = np.median(knots, axis=0)
        high = knots[-1]
        normal = -stdtrit(count - 1, _NORMAL_SHARE / 2 / len(scale)) * np.sqrt(1 + 1 / count)
        ends = median + REACH * (low - median), median + REACH * (high - median)
        limits = np.stack([np.minimum(ends[0], -normal), np.maximum(ends[1], normal)])
        plain, ranked = (
            TwoLevel.learnt_from(each, items.counts, items.sources, repeats)
            for each in (means, _ranks(means, knots, normal_ranks))
        )
        usual = 2 * np.abs(residuals).mean(axis=0) + _LEAST_USUAL
        counts = np.array([items.counts.min(), items.counts.max()])
        return cls(used, centre, scale, knots, normal_ranks, usual, limits, counts, plain, ranked)

    @property
    def most_counted(self) -> int:
        """Of an item's measurements. Some error is common to them all, so their mean does not improve for ever."""
        return max(int(self.counts[1]), _ALWAYS_COUNTED)

    def standardised(self, means: Floats) -> Floats:
        return _standardised(means[:, self.used], self.centre, self.scale)

    def scores(self, means: Floats, counts: Ints, pairs: Ints) -> Floats:
        """(pairs, 4), for the items at the places in `pairs`."""
        values = self.standardised(means)
        places = self.plain.place(values)
        ranks = self.ranked.place(_ranks(values, self.knots, self.normal_ranks))
        overshoot = values - values.clip(self.knots[0], self.knots[-1])
        counts = np.minimum(counts, self.most_counted)
        scores = np.empty((pairs.shape[1], len(SCORERS)))
        for block in slices(len(scores), _BLOCK_NUMBERS // len(self.scale) + 1):
            i, j = pairs[:, block]
            first, second = self.plain.variance(counts[i]), self.plain.variance(counts[j])
            spread = (first + second) / 2
            scores[block, 0] = self.plain.llr(places[i], places[j], first, second)
            scores[block, 1] = np.sqrt(((places[i] - places[j]) ** 2 / spread).sum(axis=1))
            apart = self._kept_apart(overshoot[i], overshoot[j])
            variances = map(self.ranked.variance, (counts[i], counts[j]))
            scores[block, 2] = self.ranked.llr(ranks[i] + apart, ranks[j] - apart, *variances)
            # A Cauchy density of each difference, under which one wild feature cannot outweigh all the others.
            squares = ((values[i] - values[j]) / self.usual) ** 2 / spread.mean(axis=1, keepdims=True)
            scores[block, 3] = np.log1p(squares).sum(axis=1)
        return scores

    def _kept_apart(self, first: Floats, second: Floats) -> Floats:
        """Ranks are flat beyond the training range, so items that overshoot the same end get their difference back.

        This is half of it, along the axes of the ranks.
        """
        apart = np.zeros_like(first)
        both = first * second > 0
        rows = both.any(axis=1)
        apart[rows] = (both[rows] * (first[rows] - second[rows]) / 2) @ self.ranked.axes
        return apart

    def rarity(self, means: Floats) -> Floats:
        return self.plain.rarity(self.plain.place(self.standardised(means)))

    def beyond(self, means: Floats) -> Bools:
        """(items, used features): which lie outside the population's range."""
        values = self.standardised(means)
        return np.asarray((values < self.limits[0]) | (values > self.limits[1]))


def _standardised(values: Floats, centre: Floats, scale: Floats) -> Floats:
    """Rounded, so that values which tie in one unit tie in every other. Clipped, so that their squares are finite."""
    return ((values - centre) / scale).clip(-1e50, 1e50).round(10)


def _rank_tables(values: Floats) -> tuple[Floats, Floats]:
    """Two (KNOTS, features) arrays: values from the least to the greatest, and the Normal quantiles of their ranks."""
    columns = np.sort(values.T)
    count = len(values)
    lower = (ndtr(np.linspace(1, -1, KNOTS)[: KNOTS // 2] * ndtri(0.5 / count)) * count).astype(int)
    places = np.concatenate([lower, count - 1 - lower[::-1]])  # Mirrored, so that a feature's sign changes nothing.
    middles = [(each.searchsorted(each[places]) + each.searchsorted(each[places], "right")) / 2 for each in columns]
    return columns[:, places].T, ndtri(np.array(middles).T / count)


def _ranks(values: Floats, knots: Floats, normal_ranks: Floats) -> Floats:
    return np.column_stack([np.interp(*each) for each in zip(values.T, knots.T, normal_ranks.T, strict=True)])
