"""The columns through which one system's score enters the log ratio. Each class counts half throughout.

They are linear splines of the tempered score: a typical curve, which rises with the score, and its bends.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats

LEVELS = (0, 0.03, 0.2, 0.5, 0.8, 0.97, 1)  # each class's quantiles at these are the knots
BENDS = 6
_LEAST_MASS = 0.02  # added to each segment's share of the trials, so that a gap between the classes can rise
_MOST_STRETCH = 2.5  # in natural logs, so that one wild score cannot flatten the rest of the curve
_STRETCH_POWER = 0.75  # 1 would make the typical curve the tempered score itself, and 0 the score's rank
_BEND_DECAY = 3.0  # how fast the correlation of two segments' slopes falls with the mass between them
_STRETCH_VARIANCE = 0.45  # of the bend that changes the power of the stretch
_MOST_ATOMS, _ATOM_TIES = 3, 8  # An atom has this many times the trials of the system's usual value.
_FARTHEST = 1e150  # widths from a centre, which can still be squared
_ENOUGH_SCORES = 20_000  # of a class, evenly spaced in order, to measure the segments' masses and the curve's sd


@dataclass(frozen=True, eq=False)
class Spline:
    """`centres` and `widths` are those of `temper`. The `knots` and the `middle` are on the tempered scale.

    `rises` is (columns, segments): how much the typical curve, and then each bend, rises from one knot to the next.
    Every column is 0 at the middle and flat beyond the knots. `atoms` are scores that have a coefficient of their own.
    `tilts` say how much of the typical curve each bend holds, which counts toward the system's weight.
    A straight line has no knots: its one column is the standardised score.
    """

    centres: Floats
    widths: Floats
    knots: Floats = field(default_factory=lambda: np.empty(0))
    rises: Floats = field(default_factory=lambda: np.ones((1, 0)))
    middle: float = 0.0
    atoms: Floats = field(default_factory=lambda: np.empty(0))
    tilts: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def line(cls, centre: float, scale: float) -> Self:
        return cls(np.array([centre]), np.array([scale]))

    @classmethod
    def fitted_to(cls, scores: Floats, is_h1: Bools) -> Self:
        """The spline of these finite training scores, which must vary."""
        classes = [np.sort(scores[rows]) for rows in (is_h1, ~is_h1)]
        span = max(side[-1] for side in classes) - min(side[0] for side in classes)
        low, centres, high = np.transpose([_at_levels(side, (0.2, 0.5, 0.8)).mean(axis=0) for side in classes])
        widths = [inner or side[-1] - side[0] or span for inner, side in zip(high - low, classes, strict=True)]
        bare = cls(centres, 3 * np.array(widths))

        values, ties = _distinct(classes)
        if len(values) <= 2 * len(LEVELS):
            ends = np.array([values, values])
        else:
            ends = np.hstack([_at_levels(side, LEVELS) for side in classes])
        knots, tempered = np.unique(bare.temper(ends).mean(axis=0)), [bare.temper(_thinned(side)) for side in classes]
        below = [(side.searchsorted(knots) + side.searchsorted(knots, "right")) / len(side) for side in tempered]
        rank = np.mean(below, axis=0) / 2

        mass = np.diff(rank) + _LEAST_MASS
        stretch = np.log(np.diff(knots)) - np.log(mass)
        stretch = np.clip(stretch - np.median(stretch), -_MOST_STRETCH, _MOST_STRETCH)
        rises = mass * np.exp(_STRETCH_POWER * stretch)
        heights = [np.interp(side, knots, np.append(0, rises.cumsum())) for side in tempered]
        rises /= np.sqrt(np.mean([side.var() for side in heights]) + np.var([side.mean() for side in heights]))
        rises = np.vstack([rises, rises * _bends(mass, stretch)])

        commonest = np.argsort(-ties, stable=True)[:_MOST_ATOMS] if ties.max() >= _ATOM_TIES else ties[:0]
        return replace(
            bare,
            knots=knots,
            rises=rises,
            tilts=_tilts(rises, mass),
            middle=float(np.interp(0.5, rank, knots)),
            atoms=values[commonest[ties[commonest] >= _ATOM_TIES * np.median(ties)]] if len(commonest) else values[:0],
        )

    @property
    def is_straight(self) -> bool:
        return not self.knots.size

    @property
    def middle_score(self) -> float:
        return float(self.untemper(np.array(self.middle)))

    def without_bends(self) -> Self:
        """The typical curve alone."""
        return replace(self, rises=self.rises[:1], atoms=self.atoms[:0], tilts=self.tilts[:0])

    def untilted(self) -> Self:
        """With bends that cannot stand in for the weight, and so cannot get round its prior."""
        rises = self.rises - np.outer(np.append(0, self.tilts), self.rises[0])
        return replace(self, rises=rises, tilts=np.zeros_like(self.tilts))

    def temper(self, scores: Floats) -> Floats:
        return np.asarray(temper(scores, self.centres, self.widths))

    def untemper(self, tempered: Floats) -> Floats:
        """The scores that have these tempered values. The narrower arcsinh, which holds more digits, is solved for."""
        if len(self.centres) == 1:
            return np.asarray(self.centres[0] + self.widths[0] * tempered)
        order = np.argsort(self.widths)
        (centre, other), (first, second) = self.centres[order], np.log(self.widths[order])
        rising, falling = np.logaddexp(first, second + tempered), np.logaddexp(first, second - tempered)
        angle = np.arcsinh((other - centre) * np.exp(-(rising + falling) / 2)) + (rising - falling) / 2
        return np.asarray(centre + self.widths.min() * np.sinh(angle))

    def typical(self, scores: Floats) -> Floats:
        """The typical curve, up to a constant."""
        return np.asarray(np.interp(self.temper(scores), self.knots, np.append(0, self.rises[0].cumsum())))

    def position(self, scores: Floats) -> Floats:
        """Where the scores lie among the knots: 0 at the first, 1 at the second, and so on."""
        return np.asarray(np.interp(self.temper(scores), self.knots, np.arange(len(self.knots))))

    def score_at(self, positions: Floats) -> Floats:
        """The inverse of `position`. It is never an atom, which has a value of its own and is no part of the curve."""
        scores = self.untemper(np.interp(positions, np.arange(len(self.knots)), self.knots))
        return np.where(np.isin(scores, self.atoms), np.nextafter(scores, np.inf), scores)


def temper(scores: Any, centres: Floats, widths: Floats, xp: Any = np) -> Any:
    """A scale that is linear within each class and logarithmic far from it, so that no long tail can hide the rest.

    It is a sum of arcsinh functions, one centred on each class. With one centre it only standardises the scores.
    `xp` is NumPy, or PyTensor for the PyMC graph.
    """
    with np.errstate(over="ignore"):
        first, *others = ((scores - centre) / width for centre, width in zip(centres, widths, strict=True))
    return _arcsinh(first, xp) + _arcsinh(others[0], xp) if others else first


def _arcsinh(x: Any, xp: Any) -> Any:
    """Written out, which takes half the time of NumPy's own."""
    size = xp.clip(abs(x), 0.0, _FARTHEST)
    size += xp.sqrt(size * size + 1)
    return xp.sign(x) * xp.log(size)


def _at_levels(ordered: Floats, levels: tuple[float, ...]) -> Floats:
    """(2, levels): the scores whose mean is each quantile, as in NumPy's method "averaged_inverted_cdf".

    Negating the scores or repeating every trial leaves those quantiles the same. The places are rounded first,
    since 0.03 × 100 and 100 − 0.97 × 100 differ in floating point.
    """
    places = np.round(np.multiply(levels, len(ordered)), 6)
    return np.asarray(ordered.take(np.array([np.ceil(places) - 1, np.floor(places)], dtype=int), mode="clip"))


def _distinct(classes: list[Floats]) -> tuple[Floats, Any]:
    """The distinct scores of the sorted classes, and how many trials have each."""
    merged = np.sort(np.concatenate(classes), stable=True)  # A stable sort only has to merge the two runs.
    starts = np.flatnonzero(np.append(True, merged[1:] != merged[:-1]))
    return merged[starts], np.diff(starts, append=len(merged))


def _thinned(ordered: Floats) -> Floats:
    step = -(-len(ordered) // _ENOUGH_SCORES)
    return ordered[step // 2 :: step]


def _bends(mass: Floats, stretch: Floats) -> Floats:
    """(bends, segments): the broadest principal components of a Gaussian process on the segments' relative slopes."""
    place = (mass.cumsum() - mass / 2) / mass.sum()
    covariance = np.exp(-_BEND_DECAY * np.abs(place[:, None] - place)) + _STRETCH_VARIANCE * np.outer(stretch, stretch)
    variances, axes = np.linalg.eigh(covariance)
    # An eigenvector's sign is arbitrary. Fixing it keeps the same seed giving the same draws on every machine.
    return np.asarray((axes * np.copysign(np.sqrt(variances), axes[0])).T[::-1][:BENDS])


def _tilts(rises: Floats, mass: Floats) -> Floats:
    """The slope of each bend's regression on the typical curve. Each segment's trials are taken to lie at its ends."""
    heights = np.hstack([np.zeros((len(rises), 1)), rises.cumsum(axis=1)])
    shares = np.convolve(mass, [0.5, 0.5]) / mass.sum()
    covariances = heights @ (shares * (heights[0] - heights[0] @ shares))
    return np.asarray(covariances[1:] / covariances[0])
