"""The identity shape: one system's own likelihood ratios, taken as they stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.spec.dependence import WIDEST_LLR
from bayesfuse.spec.priors import Normal, Prior
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.settings import Posterior, Shape, Spec
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Placement
from bayesfuse.text import first_true
from bayesfuse.trials.outliers import is_whole
from bayesfuse.trials.record import RowNamer, Trials
from bayesfuse.trials.transforms import LogBase, named_base, natural_logs, refuse_wrong_base


@dataclass(frozen=True)
class Identity(Shape):
    log_base: LogBase

    option = "identity"
    why_no_weights = "The identity shape learns nothing, so it has no weights."
    scale_name = "Natural-log ratio"
    held_out_proviso = (
        "The values are the system's own likelihood ratios, unchanged. They count as held out only if these "
        "trials, and their sources, had no part in building the system."
    )
    learns = False
    bounded = False
    takes_extremes = True
    trusts_h2_tail = False

    @property
    def name(self) -> str:
        return f"identity, of {'ratios' if self.log_base == 'ratio' else f'log ratios to base {self.log_base}'}"

    @property
    def description(self) -> str:
        return self.name

    @property
    def advice(self) -> list[str]:
        return [f"Check the {option('log_base')}. To recalibrate the ratios, use {option('shape', 'curved')}."]

    def check_settings(self, spec: Spec) -> None:
        changes = {
            "prior": spec.prior != Normal(),
            "case_odds": spec.case_odds != "even",
            "transform": spec.transforms,
            "conditions": spec.conditions,
            "quality": spec.quality,
            "missingness": spec.missing_is_evidence,
        }
        if name := first_true(changes):
            advice = f" To judge groups of trials apart, validate with {option('by')}." if spec.context else ""
            raise InputError(
                f"The identity shape leaves the ratios as they are, so it takes no {option(name)}.{advice}"
            )

    def check_trials(self, trials: Trials) -> None:
        system, *others = trials.systems
        if others:
            raise InputError(
                f"The identity shape takes one system's likelihood ratios, but there are {len(trials.systems)} "
                f"systems: {', '.join(trials.systems)}. Give just one."
            )
        refuse_wrong_base(trials.scores, system, self.log_base, named_base(system))

    def transformed(self, scores: Floats, systems: Sequence[str], where: RowNamer) -> Floats:
        return natural_logs(scores, systems[0], self.log_base, where)

    def may_be_far(self, given: Floats, transformed: Floats) -> Bools:
        """A system's own ratio may be as strong as it likes, unless it looks like a failure code."""
        return is_whole(given) & np.isfinite(transformed)

    def usable_systems(self, scores: Floats) -> Bools:
        return np.ones(scores.shape[1], dtype=bool)

    def splines(self, trials: Trials, prior: Prior) -> list[Spline]:
        return [Spline.line(0.0, 1.0) for _ in trials.systems]

    def comparable(self, splines: Sequence[Spline], scores: Floats) -> Floats:
        return scores.clip(-WIDEST_LLR, WIDEST_LLR)

    def fit(self, regression: Regression, *, quick: bool) -> Posterior:
        return GivenRatios()


class GivenRatios:
    """The `Posterior` of a model that has nothing to learn: the sum of the scores, which are natural-log ratios.

    With no scores that sum is 0, so it also serves any shape when no system is left.
    """

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> Floats:
        return np.array([scores.sum(axis=1), self.promised_error(scores)])

    def promised_error(self, llr: Floats) -> Floats:
        return np.zeros(len(llr))

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        return np.tile(scores.sum(axis=1, keepdims=True), len(probabilities))

    def drawn(self) -> Self:
        return self
