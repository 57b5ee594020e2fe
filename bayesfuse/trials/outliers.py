"""Scores that lie further out than the training scores' tails explain: failure codes, or scores in other units.

Every rule compares distances with distances, so none depends on a score's units, origin or sign.
"""

from statistics import NormalDist

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.trials.record import RowNamer, Trials
from bayesfuse.trials.scores import column_range

# A tail's *reach* is the distance of its last score from the far side of the bulk.
_LEAST_REACHES = 1.9  # a score within this many reaches is never far; under 2, so that −1 is far from [0, 1]
_FAR_SDS = 5.4  # a lognormal tail is followed out to this many sds of its logs
_LEAST_GROWTH = 0.5  # and at least this share of its present length further
# To stop a linear fit, a lone training score must lie this many reaches out, plus this many over the trials.
_LONE_REACHES, _LONE_DOUBT = 10.0, 600.0
_MOST_CODES = 3  # distinct failure codes at one end of a system
_SAMPLED = 10_000  # of a class's scores, from which its quantiles are taken


def credible_range(trials: Trials) -> Floats:
    """(2, d): for each system, the least and the greatest score that its training scores can speak for."""
    limits = np.tile([[-np.inf], [np.inf]], len(trials.systems))
    lows, highs = column_range(trials.scores)
    for k, classes in enumerate(_samples(trials)):
        if lows[k] < highs[k] and classes:
            limits[:, k] = -_limit([-side for side in classes], -lows[k]), _limit(classes, highs[k])
    return limits


def refuse_failure_codes(trials: Trials, raw: Floats, where: RowNamer, *, lone: bool) -> None:
    """Refuse a value that is repeated far outside a system's other training scores; or with `lone`, one wild value.

    `trials` are transformed, and `raw` has their scores as the user knows them.
    """
    lows, highs = column_range(trials.scores)
    for k, classes in enumerate(_samples(trials)):
        for sign, end in ((-1, -lows[k]), (1, highs[k])):
            if not classes or _tail_is_full([sign * side for side in classes], end):
                continue
            if (code := _failure_code(sign * trials.scores[:, k], trials.is_h1, lone)) is not None:
                rows = np.flatnonzero(trials.scores[:, k] == sign * code)
                others = np.delete(raw[:, k], rows)
                span = f"its other training scores ({np.nanmin(others):.6g} to {np.nanmax(others):.6g})"
                raise failure_code_error(trials.systems[k], raw[rows[0], k], len(rows), where(rows), span)


def failure_code_error(system: str, value: float, count: int, rows: str, others: str) -> InputError:
    code = int(value) if value.is_integer() and abs(value) < 1e15 else float(value)
    return InputError(
        f"System {system!r} has the score {code} in {count:,} trial{'s' * (count > 1)} ({rows}), far outside "
        f"{others}. It looks like a failure code. Declare it with {option('missing', code)}, or keep it as a "
        f"score with {option('keep_outliers', True)}."
    )


def _samples(trials: Trials) -> list[list[Floats]]:
    """For each system, evenly spaced finite scores of each class that has any."""
    classes = (np.flatnonzero(rows) for rows in (trials.is_h1, ~trials.is_h1))
    picked = [trials.scores[rows[:: -(-len(rows) // _SAMPLED)]].T for rows in classes]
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


def _tail_is_full(classes: list[Floats], end: float) -> bool:
    """Whether too many values lie near the end for a gap to set it apart. It spares most systems a sort."""
    near = _origin(classes) + (end - _origin(classes)) / _LEAST_REACHES
    return len(np.unique(np.concatenate([side[side > near] for side in classes]))) > _MOST_CODES


def _failure_code(scores: Floats, is_h1: Bools, lone: bool) -> float | None:
    """One of the greatest values, if they lie beyond the limit that the other scores set."""
    finite = np.isfinite(scores)
    values, counts = np.unique(scores[finite], return_counts=True)
    for codes in range(1, min(_MOST_CODES, len(values) - 3) + 1):
        end, sides = values[-codes - 1], [scores[finite & rows] for rows in (is_h1, ~is_h1)]
        others = [side[side <= end] for side in sides if len(side)]
        # Where a class has few other scores, the suspects are simply where that class lies.
        if any(len(rest) <= min(len(side) / 2, 9) for rest, side in zip(others, filter(len, sides), strict=True)):
            break
        # Among a few levels, the next one is no gap.
        if values[-codes] > max(_limit(others, end), end + np.median(np.diff(values[:-codes]))):
            # Counts are relative, so that repeating every trial changes nothing.
            if counts[-codes:].max() >= 2 * np.gcd.reduce(counts):
                return float(values[-codes:][counts[-codes:].argmax()])
            if lone and values[-1] - end > (_LONE_REACHES + _LONE_DOUBT / finite.sum()) * (end - _origin(others)):
                return float(values[-1])
    return None
