"""The regression on one set of systems, fitted to the training rows that have them all."""

from functools import cached_property

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.engines.quadrature.plugin import Plugin, maximum_likelihood
from bayesfuse.engines.quadrature.posterior import Posterior
from bayesfuse.errors import InputError
from bayesfuse.model.settings import Settings
from bayesfuse.spec.dependence import class_weights
from bayesfuse.spec.priors import as_record, for_systems
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.record import Trials


class Submodel:
    """`used` lists the columns in the regression: the systems that are present and vary in training.

    `trials` and all cases are already transformed, and have a column for every system of the whole model.
    """

    def __init__(self, trials: Trials, present: Bools, settings: Settings) -> None:
        self.present, self._settings = present, settings
        scores = trials.scores if present.all() else trials.scores[:, present]
        is_h1, sources = trials.is_h1, trials.sources
        gaps = np.isnan(scores)
        if gaps.any():
            complete = ~gaps.any(axis=1)
            scores, is_h1 = scores[complete], is_h1[complete]
            sources = None if sources is None else sources[complete]
            if is_h1.all() or not is_h1.any():
                counts = zip(np.array(trials.systems)[present], gaps.sum(axis=0), strict=True)
                raise InputError(
                    f"No {'H2' if is_h1.any() else 'H1'} training trial has a score from every system. "
                    f"Missing (NaN): {', '.join(f'{name} {count}' for name, count in counts if count)}."
                )
        low, high = column_range(scores)
        # A spread of a few rounding errors is no spread.
        varies = high - low > 4 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
        self.used: list[int] = np.flatnonzero(present)[varies].tolist()
        self.low, self.high = low[varies], high[varies]
        self.prior = for_systems(settings.prior, self.used, len(present))
        names = tuple(trials.systems[k] for k in self.used)
        self.regression = Regression.standardise(scores if varies.all() else scores[:, varies], is_h1, names)
        if sources is not None and self.used:
            self.regression = self.regression.weighted(class_weights(self.regression, sources))

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.regression, as_record(self.prior), self._settings.random_state)

    @cached_property
    def plugin(self) -> Plugin | None:
        return maximum_likelihood(self.regression)

    def columns_of(self, cases: Floats) -> Floats:
        return cases if len(self.used) == cases.shape[1] else cases[:, self.used]

    def llr(self, cases: Floats) -> tuple[Floats, Floats]:
        """Log Bayes factors and their errors. With no system there is no evidence."""
        if not self.used:
            return np.zeros(len(cases)), np.zeros(len(cases))
        return self.posterior.llr(self.columns_of(cases), self.regression.log_case_odds(self._settings.case_odds))

    def plugin_llr(self, cases: Floats) -> Floats:
        return np.full(len(cases), np.nan) if self.plugin is None else self.plugin.llr(self.columns_of(cases))


def column_range(scores: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value; numpy is far quicker on one column at a time."""
    return np.array([column.min() for column in scores.T]), np.array([column.max() for column in scores.T])
