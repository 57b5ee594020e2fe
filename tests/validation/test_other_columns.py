"""Calibration is tested by a file's unused columns, without being asked."""

import json

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.trials.record import Trials
from bayesfuse.validation.calibration import check_calibration
from bayesfuse.validation.other_columns import sift_columns

pytestmark = pytest.mark.usefixtures("without_pictures")
QUICK = ["--folds", 3, "--resamples", 100]


@pytest.fixture(scope="module")
def channels():
    """The telephone raises every score by two sds, so that a pooled model misleads on either channel."""
    rng, count = np.random.default_rng(0), 1200
    table = pd.DataFrame({"label": np.resize(["same", "different"], count)})
    table["line"], table["site"] = rng.choice(["phone", "studio"], count), rng.choice(["north", "south"], count)
    return table.assign(score=rng.normal(2 * (table.label == "same") + 2 * (table.line == "phone")))


def test_a_misleading_model_fails_unasked_in_python_and_by_the_command(channels, command, tmp_path):
    channels.to_csv(tmp_path / "train.csv", index=False)
    printed = command("validate", tmp_path / "train.csv", "-o", tmp_path, *QUICK).stdout
    saved, table = json.loads((tmp_path / "metrics.json").read_text()), bf.read_trials(tmp_path / "train.csv")
    assert printed.startswith("The system does not meet")
    assert saved["other_columns"]["tested"] == ["line", "site"]
    assert [each["value"] for each in saved["conditions"]] == ["phone", "studio"]
    validation = bf.validate(table.scores, table.is_h1, others=table.others, folds=3, resamples=100)
    assert [test.p_value for test in validation.calibration.tests] == [test["p_value"] for test in saved["calibration"]]
    assert "conditions=['line']" in repr(validation)
    assert "not_by=['line']" in repr(validation)


@pytest.mark.parametrize("advice", [["--conditions", "line"], ["--not-by", "Line"]])
def test_the_advice_works_and_an_exclusion_is_on_record(channels, command, tmp_path, advice):
    channels.to_csv(tmp_path / "train.csv", index=False)
    assert command("validate", tmp_path / "train.csv", "-o", tmp_path, *QUICK, *advice).stdout.startswith(
        "The system m"
    )
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "also tested by site." in report
    assert ("not tested by line, since the user left it out" in report) == ("--not-by" in advice)


def test_a_parquet_file_may_have_columns_of_any_type(channels, tmp_path):
    odd = {"embedding": [[1.0, 2.0]] * 1200, "raw": [b"\xff", b"a", b"a"] * 400, "day": pd.Timestamp("2020-01-01")}
    channels.assign(**odd).to_parquet(tmp_path / "train.parquet")
    table = bf.read_trials(tmp_path / "train.parquet")
    assert sift_columns(table.others, table.trials, (), ()).tested == ["line", "site", "raw"]


def test_a_mistyped_exclusion_is_refused(channels):
    with pytest.raises(bf.InputError, match="names 'lien', but the unused columns are: 'line'"):
        bf.validate(channels.score, channels.label, others=channels[["line"]], not_by="lien")


def test_a_column_that_is_asked_for_is_tested_once(channels):
    columns = channels[["line"]]
    validation = bf.validate(channels.score, channels.label, by=columns, others=columns, shape="linear", resamples=100)
    assert len(validation.calibration.tests) == 3


def test_sources_and_what_follows_from_the_label_are_left_out():
    rng, is_h1, person = np.random.default_rng(0), np.arange(1000) < 300, np.arange(1000) % 20
    scores = rng.normal(is_h1[:, None] * [2, 1])
    noise = rng.normal(2 * is_h1)
    columns = {
        "the sources": {"wie": [f"p{number}" for number in person]},
        "the label": {
            "copy": np.where(is_h1, "u", "v"),
            "near_copy": np.where(is_h1 ^ (rng.random(1000) < 0.03), "u", "v"),
            "attack": np.where(is_h1, "none", rng.choice(["none", "tts", "vc"], 1000)),
            "vendor": noise > 1,
            "minutiae": noise.round(),
        },
        "the label and the score": {"ok": np.where((scores[:, 0] > 1) == is_h1, "right", "wrong")},
    }
    circumstances = {
        "speaker_gender": np.where(person < 10, "f", "m"),
        "uneven": np.where(rng.random(1000) < np.where(is_h1, 0.85, 0.2), "phone", "studio"),
        "noisy": rng.integers(2, size=1000),
    }
    passed_over = {"constant": "x", "seconds": rng.random(1000)}
    table = pd.DataFrame({name: cells for each in [*columns.values(), circumstances] for name, cells in each.items()})
    found = sift_columns(table.assign(**passed_over), Trials(scores, is_h1, ("a", "b"), np.c_[person, person]), (), ())
    assert found.tested == list(circumstances)
    reasons = {name: cause for cause, each in columns.items() for name in each}
    assert {name: reasons[name] in why for name, why in found.left_out.items()} == dict.fromkeys(reasons, True)


@pytest.mark.parametrize("seed", range(5))
def test_true_ratios_pass_beside_columns_that_follow_the_score_or_the_design(seed):
    rng, is_h1 = np.random.default_rng(seed), np.arange(4000) < 1000
    llr = rng.normal(np.where(is_h1, 2, -2), 2)
    others = {
        "opinion": pd.cut(rng.normal(llr, 1.5), [-99, -2, 2, 99], labels=["exclusion", "inconclusive", "match"]),
        "band": pd.cut(llr, [-99, -3, 0, 3, 99]).astype(str),
        "sure": np.where(np.abs(llr) > 2, "high", "low"),
        "uneven": np.where(rng.random(4000) < np.where(is_h1, 0.8, 0.3), "phone", "studio"),
    }
    trials = Trials(llr[:, None], is_h1, ("llr",))
    unused = sift_columns(pd.DataFrame(others), trials, (), ())
    assert unused.tested == list(others)
    assert check_calibration(trials, {"H2": llr}, unused.groups).outcome == "met"


@pytest.mark.parametrize("heading", ["model", "source", "file", "class", "device_id"])
def test_no_heading_exempts_a_column_that_misleads(channels, heading):
    others = channels[["line"]].set_axis([heading], axis=1)
    validation = bf.validate(channels.score, channels.label, others=others, shape="linear", folds=3, resamples=100)
    assert {test.group.column for test in validation.calibration.failures} == {heading}


def test_pooled_handwriting_fails_unasked(shared_data, command, tmp_path):
    printed = command("validate", shared_data / "handwriting" / "train.csv.gz", "-o", tmp_path, *QUICK).stdout
    assert printed.startswith("The system does not meet")
    assert "where length = long-long" in printed
