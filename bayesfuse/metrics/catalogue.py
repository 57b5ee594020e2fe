"""The one list of metrics, which summaries, intervals, criteria, tables and reports all read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from bayesfuse.metrics.costs import Costs
from bayesfuse.metrics.tally import Tally


@dataclass(frozen=True)
class Metric:
    """`needs_llr` if it judges calibration, and so means nothing for scores. Lower is better, except for a bound."""

    title: str
    compute: Callable[[Tally, Costs], float]
    needs_llr: bool = True
    form: Literal["cost", "rate", "bound"] = "cost"
    needs_spoofs: bool = False
    by_point: bool = False  # a mean over the operating points

    def show(self, value: float, rate_decimals: int = 2) -> str:
        """The value as tables print it."""
        if np.isnan(value):
            return "n/a"
        if self.form == "rate":
            return f"{value:.{rate_decimals}%}"
        return f"{value:z.{2 if self.form == 'bound' else 4}f}"


METRICS = {
    "cllr": Metric("Cllr", lambda tally, _: tally.cllr()),
    "min_cllr": Metric("minCllr", lambda tally, _: tally.min_cllr(), False),
    "calibration_loss": Metric("Calibration loss", lambda tally, _: tally.calibration_loss()),
    "eer_convex_hull": Metric("EER, convex hull", lambda tally, _: tally.eer(), False, "rate"),
    "eer_empirical": Metric("EER, empirical", lambda tally, _: tally.eer("empirical"), False, "rate"),
    "min_dcf": Metric("Minimum DCF", Tally.min_dcf, False, by_point=True),
    "act_dcf": Metric("Actual DCF", Tally.act_dcf, by_point=True),
    "min_a_dcf": Metric("Minimum a-DCF", Tally.min_a_dcf, False, needs_spoofs=True),
    "act_a_dcf": Metric("Actual a-DCF", Tally.act_a_dcf, needs_spoofs=True),
    "misleading_h1": Metric("Misleading under H1", lambda tally, _: tally.misleading_evidence().h1, form="rate"),
    "misleading_h2": Metric("Misleading under H2", lambda tally, _: tally.misleading_evidence().h2, form="rate"),
    "devpav": Metric("devPAV, log10", lambda tally, _: tally.devpav()),
    "log10_elub_lower": Metric("ELUB lower, log10", lambda tally, _: tally.elub()[0], form="bound"),
    "log10_elub_upper": Metric("ELUB upper, log10", lambda tally, _: tally.elub()[1], form="bound"),
    "log10_iv_lower": Metric("IV bound lower, log10", lambda tally, _: tally.invariance_bounds()[0], form="bound"),
    "log10_iv_upper": Metric("IV bound upper, log10", lambda tally, _: tally.invariance_bounds()[1], form="bound"),
}


def metrics_for(costs: Costs, *, spoofs: bool = True, bounds: bool = True) -> dict[str, Metric]:
    """The metrics that apply. With several operating points, each DCF is followed by its parts, as `min_dcf@0.01`."""
    chosen = {}
    for name, metric in METRICS.items():
        if (metric.needs_spoofs and not spoofs) or (metric.form == "bound" and not bounds):
            continue
        chosen[name] = metric
        if metric.by_point and len(costs.points) > 1:
            chosen[name] = replace(metric, title=f"{metric.title}, mean")
            for point in costs.points:
                title = f"{metric.title} at {point.p_target}"
                compute = partial(_at_point, metric, point)
                chosen[f"{name}@{point.p_target}"] = replace(metric, title=title, compute=compute)
    return chosen


def _at_point(metric: Metric, point: Costs, tally: Tally, _: Costs) -> float:
    return metric.compute(tally, point)
