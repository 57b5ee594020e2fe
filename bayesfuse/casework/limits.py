"""How strong a Bayes factor a validation supports, for a case's condition and the systems that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats
from bayesfuse.casework.tails import Tail, between_classes
from bayesfuse.logs import LN10
from bayesfuse.model.kinds import mix
from bayesfuse.trials.context import Combination, combinations
from bayesfuse.trials.kinds import ALL_H2
from bayesfuse.trials.record import Cases

type Range = tuple[float, float]
type Method = Literal["elub", "invariance"]
METHOD_NAMES: dict[Method, str] = {
    "elub": "empirical lower and upper bounds (ELUB)",
    "invariance": "invariance-verification bounds",
}
LEVEL = 0.95  # of every interval in a report


@dataclass(frozen=True)
class Support:
    """Bounds in log10.

    `overall` is of all held-out values, and `complete` of the trials that have every system's score.
    `alone` has those of each system by itself, in the model's order.
    """

    overall: Range
    complete: Range
    alone: Sequence[Range]

    def within(self, other: "Support") -> "Support":
        lower, upper = np.clip(self.overall, *other.overall).tolist()
        return replace(self, overall=(lower, upper))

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


def mixed_support(supports: Mapping[str, Support], shares: Mapping[str, float], systems: int) -> Support:
    """Bounds against each kind, combined as Bayes factors are. A kind with no held-out trials supports nothing."""
    none = Support((0.0, 0.0), (0.0, 0.0), [(0.0, 0.0)] * systems)
    parts = [supports.get(kind, none) for kind in shares or [ALL_H2]]
    if len(parts) == 1:
        return parts[0]
    ends = [LN10 * np.array([part.overall, part.complete, *part.alone]) for part in parts]
    mixed = mix(list(shares.values()), ends) / LN10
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
        return mixed_support(self.supports.get(combination, {}), self.shares, systems)

    def bounds(self, cases: Cases) -> tuple[Floats, Floats]:
        """Each case's lower and upper bound. With no evidence, or in a condition never held out, both are 0."""
        lower, upper = np.zeros((2, len(cases)))
        present = ~np.isnan(cases.scores)
        for key, rows in combinations(cases.context, len(cases)).items():
            rows = rows if self.missing_is_evidence else rows[present[rows].any(axis=1)]
            lower[rows], upper[rows] = self.support(key, present.shape[1]).bounds(present[rows])
        return lower, upper

    def applied(self, log10_bf: Floats, context: pd.DataFrame | None, bounds: Sequence[Floats]) -> Floats:
        """The values within these lower and upper bounds. One that lies between the held-out classes becomes 0."""
        between = self.between_classes(log10_bf.ravel(), context).reshape(log10_bf.shape)
        return np.where(between, 0.0, log10_bf.clip(*bounds))

    def between_classes(self, log10_bf: Floats, context: pd.DataFrame | None) -> Bools:
        """Which values lie where no held-out trial of the class that they favour does. They are limited to 1."""
        between = np.zeros(len(log10_bf), dtype=bool)
        for key, rows in combinations(context, len(log10_bf)).items():
            between[rows] = between_classes(self.tails.get(key, ()), log10_bf[rows])
        return between
