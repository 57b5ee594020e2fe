"""Only scores are fitted as scores."""

import numpy as np
import pytest

from bayesfuse import InputError, read_cases, read_trials

ROWS = np.arange(60)
SHUFFLED = np.random.default_rng(0).permutation(60)


def read(table, write, **options):
    return read_trials(write(table.to_csv(index=False)), **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Unnamed: 0", ROWS * 3),
        ("n", ROWS + 1),
        ("n", 60 - ROWS),
        ("n", SHUFFLED),
        ("n", np.r_[:20, :40]),
        ("n", ROWS.astype(float)),
        ("SubjectID", SHUFFLED // 4 * 17),
        ("speaker", SHUFFLED * 31),
        ("sim_id", ROWS + 1),
        ("ScoreID", SHUFFLED * 3),
        ("code", [f"{row * 7:04}" for row in SHUFFLED]),
        ("copy", (ROWS < 20) * 1),
        ("copy", np.where(ROWS < 20, 2, 7)),
        ("copy", np.where(ROWS < 20, 0.9, 0.1)),
        ("nearly_a_copy", (ROWS < 21) * 1),
        ("blank", np.nan),
    ],
)
def test_what_is_no_score_is_left_out_with_a_note(name, values, table, write):
    found = read(table.assign(**{name: values}), write)
    assert found.systems == ("face", "finger")
    assert any(f"{name!r} is not used as a score" in note for note in found.notes)


@pytest.mark.parametrize("values", [ROWS // 3 * 11, np.r_[SHUFFLED[:20] % 5, 5 + SHUFFLED[20:] % 9]])
def test_what_may_be_an_id_needs_a_choice(values, table, write):
    table = table.assign(who=values)
    with pytest.raises(InputError, match=r"(?s)'who'.*scores="):
        read(table, write)
    assert read(table, write, scores=["who", "FACE"]).systems == ("who", "face")


def test_whole_number_scores_are_fitted_and_mentioned(table, write):
    found = read(table, write)
    assert found.systems == ("face", "finger")
    assert any("Whole numbers" in note and "'finger'" in note for note in found.notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("speaker", SHUFFLED + 0.5),
        ("Duration (s)", SHUFFLED / 7),
        ("quality_score", SHUFFLED / 7),
        ("NFIQ2", SHUFFLED * 3),
        ("speech_s", SHUFFLED / 7),
        ("n_minutiae", SHUFFLED * 3),
        ("recorded", 1.7e9 + SHUFFLED * 61),
        ("clock", 1.7e9 + ROWS * 3.37),
        ("clock", np.r_[:20, :40] * 0.37),
    ],
)
def test_what_may_be_a_measure_or_follows_the_rows_is_asked_about(name, values, table, write, readings):
    path = write(table.assign(**{name: values}).to_csv(index=False))
    without, as_quality, as_score = readings(path)
    assert (without.systems, without.context) == (("face", "finger"), None)
    assert as_quality.systems == ("face", "finger")
    np.testing.assert_allclose(as_quality.trials.context[name], values)
    assert as_score.systems == ("face", "finger", name)


def test_beside_the_one_score_a_column_is_left_out_only_if_that_changes_nothing(table, write, readings):
    table = table.rename(columns={"face": "score"})
    assert [found.systems for found in readings(write(table.to_csv(index=False)))][::2] == [
        ("score",),
        ("score", "finger"),
    ]
    assert read(table.assign(finger=ROWS % 4 * 7), write).systems == ("score",)
    assert read(table.assign(finger=np.where(ROWS % 3, "9.5 M", "8 W")), write).systems == ("score",)


@pytest.mark.parametrize("names", [("score", "score2"), ("face_score", "voice_score"), ("s1", "s_norm")])
def test_ordinary_headings_raise_no_question(names, table, write):
    assert read(table.rename(columns=dict(zip(("face", "finger"), names, strict=True))), write).systems == names


@pytest.mark.parametrize("index", [False, True])
def test_the_numbers_that_pandas_puts_over_unnamed_columns_are_no_trial(index, table, write, readings):
    unnamed = table.assign(label=(ROWS < 20) * 1)[["face", "label"]].set_axis([0, 1], axis=1)
    found = readings(write(unnamed.to_csv(index=index)))[0]
    np.testing.assert_array_equal(found.matrix[:, 0], table["face"])
    np.testing.assert_array_equal(found.is_h1, ROWS < 20)


def test_a_ranked_list_is_read(table, write):
    assert read(table.drop(columns="finger").sort_values("face"), write).systems == ("face",)


@pytest.mark.parametrize("answers", [("0", "1"), ("No", "Yes"), ("FALSE", "TRUE"), ("non-match", "match")])
def test_a_yes_or_no_system_can_be_named(answers, table, write):
    found = read(table.assign(examiner=np.take(answers, ROWS < 25)), write, scores=["examiner"])
    np.testing.assert_array_equal(found.matrix[:, 0], ROWS < 25)


def test_conditions_and_quality_may_come_from_a_key(table, write):
    table = table.assign(room=ROWS % 3, seconds=SHUFFLED / 2)
    scores = write(table[["enrol", "probe", "face"]][::-1].to_csv(index=False))
    key = write(table.drop(columns=["face", "finger"]).to_csv(index=False), "key.csv")
    given = {"key": key, "conditions": "Room", "quality": "seconds"}
    for found in (read_trials(scores, **given).trials, read_cases(scores, systems=["face"], **given).cases):
        assert list(found.context["Room"]) == list(map(str, ROWS % 3))
        assert list(found.context["seconds"]) == list(SHUFFLED / 2)
