"""The pairs and their scores, against densities, brute force and the truth."""

from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cosine
from scipy.stats import multivariate_normal, norm

import bayesfuse as bf
from bayesfuse.measurements import pairs as pairing
from bayesfuse.measurements.built_in import BuiltIn
from bayesfuse.measurements.items import Freedom, Items
from bayesfuse.measurements.two_level import TwoLevel


def test_the_two_level_ratio_is_that_of_two_normal_densities():
    rng = np.random.default_rng(0)
    model = TwoLevel(np.zeros(3), np.eye(3), *rng.uniform(0.2, 4, (3, 3)), shares=np.ones(3))
    first, second = rng.normal(size=(2, 1, 3))
    variances = model.variance(1), model.variance(4)
    between, both = np.diag(model.between), np.hstack([first[0], second[0]])
    own = np.diag(np.hstack(variances))
    same, different = (np.kron(ties, between) + own for ties in (np.ones((2, 2)), np.eye(2)))
    expected = multivariate_normal(cov=same).logpdf(both) - multivariate_normal(cov=different).logpdf(both)
    assert model.llr(first, second, *variances)[0] == pytest.approx(expected)


@pytest.mark.parametrize("counts", [(1, 1), (1, 4), (4, 4)])
def test_repeats_average_away_their_own_noise_and_not_the_items(simulate, counts):
    table = simulate(sources=1500, repeats=np.tile([1, 4, 4, 1, 2, 3], 500), features=1, item_sd=0.2, repeat_sd=0.4)
    model = bf.Comparison("two_level").fit(table, "source", "item")
    variances = [0.2**2 + 0.4**2 / count for count in counts]
    means = np.array([0.5, 1.1])
    expected = multivariate_normal(cov=1 + np.diag(variances)).logpdf(means)
    expected -= norm(0, np.sqrt(1 + np.array(variances))).logpdf(means).sum()
    found = model.evidence(*([np.full((count, 1), mean)] for count, mean in zip(counts, means, strict=True)))
    assert found.two_level[0] == pytest.approx(expected, abs=0.1)
    assert found.llr[0] == pytest.approx(expected, abs=0.25)


def test_repeats_are_never_paired_with_each_other(simulate):
    table = simulate(sources=20, repeats=3, repeat_sd=0.05)
    assert bf.Comparison().fit(table, "source", "item").model_.trials.counts == (20, 40 * 38 // 2)


def test_a_small_set_has_every_pair_once():
    sources = np.repeat(np.arange(7), [1, 2, 3, 4, 2, 1, 3])
    found = sorted(map(tuple, np.sort(pairing.make_pairs(sources), axis=0).T.tolist()))
    assert found == list(combinations(range(len(sources)), 2))


def test_a_large_set_is_sampled_evenly_over_its_sources():
    sources = np.repeat(np.arange(400), [200, *[3] * 299, *[1] * 100])
    pairs = pairing.make_pairs(sources)
    assert len(np.unique(np.sort(pairs, axis=0), axis=1).T) == len(pairs.T)
    same = np.equal(*sources[pairs])
    assert np.bincount(sources[pairs[0, same]]).tolist() == [9, *[3] * 299]
    assert set(np.bincount(sources[pairs[:, ~same]].ravel())) == {2 * pairing.MOST_H2 // 400}


def test_with_more_features_than_sources_new_pairs_are_not_overstated(simulate):
    """Scorers that had seen the training pairs would find them far apart, and call new H1 pairs H2."""
    train, test = (simulate(seed, count, features=60, item_sd=1.3) for seed, count in ((0, 25), (1, 60)))
    model, features = bf.Comparison().fit(train, "source", "item"), test.filter(like="x")
    llr, same = model.llr(features[::2], features[1::2], all_pairs=True), np.eye(60, dtype=bool).ravel()
    assert bf.metrics.cllr(same, llr) < bf.metrics.min_cllr(same, llr) + 0.15 < 0.7


def test_with_more_features_than_items_the_ratio_is_nearly_that_of_the_full_covariances():
    rng = np.random.default_rng(0)
    sources = np.arange(60).repeat(2)
    common = rng.normal(size=(120, 3)) @ rng.normal(0, 0.4, size=(3, 400))
    values = (rng.normal(size=(60, 400)) * rng.uniform(0.3, 2, 400))[sources] + rng.normal(size=(120, 400)) + common
    known, new = values[:40], values[40:]
    model = TwoLevel.learnt_from(known, np.ones(40, int), sources[:40], None, Freedom(20, 20))

    def shrunk(rows):
        covariance = rows.T @ rows / len(rows)
        return (20 * covariance + 400 * np.diag(covariance.diagonal())) / 420

    centres = (known[::2] + known[1::2]) / 2
    spread, axes = eigh(shrunk(centres - centres.mean(axis=0)), shrunk((known[::2] - known[1::2]) / np.sqrt(2)))
    full = TwoLevel(centres.mean(axis=0), axes, np.maximum(spread - 0.5, 1e-3), *np.ones((3, 400)))
    pairs = np.triu_indices(80, 1)
    found, expected = (each.llr(*each.place(new)[[*pairs]], 1, 1) for each in (model, full))
    assert np.corrcoef(found, expected)[0, 1] > 0.99
    assert np.polyfit(expected, found, 1)[0] == pytest.approx(1, abs=0.1)


def test_the_cohort_score_and_the_cosine_are_as_defined(simulate):
    """Six sources in two tight clusters make two points, of which the further one counts half."""
    rng = np.random.default_rng(0)
    sources = np.arange(6).repeat(4)
    values = rng.normal(size=(24, 2)) + rng.normal(0, 2, size=(6, 2))[sources] + 40 * (sources[:, None] < 3)
    built_in = BuiltIn.learnt_from(Items(values, np.ones(24, int), sources, np.arange(24)), Freedom(18, 6))
    new = np.array([[1.0, 2.0], [3.0, -1.0]])
    found = built_in.scores(["cohort", "cosine"], new, np.ones(2, int), np.array([[0], [1]]))[0]
    model = built_in.plain.model
    weights = model.between / (2 * model.between + 1)
    known, (first, second) = (model.place(built_in.standardised(each)) * np.sqrt(weights) for each in (values, new))

    def log_from(item, pool):
        return np.log(((item - pool.mean(axis=0)) ** 2).sum() + 0.3 * pool.var(axis=0).sum())

    remoteness = [(log_from(item, known[12:]) + log_from(item, known[:12]) / 2) / 1.5 for item in (first, second)]
    assert found[0] == pytest.approx(np.mean(remoteness) - np.log(((first - second) ** 2).sum() + 0.02 * weights.sum()))
    assert found[1] == pytest.approx(1 - cosine(*(new - values.mean(axis=0)) / values.std(axis=0)))


@pytest.mark.parametrize("seed", range(3))
def test_no_built_in_score_counts_backwards(simulate, seed):
    scorers = [*bf.Comparison.SCORERS, "mahalanobis"]
    model = bf.Comparison(scorers).fit(simulate(seed, features=8, item_sd=0.8), "source", "item")
    weights = model.fusion_.weights().iloc[1:, 0]
    assert list(np.sign(weights)) == [1, 1, 1, 1, -1, -1]


def test_mixing_ten_features_into_a_hundred_costs_little(simulate):
    train, test = (simulate(seed, 60, items=4, features=10, item_sd=0.8) for seed in (0, 1))
    same = np.eye(60, dtype=bool).ravel()
    found = []
    for mixing in (np.eye(10), np.random.default_rng(0).normal(size=(10, 100))):
        known, new = (each.filter(like="x").to_numpy() @ mixing for each in (train, test))
        model = bf.Comparison().fit(known, train.source)
        found.append(
            np.mean([bf.metrics.cllr(same, model.llr(new[::4], new[k::4], all_pairs=True)) for k in (1, 2, 3)])
        )
    assert found[1] < 1.1 * found[0]


def test_one_mistyped_training_row_hardly_changes_the_variance_within_a_source(simulate):
    table = simulate(sources=100, items=4, item_sd=0.05)
    mistyped = table.assign(x0=table.x0.mask(table.index == 0, table.x0[0] + 2))
    assert mistyped.groupby("source").x0.var().mean() > 4 * 0.05**2
    found = bf.Comparison("two_level").fit(mistyped, "source", "item").population_.usual[0]
    assert found == pytest.approx([0.05] * 3, rel=0.25)


def test_values_are_near_the_true_ratio_where_that_is_known(simulate, pairs):
    model = bf.Comparison().fit(simulate(sources=400, items=3), "source", "item")
    both = np.stack(pairs, axis=-1)
    true = multivariate_normal(cov=1 + 0.09 * np.eye(2)).logpdf(both) - norm(0, np.sqrt(1.09)).logpdf(both).sum(axis=-1)
    true = true.sum(axis=1) / np.log(10)
    moderate = np.abs(true) < 2
    assert moderate.sum() > 10
    assert model.log10_bf(*pairs)[moderate] == pytest.approx(true[moderate], abs=0.35)


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
def test_nfi_glass_duplo_against_triplo(shared_data):
    train, duplo, triplo = (
        bf.read_measurements(shared_data / f"measurements/nfi_glass_{name}.csv.gz", "Item")
        for name in ("training", "duplo", "triplo")
    )
    assert train.features.shape == (1977, 10)
    model = bf.Comparison().fit(train.features, train.sources)
    windows = {"questioned_items": duplo.sources, "known_items": triplo.sources}
    cases, same = model.cases(duplo.features, triplo.features, all_pairs=True, **windows), np.eye(320).ravel() == 1
    some = same | (np.arange(len(same)) % 7 == 0)  # The benchmark takes every H2 pair.
    assert bf.metrics.cllr(same[some], model.model_.llr(cases.take(some))) < 0.015
