"""Columns of whole numbers that only number things. One could pass for a feature that never fails."""

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints

_PATTERN_ROWS = 10  # Fewer numbers may count up by chance.
_MOST_GROUPS = 0.9


def numbering_columns(values: Floats, sources: Ints, items: Ints) -> dict[int, str]:
    """From the place of each such column to what it numbers: the "sources", the "rows" or the "items"."""
    places = np.flatnonzero((values == values.round()).all(axis=0))
    whole = values[:, places]
    of_sources = np.sort(whole[np.unique(sources, return_index=True)[1]], axis=0)
    tells_sources = (np.diff(of_sources, axis=0) > 0).all(axis=0) & (len(of_sources) > 2)
    of_items = np.unique(items, return_index=True)[1]
    together = np.zeros_like(sources)
    items_count_up = [_counts_up(whole[of_items], groups[of_items]) for groups in (together, sources)]
    found = {
        "items": never_differs(whole, items) & np.any(items_count_up, axis=0),
        "rows": np.any([_counts_up(whole, groups) for groups in (together, sources, items)], axis=0),
        "sources": never_differs(whole, sources) & tells_sources,
    }
    return dict(sorted({int(place): what for what, flags in found.items() for place in places[flags]}.items()))


def never_differs(values: Floats | Ints, groups: Ints) -> Bools:
    """Which columns have one value in each group."""
    _, first, which = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray((values == values[first[which]]).all(axis=0))


def _counts_up(values: Floats, groups: Ints) -> Bools:
    """Which columns have consecutive numbers, in any order, in nearly all groups of several rows."""
    order = np.argsort(groups)
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    if sizes[sizes > 1].sum() < _PATTERN_ROWS:
        return np.zeros(values.shape[1], dtype=bool)
    steps = values[order] - np.minimum.reduceat(values[order], starts).repeat(sizes, axis=0)
    # Each group keeps to its own places, so one sort orders them all.
    places = np.minimum(steps, sizes.repeat(sizes)[:, None] - 0.5) + starts.repeat(sizes)[:, None]
    in_place = np.sort(places, axis=0) == np.arange(len(values))[:, None]
    return np.asarray(np.logical_and.reduceat(in_place, starts)[sizes > 1].mean(axis=0) > _MOST_GROUPS)
