"""`bayesfuse demo` and `bayesfuse reproduce bayes-factors`."""

import json

import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

from bayesfuse import InputError, __version__
from bayesfuse.cli import app
from bayesfuse.errors import command_line
from bayesfuse.studies.bayes_factors import Study, runner

SMALL = "--sizes 40,10 --replicates 3 --comparison-replicates 4 --n1 20 --n2 30 --cases -1,2 --jobs 1"


def invoke(words):
    with command_line():
        return CliRunner().invoke(app, words.split(), catch_exceptions=False, env={"COLUMNS": "250"})


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_demo_prints_every_value_and_saves_one_figure(tmp_path):
    printed = invoke("demo --draws 8000").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["bayesfuse-demo.png"]
    for words in ("Case odds: design", "8,000 PyMC draws", "BF_TRUE", "R-hat", "Pareto k"):
        assert words in printed
    rows = [line.replace("±", "").split() for line in printed.splitlines() if line.count("±") == 2]
    case, bf1, error1, bf2, error2, exact, bf_true, plugin, true = np.array(rows, dtype=float).T
    assert case.tolist() == [-1.5, 0, 0.75, 1.5, 3]
    np.testing.assert_allclose(true, 1.5 * (case - 0.75) / np.log(10), atol=1e-4)
    rounding = 3e-4
    assert (np.abs([bf1, bf2] - exact) < 4 * np.array([error1, error2]) + rounding).all()
    np.testing.assert_allclose(plugin, exact, atol=0.02)
    np.testing.assert_allclose(bf_true, true, atol=0.25)


def test_study_takes_every_option_and_redraws_a_finished_folder(tmp_path, monkeypatch):
    model = "--mu1 2 --mu2 -1 --sigma 1.5 --delta1 1 --delta2 0.5 --nu 3 --prior-sd 2 --seed 7"
    command = f"reproduce bayes-factors -o out {SMALL} {model}"
    first = invoke(command)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "results.nc",
        "figure1.png",
        "figure1.pdf",
        "findings.md",
    }
    assert any("BF1 and BF2 agree" in line and "not tested" in line for line in first.stdout.splitlines())
    assert json.loads(xr.load_dataset("out/results.nc").settings) == {
        "sampler": "exact",
        "prior": "normal",
        "prior_sd": 2,
        "cases": [-1, 2],
        "sizes": [10, 40],
        "replicates": 3,
        "counts": [20, 30],
        "comparison_replicates": 4,
        "means": [2, -1],
        "sigma": 1.5,
        "prior_means": [1, 0.5],
        "nu": 3,
        "seed": 7,
    }
    (tmp_path / "out" / "figure1.png").unlink()
    monkeypatch.delattr(runner, "evaluate")
    assert invoke(command).stdout == first.stdout
    assert (tmp_path / "out" / "figure1.png").exists()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", Study()),
        (
            "--sampler pymc --prior induced --draws 500 --plain",
            Study("pymc", "induced", draws=500, accelerate=False),
        ),
    ],
)
def test_options_become_the_study(options, expected, monkeypatch):
    def stop(study, folder):
        raise LookupError(study)

    monkeypatch.setattr(runner, "resume", stop)
    with pytest.raises(LookupError) as stopped:
        invoke(f"reproduce bayes-factors -o out {options}")
    assert stopped.value.args == (expected,)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("demo -o figure.txt", "must end in"),
        ("demo --draws 5", "draws"),
        ("reproduce bayes-factors -o out --sizes 10,many", "--sizes takes whole numbers"),
        ("reproduce bayes-factors -o out --prior induced", "--sampler pymc"),
        ("reproduce bayes-factors -o out --jobs 0", "jobs"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(command, message, tmp_path):
    with pytest.raises(InputError, match=message):
        invoke(command)
    assert not list(tmp_path.iterdir())


def test_the_version_is_printed():
    assert invoke("--version").stdout == f"bayesfuse {__version__}\n"
