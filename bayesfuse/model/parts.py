"""Some cases that have the same systems, as one submodel values them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats, Ints
from bayesfuse.model.submodel import Submodel
from bayesfuse.spec.bound import llr_limits
from bayesfuse.spec.strata import Placement


class Part:
    """`scores` are the cases', transformed, for the submodel's systems alone. `share` is its kind's share of H2.

    The curves are read at the `held` scores, which are the same unless given: see `Model.held`.
    """

    def __init__(
        self,
        submodel: Submodel,
        share: float,
        systems: Sequence[str],
        scores: Floats,
        context: pd.DataFrame | None,
        held: Floats | None = None,
    ) -> None:
        used = submodel.form.systems
        columns = slice(None) if len(used) == len(systems) else [systems.index(name) for name in used]
        self.submodel = submodel
        self.share = share
        self.context = context
        self.scores = self.held = scores[:, columns]
        if held is not None and held is not scores:
            self.held = held[:, columns].copy()
            # A tied value, such as a failure's, keeps what the other conditions have taught of it.
            for k, spline in enumerate(submodel.form.splines):
                np.copyto(self.held[:, k], self.scores[:, k], where=np.isin(self.scores[:, k], spline.tied_values))
        self.placement = submodel.form.strata.place(context, len(scores))

    @property
    def kind(self) -> str:
        return self.submodel.key.kind

    @property
    def has_scores(self) -> bool:
        """Whether the scores of its first case are evidence."""
        return bool(self.submodel.form.systems and self.placement.cells[0] >= 0)

    def llr(self) -> tuple[Floats, Floats]:
        """Natural-log Bayes factors and their errors. Scores are no evidence in a cell that lacks a class."""
        submodel = self.submodel
        value, error = np.zeros((2, len(self.scores)))
        rows, scores, placement = self._in_cells
        log_odds = submodel.form.log_case_odds(submodel.spec.case_odds)
        value[rows], error[rows] = submodel.posterior.llr(scores, placement, log_odds)
        if submodel.pattern:
            value = np.clip(value + self.pattern_llr, *self.limits().T)
        return value, error

    def plugin_llr(self) -> Floats:
        """By the maximum-likelihood line of each case's cell; NaN where there is none."""
        values = np.full(len(self.scores), np.nan)
        for cell, plugin in enumerate(self.submodel.explanation.plugins):
            if plugin is not None:
                rows = self.placement.cells == cell
                values[rows] = plugin.llr(self.scores if rows.all() else self.scores[rows])
        return np.asarray(values + self.pattern_llr)

    def ratio_quantiles(self, probabilities: Sequence[float]) -> Floats:
        """(m, probabilities): of the posterior of each case's natural-log likelihood ratio, without the bound."""
        quantiles = np.zeros((len(self.scores), len(probabilities)))
        rows, scores, placement = self._in_cells
        quantiles[rows] = self.submodel.posterior.ratio_quantiles(scores, placement, probabilities)
        return quantiles + self.pattern_llr[:, None]

    def counts(self) -> Floats:
        """(m, 2): the effective numbers of H1 and H2 training trials in each case's cell."""
        if pattern := self.submodel.pattern:
            return pattern.of_cases(self.context, len(self.scores))[1]
        return np.vstack([self.submodel.form.counts, np.zeros(2)])[self.placement.cells]

    def limits(self) -> Floats:
        """(m, 2): the bound on each case's natural-log Bayes factor; infinite in the paper's model."""
        return llr_limits(self.submodel.form.rates_at(self.counts()))

    @cached_property
    def pattern_llr(self) -> Floats:
        """What the pattern of missing systems adds to each case's natural-log Bayes factor."""
        pattern = self.submodel.pattern
        return pattern.of_cases(self.context, len(self.scores))[0] if pattern else np.zeros(len(self.scores))

    @property
    def _in_cells(self) -> tuple[Ints | slice, Floats, Placement]:
        if self.context is None or (self.placement.cells >= 0).all():
            return slice(None), self.held, self.placement
        rows = np.flatnonzero(self.placement.cells >= 0)
        return rows, self.held[rows], self.placement.take(rows)
