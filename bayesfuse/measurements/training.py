"""The training items: checked, without copies, and in an order that the table's own order cannot change."""

from dataclasses import replace
from itertools import compress

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.measurements.gaps import refuse_failure_codes, with_least, without_gaps
from bayesfuse.measurements.items import Items, Measurements, centre_and_scale, varying_features
from bayesfuse.measurements.numbering import numbering_columns
from bayesfuse.text import listing

# A pair is scored by scorers that saw neither of its sources, so some sources must be left to learn from.
LEAST_SOURCES = 6
LEAST_REPLICATED = 3
_BEYOND_CHANCE = 5  # times as many equal rows as rounding explains


def usable_rows(given: Measurements, training: Floats | None, *, keep_outliers: bool) -> tuple[Measurements, list[str]]:
    """Of a training or test set, with a number in every cell; and notes. `training` has the training set's values."""
    table, below = with_least(given, training)
    table, left_out = without_gaps(table)
    if not keep_outliers:
        refuse_failure_codes(table)
    return table, below + left_out


def without_constants(given: Measurements) -> tuple[Measurements, list[str]]:
    """The table with the features that vary, and a note on the others. A column of ids among them is refused."""
    if not (used := varying_features(given.values)).any():
        raise InputError("Every feature is constant, so nothing tells one source from another.")
    table = replace(given, values=given.values[:, used], features=tuple(compress(given.features, used)))
    for column, numbered in numbering_columns(table.values, table.sources, table.items).items():
        name = table.features[column]
        raise InputError(f"The column {name!r} numbers the {numbered}, so it is no feature. Leave it out.")
    if used.all():
        return table, []
    constant = listing(compress(given.features, ~used), 5)
    return table, [f"A feature that is constant in the training data is left out: {constant}."]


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
