"""Files that earlier releases wrote. They must open for ever: add to them, and never write them again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.studies.bayes_factors import Study, findings_markdown, run_study

HERE = Path(__file__).parent
STUDY = Study(cases=(0.0,), sizes=(10,), replicates=3, counts=(20, 40), comparison_replicates=3)


@pytest.fixture
def model(simulated_data):
    table = pd.read_csv(simulated_data / "three_systems_40_120.csv")
    return bf.Fusion(shape="linear").fit(table.iloc[:, :2], table.label, sources=table.index // 2).model_


def test_a_validation_of_format_1_still_belongs_to_its_model(model):
    record = bf.validation.read_validation(HERE, model)
    assert record.limit([-9, 9]).tolist() == [-0.84, 1.28]
    assert "must be run again" in record.cautions[0]
    assert bf.validation.assess_case(model, [1, 1], record).rates == ()


def test_bounds_of_format_1_are_held_to_the_effective_counts(model, tmp_path):
    saved = json.loads((HERE / "metrics.json").read_text())
    saved["log10_elub"] |= {"overall": [-4, 4], "complete": [-4, 4]}
    (tmp_path / "metrics.json").write_text(json.dumps(saved))
    lower, upper = bf.validation.read_validation(tmp_path, model).limit([-9, 9])
    assert 20 < 10**-lower <= 41
    assert 60 < 10**upper <= 121


def test_a_validation_of_format_2_opens(model):
    record = bf.validation.read_validation(HERE / "validation_v2", model)
    assert record.limit([-9, 9]).tolist() == [-0.8, 1.29]
    assert [rate.total for rate in bf.validation.assess_case(model, [2, 2], record).rates] == [40, 120]


def test_a_study_of_format_1_opens(tmp_path):
    shutil.copy(HERE / "results.nc", tmp_path)
    saved, fresh = run_study(STUDY, tmp_path, progress=False), run_study(STUDY, jobs=1, progress=False)
    assert set(saved) == set(fresh)
    assert "Shape: linear" in findings_markdown(saved)
    assert bf.plots.bayes_factor_figure(saved).axes
    name = "comparison_log10_bf_exact"
    assert saved[name].to_numpy() == pytest.approx(fresh[name].to_numpy(), abs=0.005)
