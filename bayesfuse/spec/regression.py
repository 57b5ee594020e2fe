"""The logistic regression that a specification makes of some trials. Every engine and the PyMC graph start from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.numerics.likelihood import Rows
from bayesfuse.numerics.newton import FLAT, logistic_regression
from bayesfuse.numerics.threads import one_blas_thread
from bayesfuse.spec.bound import crossover_rates
from bayesfuse.spec.dependence import effective_counts, weights_of_copies
from bayesfuse.spec.priors import LearntNormal, Normal, Prior, PyMCPrior, RecordPrior, coefficient_names, for_systems
from bayesfuse.spec.settings import CaseOdds, Spec
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Placement, Strata
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import finite_ends, standardise

_KNOTS = 9  # of the offset along a quality measure: its ends and octiles
_STEP_SD = 2.0  # the prior on the change of the log odds from one knot to the next


@dataclass(frozen=True, eq=False)
class Form:
    """There is a spline for each system. `counts` is (cells, 2): the effective numbers of H1 and H2 trials."""

    systems: tuple[str, ...]
    splines: tuple[Spline, ...]
    prior: Prior
    strata: Strata
    counts: Floats
    bounded: bool

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        return tuple(coefficient_names(self.systems))

    @cached_property
    def rates(self) -> Floats:
        """(cells, 2): the bound's ε1 and ε2."""
        return self.rates_at(self.counts)

    def rates_at(self, counts: Floats) -> Floats:
        """The same for other (…, 2) effective counts. They are 0 if there is no bound."""
        return crossover_rates(counts) * self.bounded

    def log_case_odds(self, case_odds: CaseOdds) -> Floats:
        """ln r in each cell: the offset of a case's own row."""
        return np.log(self.counts[:, 0] / self.counts[:, 1]) * (case_odds == "design")

    @property
    def record_prior(self) -> RecordPrior:
        """The prior. Only PyMC can evaluate a function, so the default stands in for one where a guess will do."""
        return Normal() if isinstance(self.prior, PyMCPrior) else self.prior

    @property
    def learns_weights(self) -> bool:
        """Whether the data choose the sd of the weights' prior. Otherwise it holds as given."""
        return isinstance(self.prior, LearntNormal)

    @property
    def to_raw(self) -> Floats:
        """The matrix that turns β into the intercept and weights in the scores' own units. A curve's β stays."""
        matrix = np.eye(len(self.splines) + 1)
        for k, spline in enumerate(self.splines, 1):
            if spline.is_straight:
                matrix[[0, k], k] = np.append(-spline.centres, 1) / spline.widths
        return matrix

    @property
    def from_raw(self) -> Floats:
        return np.linalg.inv(self.to_raw)


@dataclass(frozen=True, eq=False)
class Regression:
    """label ~ Bernoulli(sigmoid(g(scores) + offset)), where each row's log likelihood is multiplied by its weight.

    `trials` are those of the form's systems and cells. A weight is below 1 where trials share sources, or are copies.
    """

    trials: Trials
    spec: Spec
    form: Form
    placement: Placement
    weights: Floats
    offsets: Floats

    @classmethod
    def build(cls, trials: Trials, spec: Spec) -> Self:
        """From transformed trials with no missing score. Systems that do not vary are left out."""
        strata = Strata.fitted_to(trials.context, trials.is_h1)
        placement = strata.place(trials.context, len(trials.is_h1))
        in_cell = placement.cells >= 0
        if not in_cell.any():
            raise InputError("No combination of the conditions has training trials of both classes.")
        if not in_cell.all():
            return cls.build(trials.take(in_cell), spec)
        trials = trials.with_scores(finite_ends(trials.scores))
        usable = spec.shape.usable_systems(trials.scores)
        trials = trials.of_systems(usable)
        prior = for_systems(spec.prior, usable)
        with one_blas_thread():
            splines = spec.shape.splines(trials, prior)
            weights, counts = _weights_and_counts(trials, splines, placement.cells, spec)
            splines = spec.shape.finer(splines, trials, prior, counts.sum(axis=0))
            offsets = design_offsets(trials.is_h1, weights, placement.cells, counts, trials.context)
        form = Form(trials.systems, tuple(splines), prior, strata, counts, spec.shape.bounded)
        return cls(trials, spec, form, placement, weights, offsets)

    @cached_property
    def scaling(self) -> tuple[Floats, Floats]:
        """Each system's centre and scale."""
        return standardise(self.trials.scores, self.trials.is_h1)


def _weights_and_counts(trials: Trials, splines: list[Spline], cells: Ints, spec: Spec) -> tuple[Floats, Floats]:
    """Each trial's weight, which is one over its class's design effect, and the (cells, 2) effective counts."""
    is_h1 = trials.is_h1
    groups = 2 * cells + ~is_h1
    rows = np.bincount(groups).reshape(-1, 2)
    weights = np.ones(rows.shape)
    if (clusters := trials.clusters) is not None and splines:
        values = spec.shape.comparable(splines, trials.scores)
        weights[:] = effective_counts(values, is_h1, clusters, pooled=spec.design_effect == "pooled") / rows.sum(axis=0)
        if len(rows) > 1:
            # A cell takes the larger of its own design effect and that of all trials, since cells share sources too.
            members = (cells == cell for cell in range(len(rows)))
            weights = np.minimum(weights, [effective_counts(values[m], is_h1[m], clusters[m]) for m in members] / rows)
    if trials.copies is not None and trials.sources is None:
        for place, side in enumerate((is_h1, ~is_h1)):
            weights[:, place] = weights_of_copies(weights[:, place], trials.copies[side])
    return weights.ravel()[groups], rows * weights


def design_offsets(is_h1: Bools, weights: Floats, cells: Ints, counts: Floats, context: pd.DataFrame | None) -> Floats:
    """The log odds of H1 that the training set's design gives each trial, so that no circumstance becomes evidence.

    They are ln(n1 / n2) of the trial's cell, from the (cells, 2) `counts`, plus a smooth regression on the quality.
    """
    offsets: Floats = np.log(counts[:, 0] / counts[:, 1])[cells]
    if context is not None and (quality := context.select_dtypes("float").to_numpy()).size:
        for cell in range(len(counts)):
            own = cells == cell
            columns = np.vstack([np.ones(own.sum()), *map(_ramps, quality[own].T)])
            prior_sds = np.append(FLAT, np.full(len(columns) - 1, _STEP_SD))
            rows = Rows.labelled(columns.copy(), is_h1[own], weights[own], offsets[own])
            offsets[own] += logistic_regression(rows, prior_sds) @ columns
    return offsets


def _ramps(measure: Floats) -> Floats:
    """(segments, trials): each column of the regression rises from 0 to 1 between two quantiles of the measure."""
    knots = np.unique(np.quantile(measure, np.linspace(0, 1, _KNOTS)))
    return ((measure - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1)
