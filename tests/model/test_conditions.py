"""Conditions and quality change what a score is worth, and are never evidence."""

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf

SHAPES = pytest.mark.parametrize("shape", ["curved", "linear"])
CASES = pd.DataFrame({"score": [0.5, 1.5, 3.2, 3.8], "site": ["a", "a", "b", "b"]})
TRUE_LLR = [-1, 1, -0.3, 0.3]


def fit(table, **options):
    return bf.Fusion(conditions="site", **options).fit(table.drop(columns="label"), table.label)


@SHAPES
@pytest.mark.parametrize(("first", "second"), [((3000, 3000), (3000, 3000)), ((9000, 1500), (1500, 9000))])
def test_each_condition_gets_its_true_ratio_whatever_its_class_ratio(gaussians, shape, first, second):
    model = fit(gaussians(0, ("a", *first, 0, 2), ("b", *second, 3, 1)), shape=shape)
    assert model.llr(CASES) == pytest.approx(TRUE_LLR, abs=0.15)
    assert model.log10_bf(CASES.assign(score=np.nan)).tolist() == [0, 0, 0, 0]


@SHAPES
def test_a_quality_measure_is_no_evidence(read, shape):
    table = read("quality_train")
    model = bf.Fusion(shape=shape, quality="duration").fit(table[["score", "duration"]], table.label)
    values = model.log10_bf(read("quality_cases"))
    assert values[:2] == pytest.approx([0, 0], abs=0.1)
    assert values[2:].tolist() == [0, 0]
    assert "duration is outside" in model.evidence({"score": 1, "duration": 1e6}).note[0]


@SHAPES
def test_a_quality_measure_sets_the_slope_though_the_class_ratio_follows_it(shape):
    rng = np.random.default_rng(0)
    gap = rng.uniform(0.5, 3, 20_000)
    label = rng.random(len(gap)) < gap / 4
    model = bf.Fusion(shape=shape, quality=["gap"]).fit({"score": rng.normal(gap * label), "gap": gap}, label)
    cases = pd.DataFrame({"score": [0, 1, 0.5, 2], "gap": [0.8, 0.8, 2.6, 2.6]})
    assert model.llr(cases) == pytest.approx(cases.gap * (cases.score - cases.gap / 2), abs=0.25)


def test_a_small_condition_borrows_from_the_others_but_keeps_its_own_bound(gaussians):
    table = gaussians(1, *((site, 300, 300, 0, 4) for site in "abcd"), ("e", 3, 3, 0, 4))
    cases, own = pd.DataFrame({"score": [3.0, 7, 7], "site": ["e", "e", "a"]}), table[table.site == "e"]
    values = fit(table).log10_bf(cases)
    assert values[0] > bf.Fusion().fit(own.score, own.label).log10_bf([3])[0] + 0.2
    assert values[1] <= np.log10(40) < 3 < values[2]


def test_a_useless_condition_costs_under_two_per_cent(gaussians):
    test, costs = gaussians(99, *((site, 2000, 2000, 0, 2) for site in "abcd")), []
    for seed in range(4):
        table = gaussians(seed, *((site, 20, 20, 0, 2) for site in "abcd"))
        models = fit(table, keep_outliers=True), bf.Fusion(keep_outliers=True).fit(table[["score"]], table.label)
        costs.append([bf.metrics.cllr(test.label, model.llr(test)) for model in models])
    with_it, without = np.mean(costs, axis=0)
    assert with_it < 1.02 * without


@pytest.fixture(scope="module")
def two_conditions(gaussians):
    """One combination has H2 trials only."""
    table = gaussians(2, ("a", 80, 80, 0, 2), ("b", 80, 80, 3, 1))
    table["hand"] = np.where((table.site == "a") & (table.label == 1), 1, np.arange(len(table)) % 2 + 1)
    with pytest.warns(bf.FusionWarning, match="one class only"):
        return bf.Fusion(shape="linear", conditions=["site", "hand"]).fit(table[["hand", "score", "site"]], table.label)


def test_a_combination_with_one_class_teaches_nothing(two_conditions):
    with pytest.warns(bf.FusionWarning, match="lack a class"):
        found = two_conditions.evidence({"score": [3, 3], "site": ["a", "a"], "hand": [2.0, "1"]})
    assert found.log10_bf[0] == 0 < 1 < found.log10_bf[1]
    assert "lacks a class" in found.note[0]


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ({"score": 1, "site": "c", "hand": 1}, "'site' is 'c'.*known categories are 'a', 'b'"),
        ({"score": 1, "site": None, "hand": 1}, "'site' has no value in row 0"),
        ({"score": 1, "site": "a"}, "'hand' needs one column"),
        ([1.0], "must be a table"),
    ],
)
def test_a_case_must_have_a_known_category(two_conditions, cases, cause):
    with pytest.raises(bf.InputError, match=cause):
        two_conditions.llr(cases)


def test_a_category_with_one_class_points_to_kinds(gaussians, command):
    gaussians(0, ("live", 20, 20, 0, 2), ("spoof", 0, 20, 0, 2)).to_csv("train.csv", index=False)
    status, _, said = command("fit train.csv --conditions site -o model.nc")
    assert status == 2
    assert "no H1 trial where it is 'spoof'" in said
    assert "--kinds" in said


def test_commands_and_saved_models_give_the_values_of_python(gaussians, command):
    table = gaussians(3, ("a", 60, 90, 0, 2), ("b", 70, 50, 3, 1)).round(4).assign(length=lambda t: t.index % 7 + 0.5)
    cases = CASES.assign(length=[1, 2, 3, 6.5])
    table.to_csv("train.csv", index=False)
    cases.to_csv("cases.csv", index=False)
    assert command("fit train.csv --conditions site --quality length -o model.nc")[0] == 0
    assert command("apply model.nc cases.csv -o out.csv")[0] == 0
    model, loaded = fit(table, quality="length"), bf.load("model.nc")
    assert pd.read_csv("out.csv").llr.to_numpy() == pytest.approx(model.llr(cases), rel=1e-12)
    assert loaded.evidence(cases).equals(model.evidence(cases))
    assert loaded.model_.fingerprint() == model.model_.fingerprint()


@pytest.mark.parametrize(
    ("folder", "options", "most"),
    [
        ("handwriting", {"conditions": ["length"]}, 0.41),
        ("handwriting", {"quality": ["min_graphs"]}, 0.42),
        ("sre08", {"conditions": ["channel", "language"]}, 0.195),
    ],
)
@SHAPES
def test_real_scores(shared_data, shape, folder, options, most):
    train, test = (pd.read_csv(shared_data / folder / f"{name}.csv.gz") for name in ("train", "test"))
    model = bf.Fusion(shape=shape, **options).fit(train[["score", *next(iter(options.values()))]], train.label)
    assert bf.metrics.cllr(test.label, model.llr(test)) <= most
