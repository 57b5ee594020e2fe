"""A distance against a cohort, which speaker recognition calls adaptive score normalisation.

Two items that are close say more where the population is sparse than where it is crowded.
"""

from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.measurements.items import POOLED, Freedom
from bayesfuse.measurements.two_level import TwoLevel

_MOST_SOURCES = 300
_NEAREST = 0.1  # the share of the cohort that counts as an item's neighbours
_LEAST_NEAREST = 1.5  # points of the whole set's cohort, so that a fold's smaller one still has a whole point
_OF_SPREAD = 0.3  # A point stands for its items, so this share of their spread is added to the distance from it.
_LEAST_DISTANCE = 0.02  # of the variance within a source, since rounded items may agree exactly


class Cohort(NamedTuple):
    """Each of the `points` is the mean of at least three sources, and its `spread` the variance of their items.

    Both are along the axes of a two-level model, weighted as its ratio weighs them. `nearest` has the weights of an
    item's nearest point, its next nearest, and so on.
    """

    points: Floats
    spread: Floats
    nearest: Floats

    @classmethod
    def learnt_from(cls, model: TwoLevel, means: Floats, sources: Ints, freedom: Freedom) -> "Cohort":
        """From items with each source's together. Of very many sources, evenly spaced ones serve."""
        numbers = np.cumsum(np.diff(sources, prepend=sources[0]) > 0)
        of_item, skipped = np.divmod(numbers, numbers[-1] // _MOST_SOURCES + 1)
        of_item = of_item[skipped == 0]
        places = _weighted(model, model.place(means[skipped == 0]))
        pool = _pools(_averaging(of_item) @ places)[of_item]
        averaging = _averaging(pool)
        points = averaging @ places
        # The same share in each fold as in the whole set, or the nearest would lie further off there.
        share = max(_NEAREST, _LEAST_NEAREST / (freedom.between // POOLED or 1))
        nearest = (share * len(points) - np.arange(len(points))).clip(0, 1)
        return cls(points, averaging @ ((places - points[pool]) ** 2).sum(axis=1), nearest / nearest.sum())

    def remoteness(self, model: TwoLevel, places: Floats) -> Floats:
        """The mean log of each item's squared distances from its nearest points."""
        distances = _squared_distances(_weighted(model, places), self.points) + _OF_SPREAD * self.spread
        return np.asarray(np.log(np.sort(distances).clip(_least(model, 1.0))) @ self.nearest)


def log_distance(model: TwoLevel, differences: Floats, variance: Floats) -> Floats:
    """The log of the weighted squared distance between items of this variance."""
    return np.asarray(np.log(differences**2 @ model.weights(variance) + _least(model, variance)))


def _least(model: TwoLevel, variance: Floats | float) -> float:
    return float(_LEAST_DISTANCE * (model.shares * model.weights(variance) * variance).sum())


def _weighted(model: TwoLevel, places: Floats) -> Floats:
    return places * np.sqrt(model.weights(1.0))


def _averaging(groups: Ints) -> Floats:
    """The matrix that takes the mean of each group's rows."""
    members = np.arange(groups.max() + 1)[:, None] == groups
    return np.asarray(members / members.sum(axis=1, keepdims=True))


def _squared_distances(first: Floats, second: Floats) -> Floats:
    return np.asarray((first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T)


def _pools(centres: Floats) -> Ints:
    """Each source's pool: the remotest source with its nearest ones, and so on inward. This is microaggregation."""
    distances = _squared_distances(centres, centres).round(8)  # Rounded, so that no unit can break a tie.
    np.fill_diagonal(distances, -1)  # A source comes before its equals.
    remotest_first = iter(np.argsort(-distances.sum(axis=1).round(6), stable=True).tolist())
    pools = np.zeros(len(centres), dtype=np.int64)
    for pool in range(1, len(centres) // POOLED):
        remotest = next(source for source in remotest_first if not pools[source])
        members = distances[remotest].argpartition(POOLED)[:POOLED]
        pools[members] = pool
        distances[:, members] = np.inf
    return pools
