"""The increasing curve W through which one system's score enters the log ratio. Each class counts half throughout."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Bools, Floats

LEVELS = (0, 0.03, 0.2, 0.5, 0.8, 0.97, 1)  # each class's quantiles at these are the knots
MOST_SEGMENTS = 2 * len(LEVELS) - 1
_LEAST_MASS = 0.02  # added to each segment's share of the trials, so that a gap between the classes can rise
_MOST_STRETCH = 2.5  # in natural logs, so that one wild score cannot flatten the rest of the curve
_STRETCH_POWER = 0.75  # 1 would make the typical curve the score itself, and 0 the score's rank
_BEND_SD, _BEND_DECAY = 0.6, 3.0  # of a log rise; and how fast its correlation falls with distance in mass
_STRETCH_SD = 0.4  # of the power of the stretch


@dataclass(frozen=True, eq=False)
class Curve:
    """W is linear between `knots`, and over each segment rises by `rises` × exp(δ), where δ = `root` @ bends.

    The bends are standard Normal, the broadest first. W is 0 at the score `middle`. A curve's steepness is
    `steepness_weights` @ exp(δ): 1 for the typical curve. A fit moves those weights to where the classes meet.
    A straight line has one segment and no bends, and goes on beyond its knots, where a curve is flat.
    """

    knots: Floats
    rises: Floats
    root: Floats
    middle: float
    steepness_weights: Floats
    scale: float = 1.0  # of a straight line; the difference of its knots is this, rounded

    @classmethod
    def line(cls, centre: float, scale: float) -> Self:
        """The standardised score."""
        return cls(np.array([centre, centre + scale]), np.ones(1), np.empty((1, 0)), centre, np.ones(1), scale)

    @classmethod
    def fitted_to(cls, scores: Floats, is_h1: Bools) -> Self:
        """The knots and the prior that these finite training scores give."""
        classes = [np.sort(scores[rows]) for rows in (is_h1, ~is_h1)]
        knots = np.unique([_quantiles(side) for side in classes])
        below = np.array([(side.searchsorted(knots) + side.searchsorted(knots, "right")) / 2 for side in classes])
        rank = (below / [[len(side)] for side in classes]).mean(axis=0)
        mass = np.diff(rank) + _LEAST_MASS
        stretch = np.log(np.diff(knots)) - np.log(mass)
        stretch = np.clip(stretch - np.median(stretch), -_MOST_STRETCH, _MOST_STRETCH)
        rises = mass * np.exp(_STRETCH_POWER * stretch)
        heights = [np.interp(side, knots, np.append(0, rises.cumsum())) for side in classes]
        means = np.array([side.mean() for side in heights])
        rises /= np.sqrt(np.mean([side.var() for side in heights]) + means.var())

        place = (mass.cumsum() - mass / 2) / mass.sum()
        covariance = _BEND_SD**2 * np.exp(-_BEND_DECAY * np.abs(place[:, None] - place))
        variances, axes = np.linalg.eigh(covariance + _STRETCH_SD**2 * np.outer(stretch, stretch))
        root = (axes * np.sqrt(variances))[:, ::-1].copy()
        return cls(knots, rises, root, float(np.interp(0.5, rank, knots)), mass / mass.sum())

    @property
    def is_straight(self) -> bool:
        return self.root.size == 0

    def ramps(self, scores: Floats) -> Floats:
        """(m, segments): W is this times the segments' rises."""
        shares = (np.append(scores, self.middle)[:, None] - self.knots[:-1]) / np.diff(self.knots)
        shares = shares if self.is_straight else shares.clip(0, 1)
        return np.asarray(shares[:-1] - shares[-1])

    def typical(self, scores: Floats) -> Floats:
        """A curve's W with no bends, up to a constant."""
        return np.asarray(np.interp(scores, self.knots, np.append(0, self.rises.cumsum())))


def _quantiles(ordered: Floats) -> Floats:
    """numpy's averaged_inverted_cdf, which negating the scores or repeating every trial leaves the same.

    The places are rounded first: 0.03 × 100 and 100 − 0.97 × 100 differ in floating point.
    """
    places = np.round(np.multiply(LEVELS, len(ordered)), 6)
    before, after = np.ceil(places).astype(int) - 1, np.floor(places).astype(int)
    return np.asarray(ordered[before.clip(0)] / 2 + ordered[after.clip(0, len(ordered) - 1)] / 2)
