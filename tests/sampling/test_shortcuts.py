"""Draws from a surrogate likelihood, once resampled, are those of the whole one."""

from dataclasses import replace

import arviz as az
import numpy as np
import pytest

import bayesfuse as bf
from bayesfuse.sampling import nuts, shortcuts


def simulated(gap, n1, n2):
    labels = np.repeat([1, 0], [n1, n2])
    return np.random.default_rng(0).normal(gap * labels[:, None], size=(n1 + n2, 2)), labels


def assert_same_moments(one, other):
    one, other = (az.summary(trace, var_names=["beta", "case_llr"], round_to="none") for trace in (one, other))
    for moment in ("mean", "sd"):
        assert (abs(one[moment] - other[moment]) < 4 * np.hypot(one[f"mcse_{moment}"], other[f"mcse_{moment}"])).all()


@pytest.mark.parametrize("shape", ["curved", "linear"])
@pytest.mark.parametrize("gap", [1.5, 4.5], ids=["overlapping", "nearly separated"])
def test_the_posterior_is_that_of_all_the_rows(shape, gap, monkeypatch):
    fusion = bf.Fusion(shape=shape).fit(*simulated(gap, 100, 900))
    case = [0.6 * gap] * 2
    quick = fusion.sample(20_000, case=case)
    assert quick.attrs["likelihood"] == "compressed"
    assert quick.attrs["rows"] < 500
    assert quick.attrs["resampled_effective_share"] > 0.8
    monkeypatch.setattr(shortcuts, "_near", lambda *_: iter(()))
    whole = fusion.sample(20_000, case=case, seed=1)
    assert whole.attrs["likelihood"] == "rows"
    assert_same_moments(quick, whole)


@pytest.mark.parametrize(("shift", "is_kept"), [(0.3, True), (3.0, False)])
def test_a_wrong_surrogate_is_corrected_or_given_up(shift, is_kept, monkeypatch):
    """Its mean lies so many sds from the posterior's, which is far more than the draws' own error."""
    fusion = bf.Fusion(shape="linear").fit(*simulated(1.5, 100, 900))
    honest = fusion.sample(20_000, case=[1, 1], seed=1)
    surrogates = shortcuts.surrogates

    def shifted(likelihood, penalty, thetas):
        good = next(surrogates(likelihood, penalty, thetas))
        pull = np.array([0, shift / thetas[:, 1].std(), 0])
        yield replace(good, folded=good.folded.plus(pull, np.zeros((3, 3))))

    monkeypatch.setattr(shortcuts, "surrogates", shifted)
    monkeypatch.setattr(shortcuts, "_SURROGATE_ERROR", np.inf)
    trace = fusion.sample(20_000, case=[1, 1])
    assert ("resampled_effective_share" in trace.attrs) == is_kept
    assert_same_moments(trace, honest)


def test_a_prior_with_heavy_tails_has_no_surrogate():
    fusion = bf.Fusion(shape="linear", prior=bf.StudentT(df=4)).fit(*simulated(1.5, 100, 900))
    assert "resampled_effective_share" not in fusion.sample(2000).attrs


def test_a_long_run_is_made_once_after_short_pilots(table, monkeypatch):
    runs, run = [], nuts.Compiled.run

    def recorded(self, data, options, *rest):
        runs.append((options.draws, options.target_accept))
        return run(self, data, options, *rest)

    monkeypatch.setattr(nuts.Compiled, "run", recorded)
    trace = bf.Fusion(bf.StudentT(), shape="linear").fit(*table("strong_15_300")).sample(20_000)
    *pilots, last = runs
    assert pilots[0] == (4000, 0.8)
    assert {draws for draws, _ in pilots} == {4000}
    assert last == (20_000, trace.attrs["target_accept"])
    assert trace.attrs["target_accept"] > 0.8
