"""From a regression to its basis, its prior and its Gaussian. The data choose the scale of each block of the prior."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.approximation import ROUGH, Approximation
from bayesfuse.numerics.gaussian import log_mean_sigmoid
from bayesfuse.numerics.likelihood import Likelihood, Rows, derivatives
from bayesfuse.numerics.threads import one_blas_thread
from bayesfuse.progress import progress
from bayesfuse.spec.basis import Basis
from bayesfuse.spec.blocks import (
    Block,
    joint_direction,
    other_blocks,
    penalty_of,
    slope_rows,
    weight_blocks,
    whole_basis,
)
from bayesfuse.spec.observations import Observations, can_merge, merged, subsample, thinned
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.trials.scores import class_shares

_ROUNDS = 3  # of MacKay's update
_BINS = 8  # in each segment of one system's spline. Finer ones move a value by under 0.001.
_BOUNDED_TOLERANCE, _LINE_TOLERANCE = 0.02, 0.002  # of the last Gaussian, in sds
_CLEAR, _TURN = 2.0, 3.0  # sds: of a weight that has a clear direction, and of a segment that slopes against it
_MANY_ROWS, _MOST_PILOT_ROWS = 50_000, 64_000  # With many rows, a pilot takes a quarter of them, or this many.


@dataclass(frozen=True, eq=False)
class Solution:
    """`made_up` are the rows of the prior that say which way a curve slopes. `near` has them after the trials."""

    regression: Regression
    basis: Basis
    made_up: tuple[Rows, ...]
    near: Approximation


def solve(regression: Regression, *, quick: bool = False) -> Solution:
    """Of a regression that has some system. Nothing here is random. `quick` thins the trials, and settles less."""
    form, observed = regression.form, Observations.of(regression)
    with one_blas_thread(), progress("Fitting", 2 * _ROUNDS + 3) as advance:
        if can_merge(form) and not form.splines[0].is_straight:
            observed = merged(observed, form, _BINS)
        # First the weights alone, to learn how much each system matters. That is the whole of the paper's model.
        basis = Basis(tuple(spline.without_bends() for spline in form.splines))
        likelihood = observed.likelihood(basis)
        if form.learns_weights and len(form.systems) > 1:
            basis, likelihood = _with_joint_weight(basis, likelihood, form)
        near = _learn(form, likelihood, _pilot(basis, observed, None), weight_blocks(form, basis), np.empty(0), advance)
        if not form.bounded:
            return Solution(regression, basis, (), near.settled(_LINE_TOLERANCE))

        to_weights = basis.to_beta[1:]
        weights, sds = to_weights @ near.gaussian.mean, np.linalg.norm(near.gaussian.root @ to_weights.T, axis=0)
        sizes = np.hypot(weights, sds)
        basis = whole_basis(form, basis.joint, sizes)
        blocks = [*weight_blocks(form, basis), *other_blocks(form, basis, sizes)]
        if (pilot := _pilot(basis, observed, near)) is None and quick:
            means, variances, _ = likelihood.marginals(near.gaussian)
            observed = thinned(observed, np.exp(log_mean_sigmoid(-means, variances)[0]))
        likelihood, made_up = observed.likelihood(basis), list[Rows]()
        near = _learn(form, likelihood, pilot, blocks, near.gaussian.mean, advance)
        if len(weights) == 1 and not basis.is_straight and abs(weights[0]) > _CLEAR * sds[0]:
            slopes = Rows.whole(slope_rows(basis, np.copysign(sizes[0], weights[0])))
            in_sds = slopes.margins(near.gaussian.mean) / np.sqrt(slopes.variances(near.gaussian.covariance))
            turns = in_sds.min() <= -_TURN
            if not (turns or regression.spec.shape.turns(regression, np.sign(weights[0]))):
                near, made_up = near.with_rows(slopes), [slopes]
        return Solution(regression, basis, tuple(made_up), near.settled(ROUGH if quick else _BOUNDED_TOLERANCE))


def _learn(
    form: Form,
    likelihood: Likelihood,
    pilot: Likelihood | None,
    blocks: list[Block],
    start: Floats,
    advance: Callable[[int], None],
) -> Approximation:
    """Learn the blocks' sds by the evidence updates of MacKay (1992), "Bayesian interpolation".

    Each update sets a block's variance to its coefficients' sum of squares, over the number of them that the data
    determine. The typical sd counts as `firmness` more such coefficients. `start` has the first coefficients' values.
    """
    group, (relative, widest) = np.empty(likelihood.size, np.int64), np.empty((2, likelihood.size))
    for number, block in enumerate(blocks):
        group[block.columns], relative[block.columns], widest[block.columns] = number, block.scales, block.widest
    typical, firmness = np.array([(block.typical, block.firmness) for block in blocks]).T
    sds, penalty = typical, penalty_of(form, np.minimum(typical[group] * relative, widest))

    start = np.pad(start, (0, likelihood.size - len(start)))
    near = Approximation.of(likelihood, penalty, start, pilot)
    advance(1)
    for _ in range(_ROUNDS if np.isfinite(firmness).any() else 0):
        squares = np.bincount(group, penalty.residuals(near.gaussian.mean) ** 2) * sds**2
        determined = np.bincount(group, 1 - near.gaussian.covariance.diagonal() / penalty.scales**2).clip(0)
        sds = np.sqrt((squares / firmness + typical**2) / (determined / firmness + 1))
        penalty = replace(penalty, scales=np.minimum(sds[group] * relative, widest))
        near = replace(near, penalty=penalty).settled(ROUGH)
        advance(1)
    return near


def _with_joint_weight(basis: Basis, likelihood: Likelihood, form: Form) -> tuple[Basis, Likelihood]:
    """Those of the weights alone, with the joint weight's column added. The columns that are at hand give it."""
    # The rows of H2 are negated, so the first column tells the class, and their mean is half the classes' gap.
    (signs,) = likelihood.by_row(lambda rows: (rows.matrix[0],))
    shares = class_shares(signs > 0)
    _, half_gap, moments = likelihood.quadratic(np.zeros(basis.size), shares, shares)
    covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
    basis = replace(basis, joint=joint_direction(2 * half_gap[1:], covariance, form.counts.sum(axis=0)))

    def widened(part: Callable[[], Rows]) -> Rows:
        rows = part()
        matrix = np.vstack([rows.matrix, basis.joint @ rows.matrix[1:]])
        return replace(rows, columns=np.arange(basis.size), matrix=matrix)

    return basis, Likelihood(basis.size, [partial(widened, part) for part in likelihood.parts], likelihood.count)


def _pilot(basis: Basis, observed: Observations, first: Approximation | None) -> Likelihood | None:
    """A sample of very many rows, whose mode lies near that of all. Before the `first` fit, g is taken as 0."""
    if (count := len(observed.is_h1)) <= _MANY_ROWS:
        return None
    if first is None:
        margins = np.where(observed.is_h1, observed.offsets, -observed.offsets)
    else:
        (margins,) = first.likelihood.by_row(lambda rows: (rows.margins(first.gaussian.mean),))
    return subsample(observed, derivatives(margins)[0], min(count / 4, _MOST_PILOT_ROWS)).likelihood(basis)
