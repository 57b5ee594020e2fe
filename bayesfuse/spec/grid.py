"""Points along one system's curve, between which every column of the model is straight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.spec.splines import Spline

_BUCKETS = 2**12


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
