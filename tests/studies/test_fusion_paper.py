"""The fusion paper's method against statsmodels, densities and brute force, and its study end to end."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import ndtr, ndtri
from scipy.stats import norm

import bayesfuse as bf
from bayesfuse.plots.style import new_figure
from bayesfuse.studies.fusion_simulation import EERS, LOADINGS


@pytest.fixture(scope="module")
def tables():
    return bf.simulated_fusion_scores()


@pytest.fixture(scope="module")
def small(tables):
    rows = tables[0].iloc[::12]
    return rows[["sim01", "sim02", "sim05", "sim10", "sim12"]], rows.label


@pytest.fixture(scope="module")
def study(tables):
    train, test = tables
    model = bf.Fusion(shape="linear").fit(train.drop(columns="label"), train.label)
    return bf.fusion_study(model, test, test.label, simulated=True)


def test_maximum_likelihood_matches_statsmodels(small):
    scores, labels = small
    ours, theirs = bf.ml_fusion(scores, labels), sm.Logit(labels, sm.add_constant(scores)).fit(disp=0)
    np.testing.assert_allclose([ours.intercept + ours.log_training_odds, *ours.weights], theirs.params, 1e-6)
    np.testing.assert_allclose(ours.posterior(scores.iloc[:, ::-1]), theirs.predict(), 1e-6)
    np.testing.assert_allclose(ours.posterior(scores, 0.2), 1 / (1 + 4 * np.exp(-ours.llr(scores))))


def test_naive_bayes_is_a_ratio_of_gaussian_densities(small):
    scores, labels = small
    h1, h2 = scores[labels == 1], scores[labels == 0]
    sd = np.sqrt(((len(h1) - 1) * h1.var() + (len(h2) - 1) * h2.var()) / (len(scores) - 2))
    expected = (norm.logpdf(scores, h1.mean(), sd) - norm.logpdf(scores, h2.mean(), sd)).sum(axis=1)
    np.testing.assert_allclose(bf.naive_bayes_fusion(scores, labels).llr(scores), expected)


def test_ranking_and_choice_ignore_units_and_sign(small):
    scores, labels = small
    changed = scores * [-1e-3, 1, 1, 1, 1e4] + 7
    ranking = bf.rank_systems(scores, labels)
    assert (ranking.name, ranking.index[0]) == ("maximum likelihood", "sim01")
    pd.testing.assert_series_equal(bf.rank_systems(changed, labels).abs(), ranking.abs())
    by_eer = scores.apply(lambda column: bf.metrics.eer(labels, column)).nsmallest(3)
    assert bf.best_systems(changed, labels) == list(by_eer.index)


@pytest.mark.parametrize("within_class", [False, True])
@pytest.mark.parametrize("k", [2, 3, 5])
def test_least_correlated_matches_brute_force(small, k, within_class):
    scores, labels = small
    values = scores - scores.groupby(labels).transform("mean") * within_class
    expected = min(combinations(scores, k), key=lambda names: values[list(names)].corr().abs().sum().sum())
    found = bf.least_correlated_systems(scores.assign(flat=0.1), labels, k, within_class=within_class)
    assert found == list(expected)


def test_bad_input_names_its_cause(small):
    scores, labels = small
    with pytest.raises(bf.InputError, match="6 of 5"):
        bf.best_systems(scores, labels, 6)
    with pytest.raises(bf.InputError, match="missing score"):
        bf.ml_fusion(scores.shift(), labels)


def test_the_simulation_has_the_papers_sizes_and_its_own_closed_form(tables, study):
    assert [table.label.value_counts()[[1, 0]].tolist() for table in tables] == [[1311, 14617], [1846, 19846]]
    gaps = -2 * ndtri(EERS)
    covariance = np.outer(LOADINGS, LOADINGS) + np.diag(1 - LOADINGS**2)
    fused = ndtr(-np.sqrt(gaps @ np.linalg.solve(covariance, gaps)) / 2)
    assert fused == pytest.approx(0.07, abs=0.005)
    fusions = study.selections[0].fusions
    outcomes = [*study.alone.values(), fusions["maximum likelihood"], fusions["Bayes factor"]]
    for outcome, expected in zip(outcomes, [*EERS, fused, fused], strict=True):
        error = np.sqrt(expected * (1 - expected) * (1 / 1846 + 1 / 19846)) / 2
        assert outcome.eer_empirical == pytest.approx(expected, abs=4 * error)


def test_the_plus_sign_is_at_a_posterior_of_one_half(tables, study):
    train, test = tables
    chosen = list(study.selections[2].systems)
    fit = sm.Logit(train.label, sm.add_constant(train[chosen])).fit(disp=0)
    accepted = fit.predict(sm.add_constant(test[chosen])) > 0.5
    expected = 100 * accepted[test.label == 0].mean(), 100 * (1 - accepted[test.label == 1].mean())
    drawing = bf.plots.fusion_det(study, 3, ax=new_figure().add_subplot())
    marks = [line.get_xydata()[0] for line in drawing.ax.lines if line.get_marker() == "+"]
    assert marks[3] == pytest.approx(expected)
    assert [line.is_dashed() for line in drawing.lines.values()] == [True] * 3 + [False] * 2
    assert "simulated" in drawing.ax.get_title()
    assert set(study.table().data) == {"simulated"}


def test_systems_are_chosen_on_training_data_alone(small):
    scores, labels = small
    model = bf.Fusion(positive="b", shape="linear").fit(scores, labels.map({1: "b", 0: "a"}))
    test = scores.assign(sim12=scores.sim12 + 100 * labels)
    test.iloc[0, 0] = np.nan
    study = bf.fusion_study(model, test, labels.map({1: "b", 0: "a"}), k=2)
    assert study.alone["sim12"].eer == 0
    assert list(study.selections[2].systems) == bf.best_systems(scores, labels, 2)
    assert "sim12" not in study.selections[2].systems
    assert "missing score: 1 H1 and 0 H2" in study.notes[1]
    assert "far outside the training range" in study.notes[3]


def test_separated_classes_have_no_maximum_likelihood_anywhere():
    scores = pd.DataFrame({"distance": [9, 8, 7, 3, 2, 1], "b": [2, 1, 4, 3, 6, 5]})
    labels = [0, 0, 0, 1, 1, 1]
    with pytest.raises(bf.SeparatedError):
        bf.ml_fusion(scores, labels)
    study = bf.fusion_study(bf.Fusion(shape="linear").fit(scores, labels), scores, labels)
    assert study.ranking.name == "posterior median"
    assert (study.alone["distance"].eer, study.alone["distance"].at_half) == (0, None)
    rows = study.table().query("method == 'maximum likelihood'")
    assert rows.select_dtypes("number").isna().all(axis=None)
    assert rows.note.str.contains("does not exist").all()
    drawing = bf.plots.fusion_det(study, ax=new_figure().add_subplot())
    assert list(drawing.lines) == ["distance", "b", "Fusion, Bayes factor"]
    assert "separated" in drawing.ax.texts[0].get_text()


@pytest.mark.filterwarnings("ignore:.*constant")
@pytest.mark.parametrize("columns", [["sim01"], ["sim01", "flat"]])
def test_one_system_or_a_constant_one(small, columns):
    scores, labels = small[0].assign(flat=0.1)[columns], small[1]
    study = bf.fusion_study(bf.Fusion(shape="linear").fit(scores, labels), scores, labels)
    fused = [outcome.eer for outcome in study.selections[0].fusions.values()]
    assert fused == pytest.approx([bf.metrics.eer(labels, scores.sim01)] * 3)
