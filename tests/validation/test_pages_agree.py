"""A figure on a case's sheet is the same as in the validation's report."""

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup

import bayesfuse as bf
from bayesfuse.reports import Propositions, write_case, write_validation
from bayesfuse.reports.pages import ratio
from bayesfuse.validation import assess_case, read_validation


def pages(validation, case, folder):
    write_validation(validation, folder)
    assessed = assess_case(validation.model, case, read_validation(folder, validation.model))
    write_case(assessed, Propositions("One.", "Two."), folder / "case.html", annex=True)
    return assessed, *(Markup((folder / name).read_text()).striptags() for name in ("case.html", "report.html"))


def test_a_value_very_near_1_misleads_on_both_pages(tmp_path):
    labels = np.arange(200) % 2
    values = np.random.default_rng(0).normal(2 * labels - 1, 0.9)
    values[:2] = 0.0002, -0.0003
    validation = bf.validate(values, labels, shape="identity", log_base="10", folds=2, resamples=100)
    _, sheet, report = pages(validation, [0.18], tmp_path)
    for name, wrong in (("H1", values[labels == 1] < 0), ("H2", values[labels == 0] > 0)):
        assert f"{wrong.sum()} of 100 {name} trials" in sheet
        assert validation.metrics.value[f"misleading_{name.lower()}"] == pytest.approx(wrong.mean())
        assert validation.definitions[f"misleading_{name.lower()}"].show(wrong.mean()) in report
    assert "Bayes factor 1.5 " in sheet
    assert "below the first band" in sheet
    assert "neither" not in sheet


def test_a_condition_has_its_own_cllr_and_no_wider_bounds_than_all_trials(tmp_path):
    labels = np.arange(600) % 2
    is_good = np.arange(600) < 300
    scores = np.random.default_rng(0).normal(labels * np.where(is_good, 4, 0.7))
    table = pd.DataFrame({"score": scores, "room": np.where(is_good, "good", "poor")})
    validation = bf.validate(table, labels, conditions="room", folds=3, resamples=100)
    lower, upper = validation.support.overall
    for result in validation.conditions:
        case, sheet, report = pages(validation, {"score": 3.0, "room": result.condition.value}, tmp_path)
        cllr = bf.metrics.cllr(labels[result.condition.rows], validation.llr[result.condition.rows])
        assert f"150 H1 and 150 H2 held-out trials in this condition. Their Cllr is {cllr:.3g}." in sheet
        assert lower <= case.bounds[0] <= case.bounds[1] <= upper
        assert case.bounds == pytest.approx(result.bounds)
        assert " to ".join(map(ratio, case.bounds)) in sheet
        assert " to ".join(map(ratio, case.bounds)) in report
