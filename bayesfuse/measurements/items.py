"""Measurements, grouped into the items that they were taken from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.trials.context import categories
from bayesfuse.trials.record import RowNamer, rows_from_zero


@dataclass(frozen=True, eq=False)
class Items:
    """`values` is (measurements, features), with each item's rows together, and `counts` has the number of each's rows.

    `sources` numbers each item's source. `rows` has the row of the user's table in which each item first stands.
    """

    values: Floats
    counts: Ints
    sources: Ints
    rows: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def means(self) -> Floats:
        """(items, features)."""
        if len(self.values) == len(self):
            return self.values
        return np.add.reduceat(self.values, self.counts.cumsum() - self.counts) / self.counts[:, None]

    def take(self, kept: Bools) -> "Items":
        return Items(self.values[kept.repeat(self.counts)], self.counts[kept], self.sources[kept], self.rows[kept])


@dataclass(frozen=True, eq=False)
class Measurements:
    """A table as the user gave it: finite `values`, and a number for each row's item and for its source.

    `ids` has the user's own names for those, if any, and `id_columns` their headings. `named` says whether the user
    named the features.
    """

    values: Floats
    features: tuple[str, ...]
    items: Ints
    sources: Ints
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
        names = tuple(features or (f"feature{number}" for number in range(1, values.shape[1] + 1)))
        if len(set(names)) < len(names):
            raise InputError(f"Each feature needs a name of its own, but the names are {list(names)}.")
        if (absent := ~np.isfinite(values)).any():
            column = int(absent.any(axis=0).argmax())
            raise InputError(
                f"The feature {names[column]!r} is missing or infinite in {where(np.flatnonzero(absent[:, column]))}"
                f" ({absent.sum():,} in all features). Every measurement needs every feature: fill in the values, or "
                "leave out those rows or that feature."
            )
        given = {"source": sources, "item": items}
        ids = {role: _ids(each, role, len(values), where) for role, each in given.items() if each is not None}
        codes = {role: each.codes.astype(np.int64) for role, each in ids.items()}
        of_source = codes.get("source", np.zeros(len(values), np.int64))
        of_item = of_source * len(values) + codes.get("item", np.arange(len(values)))
        headings = {role: name for role, each in given.items() if isinstance(name := getattr(each, "name", None), str)}
        return cls(values, names, of_item, of_source, pd.DataFrame(ids), headings, bool(features), where)

    def as_items(self, order: Ints | None = None) -> Items:
        """In the order in which they first stand among the rows, or among these rows in this `order`."""
        order = np.arange(len(self.values)) if order is None else order
        _, first, which, counts = np.unique(
            self.items[order], return_index=True, return_inverse=True, return_counts=True
        )
        grouped = order[np.argsort(first[which], stable=True)]
        starts = np.sort(first)
        return Items(self.values[grouped], counts[first.argsort()], self.sources[order[starts]], order[starts])


def varying_features(values: Floats) -> Bools:
    """The features that differ by more than the rounding of an average."""
    return np.asarray(np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0))


def centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and sd. They are taken in units of its largest value, whose square cannot overflow."""
    unit = np.abs(values).max(axis=0)
    return (values / unit).mean(axis=0) * unit, (values / unit).std(axis=0) * unit


def _ids(given: ArrayLike, role: str, rows: int, where: RowNamer) -> pd.Categorical:
    if np.shape(given) != (rows,):
        raise InputError(f"Give one {role} for each of the {rows:,} rows, not a shape of {np.shape(given)}.")
    if (ids := categories(given)).isna().any():
        raise InputError(f"The {role} is missing in {where(np.flatnonzero(ids.isna()))}. Every row needs one.")
    return ids
