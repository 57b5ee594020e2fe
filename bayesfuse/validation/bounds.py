"""How strong a Bayes factor the held-out values support, for a case's condition and the systems that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.logs import LN10
from bayesfuse.metrics import Tally
from bayesfuse.model import kinds
from bayesfuse.trials.record import Cases
from bayesfuse.validation.conditions import ALL_H2, Combination, combinations, contrasts
from bayesfuse.validation.counts import Counted
from bayesfuse.validation.tails import Tail, between_classes

type Range = tuple[float, float]
type Method = Literal["elub", "invariance"]

METHOD_NAMES: dict[Method, str] = {
    "elub": "empirical lower and upper bounds (ELUB)",
    "invariance": "invariance-verification bounds",
}


@dataclass(frozen=True)
class Support:
    """Bounds in log10.

    `overall` is of all held-out values, and `complete` of the trials that have every system's score.
    `alone` has those of each system by itself, in the model's order.
    """

    overall: Range
    complete: Range
    alone: Sequence[Range]

    def bounds(self, present: Bools) -> tuple[Floats, Floats]:
        """The lower and upper bound for each case, from the (m, d) flags of the systems that it has.

        A case that lacks a system is valued by a model that was not itself validated. It gets the narrowest
        of the overall bounds and those of each system that it does have.
        """
        lower, upper = (np.full(len(present), float(end)) for end in self.overall)
        complete = present.all(axis=1)
        applicable = [complete, *(has & ~complete for has in present.T)]
        for rows, (low, high) in zip(applicable, [self.complete, *self.alone], strict=True):
            np.maximum(lower, low, out=lower, where=rows)
            np.minimum(upper, high, out=upper, where=rows)
        return lower, upper


def mix(supports: Mapping[str, Support], shares: Mapping[str, float], systems: int) -> Support:
    """Bounds against each kind, combined as Bayes factors are. A kind with no held-out trials supports nothing."""
    none = Support((0.0, 0.0), (0.0, 0.0), [(0.0, 0.0)] * systems)
    parts = [supports.get(kind, none) for kind in shares or [ALL_H2]]
    if len(parts) == 1:
        return parts[0]
    ends = [LN10 * np.array([part.overall, part.complete, *part.alone]) for part in parts]
    mixed = kinds.mix(list(shares.values()), ends) / LN10
    overall, complete, *alone = ((min(lower, 0.0), max(upper, 0.0)) for lower, upper in mixed.tolist())
    return Support(overall, complete, alone)


@dataclass(frozen=True, eq=False)
class Limits:
    """The support against each kind, and the held-out values' `tails`, in each combination of the conditions."""

    method: Method
    supports: Mapping[Combination, Mapping[str, Support]]
    tails: Mapping[Combination, Sequence[Tail]]
    shares: Mapping[str, float]
    missing_is_evidence: bool

    def support(self, combination: Combination, systems: int) -> Support:
        return mix(self.supports.get(combination, {}), self.shares, systems)

    def bounds(self, cases: Cases) -> tuple[Floats, Floats]:
        """Each case's lower and upper bound. With no evidence, or in a condition never held out, both are 0."""
        lower, upper = np.zeros((2, len(cases)))
        present = ~np.isnan(cases.scores)
        for key, rows in combinations(cases.context, len(cases)).items():
            rows = rows if self.missing_is_evidence else rows[present[rows].any(axis=1)]
            lower[rows], upper[rows] = self.support(key, present.shape[1]).bounds(present[rows])
        return lower, upper

    def between_classes(self, log10_bf: Floats, context: pd.DataFrame | None) -> Bools:
        """Which values lie where no held-out trial of the class that they favour does. They are limited to 1."""
        between = np.zeros(len(log10_bf), dtype=bool)
        for key, rows in combinations(context, len(log10_bf)).items():
            between[rows] = between_classes(self.tails.get(key, ()), log10_bf[rows])
        return between


def supports_in(
    counted: Counted,
    fused: Mapping[str, Floats],
    alone: Sequence[Mapping[str, Floats]],
    rows: Ints,
    method: Method,
    *,
    missing_is_evidence: bool,
) -> dict[str, Support]:
    """What these rows support against each kind, from the natural-log values of the fusion and of each system."""
    # Where a missing score is evidence, picking trials by their missing scores would distort the values.
    present = ~np.isnan(counted.trials.scores) | missing_is_evidence

    def support(kind: str, some: Ints) -> Support:
        whole, complete = bounds_of(counted, fused[kind], some, method), some[present[some].all(axis=1)]
        singles = [bounds_of(counted, llr[kind], some[present[some, k]], method) for k, llr in enumerate(alone)]
        return Support(
            whole, whole if len(complete) == len(some) else bounds_of(counted, fused[kind], complete, method), singles
        )

    return {kind: support(kind, rows[of_kind[rows]]) for kind, of_kind in contrasts(counted.trials)}


def bounds_of(counted: Counted, llr: Floats, rows: Ints, method: Method) -> Range:
    """The bounds of the values in these rows, which count as the independent trials that they are worth."""
    is_h1 = counted.trials.is_h1[rows]
    if is_h1.all() or not is_h1.any():
        return 0.0, 0.0
    tally = replace(Tally.of(is_h1, llr[rows]), effective=counted.effective(llr, rows))
    lower, upper = tally.elub() if method == "elub" else tally.invariance_bounds()
    return lower, upper
