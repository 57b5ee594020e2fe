"""The guards on items. Every score can overlook one wildly different feature, so these look at each feature alone.

One rule sets two of the limits: the record among the training sources, times a factor that those sources set too.
"""

from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.measurements.items import Items, centre_and_scale
from bayesfuse.numerics.threads import slices
from bayesfuse.trials.outliers import credible_ends

_LEAST_UNLIKE = 2.5  # times the greatest difference within a training source
_LEAST_OUTSIDE = 1.5  # times the greatest distance of a training measurement from the median
_SOURCES_WITHIN = 0.98  # The factor is one that this share of the training sources keep to, in all their features.
_LEAST_EXTENT = 0.02  # of a feature's sd, since a rounded feature may never differ within a source
_STEP = 1.05  # A limit is rounded to a power of this, so that a shared model does not give the record away.
_BLOCK_NUMBERS = 50_000


class Guards(NamedTuple):
    """Limits for each feature, in its own units. A value that is NaN passes them all.

    Two items are *unlike* if they differ by more than `widest`. An item is *outside* the population beyond the
    (2, features) `range`, or if its `BuiltIn.rarity` is above `rarest`. Beyond `credible` it is *far* outside, as a
    failure code or a value in other units would be.
    """

    widest: Floats
    range: Floats
    credible: Floats
    rarest: float

    @classmethod
    def learnt_from(cls, items: Items, rarest: float) -> "Guards":
        """`rarest` is the greatest rarity of a held-out item."""
        values = items.values
        _, starts, sizes = np.unique(items.sources.repeat(items.counts), return_index=True, return_counts=True)
        lows = np.minimum.reduceat(values, starts)
        highs = np.maximum.reduceat(values, starts)
        sds = centre_and_scale(values)[1]
        middle = np.median(values, axis=0)
        widest = _limits((highs - lows)[sizes > 1], sds, _LEAST_UNLIKE)
        reach = _limits(np.maximum(highs - middle, middle - lows), sds, _LEAST_OUTSIDE)
        # Skewed features have longer tails than scores do. So on its longer side, only what is outside can be far.
        low, high = np.transpose([credible_ends([column], column.min(), column.max()) for column in values.T])
        is_high_longer = high - middle > middle - low
        low = np.where(is_high_longer, low, np.minimum(low, middle - reach))
        high = np.where(is_high_longer, np.maximum(high, middle + reach), high)
        return cls(widest, np.stack([middle - reach, middle + reach]), np.stack([low, high]), _LEAST_OUTSIDE * rarest)

    def far(self, means: Floats) -> Bools:
        """(items, features)."""
        return np.asarray((means < self.credible[0]) | (means > self.credible[1]))

    def beyond(self, means: Floats) -> Bools:
        """(items, features): which lie outside the population's range."""
        return np.asarray((means < self.range[0]) | (means > self.range[1]))

    def excess(self, means: Floats, pairs: Ints) -> tuple[Floats, Ints]:
        """Each pair's greatest difference as a multiple of its limit, and the feature that has it."""
        scaled = np.ascontiguousarray(means / self.widest)
        excess = np.empty(pairs.shape[1])
        features = np.empty(pairs.shape[1], dtype=np.int64)
        for block in slices(len(excess), _BLOCK_NUMBERS // len(self.widest) + 1):
            first, second = pairs[:, block]
            differences = np.fmax(np.abs(scaled[first] - scaled[second]), 0)
            features[block] = differences.argmax(axis=1)
            excess[block] = differences.max(axis=1)
        return excess, features


def _limits(extents: Floats, sds: Floats, least: float) -> Floats:
    """How far a new source may go in each feature, from how far each training source went: (sources, features).

    The source that holds a feature's record beats the runner-up by some factor, and a new one may do as much again.
    """
    in_sds = np.divide(extents, sds, out=np.zeros_like(extents), where=sds > 0) + _LEAST_EXTENT
    ranked = np.sort(in_sds, axis=0)[-2:]
    factors = (in_sds / ranked[0]).max(axis=1)
    limits = ranked[-1] * max(least, np.quantile(factors, _SOURCES_WITHIN))
    return np.where(sds > 0, sds * _STEP ** np.ceil(np.emath.logn(_STEP, limits)), np.inf)
