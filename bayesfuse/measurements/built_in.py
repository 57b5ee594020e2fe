"""The built-in scores of a pair of items."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.measurements.cohort import Cohort, log_distance
from bayesfuse.measurements.items import Freedom, Items, centre_and_scale, varying_features
from bayesfuse.measurements.ranks import Ranks
from bayesfuse.measurements.two_level import TwoLevel, tempered, within_sds, within_sources
from bayesfuse.numerics.threads import slices

SCORERS = ("two_level", "cohort", "cohort_ranks", "cosine", "robust_distance")  # the default ones
# All that there are: 1 for a score that rises with likeness, and −1 for one that falls.
DIRECTIONS = {
    "two_level": 1,
    "cohort": 1,
    "cohort_ranks": 1,
    "cosine": 1,
    "robust_distance": -1,
    "mahalanobis": -1,
    "two_level_ranks": 1,
}
_BLOCK_NUMBERS = 50_000  # of one side of the pairs that are scored at once, so that they stay in the processor's cache
_ALWAYS_COUNTED = 5
_LEAST_USUAL = 0.002  # of a feature's sd


class Space(NamedTuple):
    """A two-level model of the features or of their ranks, and its cohort. A file of format 3 has no cohort."""

    model: TwoLevel
    cohort: Cohort | None


class BuiltIn(NamedTuple):
    """The `used` features are standardised by `centre` and `scale`. All the other fields are in those units.

    `within` is each feature's sd within a source, and `usual` its usual difference there. `counts` has the fewest and
    the most measurements of a training item.
    """

    used: Bools
    centre: Floats
    scale: Floats
    within: Floats
    usual: Floats
    counts: Ints
    ranks: Ranks
    plain: Space
    ranked: Space

    @classmethod
    def learnt_from(cls, items: Items, freedom: Freedom) -> "BuiltIn":
        if not 1 < len(np.unique(items.sources)) < len(items) or not (used := varying_features(items.means)).any():
            raise InputError("Too few sources are left to learn the scorers from.")
        centre, scale = centre_and_scale(items.means[:, used])
        means = _standardised(items.means[:, used], centre, scale)
        residuals = within_sources(means, items.sources)[0]
        within = within_sds(tempered(residuals))
        repeats = None
        if len(items.values) > len(items):
            deviations = (items.values - items.means.repeat(items.counts, axis=0))[:, used]
            unbiased = np.sqrt(len(items.values) / (len(items.values) - len(items)))
            repeats = deviations / scale / within * unbiased

        def space_of(values: Floats) -> Space:
            model = TwoLevel.learnt_from(values, items.counts, items.sources, repeats, freedom)
            return Space(model, Cohort.learnt_from(model, values, items.sources, freedom))

        ranks = Ranks.learnt_from(means, items.sources)
        usual = 2 * np.abs(residuals).mean(axis=0) + _LEAST_USUAL
        counts = np.array([items.counts.min(), items.counts.max()])
        return cls(used, centre, scale, within, usual, counts, ranks, space_of(means), space_of(ranks.of(means)))

    @property
    def most_counted(self) -> int:
        """Of an item's measurements. Some error is common to them all, so their mean does not improve for ever."""
        return max(int(self.counts[1]), _ALWAYS_COUNTED)

    def standardised(self, means: Floats) -> Floats:
        return _standardised(means[:, self.used], self.centre, self.scale)

    def scores(self, names: Sequence[str], means: Floats, counts: Ints, pairs: Ints) -> Floats:
        """(pairs, names), for the items at the places in `pairs`."""
        scoring = _Scoring(self, self.standardised(means))
        functions: list[Callable[[_Pairs], Floats]] = [getattr(scoring, name) for name in names]
        first_counts, second_counts = np.minimum(counts, self.most_counted)[pairs]
        kinds = first_counts * (self.most_counted + 1) + second_counts
        scores = np.empty((len(kinds), len(names)))
        for kind in np.unique(kinds):
            rows = np.flatnonzero(kinds == kind)
            for some in slices(len(rows), _BLOCK_NUMBERS // len(self.scale) + 1):
                first, second = pairs[:, rows[some]]
                block = _Pairs(first, second, first_counts[rows[0]], second_counts[rows[0]])
                for column, function in enumerate(functions):
                    scores[rows[some], column] = function(block)
        return scores

    def rarity(self, means: Floats) -> Floats:
        return self.plain.model.rarity(self.plain.model.place(self.standardised(means)))


class _Pairs(NamedTuple):
    """Places among some items. All the first items were measured equally often, and so were all the second."""

    first: Ints
    second: Ints
    first_count: int
    second_count: int

    def variances(self, model: TwoLevel) -> tuple[Floats, Floats]:
        return model.variance(self.first_count), model.variance(self.second_count)

    def mean_variance(self, model: TwoLevel) -> Floats:
        return np.add(*self.variances(model)) / 2

    def differences(self, values: Floats) -> Floats:
        return values[self.first] - values[self.second]


class _Placed:
    """Some items in one space."""

    def __init__(self, space: Space, values: Floats) -> None:
        self.model, self._cohort = space
        self.places = self.model.place(values)

    @cached_property
    def _remoteness(self) -> Floats:
        assert self._cohort is not None
        return self._cohort.remoteness(self.model, self.places)

    def against_cohort(self, pairs: _Pairs) -> Floats:
        """How much closer the items are to each other than to their nearest neighbours in the population, in logs."""
        apart = log_distance(self.model, pairs.differences(self.places), pairs.mean_variance(self.model))
        return (self._remoteness[pairs.first] + self._remoteness[pairs.second]) / 2 - apart


class _Scoring:
    """It has a method for each scorer, which scores pairs of these standardised items."""

    def __init__(self, learnt: BuiltIn, values: Floats) -> None:
        self._learnt = learnt
        self._values = values
        self._plain = _Placed(learnt.plain, values)
        self._ranked = _Placed(learnt.ranked, learnt.ranks.of(values))
        self._unit_vectors = values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-12)

    def two_level(self, pairs: _Pairs) -> Floats:
        model = self._plain.model
        return model.llr(self._plain.places[pairs.first], self._plain.places[pairs.second], *pairs.variances(model))

    def cohort(self, pairs: _Pairs) -> Floats:
        return self._plain.against_cohort(pairs)

    def cohort_ranks(self, pairs: _Pairs) -> Floats:
        return self._ranked.against_cohort(pairs)

    def cosine(self, pairs: _Pairs) -> Floats:
        return np.asarray(np.vecdot(self._unit_vectors[pairs.first], self._unit_vectors[pairs.second]))

    def robust_distance(self, pairs: _Pairs) -> Floats:
        """By a Cauchy density of each difference, under which one wild feature cannot outweigh all the others."""
        usual_squares = self._learnt.usual**2 * pairs.mean_variance(self._plain.model).mean()
        return np.asarray(np.log1p(pairs.differences(self._values) ** 2 / usual_squares).sum(axis=1))

    def mahalanobis(self, pairs: _Pairs) -> Floats:
        return np.sqrt(pairs.differences(self._plain.places) ** 2 @ (1 / pairs.mean_variance(self._plain.model)))

    def two_level_ranks(self, pairs: _Pairs) -> Floats:
        """Ranks are flat beyond the last knots, so items that overshoot the same end get their difference back."""
        model = self._ranked.model
        first, second = (self._learnt.ranks.overshoot(self._values[side]) for side in (pairs.first, pairs.second))
        apart = model.place(model.centre + (first * second > 0) * (first - second) / 2)
        places = self._ranked.places
        return model.llr(places[pairs.first] + apart, places[pairs.second] - apart, *pairs.variances(model))


def _standardised(values: Floats, centre: Floats, scale: Floats) -> Floats:
    """Rounded, so that values which tie in one unit tie in every other. Clipped, so that their squares are finite."""
    return np.ascontiguousarray(((values - centre) / scale).clip(-1e50, 1e50).round(10))
