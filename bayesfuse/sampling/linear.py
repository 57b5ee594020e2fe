"""The accelerator of the paper's model: its density in coordinates that suit NUTS, over as few terms as will do."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.core.ccallback import CFunc
from numba.np.numpy_support import carray

from bayesfuse.arrays import Floats
from bayesfuse.engines.nuts import LOG_DENSITY, Compiled, array_table, matrix_at, run_chains, vector_at
from bayesfuse.engines.quadrature import chebyshev
from bayesfuse.engines.quadrature.mode import find_mode
from bayesfuse.engines.quadrature.target import NODE_TOLERANCE, Target
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.simd import callback, kernel, log_sigmoid, project, sigmoid, zeros
from bayesfuse.sampling.names import STANDARDISED
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.records import Advance, CaseRow, Chains
from bayesfuse.spec.penalty import Penalty
from bayesfuse.spec.priors import Normal, PyMCPrior
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

# Nodes are chosen for slopes up to this many posterior sds beyond the mode. The draws are checked afterwards.
_REACH = 10.0
_BLOCK = 256


class Terms(NamedTuple):
    """A `Target` as a density of x, where the standardised β is frame.mean + x @ frame.root.

    `rows` has a column for each log sigmoid: its coefficients on x, its offset and its weight.
    `prior` has a row for each standard t (or Normal) term: its coefficients on x, its offset and its df.
    """

    rows: Floats
    linear: Floats
    prior: Floats


def sample_linear(
    regression: Regression, case: CaseRow | None, run: Run, advance: Advance, *, compress: bool = True
) -> Chains:
    target, frame, nodes = framed_target(regression, case)
    nodes = nodes if compress else None
    terms = terms_of(target, frame, nodes)
    if isinstance(regression.form.prior, PyMCPrior):
        from bayesfuse.sampling.accelerator import sample_under_function

        points, variables, statistics, labels = sample_under_function(regression.form, terms, run, advance)
    else:
        density, variables, labels = Compiled(_callback(), target.size, *array_table(terms)), {}, ({}, {})
        points, statistics = run_chains(density, **run.settings, advance=advance if run.progress else None)
    betas, notes = frame.mean + points @ frame.root, dict[str, object](likelihood="rows")
    if nodes:
        slope = float(np.abs(betas[..., 1]).max()) * target.half_range
        if not (bound := chebyshev.error_bound(nodes, slope, float(target.weights.sum()))) <= NODE_TOLERANCE:
            return sample_linear(regression, case, run, advance, compress=False)
        notes = {"likelihood": "chebyshev", "nodes": nodes, "log_likelihood_error_bound": bound}

    def ratios(scores: Floats, placement: Placement, draws: slice) -> Floats:
        return betas.reshape(-1, betas.shape[-1])[draws] @ regression.design(scores).T

    return Chains(variables | {STANDARDISED: betas}, statistics, ratios, notes, *labels)


def framed_target(regression: Regression, case: CaseRow | None) -> tuple[Target, Gaussian, int | None]:
    """The posterior; the frame of x; and for one system, how many Chebyshev nodes can stand in for more rows.

    x is whitened at the mode. Under a prior function it is that function's vector, and the target has no prior.
    """
    form = regression.form
    is_function = isinstance(form.prior, PyMCPrior)
    # A prior function has no mode that we can find. The default prior's serves to choose the nodes.
    target = Target.build(regression, Penalty.build(replace(form, prior=Normal())) if is_function else None)
    if case is not None:
        sign = 1.0 if case.is_h1 else -1.0
        target = target.with_row(sign * regression.design(case.scores[None])[0], sign * case.offset)
    frame, size, nodes = find_mode(target), target.size, None
    if size == 2:
        slope = (abs(frame.mean[1]) + _REACH * np.sqrt(frame.covariance[1, 1])) * target.half_range
        nodes = chebyshev.nodes_needed(slope, float(target.weights.sum()), NODE_TOLERANCE)
    if is_function:
        target = replace(target, penalty=Penalty(np.empty((0, size)), np.empty(0), np.inf))
        frame = Gaussian(np.zeros(size), form.from_raw.T if form.prior.raw else np.eye(size))
    return target, frame, nodes if nodes and nodes < target.rows else None


def terms_of(target: Target, frame: Gaussian, nodes: int | None) -> Terms:
    linear, origin, axes, penalty = np.zeros(target.size), frame.mean, frame.root, target.penalty
    if nodes:
        target, linear, _ = target.on_nodes(nodes)
    return Terms(
        np.ascontiguousarray(np.vstack([axes @ target.columns, target.margins(origin), target.weights])),
        axes @ linear,
        np.column_stack([penalty.matrix @ axes.T, penalty.residuals(origin), np.full_like(penalty.shift, penalty.df)]),
    )


@kernel
def value_and_gradient(x: Floats, terms: Floats, linear: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The log density of `Terms` at x, as an array of no dimensions, and the gradient of that."""
    size, count = len(x), terms.shape[1]
    total, gradient = 0.0, zeros(size)
    for k in range(size):
        total += linear[k] * x[k]
        gradient[k] = linear[k]
    work = zeros(min(count, _BLOCK))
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


def _log_density(size, point, gradient, value, data):  # type: ignore[no-untyped-def]
    table = carray(data, (3, 3), np.int64)
    rows, linear, prior = matrix_at(table[0], np.float64), vector_at(table[1]), matrix_at(table[2], np.float64)
    total, slopes = value_and_gradient(carray(point, len(linear)), rows, linear, prior)
    value[0] = check = total.item()
    for k in range(len(slopes)):
        gradient[k] = slopes[k]
        check += slopes[k]
    return 0 if np.isfinite(check) else 1


@cache
def _callback() -> CFunc:
    return callback(LOG_DENSITY)(_log_density)
