"""A validation limits the model that it validated, and no other."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.casework.limits import Support
from bayesfuse.validation import read_validation

pytestmark = pytest.mark.usefixtures("without_pictures")
SIDES = ["enrol", "probe"]
Linear = partial(bf.Fusion, shape="linear")
validate = partial(bf.validate, shape="linear")


def refit(validated, table=None, systems=None, sides=SIDES, **options):
    table = validated.table if table is None else table
    scores = table[systems or [validated.strong, validated.weak]]
    return Linear(**options).fit(scores, table.label, table[sides] if sides else None).model_


def test_limits_are_the_elub_of_the_heldout_file_at_the_smaller_count(validated):
    heldout, model = pd.read_csv(validated.out / "heldout.csv"), bf.load(validated.model).model_
    tally = bf.metrics.Tally.of(heldout.label, heldout.llr, sources=heldout[SIDES])
    counts = np.minimum(tally.effective, model.submodels()[0].form.counts[0])
    lower, upper = replace(tally, effective=tuple(counts)).elub()
    record = read_validation(validated.out, model)
    assert record.limit([-99, 0.5, 99]).tolist() == [lower, 0.5, upper]
    assert record.effective[()] == pytest.approx(counts)


def test_no_bound_lies_beyond_the_models_own_count(shared_data):
    table = pd.read_csv(shared_data / "firearms" / "aperture_shear.csv.gz")
    validation = bf.validate(table.ccf, table.label, table[["weapon1", "weapon2"]], folds=3, resamples=100)
    counted = validation.model.submodels()[0].form.counts[0]
    assert validation.effective == pytest.approx(counted)
    assert 1000 < 10 ** validation.support.overall[1] < counted[1]


def test_a_case_with_missing_systems_does_not_get_the_full_models_bounds(validated):
    heldout = pd.read_csv(validated.out / "heldout.csv")
    weak = bf.metrics.elub(heldout.label, heldout.log10_bf_weak_alone * np.log(10), heldout[SIDES]).log10_upper
    record = read_validation(validated.out, bf.load(validated.model).model_)
    full, limited, none = record.limit([99] * 3, [[1, 1], [np.nan, 1], [np.nan, np.nan]])
    assert full > limited == weak
    assert none == 0


def test_missing_training_scores_give_bounds_from_the_trials_that_have_them(pairs, tmp_path):
    table = pairs(30, "ab")
    table.loc[table.index % 3 > 0, "b"] = np.nan
    with pytest.warns(bf.FusionWarning, match="missing"):
        validation = validate(table[["a", "b"]], table.label, folds=4, resamples=100)
    bf.reports.write_validation(validation, tmp_path)
    complete = pd.read_csv(tmp_path / "heldout.csv").dropna()
    upper = bf.metrics.elub(complete.label, complete.llr).log10_upper
    assert read_validation(tmp_path, validation.model).limit([99])[0] == upper < validation.support.overall[1]


def test_a_combination_that_was_not_validated_gets_the_narrowest_bounds():
    support = Support((-3, 4), (-2.5, 4.5), [(-2, 1), (-1, 5), (-0.1, 0.1)])
    lower, upper = support.bounds(np.array([[1, 1, 1], [1, 1, 0], [0, 1, 0]], dtype=bool))
    assert (lower.tolist(), upper.tolist()) == ([-2.5, -1, -1], [4, 1, 4])


def test_the_same_model_from_shuffled_rows_in_python_is_accepted(validated):
    assert read_validation(validated.out, refit(validated, validated.table.sample(frac=1, random_state=0))).passed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prior": bf.Normal(10)}, "prior: Normal.* sd 5.* in the validation, but Normal.* sd 10"),
        ({"case_odds": "design"}, "case odds: even in the validation, but design"),
        ({"transform": {"weak": "asinh"}}, "transforms: none in the validation, but weak=asinh"),
        ({"missing": -9}, "missing codes: none in the validation, but -9"),
        ({"systems": ["weak"]}, "systems: .* but weak in the model"),
        ({"shape": "curved"}, "shape: linear in the validation, but curved"),
        ({"sides": None}, "sources: used in the validation, but not used"),
        ({"sides": ["enrol"]}, "sources differ"),
    ],
)
def test_other_settings_are_refused_by_name(validated, change, message):
    with pytest.raises(bf.InputError, match=message) as refusal:
        read_validation(validated.out, refit(validated, **change))
    assert "training data" not in str(refusal.value)


def test_one_changed_score_is_refused(validated):
    table = validated.table.copy()
    table.loc[0, "weak"] += 1e-9
    with pytest.raises(bf.InputError, match="training data"):
        read_validation(validated.out, refit(validated, table))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: json.dumps(saved)[:500], "damaged"),
        (lambda saved: "[]", "damaged"),
        (
            lambda saved: json.dumps(saved).replace('"overall": [-', '"overall": ['),
            "damaged",
        ),
        (lambda saved: json.dumps(saved | {"format": 3}), "has format 3"),
    ],
)
def test_a_damaged_file_is_refused(validated, tmp_path, damage, message):
    model = bf.load(validated.model).model_
    with pytest.raises(bf.InputError, match=r"no metrics\.json"):
        read_validation(tmp_path, model)
    path = shutil.copy(validated.out / "metrics.json", tmp_path / "metrics.json")
    path.write_text(damage(json.loads(path.read_text())))
    with pytest.raises(bf.InputError, match=message):
        read_validation(tmp_path, model)


def test_reading_a_validation_loads_no_heavy_library():
    code = "import sys; from bayesfuse.validation import read_validation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "matplotlib", "jinja2", "pymc"} & set(loaded.split())
