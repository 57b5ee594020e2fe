"""The exact route: BF = (E[ζ*] / E[1 − ζ*]) / r from one posterior, by the cheapest method that is accurate enough.

1. A closed form, where its error bound is small.
2. Nodes shared by all cases, more of them as needed.
3. Nodes of the case's own, around the posterior with the case added under its less likely label.

Which method a case gets depends on that case and the training data alone.
"""

from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.accuracy import promised_error
from bayesfuse.engines.quadrature.expansion import Expansion
from bayesfuse.engines.quadrature.integration import Integrator
from bayesfuse.engines.quadrature.mode import find_mode
from bayesfuse.engines.quadrature.propagation import match_moments
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

_CASES_AT_ONCE = 32_768  # This bounds the memory of a call.
_WORK_PER_CASE = 100  # of the closed form, in rows × nodes. It only decides whether threads are worth starting.
# The closed form is used where its error bound is within this share of the promised error.
_CLOSED_FORM_SHARE = 1 / 4
# Below these values of `Expansion.non_normality`, its Gaussian is good enough to give quantiles, and to place nodes.
_NORMAL_FOR_QUANTILES, _NORMAL_FOR_PROPOSAL = 0.01, 0.5
# The effective nodes behind any other quantile. They fix a 5% point to about 0.025 posterior sds.
_QUANTILE_ESS = 8000
# Beyond this many sds from the training scores, only a case's direction still matters.
_FARTHEST = 1e50


class Quadrature:
    """The posterior of the paper's linear model, and the Bayes factors that follow from it. It has one cell."""

    def __init__(self, regression: Regression) -> None:
        self.regression, self.form = regression, regression.form
        self.target = Target.build(regression)
        self.mode = find_mode(self.target)
        self._expansion = Expansion(self.target, self.mode)

    def promised_error(self, llr: Floats) -> Floats:
        return promised_error(llr, len(self.form.systems))

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> tuple[Floats, Floats]:
        offset = float(log_case_odds[0])
        value, error = np.empty((2, len(scores)))

        def expand(part: slice) -> None:
            value[part], error[part] = self._expansion.log_odds(self._rows(scores[part]).T, offset)

        map_threads(expand, slices(len(scores), _CASES_AT_ONCE), _WORK_PER_CASE * len(scores))
        value -= offset
        pending = np.flatnonzero(~(error <= self.promised_error(value) * _CLOSED_FORM_SHARE))
        for first in range(0, len(pending), _CASES_AT_ONCE):
            cases = pending[first : first + _CASES_AT_ONCE]
            value[cases], error[cases] = self._integrator.llr(self._rows(scores[cases]), offset)
        return value, error

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        return self.coefficient_quantiles(self._rows(scores), probabilities)

    def coefficient_quantiles(self, matrix: Floats, probabilities: Sequence[float]) -> Floats:
        if self._expansion.non_normality() < _NORMAL_FOR_QUANTILES:
            gaussian = self._expansion.gaussian
            sds = np.hypot.reduce(matrix @ gaussian.root.T, axis=1)
            normal = [NormalDist().inv_cdf(probability) for probability in probabilities]
            return (matrix @ gaussian.mean)[:, None] + np.outer(sds, normal)
        for size in self._integrator.shared.sizes:
            if (nodes := self._integrator.shared.nodes(size)).effective >= _QUANTILE_ESS:
                break
        weights = np.exp(nodes.log_weights - nodes.log_weights.max())
        return np.array(
            [np.quantile(row @ nodes.columns, probabilities, weights=weights, method="inverted_cdf") for row in matrix]
        )

    def _rows(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            rows = self.regression.design(scores)
        if max(rows.max(initial=0), -rows.min(initial=0)) > _FARTHEST:
            far = np.abs(rows).max(axis=1) > _FARTHEST
            centre, scale = self.regression.scaling
            direction = _largest_one(scores[far] / 2 - centre / 2) / scale
            rows[far, 1:] = _FARTHEST * _largest_one(direction)
        return rows

    @cached_property
    def _integrator(self) -> Integrator:
        nearly_gaussian = self._expansion.non_normality() < _NORMAL_FOR_PROPOSAL
        bulk = self._expansion.gaussian if nearly_gaussian else match_moments(self.target, self.mode)
        return Integrator(self.target, self.mode, bulk, self.regression.spec.random_state)


def _largest_one(rows: Floats) -> Floats:
    return np.asarray(rows / np.abs(rows).max(axis=1, keepdims=True))
