"""Files are joined on ids, and systems are matched by name."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayesfuse import InputError, read_cases, read_trials

KEY = "a x target\na y nontarget\nb y target\n"
SCORES = "b y 3.5\na x 1.5\na y 2.5\n"
IDS = st.sampled_from(["007", "7", "NA", "nan", "=1+1", "'=1", "a", "A", "é", "x/y.wav"])


@settings(
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(trials=st.lists(st.tuples(IDS, IDS), min_size=4, max_size=15, unique=True), seed=st.integers(0, 1000))
def test_a_join_is_a_look_up_in_any_order(trials, seed, write):
    random = np.random.default_rng(seed)
    truth = {trial: random.normal(size=2) for trial in trials}
    for trial in trials[2:]:
        truth[trial][random.random(2) < 0.3] = np.nan
    paths = []
    for system in (0, 1):
        rows = [
            f"{enrol} {test} {scores[system]}\n"
            for (enrol, test), scores in truth.items()
            if scores[system] == scores[system]
        ]
        paths.append(write("".join(random.permutation([*rows, rows[0], "not listed 0.5\n"])), f"{system}.txt"))
    order = random.permutation(len(trials))
    key = "".join(f"{' '.join(trials[at])} {'target' if at % 2 else 'nontarget'}\n" for at in order)
    # Random ids may agree with the labels by chance, and then the reader would ask about them.
    found = read_trials(*paths, key=write(key, "key"), positive="target", independent=True)
    assert list(zip(found.frame["enrol"], found.frame["test"], strict=True)) == [trials[at] for at in order]
    np.testing.assert_array_equal(found.matrix, [truth[trials[at]] for at in order])
    np.testing.assert_array_equal(found.is_h1, order % 2)


@pytest.mark.parametrize(
    ("scores", "key", "message"),
    [
        (SCORES + "a x 1.25\n", KEY, r"conflicting duplicates of 1 trial, such as 'a x' .*lines 2, 4"),
        (SCORES, KEY + "a y target\n", r"conflicting duplicates of 1 trial, such as 'a y'"),
        (SCORES.upper(), KEY, r"leaves no trials: none of the 3 .*'B Y'.* the 3 .*'a x'"),
        ("1.5\n2.5\n3.5\n", KEY, "never joined on position"),
        (",score\n0,1.5\n1,2.5\n2,3.5\n", ",label\n0,1\n1,0\n2,1\n", "never joined on position"),
        ("a x 1.5 nontarget\nb y 3.5 target\n", KEY, "conflicting labels for 1 trial in 'label', such as 'a x'"),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(scores, key, message, write):
    with pytest.raises(InputError, match=message):
        read_trials(write(scores), key=write(key, "key"))


def test_without_a_key_every_trial_of_any_table_is_kept(write):
    first = write("trial,label,room,face\n1,1,A,0.5\n2,0,B,0.25\n", "first.csv")
    second = write("Trial,Label,voice\n3,0,7.5\n1,1,9.5\n", "second.csv")
    found = read_trials(first, second)
    assert found.systems == ("face", "voice")
    np.testing.assert_array_equal(found.matrix, [[0.5, 9.5], [0.25, np.nan], [np.nan, 7.5]])
    assert list(found.is_h1) == [True, False, False]
    assert list(found.column("ROOM")) == ["A", "B", ""]


def test_a_detector_of_the_tested_side_serves_every_trial_of_it(write):
    found = read_trials(write(SCORES, "asv.txt"), write("y 0.25\nx 0.75\n", "cm.txt"), key=write(KEY, "key"))
    assert found.matrix.tolist() == [[1.5, 0.75], [2.5, 0.25], [3.5, 0.25]]


def test_systems_take_their_names_from_their_files(write):
    key = write(KEY, "key")
    assert read_trials(write(SCORES, "test.txt"), write(SCORES, "b.txt.gz"), key=key).systems == ("test", "b")
    paths = write(SCORES, "plda/scores"), write(SCORES, "cosine/scores")
    assert read_trials(*paths, key=key).systems == ("plda", "cosine")
    assert read_trials(*paths, key=key, system={"new": str(paths[1])}).systems == ("plda", "new")


def test_cases_are_matched_by_name_or_by_option(write):
    a, b = write(SCORES, "a.txt"), write(SCORES.replace(".5", ".25"), "b.txt")
    assert read_cases(b, a, systems=["a", "b"]).matrix[0].tolist() == [3.5, 3.25]
    with pytest.raises(InputError, match=r"system={'old': 'FILE'}"):
        read_cases(a, b, systems=["a", "old"])
    assert read_cases(a, b, systems=["old", "a"], system={"old": "b.txt"}).matrix[0].tolist() == [3.25, 3.5]
    assert np.isnan(read_cases(a, systems=["a", "old"], system={"old": "none"}).matrix[:, 1]).all()


def test_a_lone_system_takes_a_file_that_names_no_other(write):
    assert "taken as those of the system 'dev'" in read_cases(write(SCORES), systems=["dev"]).notes[0]
    with pytest.raises(InputError, match="No column or file is named 'face'"):
        read_cases(write("id,voice\nx,0.5\n"), systems=["face"])


def test_cases_follow_the_trial_list_with_its_repeats(write):
    found = read_cases(write(SCORES), key=write("a y\nc z\nb y\na y\n", "trials"))
    np.testing.assert_array_equal(found.matrix[:, 0], [2.5, np.nan, 3.5, 2.5])


@pytest.mark.parametrize("ids", [("gun1", "gun2"), ("links", "rechts")])
def test_tables_are_joined_on_whole_numbers(ids, table, write):
    rows = np.arange(60)
    table = table.assign(enrol=500 + rows % 20 * 3, probe=500 + (rows + rows // 20) % 20 * 3, part=["v", "t"] * 30)
    table = table.rename(columns=dict(zip(("enrol", "probe"), ids, strict=True)))
    first = write(table.drop(columns="finger").to_csv(index=False), "first.csv")
    second = write(table.drop(columns="face").sample(frac=1, random_state=0).to_csv(index=False), "second.csv")
    found = read_trials(first, second)
    np.testing.assert_array_equal(found.matrix, table[["face", "finger"]])
    assert tuple(found.sources) == ids


def test_a_list_of_mates_is_asked_about(write, readings):
    [found] = readings(write(SCORES), key=write("a x\nb y\nc z\n", "mates"))
    assert found.is_h1.tolist() == [True, True, False]
    assert any("Left out 1 pair" in note for note in found.notes)


def test_ids_are_found_wherever_a_key_without_a_header_has_them(write):
    found = read_trials(write("y 0.25\nx 0.75\n"), key=write("x eval bonafide\ny eval spoof\n", "key"))
    assert (found.matrix.tolist(), found.is_h1.tolist()) == ([[0.75], [0.25]], [True, False])


def test_json_lines(write):
    answers = write('{"id": "b", "value": [0.25]}\n\n{"id": 7, "value": 0.5}\n{"id": "c", "value": null}\n', "a.jsonl")
    truth = [("7", "true", "1, 1"), ("b", "false", "1, 2"), ("c", "true", "2, 2")]
    key = write("".join('{{"id": "{}", "same": {}, "authors": [{}]}}\n'.format(*row) for row in truth), "key")
    found = read_trials(answers, key=key)
    np.testing.assert_array_equal(found.matrix[:, 0], [0.5, 0.25, np.nan])
    assert (found.is_h1.tolist(), list(found.sources)) == ([True, False, True], ["authors.1", "authors.2"])
