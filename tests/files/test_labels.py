"""Every column that could be the label competes, and no direction is guessed."""

import numpy as np
import pandas as pd
import pytest

from bayesfuse import InputError, read_trials

ROWS = np.arange(60)
IS_H1 = ROWS % 3 == 0
SCORE = np.random.default_rng(1).normal(1.5 * IS_H1).round(3)
ACCEPTED = SCORE > 0.75
PEOPLE = {"subject_a": ROWS % 7, "subject_b": (ROWS + ROWS % 3) % 7}
KIND = np.take(["target", "nontarget", "spoof"], ROWS % 3)


@pytest.fixture
def save(write):
    return lambda **columns: write(pd.DataFrame({"face": SCORE, **columns}).to_csv(index=False))


@pytest.mark.parametrize(
    "pair",
    ["genuine imposter", "Match Non-Match", "match no_match", "mated non-mated", "Y N", "same diff", "tgt imp", "1 -1"],
)
def test_known_labels(pair, save):
    np.testing.assert_array_equal(read_trials(save(truth=np.where(IS_H1, *pair.split()))).is_h1, IS_H1)


@pytest.mark.parametrize("heading", ["label", "Ground truth", "y_true", "isMatch", "same_speaker", "mated", "decision"])
def test_a_heading_that_is_neutral_or_means_h1(heading, save):
    found = read_trials(save(**{heading: IS_H1 * 1}))
    np.testing.assert_array_equal(found.is_h1, IS_H1)
    assert f"Labels are in {heading!r}: 20 H1 trials (1), 40 H2 (0)." in found.notes


@pytest.mark.parametrize(
    "heading", ["mismatch", "is_impostor", "non_mated", "fake", "excluded", "verschieden", "spoof_label"]
)
def test_any_other_heading_gives_no_direction(heading, save, readings):
    first, second = readings(save(**{heading: ~IS_H1 * 1}))
    np.testing.assert_array_equal([first.is_h1, second.is_h1], [IS_H1, ~IS_H1])


@pytest.mark.parametrize(
    "rivals",
    [
        {"decision": ACCEPTED, "actual": IS_H1},
        {"predicted": np.where(ACCEPTED, "same", "different"), "label": IS_H1},
        {"match": ACCEPTED, "wahrheit": IS_H1},
        {"match": ACCEPTED ^ (ROWS == 5), "wahrheit": IS_H1},
        {
            "same": ROWS % 2,
            "enrol": [f"s{row % 7}" for row in ROWS],
            "probe": [f"s{(row + row % 3) % 7}" for row in ROWS],
        },
        {"label": ACCEPTED, "truth": IS_H1},
        {"target": ACCEPTED, "reference": IS_H1 * 1},
        {"label": ACCEPTED, "gold": IS_H1},
        {"is_match": IS_H1 ^ (ROWS % 7 == 0), "answer": IS_H1},
        {"examiner": np.where(IS_H1 ^ (ROWS % 7 == 0), "match", "non-match"), "reality": np.where(IS_H1, "KM", "KNM")},
        {"decision": ACCEPTED, **PEOPLE},
        {"decision": IS_H1 ^ (ROWS == 5), **PEOPLE},
        {"glasses": ROWS % 2, "enrol": PEOPLE["subject_a"], "probe": PEOPLE["subject_b"]},
        {"cm-label": np.where(KIND == "spoof", "spoof", "bonafide"), "asv-label": KIND},
    ],
)
def test_rivals_that_disagree_are_asked_about(rivals, save, readings):
    found = readings(save(**rivals), scores="face")
    assert len({table.label for table in found}) == 2
    assert any(np.array_equal(table.is_h1, IS_H1) for table in found)


@pytest.mark.parametrize(
    "columns",
    [
        {"glasses": ROWS % 2 == 0, **PEOPLE},
        {"gender_match": np.where(ROWS % 2, "Y", "N"), "targettype": np.where(IS_H1, "target", "nontarget")},
        {"session": np.where(ROWS % 2, "same", "different"), "mated": IS_H1},
        {"mismatch": ~IS_H1, "label": IS_H1},
        {"glasses": ROWS % 2, "is_match": IS_H1},
        {"V2": IS_H1 * 1},
        {"kind": KIND, "label": IS_H1 * 1},
        {"other_system": ACCEPTED * 1, "label": IS_H1 * 1},
    ],
)
def test_one_reasonable_reading_is_taken(columns, save):
    found = read_trials(save(**columns))
    np.testing.assert_array_equal(found.is_h1, IS_H1)
    assert found.systems == ("face",)


def test_what_may_be_no_truth_is_not_taken_unasked(save, readings):
    assert [table.label for table in readings(save(prediction=np.where(ACCEPTED, "same", "different")))] == [
        "prediction"
    ]
    [found] = readings(save(file1=PEOPLE["subject_a"], file2=PEOPLE["subject_b"]))
    np.testing.assert_array_equal(found.is_h1, IS_H1)


def test_labels_that_are_the_opposite_of_the_ids_are_asked_about(save, readings):
    found = readings(save(label=~IS_H1 * 1, links=PEOPLE["subject_a"], rechts=PEOPLE["subject_b"]), scores="face")
    np.testing.assert_array_equal([table.is_h1 for table in found], [IS_H1, ~IS_H1])


def test_a_threshold_of_the_score_is_pointed_out(write):
    found = read_trials(write("".join(f"c{row}.wav {SCORE[row]} {ACCEPTED[row] * 1}\n" for row in ROWS)))
    assert any("'column3' is a threshold of the score 'column2'" in note for note in found.notes)


def test_three_labels_are_asked_about_and_imply_kinds(save, readings):
    both, speakers, spoofs = readings(save(kind=KIND))
    assert [table.trials.counts for table in (both, speakers, spoofs)] == [(20, 40), (20, 20), (20, 20)]
    assert list(both.trials.kinds[~IS_H1]) == list(KIND[~IS_H1])
    assert speakers.kinds is None
    np.testing.assert_array_equal(spoofs.matrix[:, 0], SCORE[KIND != "nontarget"])


def test_named_labels_point_to_their_column(save):
    path = save(label=ACCEPTED, relation=np.take(["self", "sibling", "stranger"], ROWS % 3))
    for given in ({"positive": "self"}, {}):
        found = read_trials(path, negative=["sibling", "stranger"], **given)
        np.testing.assert_array_equal(found.is_h1, IS_H1)
    with pytest.raises(InputError, match="has the label 'cousin'"):
        read_trials(path, label="relation", positive="self", negative="cousin")


def test_an_attack_in_bobs_csv_is_no_h1_trial(save, readings):
    people = {"probe_subject_id": ROWS % 7, "bio_ref_subject_id": (ROWS + (KIND == "nontarget")) % 7}
    found = readings(save(**people, probe_attack_type=np.where(KIND == "spoof", "print", "")))[0]
    np.testing.assert_array_equal(found.is_h1, IS_H1)
    assert list(found.sources) == list(people)
