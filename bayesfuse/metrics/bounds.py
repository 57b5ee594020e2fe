"""How strong a likelihood ratio a set of validation trials supports."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.logs import LN10

# Each method's authors search on a grid of this many steps for a factor of 10.
ELUB_STEPS = 100
INVARIANCE_STEPS = 1000

type ErrorCounts = Callable[[Floats], tuple[Floats, Floats]]  # misses and false alarms at LLR thresholds


class Bounds(NamedTuple):
    """The range of log10 LRs that a set of validation trials supports."""

    log10_lower: float
    log10_upper: float


def empirical_bounds(errors: ErrorCounts, n1: float, n2: float) -> Bounds:
    """ELUB (Vergeer et al. 2016).

    One misleading trial is added to each class. From an LR of 1 outwards, a bound is the last threshold at which
    deciding by the LRs costs no more than ignoring them.
    """

    def harmful(log10_threshold: Floats) -> Floats:
        threshold = 10**log10_threshold
        misses, false_alarms = errors(log10_threshold * LN10)
        cost = (misses + 1) / (n1 + 1) + threshold * (false_alarms + 1) / (n2 + 1)
        return cost - np.minimum(threshold, 1)

    # Past an LR of trials + 1, the added trial alone costs too much.
    return Bounds(_reach(harmful, -np.log10(n1 + 1), ELUB_STEPS), _reach(harmful, np.log10(n2 + 1), ELUB_STEPS))


def invariance_verification(errors: ErrorCounts, n1: float, n2: float, least: float, greatest: float) -> Bounds:
    """The invariance-verification bounds (Alberink et al. 2025), given the `least` and `greatest` LLR seen.

    "The LR is t or more" must itself have a likelihood ratio of at least t. From 1 outwards, a bound is the last t
    at which the trials bear that out, with half a trial added to each side of the threshold in each class.
    """

    def overstated(direction: int) -> Callable[[Floats], Floats]:
        def excess(log10_threshold: Floats) -> Floats:
            misses, false_alarms = errors(np.nextafter(log10_threshold * LN10, -np.inf))
            h1, h2 = (n1 - misses, false_alarms) if direction > 0 else (misses, n2 - false_alarms)
            return direction * (log10_threshold - np.log10((h1 + 0.5) / (n1 + 1) / (h2 + 0.5) * (n2 + 1)))

        return excess

    lower = _reach(overstated(-1), -np.log10(2 * n1 + 2), INVARIANCE_STEPS)
    upper = _reach(overstated(1), np.log10(2 * n2 + 2), INVARIANCE_STEPS)
    return Bounds(max(lower, min(least / LN10, 0.0)), min(upper, max(greatest / LN10, 0.0)))


def _reach(excess: Callable[[Floats], Floats], end: float, steps: int) -> float:
    """The last log10 threshold from 0 towards `end` before `excess` is above 0, as it surely is beyond `end`."""
    thresholds = np.sign(end) * np.arange(int(steps * abs(end)) + 2) / steps
    return float(thresholds[max(int(np.argmax(excess(thresholds) > 0)) - 1, 0)]) + 0.0
