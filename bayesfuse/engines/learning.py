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
from bayesfuse.progress import Advance, progress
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
from bayesfuse.spec.priors import LearntNormal
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.trials.scores import class_shares

_ROUNDS = 3  # of MacKay's update
_BINS = 8  # A single system's trials are merged into this many bins a segment. More would move a value by under 0.001.
# The last Gaussian is settled to within so many sds.
_BOUNDED_TOLERANCE = 0.02
_LINE_TOLERANCE = 0.002
_CLEAR = 2.0  # A weight has a clear direction if it lies this many sds from 0.
_TURN = 3.0  # A curve turns if a segment slopes against that direction by this many sds.
_PUSH = 1.0  # A row against a backward weight is this much sharper than it must be, for each sd of the weight.
_MOST_PUSHES = 10
_MANY_ROWS = 50_000  # With more, the mode is first sought on a pilot sample.
_MOST_PILOT_ROWS = 64_000  # That has a quarter of the rows, up to this many.


@dataclass(frozen=True, eq=False)
class Solution:
    """`made_up` are the rows of the prior that say which way a curve slopes. `near` has them after the trials."""

    regression: Regression
    basis: Basis
    made_up: tuple[Rows, ...]
    near: Approximation


def solve(regression: Regression, *, quick: bool = False) -> Solution:
    """Fit a regression that has some system. Nothing here is random. `quick` thins the trials, and settles less."""
    form = regression.form
    observed = Observations.of(regression)
    with one_blas_thread(), progress("Fitting", 2 * _ROUNDS + 3) as advance:
        if can_merge(form) and not form.splines[0].is_straight:
            observed = merged(observed, form, _BINS)
        basis, near = _weights_alone(form, observed, advance)
        if not form.bounded:  # That is the whole of the paper's model.
            if quick and len(form.systems) > 1:
                near = Approximation.of(_thinned(observed, near).likelihood(basis), near.penalty, near.gaussian.mean)
            return Solution(regression, basis, (), near.settled(_LINE_TOLERANCE))

        to_weights = basis.to_beta[1:]
        weights = to_weights @ near.gaussian.mean
        sds = np.linalg.norm(near.gaussian.root @ to_weights.T, axis=0)
        sizes = np.hypot(weights, sds)
        directions = np.array([regression.spec.directions.get(system, 0) for system in form.systems])
        # Through an interaction, a score could count against its direction.
        basis = whole_basis(form, basis.joint, sizes, interactions=not directions.any())
        blocks = [*weight_blocks(form, basis), *other_blocks(form, basis, sizes)]
        pilot = _pilot(basis, observed, near)
        if pilot is None and quick:
            observed = _thinned(observed, near)
        near = _learn(form, observed.likelihood(basis), pilot, blocks, near.gaussian.mean, advance)
        if isinstance(form.prior, LearntNormal) and form.prior.factor != 1:
            penalty = replace(near.penalty, scales=near.penalty.scales * form.prior.factor)
            near = replace(near, penalty=penalty).settled(ROUGH)

        made_up: tuple[Rows, ...] = ()
        if len(weights) > 1 or basis.is_straight:
            made_up, near = _with_directions(basis, near, directions)
        elif directions.any():
            made_up = (Rows.whole(slope_rows(basis, directions[0] * sizes[0])),)
            near = near.with_rows(*made_up)
        elif abs(weights[0]) > _CLEAR * sds[0]:
            made_up = _slopes_unless_it_turns(regression, basis, near, np.copysign(sizes[0], weights[0]))
            near = near.with_rows(*made_up) if made_up else near
        return Solution(regression, basis, made_up, near.settled(ROUGH if quick else _BOUNDED_TOLERANCE))


def _thinned(observed: Observations, first: Approximation) -> Observations:
    means, variances, _ = first.likelihood.marginals(first.gaussian)
    return thinned(observed, np.exp(log_mean_sigmoid(-means, variances)[0]))


def _weights_alone(form: Form, observed: Observations, advance: Advance) -> tuple[Basis, Approximation]:
    """A first fit, with no bends or other terms, which shows how much each system matters."""
    basis = Basis(tuple(spline.without_bends() for spline in form.splines))
    likelihood = observed.likelihood(basis)
    if form.learns_weights and len(form.systems) > 1:
        basis, likelihood = _with_joint_weight(basis, likelihood, form)
    pilot = _pilot(basis, observed, None)
    return basis, _learn(form, likelihood, pilot, weight_blocks(form, basis), np.empty(0), advance)


def _with_directions(basis: Basis, near: Approximation, directions: Floats) -> tuple[tuple[Rows, ...], Approximation]:
    """Made-up rows, and the fit with them, under which no system's weight has a sign against its direction.

    A sharp row would push a weight well past 0. So only one that counts backwards gets a row, and a gentle one.
    """
    to_weights = directions[:, None] * basis.to_beta[1:]
    made_up: tuple[Rows, ...] = ()
    for _ in range(_MOST_PUSHES):
        weights = to_weights @ near.gaussian.mean
        if not (backwards := weights < 0).any():
            break
        sds = np.linalg.norm(near.gaussian.root @ to_weights[backwards].T, axis=0)
        # At 0 the trials pull a weight down by its size over its variance. A row pushes up by half its sharpness.
        sharpness = (_PUSH - 2 * weights[backwards] / sds) / sds
        made_up += (Rows.whole(sharpness * to_weights[backwards].T),)
        near = near.with_rows(made_up[-1]).settled(ROUGH)
    return made_up, near


def _slopes_unless_it_turns(
    regression: Regression, basis: Basis, near: Approximation, weight: float
) -> tuple[Rows, ...]:
    """The made-up rows that keep a single system's curve sloping as this weight does; or none, if it clearly turns."""
    slopes = Rows.whole(slope_rows(basis, weight))
    in_sds = slopes.margins(near.gaussian.mean) / np.sqrt(slopes.variances(near.gaussian.covariance))
    return () if in_sds.min() <= -_TURN or regression.spec.shape.turns(regression, np.sign(weight)) else (slopes,)


def _learn(
    form: Form,
    likelihood: Likelihood,
    pilot: Likelihood | None,
    blocks: list[Block],
    start: Floats,
    advance: Advance,
) -> Approximation:
    """Learn the blocks' sds by the evidence updates of MacKay (1992), "Bayesian interpolation".

    Each update sets a block's variance to its coefficients' sum of squares, over the number of them that the data
    determine. The typical sd counts as `firmness` more such coefficients. `start` has the first coefficients' values.
    """
    group = np.empty(likelihood.size, np.int64)
    relative, widest = np.empty((2, likelihood.size))
    for number, block in enumerate(blocks):
        group[block.columns] = number
        relative[block.columns] = block.scales
        widest[block.columns] = block.widest
    typical, firmness = np.array([(block.typical, block.firmness) for block in blocks]).T
    sds = typical
    penalty = penalty_of(form, np.minimum(typical[group] * relative, widest))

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
    """The basis and likelihood of the weights alone, with a column for the joint weight added."""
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
