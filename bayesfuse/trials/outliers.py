"""Scores that lie further out than the training scores' tails explain: failure codes, or scores in other units.

Every rule compares distances with distances, so none depends on a score's units, origin or sign.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.text import counted
from bayesfuse.trials.record import RowNamer, Trials, some_of_each_class
from bayesfuse.trials.scores import column_range

# A tail's *reach* is the distance of its last score from the far side of the bulk.
_LEAST_REACHES = 1.9  # a score within this many reaches is never far; under 2, so that −1 is far from [0, 1]
_FAR_SDS = 5.4  # a lognormal tail is followed out to this many sds of its logs
_LEAST_GROWTH = 0.5  # and at least this share of its present length further
# To stop a linear fit, a lone training score must lie _LONE_REACHES + _LONE_DOUBT / trials reaches out.
_LONE_REACHES = 10.0
_LONE_DOUBT = 600.0
MOST_CODES = 4  # distinct failure codes at one end of a system
_SAMPLED = 10_000  # of a class's scores, from which its quantiles are taken
_TAIL = 0.1  # The class whose quantile at this level lies further out owns that side.


class _Gap(NamedTuple):
    """The distinct `values` above a gap, with their `counts`; and each class's `others`, the last of which is `end`."""

    values: Floats
    counts: Ints
    others: list[Floats]
    end: float
    is_repeated: bool


def credible_range(trials: Trials) -> Floats:
    """(2, d): for each system, the least and the greatest score that its training scores can speak for."""
    limits = np.tile([[-np.inf], [np.inf]], len(trials.systems))
    lows, highs = column_range(trials.scores)
    for k, classes in enumerate(_samples(trials)):
        if lows[k] < highs[k] and classes:
            limits[:, k] = credible_ends(classes, lows[k], highs[k])
    return limits


def credible_ends(classes: list[Floats], low: float, high: float) -> tuple[float, float]:
    """The same for some classes' values, which run from `low` to `high`."""
    return -_limit([-side for side in classes], -low), _limit(classes, high)


def near_range(trials: Trials) -> Floats:
    """(2, d): the last training score before any lone far ones, on each side. It is infinite where there are none."""
    ends = np.tile([[-np.inf], [np.inf]], len(trials.systems))
    trials = trials.without_copies()
    for k, sign in _sparse_tails(trials):
        scores = sign * trials.scores[:, k]
        side = int(sign > 0)
        # An infinite score that agrees with its label has overflowed, which shows that the scores reach that far.
        if len(labels := trials.is_h1[scores == np.inf]) and (labels != h2_sides(trials)[side, k]).any():
            continue
        for gap in _gaps(scores, trials.is_h1):
            if not gap.is_repeated:
                ends[side, k] = sign * gap.end
    return ends


def h2_sides(trials: Trials) -> Bools:
    """(2, d): whether each system's low scores, and its high ones, are rather those of H2."""
    sides = np.zeros((2, len(trials.systems)), dtype=bool)
    for k, classes in enumerate(_samples(trials)):
        if len(classes) == 2:
            h1, h2 = (np.sort(side)[[place := int(_TAIL * len(side)), -1 - place]] for side in classes)
            sides[:, k] = h2[0] < h1[0], h2[1] > h1[1]
    return sides


def refuse_failure_codes(trials: Trials, raw: Floats, where: RowNamer, *, lone: bool) -> None:
    """Refuse a value that is repeated far outside a system's other training scores; or with `lone`, one wild value.

    `trials` are transformed, and `raw` has their scores as the user knows them.
    """
    once = trials.without_copies()
    for k, sign in _sparse_tails(once):
        if (code := failure_code(sign * once.scores[:, k], once.is_h1, lone=lone)) is not None:
            rows = np.flatnonzero(trials.scores[:, k] == sign * code)
            others = np.delete(raw[:, k], rows)
            span = f"its other training scores ({np.nanmin(others):.6g} to {np.nanmax(others):.6g})"
            raise failure_code_error(trials.systems[k], raw[rows[0], k], len(rows), where(rows), span)


def failure_code_error(system: str, value: float, count: int, rows: str, others: str) -> InputError:
    code = as_typed(value)
    return InputError(
        f"System {system!r} has the score {code} in {counted(count, 'trial')} ({rows}), far outside "
        f"{others}. It looks like a failure code. Declare it with {option('missing', code)}, or keep it as a "
        f"score with {option('keep_outliers', True)}."
    )


def as_typed(code: float) -> float:
    """A failure code as the user would write it: −999, and not −999.0."""
    return int(code) if code.is_integer() and abs(code) < 1e15 else float(code)


def _samples(trials: Trials) -> list[list[Floats]]:
    """For each system, evenly spaced finite scores of each class that has any."""
    picked = [trials.scores[rows].T for rows in some_of_each_class(trials.is_h1, _SAMPLED)]
    return [
        [side[finite] for side in both if (finite := np.isfinite(side)).any()] for both in zip(*picked, strict=True)
    ]


def _origin(classes: list[Floats]) -> float:
    """The low side of the bulk, from which the upper tail is measured."""
    return min(float(np.partition(side, len(side) // 5)[len(side) // 5]) for side in classes)


def _limit(classes: list[Floats], end: float) -> float:
    """The upper limit, for these classes' scores whose greatest is `end`.

    The tail is taken to be at worst lognormal about the origin. Its length so far, from the upper class's median
    to the end, is then a known number of sds, which grows with the number of scores.
    """
    if (origin := _origin(classes)) == end:
        origin = min(side.min() for side in classes)
    median, count = max((float(np.median(side)), len(side)) for side in classes)
    growth = max(_FAR_SDS / NormalDist().inv_cdf(1 - 0.6 / max(count, 3)) - 1, _LEAST_GROWTH)
    if median <= origin:  # most scores are equal, so the tail is measured from the next value
        median = min(side[side > origin].min(initial=end) for side in classes)
    with np.errstate(all="ignore"):
        reach = np.float64(end - origin)
        limit = origin + reach * max(_LEAST_REACHES, (reach / (median - origin)) ** growth)
    return float(limit) if reach > 0 else np.inf


def _sparse_tails(trials: Trials) -> Iterator[tuple[int, int]]:
    """Each system and sign at whose end so few values lie that a gap may set them apart. It spares the rest a sort."""
    lows, highs = column_range(trials.scores)
    for k, classes in enumerate(_samples(trials)):
        for sign, end in ((-1, -lows[k]), (1, highs[k])) if classes else ():
            origin = _origin(signed := [sign * side for side in classes])
            near = origin + (end - origin) / _LEAST_REACHES
            if len(np.unique(np.concatenate([side[side > near] for side in signed]))) <= MOST_CODES:
                yield k, sign


def _gaps(scores: Floats, is_h1: Bools) -> Iterator[_Gap]:
    """From the top down, each place above which a few values lie beyond the limit that the other scores set."""
    known = scores > -np.inf
    values, counts = np.unique(scores[known], return_counts=True)
    sides = [side for rows in (is_h1, ~is_h1) if len(side := scores[known & rows])]
    for codes in range(1, min(MOST_CODES, len(values) - 3) + 1):
        end = float(values[-codes - 1])
        others = [side[side <= end] for side in sides]
        # Where a class has few other scores, the suspects are simply where that class lies.
        if any(len(rest) <= min(len(side) / 2, 9) for rest, side in zip(others, sides, strict=True)):
            break
        # Among a few levels, the next one is no gap.
        if values[-codes] > max(_limit(others, end), end + np.median(np.diff(values[:-codes]))):
            # Counts are relative, so that repeating every trial changes nothing.
            is_repeated = counts[-codes:].max() >= 2 * np.gcd.reduce(counts)
            yield _Gap(values[-codes:], counts[-codes:], others, end, is_repeated)


def failure_code(scores: Floats, is_h1: Bools, *, lone: bool) -> float | None:
    """A finite value above a gap that is repeated; or with `lone`, one that lies very far above it."""
    finite = np.isfinite(scores)
    for gap in _gaps(scores[finite], is_h1[finite]):
        if gap.is_repeated:
            return float(gap.values[gap.counts.argmax()])
        reaches = _LONE_REACHES + _LONE_DOUBT / finite.sum()
        if lone and gap.values[-1] - gap.end > reaches * (gap.end - _origin(gap.others)):
            return float(gap.values[-1])
    return None


def is_whole(scores: Floats) -> Bools:
    """As failure codes nearly always are."""
    return np.asarray(np.isfinite(scores) & (scores == scores.round()))
