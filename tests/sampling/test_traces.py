"""What `sample` and `sample_augmented` return, and the ways in which they can be run."""

import inspect
from dataclasses import replace

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit

import bayesfuse as bf
from bayesfuse import progress
from bayesfuse.sampling import route, sampler
from bayesfuse.sampling.records import CaseRow, Run
from bayesfuse.sampling.route import sample


def sample_augmented(regression, scores, **options):
    return route.sample_with_case(regression, CaseRow.of(regression, np.array(scores)), [True, False], **options)


def grid(first, second):
    return np.stack(np.meshgrid(np.linspace(*first, 241), np.linspace(*second, 241)), axis=-1).reshape(-1, 2)


def test_trace_is_labelled_and_ready_for_arviz(table):
    scores, labels = table("three_systems_40_120")
    scores = (scores * [1e3, 1, 1e-3] + [1e6, 0, 0]).set_axis(["face", "voice", "gait"], axis=1)
    model = bf.Fusion(shape="linear").fit(scores, labels)
    trace, weights = model.sample(log_likelihood=True), model.weights()
    summary = az.summary(trace, var_names=["beta"], round_to="none")
    assert list(summary.index) == ["beta[intercept]", "beta[face]", "beta[voice]", "beta[gait]"]
    medians = trace.posterior["beta"].median(["chain", "draw"]).values
    errors = az.mcse(trace, var_names=["beta"], method="median")["beta"].values
    # The exact route's quantiles come from at least 4,000 effective draws.
    assert (np.abs(medians - weights["weight"]) < 4 * np.hypot(errors, 1.25 * summary["sd"].values / 4000**0.5)).all()
    assert az.loo(trace).p == pytest.approx(4, abs=1.5)
    assert (az.psense_summary(trace, var_names=["beta"])["prior"] < 0.05).all()
    assert "log_likelihood" not in model.sample(draws=100)


@pytest.mark.parametrize("prior", [bf.Normal((2.0, 3.0), 0.5), bf.StudentT(4, 2.0, raw=True)], ids=str)
def test_log_prior_and_log_likelihood_are_the_formulas(regression, prior):
    training = regression("strong_15_300", (0.8, 0.25), prior=prior)
    _, trace = sample_augmented(training, [2.0], draws=100, log_likelihood=True)
    raw = trace.posterior["beta"].values
    llr = raw[..., :1] + raw[..., 1:] * np.append(training.trials.scores, 2.0)
    chances = expit(llr + np.append(np.full(315, np.log(15 / 300)), 0))
    expected = stats.bernoulli.logpmf(np.append(training.trials.is_h1, False), chances)
    np.testing.assert_allclose(trace.log_likelihood["label"], expected, atol=1e-6)
    np.testing.assert_allclose(trace.posterior["case_llr"], llr[..., -1], atol=1e-9)
    (name,) = trace.log_prior.data_vars
    assert name == ("beta" if prior.raw else "beta_standardised")
    np.testing.assert_allclose(
        trace.log_prior[name], stats.t.logpdf(trace.posterior[name], prior.df, prior.mean, prior.scale)
    )


def test_plain_and_accelerated_draws_match_a_grid_under_class_weights(regression, summed_log10_bf):
    training = regression("paper_500_1000", (0.05, 0.01), prior=bf.Normal(2.0, raw=True), case_odds="design")
    betas = grid((-6, 3), (-2, 6))
    expected = summed_log10_bf(
        training, 2.0, betas[::3], stats.norm.logpdf(betas[::3], 0, 2).sum(axis=1), training.offsets[0]
    )
    h1, h2 = sample_augmented(training, [2.0], draws=20_000)
    assert h1.attrs["likelihood"] == "compressed"
    assert h1.attrs["log_likelihood_error"] <= 20_000**-0.5
    estimate = bf.bf1(h1, h2)
    assert abs(estimate.log10 - expected) < 4 * estimate.error

    plain, fast = sample(training, accelerate=False), sample(training, seed=1)
    assert plain.attrs["likelihood"] == "plain"
    one, other = (az.summary(trace, round_to="none") for trace in (plain, fast))
    for moment in ("mean", "sd"):
        assert (abs(one[moment] - other[moment]) < 4 * np.hypot(one[f"mcse_{moment}"], other[f"mcse_{moment}"])).all()


def test_a_compression_that_fails_at_the_draws_gives_way_to_the_rows(regression, monkeypatch):
    training = regression("paper_500_1000")
    assert sample(training, draws=400).attrs["likelihood"] == "compressed"
    # A Gaussian that is far too narrow passes any compression.
    solve = sampler.solve

    def narrow(regression):
        near = (solution := solve(regression)).near
        gaussian = replace(near.gaussian, root=near.gaussian.root / 1000)
        return replace(solution, near=replace(near, gaussian=gaussian))

    monkeypatch.setattr(sampler, "solve", narrow)
    assert sample(training, draws=400).attrs["likelihood"] == "rows"


def test_a_prior_function_is_sampled_and_saved(table, regression, summed_log10_bf, tmp_path):
    def positive_weight(names):
        return [pm.Normal("beta", 0, 2), pm.HalfNormal("weight", 1)]

    model = bf.Fusion(shape="linear", prior=bf.PyMCPrior(positive_weight, raw=True)).fit(*table("small_20_20"))
    h1, h2 = model.sample_augmented(2.0, draws=20_000)
    betas = grid((-5, 3), (0.0125, 6.0125))
    expected = summed_log10_bf(regression("small_20_20"), 2.0, betas, stats.norm.logpdf(betas, 0, [2, 1]).sum(axis=1))
    h2.to_netcdf(tmp_path / "h2.nc")
    for estimate in bf.bf1(h1, h2), bf.bf2(xr.load_datatree(tmp_path / "h2.nc")):
        assert abs(estimate.log10 - expected) < 4 * estimate.error
    value = model.evidence([2.0]).iloc[0]
    assert abs(value.log10_bf - expected) < value.log10_bf_error < 0.05
    weight = h1.posterior["prior::weight"]
    np.testing.assert_allclose(h1.posterior["beta"].sel(coefficient="score1"), weight)
    np.testing.assert_allclose(h1.log_prior["prior::weight"], stats.halfnorm.logpdf(weight))


def test_induced_prior_is_that_of_the_two_means(regression, summed_log10_bf):
    sigma, prior_means, nu = 1.5, (2.0, -1.0), 0.3
    means = grid((-3, 7), (-6, 4))
    betas = np.column_stack([(means[:, 1] ** 2 - means[:, 0] ** 2) / 2, means[:, 0] - means[:, 1]]) / sigma**2
    log_prior = stats.norm.logpdf(means, prior_means, sigma * np.sqrt(nu)).sum(axis=1)
    training = regression("small_20_20", prior=bf.induced_prior(sigma, prior_means, nu))
    traces = sample_augmented(training, [2.5], draws=20_000)
    estimate = bf.bf1(*traces)
    assert estimate.reliable
    assert abs(estimate.log10 - summed_log10_bf(training, 2.5, betas, log_prior)) < 4 * estimate.error


def test_draws_depend_on_the_seed_and_not_on_the_cores(regression):
    training = regression("small_20_20")
    one, two, other = (
        sample(training, draws=1001, chains=3, **options) for options in ({"cores": 1}, {"cores": 2}, {"seed": 1})
    )
    assert dict(one.posterior.sizes) == {"chain": 3, "draw": 334, "coefficient": 2}
    assert one.equals(two)
    assert not one.equals(other)


def test_a_system_may_be_named_intercept(table):
    scores, labels = table("small_20_20")
    trace = bf.Fusion(shape="linear").fit(scores.set_axis(["intercept"], axis=1), labels).sample(draws=400)
    assert list(az.summary(trace, var_names=["beta"]).index) == ["beta[(intercept)]", "beta[intercept]"]


def test_counting_trials_for_less_wins_no_comparison(regression):
    weights = {"independent": (1.0, 1.0), "shared": (0.6, 0.2)}
    loos = {
        name: az.loo(sample(regression("paper_500_1000", each), log_likelihood=True)) for name, each in weights.items()
    }
    # The wider posterior costs a few units. Weighted terms would gain some 400, and the weighted offset lose 100.
    assert 0 < loos["independent"].elpd - loos["shared"].elpd < 10


def test_divergences_bring_smaller_steps(regression):
    training = regression("strong_15_300", prior=bf.StudentT())
    fixed, adaptive = (sample(training, target_accept=rate, draws=8000) for rate in (0.8, None))
    assert adaptive.attrs["target_accept"] > fixed.attrs["target_accept"]
    assert adaptive.sample_stats["diverging"].sum() < fixed.sample_stats["diverging"].sum() / 4


def test_progress_goes_to_standard_error_unless_declined(regression, monkeypatch, capsys):
    training = regression("paper_500_1000")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0.01)
    sample(training, draws=100_000, progress=False)
    assert capsys.readouterr() == ("", "")
    sample(training, draws=100_000)
    out, err = capsys.readouterr()
    assert out == ""
    assert "Sampling the posterior" in err


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ([1.0, 2.0], {}, "one case"),
        ([np.inf], {}, "finite"),
        ([1e300], {}, "log10_bf"),
        ([1.0], {"max_depth": 0}, "max_depth"),
        ([1.0], {"draws": 10}, "draws"),
        ([1.0], {"draws": 1e5}, "whole number"),
        ([1.0], {"chains": 0}, "chains"),
        ([1.0], {"seed": -1}, "seed"),
        ([1.0], {"target_accept": 1.0}, "target_accept"),
        ([1.0], {"draws": 10**6, "log_likelihood": True}, "12.0 GB"),
    ],
)
def test_bad_requests_are_refused(table, case, options, message):
    with pytest.raises(bf.InputError, match=message):
        bf.Fusion(shape="linear").fit(*table("paper_500_1000")).sample_augmented(case, **options)


def test_prior_draws_on_request_serve_arviz():
    scores, labels = np.random.default_rng(0).normal(np.arange(40) % 2), np.arange(40) % 2
    trace = bf.Fusion(bf.Normal(2, mean=1), shape="linear").fit(scores, labels).sample(400, prior_draws=2000)
    drawn = trace.prior["beta_standardised"]
    assert set(trace.prior) == set(trace.posterior)
    assert (float(drawn.mean()), float(drawn.std())) == pytest.approx((1, 2), abs=4 * 2 / np.sqrt(4000))
    assert az.plot_prior_posterior(trace, var_names=["beta"]).viz["figure"].item().axes


@pytest.mark.parametrize("method", [bf.Fusion.sample, bf.Fusion.sample_augmented])
def test_every_sampling_option_is_in_the_signature_with_its_default(method):
    shown = inspect.signature(method).parameters
    for name, option in inspect.signature(Run).parameters.items():
        assert name == "draws" or shown[name].default in (option.default, None)
