"""Where a case's scores lie among the training scores."""

from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.casework.limits import Range
from bayesfuse.model import Model
from bayesfuse.model.screening import Screened
from bayesfuse.trials.context import combinations
from bayesfuse.trials.scores import finite_ends

BINS = 60
_SPIKE = 0.02  # A class is a spike if the middle 90% of it takes less than this share of the axis.


@dataclass(frozen=True, eq=False)
class Position:
    """Of one score of the case. Pairs are (H1, H2).

    The histograms span the training scores and the case, on the model's (transformed) scale. `place` is the
    case's position along them, from 0 to 1. The scale is `compressed` if one class would otherwise be a spike.
    """

    system: str
    score: float
    training_range: Range
    share_below: tuple[float, float]
    histograms: tuple[Floats, Floats]
    place: float
    compressed: bool


def positions(model: Model, case: Screened) -> tuple[Position, ...]:
    """Of each score that one case has, the weightiest system first, among the training trials of its condition."""
    trials = model.trials
    present = ~np.isnan(case.scores[0])
    [own] = combinations(case.context, 1)
    rows = combinations(trials.context, len(trials.is_h1)).get(own, np.arange(0))
    found = []
    for k in _by_weight(model):
        has = rows[~np.isnan(trials.scores[rows, k])]
        scores = trials.scores[has, k]
        is_h1 = trials.is_h1[has]
        score = float(case.cases.scores[0, k])
        if not present[k] or is_h1.all() or not is_h1.any():
            continue
        scaled = finite_ends(np.append(model.require_steps().transformed.scores[has, k], case.scores[0, k])[:, None])[
            :, 0
        ]
        low, middle, high = min(
            (np.quantile(scaled[:-1][side], [0.05, 0.5, 0.95]) for side in (is_h1, ~is_h1)), key=np.ptp
        )
        if compressed := bool(0 < high - low < _SPIKE * np.ptp(scaled)):
            scaled = np.arcsinh((scaled - middle) / (high - low))
        places = (scaled - scaled.min()) / (np.ptp(scaled) or 1.0)
        h1, h2 = (np.histogram(places[:-1][side], BINS, (0, 1))[0] for side in (is_h1, ~is_h1))
        below = float(np.mean(scores[is_h1] < score)), float(np.mean(scores[~is_h1] < score))
        span = float(scores.min()), float(scores.max())
        found.append(
            Position(trials.systems[k], score, span, below, (h1 / h1.max(), h2 / h2.max()), places[-1], compressed)
        )
    return tuple(found)


def _by_weight(model: Model) -> list[int]:
    if not model.spec.shape.has_weights or len(model.systems) == 1:
        return list(range(len(model.systems)))
    weights = model.weights()["standardised"].abs().to_numpy().reshape(-1, len(model.systems) + 1)
    return [int(k) for k in np.argsort(-weights[:, 1:].max(axis=0), kind="stable")]
