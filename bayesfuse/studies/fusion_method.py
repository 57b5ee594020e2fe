"""The fusion paper's two linear fusions. Equation numbers are that paper's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.metrics import Costs
from bayesfuse.model.plugin import plugin_fits
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.labels import h1_mask
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import case_matrix, column_names, default_names, refuse_infinite, training_matrix


class SeparatedError(InputError):
    """The training classes are separated, so the likelihood has no maximum."""


@dataclass(frozen=True, eq=False)
class LinearFusion:
    """llr = intercept + weights · scores, in the scores' own units, from `ml_fusion` or `naive_bayes_fusion`.

    Attributes
    ----------
    intercept : float
    weights : Series
        One for each system.
    log_training_odds : float
        ln(n1 / n2). The paper's β0 is `intercept + log_training_odds`.
    named : bool
        Whether a case's columns are matched by name.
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
    """Logistic regression by maximum likelihood (Eq. 13, 20). Raises `SeparatedError` if there is none.

    Parameters
    ----------
    scores : (n, systems) array-like or DataFrame
        None may be missing.
    labels : (n,) array-like
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    A score of 1 is three times as common under H1 as under H2:

    >>> fusion = ml_fusion([1, 1, 1, 0, 1, 0, 0, 0], [1, 1, 1, 1, 0, 0, 0, 0])
    >>> np.exp(fusion.llr([1])).round(2).tolist()
    [3.0]
    """
    trials = complete_trials(scores, labels, positive)
    fit = Regression.build(trials, Spec(Line()))
    [plugin] = plugin_fits(fit)
    if plugin is None:
        raise SeparatedError(
            "The training classes are separated, so there is no maximum-likelihood fusion. "
            "The Bayes factor of `Fusion` is finite on such data."
        )
    coefficients = fit.form.to_raw @ plugin.coefficients
    weights = np.zeros(len(trials.systems))
    weights[np.isin(trials.systems, fit.form.systems)] = coefficients[1:]
    return _fusion(trials, coefficients[0], weights, scores)


def naive_bayes_fusion(scores: ArrayLike, labels: ArrayLike, *, positive: object = None) -> LinearFusion:
    """The weights of independent Gaussian systems (Eq. 18, 19), each with its pooled variance.

    Correlated systems are counted several times over, so its LRs are then too strong.

    Parameters
    ----------
    scores : (n, systems) array-like or DataFrame
        None may be missing.
    labels : (n,) array-like
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> naive_bayes_fusion([1.0, 3.0, -1.0, 1.0], [1, 1, 0, 0]).llr([1.0, 3.0]).tolist()
    [0.0, 2.0]
    """
    trials = complete_trials(scores, labels, positive)
    h1, h2 = trials.scores[trials.is_h1], trials.scores[~trials.is_h1]
    varies = np.ptp(trials.scores, axis=0) > 0
    if (flat := varies & (np.ptp(h1, axis=0) == 0) & (np.ptp(h2, axis=0) == 0)).any():
        raise SeparatedError(
            f"System {trials.systems[flat.argmax()]!r} has one score a class, so its weight is infinite."
        )
    squares = np.square(centred_within_class(trials)).sum(axis=0)
    difference = (h1.mean(axis=0) - h2.mean(axis=0)) * (len(trials.scores) - 2)
    weights = np.divide(difference, squares, out=np.zeros_like(squares), where=varies)
    return _fusion(trials, -weights @ (h1.mean(axis=0) + h2.mean(axis=0)) / 2, weights, scores)


def complete_trials(scores: ArrayLike, labels: ArrayLike, positive: object) -> Trials:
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


def centred_within_class(trials: Trials) -> Floats:
    means = trials.scores[trials.is_h1].mean(axis=0), trials.scores[~trials.is_h1].mean(axis=0)
    return trials.scores - np.where(trials.is_h1[:, None], *means)


def _fusion(trials: Trials, intercept: float, weights: Floats, given: ArrayLike) -> LinearFusion:
    n1, n2 = trials.counts
    series = pd.Series(weights, index=trials.systems, name="weight")
    return LinearFusion(float(intercept), series, float(np.log(n1 / n2)), column_names(given) is not None)
