"""Rows that are one trial: copies, as oversampling or joining a file twice makes them, and a pair in both orders.

Counted as independent trials, they would make every value too strong. But discrete and rounded scores tie honestly,
so equal rows are copies only where the scores are too fine for chance to explain them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import option
from bayesfuse.trials.record import Trials, rows_from_zero
from bayesfuse.trials.scores import column_range, finite_ends

_LEAST_COPIES, _LEAST_SHARE = 4, 0.01  # of a class's rows. Fewer change next to nothing.
_NOISE = 1e-7  # of the spread. Smaller gaps come from floating point.
_MOST_CHANCE = 0.6  # of a tie, on fine scores
_FEW, _NEARLY_ALL = 0.15, 0.9  # shares of the distinct rows
_TIES_ACROSS = 3  # Copies are this many times as common as ties between the classes.
_PILOT = 5000  # rows of each class. A large set is searched only if these show copies.


@dataclass(frozen=True, eq=False)
class Copies:
    """`first` gives for each row the one that stands for it, which is itself unless it is a copy."""

    first: Ints

    @property
    def kept(self) -> Bools:
        return np.asarray(self.first == np.arange(len(self.first)))

    @property
    def places(self) -> Ints:
        """Each row's place among those that are kept."""
        return np.asarray(self.kept.cumsum()[self.first] - 1)

    def where(self, trials: Ints) -> str:
        """These of the kept trials, as the user's rows."""
        return rows_from_zero(np.flatnonzero(self.kept)[trials])

    def __str__(self) -> str:
        kept = int(self.kept.sum())
        return (
            f"{len(self.first) - kept:,} rows repeat the label and the very scores of another, more than chance "
            f"explains, so they were merged into it. {kept:,} trials are left. If they are separate trials, give each "
            f"an id of its own, in a column headed 'trial' or with {option('sources')}."
        )


def find_copies(trials: Trials, *ids: Ints | None) -> Copies | None:
    """Each of the `ids` numbers the trials, their sources or their samples, as (n, 1) or (n, 2).

    Rows that differ in any of them are distinct.
    """
    names = [each for each in ids if each is not None]
    if len(trials.is_h1) > 4 * _PILOT:
        some = _middle_rows(trials)
        if _copies(trials.take(some), [each[some] for each in names]) is None:
            return None
    return _copies(trials, names)


def _middle_rows(trials: Trials) -> Ints:
    """Those whose first score is near the median of either class. They keep their copies and their neighbours."""
    scores, near = trials.scores[:, 0], np.zeros(len(trials.is_h1), dtype=bool)
    scores = np.where(np.isnan(scores), np.inf, scores)
    for own in (scores[trials.is_h1], scores[~trials.is_h1]):
        ranks = np.clip([(len(own) - _PILOT) // 2, (len(own) + _PILOT) // 2], 0, len(own) - 1)
        low, high = np.sort(own)[ranks]
        near |= (low <= scores) & (scores <= high)
    return np.flatnonzero(near)


def _copies(trials: Trials, names: Sequence[Ints]) -> Copies | None:
    rows, equal = np.arange(len(trials.is_h1)), _numbered(*trials.scores.T, trials.is_h1)
    if equal[-1] == rows[-1]:
        return None
    circumstances: list[object] = [] if trials.context is None else [column for _, column in trials.context.items()]
    circumstances += [] if trials.kinds is None else [trials.kinds]
    setting = _numbered(trials.is_h1, *circumstances, *(side for each in names for side in np.sort(each, axis=1).T))
    alike = _numbered(equal, setting)
    first = _first(alike, _allowed(trials, alike))
    for pairs in names:
        if pairs.shape[1] == 2 and (first == rows).all():
            first = _mirrored(alike, setting, pairs)
    return None if (first == rows).all() else Copies(first)


def _numbered(*columns: object) -> Ints:
    """One number from 0 up for each distinct row of these columns, in order of appearance."""
    numbers = np.int64(0)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)  # type: ignore[call-overload]
        numbers = pd.factorize(numbers * len(distinct) + codes)[0]
    return np.asarray(numbers)


def _first(groups: Ints, allowed: Ints) -> Ints:
    """Each group keeps its `allowed` number of rows, and its first row stands for any further ones."""
    if (np.bincount(groups) <= allowed).all():
        return np.arange(len(groups))
    surplus = _repeats_before(groups) >= allowed[groups]
    return np.where(surplus, _starts(groups)[groups], np.arange(len(groups)))


def _starts(groups: Ints) -> Ints:
    """The first row of each group, since they are numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))


def _repeats_before(groups: Ints) -> Ints:
    return np.asarray(pd.Series(groups).groupby(groups).cumcount(), dtype=np.int64)


def _mirrored(alike: Ints, setting: Ints, pairs: Ints) -> Ints:
    """A–B stands for B–A, however coarse the scores, if they are the same both ways in every pair that has both."""
    ways = pairs[:, 0] < pairs[:, 1], pairs[:, 0] > pairs[:, 1]

    def in_both_orders(groups: Ints) -> Ints:
        return np.asarray(np.minimum(*(np.bincount(groups, way) for way in ways)), dtype=np.int64)

    matched, counts = in_both_orders(alike), np.bincount(alike)
    return _first(alike, counts - matched if matched.sum() == in_both_orders(setting).sum() else counts)


def _allowed(trials: Trials, alike: Ints) -> Ints:
    """How many trials each group of `alike` rows holds."""
    counts, starts = np.bincount(alike), _starts(alike)
    if counts.sum() - len(counts) < _LEAST_COPIES:
        return counts
    scores, is_h1 = finite_ends(trials.scores[starts]), trials.is_h1[starts]
    # A floor, a cap or a failure value ties on any scale. It lies at an end, is round, or occurs in both classes.
    low, high = column_range(scores)
    is_plain = ((scores > low) & (scores < high) & (scores != scores.round(1))).any(axis=1)
    values = _numbered(*scores.T)
    is_shared = (np.bincount(values, is_h1) * np.bincount(values, ~is_h1) > 0)[values]
    allowed = counts.copy()
    for own in (is_h1, ~is_h1):
        ordinary = own & is_plain & ~is_shared
        repeats = counts[ordinary] - 1
        if repeats.sum() < max(_LEAST_COPIES, _LEAST_SHARE * counts[own].sum()) or _are_levels(scores[own], repeats):
            continue
        probes = (rows := np.flatnonzero(own & is_plain))[:: -(-len(rows) // _PILOT)]
        chances, neighbours = _chances_of_ties(scores, probes)
        # No copying makes a tie between the classes, so those show what chance does, whatever the grid.
        across = np.count_nonzero(is_shared[probes]) / (np.count_nonzero((~own[neighbours]).any(axis=1)) or 1)
        is_fine = np.average(chances, weights=counts[probes]) < _MOST_CHANCE
        if is_fine and repeats.mean() > chances.mean() and min(repeats.mean(), 1) > _TIES_ACROSS * across:
            # A row that is far commoner than the ordinary ones has honest ties, which were copied as often as they.
            allowed[own] = np.maximum(np.round(counts[own] / counts[ordinary].mean()), 1)
            allowed[own & (counts <= 1.5 * counts[ordinary].max())] = 1
    return allowed


def _are_levels(scores: Floats, repeats: Ints) -> bool:
    """Whether these distinct rows are evenly spaced, or some common and some rare, as logs or ratios of counts are.

    Copying repeats all rows about equally, or else just a few. And where one of several systems gives nearly every
    row a score of its own, the rows cannot tie honestly.
    """
    if scores.shape[1] > 1 and max(len(np.unique(column)) for column in scores.T) > _NEARLY_ALL * len(scores):
        return False
    # Random scores seldom have equal gaps on both sides. Levels often do, even after a smooth transform.
    gaps = np.diff(np.unique(scores))
    if scores.shape[1] == 1 and np.isclose(gaps[1:], gaps[:-1], rtol=0.1, atol=0).sum() > 3 + _FEW * len(gaps):
        return True
    if np.median(repeats) == 0 and 0 < (repeats >= _LEAST_COPIES).sum() == (repeats > 1).sum():
        repeats = repeats[repeats > 1]  # A few rows stand out, and any pairs are chance.
    # Rows that are drawn at random have Poisson counts. This allows three standard errors more.
    return bool(repeats.var() > repeats.mean() * (1.2 + 3 * np.sqrt(2 / len(repeats))))


def _chances_of_ties(scores: Floats, probes: Ints) -> tuple[Floats, Ints]:
    """Each probe's chance of a tie, and the two rows nearest to it, of which it is one.

    A system's step is the least gap between its scores. The chance is about 1 over the steps to the nearest other
    row, in the system where they are most.
    """
    from scipy.spatial import KDTree

    places = np.zeros(scores.shape)
    for k, column in enumerate(scores.T):
        if len(values := np.unique(column[~np.isnan(column)])) > 1:
            gaps, spread = np.diff(values), np.ptp(np.quantile(values, [0.25, 0.75]))
            step = gaps[gaps > _NOISE * spread].min()
            places[:, k] = np.nan_to_num((column - values[0]) / step)
    steps, neighbours = KDTree(places, balanced_tree=False).query(places[probes], k=2, p=np.inf)
    return 1 / np.maximum(steps[:, 1], 1), neighbours
