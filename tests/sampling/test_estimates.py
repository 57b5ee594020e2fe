"""BF1 and BF2: their values, standard errors, flags and refusals."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bayesfuse as bf
from bayesfuse.sampling.diagnostics import pareto_k


@pytest.fixture(scope="module")
def model(table):
    return bf.Fusion(shape="linear").fit(*table("small_20_20"))


@pytest.fixture(scope="module")
def traces(model):
    return model.sample_augmented(1.5, draws=4000)


def changed(trace, group, name, change):
    copy = trace.copy(deep=True)
    change(copy[group][name].values)
    return copy


@pytest.mark.parametrize("case_odds", ["even", "design"])
@pytest.mark.parametrize("place", range(5))
def test_both_agree_with_the_exact_route_at_the_papers_cases(table, case_odds, place):
    case = [-1.5, 0, 0.75, 1.5, 3][place]
    model = bf.Fusion(shape="linear", case_odds=case_odds).fit(*table("paper_500_1000"))
    h1, h2 = model.sample_augmented(case, seed=place)
    assert h1.posterior.sizes["chain"] * h1.posterior.sizes["draw"] == 100_000
    for estimate in bf.bf1(h1, h2), bf.bf2(h2):
        assert estimate.reliable
        assert estimate.case_odds == case_odds
        assert abs(estimate.log10 - model.log10_bf([case])[0]) < 4 * estimate.error < 0.002


@pytest.mark.parametrize(
    ("name", "case", "options"),
    [
        ("worthless_10_1000", 3.0, {"case_odds": "design"}),
        ("worthless_10_1000", 3.0, {"case_odds": "even"}),
        ("strong_15_300", 2.5, {"prior": bf.StudentT()}),
        ("small_20_20", 0.0, {"prior": bf.Normal((0.5, 0.3), (0.0, 2.0), raw=True)}),
        ("three_systems_40_120", [1.0, 1.5, 0.5], {}),
        ("three_systems_40_120", [1.0, np.nan, np.nan], {}),
    ],
)
def test_bf1_agrees_with_the_exact_route_on_harder_data(table, name, case, options):
    model = bf.Fusion(shape="linear", **options).fit(*table(name))
    estimate, exact = bf.bf1(*model.sample_augmented(case, draws=20_000)), model.evidence(case).iloc[0]
    assert estimate.reliable
    assert abs(estimate.log10 - exact.log10_bf) < 4 * estimate.error + exact.log10_bf_error


def test_standard_error_is_the_spread_over_independent_runs(model):
    """Each run is four of the chains, of 250 draws each."""
    traces = model.sample_augmented(2.0, draws=150_000, chains=600, tune=150)
    runs = np.stack([trace.posterior["case_llr"].values.reshape(150, 4, 250) for trace in traces], axis=1)
    low, high = np.sqrt(stats.chi2.ppf([0.0005, 0.9995], 149) / 149)
    for estimates in [bf.bf1(*run) for run in runs], [bf.bf2(h2) for _, h2 in runs]:
        values, errors = np.transpose([(estimate.log10, estimate.error) for estimate in estimates])
        assert low < values.std(ddof=1) / np.sqrt(np.mean(errors**2)) < high


def test_standard_error_allows_for_autocorrelation(traces):
    """Repeating every draw ten times adds nothing, so the error must not shrink by √10."""
    h2 = traces[1]
    repeated = h2.isel(draw=np.arange(1000).repeat(10), missing_dims="ignore")
    assert bf.bf2(repeated).log10 == pytest.approx(bf.bf2(h2).log10)
    assert bf.bf2(repeated).error == pytest.approx(bf.bf2(h2).error, rel=0.15)


def test_strong_evidence_stays_finite(traces):
    """With g = 2000 at every draw, 1 − B and exp g are far outside the range of a float."""
    h1, h2 = (changed(trace, "posterior", "case_llr", lambda values: values.fill(2000.0)) for trace in traces)
    assert bf.bf1(h1, h2).log10 == pytest.approx(2000 / np.log(10))
    assert bf.bf2(h2).log10 == pytest.approx(2000 / np.log(10))


def test_a_mean_that_rests_on_a_tail_is_flagged(table):
    model = bf.Fusion(shape="linear", prior=bf.Normal(10)).fit(*table("small_20_20"))
    estimate = bf.bf2(model.sample_augmented(8.0)[1])
    assert not estimate.reliable
    assert "NOT reliable" in repr(estimate)
    assert any("Pareto k" in problem for problem in estimate.problems)


@pytest.mark.parametrize("case", [-30.0, -6.0, -4.0, 1.0, 4.0, 6.0, 10.0, 20.0, 50.0, 300.0])
def test_a_case_is_right_and_only_a_far_one_may_be_flagged_instead(model, case):
    """BF2 averages the unbounded exp(g), so with 20 trials a class it rests on a tail much sooner than BF1.

    At −6 the Pareto k of BF1 is 0.5 itself, so two seeds in five flag it.
    """
    h1, h2 = model.sample_augmented(case, draws=10_000)
    exact = model.evidence([case]).iloc[0]
    for estimate, (low, high) in (bf.bf1(h1, h2), (-4, 6)), (bf.bf2(h2), (-1, 1)):
        if low <= case <= high:
            assert estimate.reliable, estimate
        if estimate.reliable:
            assert abs(estimate.log10 - exact.log10_bf) < 4 * estimate.error + exact.log10_bf_error


def test_steps_that_leap_over_the_cases_likelihood_are_shortened_or_flagged(table):
    """With a worthless score and a far case, the posterior lies against a wall."""
    model = bf.Fusion(shape="linear").fit(*table("worthless_10_1000"))
    coarse = bf.bf1(*model.sample_augmented(90.0, draws=20_000, target_accept=0.8))
    assert any("steps" in problem for problem in coarse.problems)
    fine, exact = bf.bf1(*model.sample_augmented(90.0, draws=20_000)), model.evidence([90.0]).iloc[0]
    assert fine.reliable
    assert abs(fine.log10 - exact.log10_bf) < 4 * fine.error + exact.log10_bf_error


@pytest.mark.parametrize(
    ("group", "name", "change", "word"),
    [
        ("posterior", "beta_standardised", lambda values: np.add(values[0], 0.5, out=values[0]), "R-hat"),
        ("posterior", "beta_standardised", lambda values: values.fill(1.0), "R-hat"),
        ("posterior", "case_llr", lambda values: values.sort(axis=1), "ESS"),
        ("sample_stats", "diverging", lambda values: values[0, :10].fill(True), "diverged"),
        ("sample_stats", "step_size", lambda values: values[0].fill(100.0), "steps"),
    ],
)
def test_each_diagnostic_can_flag_either_trace(traces, group, name, change, word):
    h1, h2 = traces
    assert bf.bf1(h1, h2).reliable
    assert bf.bf2(h2).reliable
    bad1, bad2 = (changed(trace, group, name, change) for trace in traces)
    for estimate in bf.bf1(bad1, h2), bf.bf1(h1, bad2), bf.bf2(bad2):
        assert not estimate.reliable
        assert word in " ".join(estimate.problems)


@pytest.mark.parametrize("k", [0.2, 0.9])
def test_pareto_k_finds_the_upper_tail(k):
    terms = stats.genpareto.rvs(k, size=(4, 25_000), random_state=0)
    standard_error = (1 + k) / np.sqrt(3 * np.sqrt(terms.size))
    assert abs(pareto_k(np.log(terms)) - k) < 4 * standard_error


def test_traces_that_do_not_belong_together_are_refused(model, traces, table):
    h1, h2 = traces
    scores, labels = table("small_20_20")
    others = {
        "different cases": (model, 1.6),
        "different priors": (bf.Fusion(shape="linear", prior=bf.Normal(5.0000001)).fit(scores, labels), 1.5),
        "different case odds": (bf.Fusion(shape="linear", case_odds="design").fit(scores, labels), 1.5),
        "different training data": (bf.Fusion(shape="linear").fit(scores, 1 - labels), 1.5),
    }
    for message, (other, case) in others.items():
        with pytest.raises(bf.InputError, match=message):
            bf.bf1(h1, other.sample_augmented(case, draws=100)[1])
    for call in (lambda: bf.bf1(h2, h1), lambda: bf.bf1(h1, h1), lambda: bf.bf2(h1)):
        with pytest.raises(bf.InputError, match="swapped"):
            call()
    for wrong in (model.sample(draws=100), traces):
        with pytest.raises(bf.InputError, match="sample_augmented"):
            bf.bf2(wrong)


def test_saved_traces_give_the_same_estimates_without_pymc(traces, tmp_path):
    for name, trace in zip(("h1", "h2"), traces, strict=True):
        trace.to_netcdf(tmp_path / f"{name}.nc")
    h1, h2 = (xr.load_datatree(tmp_path / f"{name}.nc") for name in ("h1", "h2"))
    assert (bf.bf1(h1, h2), bf.bf2(h2)) == (bf.bf1(*traces), bf.bf2(traces[1]))
    script = (
        "import sys, xarray as xr, bayesfuse as bf;"
        "print(bf.bf1(xr.open_datatree('h1.nc'), xr.open_datatree('h2.nc')).log10, 'pymc' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [str(bf.bf1(*traces).log10), "False"]
