"""The tables and plots of the notebooks show the numbers that they are given."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import bayesfuse as bf


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def model(table):
    return bf.Fusion(shape="linear").fit(*table("small_20_20"))


@pytest.fixture(scope="module")
def traces(model):
    return model.sample_augmented(2.0, draws=40_000)


def test_the_cases_two_posteriors_differ_by_the_factor_lr_over_bf(model, traces, ax):
    lines = bf.plots.case_posteriors(*traces, ax=ax).lines
    (log10_lr, as_h1), (_, as_h2) = lines["H1"].get_data(), lines["H2"].get_data()
    common = np.minimum(as_h1, as_h2) > 0.3
    expected = log10_lr[common] - model.log10_bf([2.0])[0]
    np.testing.assert_allclose(np.log10(as_h1[common] / as_h2[common]), expected, atol=0.12)
    assert lines["bf1"].get_xdata()[0] == bf.bf1(*traces).log10


def test_running_estimates_end_at_bf1_and_bf2(traces, ax):
    lines = bf.plots.running_bayes_factors(*traces, 1.0, ax=ax).lines
    assert lines["bf1"].get_xydata()[-1] == pytest.approx([40_000, bf.bf1(*traces).log10])
    assert lines["bf2"].get_xydata()[-1] == pytest.approx([40_000, bf.bf2(traces[1]).log10])


def test_routes_are_compared_case_by_case(model, ax):
    table = bf.compare_routes(model, [12.0, 1.0], draws=4000, seed=5)
    assert table.loc[1.0, "log10_bf1"] == bf.bf1(*model.sample_augmented(1.0, draws=4000, seed=6)).log10
    assert table["bf2_reliable"].tolist() == [False, True]
    lines = bf.plots.route_agreement(table, ax=ax).lines
    gaps = table["log10_bf2"] - model.log10_bf([12.0, 1.0])
    np.testing.assert_allclose(lines["bf2"].get_ydata().astype(float), gaps)
    assert gaps[12.0] in lines["flagged"].get_ydata()
    assert bf.plots.route_values(table, ax=ax).lines["log10_bf"].get_xdata().tolist() == [1.0, 12.0]


def test_prior_scale_sweep_is_the_model_under_each_prior(table, ax):
    scores, labels = table("three_systems_40_120")
    cases = scores.iloc[[3, 70], ::-1]
    sweep = bf.prior_scale_sweep(bf.Fusion(shape="linear").fit(scores, labels), cases, factors=(0.1, 1))
    np.testing.assert_allclose(
        sweep[0.1], bf.Fusion(bf.Normal(0.5), shape="linear").fit(scores, labels).log10_bf(cases)
    )
    np.testing.assert_allclose(bf.plots.prior_scale(sweep, ax=ax).lines["70"].get_ydata(), sweep.loc[70])
    assert max(map(len, ax.texts[-1].get_text().splitlines())) < 60


def test_predictive_check_shows_the_share_in_each_tenth(ax):
    labels = (np.arange(100) >= 55).astype(int)
    groups = {
        "observed_data": xr.Dataset({"label": ("trial", labels)}),
        "posterior_predictive": xr.Dataset({"label": (("chain", "draw", "trial"), np.ones((2, 5, 100)))}),
    }
    trace = xr.DataTree.from_dict(groups)
    places, shares = bf.plots.predictive_check(trace, np.arange(100), ax=ax).lines["observed"].get_data()
    np.testing.assert_allclose(places, np.arange(4.5, 100, 10))
    np.testing.assert_allclose(shares, [0] * 5 + [0.5] + [1] * 4)
    with pytest.raises(bf.InputError, match="no group"):
        bf.plots.predictive_check(trace, np.arange(100), "prior_predictive", ax=ax)
