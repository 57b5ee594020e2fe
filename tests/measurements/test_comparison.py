"""`Comparison` as a user meets it: what must not change a value, unusual items, own scorers and bad input."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, cosine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

import bayesfuse as bf


def test_swapping_the_items_changes_nothing(model, pairs):
    first, second = pairs
    repeated = [first[:1].to_numpy() + np.array([[0], [0.1], [-0.2]])] * 40
    for questioned in (first, repeated):
        one, other = model.evidence(questioned, second), model.evidence(second, questioned)
        pd.testing.assert_frame_equal(one, other, atol=1e-9)


def test_units_order_and_names_change_nothing(model, training, pairs):
    def converted(table):
        return table.assign(x0=table.x0 * 1e-200, x1=273.15 - table.x1 * 1e7, x2=table.x2 * 1e200).iloc[:, ::-1]

    shuffled = converted(training).sample(frac=1, random_state=0).assign(source=lambda table: table.source.str[::-1])
    found = bf.Comparison().fit(shuffled, "source").log10_bf(*map(converted, pairs))
    assert found == pytest.approx(model.log10_bf(*pairs), abs=1e-4)


def test_every_form_of_case_gives_the_same_value(model, pairs):
    first, second = pairs
    each = model.log10_bf(first, second, all_pairs=True).reshape(40, 40)
    assert model.log10_bf(first.to_numpy(), second) == pytest.approx(each.diagonal())
    assert model.log10_bf(first.iloc[3], second) == pytest.approx(each[3])
    assert model.log10_bf(first, second.iloc[5].to_dict()) == pytest.approx(each[:, 5])
    by_ids = model.log10_bf(first[:4], second[:2], questioned_items=["b", "a", "b", "b"])
    assert by_ids == pytest.approx(model.log10_bf([first.iloc[[0, 2, 3]], first[1:2]], second[:2]))


def test_more_measurements_make_a_difference_count_for_more_up_to_a_point(model, training):
    items = [(np.zeros((1, n, 3)), np.full((1, n, 3), 0.4)) for n in (1, 5, 50)]
    found = [model.evidence(*pair).iloc[0] for pair in items]
    distances = [bf.Comparison("mahalanobis").fit(training, "source").cases(*pair).scores for pair in items[:2]]
    assert distances[1] == pytest.approx(distances[0] * np.sqrt(5))
    assert found[0].log10_bf > 0 > found[1].log10_bf == found[2].log10_bf
    assert "count as 5" in found[2].note


def test_a_constant_feature_is_left_out_with_a_note(model, training, pairs):
    with pytest.warns(bf.FusionWarning, match="constant in the training data is left out: 'zinc'"):
        found = bf.Comparison().fit(training.assign(zinc=0.1), "source")
    assert np.array_equal(found.log10_bf(*pairs), model.log10_bf(*pairs))
    assert np.array_equal(found.log10_bf(*(side.assign(z=9.0).to_numpy() for side in pairs)), model.log10_bf(*pairs))


def test_copied_rows_count_once_but_coarse_ones_may_agree(model, training, pairs, simulate):
    with pytest.warns(bf.FusionWarning, match="taken for copies"):
        doubled = bf.Comparison().fit(pd.concat([training, training]), "source")
    assert doubled.log10_bf(*pairs) == pytest.approx(model.log10_bf(*pairs), abs=1e-6)
    coarse = simulate(items=3, features=2).drop(columns="item").round()
    assert coarse.duplicated().sum() > 30
    assert bf.Comparison().fit(coarse, "source").model_.trials.counts[0] == 180


def test_sources_with_one_item_serve_for_h2(simulate):
    trials = bf.Comparison().fit(simulate(items=[2] * 10 + [1] * 50), "source", "item").model_.trials
    assert trials.counts == (10, 70 * 69 // 2 - 10)


def test_ordinary_items_are_seldom_flagged(simulate):
    model = bf.Comparison().fit(simulate(features=30, item_sd=1), "source", "item")
    new = simulate(1, sources=1000, items=1, features=30, item_sd=1).filter(like="x").to_numpy()
    assert model.population_.scorers.outside(model.population_.guards, new).mean() < 0.02


def lopsided(first, second):
    return np.abs(first - second).max(axis=1) + first[:, 0]


class Centred:
    def fit(self, items, sources):
        self.seen = {*items[:, 0]}

    def score_pairs(self, first, second):
        assert self.seen.isdisjoint(first[:, 0])
        return np.linalg.norm(first - second, axis=1)


@pytest.mark.parametrize("scorer", [Centred(), LinearDiscriminantAnalysis(), LogisticRegression()])
def test_an_own_scorer_can_replace_the_built_in_ones(model, training, simulate, scorer, tmp_path):
    before = dict(vars(scorer))
    own, new = bf.Comparison(scorer).fit(training, "source"), simulate(1).filter(like="x").to_numpy()
    same = np.eye(60, dtype=bool).ravel()
    found, usual = (bf.metrics.cllr(same, each.llr(new[::2], new[1::2], all_pairs=True)) for each in (own, model))
    assert found < 1.3 * usual < 0.5
    assert vars(scorer) == before
    with pytest.raises(bf.InputError, match="cannot be saved"):
        own.save(tmp_path / "model.nc")


def test_a_function_can_join_them_and_is_made_symmetric(training, pairs):
    first, second = (side.to_numpy() for side in pairs)
    model = bf.Comparison([*bf.Comparison.SCORERS, lopsided]).fit(training, "source")
    expected = (lopsided(first, second) + lopsided(second, first)) / 2
    assert model.evidence(first, second).lopsided.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.mask(table == table.x1[7], np.inf), {}, "'x1' is infinite in row 7"),
        (lambda table: table.assign(x1=table.x1[:60]), {}, "gaps in 60 of the 120 rows.*leave out 'x1'"),
        (lambda table: table, {"transform": "asinh"}, "takes no transform"),
        (lambda table: table[::2], {}, "No source has two items"),
        (lambda table: table[:8], {}, "too few sources: 4"),
        (lambda table: table.assign(source=table.source.mask(table.index == 3)), {}, "source is missing in row 3"),
        (lambda table: table.assign(colour="red"), {}, "'colour' does not hold numbers"),
        (lambda table: table.assign(id=table.index), {}, "'id' numbers the rows"),
        (lambda table: table.assign(piece=table.index % 2), {}, "'piece' numbers the rows"),
        (lambda table: table.assign(code=table.index // 2 * 7), {}, "'code' numbers the sources"),
        (lambda table: table[["source"]].assign(x=1.0), {}, "Every feature is constant"),
        (lambda table: table, {"conditions": "x0"}, "takes no conditions"),
        (lambda table: table, {"scorers": "plda"}, "Choose scorers from"),
        (lambda table: table, {"scorers": cosine}, r"shape \(pairs, features\)"),
    ],
)
def test_bad_training_gets_a_clear_error(training, change, options, message):
    with pytest.raises(bf.InputError, match=message):
        bf.Comparison(**options).fit(change(training), "source")


def test_bad_cases_get_a_clear_error(model, pairs):
    first, second = pairs
    for questioned, message in (
        (first[:3], "3 questioned and 40 known"),
        (first.rename(columns={"x2": "y"}), "questioned items: The model needs a column named 'x2'"),
        (first.to_numpy()[:, :2], "fitted to 3 features"),
        (first.assign(x0=np.inf), "'x0' is infinite"),
        (first[:0], "no measurements"),
    ):
        with pytest.raises(bf.InputError, match=message):
            model.log10_bf(questioned, second)


@pytest.mark.parametrize("trials", [True, False])
def test_a_saved_model_gives_the_same_values(model, training, pairs, tmp_path, trials):
    model.save(path := tmp_path / "model.nc", trials=trials)
    loaded = bf.load(path)
    pd.testing.assert_frame_equal(loaded.evidence(*pairs), model.evidence(*pairs))
    assert loaded.model_.fingerprint() == model.model_.fingerprint()
    assert (training.x0.to_numpy()[:1].tobytes() in path.read_bytes()) == trials


@pytest.mark.parametrize("features", [3, 60])
def test_a_shared_model_holds_no_source_of_its_own(simulate, tmp_path, features):
    table = simulate(sources=12, features=features, item_sd=0.05)
    model = bf.Comparison().fit(table, "source", "item")
    model.save(tmp_path / "shared.nc", trials=False)
    shared = bf.load(tmp_path / "shared.nc")
    values = table.filter(like="x").to_numpy()
    assert shared.llr(values[::2], values[1::2]) == pytest.approx(model.llr(values[::2], values[1::2]))
    built_in = shared.population_.scorers.built_in
    own = built_in.standardised(values)
    assert not np.isclose(built_in.ranks.knots[:, None], own, rtol=0, atol=1e-9).any()
    # Each point of the cohort is a mean of at least three sources, each of which has two items.
    space, cohort = built_in.plain
    places = space.place(own) * np.sqrt(space.weights(1.0))
    assert len(cohort.points) == 4
    assert cohort.points.mean(axis=0) == pytest.approx(places.mean(axis=0), abs=1e-8)
    assert cdist(cohort.points, places, "sqeuclidean").min() > 0.01 * cohort.spread.min()


def test_pairs_in_pieces_are_those_of_the_whole(model, pairs):
    pieces = list(model.pieces(*pairs, all_pairs=True, size=700))
    assert [len(cases) for cases, _ in pieces] == [700, 700, 200]
    assert np.vstack([cases.scores for cases, _ in pieces]) == pytest.approx(model.cases(*pairs, all_pairs=True).scores)
    assert np.array_equal(np.hstack([places for _, places in pieces]), np.indices((40, 40)).reshape(2, -1))


def test_too_many_features_are_refused():
    with pytest.raises(bf.InputError, match="50,001 features, but the limit is 50,000"):
        bf.Comparison().fit(np.zeros((12, 50_001)), np.arange(12) // 2)
