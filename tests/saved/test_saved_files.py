"""Files that earlier releases wrote. They must open for ever: add to them, and never write them again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.studies.bayes_factors import Study, run_study

HERE = Path(__file__).parent
STUDY = Study(cases=(0.0,), sizes=(10,), replicates=3, counts=(20, 40), comparison_replicates=3)


def test_a_validation_of_format_1_still_belongs_to_its_model(simulated_data):
    table = pd.read_csv(simulated_data / "three_systems_40_120.csv")
    model = bf.Fusion(shape="linear").fit(table.iloc[:, :2], table.label, sources=table.index // 2)
    assert bf.validation.read_validation(HERE, model.model_).limit([-9, 9]).tolist() == [-0.84, 1.28]


def test_a_study_of_format_1_opens(tmp_path):
    shutil.copy(HERE / "results.nc", tmp_path)
    saved, fresh = run_study(STUDY, tmp_path, progress=False), run_study(STUDY, jobs=1, progress=False)
    assert set(saved) == set(fresh)
    name = "comparison_log10_bf_exact"
    assert saved[name].to_numpy() == pytest.approx(fresh[name].to_numpy(), abs=0.005)
