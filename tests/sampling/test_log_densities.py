"""There is one model: `pymc_model`'s graph. It is held to the formula, and every faster form to it."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import log_expit

from bayesfuse import InputError, Normal, PyMCPrior, StudentT
from bayesfuse.engines.quadrature import chebyshev
from bayesfuse.engines.quadrature.mode import find_mode
from bayesfuse.engines.quadrature.target import NODE_TOLERANCE, Target
from bayesfuse.sampling import pymc_model
from bayesfuse.sampling.accelerator import fast_model
from bayesfuse.sampling.density import fast_density, value_and_gradient
from bayesfuse.sampling.graph import prior_fingerprint
from bayesfuse.sampling.problem import Case, Problem

SETTINGS = {
    "default": ("paper_500_1000", (1.0, 1.0), Normal()),
    "shared sources": ("paper_500_1000", (0.6, 0.1), StudentT(4, (2.0, 3.0), (0.5, -1.0))),
    "raw t": ("worthless_10_1000", (1.0, 0.3), StudentT(1, 2.5, raw=True)),
    "few rows": ("small_20_20", (1.0, 1.0), Normal((1.0, 2.0), (0.3, 0.1), raw=True)),
    "three systems": ("three_systems_40_120", (0.9, 0.5), Normal((1.0, 2.0, 3.0, 4.0), 0.2)),
    "twelve raw": ("twelve_systems_60_200", (1.0, 1.0), StudentT(3, 1.0, raw=True)),
}
CASES = {"no case": None, "H1, even": (True, "even"), "H2, design": (False, "design")}


@pytest.fixture(params=SETTINGS)
def setting(request, regression):
    name, class_weights, prior = SETTINGS[request.param]
    return regression(name, class_weights, unit=3.0, origin=2.0), prior


def around_the_mode(target):
    mode = find_mode(target)
    return mode.mean + 1.5 * np.random.default_rng(0).normal(size=(8, target.size)) @ mode.root


def graph_log_density(problem, betas):
    """The graph's log density at standardised coefficients."""
    model = pymc_model(problem.regression, problem.prior, problem.case)
    logp = model.compile_logp(mode="FAST_COMPILE")
    (free,) = model.value_vars
    values = betas @ problem.regression.to_raw.T if problem.prior.raw else betas
    return np.array([logp({free.name: value}) for value in values])


def test_graph_is_the_formula(setting):
    regression, prior = setting
    case = Case(regression.centre + regression.scale, False, "design")
    betas = around_the_mode(Target.build(regression, prior))
    raw = betas @ regression.to_raw.T
    n1, n2 = np.multiply(regression.counts, regression.class_weights)
    log_odds = raw[:, :1] + raw[:, 1:] @ regression.scores.T + np.log(n1 / n2)
    expected = (
        regression.class_weights[0] * log_expit(log_odds[:, regression.is_h1]).sum(axis=1)
        + regression.class_weights[1] * log_expit(-log_odds[:, ~regression.is_h1]).sum(axis=1)
        + log_expit(-(raw @ [1, *case.scores] + np.log(n1 / n2)))
        + stats.t.logpdf(raw if prior.raw else betas, prior.df, prior.mean, prior.scale).sum(axis=1)
    )
    np.testing.assert_allclose(graph_log_density(Problem(regression, prior, case), betas), expected, atol=1e-6, rtol=0)


def test_exact_routes_density_is_the_graphs(setting):
    target = Target.build(*setting)
    betas = around_the_mode(target)
    assert np.ptp(target.log_density(betas) - graph_log_density(Problem(*setting), betas)) < 1e-7


@pytest.mark.parametrize("label", CASES)
def test_accelerators_density_is_the_graphs(setting, label):
    regression, prior = setting
    case = CASES[label] and Case(regression.centre - 2 * regression.scale, *CASES[label])
    problem = Problem(regression, prior, case)
    points = 1.5 * np.random.default_rng(1).normal(size=(8, len(problem.coefficients)))
    expected = graph_log_density(problem, fast_density(problem).standardised(points))
    for compress in (True, False):
        density = fast_density(problem, compress=compress)
        many_rows_of_one_system = regression.scores.shape[1] == 1 and len(regression.scores) > 1000
        assert (density.compression is not None) == (compress and many_rows_of_one_system)

        def at(x, density=density):
            return value_and_gradient(x, density.terms, density.linear, density.prior)

        assert np.ptp([at(x)[0] for x in points] - expected) < NODE_TOLERANCE
        steps = 1e-4 * np.eye(points.shape[1])
        slopes = [(at(points[0] + step)[0] - at(points[0] - step)[0]) / 2e-4 for step in steps]
        np.testing.assert_allclose(at(points[0])[1], slopes, atol=1e-5)


@pytest.mark.parametrize("raw", [False, True])
def test_accelerated_model_of_a_prior_function_is_the_graphs(regression, raw):
    def hierarchical(names):
        return pm.Laplace("beta", 0, pm.HalfNormal("width", 2), shape=len(names))

    prior = PyMCPrior(hierarchical, raw)
    problem = Problem(regression("paper_500_1000", (0.7, 0.4)), prior, Case(np.array([2.0]), True, "design"))
    density, fast = fast_density(problem), fast_model(2, prior, problem.coefficients)
    pm.set_data({"terms": density.terms, "linear": density.linear, "penalty": density.prior}, model=fast)
    plain = pymc_model(problem.regression, prior, problem.case)
    points = [
        {"prior::width_log__": row[0], "prior::beta": row[1:]} for row in np.random.default_rng(2).normal(size=(6, 3))
    ]
    functions = [
        (model.compile_logp(mode="FAST_COMPILE"), model.compile_dlogp(mode="FAST_COMPILE")) for model in (fast, plain)
    ]
    values, slopes = ([[pair[k](point) for point in points] for pair in functions] for k in (0, 1))
    assert np.ptp(np.subtract(*values)) < NODE_TOLERANCE
    np.testing.assert_allclose(*slopes, atol=1e-5)


@pytest.mark.parametrize("slope", [0.5, 3, 10, 40])
@pytest.mark.parametrize("count", [7, 15, 47, 127])
def test_chebyshev_error_is_within_its_bound(slope, count):
    rng = np.random.default_rng(count)
    # All the weight on one point is the worst case, since no errors cancel.
    for points in (rng.uniform(-1, 1, 300), np.full(300, 0.013)):
        weights = rng.uniform(0.1, 1, 300)
        nodes, node_weights = chebyshev.weighted_nodes(points, weights, count)
        shifts = np.linspace(-1.2, 1.2, 41)[:, None] * slope
        errors = log_expit(shifts + slope * nodes) @ node_weights - log_expit(shifts + slope * points) @ weights
        assert np.abs(errors).max() <= chebyshev.error_bound(count, slope, weights.sum()) + 1e-9


def test_steep_slopes_keep_the_rows(regression):
    assert chebyshev.nodes_needed(6, 1500, NODE_TOLERANCE) < chebyshev.nodes_needed(30, 1500, NODE_TOLERANCE)
    assert chebyshev.nodes_needed(500, 1500, NODE_TOLERANCE) is None
    assert fast_density(Problem(regression("strong_15_300"), Normal(30))).compression is None


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (Normal((1.0, 2.0, 3.0)), "Give one, or 2"),
        (PyMCPrior(lambda names: pm.Normal("b", shape=3)), r"shape \(3,\)"),
        (PyMCPrior(lambda names: pm.Normal("b")), r"shape \(\)"),
        (PyMCPrior(lambda names: None), "returned None"),
        (PyMCPrior(lambda names: pm.Poisson("b", 1, shape=2)), "discrete"),
    ],
)
def test_a_prior_that_does_not_fit_is_refused(regression, prior, message):
    with pytest.raises(InputError, match=message):
        pymc_model(regression("small_20_20"), prior)


def test_prior_functions_are_told_apart_by_what_they_build(regression):
    def fingerprints(factor=1.0, sd=(1.0, 2.0), family=pm.Normal, raw=False):
        prior = PyMCPrior(lambda names: factor * family("b", 0, np.array(sd), dims="coefficient"), raw)
        models = pymc_model(regression("small_20_20"), prior), fast_model(2, prior, ("intercept", "score1"))
        return {prior_fingerprint(prior, model) for model in models}

    (usual,) = fingerprints() | fingerprints()
    for change in ({"factor": 2.0}, {"sd": (1.0, 2.5)}, {"family": pm.Laplace}, {"raw": True}):
        assert usual not in fingerprints(**change)
