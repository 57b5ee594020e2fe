"""The trials of a regression, and ways to let a few rows stand for many: a sample, or points along a curve."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import accumulate, repeat
from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.numerics.likelihood import Likelihood, Rows
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.basis import Basis
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Placement

_TRIALS_AT_ONCE = 2**15  # So many fit in the processor's cache.
_ROUNDING = 1e-11  # A smaller variance of the places within a bin is only rounding.
_FEW_TRIALS = 1000  # Fewer are not worth thinning.
_DOUBT = 0.002  # Thinning keeps every trial whose other label has this probability or more.
_LEAST_CHANCE = 0.1  # It keeps at least this share of the rest.
_KEPT_NUMBERS = 2**25  # A larger design matrix is made again for each pass, so memory does not grow with it.
_BUCKETS = 2**12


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

    def likelihood(self, basis: Basis) -> Likelihood:
        def labelled(piece: Ints | slice) -> Rows:
            plain = basis.rows(self.scores, self.placement, piece)
            rows = Rows.labelled(plain.matrix, self.is_h1[piece], self.weights[piece], self.offsets[piece])
            return replace(rows, columns=plain.columns)

        parts = [partial(labelled, piece) for piece in basis.pieces(self.placement.cells)]
        kept = len(self.is_h1) * len(basis.columns_of(0)) <= _KEPT_NUMBERS
        return Likelihood(basis.size, [cache(part) for part in parts] if kept else parts, len(self.is_h1))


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
    scores = observed.scores[rows]
    is_h1 = observed.is_h1[rows]
    offsets = observed.offsets[rows]
    return Observations(scores, observed.placement.take(rows), is_h1, offsets, observed.weights[rows] / chances[rows])


def can_merge(form: Form) -> bool:
    """Whether the rows of a cell differ in one number only."""
    return len(form.splines) == 1 and not form.strata.anchors


def merged(observed: Observations, form: Form, bins: int) -> Observations:
    """One system's trials, with two in place of all those of a class and a cell that fall in one bin.

    The two are the nodes of Gaussian quadrature for those trials (Golub and Welsch 1969), so they have the same
    weight, mean, variance and skew. Each segment of a spline, or a line's whole range, is cut into `bins` bins. A fine
    knot cuts a bin too, and a tied value is a bin of its own.
    """
    (spline,) = form.splines
    scores = observed.scores[:, 0]
    grid = Grid.of(spline.between(scores.min(), scores.max()) if spline.is_straight else spline, bins)
    count = len(grid)
    if (total := 2 * form.strata.cells * count) > len(scores):
        return observed

    def moments_of(part: slice) -> Floats:
        """(4, groups): the weighted sums of the powers of each trial's place within its bin."""
        positions = grid.positions(scores[part])
        starts = positions.astype(np.int64)
        groups = (2 * observed.placement.cells[part] + observed.is_h1[part]) * count + starts
        powers = accumulate(repeat(positions - starts, 3), np.multiply, initial=observed.weights[part])
        return np.array([np.bincount(groups, power, total) for power in powers])

    moments = np.sum(map_threads(moments_of, slices(len(scores), max(_TRIALS_AT_ONCE, total)), 50 * len(scores)), 0)
    filled = np.flatnonzero(moments[0])
    places, weights = _two_point_rule(moments[:, filled])
    group = filled[np.nonzero(weights)[1]]
    nodes = grid.scores(group % count + places[weights > 0])
    cells, is_h1 = np.divmod(group // count, 2)
    offsets = np.log(form.counts[:, 0] / form.counts[:, 1])[cells]
    placement = Placement(cells, np.ones((len(cells), observed.placement.shares.shape[1])))
    return Observations(nodes[:, None], placement, is_h1 == 1, offsets, weights[weights > 0])


def _two_point_rule(moments: Floats) -> tuple[Floats, Floats]:
    """(2, groups) nodes and weights, from the sums of powers 0 to 3. A group whose points are equal has one node."""
    means, squares, cubes = moments[1:] / moments[0]
    variances = squares - means**2
    varies = variances > _ROUNDING
    thirds = cubes - 3 * means * variances - means**3
    lean = np.divide(thirds, 2 * variances, out=np.zeros(len(means)), where=varies)
    half = np.sqrt(lean**2 + np.where(varies, variances, 0))
    lower = np.divide(half + lean, 2 * half, out=np.ones(len(means)), where=varies)
    return means + lean + np.outer([-1, 1], half), moments[0] * np.array([lower, 1 - lower])


@dataclass(frozen=True, eq=False)
class Grid:
    """The points are numbered from 0 up. The `breaks` are the knots of both kinds, and lie at the points `numbers`.

    A *position* is such a number, or a fraction between two. The spline's tied values have coefficients of their own
    and are no part of the curve, so their positions follow the curve's last one.
    """

    spline: Spline
    breaks: Floats
    numbers: Ints

    @classmethod
    def of(cls, spline: Spline, steps: int) -> Self:
        """With so many steps from each knot to the next. Fine knots add steps where the trials are, so half will do."""
        steps = steps // 2 if spline.fine_knots.size else steps
        breaks = np.union1d(spline.knots, spline.fine_knots)
        in_segments = np.interp(breaks, spline.knots, np.arange(len(spline.knots)))
        steps_between = np.ceil(steps * np.diff(in_segments)).clip(1).astype(np.int64)
        return cls(spline, breaks, np.append(0, steps_between.cumsum()))

    @property
    def last(self) -> int:
        """The position of the curve's end."""
        return int(self.numbers[-1])

    def __len__(self) -> int:
        return self.last + 1 + len(self.spline.tied_values)

    def positions(self, scores: Floats) -> Floats:
        positions = self._on_curve(self.spline.temper(scores))
        for position, value in enumerate(self.spline.tied_values, self.last + 1):
            positions[scores == value] = position
        return positions

    def scores(self, positions: Floats) -> Floats:
        """The inverse of `positions`."""
        tied_values = self.spline.tied_values
        scores = self.spline.untemper(np.interp(positions, self.numbers, self.breaks))
        scores = np.where(np.isin(scores, tied_values), np.nextafter(scores, np.inf), scores)
        places = positions.round().astype(np.int64) - (self.last + 1)
        scores[places >= 0] = tied_values[places[places >= 0]]
        return scores

    def _on_curve(self, tempered: Floats) -> Floats:
        """Searching the breaks is most of the time of a million scores, and few of the equal buckets need it."""
        low, high = self.breaks[[0, -1]]
        places = (tempered.clip(low, high) - low) * (_BUCKETS / (high - low))
        buckets = places.astype(np.int64)
        starts, rises = self._buckets
        positions = starts[buckets] + rises[buckets] * (places - buckets)
        near_break = np.flatnonzero(np.isnan(positions))
        positions[near_break] = np.interp(tempered[near_break], self.breaks, self.numbers)
        return np.asarray(positions)

    @cached_property
    def _buckets(self) -> tuple[Floats, Floats]:
        """The position at which each starts, and how far that rises within it: NaN if a break lies there."""
        low, high = self.breaks[[0, -1]]
        starts = np.interp(np.linspace(low, high, _BUCKETS + 1), self.breaks, self.numbers)
        rises = np.diff(starts, append=np.nan)
        rises[((self.breaks - low) * (_BUCKETS / (high - low))).astype(np.int64)] = np.nan
        return starts, rises
