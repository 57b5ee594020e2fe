"""The test of calibration, where the truth is known. benchmarks/calibration.py measures its pass rate at length."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import log_loss
from statsmodels.discrete.discrete_model import Logit

import bayesfuse as bf
from bayesfuse.metrics.recalibration import deviances
from bayesfuse.trials.record import Trials
from bayesfuse.validation.calibration import check_calibration
from bayesfuse.validation.conditions import split_conditions

pytestmark = pytest.mark.usefixtures("without_pictures")
validate = partial(bf.validate, shape="linear", resamples=100)


def true_llr(rng, is_h1, effects=0.0):
    """Calibrated values: of a score that is Normal(±1, 1), with `effects` making up most of its variance if given."""
    return 2 * rng.normal(2 * is_h1 - 1 + 0.9 * effects, 0.436 if np.any(effects) else 1)


def failures(is_h1, llr, by=None, sources=None, context=None, training=None):
    trials = Trials(llr[:, None], is_h1, ("a",), sources, context)
    groups = [] if by is None else split_conditions(pd.DataFrame({"group": by}), is_h1)
    return [test.place for test in check_calibration(trials, {"H2": llr}, groups, training).failures]


def test_the_deviances_are_those_of_a_logistic_regression():
    is_h1 = np.arange(2000) < 1000
    llr = 1.5 * true_llr(np.random.default_rng(0), is_h1) + 0.5
    hinges = np.column_stack([llr, *(np.maximum(llr - knot, 0) for knot in np.log([0.1, 1, 10]))])
    peer = Logit(is_h1, np.column_stack([np.ones(2000), hinges])).fit(disp=False).predict()
    expected = [2 * log_loss(is_h1, chance, normalize=False) for chance in (1 / (1 + np.exp(-llr)), peer)]
    assert deviances(is_h1, llr, np.ones(2000), np.zeros(2000)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("scale", "shift", "fails"), [(1, 0, False), (2.5, 0, True), (0.3, 0, True), (1, 1.5, True)])
def test_gross_miscalibration_fails(scale, shift, fails):
    is_h1 = np.arange(2000) < 400
    assert failures(is_h1, scale * true_llr(np.random.default_rng(0), is_h1) + shift) == ["overall"] * fails


def test_a_trifle_passes_however_many_trials_show_it():
    is_h1 = np.arange(100_000) < 50_000
    llr = 1.15 * true_llr(np.random.default_rng(0), is_h1)
    [test] = check_calibration(Trials(llr[:, None], is_h1, ("a",)), {"H2": llr}).tests
    assert test.p_value < 1e-6
    assert not test.failed


def test_shared_sources_and_many_groups_raise_no_false_alarm():
    rng, source, alarms = np.random.default_rng(0), np.arange(1200) // 20, {True: 0, False: 0}
    for _ in range(20):
        is_h1 = source % 2 == 0
        llr = true_llr(rng, is_h1, rng.normal(size=60)[source])
        for known in alarms:
            alarms[known] += bool(failures(is_h1, llr, source // 20, np.c_[source, source] if known else None))
    assert binomtest(alarms[True], 20, 0.05, alternative="greater").pvalue > 0.05
    assert alarms[False] > 15


def test_groups_of_a_few_sources_raise_no_false_alarm():
    rng, source, alarms = np.random.default_rng(0), np.arange(800) // 20, 0
    for _ in range(40):
        is_h1 = source % 2 == 0
        llr = true_llr(rng, is_h1, rng.normal(size=40)[source])
        alarms += bool(failures(is_h1, llr, source // 8, np.c_[source, source]))
    assert binomtest(alarms, 40, 0.01, alternative="greater").pvalue > 0.05


def test_a_conditions_own_share_of_h1_trials_is_no_miscalibration():
    rng, easy = np.random.default_rng(0), np.arange(6000) < 3000
    is_h1 = rng.random(6000) < np.where(easy, 0.95, 0.05)
    llr = np.where(easy, true_llr(rng, is_h1), 0.0)
    assert failures(is_h1, llr, context=pd.DataFrame({"easy": pd.Categorical(easy.astype(str))})) == []
    assert failures(is_h1, llr) == ["overall"]


def test_the_luck_of_a_small_training_set_is_allowed_for():
    rng, is_h1 = np.random.default_rng(0), np.arange(4000) % 2 == 0
    llr, training = true_llr(rng, is_h1) + 1, Trials(rng.normal(size=(30, 1)), is_h1[:30], ("a",))
    assert (failures(is_h1, llr), failures(is_h1, llr, training=training)) == (["overall"], [])


@pytest.mark.parametrize(("gap", "outcome"), [(2, "met"), (12, "not tested")])
def test_calibration_is_not_called_met_on_separated_classes(gap, outcome, tmp_path):
    is_h1 = np.arange(400) % 2
    validation = bf.validate(np.random.default_rng(0).normal(gap * is_h1), is_h1, folds=3, resamples=100)
    bf.reports.write_validation(validation, tmp_path)
    assert validation.passed
    assert f"Calibration: {outcome} (" in repr(validation)
    assert json.loads((tmp_path / "metrics.json").read_text())["verdict"]["calibrated"] is (gap == 2 or None)
    assert any("not tested" in caution for caution in validation.cautions) == (gap == 12)


def test_separated_values_that_point_the_wrong_way_still_fail():
    is_h1 = np.arange(400) % 2 == 0
    assert failures(is_h1, np.random.default_rng(0).normal(5 + 20 * is_h1)) == ["overall"]


def test_pooled_handwriting_fails_by_length_and_suggests_conditions(shared_data):
    table = pd.read_csv(shared_data / "handwriting" / "train.csv.gz")
    validation = validate(table.score, table.label, table[["writer1", "writer2"]], by=table[["length"]], folds=3)
    assert not validation.passed
    assert "where length = long-long" in repr(validation)
    assert "conditions=['length']" in repr(validation)


def test_a_line_fails_on_the_cartridge_cases(shared_data):
    h1, h2 = (np.loadtxt(shared_data / "cartridge" / f"LLR_{name}.csv") for name in ("KM", "KNM"))
    validation = validate(np.append(h1, h2), np.arange(665) < 188)
    assert [criterion.outcome for criterion in validation.criteria] == ["met"]
    assert not validation.passed
    assert "shape='curved'" in validation.advice[0]
    assert validation.worst.trials.query("`class` == 'H2'").log10_bf.iloc[0] > 5
