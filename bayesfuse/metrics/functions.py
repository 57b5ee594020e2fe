"""One function a metric.

`labels` are (n,): any pair that bayesfuse knows, or any pair with `positive=` naming H1. `llr` are (n,) natural-log
likelihood ratios or Bayes factors. `scores` may be on any scale on which higher favours H1. `costs` is a `Costs`, or
its fields in their place.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import FusionWarning, InputError
from bayesfuse.metrics.bounds import Bounds
from bayesfuse.metrics.calibration import NO_DEVPAV
from bayesfuse.metrics.costs import Costs, GivenCosts, mean_bits
from bayesfuse.metrics.inputs import labelled_values, one_column, two_labels
from bayesfuse.metrics.tally import EerMethod, ErrorRates, Misleading, Tally


def cllr(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> float:
    """The log-likelihood-ratio cost in bits: 0 is perfect, and 1 is the cost of always saying LR = 1.

    >>> round(cllr([1, 0], [2.0, -2.0]), 3)
    0.183
    """
    is_h1, values = labelled_values(labels, llr, positive)
    return (mean_bits(-values[is_h1]) + mean_bits(values[~is_h1])) / 2


def min_cllr(labels: ArrayLike, scores: ArrayLike, *, positive: object = None) -> float:
    """Cllr after the best calibration that keeps the scores' order (PAV, with ties pooled)."""
    return Tally.of(labels, scores, positive=positive).min_cllr()


def calibration_loss(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> float:
    """Cllr less minCllr."""
    return Tally.of(labels, llr, positive=positive).calibration_loss()


def eer(labels: ArrayLike, scores: ArrayLike, method: EerMethod = "convex_hull", *, positive: object = None) -> float:
    """The equal error rate as a fraction: on the ROC's convex hull, or with "empirical" on the ROC itself.

    >>> eer([1, 1, 0, 0], [1, 3, 0, 2]), eer([1, 1, 0, 0], [1, 3, 0, 2], "empirical")
    (0.25, 0.5)
    """
    return Tally.of(labels, scores, positive=positive).eer(method)


def error_rates(labels: ArrayLike, scores: ArrayLike, threshold: float, *, positive: object = None) -> ErrorRates:
    """FAR and FRR when H1 is accepted for scores above the threshold."""
    return Tally.of(labels, scores, positive=positive).error_rates(threshold)


def decide(llr: ArrayLike, costs: GivenCosts = None, *fields: float, **named: Any) -> Bools:
    """True where accepting H1 has the lower expected cost, at one operating point.

    >>> decide([1.0, 5.0], Costs(p_target=0.01)).tolist()
    [False, True]
    """
    if costs is None and "p_target" not in named:
        raise InputError("A decision needs the prior probability of H1: give a Costs, or p_target=.")
    return one_column(np.atleast_1d(llr)) > Costs.of(costs, *fields, **named).llr_threshold


def min_dcf(
    labels: ArrayLike,
    scores: ArrayLike,
    costs: GivenCosts = None,
    *fields: float,
    positive: object = None,
    **named: Any,
) -> float:
    """The normalised detection cost at the best threshold: 1 is no better than the prior alone.

    With several operating points it is their mean, each at its own best threshold, as NIST SRE scores it.

    >>> min_dcf([1, 1, 0, 0], [1, 3, 0, 2], p_target=[0.01, 0.005])
    0.5
    """
    return Tally.of(labels, scores, positive=positive).min_dcf(Costs.of(costs, *fields, **named))


def act_dcf(
    labels: ArrayLike, llr: ArrayLike, costs: GivenCosts = None, *fields: float, positive: object = None, **named: Any
) -> float:
    """The normalised detection cost of the decisions that `decide` makes; for several operating points, the mean."""
    return Tally.of(labels, llr, positive=positive).act_dcf(Costs.of(costs, *fields, **named))


def min_a_dcf(
    labels: ArrayLike,
    scores: ArrayLike,
    costs: Costs | None = None,
    *,
    kinds: ArrayLike | None = None,
    positive: object = None,
    **named: Any,
) -> float:
    """The architecture-agnostic detection cost of ASVspoof 5, at the best threshold.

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
    """As `min_a_dcf`, at the Bayes threshold for LLRs of targets against both other classes."""
    return _with_spoofs(labels, llr, kinds, positive).act_a_dcf(_a_dcf_costs(costs, named))


def misleading_evidence(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> Misleading:
    """The rates of misleading evidence under H1 and H2. An LR of exactly 1 misleads no one."""
    return Tally.of(labels, llr, positive=positive).misleading_evidence()


def devpav(labels: ArrayLike, llr: ArrayLike, *, positive: object = None) -> float:
    """The mean distance, in log10, from the LRs to their PAV calibration.

    On separated classes it is NaN, with a warning that says why.
    """
    deviation = Tally.of(labels, llr, positive=positive).devpav()
    if np.isnan(deviation):
        warnings.warn(NO_DEVPAV, FusionWarning, stacklevel=2)
    return deviation


def elub(labels: ArrayLike, llr: ArrayLike, sources: ArrayLike | None = None, *, positive: object = None) -> Bounds:
    """The empirical lower and upper bounds (Vergeer et al. 2016), in log10, from natural-log LRs.

    With `sources`, (n,) or (n, 2) ids, each class counts as the independent trials that it is worth.

    >>> elub([1] * 9 + [0] * 99, [20] * 9 + [-20] * 99)
    Bounds(log10_lower=-0.99, log10_upper=1.95)
    """
    return Tally.of(labels, llr, positive=positive, sources=sources).elub()


def invariance_bounds(
    labels: ArrayLike, llr: ArrayLike, sources: ArrayLike | None = None, *, positive: object = None
) -> Bounds:
    """The invariance-verification bounds (Alberink et al. 2025), in log10. The arguments are those of `elub`.

    >>> invariance_bounds([1] * 9 + [0] * 99, [20] * 9 + [-20] * 99)
    Bounds(log10_lower=-1.298, log10_upper=2.278)
    """
    return Tally.of(labels, llr, positive=positive, sources=sources).invariance_bounds()


def pav_llr(labels: ArrayLike, scores: ArrayLike, *, positive: object = None) -> Floats:
    """Each trial's natural-log LR after PAV. It is fitted to these very trials, so it is not for casework."""
    hull = Tally.of(labels, scores, positive=positive).hull
    return hull.llr[np.searchsorted(hull.high, one_column(scores))]


def _with_spoofs(labels: ArrayLike, values: ArrayLike, kinds: ArrayLike | None, positive: object) -> Tally:
    if kinds is not None:
        return Tally.of(labels, values, positive=positive, kinds=kinds)
    return Tally.of(two_labels(labels, positive), values, kinds=labels)


def _a_dcf_costs(given: Costs | None, named: dict[str, Any]) -> Costs:
    costs = Costs.of(given, **named)
    if costs != Costs() and costs.with_spoofs() == Costs().with_spoofs():
        raise InputError("The a-DCF does not use p_target, c_miss or c_fa. Set a_dcf_priors= and a_dcf_costs=.")
    return costs
