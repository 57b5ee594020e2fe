"""Tables as laboratories save them: with gaps, limits of detection, text and untidy names."""

import shlex

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.validation import assess_case

FIT = "fit train.csv --measurements --source source -o model.nc"


def advice(run, line, reading=0):
    """The options at the end of one reading of the question that this command asks."""
    with pytest.raises(bf.InputError) as error:
        run(line)
    assert len(str(error.value)) < 600
    lines = str(error.value).splitlines()
    return (lines[1:] or lines)[reading].rpartition(": ")[2]


def test_a_case_that_lacks_a_feature_is_valued_by_a_model_of_the_others(model, training, pairs):
    first, second = pairs
    fewer = bf.Comparison().fit(training.drop(columns="x1"), "source")
    expected = fewer.log10_bf(first, second)
    with pytest.warns(bf.FusionWarning, match="lack 'x1'"):
        assert model.log10_bf(first.drop(columns="x1"), second) == pytest.approx(expected, abs=1e-3)
    with pytest.warns(bf.FusionWarning, match="lack 'x1'"):
        mixed = model.evidence(first, second.assign(x1=second.x1.mask(second.index % 2 == 0)))
    assert mixed.log10_bf[::2].to_numpy() == pytest.approx(expected[::2], abs=1e-3)
    assert mixed.log10_bf[1::2].to_numpy() == pytest.approx(model.log10_bf(first, second)[1::2], abs=1e-6)
    assert list(mixed.note.str.contains("lacks x1")) == [True, False] * 20
    with pytest.warns(bf.FusionWarning):
        case = assess_case(model.model_, model.cases(first[:1].drop(columns="x1"), second[:1]))
    assert case.log10_bf == pytest.approx(expected[0], abs=1e-3)
    assert case.interval == pytest.approx(
        assess_case(fewer.model_, fewer.cases(first[:1], second[:1])).interval, abs=0.01
    )


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
def test_gaps_in_other_forms(model, pairs, tmp_path):
    assert model.log10_bf([np.nan] * 3, [0, 0, 0]) == 0
    one_row_lacks = model.log10_bf([[[0.1, np.nan, 0], [0.3, 0.5, 0]]], [0, 0, 0])
    assert one_row_lacks == pytest.approx(model.log10_bf([0.2, 0.5, 0], [0, 0, 0]))
    with pytest.raises(bf.InputError, match=r"needs a column named 'x1'. Rename 'X_1'"):
        model.log10_bf(pairs[0].rename(columns={"x1": "X_1"}), pairs[1])
    model.save(tmp_path / "shared.nc", trials=False)
    shared = bf.load(tmp_path / "shared.nc")
    with pytest.raises(bf.InputError, match=r"lacks 'x1'.*needs the training measurements"):
        shared.log10_bf([0, np.nan, 0], [0, 0, 0])
    assert shared.log10_bf([0, -999, 0], [0, 0, 0]) == 0


def test_many_gaps_in_training_make_the_fit_ask(run, training):
    training.assign(x1=training.x1.mask(training.index % 3 == 0)).to_csv("train.csv", index=False)
    run(f"{FIT} {advice(run, FIT)}")
    assert bf.load("model.nc").population_.not_compared == ["x1"]


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
@pytest.mark.parametrize("written", ["<-1.5", "< -1.5", "<LOD", "<DL"])
def test_a_value_below_a_limit_is_read(run, training, pairs, written, capsys):
    stands_for = training.x0[training.x0 >= -1.5].min() if written[-1].isalpha() else -1.5
    tables = {"train": training, "q": pairs[0], "k": pairs[1]}
    plain, censored = (
        [table.assign(x0=table.x0.astype(type(cell)).mask(table.x0 < -1.5, cell)) for table in tables.values()]
        for cell in (float(stands_for), written)
    )
    expected = bf.Comparison().fit(plain[0], "source").log10_bf(*plain[1:])
    with pytest.warns(bf.FusionWarning, match="is read as"):
        assert bf.Comparison().fit(censored[0], "source").log10_bf(*censored[1:]) == pytest.approx(expected)
    for name, table in zip(tables, censored, strict=True):
        table.to_csv(f"{name}.csv", index=False)
    run(FIT)
    run("apply model.nc --questioned q.csv --known k.csv -o out.csv")
    assert pd.read_csv("out.csv").log10_bf.to_numpy() == pytest.approx(expected, abs=1e-6)
    assert "is read as" in capsys.readouterr().err


def test_text_is_never_dropped_unsaid(run, training, pairs, tmp_path):
    training.assign(remark=[f"run {row}" for row in training.index]).to_csv("train.csv", index=False)
    assert "'remark'" in bf.read_measurements("train.csv", "source").notes[0]
    training.assign(logo=training.source.str[-1].radd("L")).to_csv("train.csv", index=False)
    run(f"{FIT} {advice(run, FIT)}")
    pairs[0][:1].to_csv("q.csv", index=False)
    run("case model.nc --questioned q.csv --known q.csv --h1 A --h2 B -o case.html")
    assert "Not compared:</b> logo" in (tmp_path / "case.html").read_text()


@pytest.mark.parametrize(("reading", "count"), [(0, 200), (1, 201)])
def test_advice_on_a_wide_table_is_short_and_works(run, simulate, reading, count):
    simulate(sources=10, features=200).drop(columns="item").assign(year=np.arange(20) % 7).to_csv("train.csv")
    words = shlex.split(advice(run, FIT, reading))
    table = bf.read_measurements("train.csv", "source", **{words[0][2:].replace("-", "_"): words[1]})
    assert table.features.shape == (20, count)


def test_names_match_whatever_their_case_and_spaces_and_may_hold_the_source(model, training, pairs, tmp_path):
    untidy = training.source.mask(training.index % 2 == 0, training.source.str.upper() + " ")
    assert bf.Comparison().fit(training.assign(source=untidy), "source").llr(*pairs) == pytest.approx(model.llr(*pairs))
    training.assign(source=training.source + "_" + training.index.astype(str)).to_csv(tmp_path / "t.csv", index=False)
    table = bf.read_measurements(tmp_path / "t.csv", "source", up_to="_")
    assert bf.Comparison().fit(table).llr(*pairs) == pytest.approx(model.llr(*pairs), abs=1e-6)


def test_apply_never_merges_items_of_two_sources(run, model):
    model.save("model.nc")
    rows = {"source": list("AABB"), "piece": 1, "x0": [0.1, 0.2, 0.3, 0.4], "x1": 0.5, "x2": 0.5}
    pd.DataFrame(rows).to_csv("q.csv", index=False)
    run("apply model.nc --questioned q.csv --known q.csv --item piece -o out.csv")
    assert list(pd.read_csv("out.csv").questioned_measurements) == [2, 2]


def test_a_binary_file_is_called_so(run, tmp_path):
    np.random.default_rng(0).normal(size=300).astype("float32").tofile(tmp_path / "train.csv")
    with pytest.raises(bf.InputError, match="is binary"):
        run(FIT)
