"""The engine's parts, each against quadrature or plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_expit, logsumexp

from bayesfuse import Fusion
from bayesfuse.engines.approximation import fold
from bayesfuse.engines.importance import Proposal
from bayesfuse.engines.learning import solve
from bayesfuse.engines.weighted import BATCHES, Draws
from bayesfuse.numerics.gaussian import Gaussian, log_mean_sigmoid
from bayesfuse.numerics.likelihood import Likelihood, Rows
from bayesfuse.spec import observations
from bayesfuse.spec.observations import Observations, merged
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.splines import Spline
from bayesfuse.trials.record import Trials


def regression_of(scores, is_h1, **options):
    return Regression.build(
        Trials(scores, is_h1, tuple(map(str, range(scores.shape[1])))), Fusion(**options).spec_for(())
    )


def plain_log_likelihood(solution, thetas):
    regression = solution.regression
    g = thetas @ solution.basis.rows(regression.trials.scores, regression.placement).matrix + regression.offsets
    return log_expit(np.where(regression.trials.is_h1, g, -g)) @ regression.weights


def deviations_of(gaussian, count=100):
    return np.random.default_rng(0).normal(size=(count, len(gaussian.mean))) @ gaussian.root


@pytest.mark.parametrize("variance", [1e-6, 0.3, 4, 400])
@pytest.mark.parametrize("mean", [-300, -20, -2, 0, 3, 25])
def test_the_mean_of_a_sigmoid_and_its_derivatives(mean, variance):
    steps = np.linspace(-30, 30, 60_001)
    logs = stats.norm.logpdf(steps) + log_expit(g := mean + np.sqrt(variance) * steps) + np.log(0.001)
    weights, miss = np.exp(logs - logsumexp(logs)), expit(-g)
    expected = logsumexp(logs), weights @ miss, weights @ (miss * (2 * miss - 1)) - (weights @ miss) ** 2
    assert np.ravel(log_mean_sigmoid(np.array([mean]), np.array([variance]))) == pytest.approx(expected, abs=1e-6)


def test_tempering_is_a_sum_of_arcsinh_functions_and_can_be_undone():
    spline, scores = Spline(np.array([0.3, 50.0]), np.array([0.01, 20.0])), np.sinh(np.linspace(-60, 60, 101))
    tempered = spline.temper(scores)
    assert tempered == pytest.approx(np.arcsinh((scores - 0.3) / 0.01) + np.arcsinh((scores - 50) / 20))
    assert spline.untemper(tempered) == pytest.approx(scores, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("heaviest", [1.0, 1e6])
def test_the_likelihood_at_antithetic_draws(heaviest):
    rng = np.random.default_rng(0)
    matrix, deviations, centre = 5 * rng.normal(size=(3, 700)), rng.normal(size=(40, 5)), rng.normal(size=5)
    rows = Rows(np.array([0, 2, 4]), matrix, rng.normal(size=700), heaviest * rng.random(700))
    margins = np.stack([centre + deviations, centre - deviations], axis=1)[..., ::2] @ matrix + rows.offsets
    found = Likelihood(5).with_rows(rows).at_draws(centre, deviations, 2)
    assert found == pytest.approx(log_expit(margins) @ rows.weights, rel=1e-6 if heaviest == 1 else 1e-12)


def test_sums_over_draws_far_below_the_smallest_float():
    rng = np.random.default_rng(0)
    draws = Draws(rng.normal(size=3), rng.normal(size=(1024, 3)), 2 * rng.normal(size=(2, 1024)) - 5000)
    rows = replace(Rows.whole(rng.normal(size=(3, 4))), offsets=np.array([0, 3, -50, -2000]))
    thetas = draws.centre + np.stack([draws.deviations, -draws.deviations])
    terms = draws.log_weights + np.moveaxis(log_expit(thetas @ rows.matrix + rows.offsets), -1, 0)
    log_mean, ratios, effective = draws.sigmoid_sums(rows).summary()
    assert log_mean == pytest.approx(logsumexp(terms, axis=(1, 2)) - np.log(2048), abs=2e-4)
    batches = logsumexp(terms.reshape(4, 2, BATCHES, -1), axis=(1, 3)) - np.log(2048 / BATCHES)
    assert ratios == pytest.approx(np.exp(batches - log_mean[:, None]), rel=1e-3)
    assert np.log(effective) == pytest.approx(2 * logsumexp(terms, (1, 2)) - logsumexp(2 * terms, (1, 2)), abs=1e-3)


@pytest.mark.parametrize(("shape", "bins"), [("linear", 32), ("curved", 8)])
def test_merged_trials_have_the_likelihood_of_all(simulate, shape, bins):
    scores, is_h1, _ = simulate(0, 1, 3000, 9000, 2)
    scores[::9] = 0.25
    solution = solve(regression := regression_of(scores, is_h1, shape=shape))
    fewer, gaussian = merged(Observations.of(regression), regression.form, bins), solution.near.gaussian
    assert len(fewer.weights) < 400
    assert fewer.weights @ fewer.is_h1 == pytest.approx(3000)
    found = fewer.likelihood(solution.basis).at_draws(gaussian.mean, deviations := deviations_of(gaussian))
    assert np.std(found[:, 0] - plain_log_likelihood(solution, gaussian.mean + deviations)) < 0.002


def test_folding_more_rows_errs_more_but_keeps_the_mean(simulate):
    solution = solve(regression_of(*simulate(1, 3, 3000, 9000, 1.5)[:2]))
    gaussian, errors = solution.near.gaussian, []
    deviations = deviations_of(gaussian, 400)
    exact = np.column_stack([plain_log_likelihood(solution, gaussian.mean + side * deviations) for side in (1, -1)])
    for limit in (0.005, 1e-4):
        fewer = fold(solution.near.likelihood, gaussian, limit)
        errors.append(fewer.at_draws(gaussian.mean, deviations, 2) - exact)
        assert fewer.count < 12_000
    assert 3 * errors[1].std() < errors[0].std() < 0.3
    # What weights of these errors would move each coefficient's mean by, in its sds.
    moves = (errors[0] @ [0.5, -0.5]) @ deviations / len(deviations) / np.sqrt(gaussian.covariance.diagonal())
    assert np.abs(moves).max() < 0.05


def test_propagation_finds_the_mass_of_a_cone():
    scores, is_h1 = np.array([[-3.0], [-2], [-1], [1], [2], [4]]), np.arange(6) >= 3
    solution = solve(regression_of(scores, is_h1, shape="linear"))
    grid = np.stack(np.meshgrid(np.linspace(-25, 25, 301), np.linspace(-5, 30, 301)), axis=-1).reshape(-1, 2)
    weights = np.exp(plain_log_likelihood(solution, grid) - (grid**2).sum(axis=1) / 50)
    gaussian = solution.near.gaussian
    assert gaussian.mean == pytest.approx(np.average(grid, axis=0, weights=weights), abs=0.1)
    assert gaussian.covariance.diagonal() == pytest.approx(np.cov(grid.T, aweights=weights).diagonal(), rel=0.25)
    assert gaussian.mean[1] > 1.2 * grid[weights.argmax(), 1]


def test_a_design_too_large_to_keep_gives_the_same_gaussian(simulate, monkeypatch):
    regression = regression_of(*simulate(2, 2, 3000, 30_000, 1.5)[:2])
    kept = solve(regression).near.gaussian
    monkeypatch.setattr(observations, "_KEPT_NUMBERS", 0)
    assert np.array_equal(solve(regression).near.gaussian.root, kept.root)


@pytest.mark.parametrize("size", [2, 3, 7])
def test_quasi_random_draws_are_a_multivariate_t(size):
    proposal = Proposal(Gaussian(np.zeros(size), np.eye(size)), df=4.0, seed=0)
    steps, logs = proposal.draw(0, 4096)
    assert logs[:, 0] == pytest.approx(stats.multivariate_t(np.zeros(size), df=4).logpdf(steps))
    assert stats.kstest((steps**2).mean(axis=1), stats.f(size, 4).cdf).pvalue > 0.01
    for direction in (*np.eye(size), np.ones(size) / np.sqrt(size)):
        assert stats.kstest(np.append(steps @ direction, -steps @ direction), stats.t(4).cdf).pvalue > 0.01
