"""The training items: checked, without copies, and in an order that the table's own order cannot change."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.measurements.items import Items, Measurements, centre_and_scale, varying_features

# A pair is scored by scorers that saw neither of its sources, so some sources must be left to learn from.
LEAST_SOURCES = 6
LEAST_REPLICATED = 3
_PATTERN_ROWS = 10  # Fewer numbers may count up by chance.
_BEYOND_CHANCE = 5  # times as many equal rows as rounding explains


def without_constants(given: Measurements) -> tuple[Measurements, list[str]]:
    """The table with the features that vary, and a note on each other. A column of ids among them is refused."""
    if not (used := varying_features(given.values)).any():
        raise InputError("Every feature is constant, so nothing tells one source from another.")
    for name, column in zip(compress(given.features, used), given.values.T[used], strict=True):
        if numbered := what_it_numbers(column, given.sources, given.items):
            raise InputError(f"The column {name!r} numbers the {numbered}, so it is no feature. Leave it out.")
    constant = compress(given.features, ~used)
    notes = [f"The feature {name!r} is constant in the training data, so it is left out." for name in constant]
    return replace(given, values=given.values[:, used], features=tuple(compress(given.features, used))), notes


def what_it_numbers(column: Floats, sources: Ints, items: Ints) -> str | None:
    """Whether a column numbers the "sources", "items" or "rows". It could pass for a feature that never fails."""
    if (column != column.round()).any():
        return None
    rows = pd.DataFrame({"value": column, "all": 0, "source": sources, "item": items})
    if rows["value"].nunique() == rows["source"].nunique() == len(rows.drop_duplicates(["value", "source"])) > 2:
        return "sources"
    of_items = rows.drop_duplicates(["value", "item"])
    levels = [("rows", rows, "all"), ("rows", rows, "source"), ("rows", rows, "item")]
    levels += [("items", of_items, "all"), ("items", of_items, "source")] if of_items["item"].is_unique else []
    for numbered, table, within in levels:
        groups = table.groupby(within)["value"].agg(["size", "nunique", "min", "max"]).query("size > 1")
        counts_up = (groups["nunique"] == groups["size"]) & (groups["max"] - groups["min"] + 1 == groups["size"])
        if groups["size"].sum() >= _PATTERN_ROWS and counts_up.mean() > 0.9:
            return numbered
    return None


def ordered_items(given: Measurements) -> tuple[Items, list[str]]:
    """The items, with their sources numbered in order from 0 up, and a note if rows were copies."""
    values = given.values[:, varying_features(given.values)]
    notes = []
    # Sources and rows are put in order of their distance from the centre, which no name, unit or sign can change.
    centre, scale = centre_and_scale(values)
    distances = (((values - centre) / scale) ** 2).sum(axis=1).round(8)
    of_source = (np.bincount(given.sources, distances) / np.bincount(given.sources)).round(8)
    sources = np.argsort(np.argsort(of_source, stable=True))[given.sources]
    order = np.lexsort([distances, sources])
    if (copied := _copies(values, sources, order)).any():
        notes.append(
            f"{copied.sum():,} of the {len(order):,} rows repeat another row of their source in every feature, which "
            "rounding does not explain. They are taken for copies, and count once."
        )
    return replace(given, sources=sources).as_items(order[~copied]), notes


def _copies(values: Floats, sources: Ints, order: Ints) -> Bools:
    """Which rows, in this order, repeat the one before. None does if coarse features could agree so often by chance."""
    neighbours = np.diff(sources[order], prepend=-1) == 0
    equal = np.diff(values[order], axis=0, prepend=np.nan) == 0
    copied = neighbours & equal.all(axis=1)
    # The rows that do differ show how often each feature agrees. A lone feature has no such witness.
    others = equal[neighbours & ~copied]
    chance = neighbours.sum() * np.prod((others.sum(axis=0) + 1) / (len(others) + 2))
    return np.asarray(copied & (values.shape[1] > 1 and copied.sum() > _BEYOND_CHANCE * chance))


def refuse_too_few(items: Items) -> None:
    if len(sizes := np.bincount(items.sources)) < LEAST_SOURCES:
        raise InputError(
            f"There are too few sources: {len(sizes)}, where at least {LEAST_SOURCES} are needed. Each pair of items "
            "must be scored by scorers that were learnt from other sources."
        )
    if (replicated := np.count_nonzero(sizes > 1)) < LEAST_REPLICATED:
        found = f"Too few sources have two items: {replicated}" if replicated else "No source has two items"
        raise InputError(
            f"{found}, and at least {LEAST_REPLICATED} must, to show how the items of one source differ. Rows with the "
            "same source and item are repeats of one item. If each row is an item of its own, name no items."
        )
