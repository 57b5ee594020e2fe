"""The log posterior of θ and its gradient, as a C function that the sampler calls without the interpreter."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba.core.ccallback import CFunc
from numba.np.numpy_support import carray
from numpy.typing import NDArray

from bayesfuse.arrays import Floats
from bayesfuse.engines.draws.blocks import Blocks, add_blocks
from bayesfuse.engines.draws.likelihood import Quadratic
from bayesfuse.engines.draws.parameters import Layout, add_prior, curves_at
from bayesfuse.engines.draws.stand_in import StandIn
from bayesfuse.engines.nuts import LOG_DENSITY, Compiled, array_table, matrix_at, vector_at
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.simd import callback, dot, project, strict_kernel, zeros


@dataclass(frozen=True, eq=False)
class Density:
    """The posterior of x, where θ = whitening.mean + x @ whitening.root.

    A case may be added, as `case_terms` gives it.
    """

    layout: Layout
    stand_in: StandIn
    whitening: Gaussian
    case: Floats = field(default_factory=lambda: np.empty(0))

    def thetas(self, points: Floats) -> Floats:
        return np.asarray(self.whitening.mean + points @ self._root)

    def at(self, theta: Floats) -> tuple[float, Floats]:
        """The log posterior of θ, up to a constant, and its gradient."""
        return log_posterior(theta, self.layout, self._blocks, self.stand_in.quadratic, self.case)

    def compiled(self) -> Compiled:
        arrays: list[Any] = [
            *self.layout,
            *self._blocks,
            *self.stand_in.quadratic,
            self.case,
            self.whitening.mean,
            self._root,
        ]
        return Compiled(_callback(), len(self._root), *array_table(arrays))

    @cached_property
    def _blocks(self) -> Blocks:
        return Blocks.of(self.stand_in)

    @cached_property
    def _root(self) -> NDArray[np.float32]:
        """Any root will do, and this one takes half the memory."""
        return self.whitening.root.astype(np.float32)


def case_terms(row: Floats, is_h1: bool, rates: Floats, log_case_odds: float) -> Floats:
    """A case whose g is row @ heights, as the numbers that its likelihood needs.

    With the bound, the chance of its label is (a e^g + b) / (c e^g + d). The logs of those four follow the row.
    """
    odds, (first, second) = np.exp(log_case_odds), rates
    as_h1, as_h2 = odds * np.array([1 - first, first]), np.array([second, 1 - second])
    return np.concatenate([row, np.log(as_h1 if is_h1 else as_h2), np.log(as_h1 + as_h2)])


@strict_kernel
def log_posterior(
    theta: Floats, layout: Layout, blocks: Blocks, quadratic: Quadratic, case: Floats
) -> tuple[float, Floats]:
    """Up to a constant, with its gradient."""
    curves = curves_at(layout, theta)
    heights, size = curves.heights, quadratic.precision.shape[1]
    by_height, away, pull = zeros(len(heights)), zeros(len(heights)), zeros(size)
    for j in range(len(heights)):
        away[j] = heights[j] - quadratic.centre[j]
    total = add_blocks(blocks, away, by_height)
    for first in range(0, len(quadratic.precision), size):
        project(away[first : first + size], 0.0, quadratic.precision[first : first + size], 0, pull)
        for j in range(size):
            total += away[first + j] * (quadratic.gradient[first + j] - pull[j] / 2)
            by_height[first + j] += quadratic.gradient[first + j] - pull[j]
    if len(case):
        g = dot(case, heights)
        above, below = np.logaddexp(case[-4] + g, case[-3]), np.logaddexp(case[-2] + g, case[-1])
        total += above - below
        slope = np.exp(case[-4] + g - above) - np.exp(case[-2] + g - below)
        for j in range(len(heights)):
            by_height[j] += slope * case[j]
    prior, gradient = add_prior(layout, theta, curves, by_height)
    return total + prior, gradient


def _log_density(size, point, gradient, value, data):  # type: ignore[no-untyped-def]
    table = carray(data, (16, 3), np.int64)
    layout = Layout(
        matrix_at(table[0], np.int64),
        matrix_at(table[1], np.float64),
        matrix_at(table[2], np.float64),
        matrix_at(table[3], np.float64),
        matrix_at(table[4], np.float64),
        vector_at(table[5]),
        vector_at(table[6]),
    )
    blocks = Blocks(matrix_at(table[7], np.float32), matrix_at(table[8], np.float64), matrix_at(table[9], np.int64))
    quadratic = Quadratic(vector_at(table[10]), vector_at(table[11]), matrix_at(table[12], np.float64))
    case, mean, root = vector_at(table[13]), vector_at(table[14]), matrix_at(table[15], np.float32)
    theta = zeros(len(mean))
    project(carray(point, len(mean)), 0.0, root, 0, theta)
    for p in range(len(theta)):
        theta[p] += mean[p]
    value[0], by_theta = log_posterior(theta, layout, blocks, quadratic, case)
    check = value[0]
    for p in range(len(theta)):
        gradient[p] = dot(root[p], by_theta)
        check += gradient[p]
    return 0 if np.isfinite(check) else 1  # The sampler takes a positive code for a divergence.


@cache
def _callback() -> CFunc:
    return callback(LOG_DENSITY)(_log_density)
