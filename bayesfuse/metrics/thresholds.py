"""Thresholds for decisions, and the error rates at them."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, warn
from bayesfuse.metrics.costs import Costs
from bayesfuse.metrics.roc import Roc
from bayesfuse.metrics.tally import Tally
from bayesfuse.text import only_if

_ALL_DIGITS = 17  # give any float back exactly
_ROUNDING = 1e-9  # of a rate, so that 29 errors in 100 are within a rate of 0.29


class OperatingPoint(NamedTuple):
    """H1 is accepted for scores above the `threshold`. `far` and `frr` are the error rates that result, as fractions.

    The threshold lies midway between two of the scores. It is infinite where all or none of them are accepted.
    """

    threshold: float
    far: float
    frr: float


def operating_point(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    far: float | None = None,
    frr: float | None = None,
    costs: Costs | None = None,
    positive: object = None,
) -> OperatingPoint:
    """The threshold at a false acceptance rate, at a false rejection rate or at the least cost; or else at the EER.

    Tied scores are accepted or rejected together, so a rate may come out below the one asked for, but never above it.
    A warning says when there are too few trials to show that rate. No threshold accepts a score of −∞, so an FRR that
    such scores exceed by themselves is refused.

    Parameters
    ----------
    labels, scores : (n,) array-like
        Each trial's label and score. Higher scores favour H1, so negate distances.
    far, frr : float, optional
        The greatest share of H2 trials that may be accepted, or of H1 trials that may be rejected.
    costs : Costs, optional
        For the threshold of the minimum DCF.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> operating_point([1, 1, 1, 0, 0, 0, 0], [2, 5, 6, 0, 1, 3, 4], far=0.25)
    OperatingPoint(threshold=3.5, far=0.25, frr=0.3333333333333333)
    """
    if sum(each is not None for each in (far, frr, costs)) > 1 or np.ndim(far) or np.ndim(frr):  # type: ignore[arg-type]
        raise InputError("Give just one far, one frr or the costs. `summarise` gives several points at once.")
    tally = Tally.of(labels, scores, positive=positive)
    thresholds = _Thresholds(tally)
    if costs is not None:
        return thresholds.at_least_cost(costs)
    asked = Costs(far=() if far is None else far, frr=() if frr is None else frr)
    if frr is not None and not _is_reachable(tally, frr):
        raise InputError(_unreachable(tally, frr))
    for note in _too_few_trials(tally, asked):
        warn(note)
    if far is not None:
        return thresholds.at_far(float(far))
    return thresholds.at_equal_rates() if frr is None else thresholds.at_frr(float(frr))


def operating_points(tally: Tally, costs: Costs) -> dict[str, OperatingPoint]:
    """Those at the EER, the minimum DCF and the rates asked for, by names such as "min_dcf" and "far=0.01".

    One that no threshold reaches is left out, as `threshold_notes` says.
    """
    thresholds = _Thresholds(tally)
    several = len(costs.points) > 1
    return {
        "eer": thresholds.at_equal_rates(),
        **{"min_dcf" + only_if(several, f"@{each.p_target}"): thresholds.at_least_cost(each) for each in costs.points},
        **{f"far={rate:g}": thresholds.at_far(rate) for rate in np.atleast_1d(costs.far)},
        **{f"frr={rate:g}": thresholds.at_frr(rate) for rate in np.atleast_1d(costs.frr) if _is_reachable(tally, rate)},
    }


def point_title(name: str) -> str:
    """A name from `operating_points`, as a table shows it."""
    kind, _, rate = name.partition("=")
    if rate:
        return f"{kind.upper()} at most {100 * float(rate):g}%"
    return "EER" if name == "eer" else name.replace("min_dcf", "Minimum DCF").replace("@", " at ")


def as_printed(threshold: float, scores: Floats, digits: int) -> str:
    """With at least so many digits, and with as many more as it takes to leave every score on its own side."""

    def sides(value: float) -> tuple[int, int]:
        return int(np.count_nonzero(scores < value)), int(np.count_nonzero(scores > value))

    texts = (f"{threshold:z.{count}g}" for count in range(digits, _ALL_DIGITS + 1))
    return next(text for text in texts if sides(float(text)) == sides(threshold))


def threshold_notes(tally: Tally, costs: Costs) -> list[str]:
    """A sentence for each rate asked for that these trials cannot show or cannot reach."""
    unreachable = [_unreachable(tally, rate) for rate in np.atleast_1d(costs.frr) if not _is_reachable(tally, rate)]
    return unreachable + _too_few_trials(tally, costs)


def _least_frr(tally: Tally) -> float:
    return float(tally.h1[0] / tally.counts[0]) if tally.values[0] == -np.inf else 0.0


def _is_reachable(tally: Tally, frr: float) -> bool:
    return _least_frr(tally) <= frr * (1 + _ROUNDING)


def _unreachable(tally: Tally, frr: float) -> str:
    return (
        f"No threshold gives an FRR of at most {100 * frr:g}%: {100 * _least_frr(tally):.3g}% of the H1 trials lie "
        "infinitely far on the side of H2, where every threshold rejects them."
    )


def _too_few_trials(tally: Tally, costs: Costs) -> list[str]:
    """A sentence for each rate asked for that is below one error in all the independent trials."""
    n1, n2 = tally.effective or tally.counts
    kind = only_if(tally.effective is not None, " independent")
    return [
        f"There are too few {side} trials for a {name} of {100 * rate:g}%: {count:,.0f}{kind} trials cannot show a "
        f"rate below 1 in {count:,.0f}. On new trials the {name} at that threshold may be well above it."
        for name, side, count, rates in (("FAR", "H2", n2, costs.far), ("FRR", "H1", n1, costs.frr))
        for rate in np.atleast_1d(rates)
        if rate * count < 1 - _ROUNDING
    ]


class _Thresholds:
    """The error rates in each gap between a tally's values, from that below the least to that above the greatest."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        roc = Roc(tally.values, tally.values, tally.h1, tally.h2)
        self.far = roc.p_fa
        self.frr = roc.p_miss
        self.gaps = range(int(tally.values[0] == -np.inf), len(self.far))  # No threshold lies below −∞.

    def at(self, gap: int) -> OperatingPoint:
        values = self.tally.values
        low = float(values[gap - 1]) if gap else -np.inf
        high = float(values[gap]) if gap < len(values) else np.inf
        middle = low / 2 + high / 2
        # Beside an infinite score, or the very next float, only the lower score itself parts the two.
        threshold = middle if low <= middle < high else low if gap < len(values) else np.inf
        return OperatingPoint(threshold, float(self.far[gap]), float(self.frr[gap]))

    def first_where(self, holds: Callable[[int], np.bool_]) -> int:
        """Of something that goes on holding as the threshold rises."""
        return self.gaps.start + bisect_left(self.gaps, True, key=lambda gap: bool(holds(gap)))

    def at_equal_rates(self) -> OperatingPoint:
        after = self.first_where(lambda gap: self.frr[gap] >= self.far[gap])
        nearest = map(self.at, {max(after - 1, self.gaps.start), after})
        return min(nearest, key=lambda point: (round(abs(point.far - point.frr), 15), point.far + point.frr))

    def at_far(self, rate: float) -> OperatingPoint:
        return self.at(self.first_where(lambda gap: self.far[gap] <= rate * (1 + _ROUNDING)))

    def at_frr(self, rate: float) -> OperatingPoint:
        return self.at(max(self.first_where(lambda gap: self.frr[gap] > rate * (1 + _ROUNDING)) - 1, self.gaps.start))

    def at_least_cost(self, costs: Costs) -> OperatingPoint:
        """It lies at a corner of the ROC's convex hull."""
        corners = np.append(self.gaps.start, self.tally.values.searchsorted(self.tally.hull.high, "right"))
        return self.at(int(corners[costs.dcf(self.frr[corners], self.far[corners]).argmin()]))
