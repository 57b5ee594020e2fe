"""What a model keeps of its training measurements, and how it turns new items into cases."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.measurements.items import Items, Measurements
from bayesfuse.measurements.pairs import make_pairs
from bayesfuse.measurements.scorers import Scorer, Scorers, cross_fitted
from bayesfuse.measurements.training import ordered_items, refuse_too_few, without_constants
from bayesfuse.text import counted, first_few, only_if
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.record import Cases, Scoring, Trials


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
    training file. A model that is saved without its trials has no `training`.
    """

    columns: tuple[str, ...]
    features: tuple[str, ...]
    named: bool
    scorers: Scorers
    size: tuple[int, int, int]
    notes: tuple[str, ...]
    id_columns: Mapping[str, str]
    training: Paired | None

    @classmethod
    def learnt_from(cls, given: Measurements, chosen: Mapping[str, Scorer]) -> tuple["Population", Trials]:
        """With the trials that its items make."""
        table, constant = without_constants(given)
        items, copies = ordered_items(table)
        refuse_too_few(items)
        training = Paired(items, make_pairs(items.sources), given)
        learnt, scores = cross_fitted(items, training.pairs, chosen, np.ones(len(items), dtype=bool))
        size = int(items.sources[-1]) + 1, len(items), len(items.values)
        population = cls(
            given.features, table.features, given.named, learnt, size, (*constant, *copies), given.id_columns, training
        )
        return population, training.trials(scores, tuple(chosen))

    def compare(self, questioned: Items, known: Items, *, all_pairs: bool = False) -> tuple[Cases, Ints]:
        """The cases, and the (2, cases) places of their questioned and known items."""
        counts = len(questioned), len(known)
        if all_pairs or 1 in counts:
            check_size(counts[0] * counts[1], len(self.scorers.chosen), "The comparisons")
            places = np.indices(counts).reshape(2, -1)
        elif counts[0] == counts[1]:
            places = np.tile(np.arange(counts[0]), (2, 1))
        else:
            raise InputError(
                f"There are {counts[0]:,} questioned and {counts[1]:,} known items. Give equally many to compare them "
                f"in pairs, one to compare it with many, or {option('all_pairs', True)} to compare each with each."
            )
        means = np.vstack([questioned.means, known.means])
        repeats = np.hstack([questioned.counts, known.counts])
        pairs = places + np.array([[0], [counts[0]]])
        outside = self.scorers.outside(means)
        items_outside = outside[pairs].sum(axis=0)
        notes = self._notes(means, repeats, outside)[pairs]
        # The same whichever item is the questioned one.
        first, second = np.minimum(*notes), np.maximum(*notes)
        said = np.where((first == second) | (first == ""), second, first + "; " + second)
        said[items_outside == 2] += "; both items lie outside it, so the value cannot support H1"
        return Cases(self.scorers.scores(means, repeats, pairs), items_outside=items_outside, notes=said), places

    @property
    def scoring(self) -> Scoring:
        """What a model of its pairs' scores must know of it."""
        checksum = _checksum(self.training.items, self.features) if self.training and not self.scorers.own else None
        return Scoring(str(self), self.features, self.notes, checksum)

    def _notes(self, means: Floats, repeats: Ints, outside: Bools) -> NDArray[np.object_]:
        """For each item, how it is unlike the training items."""
        fewest, most = self.scorers.built_in.counts
        cap = self.scorers.built_in.most_counted
        notes = np.full(len(means), "", dtype=object)
        notes[repeats < fewest] = f"an item has fewer measurements than any training item ({fewest})"
        notes[repeats > most] = (
            f"an item has more measurements than any training item ({most})"
            if most > 1
            else "an item's measurements are taken to vary as the training rows of one source do"
        )
        notes[repeats > cap] += f", and count as {cap}" if most == 1 else f", which count as {cap}"
        for row, beyond in zip(np.flatnonzero(outside), self.scorers.built_in.beyond(means[outside]), strict=True):
            names = compress(compress(self.features, self.scorers.built_in.used), beyond)
            shown = first_few(names, 3) or "its features taken together"
            notes[row] = "; ".join(filter(None, [notes[row], f"an item is outside the population's range in {shown}"]))
        return notes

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
