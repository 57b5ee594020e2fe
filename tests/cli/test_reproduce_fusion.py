"""`bayesfuse reproduce fusion`, on its simulation and on files."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bayesfuse as bf
from bayesfuse.cli import app


def run(*arguments):
    return CliRunner().invoke(app, ["reproduce", "fusion", *map(str, arguments)], catch_exceptions=False)


def test_with_no_files_everything_is_marked_simulated(tmp_path):
    assert run("-o", tmp_path).stdout.startswith("Simulated scores")
    figures = {f"figure{number}.{kind}" for number in (1, 2, 3) for kind in ("png", "pdf")}
    assert {path.name for path in tmp_path.iterdir()} == figures | {"eer.csv", "ranking.csv"}
    assert all(set(pd.read_csv(path).data) == {"simulated"} for path in tmp_path.glob("*.csv"))


def test_test_columns_are_matched_by_name(tmp_path):
    train, test = (table.iloc[::40, :4] for table in bf.simulated_fusion_scores())
    train.to_csv(tmp_path / "train.csv", index=False)
    test.iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    result = run("--train", tmp_path / "train.csv", "--test", tmp_path / "test.csv", "-o", tmp_path / "out")
    assert "imulated" not in result.stdout
    table = pd.read_csv(tmp_path / "out" / "eer.csv").set_index(["systems", "method"])
    llr = bf.Fusion(shape="linear").fit(train.iloc[:, 1:], train.label).llr(test)
    assert table.cllr["all 3", "Bayes factor"] == pytest.approx(bf.metrics.cllr(test.label, llr))
    assert np.isfinite(table.eer_convex_hull["2 best"]).all()


@pytest.mark.parametrize("options", [["--train", "a.csv"], ["--test", "a.csv"], ["--scores", "a"]])
def test_half_a_request_for_files_never_falls_back_on_the_simulation(tmp_path, options):
    with pytest.raises(bf.InputError, match="both --train and --test"):
        run(*options, "-o", tmp_path)


def test_an_input_is_not_overwritten(tmp_path):
    file = tmp_path / "eer.csv"
    file.write_text("label,score\n1,0.5\n0,0.1\n")
    with pytest.raises(bf.InputError, match="overwrite"):
        run("--train", file, "--test", file, "-o", tmp_path)
