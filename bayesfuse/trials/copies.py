"""Rows that are one trial: copies, as oversampling or joining a file twice makes them, and a pair in both orders.

Copies make a class look larger than it is, but they do not change which scores are common. So every row is kept, and
equal rows form a cluster, as the trials of one source do. That lowers their class's count and nothing else, so taking
honest ties for copies can only weaken a value. Even so, levels, counts and rounded scores must be told from copies,
or their class's count would collapse.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import finite_ends

_PILOT = 5000  # rows of each class. A large set is searched only if these show copies.
_FEW = 4  # Fewer tied values than this show nothing. They may be a floor, a cap and a failure value.
_ATOM = 4  # An atom has this many times the rows of its class's fourth commonest value.
_EVEN = 0.7  # the smaller of the gaps beside a level, over the larger. For random scores it is usually a third.
_NOISE = 1e-7  # of the scores' spread. Smaller gaps come from floating point.
_FINEST_SYSTEMS = 3  # So many of the finest systems are enough to show that rows lie far apart.


def with_copies(trials: Trials, *ids: Ints | None) -> Trials:
    """The trials, with their copies marked. Rows that differ in any of the (n, 1) or (n, 2) `ids` are no copies."""
    names = [each for each in ids if each is not None]
    if len(trials.is_h1) > 4 * _PILOT:
        some = _middle_rows(trials)
        if _originals(trials.take(some), [each[some] for each in names]) is None:
            return trials
    if (originals := _originals(trials, names)) is None:
        return trials
    # Beside a specific source, a trial that names nothing else has a unit of its own, which its copies must share.
    sources = trials.sources[originals] if trials.sources is not None and trials.specific_source else trials.sources
    return replace(trials, sources=sources, copies=originals)


def _originals(trials: Trials, ids: list[Ints]) -> Ints | None:
    """For each row, the first row of its cluster. None if no row is a copy."""
    setting = _setting(trials, ids)
    equal = _numbered(*trials.scores.T, setting)
    clusters = np.arange(len(equal))
    for pairs in ids:
        if pairs.shape[1] == 2 and _is_symmetric(pairs, setting, equal):
            # The first A–B goes with the first B–A, and so on.
            clusters = _numbered(equal, _repeats_before(_numbered(equal, pairs[:, 0] < pairs[:, 1])))
    distinct = _first_rows(equal)
    sizes = rows_per_trial(trials.scores[distinct], trials.is_h1[distinct], np.bincount(equal))[equal]
    if (sizes > 1).any():
        clusters = _numbered(equal, np.where(sizes > 1, _repeats_before(equal) // sizes, clusters))
    firsts = _first_rows(clusters)
    return firsts[clusters] if len(firsts) < len(clusters) else None


def _middle_rows(trials: Trials) -> Ints:
    """Those whose first score is near the median of either class. They keep their copies and their neighbours."""
    scores = np.where(np.isnan(trials.scores[:, 0]), np.inf, trials.scores[:, 0])
    near = np.zeros(len(scores), dtype=bool)
    for own in (scores[trials.is_h1], scores[~trials.is_h1]):
        ranks = np.clip([(len(own) - _PILOT) // 2, (len(own) + _PILOT) // 2], 0, len(own) - 1)
        low, high = np.sort(own)[ranks]
        near |= (low <= scores) & (scores <= high)
    return np.flatnonzero(near)


def _setting(trials: Trials, ids: list[Ints]) -> Ints:
    """A number for all that a row holds besides its scores. The two sides of a pair may come in either order."""
    columns: list[object] = [trials.is_h1]
    if trials.context is not None:
        columns += [column for _, column in trials.context.items()]
    if trials.kinds is not None:
        columns.append(trials.kinds)
    return _numbered(*columns, *(side for each in ids for side in np.sort(each, axis=1).T))


def _is_symmetric(pairs: Ints, setting: Ints, equal: Ints) -> bool:
    """Whether every pair that comes in both orders has the same scores both ways, however coarse those are."""

    def in_both_orders(groups: Ints) -> float:
        forward = np.bincount(groups, pairs[:, 0] < pairs[:, 1])
        backward = np.bincount(groups, pairs[:, 0] > pairs[:, 1])
        return float(np.minimum(forward, backward).sum())

    return 0 < in_both_orders(equal) == in_both_orders(setting)


def _numbered(*columns: object) -> Ints:
    """One number from 0 up for each distinct row of these columns, in order of appearance."""
    numbers = np.int64(0)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)  # type: ignore[call-overload]
        numbers = pd.factorize(numbers * len(distinct) + codes)[0]
    return np.asarray(numbers)


def _first_rows(groups: Ints) -> Ints:
    """Of groups that are numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))


def _repeats_before(groups: Ints) -> Ints:
    """How many earlier rows are in each row's group."""
    return np.asarray(pd.Series(groups).groupby(groups).cumcount(), dtype=np.int64)


@dataclass(frozen=True, eq=False)
class _Class:
    """Its distinct rows, measured in steps of each system's grid, and how often each occurs."""

    places: Floats
    counts: Ints

    @property
    def tied_share(self) -> float:
        return float(np.mean(self.counts > 1))

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.places, balanced_tree=False)

    @cached_property
    def spacings(self) -> Floats:
        """The steps from each row to the nearest other one."""
        return np.asarray(self.tree.query(self.places, k=2, p=np.inf)[0][:, 1])


def rows_per_trial(scores: Floats, is_h1: Bools, counts: Ints) -> Ints:
    """For distinct (m, d) rows that occur so many times each: how many of those make one trial."""
    sizes = np.ones(len(counts), dtype=np.int64)
    h1, h2 = (_without_atoms(np.flatnonzero(side), counts) for side in (is_h1, ~is_h1))
    for side, own, other in ((is_h1, h1, h2), (~is_h1, h2, h1)):
        if np.count_nonzero(counts[own] > 1) < _FEW:
            continue
        places = _on_grid(scores)
        if _is_copied(_Class(places[own], counts[own]), _Class(places[other], counts[other])):
            sizes[side] = round(counts[own].mean())  # An atom's trials were copied as often as the others.
            sizes[own] = counts[own]
    return sizes


def _is_copied(own: _Class, other: _Class) -> bool:
    # A row whose nearest neighbour is s steps away has an honest tie with a chance of at most about 1 / s.
    spacings = _with_even_levels(own).spacings
    times_chance = own.tied_share * np.median(spacings[own.counts > 1])
    if times_chance <= 1.5:
        return False
    # Ratios of counts lie on no even grid, and pass that test too. So it takes one of three more signs.
    # First, no copying makes a tie between the classes. Where they overlap, they show how often chance does.
    shared, expected = _ties_across(own, other)
    if shared > 1 or expected > 2 * _FEW:
        return shared < expected / 3
    # Second, the other class has hardly any ties, or fills the grid that this one leaves empty.
    is_untied = other.tied_share < own.tied_share / 10 or np.median(other.spacings) == 1
    if is_untied and 3 * _FEW <= len(own.counts) <= len(other.counts):
        return True
    # Third, the rows repeat about equally often: as a Poisson count does, within two standard errors.
    # So do those of a small set of ratios. But some of them are untied, and their neighbours are not very far.
    repeats = own.counts - 1
    is_even = repeats.var() <= repeats.mean() * (1.25 + 2 * np.sqrt(2 / len(repeats)))
    return bool(is_even and (own.tied_share > 0.9 or times_chance > 5))


def _ties_across(own: _Class, other: _Class) -> tuple[int, int]:
    """How many of the other class's rows equal one of this class's, and about how many would if its ties were honest.

    A new trial is then tied about as often as the trials around it are.
    """
    steps, nearest = own.tree.query(other.places, p=np.inf)
    among = steps <= np.minimum(own.spacings[nearest], _FEW * np.median(own.spacings))
    return int(np.count_nonzero(steps == 0)), int(np.count_nonzero(own.counts[nearest[among]] > 1))


def _without_atoms(rows: Ints, counts: Ints) -> Ints:
    """A floor, a cap or a failure value is an honest tie, even in a class that was copied."""
    own = counts[rows]
    return rows if len(rows) < _FEW else rows[own < _ATOM * np.sort(own)[-_FEW]]


def _on_grid(scores: Floats) -> Floats:
    """The finest systems' scores, in units of the least gap between two of them. A missing score is put at 0."""
    columns = finite_ends(scores).T
    levels = [np.unique(column[~np.isnan(column)]) for column in columns]
    finest = np.argsort([-len(values) for values in levels], stable=True)[:_FINEST_SYSTEMS]
    places = np.zeros((len(scores), len(finest)))
    for place, system in enumerate(finest):
        if len(values := levels[system]) > 1:
            gaps = np.diff(values)
            step = gaps[gaps > _NOISE * np.ptp(np.quantile(values, [0.25, 0.75]))].min()
            origin = values[len(values) // 2]
            places[:, place] = np.nan_to_num((columns[system] - origin) / step).round()
    return places


def _with_even_levels(rows: _Class) -> _Class:
    """Levels whose gaps change smoothly, as those of the logs of counts do, become one step apart."""
    places = rows.places.copy()
    for column in places.T:
        levels, ranks = np.unique(column, return_inverse=True)
        gaps = np.diff(levels)
        evenness = np.minimum(gaps[1:], gaps[:-1]) / np.maximum(gaps[1:], gaps[:-1])
        trials = np.bincount(ranks, rows.counts)[1:-1]
        if trials @ (evenness > _EVEN) > trials.sum() / 2:
            column[:] = ranks
    return _Class(places, rows.counts)
