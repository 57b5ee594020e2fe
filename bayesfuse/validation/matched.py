"""Held-out pairs of items with other numbers of measurements, so that a case can quote the rates of cases like it."""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.casework.tails import HeldOut, Tail
from bayesfuse.logs import LN10
from bayesfuse.measurements.population import Paired
from bayesfuse.metrics import Tally
from bayesfuse.progress import tracked
from bayesfuse.trials.record import some_of_each_class

# From some trials, new items' means and counts, and (2, trials) places among those, to the trials' natural-log values.
type Valuer = Callable[[Ints, Floats, Ints, Ints], Floats]

_MOST_MEASUREMENTS = 5
_MOST_PAIRS = 1500  # of each class
_LEAST_SOURCES = 10  # that give an H1 pair


def matched_pairs(paired: Paired, value: Valuer) -> list[HeldOut]:
    """For each two numbers of measurements that enough of these sources can give, and that not all pairs have."""
    items = paired.items
    sources = items.sources[paired.pairs]
    is_h1 = sources[0] == sources[1]
    found = []
    regrouped = list(_regrouped(paired))
    for counts, trials, rows in tracked(regrouped, "Valuing other numbers of measurements", len(regrouped)):
        means = np.vstack([items.values[own].mean(axis=1) for own in rows])
        places = np.arange(len(means)).reshape(2, -1)
        llr = value(trials, means, np.repeat(counts, len(trials)), places)
        tally = Tally.of(is_h1[trials], llr)
        tails = [Tail.of("H1", llr[is_h1[trials]] / LN10), Tail.of("H2", llr[~is_h1[trials]] / LN10)]
        found.append(HeldOut((int(tally.counts[0]), int(tally.counts[1])), tally.cllr(), tails, counts, matched=True))
    return found


def _regrouped(paired: Paired) -> Iterator[tuple[tuple[int, int], Ints, list[Ints]]]:
    """The two numbers, the trials that can give them, and for each side the (trials, number) rows to average.

    An item with repeats gives some of those. If no item has repeats, a case's measurements are taken to vary as a
    source's items do. Then an item is joined by the next ones of its source, and the two sides never share a row.
    """
    items, pairs, _ = paired
    sources = items.sources[pairs]
    is_h1 = sources[0] == sources[1]
    has_repeats = len(items.values) > len(items)
    sizes = items.counts[pairs] if has_repeats else np.bincount(items.sources)[sources]
    starts = items.starts[pairs] if has_repeats else np.searchsorted(items.sources, sources)
    is_shared = starts[0] == starts[1]
    for counts in combinations_with_replacement(range(1, _MOST_MEASUREMENTS + 1), 2):
        first, second = counts
        offsets = items.starts[pairs] - starts
        offsets[1, is_shared] = offsets[0, is_shared] + first
        possible = np.flatnonzero((sizes[0] >= first) & (sizes[1] >= second + first * is_shared))
        distinct = possible[np.unique((starts + offsets)[:, possible], axis=1, return_index=True)[1]]
        h1, h2 = (distinct[some] for some in some_of_each_class(is_h1[distinct], _MOST_PAIRS))
        if len(np.unique(sources[0, h1])) >= _LEAST_SOURCES and len(h2) and set(counts) | set(items.counts) != {first}:
            trials = np.concatenate([h1, h2])
            sides = zip(*(each[:, trials, None] for each in (starts, offsets, sizes)), counts, strict=True)
            yield counts, trials, [start + (offset + np.arange(count)) % size for start, offset, size, count in sides]
