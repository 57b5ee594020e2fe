"""The default model against a plain program of it, and the engine's checks on itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.engines import learning
from bayesfuse.engines import posterior as engine
from bayesfuse.engines.importance import ImportanceSampler

pytestmark = pytest.mark.filterwarnings("ignore:.*constant in the training")


def promised(values):
    return np.maximum(0.05, 0.03 * np.abs(values))


def reference_values(reference, scores, is_h1, cases, *conditions, draws=32_768):
    fitted = reference.fit(scores, is_h1, cases, *conditions)
    return reference.log10_bf(fitted, *reference.draw(fitted, draws))


@pytest.mark.parametrize(
    "name", ["separated_3_3", "small_20_20", "strong_15_300", "three_systems_40_120", "twelve_systems_60_200"]
)
def test_values_are_those_of_the_plain_program(simulated_data, reference, name):
    table = pd.read_csv(simulated_data / f"{name}.csv")
    scores, is_h1 = table.drop(columns="label").to_numpy(), table.label.to_numpy() == 1
    cases = np.vstack([scores[:: len(scores) // 6], 1.2 * scores[:3]])
    expected, found = reference_values(reference, scores, is_h1, cases), bf.Fusion().fit(scores, is_h1).evidence(cases)
    assert (np.abs(found.log10_bf - expected) <= promised(expected)).all()
    assert (found.log10_bf_error <= promised(expected)).all()


def test_so_are_those_with_a_condition_and_atoms(simulate, reference):
    scores, is_h1, cases = simulate(0, 2, 90, 150, 1.5)
    site, cases = np.arange(240) % 3, np.vstack([cases[:3], [[0.0, 1.0]]])
    scores[:, 0] = np.where(np.arange(240) % 7 == 0, 0, scores[:, 0] + site)
    expected = reference_values(reference, scores, is_h1, cases, site, np.arange(4) % 3)
    model = bf.Fusion(conditions="site").fit(pd.DataFrame(scores).assign(site=site), is_h1)
    assert model.log10_bf(pd.DataFrame(cases).assign(site=np.arange(4) % 3)) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("name", "count"), [("narrow H1", 100), ("a narrow cluster", 400), ("failures at the top", 400)]
)
def test_so_are_those_with_a_turn_fine_bends_or_a_failure_value(truths, reference, name, count):
    family = (truths.CONTINUOUS | truths.TIED_OR_SKEWED)[name]
    scores, is_h1 = family.draw(count, count, np.random.default_rng(0))
    cases = np.quantile(scores, np.linspace(0, 1, 21), axis=0)
    expected = reference_values(reference, scores, is_h1, cases)
    assert (np.abs(bf.Fusion().fit(scores, is_h1).log10_bf(cases) - expected) <= promised(expected)).all()


@pytest.mark.parametrize(("systems", "gap"), [(1, 2), (3, 1.5)])
def test_merged_or_folded_rows_and_the_closed_form_change_no_value(simulate, reference, systems, gap):
    scores, is_h1, _ = simulate(1, systems, 1000, 2000, gap)
    expected = reference_values(reference, scores, is_h1, scores[::30], draws=4096)
    model = bf.Fusion().fit(scores, is_h1)
    assert model.model_.submodels()[0].posterior.stages.likelihood.count < 1500
    assert (np.abs(model.log10_bf(scores[::30]) - expected) <= promised(expected) / 2).all()


def test_a_pilot_changes_no_value(simulate, monkeypatch):
    scores, is_h1, _ = simulate(2, 3, 5000, 55_000, 1.5)
    found = bf.Fusion().fit(scores, is_h1).evidence(scores[::100])
    monkeypatch.setattr(learning, "_MANY_ROWS", np.inf)
    without = bf.Fusion().fit(scores, is_h1).evidence(scores[::100])
    assert (np.abs(found.log10_bf - without.log10_bf) <= found.log10_bf_error + without.log10_bf_error).all()


def test_the_stated_error_is_three_standard_errors(simulate):
    scores, is_h1, cases = simulate(8, 2, 25, 25, 1.5)
    runs = [bf.Fusion(random_state=seed).fit(scores, is_h1).evidence(cases[:3]) for seed in range(40)]
    spread = np.std([run.log10_bf for run in runs], axis=0, ddof=1)
    stated = np.mean([run.log10_bf_error for run in runs], axis=0) / 3
    assert 0.6 < np.sqrt(np.mean((spread / stated) ** 2)) < 1.4


def test_the_table_of_one_system_gives_the_mean_over_all_draws(simulate):
    scores, is_h1, _ = simulate(1, 1, 200, 400, 1.5)
    scores[::10] = 0.5
    model, cases = bf.Fusion(case_odds="design").fit(scores, is_h1), np.vstack([scores[::11] * 1.1, [0.5], [0.5001]])
    posterior = model.model_.submodels()[0].posterior
    thetas = np.vstack([each.centre + side * each.deviations for each in posterior.stages for side in (1, -1)])
    logs = np.concatenate([each.log_weights.ravel() for each in posterior.stages])
    ratio, (first, second) = np.exp(thetas @ posterior.basis.curved(cases)), 0.1 / np.array([201, 401])
    odds, weights = ((1 - first) * ratio + first) / (1 - second + second * ratio) / 2, np.exp(logs - logs.max())
    expected = np.log10(2 * (weights @ (odds / (1 + odds))) / (weights @ (1 / (1 + odds))))
    assert model.log10_bf(cases) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(("n1", "n2", "gap"), [(20, 20, 2), (15, 300, 5), (3000, 3000, -1.5)])
def test_a_value_rises_as_the_score_grows_more_favourable_and_never_passes_the_bound(simulate, n1, n2, gap):
    scores, is_h1, _ = simulate(3, 1, n1, n2, gap)
    values = bf.Fusion(keep_outliers=True).fit(scores, is_h1).log10_bf(np.sign(gap) * np.linspace(-30, 30, 20_001))
    assert (np.maximum.accumulate(values) - values).max() < 0.005
    assert -np.log10(10 * (n1 + 1)) <= values[0] < -1 < 1 < values[-1] <= np.log10(10 * (n2 + 1))


@pytest.mark.parametrize("prior", [None, bf.Normal(5), bf.StudentT(3, 5), bf.StudentT(3, 0.05)], ids=str)
def test_a_weight_is_the_slope_of_the_whole_curve_whatever_the_bends_hold(simulate, prior):
    scores, is_h1, _ = simulate(2, 2, 2000, 2000, 2, correlation=0)
    weights = bf.Fusion(prior).fit(scores, is_h1).weights().iloc[1:]
    # Each true log ratio is 2 (x − 1), and x has an sd of √2 over both classes.
    truth = 2 * 2**0.5
    assert weights.weight.to_numpy() == pytest.approx(truth, rel=0.1)
    assert weights.lower.between(truth / 2, truth).all()


def test_a_quick_fit_leaves_out_easy_trials_and_gives_nearly_the_same_values(simulate):
    scores, is_h1, _ = simulate(6, 3, 1000, 9000, 3)
    model, cases = bf.Fusion().fit(scores, is_h1).model_, simulate(7, 3, 500, 500, 3)[0]
    regression = model.submodels()[0].regression
    assert learning.solve(regression, quick=True).near.likelihood.count < len(scores) / 2
    gaps = np.abs(model.refit(quick=True).llr(cases) - model.llr(cases)) / np.log(10)
    assert np.quantile(gaps, 0.99) < 0.15


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_no_valid_training_set_is_refused(hostile, seed):
    scores, is_h1 = hostile(seed)
    found = bf.Fusion(keep_outliers=True).fit(scores, is_h1).model_.value(scores[:: len(scores) // 8 + 1])
    assert (np.abs(found.llr) <= np.log(10 * (np.bincount(is_h1).max() + 1))).all()
    assert not found.rough.any()


def test_subsets_of_the_shoeprints_are_fitted(shared_data):
    table = pd.read_csv(shared_data / "tidy" / "shoeprints.csv.gz")
    for seed in range(5):
        train = table.groupby("label").sample(100, random_state=seed)
        test = table.drop(train.index)[::10]
        llr = bf.Fusion(keep_outliers=True).fit(train.drop(columns="label"), train.label).llr(test)
        assert bf.metrics.cllr(test.label, llr) < 0.9


def test_uneven_weights_hand_the_fit_to_pymc_and_it_can_still_be_saved(simulate, monkeypatch, tmp_path):
    scores, is_h1, cases = simulate(4, 1, 30, 30, 2)
    expected, where_informed = bf.Fusion().fit(scores, is_h1).log10_bf(cases[:3]), engine.Proposal.where_informed

    def misplaced(gaussian, *others):
        return where_informed(replace(gaussian, mean=gaussian.mean + 8 * gaussian.root.sum(axis=0)), *others)

    monkeypatch.setattr(engine.Proposal, "where_informed", misplaced)
    model = bf.Fusion().fit(scores, is_h1)
    assert not isinstance(model.model_.submodels()[0].posterior.stages, ImportanceSampler)
    assert model.log10_bf(cases[:3]) == pytest.approx(expected, abs=0.05)
    model.save(tmp_path / "model.nc")
    assert bf.load(tmp_path / "model.nc").evidence(cases[:3]).equals(model.evidence(cases[:3]))


def test_values_short_of_the_promise_say_so(simulate, monkeypatch):
    monkeypatch.setattr(engine, "_MOST_DRAWS", 4096)
    scores, is_h1, _ = simulate(5, 4, 100, 100, 5)
    cases = np.random.default_rng(0).uniform(0, 5, (200, 4))
    with pytest.warns(bf.FusionWarning, match="short of the promised"):
        found = bf.Fusion().fit(scores, is_h1).evidence(cases)
    short = found.log10_bf_error > promised(found.log10_bf)
    assert 0 < short.sum() < len(short)
    assert (found.note.str.contains("larger than promised") == short).all()


def test_two_hundred_systems_are_fused_and_more_are_refused(simulate):
    scores, is_h1, _ = simulate(6, 201, 60, 60, 0.6, correlation=0)
    values = bf.Fusion().fit(scores[::2, :200], is_h1[::2]).log10_bf(scores[1::20, :200])
    assert np.array_equal(values > 0, is_h1[1::20])
    with pytest.raises(bf.InputError, match="limit is 200"):
        bf.Fusion().fit(scores, is_h1)


def test_too_many_coefficients_are_refused_with_the_cause(simulate):
    scores, is_h1, _ = simulate(7, 10, 200, 200, 1)
    with pytest.raises(bf.InputError, match="limit is 4,000"):
        bf.Fusion(conditions="site").fit(pd.DataFrame(scores).assign(site=np.arange(400) % 100), is_h1)
