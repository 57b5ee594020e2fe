"""What a model keeps of its training measurements."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.measurements.guards import Guards
from bayesfuse.measurements.items import Items, Measurements
from bayesfuse.measurements.pairs import make_pairs
from bayesfuse.measurements.scorers import Scorer, Scorers, cross_fitted
from bayesfuse.measurements.training import ordered_items, refuse_too_few, usable_rows, without_constants
from bayesfuse.text import counted, only_if
from bayesfuse.trials.record import Scoring, Trials


class Paired(NamedTuple):
    """Items of known sources, and the (2, n) `pairs` of them that are trials. `table` is None once they are saved."""

    items: Items
    pairs: Ints
    table: Measurements | None = None

    def trials(self, scores: Floats, systems: tuple[str, ...]) -> Trials:
        sources = np.ascontiguousarray(self.items.sources[self.pairs].T)
        return Trials(scores, sources[:, 0] == sources[:, 1], systems, sources)


@dataclass(frozen=True, eq=False)
class Population:
    """`features` are those of the training table's `columns` that vary. `named` says whether the user named them.

    `size` counts the sources, items and measurements. `id_columns` has the headings of the sources and items in the
    training file, and `left_out` those of the columns that the user left out. `keep_outliers` is the option that the
    model was fitted with. A model that is saved without its trials has no `training`.
    """

    columns: tuple[str, ...]
    features: tuple[str, ...]
    named: bool
    scorers: Scorers
    guards: Guards
    size: tuple[int, int, int]
    notes: tuple[str, ...]
    id_columns: Mapping[str, str]
    training: Paired | None
    left_out: tuple[str, ...]
    keep_outliers: bool

    @classmethod
    def learnt_from(
        cls, given: Measurements, chosen: Mapping[str, Scorer], left_out: tuple[str, ...], *, keep_outliers: bool
    ) -> tuple["Population", Trials]:
        """With the trials that its items make."""
        table, gaps = usable_rows(given, given.values, keep_outliers=keep_outliers)
        table, constant = without_constants(table)
        items, copies = ordered_items(table)
        refuse_too_few(items)
        training = Paired(items, make_pairs(items.sources), given)
        scorers, guards, scores = cross_fitted(items, training.pairs, chosen, np.ones(len(items), dtype=bool))
        population = cls(
            columns=given.features,
            features=table.features,
            named=given.named,
            scorers=scorers,
            guards=guards,
            size=(int(items.sources[-1]) + 1, len(items), len(items.values)),
            notes=(*gaps, *constant, *copies),
            id_columns=given.id_columns,
            training=training,
            left_out=left_out,
            keep_outliers=keep_outliers,
        )
        return population, training.trials(scores, tuple(chosen))

    @property
    def can_lack_features(self) -> bool:
        """Whether `of_features` works. A user's own scorer may count on every feature's place."""
        return self.training is not None and not self.scorers.own

    def of_features(self, kept: Bools) -> tuple["Population", Trials]:
        """As if the training table had had only these."""
        assert self.training is not None
        items = self.training.items
        of_row = items.of_measurements
        table = Measurements.of(items.values[:, kept], None, items.sources[of_row], of_row)
        return self.learnt_from(table, self.scorers.chosen, (), keep_outliers=True)

    @property
    def measurements(self) -> Floats | None:
        return self.training.items.values if self.training else None

    @property
    def not_compared(self) -> list[str]:
        """The columns that the user left out, and the constant ones."""
        return [*self.left_out, *sorted(set(self.columns) - set(self.features))]

    @property
    def usual(self) -> Floats:
        """As in `ItemValues`. It is NaN for a feature in which the items' means do not vary."""
        learnt = self.scorers.built_in
        usual = np.full((3, len(self.features)), np.nan)
        usual[:, learnt.used] = learnt.within * learnt.scale, learnt.centre, learnt.scale
        return usual

    @property
    def scoring(self) -> Scoring:
        """What a model of its pairs' scores must know of it."""
        checksum = _checksum(self.training.items, self.features) if self.training and not self.scorers.own else None
        fewest, most = self.scorers.built_in.counts.tolist()
        return Scoring(str(self), self.features, self.notes, checksum, (fewest, most))

    def __str__(self) -> str:
        sources, items, rows = self.size
        repeats = only_if(rows > items, f"{rows:,} measurements of ")
        return f"{counted(len(self.features), 'feature')}, in {repeats}{items:,} items of {sources:,} sources"


def _checksum(items: Items, features: tuple[str, ...]) -> int:
    """Of the training measurements, whatever the order of their rows and columns. A float holds it exactly."""
    digest = hashlib.sha256(repr(sorted(features)).encode())
    for array in (items.values[:, np.argsort(features)] + 0.0, items.counts, items.sources):
        digest.update(array.astype("<f8").tobytes())
    return int.from_bytes(digest.digest()[:6])
