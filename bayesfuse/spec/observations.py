"""The trials of a regression, and ways to let few of them stand for many."""

from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.spec.form import Form
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

_FEW_TRIALS = 1000  # are not worth thinning
_DOUBT, _LEAST_CHANCE = 0.002, 0.1  # probabilities: of the other label, and of being taken


class Observations(NamedTuple):
    """The trials of a `Regression`, or fewer that stand for them."""

    scores: Floats
    placement: Placement
    is_h1: Bools
    offsets: Floats
    weights: Floats

    @classmethod
    def of(cls, regression: Regression) -> Self:
        trials = regression.trials
        return cls(trials.scores, regression.placement, trials.is_h1, regression.offsets, regression.weights)


def subsample(observed: Observations, surprises: Floats, count: float) -> Observations:
    """About so many trials, taken in proportion to how much each one's label surprises a first fit, and reweighted.

    This is the local case-control sampling of Fithian and Hastie (2014). They are evenly spaced, so it needs no seed.
    """
    # Some are taken regardless, so that no trial has a great weight where the first fit was wrong.
    return _taken(observed, count * (0.8 * surprises / surprises.sum() + 0.2 / len(surprises)))


def thinned(observed: Observations, surprises: Floats) -> Observations:
    """With all trials whose label a first fit could doubt, and a sample of the others, which say next to nothing."""
    return _taken(observed, surprises / _DOUBT + _LEAST_CHANCE) if len(surprises) > _FEW_TRIALS else observed


def _taken(observed: Observations, chances: Floats) -> Observations:
    chances = np.minimum(chances, 1)
    rows = np.flatnonzero(np.diff(np.floor(chances.cumsum()), prepend=0))
    scores, is_h1, offsets = observed.scores[rows], observed.is_h1[rows], observed.offsets[rows]
    return Observations(scores, observed.placement.take(rows), is_h1, offsets, observed.weights[rows] / chances[rows])


def can_merge(form: Form) -> bool:
    """Whether the rows of a cell differ in one number only."""
    return len(form.splines) == 1 and not form.strata.anchors


def merged(observed: Observations, form: Form, bins: int) -> Observations:
    """One system's trials, with two in place of all those of a class and a cell that fall in one bin.

    The two are the nodes of Gaussian quadrature for those trials (Golub and Welsch 1969), so they have the same
    weight, mean, variance and skew. Each segment of a spline, or a line's whole range, is cut into `bins` bins.
    """
    (spline,), scores = form.splines, observed.scores[:, 0]
    if spline.is_straight:
        low, width = scores.min(), np.ptp(scores)
        positions, segments = (scores - low) / width, 1
    else:
        positions, segments = spline.position(scores), len(spline.knots) - 1
    count, places = bins * segments + len(spline.atoms), np.minimum(positions * bins, bins * segments - 1).astype(int)
    if (total := 2 * form.strata.cells * count) > len(scores):
        return observed
    for k, atom in enumerate(spline.atoms):
        places[scores == atom] = bins * segments + k
    groups = (2 * observed.placement.cells + observed.is_h1) * count + places
    nodes, weights = _two_point_rule(groups, positions, observed.weights, total)

    group = np.nonzero(weights)[1]
    nodes, atoms = nodes[weights > 0], group % count - bins * segments
    nodes = low + width * nodes if spline.is_straight else spline.score_at(nodes)
    nodes[atoms >= 0] = spline.atoms[atoms[atoms >= 0]]
    cells, is_h1 = np.divmod(group // count, 2)
    offsets = np.log(form.counts[:, 0] / form.counts[:, 1])[cells]
    placement = Placement(cells, np.ones((len(cells), observed.placement.shares.shape[1])))
    return Observations(nodes[:, None], placement, is_h1 == 1, offsets, weights[weights > 0])


def _two_point_rule(groups: Ints, points: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """(2, count) nodes and weights. A group whose points are all equal has one node, and an empty group none."""
    totals = np.bincount(groups, weights, count)
    shares = weights / totals[groups]
    means = np.bincount(groups, shares * points, count)
    away = points - means[groups]
    squares = shares * away * away
    variances, thirds = np.bincount(groups, squares, count), np.bincount(groups, squares * away, count)
    varies = variances > 1e-20
    lean = np.divide(thirds, 2 * variances, out=np.zeros(count), where=varies)
    half = np.sqrt(lean**2 + variances)
    lower = np.divide(half + lean, 2 * half, out=np.ones(count), where=varies)
    return means + lean + np.outer([-1, 1], half), totals * np.array([lower, 1 - lower])
