"""Every metric of one set of values, with the reason for each that is not a finite number."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.metrics.calibration import NO_DEVPAV
from bayesfuse.metrics.catalogue import METRICS, metrics_for
from bayesfuse.metrics.costs import Costs, given_costs
from bayesfuse.metrics.tally import Tally
from bayesfuse.metrics.thresholds import OperatingPoint, operating_points, threshold_notes
from bayesfuse.text import all_true

_REVERSED = (
    "The empirical EER is above 50%: H2 trials tend to score higher than H1 trials. "
    "If these are distances, negate them; otherwise check which label means H1."
)


@dataclass(frozen=True)
class Summary:
    """Every metric of one set of values, from `summarise`.

    Attributes
    ----------
    n_h1, n_h2 : int
        The numbers of trials.
    values : mapping
        Each metric by name, which is also an attribute: `summary.cllr`. Rates are fractions. A metric is None if it
        needs LLRs or spoofs and had none, or as `notes` explains.
    notes : tuple of str
    thresholds : mapping
        An `OperatingPoint` for "eer", "min_dcf" and each rate asked for, such as "far=0.01".
    """

    n_h1: int
    n_h2: int
    values: Mapping[str, float | None]
    notes: tuple[str, ...] = ()
    thresholds: Mapping[str, OperatingPoint] = field(default_factory=dict)

    def __getattr__(self, name: str) -> float | None:
        if name not in METRICS:
            raise AttributeError(f"A Summary has no metric {name!r}; the metrics are {', '.join(METRICS)}.")
        return self.values[name]


def summarise(
    labels: ArrayLike,
    values: ArrayLike,
    costs: Costs | None = None,
    *,
    are_llr: bool = True,
    positive: object = None,
    sources: ArrayLike | None = None,
    kinds: ArrayLike | None = None,
    **named: Any,
) -> Summary:
    """All metrics from one sort.

    Parameters
    ----------
    labels, values : (n,) array-like
        The values are natural-log LRs or, with `are_llr=False`, any scores.
    costs : Costs, or its fields
        Among them are `far` and `frr`, the rates at which to give thresholds.
    sources : (n,) or (n, 2) array-like, optional
        The bounds then count the trials effectively.
    kinds : (n,) array-like, optional
        If the H2 trials are of the kind "spoof" and one other, the a-DCF is added.

    Examples
    --------
    >>> summarise([1, 1, 0, 0], [1, 3, 0, 2]).eer_convex_hull
    0.25
    """
    tally = Tally.of(labels, values, positive=positive, sources=sources if are_llr else None, kinds=kinds)
    costs = given_costs(costs, named)
    found: dict[str, float | None] = {}
    for name, metric in metrics_for(costs).items():
        applies = (are_llr or not metric.needs_llr) and (tally.spoofs is not None or not metric.needs_spoofs)
        value = metric.compute(tally, costs) if applies else np.nan
        found[name] = None if np.isnan(value) else value
    notes = all_true({_REVERSED: round(tally.eer("empirical"), 9) > 0.5})
    if are_llr:
        notes += _calibration_notes(tally, found["devpav"])
    return Summary(
        round(tally.counts[0]),
        round(tally.counts[1]),
        found,
        (*notes, *threshold_notes(tally, costs)),
        operating_points(tally, costs),
    )


def _calibration_notes(tally: Tally, devpav: float | None) -> list[str]:
    wrong = tally.h1[tally.values == -np.inf].sum() + tally.h2[tally.values == np.inf].sum()
    notes = {
        f"Cllr is infinite: an infinite LLR points the wrong way in {wrong:,.0f} of the trials.": wrong,
        NO_DEVPAV: devpav is None,
        "devPAV is infinite: PAV turns an infinite LLR into a finite one.": devpav == np.inf,
        "The bounds allow for shared sources.": tally.effective,
    }
    return all_true(notes)
