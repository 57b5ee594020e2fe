"""Validations and case reports of models with conditions, quality, kinds, missing scores or a specific source."""

import json
import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.validation import assess_case, read_validation

validate = partial(bf.validate, shape="linear", folds=2, resamples=100)
WORDS = ["--h1", "One source.", "--h2", "Two sources."]


@pytest.fixture(scope="module")
def rooms(tmp_path_factory, command):
    """The default shape, with a score that is strong in a quiet room and weak in a loud one, and two kinds of H2."""
    folder, rng, count = tmp_path_factory.mktemp("rooms"), np.random.default_rng(0), 900
    table = pd.DataFrame({"label": np.resize(["target", "nontarget", "spoof"], count)})
    table["room"] = np.where(np.arange(count) < 600, "quiet", "loud")
    distance = table.label.map({"target": 0, "nontarget": 4, "spoof": 2}) * np.where(table.room == "quiet", 1, 0.4)
    table["score"] = rng.normal(-distance)
    table.to_csv(folder / "train.csv", index=False)
    options = [folder / "train.csv", "--negative", "nontarget,spoof", "--conditions", "room"]
    command("fit", *options, "-o", folder / "model.nc")
    command("validate", *options, "-o", folder, "--folds", 2, "--resamples", 100, "--population", "Simulated callers.")

    def case(*arguments, model="model.nc"):
        command("case", folder / model, *WORDS, "--validation", folder, "-o", folder / "case.html", *arguments)
        body = (folder / "case.html").read_text(encoding="utf-8").partition("</head>")[2]
        return " ".join(re.sub("<[^>]*>", " ", body).split())

    model = bf.load(folder / "model.nc").model_
    heldout, record = pd.read_csv(folder / "heldout.csv"), read_validation(folder, model)
    return SimpleNamespace(folder=folder, heldout=heldout, model=model, record=record, case=case)


def kind_bounds(rows, kind):
    rows = rows[rows.label.isin(["target", kind])]
    return np.array(bf.metrics.elub(rows.label == "target", rows[f"log10_bf_against_{kind}"] * np.log(10)))


def test_the_models_own_groups_are_judged_unasked(rooms):
    saved = json.loads((rooms.folder / "metrics.json").read_text())
    assert [each["value"] for each in saved["conditions"]] == ["loud", "quiet", "nontarget", "spoof"]
    assert (saved["verdict"]["passed"], len(saved["calibration"])) == (True, 6)
    expected = bf.metrics.min_a_dcf(rooms.heldout.label, rooms.heldout.llr)
    assert saved["metrics"]["min_a_dcf"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize(("room", "spoof"), [("quiet", 0.5), ("loud", 0.5), ("quiet", 0.01)])
def test_bounds_are_the_conditions_own_mixed_by_the_shares(rooms, room, spoof):
    rows, model = rooms.heldout[rooms.heldout.room == room], rooms.model.valuing_with({"spoof": spoof})
    own = {kind: kind_bounds(rows, kind).clip(*kind_bounds(rooms.heldout, kind)) for kind in ("nontarget", "spoof")}
    expected = -np.log10((1 - spoof) / 10 ** own["nontarget"] + spoof / 10 ** own["spoof"])
    record = read_validation(rooms.folder, model)
    assert record.limit([-99, 99], {"score": [0, 0], "room": [room] * 2}) == pytest.approx(expected)
    with pytest.raises(bf.InputError, match="give the cases"):
        record.limit([1])


def test_a_cases_error_rates_are_its_conditions_own(rooms):
    case = assess_case(rooms.model, {"score": 0.2, "room": "loud"}, rooms.record)
    rows = rooms.heldout[rooms.heldout.room == "loud"]
    expected = (rows.log10_bf >= np.floor(1000 * case.log10_bf_reported) / 1000).groupby(rows.label).sum()
    assert case.rates == (
        ("H1", expected.target, 100),
        *((kind, expected[kind], 100) for kind in ("nontarget", "spoof")),
    )


def test_the_page_gives_the_conditions_and_each_kind_at_the_cases_shares(rooms):
    text = rooms.case(
        "--score", "score=-1", "--condition", "room=quiet", "--kind-share", "spoof=0.1", "--examiner", "E1"
    )
    assert "Population Simulated callers. Case information not stated Conditions room = quiet Examiner E1" in text
    assert "nontarget 90.0%; spoof 10.0%." in text
    assert "the validation used other shares" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--score", "score=0"], "needs the case's room"),
        (["--score", "score=0", "--condition", "room=cave"], "known categories are 'loud', 'quiet'"),
        (["--score", "score=0", "--condition", "room=loud", "--quality", "snr=3"], "no quality 'snr'"),
        (["--score", "score=-9999", "--condition", "room=loud"], "far outside the training range"),
    ],
)
def test_a_case_that_the_model_cannot_speak_for_is_refused(rooms, arguments, message):
    with pytest.raises(bf.InputError, match=message):
        rooms.case(*arguments)


def test_a_model_without_trials_gives_the_same_headline_and_refuses_a_check(rooms):
    bf.load(rooms.folder / "model.nc").save(rooms.folder / "shared.nc", trials=False)
    given = ["--score", "score=99", "--condition", "room=quiet", "--keep-outliers", "--annex"]
    whole, shared = rooms.case(*given), rooms.case(*given, model="shared.nc")
    assert whole.partition("Annex")[0] == shared.partition("Annex")[0]
    assert "saved without its trials" in shared
    assert "Scores: score 99." in shared
    with pytest.raises(bf.InputError, match="training trials"):
        rooms.case(*given, "--check", model="shared.nc")


def test_quality_is_judged_by_quartile_and_reaches_a_test_set():
    rng, is_h1 = np.random.default_rng(0), np.arange(800) % 2
    table = pd.DataFrame({"snr": np.tile(np.arange(400) // 100 + 1.0, 2)})
    table["score"] = rng.normal(is_h1 * table.snr)
    held_out = table[400:], is_h1[400:]
    validation = validate(table[:400], is_h1[:400], test=held_out, folds=None, quality=["snr"])
    cllr = validation.by_condition.value.xs("cllr", level="metric")["snr"]
    assert list(cllr.index) == [f"{snr} to {snr}" for snr in (1, 2, 3, 4)]
    assert cllr.is_monotonic_decreasing
    assert validation.passed


def test_a_missing_score_that_is_evidence_keeps_its_value(tmp_path):
    is_h1 = np.arange(600) % 2
    scores = np.random.default_rng(0).normal(2.5 * is_h1)
    with pytest.warns(bf.FusionWarning, match="missing"):
        validation = validate(np.where(scores > 0.8, scores, np.nan), is_h1, missingness="evidence")
    bf.reports.write_validation(validation, tmp_path)
    case = assess_case(validation.model, [np.nan], read_validation(tmp_path, validation.model))
    rates = [np.mean(scores[is_h1 == side] <= 0.8) for side in (1, 0)]
    assert case.log10_bf_reported == pytest.approx(np.log10(rates[0] / rates[1]), abs=0.1)
    assert validation.passed


@pytest.fixture
def suspect():
    """Pairs of the suspect's 12 recordings, and each of those against 40 other people."""
    own = [("S", "S", f"r{a}", f"r{b}") for a, b in zip(*np.triu_indices(12, 1), strict=True)]
    others = [("S", f"p{person}", f"r{a}", "") for a in range(12) for person in range(40)]
    table = pd.DataFrame(own + others, columns=["enrol", "probe", "first", "second"])
    table["label"] = table.probe == "S"
    return table.assign(score=np.random.default_rng(0).normal(3 * table.label))


def test_no_sample_of_a_specific_source_is_on_both_sides_of_a_fold(suspect):
    sources, samples = suspect[["enrol", "probe"]], suspect[["first", "second"]]
    validation = validate(suspect.score, suspect.label, sources, samples=samples, scheme="grouped", folds=4)
    folds, items = validation.folds, suspect[["probe", "first", "second"]].replace({"S": None, "": None})
    for fold in range(len(folds)):
        rows = np.flatnonzero(folds.of_trial == fold)
        held, learnt = (set(items.iloc[some].stack().dropna()) for some in (rows, folds.training_rows(rows[0])))
        assert not held & learnt
    assert "each was held out whole" in validation.cautions[0]
    assert "S" not in validation.worst.recurring
    unnamed = validate(suspect.score, suspect.label, sources, scheme="grouped")
    assert "taken to rest on a new, independent sample" in unnamed.cautions[0]


def test_a_test_set_may_share_the_specific_source_but_not_its_samples(suspect):
    test = suspect.assign(probe=suspect.probe.str.replace("p", "q"), score=suspect.score + 0.01)
    held_out = {"test": (test.score, test.label, test[["enrol", "probe"]]), "folds": None}
    run = partial(validate, suspect.score, suspect.label, suspect[["enrol", "probe"]], **held_out)
    assert run().passed
    with pytest.raises(bf.InputError, match="12 samples, such as 'r0'"):
        run(samples=suspect[["first", "second"]], test_samples=test[["first", "second"]])
