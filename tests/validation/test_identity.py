"""A system's own likelihood ratios are validated and reported as they stand."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.validation import assess_case, read_validation

Identity = partial(bf.Fusion, shape="identity")
validate = partial(bf.validate, shape="identity", log_base="e", folds=3, resamples=200)
IS_H1 = np.arange(1500) < 500
TRUE_LLR = np.random.default_rng(0).normal(np.where(IS_H1, 2, -2), 2)  # Its variance is twice its mean.
WORDS = ["--h1", "One source.", "--h2", "Two sources."]


@pytest.mark.parametrize("trials", [True, False])
@pytest.mark.parametrize(
    ("base", "written"),
    [("e", np.log), (np.e, np.log), (10, np.log10), ("10", np.log10), (2, np.log2), ("ratio", np.array)],
)
@pytest.mark.filterwarnings("error::bayesfuse.FusionWarning", "ignore:divide by zero")
def test_the_values_are_the_ratios_in_any_base_and_after_saving(base, written, trials, tmp_path):
    Identity(log_base=base).fit(written(np.exp(TRUE_LLR)), IS_H1).save(tmp_path / "model.nc", trials=trials)
    found = bf.load(tmp_path / "model.nc").evidence(written([0.01, 1, 1234.5, 3e-40, 0, np.inf, np.nan]))
    assert found.log10_bf.tolist() == pytest.approx([-2, 0, np.log10(1234.5), np.log10(3e-40), -np.inf, np.inf, 0])
    assert not found.log10_bf_error.any()


@pytest.mark.filterwarnings("error")
def test_kinds_of_h2_change_no_ratio():
    model = Identity(log_base=10).fit(TRUE_LLR, IS_H1, kinds=np.resize(["sibling", "stranger"], 1500))
    assert model.log10_bf([-np.inf, 1.5, np.inf]).tolist() == pytest.approx([-np.inf, 1.5, np.inf])


def test_a_constant_ratio_is_kept_too():
    assert Identity(log_base=10).fit(np.full(1500, 2.0), IS_H1).log10_bf([2.0]).tolist() == [2]


@pytest.mark.parametrize(("power", "passed"), [(1, True), (4, False), (-1, False)])
def test_true_ratios_pass_and_their_powers_fail(power, passed):
    validation = validate(power * TRUE_LLR, IS_H1)
    assert np.array_equal(validation.llr, power * TRUE_LLR)
    assert (validation.passed, validation.calibration.outcome == "met") == (passed, passed)
    # The default model finds its way back to the true ratios.
    assert validation.gain.default_cllr == pytest.approx(bf.metrics.cllr(IS_H1, TRUE_LLR), abs=0.01)
    assert (validation.gain.lower > 0) != passed


def test_the_default_model_has_the_same_trials_and_folds(pairs):
    table = pairs(20)
    trials = table.a, table.label, table[["enrol", "probe"]]
    validation = validate(*trials, scheme="grouped")
    assert validation.gain.default_cllr == pytest.approx(
        bf.metrics.cllr(table.label, bf.heldout_llr(*trials, scheme="grouped", folds=3))
    )
    assert validation.resampled == "sources"
    assert validation.effective[1] < 0.8 * validation.counts[1]


def test_a_test_set_of_plain_ratios():
    (train, test), labels = np.exp(TRUE_LLR).reshape(-1, 2).T, IS_H1[::2]
    validation = validate(train, labels, test=(test, labels), log_base="ratio", folds=None)
    assert validation.metrics.value.cllr == pytest.approx(bf.metrics.cllr(labels, np.log(test)))
    default = bf.Fusion().fit(np.log(train), labels).llr(np.log(test))
    assert validation.gain.default_cllr == pytest.approx(bf.metrics.cllr(labels, default), abs=0.005)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("misleading", [False, True])
def test_infinite_ratios(misleading, command, tmp_path):
    ratios = np.exp(TRUE_LLR)
    ratios[TRUE_LLR > 5], ratios[TRUE_LLR < -5] = np.inf, 0
    ratios[IS_H1 & (ratios == 0)], ratios[~IS_H1 & (ratios == np.inf)] = 0.01, 100
    ratios[0] *= not misleading
    pd.DataFrame({"label": IS_H1, "lr": ratios}).to_csv(tmp_path / "lr.csv", index=False)
    options = [tmp_path / "lr.csv", "--shape", "identity", "--log-base", "ratio"]
    command("validate", *options, "-o", tmp_path, "--folds", 3, "--resamples", 100)
    command("fit", *options, "-o", tmp_path / "model.nc")
    saved = json.loads((tmp_path / "metrics.json").read_text())
    expected = (np.log2(1 + 1 / ratios[IS_H1][1:]).sum() + np.log2(1 + np.exp(-TRUE_LLR[0]))) / 1000
    expected += np.log2(1 + ratios[~IS_H1]).mean() / 2
    assert saved["metrics"]["cllr"]["value"] == (None if misleading else pytest.approx(expected))
    assert saved["verdict"]["passed"] != misleading
    case = ["case", tmp_path / "model.nc", "--score", "lr=inf", *WORDS, "--annex", "-o", tmp_path / "case.html"]
    printed = command(*case, "--validation", tmp_path).stdout
    assert f"log10 {saved['log10_elub']['overall'][1]:.2f}," in printed
    assert "at least" in printed
    with pytest.raises(bf.InputError, match="0 or infinite"):
        command(*case)


def test_a_validation_is_of_one_log_base(tmp_path):
    bf.reports.write_validation(validate(TRUE_LLR, IS_H1), tmp_path)
    same, other = (Identity(log_base=base).fit(TRUE_LLR, IS_H1).model_ for base in ("e", 10))
    assert assess_case(same, [np.log(20)], read_validation(tmp_path, same)).log10_bf_reported == pytest.approx(1.30103)
    for model in (other, bf.Fusion(shape="linear").fit(TRUE_LLR, IS_H1).model_):
        with pytest.raises(bf.InputError, match="base e in the validation"):
            read_validation(tmp_path, model)


def test_a_failure_code_is_not_reported_as_a_ratio():
    model = Identity(log_base=10).fit(TRUE_LLR, IS_H1)
    with pytest.raises(bf.InputError, match="failure code"):
        assess_case(model.model_, [9999])
    with pytest.raises(bf.InputError, match="failure code"):
        Identity(log_base=10).fit(np.where(np.arange(1500) % 100, TRUE_LLR, -9999), IS_H1)
    assert Identity(log_base=10, missing=9999).fit(TRUE_LLR, IS_H1).log10_bf([9999]).tolist() == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs log_base"),
        ({"log_base": 3}, "It is '3'"),
        ({"log_base": 10, "shape": "curved"}, "goes with shape='identity'"),
        ({"log_base": "ratio"}, "cannot be negative"),
        ({"log_base": 10, "transform": "asinh"}, "takes no transform"),
        ({"log_base": 10, "prior": bf.Normal(2)}, "takes no prior"),
        ({"log_base": 10, "case_odds": "design"}, "takes no case_odds"),
    ],
)
def test_options_that_would_change_the_ratios_are_refused(options, message):
    with pytest.raises(bf.InputError, match=message):
        Identity(**options).fit(TRUE_LLR, IS_H1)


def test_there_is_one_system_and_nothing_to_sample():
    with pytest.raises(bf.InputError, match="one system"):
        Identity(log_base=10).fit(np.c_[TRUE_LLR, TRUE_LLR], IS_H1)
    model = Identity(log_base=10).fit(TRUE_LLR, IS_H1)
    for action in (model.weights, model.sample, model.pymc_model, partial(model.sample_augmented, 1.0)):
        with pytest.raises(bf.InputError, match="learns nothing"):
            action()
    assert "identity, of log ratios to base 10" in model._repr_html_()


def test_the_cartridge_cases_own_ratios(shared_data, command, tmp_path):
    lists = [f"--h{k}={shared_data}/cartridge/LLR_{name}.csv" for k, name in ((1, "KM"), (2, "KNM"))]
    printed = command("validate", *lists, "--shape", "identity", "--log-base", 10, "--resamples", 100, "-o", tmp_path)
    assert "Cllr below 1: met (0.6488," in printed.stdout
    assert "Calibration: not met" in printed.stdout
    assert "most misleading H2 trial has log10 Bayes factor 15.90" in printed.stdout


@pytest.mark.parametrize(
    ("name", "base", "message"),
    [
        ("log10_ratios", "e", "is in base 10, not e"),
        ("log10_ratios", "ratio", "is in base 10, not ratio"),
        ("plain_ratios", "10", "no negative value.*ratio"),
    ],
)
def test_a_base_that_the_file_contradicts_is_refused_everywhere(simulated_data, command, tmp_path, name, base, message):
    path = simulated_data / "inputs" / f"{name}.csv"
    table = bf.read_trials(path)
    with pytest.raises(bf.InputError, match=message):
        Identity(log_base=base).fit(table.scores, table.is_h1)
    for arguments in (["fit", "--shape", "identity", "-o", tmp_path / "model.nc"], ["evaluate"]):
        with pytest.raises(bf.InputError, match=message):
            command(*arguments, path, "--log-base", base)


def test_a_heading_settles_that_positive_values_are_logs():
    logs = pd.DataFrame({"log10_lr": np.abs(TRUE_LLR)})
    assert Identity(log_base=10).fit(logs, IS_H1).log10_bf([2.0]).tolist() == [2]
