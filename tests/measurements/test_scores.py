"""The pairs and their scores, against densities, brute force and the truth."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

import bayesfuse as bf
from bayesfuse.measurements import pairs as pairing
from bayesfuse.measurements.two_level import TwoLevel


def test_the_two_level_ratio_is_that_of_two_normal_densities():
    rng = np.random.default_rng(0)
    model = TwoLevel(np.zeros(3), np.eye(3), *rng.uniform(0.2, 4, (3, 3)))
    first, second = rng.normal(size=(2, 1, 3))
    variances = model.variance(np.array([1])), model.variance(np.array([4]))
    between, both = np.diag(model.between), np.hstack([first[0], second[0]])
    own = np.diag(np.hstack([variances[0][0], variances[1][0]]))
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
