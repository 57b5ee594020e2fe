"""Fusion as a scikit-learn estimator, a pickle and a file."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesfuse as bf


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
@parametrize_with_checks(
    [bf.Fusion(shape="linear")], expected_failed_checks=lambda _: {"check_fit1d": "a flat X is one system"}
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline(table, is_h1):
    pipeline = make_pipeline(StandardScaler(), bf.Fusion()).fit(table, is_h1)
    assert pipeline.predict_proba(table) == pytest.approx(bf.Fusion().fit(table, is_h1).predict_proba(table))
    assert cross_val_score(pipeline, table, is_h1, cv=3, scoring="roc_auc").mean() > 0.8


def test_probabilities_are_at_the_training_ratio(table, is_h1):
    model = bf.Fusion().fit(table, np.where(is_h1, "genuine", "impostor"))
    assert model.predict_proba(table)[:, 0] == pytest.approx(expit(model.llr(table) + np.log(40 / 60)))


def test_the_transform_option_survives_cloning():
    model = clone(bf.Fusion().set_params(transform="asinh"))
    assert model.get_params()["transform"] == "asinh"
    assert repr(model) == "Fusion(transform='asinh')"


@pytest.mark.parametrize(("h1", "h2", "shape"), [("KM", "KNM", "curved"), (2, 1, "linear"), (False, True, "linear")])
def test_saving_and_pickling_keep_everything(table, is_h1, tmp_path, h1, h2, shape):
    options = {
        "shape": shape,
        "case_odds": "design",
        "positive": h1,
        "transform": {"face": "asinh"},
        "missing": -1,
        "random_state": 3,
    }
    model = bf.Fusion(bf.StudentT(7, (1, 2, 3, 4)), **options)
    model.fit(table, np.where(is_h1, h1, h2), sources=np.arange(100) // 4)
    cases = table[38:42].copy()
    cases.iloc[0, 0] = -1
    model.save(tmp_path / "model.nc")
    for copy in (bf.load(tmp_path / "model.nc"), pickle.loads(pickle.dumps(model))):
        assert copy.evidence(cases).equals(model.evidence(cases))
        assert copy.predict(cases).tolist() == model.predict(cases).tolist()
        assert copy.model_.fingerprint() == model.model_.fingerprint()


def test_the_fingerprint_follows_the_data_and_settings_but_not_the_row_order(table, is_h1):
    sources = np.arange(100) // 4

    def fingerprint(scores=table, labels=is_h1, sources=sources, **options):
        return bf.Fusion(**{"shape": "linear"} | options).fit(scores, labels, sources=sources).model_.fingerprint()

    assert fingerprint() == fingerprint(table[::-1], is_h1[::-1], 99 - sources[::-1])
    others = [fingerprint(table * 2), fingerprint(labels=~is_h1), fingerprint(sources=None)]
    others += [
        fingerprint(sources=np.roll(sources, 1)),
        fingerprint(prior=bf.Normal(4)),
        fingerprint(case_odds="design"),
        fingerprint(shape="curved"),
        fingerprint(missingness="evidence"),
    ]
    assert len({fingerprint(), *others}) == 9


def test_the_summary_in_jupyter_keeps_names_as_text(table, is_h1):
    html = bf.Fusion().fit(table.rename(columns={"face": "<b>face"}), is_h1)._repr_mimebundle_()["text/html"]
    assert "&lt;b&gt;face" in html
    assert "40 H1" in html
    assert "even" in html


def test_fitting_and_valuing_import_no_pymc():
    code = (
        "import sys, bayesfuse as bf; assert 'numpy' not in sys.modules;"
        "bf.Fusion().fit([0, 1, 2, 3], [0, 1, 0, 1]).evidence([1]);"
        "assert not {'pymc', 'pytensor', 'arviz', 'nutpie'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_names_of_the_features_keep_the_order_given():
    rng, labels = np.random.default_rng(0), np.tile([1, 0], 40)
    frame = pd.DataFrame({"site": np.repeat(["a", "b"], 40), "voice": rng.normal(labels), "age": rng.random(80)})
    fusion = bf.Fusion(conditions="site", quality="age").fit(frame.assign(face=rng.normal(labels)), labels)
    assert list(fusion.feature_names_in_) == ["site", "voice", "age", "face"]


def test_a_comparison_can_be_cloned():
    rng, sources = np.random.default_rng(0), np.arange(30).repeat(2)
    features = pd.DataFrame(rng.normal(size=(30, 2))[sources] + rng.normal(0, 0.3, (60, 2)), columns=["zn", "al"])
    fitted = bf.Comparison(["two_level"], prior=bf.Normal(2)).fit(features, sources)
    copy = clone(fitted)
    assert not hasattr(copy, "feature_names_in_")
    pairs = features[::2], features[1::2]
    assert (copy.fit(features, sources).log10_bf(*pairs) == fitted.log10_bf(*pairs)).all()
    assert list(copy.feature_names_in_) == ["zn", "al"]
    assert copy.set_params(shape="linear").fit(features, sources).fusion_.shape == "linear"
