"""BF1 and BF2 agree with `log10_bf` in every bounded model, and its graph can be extended."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from matplotlib.figure import Figure

import bayesfuse as bf
from bayesfuse.model.traces import check_case

UNCOMPILED = {"compile_kwargs": {"mode": "FAST_COMPILE"}, "progressbar": False, "random_seed": 0}


@pytest.fixture(scope="module")
def curved(table):
    return bf.Fusion().fit(*table("small_20_20"))


@pytest.fixture(scope="module")
def mixed(circumstances):
    frame, labels, kinds, sources = circumstances
    model = bf.Fusion(conditions="channel", quality="duration", kind_shares={"other": 0.9}, case_odds="design")
    return model.fit(frame.drop(columns="face"), labels, sources, kinds=kinds)


def assert_agree(model, case, traces, column="log10_bf"):
    value = model.evidence(case).iloc[0]
    for estimate in bf.bf1(*traces), bf.bf2(traces[1]):
        assert estimate.reliable, estimate
        assert abs(estimate.log10 - value[column]) < 4 * estimate.error + value.log10_bf_error < 0.15


@pytest.mark.parametrize("case", [0.5, 5.0])
def test_curved_model_within_and_beyond_the_training_scores(curved, case):
    assert_agree(curved, [case], curved.sample_augmented(case, draws=20_000))


def test_conditions_quality_sources_and_kinds(mixed, tmp_path):
    case = {"voice": 2.5, "channel": "mic", "duration": 7.0}
    h1, h2 = mixed.sample_augmented(case, draws=4000)
    h2.to_netcdf(tmp_path / "h2.nc")
    assert_agree(mixed, case, (h1, xr.load_datatree(tmp_path / "h2.nc")))
    assert_agree(mixed, case, (h1["against_other"], h2["against_other"]), "log10_bf_against_other")
    assert "slope voice" in h1["against_other"].posterior["effects"].part
    with pytest.raises(bf.InputError, match="conditions"):
        bf.bf1(h1["against_other"], mixed.sample_augmented(case | {"channel": "tel"}, 100, kind="other")[1])
    with pytest.raises(bf.InputError, match="kinds"):
        bf.bf1(h1, h2["against_other"])
    for call in mixed.sample, mixed.pymc_model:
        with pytest.raises(bf.InputError, match="kind="):
            call()


@pytest.mark.parametrize("missingness", ["random", "evidence"])
def test_a_missing_system(circumstances, missingness):
    frame, labels, *_ = circumstances
    scores = frame[["voice", "face"]].assign(face=frame["face"].where(frame["face"] > 2.5))
    model, case = bf.Fusion(missingness=missingness).fit(scores, labels), [[1.0, np.nan]]
    traces = model.sample_augmented(case, draws=4000)
    assert_agree(model, case, traces)
    assert (traces[0].constant_data["pattern_llr"] < -0.5) == (missingness == "evidence")


def test_a_case_without_evidence_has_nothing_to_sample(curved):
    assert check_case(curved.model_, [np.nan]) == ()
    with pytest.raises(bf.InputError, match="nothing to sample"):
        curved.sample_augmented([np.nan])
    with pytest.raises(bf.InputError, match="far outside"):
        curved.sample_augmented([-9999.0])


def test_a_conditions_class_ratio_wins_no_comparison():
    rng, labels = np.random.default_rng(0), np.repeat([1, 0, 1, 0], [90, 10, 10, 90])
    frame = pd.DataFrame({"score": rng.normal(labels), "site": np.repeat(["a", "b"], 100)})
    models = bf.Fusion().fit(frame["score"], labels), bf.Fusion(conditions="site").fit(frame, labels)
    pooled, by_site = (az.loo(model.sample(log_likelihood=True)).elpd for model in models)
    assert by_site < pooled + 2  # With each site's own offset it would lead by some 50.


def test_the_graph_takes_new_scores_and_interventions(curved):
    trace, graph = curved.sample_augmented(2.0, draws=100)[0], curved.pymc_model()
    with graph:
        pm.set_data({"scores": [[2.0], [-1.0], [0.0]]}, coords={"trial": range(3)})
        new = pm.sample_posterior_predictive(trace, var_names=["llr", "label"], predictions=True, **UNCOMPILED)
    rate, ratio = 0.1 / 21, np.exp(new.predictions["llr"].values[..., 0])
    bounded = np.log(((1 - rate) * ratio + rate) / (1 - rate + rate * ratio))
    np.testing.assert_allclose(bounded, trace.posterior["case_llr"], atol=1e-9)
    assert new.predictions["label"].shape == (4, 25, 3)
    flat = pm.do(graph, {"beta": np.array([0.7, 0.0]), "bends": np.zeros(6)})
    np.testing.assert_allclose(pm.draw(flat["llr"], mode="FAST_COMPILE"), 0.7)


def test_curves_are_drawn_by_circumstance_and_kind(mixed, curved, tmp_path):
    mixed.save(tmp_path / "model.nc", trials=False)
    figure = bf.plots.system_curves(bf.load(tmp_path / "model.nc"), figure=Figure())
    assert [len(ax.get_legend().texts) for ax in figure.axes] == [2, 5, 2, 5]
    lines = bf.plots.system_curve(mixed, by="duration", kind="other", ax=Figure().add_subplot()).lines
    shortest, *_, longest = (np.ptp(line.get_ydata()) for line in lines.values())
    assert longest > shortest
    x, y = bf.plots.system_curve(curved, ax=Figure().add_subplot()).lines["score1"].get_data()
    middle = np.abs(y) < 0.5
    np.testing.assert_allclose(y[middle], curved.log10_bf(x[middle]), atol=0.1)
