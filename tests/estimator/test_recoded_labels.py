"""scikit-learn's tools that replace the labels by 0 and 1 before they call `fit`."""

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import bayesfuse as bf

LEANING = bf.Normal(sd=0.1, mean=(0, 1, 1, 1))


@pytest.mark.parametrize(
    ("h1", "h2", "prior"), [("genuine", "impostor", LEANING), ("target", "nontarget", LEANING), ("KM", "KNM", None)]
)
def test_cross_val_predict_gives_what_a_loop_gives(table, is_h1, h1, h2, prior):
    model, labels, folds = bf.Fusion(prior, positive=h1, shape="linear"), np.where(is_h1, h1, h2), StratifiedKFold(2)
    found = cross_val_predict(model, table, labels, cv=folds, method="predict_proba")
    for train, test in folds.split(table, labels):
        expected = model.fit(table.iloc[train], labels[train]).predict_proba(table.iloc[test])
        assert found[test] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "wrap",
    [lambda model: BaggingClassifier(model, 2, random_state=0), lambda model: StackingClassifier([("a", model)], cv=2)],
)
def test_ensembles_keep_the_direction_or_refuse(table, is_h1, wrap):
    labels = np.where(is_h1, "genuine", "impostor")
    ensemble = wrap(bf.Fusion(LEANING, positive="genuine", shape="linear")).fit(table, labels)
    assert ensemble.score(table, labels) > 0.7
    for member in ensemble.estimators_:
        assert member.llr([[3, 30, 0.3]])[0] > 0
    with pytest.raises(bf.InputError, match="hides which of them is H1"):
        wrap(bf.Fusion(LEANING, shape="linear")).fit(table, labels)
    with pytest.raises(bf.InputError, match="hides which of them is H1"):
        wrap(bf.Fusion(LEANING, positive="genuine", shape="linear")).fit(table, np.where(is_h1, "genuine", "forged"))


def test_a_member_that_cannot_know_the_direction_gives_no_bayes_factor(table, is_h1):
    ensemble = BaggingClassifier(bf.Fusion(shape="linear"), 1).fit(table, np.where(is_h1, "genuine", "impostor"))
    with pytest.raises(bf.InputError, match="means H1"):
        ensemble.estimators_[0].llr([[3, 30, 0.3]])
