"""The compiled kernels against plain numpy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, log_expit, logsumexp

from bayesfuse.engines.quadrature.nodes import REPLICATES, Nodes
from bayesfuse.engines.quadrature.target import NODE_TOLERANCE, Target
from bayesfuse.numerics import kernels
from bayesfuse.spec import Spec
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.record import Trials


def test_the_polynomials_match_the_library_functions():
    for margin in np.concatenate([np.linspace(-40, 40, 801), [-1e300, -700, -300, 300]]):
        value, slope, curvature = kernels.row_derivatives(np.array([margin]), np.ones(1))
        expected = log_expit(margin), expit(-margin), expit(margin) * expit(-margin)
        assert (value, slope[0], curvature[0]) == pytest.approx(expected, rel=1e-11, abs=1e-140)


@pytest.mark.parametrize("size", [1, 2, 4, 7])
def test_sums_over_rows(size):
    rng = np.random.default_rng(size)
    columns, nodes, offsets = (
        rng.normal(size=(size, 2345)),
        rng.normal(size=(size, 300)),
        rng.normal(size=2345),
    )
    nodes[:, 0], weights = 0.0, np.repeat([0.3, 1.0, 0.5], [2200, 144, 1])
    expected = log_expit(nodes.T @ columns + offsets) @ weights
    assert kernels.log_likelihoods(columns, offsets, weights, nodes) == pytest.approx(expected, rel=1e-11)
    vector, matrix = kernels.row_moments(columns, offsets, weights)
    assert vector == pytest.approx(columns @ offsets)
    assert matrix == pytest.approx(columns * weights @ columns.T)
    root = rng.normal(size=(size, size))
    assert kernels.row_variances(columns, root) == pytest.approx(((root @ columns) ** 2).sum(axis=0))


@pytest.mark.parametrize("weights", [(1.0, 1.0), (0.7, 0.1)])
def test_chebyshev_nodes_give_the_log_density_of_the_rows(simulate, weights):
    scores, is_h1, _ = simulate(0, 1, 300, 900, 2)
    regression = Regression.build(Trials(scores, is_h1, ("a",)), Spec("linear"))
    target = Target.build(replace(regression, weights=np.where(is_h1, *weights))).with_row(np.array([-1.0, -40.0]), 0.3)
    betas = np.random.default_rng(0).normal(size=(500, 2)) * 2
    expected = log_expit(betas @ target.columns + target.offsets) @ target.weights - (betas**2).sum(axis=1) / 50
    assert target.log_density(betas) == pytest.approx(expected, abs=NODE_TOLERANCE, rel=0)


def test_sums_over_nodes_far_below_the_smallest_float():
    rng = np.random.default_rng(0)
    columns, log_weights, rows = (
        rng.normal(size=(3, 8192)),
        50 * rng.normal(size=8192),
        20 * rng.normal(size=(5, 3)),
    )
    offsets = np.array([0, 3, -50, -2000, -1e5])
    terms = log_weights + log_expit(rows @ columns + offsets[:, None])
    logs, ratios, effective = Nodes(columns, log_weights).integrate(rows, offsets)
    assert logs == pytest.approx(logsumexp(terms, axis=1) - np.log(REPLICATES), rel=1e-11)
    assert ratios == pytest.approx(np.exp(logsumexp(terms.reshape(5, REPLICATES, -1), axis=2) - logs[:, None]))
    assert effective == pytest.approx(np.exp(2 * logsumexp(terms, axis=1) - logsumexp(2 * terms, axis=1)))
