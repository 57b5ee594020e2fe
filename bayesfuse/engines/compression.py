"""Two ways to let few rows stand for many: merging neighbours, and folding rows into a quadratic."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.engines.design import Rows
from bayesfuse.engines.gaussian import Gaussian
from bayesfuse.engines.likelihood import Likelihood, Observations, derivatives
from bayesfuse.spec.form import Form
from bayesfuse.spec.strata import Placement

# A row counts with its largest curvature within this many sds of its margin. So a far row that is flat at the
# mode, but steep nearby, is not missed.
_REACH = 3.5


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


class Folded(NamedTuple):
    """A likelihood with few rows; and the total curvature and `non_normality` of those in its quadratic."""

    likelihood: Likelihood
    curvature: float = 0.0
    non_normality: float = 0.0

    def drift(self, theta: Floats) -> float:
        """How far a typical folded row's margin is, at these coefficients, from where its quadratic was taken."""
        if (quadratic := self.likelihood.folded) is None:
            return 0.0
        away = theta - quadratic.centre
        return float(np.sqrt(abs(away @ quadratic.precision @ away) / (self.curvature + 1)))


def fold(likelihood: Likelihood, gaussian: Gaussian, limit: float) -> Folded:
    """Keep the rows whose log likelihood may leave its quadratic by more than the limit, under this Gaussian.

    The others become one quadratic. It has each row's expected slope, not that at the mean, so that it still moves
    the posterior's mean as the rows' skew would.
    """
    theta, covariance, totals, kept = gaussian.mean, gaussian.covariance, np.zeros(2), list[Rows]()

    def of_piece(rows: Rows) -> tuple[Rows, tuple[float, float], tuple[Floats, Floats]]:
        means, variances = rows.margins(theta), rows.variances(covariance)
        bends = largest_curvatures(means, variances, rows.weights)
        keep = bends * variances * np.sqrt(variances) > limit
        slopes, curvatures = derivatives(means)
        weights = np.where(keep, 0, rows.weights)
        slopes += curvatures * (1 - 2 * slopes) * variances / 2
        sums = weights @ curvatures, np.where(keep, 0, bends) @ variances**2
        return rows.take(np.flatnonzero(keep)), sums, rows.moments(weights * slopes, weights * curvatures)

    def terms() -> Iterator[tuple[Rows, Floats, Floats]]:
        for rows, sums, moments in likelihood.each(of_piece):
            kept.append(rows)
            totals[:] += sums
            yield rows, *moments

    quadratic = likelihood.expansion(theta, terms())
    by_cell = groupby((rows for rows in kept if len(rows)), lambda rows: rows.columns.tobytes())
    joined = [_side_by_side(list(same)) for _, same in by_cell]
    return Folded(Likelihood(likelihood.size, folded=quadratic).with_rows(*joined), *totals)


def largest_curvatures(means: Floats, variances: Floats, weights: Floats) -> Floats:
    """A bound on each row's second, third and fourth derivatives, wherever the posterior may put its margin."""
    return np.asarray(weights * np.exp(np.minimum(_REACH * np.sqrt(variances) - np.abs(means), np.log(0.25))))


def _side_by_side(pieces: list[Rows]) -> Rows:
    fields = zip(*((rows.matrix, rows.offsets, rows.weights) for rows in pieces), strict=True)
    return Rows(pieces[0].columns, *(np.concatenate(arrays, axis=-1) for arrays in fields))
