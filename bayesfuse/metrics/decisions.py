"""Decisions at stated priors and costs, and their detection cost functions (DCFs)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools
from bayesfuse.errors import InputError
from bayesfuse.metrics.costs import Costs, given_costs
from bayesfuse.metrics.inputs import one_column, two_labels
from bayesfuse.metrics.tally import Tally


def decide(llr: ArrayLike, costs: Costs | None = None, **named: Any) -> Bools:
    """True where accepting H1 has the lower expected cost, at one operating point.

    Parameters
    ----------
    llr : float or (n,) array-like
        Natural-log LRs.
    costs : Costs
        Or its fields in its place, such as `p_target=0.01`.

    Returns
    -------
    (n,) array of bool
        Whether each is above ln(c_fa (1 − p_target) / (c_miss p_target)).

    Examples
    --------
    >>> decide([1.0, 5.0], Costs(p_target=0.01)).tolist()
    [False, True]
    """
    if costs is None and "p_target" not in named:
        raise InputError("A decision needs the prior probability of H1: give a Costs, or p_target=.")
    return one_column(np.atleast_1d(llr)) > given_costs(costs, named).llr_threshold


def min_dcf(
    labels: ArrayLike,
    scores: ArrayLike,
    costs: Costs | None = None,
    *,
    positive: object = None,
    **named: Any,
) -> float:
    """The normalised detection cost at the best threshold: 1 is no better than the prior alone.

    With several operating points it is their mean, each at its own best threshold, as NIST SRE scores it.

    Parameters
    ----------
    labels, scores : (n,) array-like
        Each trial's label and score. Higher scores favour H1.
    costs : Costs
        Or its fields in its place, such as `p_target=0.01`.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> min_dcf([1, 1, 0, 0], [1, 3, 0, 2], p_target=[0.01, 0.005])
    0.5
    """
    return Tally.of(labels, scores, positive=positive).min_dcf(given_costs(costs, named))


def act_dcf(
    labels: ArrayLike, llr: ArrayLike, costs: Costs | None = None, *, positive: object = None, **named: Any
) -> float:
    """The normalised detection cost of the decisions that `decide` makes; for several operating points, the mean.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    costs : Costs
        Or its fields in its place, such as `p_target=0.01`.
    positive : optional
        The label that means H1, if the pair is not a known one.

    Examples
    --------
    >>> act_dcf([1, 1, 0, 0], [2.0, -1.0, -2.0, 1.0], p_target=0.5)
    1.0
    """
    return Tally.of(labels, llr, positive=positive).act_dcf(given_costs(costs, named))


def min_a_dcf(
    labels: ArrayLike,
    scores: ArrayLike,
    costs: Costs | None = None,
    *,
    kinds: ArrayLike | None = None,
    positive: object = None,
    **named: Any,
) -> float:
    """The architecture-agnostic detection cost of ASVspoof 5 (Shim et al. 2024), at the best threshold.

    Parameters
    ----------
    labels, scores : (n,) array-like
        The labels are a pair and "spoof", or just a pair if `kinds` is given.
    costs : Costs, or its fields `a_dcf_priors=` and `a_dcf_costs=`
    kinds : (n,) array-like, optional
        "spoof" or one other kind, for each H2 trial.

    Examples
    --------
    >>> round(min_a_dcf(["target", "nontarget", "spoof"], [2.0, -1.0, 3.0]), 3)
    0.84
    """
    return _with_spoofs(labels, scores, kinds, positive).min_a_dcf(_a_dcf_costs(costs, named))


def act_a_dcf(
    labels: ArrayLike,
    llr: ArrayLike,
    costs: Costs | None = None,
    *,
    kinds: ArrayLike | None = None,
    positive: object = None,
    **named: Any,
) -> float:
    """As `min_a_dcf`, at the Bayes threshold for LLRs of targets against both other classes.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label, as in `min_a_dcf`, and natural-log LR.
    costs, kinds, positive
        As in `min_a_dcf`.

    Examples
    --------
    >>> round(act_a_dcf(["target", "nontarget", "spoof"], [2.0, -1.0, 3.0]), 3)
    0.84
    """
    return _with_spoofs(labels, llr, kinds, positive).act_a_dcf(_a_dcf_costs(costs, named))


def _with_spoofs(labels: ArrayLike, values: ArrayLike, kinds: ArrayLike | None, positive: object) -> Tally:
    if kinds is not None:
        return Tally.of(labels, values, positive=positive, kinds=kinds)
    return Tally.of(two_labels(labels, positive), values, kinds=labels)


def _a_dcf_costs(given: Costs | None, named: dict[str, Any]) -> Costs:
    costs = given_costs(given, named)
    if costs != Costs() and costs.with_spoofs() == Costs().with_spoofs():
        raise InputError("The a-DCF does not use p_target, c_miss or c_fa. Set a_dcf_priors= and a_dcf_costs=.")
    return costs
