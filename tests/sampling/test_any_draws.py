"""BF1, BF2 and the Bayes factor of the training posterior, from draws that are not ours."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit

import bayesfuse as bf

ODDS = 0.2
GRID = np.linspace(-6, 8, 5001)
POSTERIOR, ZETA = stats.norm.pdf(GRID, 1, 0.7), expit(GRID + np.log(ODDS))
EXPECTED = np.log10(POSTERIOR @ ZETA / (POSTERIOR @ (1 - ZETA)) / ODDS)


def draw(factor, seed=0):
    """From the posterior of g, times the chance of the case's label."""
    return np.random.default_rng(seed).choice(GRID, (4, 1000), p=POSTERIOR * factor / (POSTERIOR * factor).sum())


def as_data_array(draws):
    return xr.DataArray(draws.T[None], dims=("case", "draw", "chain"))


def as_trace(draws, diverging=False):
    statistics = xr.Dataset({"diverging": (("chain", "draw"), np.full(draws.shape, diverging))})
    return xr.DataTree.from_dict({"posterior": xr.Dataset({"g": as_data_array(draws)}), "sample_stats": statistics})


@pytest.mark.parametrize("form", [np.array, np.ravel, as_data_array, as_trace])
def test_every_form_of_draws_gives_the_integral(form):
    h1, h2, training = form(draw(ZETA, 1)), form(draw(1 - ZETA, 2)), form(draw(1.0, 3))
    options = {"case_odds": ODDS, "var_name": "g"}
    for estimate in bf.bf1(h1, h2, **options), bf.bf2(h2, **options), bf.bf_from_training(training, **options):
        assert estimate.reliable
        assert estimate.case_odds == "0.2"
        assert abs(estimate.log10 - EXPECTED) < 4 * estimate.error < 0.03
        assert estimate.divergence_rate == (0 if form is as_trace else None)


def test_the_training_posteriors_error_is_the_spread_over_seeds():
    estimates = [bf.bf_from_training(draw(1.0, seed), ODDS) for seed in range(100)]
    assert np.std([each.log10 for each in estimates]) == pytest.approx(estimates[0].error, rel=0.25)


def test_the_diagnostics_that_apply_are_kept():
    assert "R-hat" in bf.bf2(draw(1.0) + np.c_[[0, 0, 0, 1]]).problems[0]
    assert "Pareto" in bf.bf_from_training(4 * draw(1.0) + 20).problems[-1]
    assert "diverged" in bf.bf2(as_trace(draw(1.0), diverging=True), var_name="g").problems[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.bf1(draw(1 - ZETA), draw(ZETA)), "swapped"),
        (lambda: bf.bf2(draw(1.0).T), r"\(chain, draw\)"),
        (lambda: bf.bf2(as_trace(draw(1.0))), "var_name"),
        (lambda: bf.bf2(xr.concat([as_data_array(draw(1.0))] * 2, "case")), "along 'case'"),
        (lambda: bf.bf2(xr.DataArray(draw(1.0)[:2].T, dims=("draw", "case"))), "along 'case'"),
        (lambda: bf.bf2(np.full(100, np.inf)), "infinity"),
        (lambda: bf.bf2(draw(1.0), case_odds=0), "above 0"),
    ],
)
def test_draws_that_cannot_be_read_are_refused(call, message):
    with pytest.raises(bf.InputError, match=message):
        call()


def test_pymc_samples_the_default_model_of_separated_classes_at_its_defaults(table):
    model = bf.Fusion().fit(*table("separated_3_3"))
    with model.pymc_model(1.0):
        trace = pm.sample(random_seed=0, progressbar=False)
    estimate, exact = bf.bf_from_training(trace), model.evidence([1.0]).iloc[0]
    assert trace.sample_stats["diverging"].mean() < 0.005
    assert abs(estimate.log10 - exact.log10_bf) < 4 * estimate.error + exact.log10_bf_error


def test_pymcs_own_trace_of_our_graph_carries_the_label_and_odds(table):
    model = bf.Fusion(shape="linear", case_odds="design").fit(*table("three_systems_40_120"))
    case = [1.0, 1.5, 0.5]
    with model.pymc_model(case, "H2"):
        h2 = pm.sample(chains=2, cores=1, nuts_sampler="pymc", random_seed=0, progressbar=False)
    estimate = bf.bf2(h2)
    assert abs(estimate.log10 - model.log10_bf(case)[0]) < 4 * estimate.error
    assert estimate.case_odds == "0.3333"
    calls = {
        "swapped": lambda: bf.bf1(h2, h2),
        "bf2": lambda: bf.bf_from_training(h2),
        "sampled at": lambda: bf.bf2(h2, 1),
    }
    for message, call in calls.items():
        with pytest.raises(bf.InputError, match=message):
            call()
