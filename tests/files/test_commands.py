"""`fit` and `apply`, as a user runs them."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from bayesfuse import Fusion, InputError, StudentT, metrics
from bayesfuse.cli import app
from bayesfuse.reading import containers, text
from bayesfuse.trials import limits


@pytest.fixture
def run(table, tmp_path, monkeypatch, without_pictures):
    """Run a command line in a folder that holds the table as train.csv."""
    monkeypatch.chdir(tmp_path)
    table.to_csv("train.csv", index=False)

    def run_line(line):
        shape = ["--shape", "linear"] * line.startswith(("fit", "validate"))  # The model is not the point here.
        result = CliRunner().invoke(app, [*line.split(), *shape], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run_line


def test_the_commands_give_what_python_gives(run, table):
    options = "--prior student-t --prior-scale 2 --case-odds design --transform asinh --transform finger=log"
    printed = run(f"fit train.csv -o model.nc {options}").stdout
    for fact in ("face, finger", "20 H1 trials (target), 40 H2", "design", "log(finger)", "97.5%"):
        assert fact in printed
    result = run("apply model.nc train.csv")
    out = pd.read_csv(io.StringIO(result.stdout))
    fusion = Fusion(
        shape="linear", prior=StudentT(scale=2), case_odds="design", transform={"face": "asinh", "finger": "log"}
    )
    expected = fusion.fit(table[["face", "finger"]], table["label"]).evidence(table)
    pd.testing.assert_frame_equal(out[table.columns], table)
    assert list(out.columns[5:]) == list(expected.columns)
    np.testing.assert_allclose(out["llr"], expected["llr"], rtol=1e-12)
    assert set(out["case_odds"]) == {"design"}
    assert "design case odds" in result.stderr


def test_a_model_holds_no_ids(run, table, tmp_path):
    table.assign(enrol="Ada-" + table["enrol"]).to_csv("people.csv", index=False)
    run("fit people.csv -o model.nc --sources enrol,probe")
    assert b"Ada" not in (tmp_path / "model.nc").read_bytes()


def test_missing_scores_keep_their_rows_and_the_models_codes_apply(run, table, write):
    run("fit train.csv -o model.nc --missing -9999")
    write("id,FINGER,face,note\n=1+1,-9999,0.5,mine\nNA,,FTE,\n", "cases.csv")
    run("apply model.nc cases.csv -o out.csv --missing FTE")
    out = pd.read_csv("out.csv", keep_default_na=False)
    alone = Fusion(shape="linear").fit(table["face"], table["label"]).llr([0.5])[0]
    assert list(out["llr"]) == pytest.approx([alone, 0])
    assert list(out["id"]) == ["'=1+1", "NA"]
    assert (out["FINGER"][0], out["input_note"][0]) == ("-9999", "mine")
    assert "missing finger" in out["note"][0]


def test_failure_codes_stop_both_commands_until_declared_or_kept(run, table, tmp_path):
    table.loc[[3, 40], "face"] = -9999
    table.to_csv("failed.csv", index=False)
    run("fit train.csv -o model.nc")
    for command in ("fit failed.csv", "apply model.nc failed.csv"):
        with pytest.raises(InputError, match=r"failed\.csv, lines 5, 42"):
            run(f"{command} -o out")
        assert not (tmp_path / "out").exists()
        run(f"{command} -o kept --keep-outliers")
        run(f"{command} -o declared --missing -9999")


def test_a_score_outside_its_transform_is_located(run):
    with pytest.raises(InputError, match=r"log transform .*'face'.*train\.csv, line \d+"):
        run("fit train.csv -o model.nc --transform log")


@pytest.mark.parametrize("line", ["fit train.csv -o train.csv", "apply model.nc train.csv -o ./model.nc"])
def test_no_command_overwrites_its_input(line, run):
    run("fit train.csv -o model.nc")
    with pytest.raises(InputError, match="would overwrite"):
        run(line)


def test_submissions_are_natural_logs_in_the_trial_lists_order(run, table, tmp_path):
    table["enrol"] = "=" + table["enrol"]
    for name, column in {"face.txt": "face", "finger.txt": "finger", "key": "label"}.items():
        table[["enrol", "probe", column]].sample(frac=1, random_state=len(name)).to_csv(
            name, sep=" ", header=False, index=False
        )
    table[["enrol", "probe"]].to_csv("trials", sep=" ", header=False, index=False)
    run("fit face.txt finger.txt --key key -o model.nc")
    expected = Fusion(shape="linear").fit(table[["face", "finger"]], table["label"]).llr(table)
    kaldi = run("apply model.nc finger.txt face.txt --key trials --format kaldi").stdout.splitlines()
    nist = run("apply model.nc finger.txt face.txt --key trials --format nist").stdout.splitlines()
    assert [line.split(" ")[:2] for line in kaldi] == table[["enrol", "probe"]].to_numpy().tolist()
    np.testing.assert_allclose([float(line.split(" ")[2]) for line in kaldi], expected, atol=1e-6)
    assert nist == [
        "modelid\tsegmentid\tside\tLLR",
        *("{}\t{}\ta\t{}".format(*line.split()) for line in kaldi),
    ]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_single_table_is_streamed_past_the_row_limit(suffix, run, table, monkeypatch):
    run("fit train.csv -o model.nc")
    cases = pd.concat([table] * 10, ignore_index=True)
    (cases.to_csv if suffix == "csv" else cases.to_parquet)(f"cases.{suffix}", index=False)
    run(f"apply model.nc cases.{suffix} -o whole.csv")
    monkeypatch.setattr(limits, "MAX_TRIALS", 100)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(containers, "PARQUET_BLOCK_CELLS", 400)
    run(f"apply model.nc cases.{suffix} -o blocks.parquet")
    np.testing.assert_allclose(pd.read_parquet("blocks.parquet")["llr"], pd.read_csv("whole.csv")["llr"], rtol=1e-12)
    with pytest.raises(InputError, match="the limit is 100"):
        run(f"fit cases.{suffix} -o other.nc")


def test_a_validation_adds_the_limited_value_for_its_own_model_only(run, write):
    run("validate train.csv -o checked")
    run("fit train.csv -o model.nc")
    write("face,finger\n0.7,8\n9,40\n", "cases.csv")
    out = pd.read_csv(io.StringIO(run("apply model.nc cases.csv --validation checked").stdout))
    assert out["log10_bf_limited"][0] == out["log10_bf"][0]
    # No set of 40 H2 trials can support a Bayes factor above 100.
    assert 0 < out["log10_bf_limited"][1] < 2 < out["log10_bf"][1]
    run("fit train.csv -o other.nc --prior-scale 2")
    with pytest.raises(InputError, match="checked"):
        run("apply other.nc cases.csv --validation checked")


def test_too_many_patterns_of_missing_systems(run, write, monkeypatch):
    run("fit train.csv -o model.nc")
    write("face,finger\n0.5,\n,7\n", "cases.csv")
    monkeypatch.setattr("bayesfuse.model.model.MAX_PATTERNS", 0)
    with pytest.raises(InputError, match="2 patterns of missing systems"):
        run("apply model.nc cases.csv")


def test_the_commands_start_without_the_heavy_libraries(run):
    script = """
import sys
from bayesfuse.cli import app
for line in ("fit train.csv -o model.nc --shape linear", "apply model.nc train.csv -o out.csv"):
    app(line.split(), standalone_mode=False)
sys.exit(" ".join({"xarray", "pymc", "matplotlib", "openpyxl"} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_bssr1_with_its_failures(run, shared_data, tmp_path):
    (tmp_path / "bssr1").symlink_to(shared_data / "bssr1")
    run("fit bssr1/train.csv -o model.nc --independent")
    with pytest.raises(InputError, match="score -1 in 20 trials"):
        run("apply model.nc bssr1/test_with_failures.csv -o out.csv")
    run("apply model.nc bssr1/test_with_failures.csv -o out.csv --missing -1")
    out = pd.read_csv("out.csv")
    # From importance sampling of the two marginal likelihoods with scipy alone, good to 0.004.
    assert out.query("enrol == probe == 's365'")["log10_bf"].item() == pytest.approx(13.741, rel=0.01)
    assert metrics.cllr(out["label"], out["llr"]) <= 0.02


def test_a_nist_submission_has_the_ids_of_its_trial_list(run, write):
    write("label,LLR\n1,2.5\n1,0.5\n0,1.5\n0,-1.5\n", "labelled.csv")
    write("imageid\tsegmentid\tLLR\na.jpg\tx.mp4\t0.5\n", "out.tsv")
    write("imageid\tsegmentid\na.jpg\tx.mp4\n", "trials.tsv")
    run("fit labelled.csv -o model.nc")
    printed = run("apply model.nc out.tsv --key trials.tsv --format nist").stdout
    assert printed.startswith("imageid\tsegmentid\tLLR\na.jpg\tx.mp4\t")


def test_a_test_set_is_asked_about_with_its_own_options(run, table):
    for name, rows in {"train": table[::2], "eval": table[1::2]}.items():
        for number, system in enumerate(["face", "finger"]):
            part = rows[["enrol", "probe", system, "label"]]
            part.to_csv(f"{name}_{number}.txt", sep=" ", header=False, index=False)
    line = "validate train_0.txt train_1.txt --test eval_0.txt --test eval_1.txt -o checked"
    with pytest.raises(InputError) as question:
        run(line)
    advice = str(question.value).rpartition(": ")[2]
    assert advice == "--test-system train_0=eval_0.txt --test-system train_1=eval_1.txt"
    run(f"{line} {advice}")


def test_evaluate_offers_only_options_that_it_has(run, table):
    table.assign(duration=table["face"] ** 2).to_csv("timed.csv", index=False)
    with pytest.raises(InputError) as question:
        run("evaluate timed.csv")
    offered = [line.rpartition(": ")[2] for line in str(question.value).splitlines()[1:]]
    assert offered == ["--scores face,finger", "--scores face,finger,duration"]
    assert "Labels are in 'label'" in run(f"evaluate timed.csv {offered[0]}").stderr
