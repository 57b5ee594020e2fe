"""From pairs of items to the cases of a model, whatever features they lack; and whether an item's rows agree."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError, by_interface, option
from bayesfuse.measurements.items import Items
from bayesfuse.measurements.notes import item_facts
from bayesfuse.measurements.population import Population
from bayesfuse.measurements.scorers import Scorers
from bayesfuse.model import Model
from bayesfuse.model.patterns import group_rows
from bayesfuse.text import listing
from bayesfuse.trials.limits import MAX_PATTERNS_OF_FEATURES, check_limit
from bayesfuse.trials.record import Cases, RowNamer

# A row is a stray if the Bayes factor of it and most others of its item is below 1 over this number times their count.
_ODDS_FOR_EACH_ROW = 10
_STRAY_EXCESS = 1.5  # It is one too if it differs from most of them by so many times what makes two items unlike.
_MOST_PARTNERS = 9


@dataclass(frozen=True, eq=False)
class Comparer:
    """A `model` of the scores of this `population`. It keeps the models of fewer features that cases have needed."""

    model: Model
    population: Population
    _of_fewer: dict[bytes, tuple[Scorers, Model]] = field(default_factory=dict)

    def cases(self, items: Items, pairs: Ints, *, keep_outliers: bool) -> Cases:
        """Of the items at the (2, m) places in `pairs`. A far value is not compared, unless outliers are kept."""
        population = self.population
        can_refit = population.can_lack_features
        far = population.guards.far(items.means) & (not keep_outliers)
        scores = np.full((pairs.shape[1], len(self.model.systems)), np.nan)
        stand_ins = np.full(len(scores), None)
        counts = items.least_counts
        for absent, rows in _by_pattern(np.isnan(items.means) | far, pairs):
            if not absent.any():
                scores[rows] = population.scorers.scores(items.means, counts, pairs[:, rows])
            elif can_refit and not absent.all():
                scorers, stand_ins[rows] = self._fitted_to(population, ~absent)
                scores[rows] = scorers.scores(items.means[:, ~absent], counts, pairs[:, rows])
            elif not can_refit and (lacking := np.isnan(items.means).any(axis=0)).any():
                raise InputError(
                    f"An item lacks {listing(compress(population.features, lacking), 5)}. A model of its other "
                    "features needs the training measurements, and only built-in scorers. Fit one without it."
                )
        facts = item_facts(population, items, far, pairs)
        return Cases(scores, items=replace(facts, stand_ins=stand_ins if self._of_fewer else None))

    def strays(self, items: Items) -> Ints:
        """The user's rows that the model would put in another source than most other rows of their item.

        The more rows an item has, the more chances it has of an odd one, so the stronger the evidence must be.
        """
        sizes = items.counts.repeat(items.counts)
        partners = np.minimum(sizes - 1, _MOST_PARTNERS)
        if not partners.any():
            return items.rows[:0]
        own = np.arange(len(sizes)).repeat(partners)
        starts = items.starts.repeat(items.counts)[own]
        turns = np.arange(len(own)) - (partners.cumsum() - partners)[own]
        others = starts + (own - starts + 1 + turns * (sizes[own] - 1) // partners[own]) % sizes[own]
        pairs, which = np.unique(np.sort([own, others], axis=0), axis=1, return_inverse=True)
        singles = Items(items.values, np.ones_like(sizes), np.zeros_like(sizes), items.rows)
        cases = self.cases(singles, pairs, keep_outliers=True)
        assert cases.items is not None
        found = {"llr": self.model.value(cases).llr, "excess": cases.items.excess}
        typical = pd.DataFrame(found).iloc[which.ravel()].groupby(own).median()
        places = typical.index.to_numpy()
        is_stray = (typical.llr < -np.log(_ODDS_FOR_EACH_ROW * sizes[places])) | (typical.excess > _STRAY_EXCESS)
        return np.asarray(np.sort(items.rows[places[is_stray]]))

    def strays_note(self, items: Items, where: RowNamer) -> list[str]:
        """On the items of a training or test set: a sentence, or none."""
        return [strays_message(where(rows), averaged=True)] if len(rows := self.strays(items)) else []

    def _fitted_to(self, population: Population, features: Bools) -> tuple[Scorers, Model]:
        if (key := features.tobytes()) not in self._of_fewer:
            fewer, trials = population.of_features(features)
            self._of_fewer[key] = fewer.scorers, replace(self.model.refit(trials), scoring=self.model.scoring)
        return self._of_fewer[key]


def strays_message(rows: str, *, averaged: bool) -> str:
    found = f"The model would put some rows in another source than the other rows of their item ({rows})."
    if averaged:
        return f"{found} They are averaged all the same. Check that each item's rows are measurements of that one item."
    ids = by_interface(python="questioned_items= or known_items=", command="--item COLUMN")
    return (
        f"{found} Their mean would describe none of them. If they are separate items, give each its own id, with "
        f"{ids}. Delete any row that is no measurement, such as a mean or an sd, and declare any failure code with "
        f"{option('missing')}. To average them all the same, give {option('keep_outliers', True)}."
    )


def _by_pattern(absent: Bools, pairs: Ints) -> Iterator[tuple[Bools, Ints | slice]]:
    """Each set of features that some pairs cannot compare, with their places. `absent` is (items, features)."""
    some = absent.any(axis=0)
    groups = group_rows(absent[:, some][pairs].any(axis=0))
    check_limit(len(groups), MAX_PATTERNS_OF_FEATURES, "patterns of missing features, each a model", "The cases")
    for flags, rows in groups:
        pattern = some.copy()
        pattern[some] = flags
        yield pattern, rows
