"""The fusion paper's three ways to pick systems from training data."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.errors import InputError
from bayesfuse.metrics import eer
from bayesfuse.model import Model
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.studies.fusion_method import centred_within_class, complete_trials

MAX_SUBSETS = 1_000_000  # Every set is held in memory at once.


def rank_systems(scores: ArrayLike, labels: ArrayLike, *, positive: object = None) -> "pd.Series[float]":
    """The fusion's weights on standardised scores, the largest in size first.

    They are by maximum likelihood or, on separated classes, posterior medians: the series' name says which.

    Parameters
    ----------
    scores : (n, systems) array-like or DataFrame
        None may be missing.
    labels : (n,) array-like
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> from bayesfuse import simulated_fusion_scores
    >>> train = simulated_fusion_scores()[0][::10]
    >>> rank_systems(train[["sim12", "sim01"]], train.label).index.tolist()
    ['sim01', 'sim12']
    """
    model = Model.of(complete_trials(scores, labels, positive), Spec(Line()))
    [fit] = model.submodels()
    if (plugin := fit.explanation.plugins[0]) is None:
        weights = model.weights()["standardised"].iloc[1:].rename("posterior median")
    else:
        weights = pd.Series(plugin.coefficients[1:], fit.form.systems, name="maximum likelihood")
    return weights.reindex(model.systems, fill_value=0.0).sort_values(key=abs, ascending=False, kind="stable")


def best_systems(scores: ArrayLike, labels: ArrayLike, k: int = 3, *, positive: object = None) -> list[str]:
    """The `k` systems with the lowest convex-hull EER, the best first. A distance is judged negated.

    Parameters
    ----------
    scores : (n, systems) array-like or DataFrame
        None may be missing.
    labels : (n,) array-like
    k : int
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> from bayesfuse import simulated_fusion_scores
    >>> train = simulated_fusion_scores()[0][::10]
    >>> best_systems(train[["sim12", "sim01"]], train.label, k=1)
    ['sim01']
    """
    trials = complete_trials(scores, labels, positive)
    _check_count(k, 1, len(trials.systems))
    rates = [min(eer(trials.is_h1, column), eer(trials.is_h1, -column)) for column in trials.scores.T]
    return [trials.systems[position] for position in np.argsort(rates, kind="stable")[:k]]


def least_correlated_systems(
    scores: ArrayLike, labels: ArrayLike, k: int = 3, *, within_class: bool = False, positive: object = None
) -> list[str]:
    """The `k` systems with the least mean absolute correlation between pairs, by trying every set.

    Parameters
    ----------
    scores : (n, systems) array-like or DataFrame
        None may be missing.
    labels : (n,) array-like
    k : int
    within_class : bool
        Take off each class's mean first. By default, correlation is over all trials as they are.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> from bayesfuse import simulated_fusion_scores
    >>> train = simulated_fusion_scores()[0][::10]
    >>> least_correlated_systems(train[["sim01", "sim02", "sim11", "sim12"]], train.label, k=2)
    ['sim11', 'sim12']
    """
    trials = complete_trials(scores, labels, positive)
    count = len(trials.systems)
    _check_count(k, min(2, count), count)
    if comb(count, k) > MAX_SUBSETS:
        raise InputError(f"There are over {MAX_SUBSETS:,} ways to choose {k} of {count} systems. Choose fewer.")
    values = centred_within_class(trials) if within_class else trials.scores
    varies = np.ptp(trials.scores, axis=0) > 0
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.abs(np.atleast_2d(np.corrcoef(values.T)))
    # A constant system correlates with nothing, yet is the last that we want.
    correlation[~np.outer(varies, varies) | np.isnan(correlation)] = np.inf
    subsets = np.array(list(combinations(range(count), k)))
    totals = sum(correlation[subsets[:, i], subsets[:, j]] for i, j in combinations(range(k), 2))
    return [trials.systems[position] for position in subsets[np.argmin(totals)]]


def _check_count(k: int, least: int, systems: int) -> None:
    if k not in range(least, systems + 1):
        raise InputError(f"Cannot choose {k} of {systems} systems: choose from {least} to {systems}.")
