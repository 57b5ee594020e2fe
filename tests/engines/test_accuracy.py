"""The exact route against brute force."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesfuse as bf
from bayesfuse.engines import tails
from bayesfuse.engines.posterior import fit_line

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")
Linear = partial(bf.Fusion, shape="linear")


def promised(expected, systems):
    return 0.005 if systems == 1 else np.maximum(0.02, 0.01 * np.abs(expected))


def assert_accurate(model, cases, expected, oracle_error=2e-4):
    found = model.evidence(cases)
    miss = np.abs(found.log10_bf - expected)
    assert (miss <= promised(expected, model.n_features_in_)).all()
    # The stated error is three standard errors, so this allows four and a half.
    assert (miss <= 1.5 * found.log10_bf_error + oracle_error).all()
    assert (found.log10_bf_error <= promised(expected, model.n_features_in_)).all()


def check_references(table, references, case_odds):
    scores = table.drop(columns=["label", "enrol", "probe"], errors="ignore")
    expected = [entry["log10_bf" if case_odds == "even" else "log10_bf_design"] for entry in references]
    model = Linear(case_odds=case_odds).fit(scores, table.label)
    assert_accurate(model, [entry["case"] for entry in references], np.array(expected), oracle_error=7e-4)


@pytest.mark.parametrize("case_odds", ["even", "design"])
def test_simulated_references(simulated_data, case_odds):
    references = json.loads((simulated_data / "bayes_factors.json").read_text())
    names = {entry["data"] for entry in references}
    assert len(names) == 7
    for name in names:
        entries = [entry for entry in references if entry["data"] == name]
        check_references(pd.read_csv(simulated_data / name), entries, case_odds)


@pytest.mark.parametrize("case_odds", ["even", "design"])
def test_bssr1_references(shared_data, case_odds):
    references = json.loads((shared_data.parent / "reference" / "bayes_factors.json").read_text())
    entries = [entry for entry in references if "bssr1" in entry["data"]]
    assert entries
    check_references(pd.read_csv(shared_data / "bssr1" / "train.csv"), entries, case_odds)


@pytest.mark.parametrize(("n1", "n2", "gap"), [(1, 1, 2), (3, 3, 4), (3, 80, 1), (30, 30, 0), (20, 60, 8), (60, 90, 2)])
def test_one_system(simulate, on_a_grid, n1, n2, gap):
    scores, is_h1, cases = simulate(n1 + n2, 1, n1, n2, gap)
    model = Linear().fit(scores, is_h1)
    assert_accurate(model, cases, on_a_grid(scores[:, 0], is_h1, cases[:, 0]))


@pytest.mark.parametrize(
    ("prior", "densities"),
    [
        (bf.StudentT(3, 5), [stats.t(3, 0, 5)] * 2),
        (bf.StudentT(1, 2.5), [stats.cauchy(0, 2.5)] * 2),
        (bf.Normal(sd=100), [stats.norm(0, 100)] * 2),
        (bf.Normal(sd=(1, 2), mean=(0, 3)), [stats.norm(0, 1), stats.norm(3, 2)]),
        (bf.Normal(sd=10, raw=True), [stats.norm(0, 10)] * 2),
        (bf.StudentT(4, (3, 1), mean=(-1, 1), raw=True), [stats.t(4, -1, 3), stats.t(4, 1, 1)]),
    ],
)
@pytest.mark.parametrize("gap", [1.5, 7])
def test_other_priors_at_design_odds(simulate, on_a_grid, prior, densities, gap):
    scores, is_h1, cases = simulate(1, 1, 8, 20, gap)
    expected = on_a_grid(scores[:, 0], is_h1, cases[:, 0], densities, design=True, raw=prior.raw)
    assert_accurate(Linear(prior, "design").fit(scores, is_h1), cases, expected, oracle_error=1e-3)


@pytest.mark.parametrize("gap", [1.5, 7])
def test_twenty_copies_of_a_system_are_one_with_a_wider_prior(simulate, on_a_grid, gap):
    scores, is_h1, cases = simulate(2, 1, 20, 40, gap)
    units = np.linspace(-3, 3, 20)
    expected = on_a_grid(scores[:, 0], is_h1, cases[:, 0], [stats.norm(0, 5), stats.norm(0, 5 * np.sqrt(20))])
    assert_accurate(Linear().fit(scores * units, is_h1), cases * units, expected)


@pytest.mark.parametrize(("prior", "density"), [(bf.Normal(), stats.norm(0, 5)), (bf.StudentT(), stats.t(3, 0, 5))])
def test_twenty_systems_with_three_trials_a_class(simulate, from_prior_draws, prior, density):
    scores, is_h1, cases = simulate(3, 20, 3, 3, 1)
    expected = from_prior_draws(scores, is_h1, cases, density)
    assert_accurate(Linear(prior).fit(scores, is_h1), cases, expected, oracle_error=5e-3)


@pytest.mark.parametrize(("systems", "gap"), [(1, 2), (1, 3), (1, 4), (6, 1.5)])
def test_the_closed_form_stays_within_its_bound(simulate, systems, gap):
    scores, is_h1, cases = simulate(4, systems, 3000, 9000, gap)
    posterior = Linear().fit(scores, is_h1).model_.submodels()[0].posterior
    rows = posterior.basis.rows(cases[:5], posterior.form.strata.place(None, 5))
    rows = rows.scaled(-np.sign(rows.margins(posterior.closed_form.gaussian.mean)))
    value, bound = posterior.closed_form.log_odds(rows)
    integrated, error = posterior.tails.log_odds(rows)
    assert (bound < 0.05).sum() >= 3
    assert (np.abs(value - integrated) <= bound + 4.5 * error).all()


def test_a_wall_beside_the_mode_is_not_taken_for_a_gaussian(on_a_grid):
    """One far H1 trial forbids a negative slope, though it adds no curvature at the mode."""
    rng = np.random.default_rng(5)
    is_h1 = np.arange(200) < 100
    scores = rng.normal(size=200) + 0.2 * is_h1
    scores[0] = 60
    cases = np.array([-3.0, 0.0, 3.0, 30.0])
    model = Linear(keep_outliers=True).fit(scores, is_h1)
    assert_accurate(model, cases, on_a_grid(scores, is_h1, cases))


def test_class_weights_enter_the_likelihood_and_the_offset(simulate, on_a_grid):
    scores, is_h1, cases = simulate(6, 1, 20, 60, 3)
    regression = Linear().fit(scores, is_h1).model_.submodels()[0].regression
    weighted = replace(regression, weights=np.where(is_h1, 0.5, 0.05), offsets=np.full(80, np.log(10 / 3)))
    llr, _ = fit_line(weighted).llr(cases, regression.form.strata.place(None, len(cases)), np.zeros(1))
    expected = on_a_grid(scores[:, 0], is_h1, cases[:, 0], weights=(0.5, 0.05))
    assert llr / np.log(10) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("systems", [1, 3])
def test_evidence_levels_off_however_far_the_case(simulate, systems):
    scores, is_h1, _ = simulate(7, systems, 20, 20, 2)
    values = Linear().fit(scores, is_h1).log10_bf(np.outer([1e5, 1e9, 1e40, 1e300, -1e308], np.ones(systems)))
    assert (np.abs(np.abs(values) - values[0]) <= promised(values[0], systems)).all()
    assert values[-1] < 0


def test_the_stated_error_is_three_standard_errors(simulate):
    scores, is_h1, cases = simulate(8, 3, 25, 25, 2)
    runs = [Linear(random_state=seed).fit(scores, is_h1).evidence(cases) for seed in range(25)]
    values, stated = (np.array([run[name] for run in runs]) for name in ("log10_bf", "log10_bf_error"))
    # A far case's error is tenfold smaller at the seeds where it gets draws of its own, so each run's own counts.
    ratios = np.std((values - np.average(values, axis=0, weights=stated**-2)) / (stated / 3), axis=0, ddof=1)
    assert ((ratios > 0.5) & (ratios < 1.5)).all()


def test_a_case_that_cannot_be_refined_says_so(simulate, monkeypatch):
    monkeypatch.setattr(tails, "_MOST_DRAWS", 1)
    scores, is_h1, cases = simulate(9, 20, 30, 30, 2)
    model = Linear().fit(scores, is_h1)
    assert "larger than promised" in model.evidence(cases[1:2]).note[0]
    with pytest.warns(bf.FusionWarning, match="short of the promised"):
        model.log10_bf(cases[1:2])


def test_weight_intervals_match_a_grid(simulate):
    scores, is_h1, _ = simulate(10, 1, 15, 15, 2)
    intercept, slope = np.linspace(-15, 15, 301)[:, None], np.linspace(-3, 15, 3601)
    density = stats.norm.pdf(intercept, 0, 4) * stats.norm.pdf(slope, 0, 4)
    for score, h1 in zip(scores[:, 0], is_h1, strict=True):
        density /= 1 + np.exp((intercept + slope * score) * (-1 if h1 else 1))
    expected = np.interp([0.5, 0.05, 0.95], density.sum(axis=0).cumsum() / density.sum(), slope)
    weights = Linear(bf.Normal(4, raw=True)).fit(scores, is_h1).weights(prob=0.9)
    assert weights.loc["score1", ["weight", "lower", "upper"]].to_numpy() == pytest.approx(expected, rel=0.01)


def test_cases_that_are_alike_share_their_draws_and_stay_accurate(simulate, on_a_grid, monkeypatch):
    scores, is_h1, _ = simulate(4, 1, 30, 30, 12)
    cases, placed, place = np.linspace(8, 14, 150), [], tails.Tails._sampler
    monkeypatch.setattr(tails.Tails, "_sampler", lambda *given: placed.append(1) or place(*given))
    model, some = Linear().fit(scores, is_h1), slice(None, None, 10)
    together = model.log10_bf(cases)
    assert len(placed) < len(cases) / 5
    assert_accurate(model, cases[some], on_a_grid(scores[:, 0], is_h1, cases[some]))
    assert model.log10_bf(cases[some]) == pytest.approx(together[some], rel=1e-11)
