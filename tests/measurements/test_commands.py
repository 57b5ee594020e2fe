"""Measurements through the commands and the validation, which must agree with Python."""

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf

MEASURED = "--measurements --source source"


def test_from_a_table_to_a_case_report(run, model, training, pairs, tmp_path):
    training.to_csv("train.csv")
    pairs[0][:3].assign(exhibit="A").to_csv("q.csv", index=False)
    pairs[1][:3].to_csv("k.csv", index=False)
    run(f"fit train.csv {MEASURED} -o model.nc")
    run(f"validate train.csv {MEASURED} --folds 3 --resamples 100 -o v")
    items = "model.nc --questioned q.csv --known k.csv --validation v"
    run(f"apply {items} -o out.csv")
    found = pd.read_csv("out.csv")
    assert found.log10_bf.to_numpy() == pytest.approx(model.log10_bf(pairs[0][:3], pairs[1][:3]), abs=1e-6)
    assert list(found["questioned.exhibit"]) == ["A"] * 3
    rows = [side[:1] + step for side in pairs for step in (0, 0.1, 0.3)]
    questioned, known = pd.concat(rows[:3]), pd.concat(rows[3:])
    questioned.to_csv("q.csv", index=False)
    known.to_csv("k.csv", index=False)
    run(f"case {items} --h1 Same --h2 Different -o case.html")
    sheet, report = (tmp_path / "case.html").read_text(), (tmp_path / "v/report.html").read_text()
    assert f"<td>{questioned.x0.mean():.2f}</td>".replace("-", "−") in sheet
    assert "score-based" in sheet
    assert "score-based" in report
    heldout = pd.read_csv("v/heldout.csv")
    assert list(training.source[heldout.row_2 - 1]) == list(heldout.source_2)
    assert {f"log10_bf_{name}_alone" for name in model.SCORERS} < set(heldout)
    (pairs[0][:1] * 0 + [6.5, 0, 0]).to_csv("far.csv", index=False)
    run("case model.nc --questioned far.csv --known far.csv --validation v --h1 Same --h2 Different -o case.html")
    assert "Both items lie outside" in (sheet := (tmp_path / "case.html").read_text())
    assert '"finding">Not evaluated<' in sheet


def test_a_test_file_and_a_model_without_its_measurements(run, model, training, simulate):
    test = simulate(1, sources=20).drop(columns="item")
    training.to_csv("train.csv", index=False)
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    run(f"validate train.csv {MEASURED} --test test.csv --resamples 100 -o v")
    run(f"fit train.csv {MEASURED} --no-trials -o model.nc")
    run("apply model.nc --questioned test.csv --known test.csv --all-pairs --validation v -o out.csv")
    heldout, found = pd.read_csv("v/heldout.csv"), pd.read_csv("out.csv").log10_bf.to_numpy().reshape(40, 40)
    assert found[heldout.row_1 - 1, heldout.row_2 - 1] == pytest.approx(heldout.log10_bf.to_numpy(), abs=1e-6)


class Watchful:
    """It refuses to score an item that it has learnt from, and records what it learnt from when it scored each."""

    learnt_without: list  # shared by all copies

    def fit(self, items, sources):
        self.seen = {*items[:, 0]}

    def score_pairs(self, first, second):
        assert self.seen.isdisjoint(first[:, 0])
        self.learnt_without.append(len(self.seen))
        return np.linalg.norm(first - second, axis=1)


def test_a_held_out_pair_owes_nothing_to_its_sources(training):
    """The scorers of a fold's training pairs must not see its held-out sources either."""
    Watchful.learnt_without = sizes = []
    model = bf.Comparison(Watchful()).fit(training, "source")
    sizes.clear()
    bf.validate(model, folds=3, resamples=100)
    assert max(sizes) == len(training) * 2 // 3


def test_a_validation_foretells_the_cllr_of_new_sources(simulate):
    train, test = (simulate(seed, 60, features=40, item_sd=1.2) for seed in (0, 1))
    model = bf.Comparison("two_level").fit(train, "source", "item")
    crossed = bf.validate(model, folds=6, resamples=100).metrics.loc["cllr"]
    tested = bf.validate(model, test=(test, "source", "item"), resamples=100)
    assert crossed.lower < tested.metrics.value["cllr"] < crossed.upper
    with pytest.raises(bf.InputError, match="60 of the test set's 60 sources"):
        bf.validate(model, test=(train, "source"))
    with pytest.raises(bf.InputError, match="very measurements"):
        bf.validate(model, test=(train, train.source + "renamed"))


@pytest.mark.parametrize("numbered", [False, True])
def test_plain_fit_tells_of_measurements_and_its_advice_works(run, training, numbered):
    table = training.rename(columns={"source": "Item"})
    if numbered:
        table = table.assign(id=table.index + 1, Item=table.index // 2 + 1, Piece=table.index % 2 + 1)
    table.to_csv("train.csv", index=False)
    with pytest.raises(bf.InputError, match="looks like measurements") as error:
        run("fit train.csv -o model.nc")
    [advice] = str(error.value).splitlines()[1:]
    run(f"fit train.csv -o model.nc {advice.rpartition(': ')[2]}")
    assert bf.load("model.nc").population_.features == ("x0", "x1", "x2")


def test_a_column_that_may_name_items_is_asked_about(run, simulate):
    table = simulate(sources=20, repeats=2, repeat_sd=0.1)
    table.to_csv("train.csv", index=False)
    with pytest.raises(bf.InputError, match=r"--item item\n.*--item none"):
        run(f"fit train.csv {MEASURED} -o model.nc")
    for item, h1_pairs in (("none", 120), ("item", 20)):
        run(f"fit train.csv {MEASURED} --item {item} -o model.nc")
        assert bf.load("model.nc").model_.trials.counts[0] == h1_pairs
    run("apply model.nc --questioned train.csv --known train.csv -o out.csv")
    assert list(pd.read_csv("out.csv").known_measurements) == [2] * 40
    run("apply model.nc --questioned train.csv --known train.csv --item source --all-pairs --format kaldi -o out.txt")
    assert pd.read_csv("out.txt", sep=" ", header=None).iloc[1, :2].tolist() == ["s0-0", "s0-1"]
    with pytest.raises(bf.InputError, match="differ in 'source'"):
        run("case model.nc --questioned train.csv --known train.csv --h1 A --h2 B -o case.html")


@pytest.mark.parametrize(
    ("column", "why"),
    [
        ({"year": np.arange(120) % 7 + 2000}, "named like an id or a condition"),
        ({"nominal": np.arange(120) // 2 % 4 + 0.5}, "never differs within a source"),
        ({"t": np.arange(120) ** 1.5}, "follows the order of the rows"),
    ],
)
def test_a_doubtful_feature_is_asked_about(training, tmp_path, column, why):
    training.assign(**column).to_csv(path := tmp_path / "train.csv", index=False)
    with pytest.raises(bf.InputError, match=why):
        bf.read_measurements(path, "source")
    assert bf.read_measurements(path, "source", features=["x0", *column]).features.shape == (120, 2)


def test_features_may_be_headed_by_numbers(run, model, training, pairs):
    wavelengths = {"x0": "400.5", "x1": "402", "x2": "404"}
    for name, table in {"train": training, "q": pairs[0], "k": pairs[1]}.items():
        table.rename(columns=wavelengths).to_csv(f"{name}.csv", index=False)
    run(f"fit train.csv {MEASURED} -o model.nc")
    run("apply model.nc --questioned q.csv --known k.csv -o out.csv")
    assert pd.read_csv("out.csv").log10_bf.to_numpy() == pytest.approx(model.log10_bf(*pairs), abs=1e-6)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit train.csv --measurements -o m.nc", "both --measurements and --source"),
        (f"fit train.csv {MEASURED} --label source -o m.nc", "--label is for tables of scores"),
        (f"validate train.csv {MEASURED} --not-by source -o v", "--not-by is for tables of scores"),
        (f"fit train.csv train.csv {MEASURED} -o m.nc", "join them side by side"),
        (f"fit train.csv {MEASURED} --transform log -o m.nc", "takes no --transform"),
        (f"fit train.csv {MEASURED} --scorers plda -o m.nc", "Choose scorers from"),
        ("apply model.nc train.csv", "--questioned FILE and --known FILE"),
        ("apply model.nc --questioned train.csv --known train.csv -o train.csv", "would overwrite"),
    ],
)
def test_options_that_do_not_go_together(run, model, training, line, message):
    training.to_csv("train.csv", index=False)
    model.save("model.nc")
    with pytest.raises(bf.InputError, match=message):
        run(line)


def test_scorers_are_chosen_by_name(run, training):
    training.to_csv("train.csv", index=False)
    run(f"fit train.csv {MEASURED} --scorers mahalanobis,two_level_ranks -o model.nc")
    assert bf.load("model.nc").model_.systems == ("mahalanobis", "two_level_ranks")
