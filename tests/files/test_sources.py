"""Sources are found where a file shows them, and a repeated trial counts once."""

import numpy as np
import pandas as pd
import pytest

from bayesfuse import Fusion, InputError, read_trials
from bayesfuse.model import Model
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec

ROWS = np.arange(60)
SHUFFLED = np.random.default_rng(0).permutation(60)


@pytest.fixture
def read(write):
    return lambda table, **options: read_trials(write(table.to_csv(index=False)), **options)


def with_people(table, enrol="{}", probe="{}"):
    first = SHUFFLED % 9
    second = np.where(ROWS < 20, first, (first + 1 + ROWS % 5) % 9)
    table = table.assign(
        enrol=[enrol.format(person, row) for row, person in enumerate(first)],
        probe=[probe.format(person, row) for row, person in enumerate(second)],
    )
    return table, np.column_stack([first, second])


@pytest.mark.parametrize(
    ("enrol", "probe"),
    [
        ("s{}", "s{}"),
        ("{}.0", "{}"),
        ("{}", "{}"),
        ("id{}/a/{}.wav", "id{}/b/{}.wav"),
        ("id{}", "id{}-{}"),
        ("data/id{}/{}.jpg", "data/id{}/0{}.jpg"),
    ],
)
def test_ids_that_are_equal_exactly_in_h1_are_the_sources(enrol, probe, table, read):
    table, people = with_people(table, enrol, probe)
    found = read(table.rename(columns={"enrol": "left", "probe": "right"}))
    assert found.systems == ("face", "finger")
    np.testing.assert_array_equal(found.trials.sources, people)
    assert any("Sources are" in note for note in found.notes)


def test_python_fits_what_was_read(table, read):
    found = read(with_people(table)[0])
    fitted = Fusion(shape="linear").fit(found.scores, found.is_h1, sources=found.sources)
    assert fitted.model_.checksums == Model.of(found.trials, Spec(Line())).checksums


def test_options_override_the_sources_found(table, read):
    table, people = with_people(table)
    assert read(table, independent=True).trials.sources is None
    np.testing.assert_array_equal(read(table, sources="probe").trials.sources, people[:, [1, 1]])


def test_repeated_ids_that_show_no_sources_are_mentioned(table, read):
    found = read(table)
    assert found.sources is None
    assert any("taken as independent" in note for note in found.notes)


@pytest.mark.parametrize("headings", [("enrol", "probe"), ("writer_a", "writer_b"), ("links", "rechts")])
@pytest.mark.parametrize(("row", "typo"), [(3, "77"), (3, ""), (45, None)])
def test_a_row_that_contradicts_the_sources_is_shown(headings, row, typo, table, write, readings):
    table, _ = with_people(table)
    table.loc[row, "probe"] = table.loc[row, "enrol"] if typo is None else typo
    path = write(table.rename(columns=dict(zip(("enrol", "probe"), headings, strict=True))).to_csv(index=False))
    with pytest.raises(InputError, match=f"contradict the label in 1 trial: .*line {row + 2}"):
        read_trials(path)
    kept, dropped = readings(path)
    assert (tuple(kept.sources), dropped.sources) == (headings, None)
    assert kept.systems == dropped.systems == ("face", "finger")


@pytest.mark.parametrize("spellings", [("s{}", "S{}"), ("10{}", "010{}")])
def test_ids_that_are_spelled_otherwise_on_each_side_are_shown(spellings, table, read):
    with pytest.raises(InputError, match="contradict the label in 20 trials"):
        read(with_people(table, *spellings)[0])


@pytest.mark.parametrize("word", ["attack", "attack/print", "-", "Unknown", "", "NA"])
def test_a_placeholder_is_no_source(word, table, read):
    table, people = with_people(table)
    table.loc[30:, "probe"], people[30:, 1] = word, people[30:, 0]
    np.testing.assert_array_equal(read(table).trials.sources, people)


def test_an_unknown_word_in_many_h2_trials_is_asked_about(table, write, readings):
    table, people = with_people(table)
    table.loc[20:, "probe"] = "replay"
    placeholder, person = readings(write(table.to_csv(index=False)))
    np.testing.assert_array_equal(placeholder.trials.sources, people[:, [0, 0]])
    assert set(person.sources["probe"][20:]) == {"replay"}


@pytest.mark.parametrize(
    "columns",
    [
        {"a": "-", "b": np.where(ROWS < 20, "-", np.take(["AC1", "AC2", "AC3"], ROWS % 3))},
        {"a": "clean", "b": np.where(ROWS < 20, "clean", np.take(["mp3", "ogg", "gsm"], ROWS % 3))},
        {"gender1": np.take(["m", "f"], ROWS % 2), "gender2": np.take(["m", "f"], (ROWS + (ROWS >= 20)) % 2)},
    ],
)
def test_conditions_are_no_sources(columns, table, read):
    assert read(table.assign(**columns)).sources is None


@pytest.mark.parametrize(
    "columns",
    [
        {"mic_enrol": np.take(["A", "B"], ROWS % 2), "mic_test": np.take(["A", "B"], (ROWS + (ROWS >= 20)) % 2)},
        {"a": "studio_1", "b": np.where(ROWS < 20, "studio_2", "phone_2")},
    ],
)
def test_what_may_be_a_condition_is_asked_about(columns, table, write, readings):
    taken, left = readings(write(table.assign(**columns).to_csv(index=False)))
    assert (list(taken.sources), left.sources) == (list(columns), None)


def test_a_specific_source_and_its_samples(table, read):
    table = table.assign(enrol="S", probe=np.where(ROWS < 20, "S", table["probe"]), take=ROWS % 4)
    found = read(table, samples="take")
    assert found.systems == ("face", "finger")
    assert found.trials.specific_source
    assert len(np.unique(found.trials.sources[:20])) == 4


@pytest.mark.parametrize("ids", [{}, {"enrol": "e", "probe": "p", "trial": ROWS + 1}])
def test_a_repeated_trial_counts_once(ids, table, read):
    table = table.assign(**ids)
    found = read(pd.concat([table] * 3))
    np.testing.assert_array_equal(found.matrix, table[["face", "finger"]])
    np.testing.assert_array_equal(found.is_h1, ROWS < 20)
    assert any("120 repeated rows counted once" in note for note in found.notes)


def test_copies_that_conflict_are_asked_about(table, write, readings):
    copies = pd.concat([table] * 3, ignore_index=True)
    copies.loc[70, "face"] = 0.5
    path = write(copies.to_csv(index=False))
    with pytest.raises(InputError, match=r"conflicting duplicates of 1 trial.*lines 12, 72"):
        read_trials(path)
    assert [(len(found), found.sources is None) for found in readings(path)] == [(180, True), (180, False)]


def test_sources_that_meet_again_with_other_scores_are_other_trials(table, read):
    table, _ = with_people(table)
    assert len(read(pd.concat([table, table[:5]]))) == 65
