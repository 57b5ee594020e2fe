"""Whether a missing score depends on the label, and what a pattern of missing scores is worth if it is evidence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.spec.bound import bounded_llr, crossover_rates
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Strata
from bayesfuse.trials.record import Trials

# Rates differ materially when they are this far apart, with odds in at least this ratio.
_LEAST_DIFFERENCE = 0.01
_LEAST_ODDS_RATIO = 1.5
_BEYOND_CHANCE = 10.83  # chi-squared with one degree of freedom exceeds it once in 1,000
_PRIOR_SD = 5.0  # of a pattern's natural-log ratio, as of the default prior's intercept
_NODES = 401


@dataclass(frozen=True, eq=False)
class PatternFactor:
    """The Bayes factor of one pattern of missing systems, as a natural log for each cell of `strata`.

    It comes from the same model as a score's, with a constant for g, so it allows for few trials in the same way.
    `counts` is (cells, 2), of the trials of every pattern.
    """

    strata: Strata
    llr: Floats
    counts: Floats

    @classmethod
    def fitted_to(cls, trials: Trials, has_pattern: Bools, spec: Spec) -> Self:
        design, has_pattern = _design(trials, has_pattern, spec)
        signs = 2.0 * design.trials.is_h1 - 1.0
        form = design.form
        llr = np.zeros(form.strata.cells)
        for cell, log_odds in enumerate(form.log_case_odds(spec.case_odds)):
            if (rows := has_pattern & (design.placement.cells == cell)).any():
                g, weights = _posterior(signs[rows], design.offsets[rows], design.weights[rows])
                odds = np.exp(bounded_llr(g, crossover_rates(form.counts[cell])) + log_odds)
                llr[cell] = np.log((weights @ (odds / (1 + odds))) / (weights @ (1 / (1 + odds)))) - log_odds
        return cls(form.strata, llr, form.counts)

    def of_cases(self, context: pd.DataFrame | None, count: int) -> tuple[Floats, Floats]:
        """Each case's factor, and the (m, 2) counts behind it: none in a cell that lacks a class."""
        cells = self.strata.cells_of(context, count)
        return np.append(self.llr, 0.0)[cells], np.vstack([self.counts, np.zeros(2)])[cells]


def refuse_unexplained_gaps(trials: Trials, spec: Spec, kind: str) -> None:
    """Ask what missing scores mean, if the classes' rates of them differ in like circumstances."""

    gaps = np.isnan(trials.scores)
    for k in np.flatnonzero(gaps.any(axis=0)):
        design, missing = _design(trials, gaps[:, k], spec)
        is_h1 = design.trials.is_h1
        # Weighting each trial by the other class's chance gives both classes the same mix of circumstances.
        balance = 1 / (1 + np.exp(np.where(is_h1, 1, -1) * design.offsets))
        table = np.empty((2, 2))
        for line, rows in zip(table, (is_h1, ~is_h1), strict=True):
            weights = design.weights[rows]
            own = balance[rows]
            rate = np.average(missing[rows], weights=weights * own)
            line[:] = np.array([rate, 1 - rate]) * (weights @ own) ** 2 / (weights @ own**2)
        first, second = table[:, 0] / table.sum(axis=1)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        low, high = sorted([first * (1 - second), second * (1 - first)])
        material = abs(first - second) >= _LEAST_DIFFERENCE and high >= _LEAST_ODDS_RATIO * low
        if material and 2 * xlogy(table, table / expected).sum() > _BEYOND_CHANCE:
            raise InputError(
                f"System {trials.systems[k]!r} has no score in {first:.1%} of the H1 trials but {second:.1%} of the "
                f"{kind} trials. If a case's score would be missing for the same reasons, as when only scores above a "
                f"threshold are returned, give {option('missingness', 'evidence')}. If the gaps come from how the "
                f"training set was made, give {option('missingness', 'random')}. The data cannot tell which."
            )


def _design(trials: Trials, flags: Bools, spec: Spec) -> tuple[Regression, Bools]:
    """The weights and offsets of the trials when the flag is their one score; and the flags of the trials kept."""
    flagged = Trials(flags[:, None].astype(float), trials.is_h1, ("flag",), trials.clusters, trials.context)
    design = Regression.build(flagged, Spec(Line(), conditions=spec.conditions, quality=spec.quality))
    return design, flags[design.form.strata.cells_of(trials.context, len(flags)) >= 0]


def _posterior(signs: Floats, offsets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A grid of g with its posterior weights. The density is log-concave, so each grid finds the next one's ends."""
    keys, rows = np.unique(signs + 1j * offsets.round(3), return_inverse=True)
    totals = np.bincount(rows, weights)
    grid = np.linspace(-8, 8, _NODES) * _PRIOR_SD
    for _ in range(3):
        g = grid
        logs = -np.logaddexp(0, -keys.real * (g[:, None] + keys.imag)) @ totals - (g / _PRIOR_SD) ** 2 / 2
        inside = np.flatnonzero(logs > logs.max() - 40)
        grid = np.linspace(g[max(inside[0] - 1, 0)], g[min(inside[-1] + 1, _NODES - 1)], _NODES)
    return g, np.exp(logs - logs.max())
