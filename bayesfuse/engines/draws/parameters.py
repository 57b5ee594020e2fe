"""From the sampled parameters θ to the heights, and a gradient back.

θ is the level of g and each system's slope; then each curve's bends; then the parts of each effect. The level is
the mean of g where the classes meet, and a slope is β × the curve's steepness. The data fix those, while β and
the bends would trade off along a thin curved ridge that NUTS cannot follow. Where the prior fixes a weight, β
itself is the better coordinate. So θ holds β × steepness^hold, where a system's *hold* runs from 0 to 1.
"""

from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.engines.draws.rows import Knots, snapped
from bayesfuse.numerics.simd import dot, inlined, kernel, strict_kernel, zero_matrix, zeros
from bayesfuse.spec.curves import MOST_SEGMENTS
from bayesfuse.spec.form import VARYING_BENDS, Form
from bayesfuse.spec.penalty import Penalty

_RISE, _MIDDLE, _STEEPNESS, _PIVOT = range(4)
_HEIGHT, _BEND, _PART = range(3)


class Layout(NamedTuple):
    """A `Form` as plain arrays. Those over the segments have a row for each knot, and none is used at a last knot.

    starts : (3, d + 1), where each system's heights start in a stratum, its bends in θ, and its bends in an effect.
    segments : (4, knots), the typical rise; the share of it below the curve's middle; the steepness weight; and
        the `pivots`: the share of it that lies between the middle and where the classes meet.
    roots : (bends, knots), each bend's part in each log rise.
    effects : (strata, effects).
    penalty : (d + 1, d + 3), the prior on β as a `Penalty`'s matrix, shift and df.
    holds : (d,).
    precisions : of θ's independent Normal priors, and 0 for the intercept and the slopes.
    """

    starts: Ints
    segments: Floats
    roots: Floats
    effects: Floats
    penalty: Floats
    holds: Floats
    precisions: Floats

    @classmethod
    def of(cls, form: Form, pivots: Floats | float = 0.0, holds: Floats | float = 1.0) -> "Layout":
        heights, size = Knots.of(form).starts, len(form.curves) + 1
        bends = np.array([0, *(curve.root.shape[1] for curve in form.curves)])
        starts = np.array([heights, size + bends.cumsum(), size + bends.clip(max=VARYING_BENDS).cumsum()])
        segments, roots = np.zeros((4, heights[-1])), np.zeros((MOST_SEGMENTS, heights[-1]))
        for first, curve in zip(heights, form.curves, strict=False):
            own = slice(first, first + len(curve.rises))
            segments[:_PIVOT, own] = curve.rises, -curve.ramps(curve.knots[:1])[0], curve.steepness_weights
            roots[: curve.root.shape[1], own] = curve.root.T
        segments[_PIVOT] = pivots
        prior = Penalty.build(form)
        penalty = np.column_stack([prior.matrix, prior.shift, np.full(size, prior.df)])
        effects = form.spreads.ravel()[form.effect_spreads].ravel() ** -2.0
        precisions = np.concatenate([np.zeros(size), np.ones(bends.sum()), effects])
        return cls(
            starts,
            snapped(segments),
            snapped(roots),
            np.ascontiguousarray(form.effects),
            penalty,
            np.full(size - 1, holds),
            precisions,
        )


class Curves(NamedTuple):
    """What θ gives. `shapes` is (strata + 1, knots): exp(δ) over the steepness; the last row is without effects."""

    heights: Floats
    beta: Floats
    steepness: Floats
    shapes: Floats
    departures: Floats


@inlined
def _set_shape(layout: Layout, k: int, logs: Floats, out: Floats) -> float:
    """Write system k's exp(δ) over its steepness, and return that steepness."""
    first, last, steepness = layout.starts[_HEIGHT, k], layout.starts[_HEIGHT, k + 1] - 1, 0.0
    for j in range(first, last):
        out[j] = np.exp(logs[j])
        steepness += layout.segments[_STEEPNESS, j] * out[j]
    for j in range(first, last):
        out[j] /= steepness
    return steepness


@inlined
def _add_bends(layout: Layout, k: int, bends: Floats, logs: Floats) -> None:
    for j in range(layout.starts[_HEIGHT, k], layout.starts[_HEIGHT, k + 1] - 1):
        logs[j] += dot(layout.roots[:, j], bends)


@strict_kernel
def curves_at(layout: Layout, theta: Floats) -> Curves:
    starts, effects, segments = layout.starts, layout.effects, layout.segments
    systems, knots, strata, parts = starts.shape[1] - 1, segments.shape[1], len(effects), starts[_PART, -1]
    departures = zero_matrix(strata, parts)
    for stratum in range(strata):
        for effect in range(effects.shape[1]):
            for part in range(parts):
                departures[stratum, part] += effects[stratum, effect] * theta[starts[_BEND, -1] + effect * parts + part]
    heights, shapes = zeros(strata * knots), zero_matrix(strata + 1, knots)
    beta, steepness, common, logs = zeros(systems + 1), zeros(systems), zeros(knots), zeros(knots)
    beta[0] = theta[0]
    for k in range(systems):
        first, last = starts[_HEIGHT, k], starts[_HEIGHT, k + 1] - 1
        _add_bends(layout, k, theta[starts[_BEND, k] : starts[_BEND, k + 1]], common)
        steepness[k] = _set_shape(layout, k, common, shapes[strata])
        beta[k + 1] = theta[k + 1] * steepness[k] ** -layout.holds[k]
        for j in range(first, last):
            beta[0] -= beta[k + 1] * steepness[k] * segments[_RISE, j] * shapes[strata, j] * segments[_PIVOT, j]
    for k in range(systems):
        first, last = starts[_HEIGHT, k], starts[_HEIGHT, k + 1] - 1
        for stratum in range(strata):
            for j in range(first, last):
                logs[j], shapes[stratum, j] = common[j], shapes[strata, j]
            if effects.shape[1]:
                _add_bends(layout, k, departures[stratum, starts[_PART, k] : starts[_PART, k + 1]], logs)
                _set_shape(layout, k, logs, shapes[stratum])
            slope = beta[k + 1] * steepness[k] + departures[stratum, k + 1]
            height = beta[0] + departures[stratum, 0] if k == 0 else 0.0
            for j in range(first, last):
                height -= slope * segments[_RISE, j] * shapes[stratum, j] * segments[_MIDDLE, j]
            heights[stratum * knots + first] = height
            for j in range(first, last):
                height += slope * segments[_RISE, j] * shapes[stratum, j]
                heights[stratum * knots + j + 1] = height
    return Curves(heights, beta, steepness, shapes, departures)


@strict_kernel
def add_prior(layout: Layout, theta: Floats, curves: Curves, by_height: Floats) -> tuple[float, Floats]:
    """The log prior of θ; and the gradient of that plus a log likelihood whose gradient by the heights is given."""
    starts, effects, segments, penalty = layout.starts, layout.effects, layout.segments, layout.penalty
    systems, knots, strata, parts = starts.shape[1] - 1, segments.shape[1], len(effects), starts[_PART, -1]
    total, gradient, by_beta = 0.0, zeros(len(theta)), zeros(systems + 1)
    for p in range(len(theta)):
        gradient[p] = -layout.precisions[p] * theta[p]
        total += gradient[p] * theta[p] / 2
    for i in range(systems + 1):
        residual, df = -penalty[i, -2], penalty[i, -1]
        for k in range(systems + 1):
            residual += penalty[i, k] * curves.beta[k]
        total -= residual**2 / 2 if df == np.inf else (df + 1) / 2 * np.log1p(residual**2 / df)
        for k in range(systems + 1):
            by_beta[k] -= penalty[i, k] * (residual if df == np.inf else residual * (df + 1) / (df + residual**2))
    by_departure, by_common, by_log = zero_matrix(strata, parts), zeros(knots), zeros(knots)
    for stratum in range(strata):
        for j in range(starts[_HEIGHT, 1]):
            by_departure[stratum, 0] += by_height[stratum * knots + j]
        by_beta[0] += by_departure[stratum, 0]
    gradient[0] += by_beta[0]
    for k in range(systems):
        first, last = starts[_HEIGHT, k], starts[_HEIGHT, k + 1] - 1
        common, steepness, hold = curves.beta[k + 1] * curves.steepness[k], curves.steepness[k], layout.holds[k]
        by_common_slope = 0.0
        for j in range(first, last):
            by_rise = -by_beta[0] * segments[_RISE, j] * curves.shapes[strata, j] * segments[_PIVOT, j]
            by_common[j] = common * by_rise
            by_common_slope += by_rise
        by_steepness = -common * by_common_slope  # by its log
        for stratum in range(strata):
            own, shape = by_height[stratum * knots :], curves.shapes[stratum]
            slope, whole, by_slope = common + curves.departures[stratum, k + 1], 0.0, 0.0
            for j in range(first, last + 1):
                whole += own[j]
            above = whole
            for j in range(first, last):
                above -= own[j]
                by_log[j] = (above - whole * segments[_MIDDLE, j]) * segments[_RISE, j] * shape[j]
                by_slope += by_log[j]
            for j in range(first, last):
                by_log[j] = slope * (by_log[j] - by_slope * segments[_STEEPNESS, j] * shape[j])
                by_common[j] += by_log[j]
            for bend in range((starts[_PART, k + 1] - starts[_PART, k]) * (strata > 1)):
                by_departure[stratum, starts[_PART, k] + bend] = dot(layout.roots[bend, first:last], by_log[first:last])
            by_departure[stratum, k + 1] = by_slope
            by_common_slope += by_slope
        # θ is β × steepness^hold, and the change of variable has that factor for its Jacobian.
        by_weight = by_beta[k + 1] + by_common_slope * steepness
        total -= hold * np.log(steepness)
        gradient[k + 1] += by_weight * steepness**-hold
        by_steepness += by_common_slope * common - hold * (1 + by_weight * curves.beta[k + 1])
        for j in range(first, last):
            by_common[j] += by_steepness * segments[_STEEPNESS, j] * curves.shapes[strata, j]
        for bend in range(starts[_BEND, k + 1] - starts[_BEND, k]):
            gradient[starts[_BEND, k] + bend] += dot(layout.roots[bend, first:last], by_common[first:last])
    for stratum in range(strata):
        for effect in range(effects.shape[1]):
            share, at = effects[stratum, effect], starts[_BEND, -1] + effect * parts
            for part in range(parts):
                gradient[at + part] += share * by_departure[stratum, part]
    return total, gradient


@kernel
def heights_and_betas(layout: Layout, thetas: Floats) -> tuple[Floats, Floats]:
    """For each row of `thetas`."""
    heights = zero_matrix(len(thetas), len(layout.effects) * layout.segments.shape[1])
    betas = zero_matrix(len(thetas), layout.starts.shape[1])
    for i in range(len(thetas)):
        curves = curves_at(layout, thetas[i])
        for j in range(heights.shape[1]):
            heights[i, j] = curves.heights[j]
        for k in range(betas.shape[1]):
            betas[i, k] = curves.beta[k]
    return heights, betas
