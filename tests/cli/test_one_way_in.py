"""A file gives the same values, and the same refusals, through the commands and through Python."""

import json
import re
import shlex

import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.cli import app
from bayesfuse.errors import command_line

pytestmark = pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")

# Each file, with the options of its reader and those of its model.
VALUED = [
    ("trial_ids", {}, {}),
    ("tied_value", {}, {}),
    ("oversampled", {}, {}),
    ("jaccard", {}, {}),
    ("failure_value", {}, {}),
    ("sim_id", {}, {}),
    ("one_suspect", {}, {}),
    ("poor_condition", {"conditions": "cond"}, {}),
    ("quality_train", {"quality": "duration"}, {"shape": "linear"}),
    ("four_codes", {"missing": "-9999"}, {"transform": "asinh"}),
    ("censored", {}, {"missingness": "evidence"}),
    ("log10_ratios", {}, {"shape": "identity", "log_base": "10"}),
    ("lr_zero_inf", {}, {"shape": "identity", "log_base": "ratio"}),
]
REFUSED = [
    ("log10_ratios", {}, {"shape": "identity", "log_base": "e"}),
    ("plain_ratios", {}, {"shape": "identity", "log_base": "10"}),
    ("censored", {}, {}),
    ("lone_code", {}, {"shape": "linear"}),
    ("lr_zero_inf", {}, {"shape": "linear"}),
    ("quality_train", {}, {}),
]


@pytest.fixture
def inputs(simulated_data, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda name: simulated_data / "inputs" / f"{name}.csv"


def run(*words, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    app([*map(str, words), *flags], standalone_mode=False)


def written():
    return pd.read_csv("out.csv", float_precision="round_trip", keep_default_na=False)


def refusal(call):
    with pytest.raises(bf.InputError) as error, command_line():
        call()
    return str(error.value)


@pytest.mark.parametrize(("name", "reading", "options"), VALUED)
def test_scores_get_the_same_values_and_notes(inputs, name, reading, options):
    run("fit", inputs(name), "-o", "model.nc", **reading, **options)
    run("apply", "model.nc", inputs(name), "-o", "out.csv")
    fusion = bf.Fusion(**options).fit(bf.read_trials(inputs(name), **reading))
    with command_line():  # A note may name an option.
        evidence = fusion.evidence(bf.read_cases(inputs(name), systems=fusion.model_.systems))
    assert written().log10_bf.tolist() == evidence.log10_bf.tolist()
    assert written().note.tolist() == evidence.note.tolist()
    assert bf.load("model.nc").model_.fingerprint() == fusion.model_.fingerprint()


@pytest.mark.parametrize(("name", "reading", "options"), REFUSED)
def test_scores_get_the_same_refusal(inputs, name, reading, options):
    for command, function in (("fit", bf.Fusion(**options).fit), ("validate", lambda t: bf.validate(t, **options))):
        said = refusal(lambda: run(command, inputs(name), "-o", "out", **reading, **options))  # noqa: B023
        assert said == refusal(lambda: function(bf.read_trials(inputs(name), **reading)))  # noqa: B023


def test_trial_ids_count_in_python_too(inputs):
    assert bf.Fusion().fit(bf.read_trials(inputs("trial_ids"))).log10_bf(3.5) == pytest.approx(3.07, abs=0.05)


def test_conditions_may_be_named_to_the_model_or_to_the_reader(inputs):
    by_model = bf.Fusion(conditions="cond").fit(bf.read_trials(inputs("poor_condition")))
    by_reader = bf.Fusion().fit(bf.read_trials(inputs("poor_condition"), conditions="cond"))
    assert by_model.model_.fingerprint() == by_reader.model_.fingerprint()


def test_a_table_takes_no_labels_or_direction_beside_its_own(inputs):
    table = bf.read_trials(inputs("trial_ids"))
    with pytest.raises(bf.InputError, match="has its own labels"):
        bf.Fusion().fit(table, table.is_h1)
    with pytest.raises(bf.InputError, match="means H1"):
        bf.Fusion(positive=table.labels[1]).fit(table)


def test_measurements_get_the_same_values_and_refusal(inputs):
    questioned, known = inputs("windows_one_stray"), inputs("windows_known")
    run("fit", inputs("windows"), "--measurements", "-o", "model.nc", source="window")
    run("apply", "model.nc", "--all-pairs", "-o", "out.csv", questioned=questioned, known=known, item="none")
    comparison = bf.Comparison().fit(bf.read_measurements(inputs("windows"), "window"))
    values = comparison.log10_bf(pd.read_csv(questioned), pd.read_csv(known), all_pairs=True)
    assert written().log10_bf.to_numpy() == pytest.approx(values, abs=1e-9)

    said = refusal(lambda: run("fit", inputs("glass_code"), "--measurements", "-o", "m", source="window"))
    table = bf.read_measurements(inputs("glass_code"), "window")
    assert said == refusal(lambda: bf.Comparison().fit(table))
    assert re.search(r"glass_code.csv, line \d+", said)


@pytest.mark.parametrize(
    ("name", "flags", "read"),
    [
        ("trial_ids", "", bf.read_trials),
        ("poor_condition", "", bf.read_trials),
        ("windows", "--measurements --source window", lambda path: bf.read_measurements(path, "window")),
    ],
)
def test_a_validation_is_the_same(inputs, without_pictures, tmp_path, name, flags, read):
    run("validate", inputs(name), *shlex.split(flags), "-o", "command", folds=3, resamples=100)
    bf.reports.write_validation(bf.validate(read(inputs(name)), folds=3, resamples=100), "python")
    folders = tmp_path / "command", tmp_path / "python"
    first, second = (json.loads((folder / "metrics.json").read_text()) for folder in folders)
    for each in (first, second):
        del each["repeat"], each["verdict"]["advice"]  # These spell the options as each interface does.
    assert first == second
    assert len({(folder / "heldout.csv").read_bytes() for folder in folders}) == 1


def test_a_models_missing_code_is_no_quality_in_a_table_of_cases(inputs):
    fusion = bf.Fusion(shape="linear", missing=-1).fit(bf.read_trials(inputs("quality_train"), quality="duration"))
    pd.read_csv(inputs("quality_cases")).assign(duration=-1).to_csv("cases.csv", index=False)
    with pytest.raises(bf.InputError, match="'duration' has no finite number in cases"):
        fusion.log10_bf(bf.read_cases("cases.csv", systems=fusion.model_.systems))
