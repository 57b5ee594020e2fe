"""What Fusion accepts and refuses."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bayesfuse as bf

Linear = partial(bf.Fusion, shape="linear")

PAIRS = [
    (1, 0),
    (1, -1),
    (1.0, 0.0),
    ("1", "-1"),
    (True, False),
    ("true", "false"),
    ("target", "nontarget"),
    ("genuine", "impostor"),
    ("client", "impostor"),
    ("same", "different"),
    ("H1", "H2"),
    ("Hp", "Hd"),
    ("yes", "no"),
    ("bonafide", "spoof"),
]


@pytest.mark.parametrize(
    "spell", [lambda labels: labels, np.char.upper, np.char.title], ids=["as is", "upper", "title"]
)
@pytest.mark.parametrize(("h1", "h2"), PAIRS)
def test_high_scores_favour_h1_for_every_pair(table, is_h1, h1, h2, spell, tmp_path):
    labels = np.where(is_h1, h1, h2)
    labels = spell(labels) if isinstance(h1, str) else labels
    model = Linear().fit(table.voice, labels)
    assert model.log10_bf([-2])[0] < -0.3 < 0.3 < model.log10_bf([3])[0]
    assert list(model.predict([3, -2])) == [labels[0], labels[-1]]
    assert model.predict_proba([3])[0, list(model.classes_).index(labels[0])] > 0.5


def test_letter_case_may_vary_within_the_labels(table, is_h1):
    labels = np.where(is_h1, np.tile(["Target", "TARGET "], 50), "nontarget")
    assert Linear().fit(table, labels).llr(table[:3]) == pytest.approx(Linear().fit(table, is_h1).llr(table[:3]))


@pytest.mark.parametrize(("h1", "h2"), [("KM", "KNM"), (1, 2), ("target", "other"), (0, -1)])
def test_an_unknown_pair_is_never_guessed(table, is_h1, h1, h2, tmp_path):
    model = Linear().fit(table.voice, np.where(is_h1, h1, h2))
    assert list(model.predict([3, -2])) == [h1, h2]
    for method in (model.llr, model.log10_bf, model.evidence, model.sample_augmented):
        with pytest.raises(bf.InputError, match="positive"):
            method([1.0])
    with pytest.raises(bf.InputError, match="positive"):
        model.save(tmp_path / "model.nc")
    assert Linear(positive=h1).fit(table.voice, np.where(is_h1, h1, h2)).llr([3])[0] > 0
    assert Linear(positive=h2).fit(table.voice, np.where(is_h1, h1, h2)).llr([3])[0] < 0


@pytest.mark.parametrize(
    ("scores", "labels", "cause"),
    [
        ([1, 2, 3], [1, 1, 1], "one class"),
        ([1, 2, 3], [0, 1, 2], "3 classes"),
        ([], [], "no rows"),
        ([1, 2, 3], [0, 1], "Unequal lengths"),
        ([1, np.inf, 3], [0, 1, 1], "infinite score .row 1"),
        ([1, 2, 3], [0, 1, np.nan], "label in row 2"),
        ([1, 2, 3], ["yes", None, "no"], "label in row 1"),
        ([1, "x", 3], [0, 1, 1], "must be numbers"),
        ([[1, 2], [3]], [0, 1], "must be numbers"),
        ([np.nan, 2, 3], [0, 1, 1], "No H2 training trial"),
    ],
)
def test_bad_training_data_names_the_cause(scores, labels, cause):
    with pytest.raises(bf.InputError, match=cause):
        Linear().fit(scores, labels)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"positive": "x"}, "neither of the labels"),
        ({"case_odds": "odd"}, "case odds"),
        ({"transform": "sqrt"}, "Unknown transform"),
        ({"transform": {"iris": "log"}}, "iris"),
        ({"transform": "log"}, "above 0"),
        ({"prior": 5}, "prior must be"),
        ({"prior": bf.Normal(sd=(1, 2))}, "2 values"),
        ({"random_state": -1}, "random_state"),
        ({"shape": "bent"}, "shape must be"),
        ({"missingness": "maybe"}, "'random' or 'evidence'"),
        ({"conditions": "site"}, "'site' needs one column"),
        ({"conditions": "face", "quality": "face"}, "named twice"),
        ({"kind_shares": {"spoof": 0.5}}, "no kinds"),
    ],
)
def test_bad_options_name_the_cause(table, is_h1, options, cause):
    with pytest.raises(bf.InputError, match=cause):
        Linear(**options).fit(table, is_h1)


def test_columns_are_matched_by_name(table, is_h1):
    model = Linear().fit(table, is_h1)
    expected = model.llr(table.to_numpy()[:2])
    assert model.llr(table.iloc[:2, ::-1].assign(id="a")) == pytest.approx(expected)
    assert model.llr(table.iloc[0, ::-1]) == pytest.approx(expected[:1])
    assert model.llr(dict(table.iloc[0, ::-1])) == pytest.approx(expected[:1])
    assert model.llr(list(table.iloc[0])) == pytest.approx(expected[:1])
    assert list(model.evidence(table[5:7]).index) == [5, 6]
    assert model.evidence(table[:0]).empty
    with pytest.raises(bf.InputError, match="'face'"):
        model.llr(table.rename(columns={"face": "iris"}))
    with pytest.raises(bf.InputError, match="expecting 3"):
        model.llr([[1, 2]])
    with pytest.raises(bf.InputError, match="infinite"):
        model.llr([[1, 2, np.inf]])


@pytest.mark.parametrize("kind", [dict, pa.table, lambda frame: frame.to_records(index=False)])
def test_other_named_tables_are_matched_by_name(table, is_h1, kind):
    found = Linear().fit(kind(table), is_h1).llr(kind(table.iloc[:2, ::-1]))
    assert found == pytest.approx(Linear().fit(table, is_h1).llr(table[:2]))


def test_numbered_columns_are_matched_by_their_numbers(table, is_h1):
    numbered = pd.DataFrame(table.to_numpy())
    model = Linear().fit(numbered, is_h1)
    assert model.llr(numbered.iloc[:2, ::-1]) == pytest.approx(model.llr(numbered[:2]))


def test_pandas_inputs_in_different_row_orders_are_refused(table, is_h1):
    with pytest.raises(bf.InputError, match="different orders"):
        Linear().fit(table, pd.Series(is_h1)[::-1])


def test_inputs_are_neither_changed_nor_kept(table, is_h1):
    scores = table.to_numpy(copy=True)
    scores[0, 0] = -1
    before = scores.copy()
    with pytest.warns(bf.FusionWarning):
        model = Linear(missing=-1, transform="asinh").fit(scores, is_h1)
    plain = Linear().fit(scores, is_h1)
    model.evidence(scores)
    assert np.array_equal(scores, before)
    scores[:] = 0
    assert plain.llr(before[:3]) == pytest.approx(Linear().fit(before, is_h1).llr(before[:3]))


def test_a_constant_system_gets_weight_zero(table, is_h1):
    with pytest.warns(bf.FusionWarning, match="'flat' is constant"):
        model = Linear().fit(table.assign(flat=0.1), is_h1)
    assert (model.weights().loc["flat"] == 0).all()
    assert model.llr(table[:3].assign(flat=50)) == pytest.approx(Linear().fit(table, is_h1).llr(table[:3]))
    with pytest.warns(bf.FusionWarning):
        assert Linear().fit(np.ones(100), is_h1).llr([1, 7]).tolist() == [0, 0]


def test_notes(table, is_h1):
    notes = Linear().fit(table, is_h1).evidence([[0, 0, 0], [0, 50, 0]]).note
    assert notes[0] == ""
    assert notes[1].endswith("rests on an assumed shape; outside the training range of face")
    assert "fewer than ten" in Linear().fit(table.voice[31:], is_h1[31:]).evidence([0]).note[0]
    assert Linear().fit(table.voice[30:], is_h1[30:]).evidence([0]).note[0] == ""
    assert "separated" in Linear().fit(table.voice + 8 * is_h1, is_h1).evidence([0]).note[0]
