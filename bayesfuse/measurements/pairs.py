"""The pairs of training items that serve as trials."""

import numpy as np

from bayesfuse.arrays import Ints

MOST_H1 = 10_000
MOST_H2 = 20_000
_MOST_OVER_MEDIAN = 3  # A source's H1 pairs grow with the square of its items, and one source must not drown the rest.
_LEAST_H2_EACH = 5  # for each source, however many there are


def make_pairs(sources: Ints) -> Ints:
    """(2, pairs): places among the items, whose `sources` are in order from 0 up. The H1 pairs come first.

    They are all the pairs there are, or else a sample that is even over the sources. Its seed is fixed, so that a
    model's `random_state` moves its values only within their stated error.
    """
    sizes = np.bincount(sources)
    rng = np.random.default_rng(0)
    return np.hstack([_within(sizes, rng), _between(sources, sizes, rng)])


def _within(sizes: Ints, rng: np.random.Generator) -> Ints:
    counts = sizes * (sizes - 1) // 2
    quota = min(-(-MOST_H1 // int(np.count_nonzero(counts))), int(_MOST_OVER_MEDIAN * np.median(counts[counts > 0])))
    pairs = []
    for start, size, count in zip(sizes.cumsum() - sizes, sizes, counts, strict=True):
        pairs.append(start + _round_a_ring(size, min(count, quota), rng))
    return np.hstack(pairs)


def _between(sources: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    wanted = max(MOST_H2, _LEAST_H2_EACH * len(sizes))
    ends = sizes.cumsum()
    later = len(sources) - ends[sources]  # For each item, those of the sources after its own.
    if later.sum() <= wanted and sizes.max() <= _MOST_OVER_MEDIAN * np.median(sizes):
        first = np.arange(len(sources)).repeat(later)
        return np.stack([first, ends[sources[first]] + np.arange(len(first)) - (later.cumsum() - later)[first]])
    meetings = _round_a_ring(len(sizes), min(wanted, len(sizes) * (len(sizes) - 1) // 2), rng)
    sides = np.tile(meetings, int(min(wanted // meetings.shape[1], np.median(sizes) ** 2)))
    return np.unique(np.sort(ends[sides] - 1 - rng.integers(sizes[sides]), axis=0), axis=1)


def _round_a_ring(size: int, count: int, rng: np.random.Generator) -> Ints:
    """(2, count): distinct pairs of `size` things that stand in a ring. Each meets its neighbour, then the next one."""
    steps, places = np.divmod(np.arange(count), size)
    return np.asarray(rng.permutation(size)[np.stack([places, (places + steps + 1) % size])])
