"""Scores far outside the training range: honest extremes, and those that may be failure codes or in other units."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf

QUIET = pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")


def simulate(systems, sign=1, rows=400, seed=0):
    is_h1 = np.arange(rows) % 2 == 0
    return sign * (np.random.default_rng(seed).normal(size=(rows, systems)) + 2 * is_h1[:, None]), is_h1


def weakest(values):
    """Of each column of readings."""
    agreed = (values > 0).all(axis=0) | (values < 0).all(axis=0)
    return np.where(agreed, np.sign(values[0]) * np.abs(values).min(axis=0), 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sign", [1, -1], ids=["similarity", "distance"])
def test_an_extreme_on_the_side_of_h2_is_valued_at_the_end_of_the_curve(sign):
    scores, is_h1 = simulate(2, sign)
    model, end = bf.Fusion().fit(scores, is_h1), sign * (sign * scores[:, 0]).min()
    found = model.evidence([[-500.5 * sign, sign], [-np.inf * sign, sign], [end, sign]])
    assert found.log10_bf.tolist() == pytest.approx([found.log10_bf[2]] * 3)
    assert found.log10_bf[0] < -1
    assert found.note.str.contains("on the side of H2").tolist() == [True, True, False]
    case = bf.validation.assess_case(model.model_, [-500.5 * sign, sign])
    assert (case.log10_bf, case.outside) == (pytest.approx(found.log10_bf[0]), ("score1",))


@QUIET
@pytest.mark.parametrize("far", [(-500, 1.5), (500, 0.5), (500.5, -1.5), (500, -500), (-500, -500), (500, 500)])
def test_any_other_far_score_gets_the_weakest_of_its_readings(far):
    scores, is_h1 = simulate(3)
    model, kept = (bf.Fusion(keep_outliers=keep).fit(scores, is_h1) for keep in (False, True))
    others = np.linspace(-2, 4, 13)
    choices = ([score, np.nan] if abs(score) > 100 else [score] for score in far)
    readings = np.array([kept.llr([[*reading, other] for other in others]) for reading in product(*choices)])
    assert model.llr([[*far, other] for other in others]) == pytest.approx(weakest(readings))


def test_the_note_and_the_warning_name_the_options_and_a_case_report_is_refused():
    model = bf.Fusion().fit(*simulate(2))
    with pytest.warns(bf.FusionWarning, match=r"1 case has .* -500 for 'score1'.*missing=.*keep_outliers=True"):
        (note,) = model.evidence([-500, -1.0]).note
    assert "missing= or keep_outliers=True" in note
    with pytest.raises(bf.InputError, match="cannot speak for it"):
        bf.validation.assess_case(model.model_, [-500, -1.0])


@QUIET
def test_each_kind_of_h2_gets_the_weaker_reading():
    scores, is_h1 = simulate(2)
    model = bf.Fusion().fit(scores, is_h1, kinds=np.resize(["a", "a", "b", "b"], len(is_h1)))
    found = model.evidence([500, 1.5]).filter(like="log10_bf_against")
    readings = model.set_params(keep_outliers=True).evidence([[500, 1.5], [np.nan, 1.5]])[found.columns]
    assert found.to_numpy()[0] == pytest.approx(weakest(readings.to_numpy()))


def test_a_lone_code_in_training_is_named_and_does_not_make_its_like_near(read, command):
    table = read("lone_code")
    with pytest.warns(bf.FusionWarning, match="9999 in an H2 trial"):
        model = bf.Fusion().fit(table[["score"]], table.label)
    with pytest.warns(bf.FusionWarning, match="3 cases have a score far outside"):
        assert model.log10_bf(read("lone_code_cases")).tolist() == [0, 0, 0]
    assert "9999 in an H2 trial" in command("fit @lone_code.csv --no-trials -o model.nc")[2]
    assert command("apply model.nc @lone_code_cases.csv -o out.csv")[0] == 0
    found = pd.read_csv("out.csv")
    assert (found.log10_bf == 0).all()
    assert found.note.str.contains("--keep-outliers").all()


@QUIET
@pytest.mark.parametrize(
    ("label", "score", "read_as"),
    [(False, 9999, "max"), (True, -9999, "min"), (True, 9999, None), (False, -9999, None), (False, -9999.5, "min")],
)
def test_a_lone_far_training_score_is_read_in_the_weaker_way(label, score, read_as):
    scores, is_h1 = simulate(1)
    cases, end = np.linspace(-3, 5, 9), getattr(scores, read_as)() if read_as else np.nan
    found, expected = (bf.Fusion().fit(np.append(scores, x), np.append(is_h1, label)).llr(cases) for x in (score, end))
    assert found == pytest.approx(expected)


@QUIET
def test_no_number_of_lone_scores_up_to_four_widens_the_range():
    scores, is_h1 = simulate(1)
    for codes in ([np.inf], [999, 9999], [99, 999, 9999, 1e30]):
        spoilt = np.append(scores, codes), np.append(is_h1, [False] * len(codes))
        assert bf.Fusion().fit(*spoilt).llr([50]).tolist() == [0]
    line = bf.Fusion(shape="linear").fit(np.append(scores, 40), np.append(is_h1, True))
    assert "far outside" in line.evidence([41.5]).note[0]


@pytest.mark.parametrize("saved", ["--trials", "--no-trials"])
def test_the_range_is_that_of_the_cases_own_condition(command, saved):
    assert command(f"fit @own_range.csv --conditions channel {saved} -o model.nc")[0] == 0
    assert command("apply model.nc @own_range_cases.csv -o out.csv")[0] == 0
    beyond, far = pd.read_csv("out.csv").itertuples()
    assert "outside the training range of score" in beyond.note
    assert (far.log10_bf, "far outside" in far.note) == (0, True)
    case = "case model.nc --h1 a --h2 b -o case.html --score score={} --condition channel={}"
    assert command(case.format(2, "a"))[0] == 0
    assert "beyond all training scores of its condition" in Path("case.html").read_text("utf-8")
    assert command(case.format(4, "a"))[0] == 2
    assert "training range" not in command(case.format(4, "b"))[2]


def test_a_curve_ends_with_the_scores_of_its_own_condition(read):
    table = read("own_range")
    model = bf.Fusion(conditions="channel").fit(table[["score", "channel"]], table.label)
    last = table.score[table.channel == "a"].max()
    found = model.evidence({"score": [last, 1.6, 2.0], "channel": ["a"] * 3})
    assert found.log10_bf.tolist() == pytest.approx([found.log10_bf[0]] * 3)
    assert found.log10_bf[2] < (2.0 - 0.15) / 0.3 / np.log(10)  # the truth: means 0 and 0.3, sd 0.3
    assert found.log10_lr_plugin.is_monotonic_increasing
    assert found.log10_lr_plugin.is_unique
    sampled = bf.bf1(*model.sample_augmented({"score": [2.0], "channel": ["a"]}, draws=4000))
    assert sampled.log10 == pytest.approx(found.log10_bf[2], abs=0.05)


def test_a_failure_value_of_another_condition_is_not_the_end_of_a_curve():
    rng, is_h1 = np.random.default_rng(0), np.arange(1600) % 2 == 0
    table = pd.DataFrame({"distance": rng.normal(5 - 2.0 * is_h1, 0.7), "channel": np.repeat(["a", "b"], 800)})
    table.loc[:199, "distance"] = 0
    model = bf.Fusion(conditions="channel", keep_outliers=True).fit(table, is_h1)
    failure, close, last = model.log10_bf({"distance": [0, 0.5, table.distance[800:].min()], "channel": ["b"] * 3})
    assert failure == pytest.approx(0, abs=0.3)
    assert close == pytest.approx(last)
    assert close > 1


@QUIET
def test_a_system_with_few_scores_in_a_condition_keeps_the_overall_range():
    rng, is_h1 = np.random.default_rng(0), np.arange(400) % 2 == 0
    table = pd.DataFrame(rng.normal(2.0 * is_h1[:, None], size=(400, 2)), columns=["x", "y"])
    table["channel"] = np.repeat(["a", "b"], 200)
    table.loc[4:199, "y"] = np.nan
    table.loc[:3, "y"] = [3.0, 1.2, 2.5, 1.4]
    model = bf.Fusion(conditions="channel").fit(table, is_h1)
    low, last = model.log10_bf({"x": [1.0, 1.0], "y": [-1.5, 1.2], "channel": ["a", "a"]})
    assert low < last - 0.2


@QUIET
def test_a_lone_score_does_not_widen_its_own_condition(read):
    table = read("own_range")
    table.loc[0, "score"] = 7.5  # in channel a, and ordinary in channel b
    model = bf.Fusion(conditions="channel").fit(table[["score", "channel"]], table.label)
    assert model.llr({"score": [7.4], "channel": ["a"]}).tolist() == [0]


@QUIET
def test_real_distances(shared_data):
    ten, pairs = (pd.read_csv(shared_data / "glass" / f"{name}.csv") for name in ("ten_windows", "pairs"))
    near, far = bf.Fusion().fit(ten[["maha"]], ten.label, ten[["item1", "item2"]]).log10_bf([160, 200.4])
    assert far == pytest.approx(near)
    assert far < -1.5
    model = bf.Fusion().fit(pairs[["mahalanobis", "manhattan"]], pairs.label, pairs[["item1", "item2"]])
    assert (model.log10_bf([[1500, 0.15], [1500.5, 0.15]]) <= 0).all()
