"""The graph is held to the formula and to a plain program, and the engine and the whitened graph to the graph."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats
from scipy.special import log_expit

from bayesfuse import Normal, PyMCPrior, StudentT
from bayesfuse.engines.learning import solve
from bayesfuse.estimator.fusion import Fusion
from bayesfuse.sampling import whitened
from bayesfuse.sampling.graph import pymc_model
from bayesfuse.sampling.records import CaseRow
from bayesfuse.sampling.variables import coefficients_of, first_free, free_name, named_draws
from bayesfuse.spec.observations import Observations
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.record import Trials

LINES = {
    "default": ("paper_500_1000", (1.0, 1.0), Normal()),
    "shared sources": ("paper_500_1000", (0.6, 0.1), StudentT(4, (2.0, 3.0), (0.5, -1.0))),
    "raw t": ("worthless_10_1000", (1.0, 0.3), StudentT(1, 2.5, raw=True)),
    "few rows": ("small_20_20", (1.0, 1.0), Normal((1.0, 2.0), (0.3, 0.1), raw=True)),
    "three systems": ("three_systems_40_120", (0.9, 0.5), Normal((1.0, 2.0, 3.0, 4.0), 0.2)),
    "twelve raw": ("twelve_systems_60_200", (1.0, 1.0), StudentT(3, 1.0, raw=True)),
}


def wide(names):
    return pm.Laplace("weights", 0, 3, shape=len(names))


# With the systems that each takes.
SPECS = {
    "one curve": (Fusion(), ["voice"]),
    "curves under a t prior": (Fusion(StudentT(4, (2.0, 3.0, 4.0), 0.5)), ["voice", "face"]),
    "condition and quality": (Fusion(conditions="channel", quality="duration", case_odds="design"), ["voice", "face"]),
    "raw line by condition": (Fusion(Normal(2.0, raw=True), conditions="channel"), ["voice", "face"]),
    "line": (Fusion(StudentT(3, 2.0, raw=True), "design"), ["voice", "face"]),
    "curve under a function": (Fusion(wide), ["face"]),
    "line under a raw function": (Fusion(PyMCPrior(wide, raw=True)), ["voice"]),
}


def around(gaussian, count=5):
    return gaussian.mean + np.random.default_rng(0).normal(size=(count, len(gaussian.mean))) @ gaussian.root


def evaluator(model):
    return model.compile_fn(model.logp(), inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore")


def in_the_graph(solution, case, thetas):
    """The graph's log density at these coefficients."""
    model = remove_value_transforms(pymc_model(solution.regression, case))
    evaluate, variables = evaluator(model), named_draws(solution, thetas)
    variables["prior::weights"] = variables[free_name(solution.regression.form)]
    return np.array([evaluate({rv.name: variables[rv.name][k] for rv in model.free_RVs}) for k in range(len(thetas))])


@pytest.mark.parametrize("name", LINES)
def test_the_graph_of_the_line_is_the_formula(regression, name):
    data, class_weights, prior = LINES[name]
    training = regression(data, class_weights, unit=3.0, origin=2.0, prior=prior, case_odds="design")
    is_h1, scores, solution = training.trials.is_h1, np.add(*training.scaling), solve(training)
    betas = around(solution.near.gaussian)
    raw = betas @ training.form.to_raw.T
    offset = np.log(training.weights[is_h1].sum() / training.weights[~is_h1].sum())
    log_odds = raw[:, :1] + raw[:, 1:] @ training.trials.scores.T + offset
    expected = (
        log_expit(np.where(is_h1, log_odds, -log_odds)) @ training.weights
        + log_expit(-(raw @ [1, *scores] + offset))
        + stats.t.logpdf(raw if prior.raw else betas, prior.df, prior.mean, prior.scale).sum(axis=1)
    )
    found = in_the_graph(solution, replace(CaseRow.of(training, scores), is_h1=False), betas)
    np.testing.assert_allclose(found, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["small_20_20", "three_systems_40_120"])
def test_the_curved_graph_has_the_prior_of_the_plain_program(regression, reference, name):
    """Two Gaussian priors on g are the same if they give the rows the same covariance."""
    training = regression(name, shape="curved")
    scores, model = training.trials.scores, pymc_model(training)
    theirs, scales = (
        reference.fit(scores, training.trials.is_h1, scores[::4]).cases,
        solve(training).near.penalty.scales,
    )
    llr = model.compile_fn(model["llr"], inputs=model.free_RVs, mode="FAST_COMPILE", point_fn=False)
    variables = named_draws(solve(training), np.diag(scales))
    ours = np.transpose([llr(*(variables[rv.name][k] for rv in model.free_RVs))[::4] for k in range(len(scales))])
    assert np.linalg.norm(ours @ ours.T - theirs @ theirs.T) < 0.02 * np.linalg.norm(theirs @ theirs.T)


@pytest.fixture(params=SPECS)
def solution(request, circumstances):
    (frame, labels, _, sources), (fusion, systems) = circumstances, SPECS[request.param]
    spec = fusion.spec_for(systems)
    context, pairs = context_frame(frame, spec.conditions, spec.quality), sources[:, None].repeat(2, 1)
    scores = frame[systems].mask(np.arange(240)[:, None].repeat(len(systems), 1) % 10 == 0, 0.5).to_numpy()
    return solve(Regression.build(Trials(scores, labels == 1, tuple(systems), pairs, context), spec))


def whole_likelihood(solution):
    return Observations.of(solution.regression).likelihood(solution.basis).with_rows(*solution.made_up)


def test_the_engines_density_is_the_graphs(solution):
    if first_free(solution.regression.form):
        pytest.skip("only PyMC evaluates a prior function")
    near, thetas = solution.near, around(solution.near.gaussian)
    expected, deviations = in_the_graph(solution, None, thetas), thetas - near.gaussian.mean
    found = whole_likelihood(solution).at_draws(near.gaussian.mean, deviations)[:, 0] + near.penalty.log_density(thetas)
    assert np.ptp(found - expected) < 1e-4  # The engine sums its rows in single precision.


def test_the_graphs_free_variables_are_whitened_together(solution):
    """Steps of 1 along the sampler's axes are the engine's Gaussian, given any coefficients of a prior function."""
    model, count = pymc_model(solution.regression), first_free(solution.regression.form)
    outputs = [model[name] for name in named_draws(solution, solution.near.gaussian.mean)]
    evaluate = model.compile_fn(model.replace_rvs_by_values(outputs), inputs=model.value_vars, mode="FAST_COMPILE")
    origin = {name: np.zeros_like(value) for name, value in model.initial_point().items()}

    def theta_at(point):
        return coefficients_of(solution.basis, dict(zip((each.name for each in outputs), evaluate(point), strict=True)))

    steps = [
        theta_at(origin | {name: step.reshape(zeros.shape)}) - theta_at(origin)
        for name, zeros in origin.items()
        for step in np.eye(zeros.size)
        if name.endswith("whitened__")
    ]
    steps = np.reshape(steps, (-1, solution.basis.size))
    assert len(steps) == solution.basis.size - count
    whitened = steps @ np.linalg.inv(solution.near.gaussian.root)
    np.testing.assert_allclose(whitened @ whitened.T, np.eye(len(steps)), atol=1e-6)


@pytest.mark.parametrize("is_h1", [True, False])
def test_the_whitened_density_is_the_graphs(solution, is_h1):
    training, gaussian = solution.regression, solution.near.gaussian
    case = replace(
        CaseRow.of(training, 2 * training.trials.scores[7], training.placement.take(slice(7, 8))), is_h1=is_h1
    )
    origin, axes = whitened._frame(solution, gaussian)
    likelihood = whole_likelihood(solution).with_rows(*whitened._case_rows(solution, case))
    data, count = whitened.whitened_data(solution, likelihood, origin, axes), first_free(training.form)
    model = whitened.whitened_model(solution)
    spare = np.ones(model["whitened"].type.shape[0] - len(origin) + count) if "whitened" in model else []
    pm.set_data(data, model=model)
    evaluate, thetas = evaluator(model), around(gaussian)
    points = [
        ({"whitened": np.append(x[count:], spare)} if "whitened" in model else {})
        | ({"prior::weights": x[:count]} if count else {})
        for x in (thetas - origin) @ np.linalg.inv(axes)
    ]
    assert np.ptp([evaluate(point) for point in points] - in_the_graph(solution, case, thetas)) < 1e-6
