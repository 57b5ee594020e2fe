"""The accelerator's log density: the model's, in coordinates that suit NUTS, over as few terms as will do."""

from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature import chebyshev
from bayesfuse.engines.quadrature.mode import find_mode
from bayesfuse.engines.quadrature.target import NODE_TOLERANCE, Penalty, Target
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.simd import kernel, log_sigmoid, project, sigmoid
from bayesfuse.sampling.problem import Problem
from bayesfuse.spec.priors import Normal, PyMCPrior

# Nodes are chosen for slopes up to this many posterior sds beyond the mode. The draws are checked afterwards.
_REACH = 10.0
_BLOCK = 256


@dataclass(frozen=True)
class Compression:
    """The nodes that stand in for one system's training rows."""

    nodes: int
    half_range: float
    total_weight: float

    def error_bound(self, betas: Floats) -> float:
        """The bound on the log likelihood's error over all of these standardised coefficients."""
        slope = float(np.abs(betas[..., 1]).max()) * self.half_range
        return chebyshev.error_bound(self.nodes, slope, self.total_weight)


@dataclass(frozen=True, eq=False)
class Density:
    """A log density of x, up to a constant, where the standardised β is origin + x @ axes.

    `terms` has a column for each log sigmoid: its coefficients on x, its offset and its weight.
    `prior` has a row for each standard t (or Normal) term: its coefficients on x, its offset and its df.
    """

    terms: Floats
    linear: Floats
    prior: Floats
    origin: Floats
    axes: Floats
    compression: Compression | None

    def standardised(self, x: Floats) -> Floats:
        return self.origin + x @ self.axes


def fast_density(problem: Problem, *, compress: bool = True) -> Density:
    """The posterior, whitened at its mode. Under a prior function, the likelihood of its vector."""
    prior, size = problem.prior, len(problem.coefficients)
    # A prior function has no mode that we can find. The default prior's serves to choose the nodes.
    target = problem.with_case(Target.build(problem.regression, Normal() if isinstance(prior, PyMCPrior) else prior))
    mode = find_mode(target)
    linear, compression = np.zeros(size), _compression(target, mode) if compress and size == 2 else None
    if compression is not None:
        target, linear, _ = target.on_nodes(compression.nodes)
    origin, axes, penalty = mode.mean, mode.root, target.penalty
    if isinstance(prior, PyMCPrior):
        origin, axes = np.zeros(size), problem.to_standardised.T if prior.raw else np.eye(size)
        penalty = Penalty(np.empty((0, size)), np.empty(0), np.inf)
    return Density(
        terms=np.ascontiguousarray(np.vstack([axes @ target.columns, target.margins(origin), target.weights])),
        linear=axes @ linear,
        prior=np.column_stack(
            [penalty.matrix @ axes.T, penalty.residuals(origin), np.full_like(penalty.shift, penalty.df)]
        ),
        origin=origin,
        axes=axes,
        compression=compression,
    )


def _compression(target: Target, mode: Gaussian) -> Compression | None:
    """None where it would take as many nodes as there are rows."""
    half_range, total_weight = target.half_range, float(target.weights.sum())
    slope = (abs(mode.mean[1]) + _REACH * np.sqrt(mode.covariance[1, 1])) * half_range
    nodes = chebyshev.nodes_needed(slope, total_weight, NODE_TOLERANCE)
    return None if nodes is None or nodes >= target.rows else Compression(nodes, half_range, total_weight)


@kernel
def value_and_gradient(x: Floats, terms: Floats, linear: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """A `Density` at x: its log, as an array of no dimensions, and the gradient of that."""
    size, count = len(x), terms.shape[1]
    total, gradient = 0.0, np.empty(size)
    for k in range(size):
        total += linear[k] * x[k]
        gradient[k] = linear[k]
    work = np.empty(min(count, _BLOCK))
    for first in range(0, count, _BLOCK):
        last = min(first + _BLOCK, count)
        block, offsets, weights = work[: last - first], terms[size, first:last], terms[size + 1, first:last]
        project(x, 0.0, terms, first, block)
        for j in range(len(block)):
            margin = block[j] + offsets[j]
            total += weights[j] * log_sigmoid(margin)
            block[j] = weights[j] * sigmoid(-margin)
        for k in range(size):
            column, slope = terms[k, first:last], 0.0
            for j in range(len(block)):
                slope += block[j] * column[j]
            gradient[k] += slope
    for i in range(len(prior)):
        residual, df = prior[i, size], prior[i, size + 1]
        for k in range(size):
            residual += prior[i, k] * x[k]
        square = residual * residual
        total -= 0.5 * (square if df == np.inf else (df + 1) * np.log1p(square / df))
        pull = residual if df == np.inf else residual * (df + 1) / (df + square)
        for k in range(size):
            gradient[k] -= pull * prior[i, k]
    return np.asarray(total), gradient
