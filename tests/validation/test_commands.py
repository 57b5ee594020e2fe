"""`bayesfuse validate` and `bayesfuse case`, as a user runs them."""

import hashlib
import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.reports.case_words import cautions
from bayesfuse.reports.pages import ratio
from bayesfuse.validation import VerbalScale, assess_case

WORDS = ["--h1", "One source.", "--h2", "Two sources."]
Linear = partial(bf.Fusion, shape="linear")


@pytest.fixture
def case(validated, command, tmp_path):
    """Run `case` on the validated model, and give the report's text and what was printed."""

    def run(*arguments, scores=(9, 1)):
        given = [f"--score={name}={score}" for name, score in zip((validated.strong, "weak"), scores, strict=False)]
        result = command("case", validated.model, *given, *WORDS, "-o", tmp_path / "case.html", *arguments)
        body = (tmp_path / "case.html").read_text(encoding="utf-8").partition("</head>")[2]
        return " ".join(re.sub("<[^>]*>", " ", body).split()), result.stdout

    return run


def test_the_three_files_agree(validated):
    saved = json.loads((validated.out / "metrics.json").read_text())
    heldout = pd.read_csv(validated.out / "heldout.csv")
    assert sorted(path.name for path in validated.out.iterdir()) == [
        "heldout.csv",
        "metrics.json",
        "report.html",
    ]
    assert heldout.probe.tolist() == validated.table.probe.tolist()
    assert heldout.room[0] == "'=1+1"
    assert saved["metrics"]["cllr"]["value"] == pytest.approx(bf.metrics.cllr(heldout.label, heldout.llr))
    assert [each["metric"] for each in saved["verdict"]["criteria"]] == ["cllr", "eer_convex_hull"]
    assert [each["value"] for each in saved["conditions"]] == [validated.room, "=1+1"]
    assert saved["heldout"]["scheme"] == "grouped"
    checksum = hashlib.sha256(validated.train.read_bytes()).hexdigest()
    assert saved["repeat"]["inputs"] == {str(validated.train): checksum}
    assert validated.result.stdout.startswith("The system meets the validation criteria.")


def test_a_test_file_needs_new_sources(pairs, command, tmp_path):
    for name, prefix, seed in (("train", "p", 0), ("new", "q", 1), ("old", "p", 2)):
        pairs(20, seed=seed, prefix=prefix).to_csv(tmp_path / f"{name}.csv", index=False)
    arguments = [
        "validate",
        tmp_path / "train.csv",
        "-o",
        tmp_path / "out",
        "--shape",
        "linear",
        "--resamples",
        100,
        "--test",
    ]
    with pytest.raises(bf.InputError, match="20 of the test set's 20 sources"):
        command(*arguments, tmp_path / "old.csv")
    assert not (tmp_path / "out").exists()
    verdict = command(*arguments, tmp_path / "new.csv", "--criterion", "cllr=0.01").stdout
    assert "does not meet" in verdict
    assert pd.read_csv(tmp_path / "out" / "heldout.csv").enrol.str.startswith("q").all()
    # The failure follows the validation into every case report.
    command("fit", tmp_path / "train.csv", "--shape", "linear", "-o", tmp_path / "model.nc")
    options = ["--score", "a=5", "--validation", tmp_path / "out", "--annex", "-o", tmp_path / "case.html"]
    printed = command("case", tmp_path / "model.nc", *WORDS, *options).stdout
    page, report = ((tmp_path / name).read_text(encoding="utf-8") for name in ("case.html", "out/report.html"))
    assert "does not meet the validation criteria" in page
    assert re.search(r'class="finding">Bayes factor [^<]*\(validation failed\)', page)
    assert "FAILED" in printed.splitlines()[0]
    for text in (page, report, printed, verdict):
        assert not re.search("support|validated", text, re.IGNORECASE)


def test_an_input_is_never_overwritten(pairs, command, tmp_path):
    pairs(8).to_csv(tmp_path / "heldout.csv", index=False)
    with pytest.raises(bf.InputError, match="would overwrite the input"):
        command("validate", tmp_path / "heldout.csv", "-o", tmp_path)


def test_a_folder_that_cannot_be_made_is_found_before_any_work(command, tmp_path):
    (tmp_path / "file").write_text("Not scores.")
    with pytest.raises(bf.InputError, match="Cannot write"):
        command("validate", tmp_path / "file", "-o", tmp_path / "file" / "out")


def test_the_rates_are_counts_of_the_heldout_file(validated, case):
    heldout, (text, printed) = pd.read_csv(validated.out / "heldout.csv"), case("--validation", validated.out)
    strong = (heldout.log10_bf >= heldout.log10_bf_limited.max()).groupby(heldout.label).sum()
    assert f"at least this strongly: {strong['same']} of 120 H1 trials" in text
    assert f"{strong['different']} of 780 H2" in printed


def test_a_plug_in_ratio_that_points_the_other_way_is_pointed_out(validated):
    case = assess_case(bf.load(validated.model).model_, [2.5, 1])
    assert case.interval[0] < case.log10_lr_plugin < case.interval[1]
    assert "plug-in" not in str(cautions([case]))
    assert "points the other way" in str(cautions([replace(case, log10_lr_plugin=-case.log10_bf)]))


def test_the_headline_is_the_limited_value(validated, case):
    upper = json.loads((validated.out / "metrics.json").read_text())["log10_elub"]["overall"][1]
    unlimited = bf.load(validated.model).log10_bf([9, 1])[0]
    text, printed = case("--validation", validated.out, "--annex")
    assert unlimited > upper
    assert f"Bayes factor {ratio(upper)} The value is reported as {ratio(upper)}, and is held there by the val" in text
    assert "at least" not in text.partition("How the system did")[0]
    assert f"Unlimited Bayes factor {ratio(unlimited)} " in text.partition("Values")[2]
    assert printed.startswith(f"Bayes factor {ratio(upper)} at even case odds")


def test_the_sheet_has_one_value_and_the_annex_the_others(validated, case):
    sheet, whole = (case("--validation", validated.out, *annex)[0] for annex in ([], ["--annex"]))
    unlimited = ratio(bf.load(validated.model).log10_bf([9, 1])[0])
    assert whole.startswith(sheet)
    assert "Population not stated Case information not stated" in sheet
    for other in (unlimited, "Plug-in", "interval", "half as wide"):
        assert (other in sheet, other in whole) == (False, True)
    heldout = pd.read_csv(validated.out / "heldout.csv")
    wrong = ((heldout.log10_bf < 0) == (heldout.label == "same")).groupby(heldout.label).sum()
    assert re.search(f"wrong proposition in {wrong['same']} of 120 H1 .*; {wrong['different']} of 780 H2", sheet)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ((2.5, 1), r"Bayes factor [\d.]+ The scores are about"),
        ((-3, 0), r"reported as 1/(\d+), and is held there .* The scores are taken to be \1 times"),
    ],
)
def test_only_a_value_at_its_limit_is_held_there(validated, case, scores, words):
    assert re.search(words, case("--validation", validated.out, scores=scores)[0])


def test_the_other_values_are_those_of_fresh_fits(validated, case):
    table, text = validated.table, case("--annex", scores=(2, 1))[0]
    for name, sd in (("half", 2.5), ("twice", 10)):
        scores, sources = table[[validated.strong, "weak"]], table[["enrol", "probe"]]
        row = Linear(prior=bf.Normal(sd)).fit(scores, table.label, sources).evidence([2, 1]).iloc[0]
        assert f"{name} as wide {ratio(row.log10_bf)} " in text
    assert f"Plug-in likelihood ratio {ratio(row.log10_lr_plugin)} " in text
    below = (table.weak < 1).groupby(table.label).mean()
    assert f"{below['same']:.1%} {below['different']:.1%}" in text


def test_without_a_validation_the_report_says_so_first(case):
    text, printed = case(scores=(-2, 0))
    assert text.startswith("Case report Not validated.")
    assert "times as probable if H2 is true as if H1 is true" in text
    assert "support for H2 rather than H1" in text
    assert "NOT validated" in printed


def test_missing_systems_narrow_the_headline(validated, case):
    upper = json.loads((validated.out / "metrics.json").read_text())["log10_elub"]["alone"]["weak"][1]
    text = case("--validation", validated.out, "--missing", -1, scores=(-1, 5.5))[0]
    assert f"Bayes factor {ratio(upper)} The value is reported" in text
    assert "Missing scores" in text
    assert "Outside the training range" in text
    assert (
        "Not evaluated No Bayes factor is given, since the case has no score"
        in case("--validation", validated.out, "--check", scores=("nan", "nan"))[0]
    )


def test_a_row_of_a_file_gives_the_value_that_apply_gives(validated, case, command, tmp_path):
    command("apply", validated.model, validated.train, "--validation", validated.out, "-o", tmp_path / "all.csv")
    expected = pd.read_csv(tmp_path / "all.csv").log10_bf_limited[1]
    for picking in (["--row", 2], ["--where", "enrol=p000", "--where", "probe=p002"]):
        text, printed = case(validated.train, "--validation", validated.out, *picking, scores=())
        assert f"log10 {expected:.2f}," in printed
        assert "line 3" in text


def test_the_users_verbal_scale_is_used_and_printed(case):
    text = case("--band", "much=50", "--band", "some=5")[0]
    assert "That is much support for H1 rather than H2" in text
    assert "(source: not stated), for the ratio or its reciprocal: some from 5; much from 50." in text
    assert "(source: our manual, part 4)" in case("--band", "much=50", "--scale-source", "our manual, part 4")[0]
    assert "ENFSI" in case()[0]
    assert "ENFSI" not in text


def test_check_adds_estimates_that_agree(case, monkeypatch):
    monkeypatch.setattr("bayesfuse.casework.case.CHECK_DRAWS", 4000)
    text, printed = case("--check", scores=(2, 0.5))
    assert printed.count("agrees within 4 standard errors") == 2
    assert "draws of the plain PyMC model" in text
    assert "R-hat" in text


@pytest.mark.parametrize(
    ("arguments", "scores", "message"),
    [
        ([], (1,), "No score is given for weak"),
        ([], (), "Give the case either"),
        (["--score", "iris=1"], (1, 1), "no system 'iris'"),
        (["--score", "weak=2"], (1, 1), "names 'weak' twice"),
        ([], (1, "0,8"), "takes a name and a number"),
        ([], (1, "inf"), "infinite"),
        ([], (1, -9999), "far outside the training range"),
        (["--band", "weak=0.5"], (1, 1), "1 or more"),
        (["--h1", "Two sources."], (1, 1), "two different propositions"),
    ],
)
def test_mistakes_in_a_case_are_named(case, arguments, scores, message):
    with pytest.raises(bf.InputError, match=message):
        case(*arguments, scores=scores)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "900 rows"), (["--row", 0], "from 1 to 900"), (["--where", "enrol=nobody"], "0 rows")],
)
def test_a_file_must_give_exactly_one_case(validated, case, arguments, message):
    with pytest.raises(bf.InputError, match=message):
        case(validated.train, *arguments, scores=())


@pytest.mark.parametrize(
    ("value", "text", "words"),
    [
        (1, "1", None),
        (1.99, "1.9", None),
        (20, "20", "moderate"),
        (999.9, "990", "moderately strong"),
        (1000, "1,000", "strong"),
        (1000 * (1 - 1e-15), "1,000", "strong"),
        (1 / 35.9, "1/35", "moderate"),
        (4.56e12, "4.5 × 10¹²", "extremely strong"),
    ],
)
def test_ratios_and_words_never_round_up(value, text, words):
    assert ratio(np.log10(value)) == text
    assert VerbalScale().words(np.log10(value)) == words
