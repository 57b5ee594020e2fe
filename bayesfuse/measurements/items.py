"""Measurements, grouped into the items that they were taken from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.trials.context import categories, respelled
from bayesfuse.trials.limits import check_features
from bayesfuse.trials.record import RowNamer, rows_from_zero

POOLED = 3  # What a shared model holds of the measurements is a mean over at least so many sources.


class Freedom(NamedTuple):
    """The degrees of freedom `within` sources and `between` them, which set how far covariances are shrunk."""

    within: int
    between: int


@dataclass(frozen=True, eq=False)
class Items:
    """`values` is (measurements, features), with each item's rows together, and `counts` has the number of each's rows.

    `sources` numbers each item's source. `rows` has each measurement's row in the user's table. Only the items of a
    case may have gaps, which are NaN.
    """

    values: Floats
    counts: Ints
    sources: Ints
    rows: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def starts(self) -> Ints:
        """The place of each item's first measurement."""
        return self.counts.cumsum() - self.counts

    @property
    def of_measurements(self) -> Ints:
        """The place of each measurement's item."""
        return np.arange(len(self)).repeat(self.counts)

    @property
    def first_rows(self) -> Ints:
        return self.rows[self.starts]

    @cached_property
    def means(self) -> Floats:
        """(items, features), each over the measurements that have the feature."""
        if len(self.values) == len(self):
            return self.values
        with np.errstate(invalid="ignore"):
            return np.add.reduceat(np.nan_to_num(self.values), self.starts) / self._measured

    @cached_property
    def least_counts(self) -> Ints:
        """How often each item was measured in the least measured of the features that it has."""
        return np.where(self._measured, self._measured, self.counts[:, None]).min(axis=1)

    @cached_property
    def _measured(self) -> Ints:
        return np.add.reduceat(~np.isnan(self.values), self.starts, dtype=np.int64)

    @property
    def freedom(self) -> Freedom:
        sources = len(np.unique(self.sources))
        return Freedom(len(self) - sources, sources)

    def take(self, kept: Bools) -> "Items":
        own = kept.repeat(self.counts)
        return Items(self.values[own], self.counts[kept], self.sources[kept], self.rows[own])

    def followed_by(self, other: "Items") -> "Items":
        return Items(*(np.concatenate([getattr(self, each.name), getattr(other, each.name)]) for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Measurements:
    """A table's `values`, with a number for each row's item and source, and its place among the `rows` as given.

    A gap is NaN, and a value below an unstated limit of detection is −∞. `ids` has the user's own names for the items
    and sources of the rows as given, and `id_columns` their headings. `named` says whether the user named the features.
    """

    values: Floats
    features: tuple[str, ...]
    items: Ints
    sources: Ints
    rows: Ints
    ids: pd.DataFrame
    id_columns: Mapping[str, str]
    named: bool
    where: RowNamer

    @classmethod
    def of(
        cls,
        values: Floats,
        features: Sequence[str] | None,
        sources: ArrayLike | None = None,
        items: ArrayLike | None = None,
        where: RowNamer = rows_from_zero,
    ) -> "Measurements":
        """Without `items`, each row is an item. Their ids need only differ within a source."""
        if not values.size:
            raise InputError(f"There are no measurements: the table has the shape {values.shape}.")
        check_features(*values.shape)
        names = tuple(features or (f"feature{number}" for number in range(1, values.shape[1] + 1)))
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"Each feature needs a name of its own, but several are named {repeated[0]!r}.")
        rows, columns = np.nonzero(values == np.inf)
        if len(rows):
            raise InputError(f"The feature {names[columns[0]]!r} is infinite in {where(rows[:1])}. Correct it.")
        given = {"source": sources, "item": items}
        ids = {role: _ids(each, role, len(values), where) for role, each in given.items() if each is not None}
        codes = {role: each.codes.astype(np.int64) for role, each in ids.items()}
        places = np.arange(len(values))
        of_source = codes.get("source", np.zeros_like(places))
        of_item = of_source * len(values) + codes.get("item", places)
        headings = {role: name for role, each in given.items() if isinstance(name := getattr(each, "name", None), str)}
        return cls(values, names, of_item, of_source, places, pd.DataFrame(ids), headings, bool(features), where)

    def take(self, kept: Bools) -> "Measurements":
        sources = np.unique(self.sources[kept], return_inverse=True)[1]
        return replace(self, values=self.values[kept], items=self.items[kept], sources=sources, rows=self.rows[kept])

    def names_of(self, items: Items) -> list[str]:
        """As the user named these items, with their sources if those differ; or else their numbers, from 1."""
        if "item" not in self.ids:
            return list(map(str, range(1, len(items) + 1)))
        ids = self.ids.iloc[items.first_rows].astype("str")
        return list(ids["source"] + ", " + ids["item"] if items.sources.any() else ids["item"])

    def as_items(self, order: Ints | None = None) -> Items:
        """In the order in which they first stand among the rows, or among these rows in this `order`."""
        order = np.arange(len(self.values)) if order is None else order
        _, first, which, counts = np.unique(
            self.items[order], return_index=True, return_inverse=True, return_counts=True
        )
        grouped = order[np.argsort(first[which], stable=True)]
        sources = self.sources[order[np.sort(first)]]
        return Items(self.values[grouped], counts[first.argsort()], sources, self.rows[grouped])


def varying_features(values: Floats) -> Bools:
    """The features that differ by more than the rounding of an average."""
    return np.asarray(np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0))


def centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and sd. They are taken in units of its largest value, whose square cannot overflow."""
    unit = np.abs(values).max(axis=0).clip(np.finfo(float).tiny)
    return (values / unit).mean(axis=0) * unit, (values / unit).std(axis=0) * unit


def _ids(given: ArrayLike, role: str, rows: int, where: RowNamer) -> pd.Categorical:
    if np.shape(given) != (rows,):
        raise InputError(f"Give one {role} for each of the {rows:,} rows, not a shape of {np.shape(given)}.")
    if (ids := categories(given)).isna().any():
        raise InputError(f"The {role} is missing in {where(np.flatnonzero(ids.isna()))}. Every row needs one.")
    return respelled(ids)
