"""What a system must reach to pass."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from bayesfuse.casework.limits import LEVEL
from bayesfuse.errors import InputError
from bayesfuse.metrics.catalogue import Metric

type Outcome = Literal["met", "not shown", "not met"]  # from the best to the worst

DEFAULT_CRITERIA = {"cllr": 1.0}


@dataclass(frozen=True)
class Criterion:
    """A metric that must be below a limit, with its held-out value and the top of its interval."""

    metric: str
    below: float
    value: float
    upper: float
    definition: Metric

    @property
    def outcome(self) -> Outcome:
        """Only the whole interval counts: a worthless system's Cllr falls just under 1 by luck."""
        if self.upper < self.below:
            return "met"
        return "not met" if self.value >= self.below else "not shown"

    def __str__(self) -> str:
        metric = self.definition
        limit = f"{100 * self.below:g}%" if metric.form == "rate" else f"{self.below:g}"
        reach = "no interval" if np.isnan(self.upper) else f"{LEVEL:.0%} interval up to {metric.show(self.upper)}"
        return f"{metric.title} below {limit}: {self.outcome} ({metric.show(self.value)}, {reach})."


def overall(criteria: Iterable[Criterion]) -> Outcome:
    """The worst outcome."""
    return max((criterion.outcome for criterion in criteria), key=get_args(Outcome.__value__).index)


def check_criteria(limits: Mapping[str, float], metrics: Mapping[str, Metric]) -> None:
    for name, limit in limits.items():
        if name not in metrics:
            raise InputError(f"A criterion names {name!r}, but the metrics are {', '.join(metrics)}.")
        if not 0 < limit < np.inf:
            raise InputError(f"The limit for {name} must be a number above 0, not {limit}.")
        if metrics[name].form == "rate" and limit >= 1:
            raise InputError(f"The limit for {name} is a fraction: for {limit:g}% give {limit / 100:g}.")


def judge(table: pd.DataFrame, limits: Mapping[str, float], metrics: Mapping[str, Metric]) -> tuple[Criterion, ...]:
    """The default criterion and the user's, against a table of metrics."""
    return tuple(
        Criterion(name, float(limit), float(table["value"][name]), float(table["upper"][name]), metrics[name])
        for name, limit in (DEFAULT_CRITERIA | dict(limits)).items()
        if name in table.index  # a group without spoofs has no a-DCF
    )
