"""Each feature as the Normal quantile of its rank, which suits features that are skewed or clustered."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bayesfuse.arrays import Floats, Ints
from bayesfuse.measurements.items import POOLED

KNOTS = 32


class Ranks(NamedTuple):
    """Two (KNOTS, features) arrays: rising values of each feature, and the Normal quantiles of their ranks."""

    knots: Floats
    normal_ranks: Floats

    @classmethod
    def learnt_from(cls, values: Floats, sources: Ints) -> "Ranks":
        """Each knot is the mean of one quantile in three groups of sources, so that it is no source's own value."""
        groups = np.unique(sources, return_inverse=True)[1] % POOLED
        knots = np.mean([_quantiles(values[groups == group]) for group in np.unique(groups)], axis=0).round(10)
        columns = zip(np.sort(values.T), knots.T, strict=True)
        middles = [(column.searchsorted(own) + column.searchsorted(own, "right")) / 2 for column, own in columns]
        return cls(knots, ndtri(np.array(middles).T / len(values)))

    def of(self, values: Floats) -> Floats:
        columns = zip(values.T, self.knots.T, self.normal_ranks.T, strict=True)
        return np.array([np.interp(*each) for each in columns]).T

    def overshoot(self, values: Floats) -> Floats:
        """How far the values lie beyond the last knots, where the ranks are flat."""
        return np.asarray(values - values.clip(self.knots[0], self.knots[-1]))


def _quantiles(values: Floats) -> Floats:
    """From the least value to the greatest, evenly spaced on the Normal scale."""
    count = len(values)
    lower = (ndtr(np.linspace(1, -1, KNOTS)[: KNOTS // 2] * ndtri(0.5 / count)) * count).astype(int)
    places = np.concatenate([lower, count - 1 - lower[::-1]])  # Mirrored, so that a feature's sign changes nothing.
    return np.sort(values.T)[:, places].T
