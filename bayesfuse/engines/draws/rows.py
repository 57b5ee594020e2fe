"""Rows as sparse linear functions of the heights.

The *heights* are g's terms at the knots: for each stratum, for each system, a number a knot. The first system's
include the intercept. Given them, the model is an ordinary logistic regression.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Floats, Ints
from bayesfuse.numerics.simd import inlined, kernel, zero_matrix, zeros
from bayesfuse.spec.curves import MOST_SEGMENTS
from bayesfuse.spec.form import Form
from bayesfuse.spec.strata import Placement


def snapped(values: Floats) -> Floats:
    """Numbers of about 1 in size, to seven decimals.

    NUTS magnifies any change in its input. Rounded, the same scores in other units or from another parser of
    text nearly always give the very same draws.
    """
    return np.asarray(np.rint(values * 2.0**24) / 2.0**24)


class Knots(NamedTuple):
    """`places` is (d, knots), padded with infinity. `starts` is (d + 1,): each system's first height in a stratum."""

    places: Floats
    starts: Ints
    straight: bool

    @classmethod
    def of(cls, form: Form) -> "Knots":
        places = np.full((len(form.curves), MOST_SEGMENTS + 1), np.inf)
        for row, curve in zip(places, form.curves, strict=True):
            row[: len(curve.knots)] = curve.knots
        return cls(places, np.cumsum([0, *(len(curve.knots) for curve in form.curves)]), form.curves[0].is_straight)


class Rows(NamedTuple):
    """Each score lies a `fractions` of the way from the knot in `knots` to the next; both are (n, d).

    `firsts` is (n, r): the first height of each stratum that has one of the `shares` in the row.
    """

    knots: NDArray[np.uint16]
    fractions: Floats
    firsts: Ints
    shares: Floats

    @classmethod
    def locate(cls, knots: Knots, scores: Floats, placement: Placement) -> "Rows":
        located = _locate(np.ascontiguousarray(scores), *knots)
        return cls(*located, placement.strata * knots.starts[-1], np.ascontiguousarray(placement.shares))

    def take(self, chosen: Ints | slice) -> "Rows":
        return Rows(self.knots[chosen], self.fractions[chosen], self.firsts[chosen], self.shares[chosen])


@kernel
def _locate(scores: Floats, places: Floats, starts: Ints, straight: bool) -> tuple[NDArray[np.uint16], Floats]:
    knots, fractions = np.empty(scores.shape, np.uint16), zero_matrix(len(scores), len(places))
    # A line is followed this many sds at most, so that no sum overflows.
    least, most = (-1e50, 1e50) if straight else (0.0, 1.0)
    for i in range(len(scores)):
        for k in range(len(places)):
            segment = 0
            for j in range(1, MOST_SEGMENTS):
                segment += scores[i, k] >= places[k, j]
            segment = min(segment, starts[k + 1] - starts[k] - 2)
            low, high = places[k, segment], places[k, segment + 1]
            knots[i, k] = starts[k] + segment
            fractions[i, k] = min(max((scores[i, k] - low) / (high - low), least), most)
    return knots, fractions


@kernel
def row_values(rows: Rows, heights: Floats) -> Floats:
    """Each row's g."""
    out = zeros(len(rows.knots))
    for i in range(len(out)):
        for r in range(rows.firsts.shape[1]):
            first, total = np.uint64(rows.firsts[i, r]), 0.0
            for k in range(rows.knots.shape[1]):
                at = first + np.uint64(rows.knots[i, k])
                total += heights[at] + rows.fractions[i, k] * (heights[at + np.uint64(1)] - heights[at])
            out[i] += rows.shares[i, r] * total
    return out


@inlined
def row_at_draws(rows: Rows, i: int, heights: Floats, out: Floats) -> None:
    """out = row i's g at each column of the (heights, draws) array."""
    for j in range(len(out)):
        out[j] = 0.0
    for r in range(rows.firsts.shape[1]):
        for k in range(rows.knots.shape[1]):
            at = np.uint64(rows.firsts[i, r] + rows.knots[i, k])
            upper = rows.shares[i, r] * rows.fractions[i, k]
            lower = rows.shares[i, r] - upper
            for j in range(len(out)):
                out[j] += lower * heights[at, j] + upper * heights[at + np.uint64(1), j]


@kernel
def rows_at_draws(rows: Rows, batches: Floats) -> Floats:
    """(rows, batches, draws): g, from heights as (batches, heights, draws)."""
    out = np.empty((len(rows.knots), len(batches), batches.shape[2]))
    for i in range(len(out)):
        for batch in range(len(batches)):
            row_at_draws(rows, i, batches[batch], out[i, batch])
    return out
