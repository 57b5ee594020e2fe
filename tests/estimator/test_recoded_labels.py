"""scikit-learn's tools that replace the labels by 0 and 1 before they call `fit`, and its other habits."""

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import bayesfuse as bf

pytestmark = pytest.mark.filterwarnings("ignore:.*rows repeat the label")  # Bagging copies rows.

LEANING = bf.Normal(sd=0.1, mean=(0, 1, 1, 1))
HIDDEN, STRONG = "hides which of them is H1", [[3, 30, 0.3]]
ENSEMBLES = pytest.mark.parametrize(
    "wrap",
    [
        lambda model: BaggingClassifier(model, 2, random_state=0),
        lambda model: StackingClassifier([("a", model)], cv=2),
        lambda model: VotingClassifier([("a", model)]),
        OneVsRestClassifier,
    ],
    ids=["bagging", "stacking", "voting", "one against the rest"],
)


@pytest.mark.parametrize(("h1", "h2", "prior"), [(True, False, LEANING), (1, 2, None), ("KM", "KNM", None)])
def test_cross_val_predict_gives_what_a_loop_gives(table, is_h1, h1, h2, prior):
    model, labels, folds = bf.Fusion(prior, positive=h1, shape="linear"), np.where(is_h1, h1, h2), StratifiedKFold(2)
    found = cross_val_predict(model, table, labels, cv=folds, method="predict_proba")
    for train, test in folds.split(table, labels):
        expected = model.fit(table.iloc[train], labels[train]).predict_proba(table.iloc[test])
        assert found[test] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("h1", "h2"), [(1, 2), (0, -1), ("genuine", "impostor")])
def test_cross_val_predict_refuses_what_needs_the_direction(table, is_h1, h1, h2):
    labels, options = np.where(is_h1, h1, h2), {"cv": 2, "method": "predict_proba"}
    with pytest.raises(bf.InputError, match=HIDDEN):
        cross_val_predict(bf.Fusion(LEANING, positive=h1, shape="linear"), table, labels, **options)
    kinds = {"kinds": np.resize(["spoof", "other"], len(labels))}
    with pytest.raises(bf.InputError, match=HIDDEN):
        cross_val_predict(bf.Fusion(positive=h1), table, labels, params=kinds, **options)


def test_it_refuses_in_other_processes_and_inside_other_estimators_too(table, is_h1):
    search = GridSearchCV(make_pipeline(bf.Fusion(LEANING, positive=1, shape="linear")), {}, cv=2, error_score="raise")
    with pytest.raises(bf.InputError, match=HIDDEN):
        cross_val_predict(search, table, np.where(is_h1, 1, 2), cv=2, method="predict_proba", n_jobs=2)
    assert search.fit(table, np.where(is_h1, 1, 2)).best_estimator_[0].llr(STRONG)[0] > 0
    assert search.fit(table, np.where(is_h1, 1, 0)).best_estimator_[0].llr(STRONG)[0] > 0


@ENSEMBLES
@pytest.mark.parametrize("h1", [True, False])
def test_ensembles_keep_the_direction_of_true_and_false(table, is_h1, wrap, h1):
    ensemble = wrap(bf.Fusion(LEANING, positive=h1, shape="linear")).fit(table, is_h1 == h1)
    assert ensemble.score(table, is_h1 == h1) > 0.7
    assert all(member.llr(STRONG)[0] > 0 for member in ensemble.estimators_)


@ENSEMBLES
@pytest.mark.parametrize(("h1", "h2"), [(1, 2), ("genuine", "impostor")])
def test_with_other_labels_members_give_probabilities_but_no_bayes_factor(table, is_h1, wrap, h1, h2):
    labels = np.where(is_h1, h1, h2)
    ensemble = wrap(bf.Fusion(positive=h1, shape="linear")).fit(table, labels)
    assert ensemble.score(table, labels) > 0.7
    with pytest.raises(bf.InputError, match=HIDDEN):
        ensemble.estimators_[0].llr(STRONG)
    with pytest.raises(bf.InputError, match=HIDDEN):
        wrap(bf.Fusion(LEANING, positive=h1, shape="linear")).fit(table, labels)


def test_labels_that_tell_no_direction_are_refused_where_it_matters(table, is_h1):
    with pytest.raises(bf.InputError, match="means H1"):
        bf.Fusion(LEANING, shape="linear").fit(table, np.where(is_h1, "a", "b"))


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_with_no_direction_neither_side_is_that_of_h2(table, is_h1, names):
    model = bf.Fusion().fit(table[["voice"]], np.where(is_h1, *names))
    with pytest.warns(bf.FusionWarning, match="2 cases have a score far outside"):
        assert model.predict_proba([[-500.5], [500.5]]).max(axis=1) == pytest.approx(0.6)


@pytest.mark.parametrize("weights", [np.linspace(0.1, 2, 100), np.ones(100), np.resize([1, 2, 3], 100)])
def test_weights_are_refused_with_what_to_use(table, is_h1, weights):
    with pytest.raises(bf.InputError, match=r"look like weights.*sources=.*as text"):
        bf.Fusion().fit(table, is_h1, weights)
    with pytest.raises(bf.InputError, match=r"no sample_weight.*sources="):
        bf.Fusion().fit(table, is_h1, sample_weight=weights)
    assert bf.Fusion(shape="linear").fit(table, is_h1, weights.astype(str)).model_.training.has_sources


def test_a_misspelt_keyword_is_still_an_error(table, is_h1):
    with pytest.raises(TypeError, match="'source'"):
        bf.Fusion().fit(table, is_h1, source=np.arange(100))


@pytest.mark.parametrize("state", [np.random.RandomState, np.random.default_rng])
def test_a_random_state_is_a_seed(table, is_h1, state):
    first, again, other = (bf.Fusion(random_state=state(seed)).fit(table, is_h1).llr(table) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert 0 < np.abs(first - other).max() < 0.1


@pytest.mark.filterwarnings("error")
def test_a_frequency_table_is_refused_and_the_advice_gives_its_ratios():
    h1_counts = np.array([3, 20, 110, 360, 507])
    levels, labels, counts = np.tile(np.arange(5), 2), np.repeat([1, 0], 5), np.append(h1_counts, h1_counts[::-1] + 1)
    with pytest.raises(bf.InputError, match=r"weights or counts.*np\.repeat"):
        bf.Fusion().fit(levels, labels, counts)
    found = bf.Fusion().fit(levels.repeat(counts), labels.repeat(counts)).log10_bf(np.arange(5))
    assert found == pytest.approx(np.log10(counts[:5] / counts[5:]), abs=0.15)
