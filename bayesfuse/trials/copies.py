"""Rows that are one trial: copies, as oversampling or joining a file twice makes them, and a pair in both orders.

Copies make a class look larger than it is, but they do not change which scores are common. So every row is kept, and
equal rows form a cluster, as the trials of one source do. That lowers their class's count and nothing else, so taking
honest ties for copies can only weaken a value.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesfuse.arrays import Ints
from bayesfuse.trials.record import Trials
from bayesfuse.trials.ties import rows_per_trial

_PILOT = 5000  # rows of each class. A large set is searched only if these show copies.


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
