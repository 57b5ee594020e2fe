"""The fusion paper's method: two linear fusions, and three ways to pick systems from training data.

Scores are (n, d) with none missing, and labels are as for `Fusion.fit`.
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.metrics import Costs, eer
from bayesfuse.model import Model
from bayesfuse.spec import Spec
from bayesfuse.trials.labels import h1_mask
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import case_matrix, column_names, default_names, refuse_infinite, training_matrix

MAX_SUBSETS = 1_000_000


class SeparatedError(InputError):
    """The training classes are separated, so the likelihood has no maximum."""


@dataclass(frozen=True, eq=False)
class LinearFusion:
    """llr = intercept + weights · scores, in the scores' own units.

    The paper's β0 is `intercept + log_training_odds`. `named` says whether columns are matched by name.
    """

    intercept: float
    weights: "pd.Series[float]"
    log_training_odds: float
    named: bool

    def llr(self, cases: ArrayLike) -> Floats:
        """Each case's natural-log LR."""
        systems = tuple(self.weights.index)
        scores = case_matrix(cases, systems, by_name=self.named)
        _refuse_gaps(scores, systems)
        return self.intercept + scores @ self.weights.to_numpy(dtype=float)

    def posterior(self, cases: ArrayLike, p_target: float | None = None) -> Floats:
        """The probability of H1 (Eq. 12) at the prior `p_target`, by default the training share of H1."""
        log_odds = self.log_training_odds if p_target is None else -Costs(p_target).llr_threshold
        return np.asarray(expit(self.llr(cases) + log_odds))


def ml_fusion(scores: ArrayLike, labels: ArrayLike, *, positive: object = None) -> LinearFusion:
    """Logistic regression by maximum likelihood (Eq. 13, 20). Raises `SeparatedError` if there is none."""
    trials = _trials(scores, labels, positive)
    [fit] = Model(trials, Spec("linear")).submodels()
    if (plugin := fit.plugins[0]) is None:
        raise SeparatedError(
            "The training classes are separated, so there is no maximum-likelihood fusion. "
            "The Bayes factor of `Fusion` is finite on such data."
        )
    coefficients, weights = fit.form.to_raw @ plugin.coefficients, np.zeros(len(trials.systems))
    weights[np.isin(trials.systems, fit.form.systems)] = coefficients[1:]
    return _fusion(trials, coefficients[0], weights, scores)


def naive_bayes_fusion(scores: ArrayLike, labels: ArrayLike, *, positive: object = None) -> LinearFusion:
    """The weights of independent Gaussian systems (Eq. 18, 19), each with its pooled variance.

    Correlated systems are counted several times over, so its LRs are then too strong.
    """
    trials = _trials(scores, labels, positive)
    h1, h2 = trials.scores[trials.is_h1], trials.scores[~trials.is_h1]
    varies = np.ptp(trials.scores, axis=0) > 0
    if (flat := varies & (np.ptp(h1, axis=0) == 0) & (np.ptp(h2, axis=0) == 0)).any():
        raise SeparatedError(
            f"System {trials.systems[flat.argmax()]!r} has one score a class, so its weight is infinite."
        )
    squares = np.square(_within_class(trials)).sum(axis=0)
    difference = (h1.mean(axis=0) - h2.mean(axis=0)) * (len(trials.scores) - 2)
    weights = np.divide(difference, squares, out=np.zeros_like(squares), where=varies)
    return _fusion(trials, -weights @ (h1.mean(axis=0) + h2.mean(axis=0)) / 2, weights, scores)


def rank_systems(scores: ArrayLike, labels: ArrayLike, *, positive: object = None) -> "pd.Series[float]":
    """The fusion's weights on standardised scores, the largest in size first.

    They are by maximum likelihood or, on separated classes, posterior medians: the series' name says which.
    """
    model = Model(_trials(scores, labels, positive), Spec("linear"))
    [fit] = model.submodels()
    if (plugin := fit.plugins[0]) is None:
        weights = model.weights()["standardised"].iloc[1:].rename("posterior median")
    else:
        weights = pd.Series(plugin.coefficients[1:], fit.form.systems, name="maximum likelihood")
    return weights.reindex(model.systems, fill_value=0.0).sort_values(key=abs, ascending=False, kind="stable")


def best_systems(scores: ArrayLike, labels: ArrayLike, k: int = 3, *, positive: object = None) -> list[str]:
    """The `k` systems with the lowest convex-hull EER, the best first. A distance is judged negated."""
    trials = _trials(scores, labels, positive)
    _check_count(k, 1, len(trials.systems))
    rates = [min(eer(trials.is_h1, column), eer(trials.is_h1, -column)) for column in trials.scores.T]
    return [trials.systems[position] for position in np.argsort(rates, kind="stable")[:k]]


def least_correlated_systems(
    scores: ArrayLike, labels: ArrayLike, k: int = 3, *, within_class: bool = False, positive: object = None
) -> list[str]:
    """The `k` systems with the least mean absolute correlation between pairs, by trying every set.

    Correlation is over all trials, or with `within_class` after each class's mean is taken off.
    """
    trials = _trials(scores, labels, positive)
    count = len(trials.systems)
    _check_count(k, min(2, count), count)
    if comb(count, k) > MAX_SUBSETS:
        raise InputError(f"There are over {MAX_SUBSETS:,} ways to choose {k} of {count} systems. Choose fewer.")
    values = _within_class(trials) if within_class else trials.scores
    varies = np.ptp(trials.scores, axis=0) > 0
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.abs(np.atleast_2d(np.corrcoef(values.T)))
    # A constant system correlates with nothing, yet is the last that we want.
    correlation[~np.outer(varies, varies) | np.isnan(correlation)] = np.inf
    subsets = np.array(list(combinations(range(count), k)))
    totals = sum(correlation[subsets[:, i], subsets[:, j]] for i, j in combinations(range(k), 2))
    return [trials.systems[position] for position in subsets[np.argmin(totals)]]


def _trials(scores: ArrayLike, labels: ArrayLike, positive: object) -> Trials:
    matrix = training_matrix(scores)
    trials = Trials(matrix, h1_mask(labels, positive), column_names(scores) or default_names(matrix.shape[1]))
    _refuse_gaps(matrix, trials.systems)
    return trials


def _refuse_gaps(scores: Floats, systems: tuple[str, ...]) -> None:
    refuse_infinite(scores, systems)
    if (gaps := np.isnan(scores).any(axis=1)).any():
        raise InputError(
            f"{gaps.sum():,} trials have a missing score (NaN), the first in row {gaps.argmax()} "
            "(counted from 0). The fusion paper's method needs every score: leave them out, or use `Fusion`."
        )


def _within_class(trials: Trials) -> Floats:
    means = trials.scores[trials.is_h1].mean(axis=0), trials.scores[~trials.is_h1].mean(axis=0)
    return trials.scores - np.where(trials.is_h1[:, None], *means)


def _fusion(trials: Trials, intercept: float, weights: Floats, given: ArrayLike) -> LinearFusion:
    n1, n2 = trials.counts
    series = pd.Series(weights, index=trials.systems, name="weight")
    return LinearFusion(float(intercept), series, float(np.log(n1 / n2)), column_names(given) is not None)


def _check_count(k: int, least: int, systems: int) -> None:
    if k not in range(least, systems + 1):
        raise InputError(f"Cannot choose {k} of {systems} systems: choose from {least} to {systems}.")
