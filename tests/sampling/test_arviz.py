"""ArviZ's calls work on every kind of trace, with no arguments."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayesfuse as bf

RNG = np.random.default_rng(0)
LABELS = np.repeat([1, 0], [40, 80])
FRAME = pd.DataFrame({"voice": RNG.normal(1.5 * LABELS), "face": RNG.normal(LABELS), "channel": ["mic", "tel"] * 60})
# The options, the columns, and how the first row is used as a case.
TRACES = {
    "one curve": ({}, ["voice"], None),
    "two curves and a case": ({}, ["voice", "face"], "unlabelled"),
    "a curve by condition, augmented": ({"conditions": "channel"}, ["voice", "channel"], "labelled"),
    "the paper's, augmented": ({"shape": "linear"}, ["voice"], "labelled"),
    "two lines": ({"shape": "linear", "prior": bf.Normal((5, 2, 3))}, ["voice", "face"], None),
}
DIAGNOSTICS = ["diagnose", "ess", "rhat", "mcse", "bfmi", "hdi", "loo", "psense_summary"]
PLOTS = [
    *["autocorr", "convergence_dist", "dist", "energy", "ess", "ess_evolution", "forest", "mcse", "parallel"],
    *["prior_posterior", "psense_dist", "psense_quantities", "rank", "rank_dist", "ridge", "trace", "trace_dist"],
]


@pytest.fixture(scope="module", params=TRACES)
def sampled(request):
    options, columns, use = TRACES[request.param]
    fusion = bf.Fusion(**options).fit(FRAME[columns], LABELS)
    case = FRAME[columns][:1]
    wanted = {"draws": 400, "chains": 2, "log_likelihood": True, "prior_draws": 100}
    if use == "labelled":
        return fusion, fusion.sample_augmented(case, **wanted)[0]
    return fusion, fusion.sample(case=case if use else None, **wanted)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Estimated shape parameter")
def test_each_diagnostic_and_plot_runs(sampled):
    _, trace = sampled
    for name in DIAGNOSTICS:
        assert getattr(az, name)(trace) is not None
    with az.rc_context({"plot.backend": "none"}):  # It does all but draw.
        for name in PLOTS:
            assert getattr(az, f"plot_{name}")(trace).viz.children


def test_a_summary_has_each_quantity_once_with_a_label(sampled):
    summary = az.summary(sampled[1], round_to="none")
    assert not summary["mean"].round(10).duplicated().any()
    assert not summary.index.str.contains(r"[\[ ]\d+,|\[\d+\]").any()


@pytest.mark.filterwarnings("error::UserWarning", "ignore::FutureWarning", "ignore:Estimated shape parameter")
def test_predictive_draws_are_of_the_labels_alone(sampled):
    fusion, trace = sampled
    trace = trace.sel(trial=slice(len(LABELS) - 1))  # An added case has no label to predict.
    options = {"progressbar": False, "compile_kwargs": {"mode": "FAST_COMPILE"}, "random_seed": 0}
    pm.sample_posterior_predictive(trace, fusion.pymc_model(), extend_inferencedata=True, **options)
    assert list(trace.posterior_predictive) == list(trace.observed_data) == ["label"]
    assert trace.posterior_predictive["label"].mean() == pytest.approx(LABELS.mean(), abs=0.02)
    assert az.plot_loo_pit(trace, backend="none").viz.children


def test_effects_are_named_by_their_conditions_and_quality(circumstances):
    frame, labels, *_ = circumstances
    frame = frame.assign(site=np.repeat(["b", "a"], 120))
    fusion = bf.Fusion(shape="linear", conditions=["channel", "site"], quality="duration").fit(frame, labels)
    names = fusion.pymc_model().coords["effect"]
    assert set(names[:4]) == {"channel = mic", "channel = tel", "site = a", "site = b"}
    assert "channel = tel, site = a" in names[4:8]
    assert names[-1] == f"duration 4 at {frame.duration.max():.3g}"


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("systems", [1, 2])
def test_clean_scores_show_no_conflict_with_the_prior_and_a_wrong_prior_does(systems):
    labels = np.repeat([1, 0], [100, 200])
    for seed in range(3):
        scores = np.random.default_rng(seed).normal(1.5 * labels[:, None], size=(300, systems))
        trace = bf.Fusion().fit(scores, labels).sample(log_likelihood=True)
        assert az.psense_summary(trace)["prior"].max() < 0.05
    trace = bf.Fusion(bf.Normal(0.3)).fit(scores, labels).sample(log_likelihood=True)
    assert "conflict" in az.psense_summary(trace)["diagnosis"]["beta[score1]"]


def test_the_log_prior_is_the_density_of_the_prior_draws():
    trace = bf.Fusion().fit(FRAME[["voice", "face"]], LABELS).sample(100, prior_draws=20_000)
    normal = stats.multivariate_normal(cov=np.cov(trace.prior["beta"].values[0].T))
    found = trace.log_prior["beta"].sum("coefficient")
    np.testing.assert_allclose(found, normal.logpdf(trace.posterior["beta"]), atol=0.05)
    assert "learnt from the training trials (intercept 5, weights" in trace.attrs["prior_description"]
