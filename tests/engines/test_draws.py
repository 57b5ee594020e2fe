"""The curved model's values against long runs of plain PyMC, and the engine's checks on itself."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit

import bayesfuse as bf
from bayesfuse.engines.draws import fit
from bayesfuse.engines.draws.stand_in import StandIn


def check_references(scores, labels, entries):
    found = bf.Fusion().fit(scores, labels).evidence([entry["case"] for entry in entries])
    expected, errors = np.transpose([(entry["log10_bf"], entry["standard_error"]) for entry in entries])
    miss = np.abs(found.log10_bf - expected)
    assert (miss <= np.maximum(0.05, 0.03 * np.abs(expected))).all()
    # The stated error is three standard errors, and the reference has three decimals.
    assert (miss <= 4.5 * np.hypot(found.log10_bf_error / 3, errors) + 0.0005).all()


def test_simulated_references(simulated_data):
    references = pd.DataFrame(json.loads((simulated_data / "curved_bayes_factors.json").read_text()))
    assert references.data.nunique() == 7
    for name, entries in references.groupby("data"):
        table = pd.read_csv(simulated_data / name)
        check_references(table.drop(columns="label"), table.label, entries.to_dict("records"))


def test_glass_references(shared_data):
    references = json.loads((shared_data.parent / "reference" / "curved_bayes_factors.json").read_text())
    table, entries = pd.read_csv(shared_data / "glass" / "pairs.csv"), [r for r in references if "glass" in r["data"]]
    assert len(entries) == 5
    check_references(table[["mahalanobis"]], table.label, entries)


def test_the_stated_error_is_three_standard_errors(simulate):
    scores, is_h1, cases = simulate(8, 2, 25, 25, 1.5)
    runs = [bf.Fusion(random_state=seed).fit(scores, is_h1).evidence(cases[:3]) for seed in range(12)]
    spread = np.std([run.log10_bf for run in runs], axis=0, ddof=1)
    stated = np.mean([run.log10_bf_error for run in runs], axis=0) / 3
    assert 0.6 < np.sqrt(np.mean((spread / stated) ** 2)) < 1.4


def heights_of(draws, scores):
    """(cases, draws): g, by numpy's interpolation between the heights at the knots."""
    heights = draws.heights.swapaxes(1, 2).reshape(draws.weights.size, -1)
    hats = [
        np.interp(column, curve.knots, unit)
        for curve, column in zip(draws.form.curves, scores.T, strict=True)
        for unit in np.eye(len(curve.knots))
    ]
    return (heights @ hats).T


@pytest.mark.parametrize(("systems", "rows", "allowed"), [(1, 200, 5e-4), (3, 40, 1e-9), (3, 8000, 0.0125)])
def test_tables_and_sketches_give_the_mean_over_all_draws(simulate, systems, rows, allowed):
    scores, is_h1, _ = simulate(1, systems, rows, 2 * rows, 1.5)
    model = bf.Fusion(case_odds="design").fit(scores, is_h1)
    draws, cases = model.model_.submodels()[0].posterior, scores[:: rows // 20] * 1.1
    ratio, (first, second) = np.exp(heights_of(draws, cases)), 0.1 / (np.array([rows, 2 * rows]) + 1)
    odds = np.log(((1 - first) * ratio + first) / (1 - second + second * ratio) / 2)
    expected = np.log10(2 * (expit(odds) @ draws.weights.ravel()) / (expit(-odds) @ draws.weights.ravel()))
    assert model.log10_bf(cases) == pytest.approx(expected, abs=allowed)


@pytest.mark.parametrize(("systems", "gap"), [(1, 2), (1, 6), (3, 2)])
def test_the_stand_in_errs_by_about_its_tolerance(simulate, systems, gap):
    scores, is_h1, _ = simulate(2, systems, 2000, 12_000, gap)
    [submodel] = bf.Fusion().fit(scores, is_h1).model_.submodels()
    draws, near = submodel.posterior, fit.Approximation.at_mode(submodel.regression)
    margins = np.where(is_h1, 1, -1)[:, None] * (heights_of(draws, scores)[:, :256] + np.log(1 / 6))
    for tolerance, most_rows in ((fit.ROUGH, 0.1), (fit.FINE, 1)):
        stand_in = StandIn.within(tolerance, near.likelihood, near.residuals, 0)
        assert np.std(stand_in.at(draws.heights[:2]).ravel() - log_expit(margins).sum(axis=0)) < 1.5 * tolerance
        assert len(stand_in) <= most_rows * len(scores)


@pytest.mark.parametrize(("n1", "n2", "gap"), [(20, 20, 2), (15, 300, 5), (3000, 3000, -1.5)])
def test_a_value_never_falls_as_the_score_grows_more_favourable_nor_passes_the_bound(simulate, n1, n2, gap):
    scores, is_h1, _ = simulate(3, 1, n1, n2, gap)
    values = bf.Fusion(keep_outliers=True).fit(scores, is_h1).log10_bf(np.sign(gap) * np.linspace(-30, 30, 20_001))
    assert (np.diff(values) >= 0).all()
    assert -np.log10(10 * (n1 + 1)) <= values[0] < -1 < 1 < values[-1] <= np.log10(10 * (n2 + 1))


def test_a_fit_tries_harder_and_then_gives_up_with_the_reason(simulate, monkeypatch):
    scores, is_h1, cases = simulate(4, 1, 30, 30, 2)
    expected, run_chains, rates = bf.Fusion().fit(scores, is_h1).log10_bf(cases[:3]), fit.run_chains, []

    def first_chain_stuck(density, *, until=0.9, **options):
        points, statistics = run_chains(density, **options)
        rates.append(options["target_accept"])
        points[0] = 3.0 if rates[-1] < until else points[0]
        return points, statistics

    monkeypatch.setattr(fit, "run_chains", first_chain_stuck)
    assert bf.Fusion().fit(scores, is_h1).log10_bf(cases[:3]) == pytest.approx(expected, abs=0.05)
    assert rates[0] < 0.9 < rates[1]
    monkeypatch.setattr(fit, "run_chains", lambda density, **options: first_chain_stuck(density, until=1, **options))
    with pytest.raises(bf.InputError, match=r"could not be sampled.*chains disagree"):
        bf.Fusion().fit(scores, is_h1)


def test_values_short_of_the_promise_say_so(simulate, monkeypatch):
    monkeypatch.setattr(fit, "_MOST_RUNS", 1)
    scores, is_h1, _ = simulate(5, 4, 100, 100, 5)
    cases = np.random.default_rng(0).uniform(0, 5, (200, 4))
    with pytest.warns(bf.FusionWarning, match="short of the promised"):
        found = bf.Fusion().fit(scores, is_h1).evidence(cases)
    short = found.log10_bf_error > np.maximum(0.05, 0.03 * found.log10_bf.abs())
    assert 0 < short.sum() < len(short)
    assert (found.note.str.contains("larger than promised") == short).all()


@pytest.mark.parametrize(("shape", "rows"), [("curved", 12_000), ("linear", 2_000)])
def test_too_many_systems_are_refused_at_once(shape, rows):
    with pytest.raises(bf.InputError, match="limit for one model is 50"):
        bf.Fusion(shape=shape).fit(np.random.default_rng(0).normal(size=(rows, 51)), np.arange(rows) % 2)


def test_a_fit_repeats_wherever_its_arrays_lie_in_memory(simulate):
    scores, is_h1, _ = simulate(6, 1, 100, 100, 2)
    table = pd.DataFrame({"score": scores[:, 0], "site": np.arange(200) % 2, "length": np.arange(200) % 7})
    [submodel] = bf.Fusion(conditions="site", quality="length").fit(table, is_h1).model_.submodels()
    rng, clutter, found = np.random.default_rng(0), [None] * 300, set()
    for _ in range(25):
        for place in rng.integers(len(clutter), size=200):
            clutter[place] = np.empty(rng.integers(1, 400))
        density = fit.Approximation.at_mode(submodel.regression).density(fit.ROUGH)
        points, _ = fit.run_chains(density.compiled(), chains=2, length=50, tune=50, target_accept=0.8, seed=0)
        found.add(points.tobytes())
    assert len(found) == 1
