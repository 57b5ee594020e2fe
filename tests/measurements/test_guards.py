"""The guards on items: unlike, outside, far, and rows that do not agree. None may change an honest answer."""

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.estimator.item_pairs import Comparer
from bayesfuse.validation import assess_case


@pytest.fixture(scope="module")
def tablets(simulate):
    """The first feature hardly varies within a source."""
    table = simulate(items=4, features=4).drop(columns="item")
    steady = table.groupby("source").x0.transform("mean") + np.random.default_rng(1).normal(0, 0.02, len(table))
    return bf.Comparison().fit(table.assign(x0=steady), "source")


@pytest.mark.parametrize("scorers", [None, "cosine", "robust_distance"])
def test_items_that_differ_in_one_feature_never_support_h1(tablets, scorers):
    items = tablets.population_.training.items
    model = bf.Comparison(scorers).fit(pd.DataFrame(items.values).add_prefix("x"), items.sources)
    found = model.evidence([0, 1.5, -1.5, 1.5], [[0.01, 1.5, -1.5, 1.5], [0.5, 1.5, -1.5, 1.5]])
    assert found.log10_bf[0] > 0.5
    assert "differ" not in found.note[0]
    assert found.log10_bf[1] <= 0
    assert "differ in x0 by more than items of one source can" in found.note[1]


@pytest.mark.parametrize("skewed", [False, True])
def test_true_pairs_are_seldom_held_back(simulate, skewed):
    train, test = (simulate(seed, count, items=3, features=30, item_sd=0.6) for seed, count in ((0, 40), (1, 300)))
    known, new = (
        np.exp(2 * each.filter(like="x")).round(1) if skewed else each.filter(like="x") for each in (train, test)
    )
    found = bf.Comparison().fit(known, train.source).cases(new[::3], new[1::3]).items
    assert found.held_back.mean() <= 0.03


@pytest.mark.parametrize("scorers", [None, "two_level", "two_level_ranks"])
def test_items_outside_the_population_are_flagged_and_never_support_h1(training, scorers):
    model = bf.Comparison(scorers, keep_outliers=True).fit(training, "source")
    for far in [7, 0, 0], [-40, 40, 0], [1e200, 0, 0]:
        with pytest.warns(bf.FusionWarning, match="outside the range of the training population"):
            found = model.evidence(far, [far, np.multiply(far, 1.5), [0, 0, 0]])
        assert found.note.str.contains("outside the population's range in x0").all()
        assert (found.log10_bf <= 0).all()
        assert found.log10_bf[2] < 0


def test_an_item_can_be_outside_in_its_features_taken_together(training):
    twins = training.assign(x3=training.x0 + np.random.default_rng(0).normal(0, 0.01, len(training)))
    wide = pd.concat([twins.assign(source=twins.source + str(k)).set_index("source") + k / 99 for k in range(10)])
    with pytest.warns(bf.FusionWarning):
        found = bf.Comparison().fit(wide, wide.index).evidence([2, 0, 0, -2], [2, 0, 0, -2])
    assert "taken together" in found.note[0]
    assert found.log10_bf[0] <= 0


def test_unlike_items_just_past_the_training_range_do_not_look_alike(simulate):
    table = simulate(features=1, item_sd=0.05)
    end = table.x0.max()
    found = bf.Comparison("two_level_ranks").fit(table, "source", "item").evidence([end + 0.01], [end + 0.8])
    assert "population" not in found.note[0]
    assert found.log10_bf[0] < 0


def test_a_failure_code_in_a_case_is_no_evidence(model, training):
    known = [[0.5, 1, 0], [-1.5, -1, 0]]
    with pytest.warns(bf.FusionWarning, match="far outside the training population"):
        found = model.evidence([0.5, 1, -999], known)
    without = bf.Comparison().fit(training.drop(columns="x2"), "source").log10_bf([0.5, 1], np.array(known)[:, :2])
    assert without[0] > 0 > without[1]
    assert list(found.log10_bf) == pytest.approx([0, without[1]], abs=1e-6)
    with pytest.raises(bf.InputError, match=r"far outside the population's range in x2 \(-999\).*missing="):
        assess_case(model.model_, model.cases([0.5, 1, -999], known[0]))


@pytest.mark.parametrize("rows", [[7], [6, 7], [7, 20, 41]])
def test_a_failure_code_in_training_is_asked_about(training, pairs, rows):
    coded = training.assign(x1=training.x1.mask(training.index.isin(rows), -999))
    with pytest.raises(bf.InputError, match=r"'x1' is -999 in row.*missing=-999"):
        bf.Comparison().fit(coded, "source")
    with pytest.warns(bf.FusionWarning, match=f"{len(rows)} of the 120 rows .* are left out"):
        declared = bf.Comparison(missing=-999).fit(coded, "source")
    assert np.array_equal(declared.llr(*pairs), bf.Comparison().fit(training.drop(rows), "source").llr(*pairs))
    assert bf.Comparison(keep_outliers=True).fit(coded, "source").population_.size[2] == 120


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ([[1.6, -1.5, 1.5], [-1.6, 1.5, -1.5]], "rows 0, 1,"),
        ([[0, 0.1, 0], [0.1, 0, 0], [-2, 1.5, 2]], "row 2,"),
        ([[1.5, 1.5, 1.5]] * 10 + [[-0.9, -0.9, -0.9]], "row 10,"),
        ([[1, 1, 1]] * 4 + [[-1, -1, -1]] * 4, "rows 0, 1, 2"),
    ],
    ids=["two others", "one stray", "an sd row", "two fragments"],
)
def test_rows_that_disagree_are_not_averaged(model, rows, named):
    with pytest.raises(bf.InputError, match=rf"questioned items: .*another source.*\({named}.*questioned_items="):
        model.log10_bf([np.array(rows)], [0, 0, 0])
    assert len(model.log10_bf(rows, [0, 0, 0], questioned_items=range(len(rows)))) == len(rows)


def test_rows_that_differ_in_one_feature_are_not_averaged_either(tablets):
    with pytest.raises(bf.InputError, match="another source"):
        tablets.log10_bf([[[-0.6, 1.5, -1.5, 1.5], [0.6, 1.5, -1.5, 1.5]]], [0, 1.5, -1.5, 1.5])


def test_they_can_be_averaged_on_request(training):
    model = bf.Comparison(keep_outliers=True).fit(training, "source")
    with pytest.warns(bf.FusionWarning, match="averaged all the same"):
        found = model.log10_bf([[[1.6, -1.5, 1.5], [-1.6, 1.5, -1.5]]], [0, 0, 0])
    assert found == pytest.approx(model.log10_bf([np.zeros((2, 3))], [0, 0, 0]))


@pytest.mark.parametrize("count", [2, 3, 10])
def test_honest_items_are_seldom_refused(model, simulate, count):
    table = simulate(2, sources=300, items=count)
    items = model.as_measurements(table, items="source").as_items()
    strays = Comparer(model.model_, model.population_).strays(items)
    assert table.source[strays].nunique() <= 0.02 * 300


def test_a_training_item_whose_rows_disagree_is_named(simulate):
    table = simulate(repeats=3, features=5, item_sd=0.2, repeat_sd=0.1)
    assert not bf.Comparison().fit(table, "source", "item").population_.notes
    table.loc[4, ["x0", "x1", "x2", "x3", "x4"]] += [2, -2, 2, -2, 2]
    with pytest.warns(bf.FusionWarning, match=r"another source .* \(row 4,"):
        bf.Comparison().fit(table, "source", "item")


def test_one_name_in_two_sources_is_two_items(model):
    table = pd.DataFrame({"source": ["A", "B"], "piece": 1, "x0": [0.1, -0.1], "x1": 0.0, "x2": 0.0})
    assert len(model.log10_bf(table, [0, 0, 0], questioned_items="piece")) == 2
