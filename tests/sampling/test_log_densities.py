"""The linear shape's graph is held to the formula, and every faster form to the graph."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import log_expit

from bayesfuse import Normal, PyMCPrior, StudentT
from bayesfuse.engines.quadrature import chebyshev
from bayesfuse.engines.quadrature.mode import find_mode
from bayesfuse.engines.quadrature.target import NODE_TOLERANCE, Target
from bayesfuse.sampling import pymc_model
from bayesfuse.sampling.accelerator import fast_model
from bayesfuse.sampling.linear import framed_target, terms_of, value_and_gradient
from bayesfuse.sampling.records import CaseRow

SETTINGS = {
    "default": ("paper_500_1000", (1.0, 1.0), Normal()),
    "shared sources": ("paper_500_1000", (0.6, 0.1), StudentT(4, (2.0, 3.0), (0.5, -1.0))),
    "raw t": ("worthless_10_1000", (1.0, 0.3), StudentT(1, 2.5, raw=True)),
    "few rows": ("small_20_20", (1.0, 1.0), Normal((1.0, 2.0), (0.3, 0.1), raw=True)),
    "three systems": ("three_systems_40_120", (0.9, 0.5), Normal((1.0, 2.0, 3.0, 4.0), 0.2)),
    "twelve raw": ("twelve_systems_60_200", (1.0, 1.0), StudentT(3, 1.0, raw=True)),
}
CASES = {"no case": None, "H1, even": (True, 0.0), "H2, odds of 1 to 3": (False, -np.log(3))}


@pytest.fixture(params=SETTINGS)
def training(request, regression):
    name, class_weights, prior = SETTINGS[request.param]
    return regression(name, class_weights, unit=3.0, origin=2.0, prior=prior, case_odds="design")


def around_the_mode(target):
    mode = find_mode(target)
    return mode.mean + 1.5 * np.random.default_rng(0).normal(size=(8, target.size)) @ mode.root


def graph_log_density(training, case, betas):
    """The graph's log density at standardised coefficients."""
    model = pymc_model(training, case)
    logp = model.compile_logp(mode="FAST_COMPILE")
    (free,) = model.value_vars
    values = betas @ training.form.to_raw.T if training.form.prior.raw else betas
    return np.array([logp({free.name: value}) for value in values])


def test_graph_is_the_formula(training):
    prior, is_h1, scores = training.form.prior, training.trials.is_h1, np.add(*training.scaling)
    betas = around_the_mode(Target.build(training))
    raw = betas @ training.form.to_raw.T
    offset = np.log(training.weights[is_h1].sum() / training.weights[~is_h1].sum())
    log_odds = raw[:, :1] + raw[:, 1:] @ training.trials.scores.T + offset
    expected = (
        log_expit(np.where(is_h1, log_odds, -log_odds)) @ training.weights
        + log_expit(-(raw @ [1, *scores] + offset))
        + stats.t.logpdf(raw if prior.raw else betas, prior.df, prior.mean, prior.scale).sum(axis=1)
    )
    found = graph_log_density(training, replace(CaseRow.of(training, scores), is_h1=False), betas)
    np.testing.assert_allclose(found, expected, atol=1e-6, rtol=0)


def test_exact_routes_density_is_the_graphs(training):
    target = Target.build(training)
    betas = around_the_mode(target)
    assert np.ptp(target.log_density(betas) - graph_log_density(training, None, betas)) < 1e-7


@pytest.mark.parametrize("label", CASES)
def test_accelerators_density_is_the_graphs(training, label):
    (centre, scale), case = training.scaling, None
    if CASES[label]:
        case = replace(CaseRow.of(training, centre - 2 * scale), is_h1=CASES[label][0], offset=CASES[label][1])
    target, frame, nodes = framed_target(training, case)
    assert (nodes is not None) == (target.size == 2 and target.rows > 1000)
    points = 1.5 * np.random.default_rng(1).normal(size=(8, target.size))
    expected = graph_log_density(training, case, frame.mean + points @ frame.root)
    for terms in terms_of(target, frame, nodes), terms_of(target, frame, None):

        def at(x, terms=terms):
            return value_and_gradient(x, *terms)

        assert np.ptp([at(x)[0] for x in points] - expected) < NODE_TOLERANCE
        steps = 1e-4 * np.eye(points.shape[1])
        slopes = [(at(points[0] + step)[0] - at(points[0] - step)[0]) / 2e-4 for step in steps]
        np.testing.assert_allclose(at(points[0])[1], slopes, atol=1e-5)


@pytest.mark.parametrize("raw", [False, True])
def test_accelerated_model_of_a_prior_function_is_the_graphs(regression, raw):
    def hierarchical(names):
        return pm.Laplace("beta", 0, pm.HalfNormal("width", 2), shape=len(names))

    training = regression("paper_500_1000", (0.7, 0.4), prior=PyMCPrior(hierarchical, raw), case_odds="design")
    case = replace(CaseRow.of(training, np.array([2.0])), is_h1=True)
    fast, plain = fast_model(training.form.prior, ("intercept", "score1")), pymc_model(training, case)
    pm.set_data(terms_of(*framed_target(training, case))._asdict(), model=fast)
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
    assert framed_target(regression("strong_15_300", prior=Normal(30)), None)[2] is None
