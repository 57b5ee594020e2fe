"""The bootstrap, against brute force and against the spread over new data sets."""

import numpy as np
import pytest
from scipy.stats import binomtest

import bayesfuse as bf
from bayesfuse.metrics import METRICS, Costs
from bayesfuse.trials.record import Trials
from bayesfuse.trials.sources import source_codes
from bayesfuse.validation.criteria import Criterion
from bayesfuse.validation.intervals import Bootstrap, allow_for_unseen_errors


def bootstrap_of(table, resamples=200, sources=True):
    codes = source_codes(table[["enrol", "probe"]]) if sources else None
    trials = Trials(table[["a"]].to_numpy(), (table.label == "same").to_numpy(), ("a",), codes)
    return Bootstrap(trials, resamples, Costs())


def test_a_resample_is_every_pair_of_the_drawn_sources(pairs):
    table = pairs(12, repeats=1)
    bootstrap, llr = bootstrap_of(table, 5), table.a.to_numpy() - 1
    row_of = {tuple(pair): row for row, pair in enumerate(bootstrap.trials.sources)}
    is_h1 = bootstrap.trials.is_h1
    for weights, (_, found) in zip(bootstrap.weights(), bootstrap.run(llr).draws.iterrows(), strict=True):
        drawn = np.repeat(np.arange(12), weights[is_h1].astype(int))
        rows = [row_of[a, a] for a in drawn] + [row_of[a, b] for a in drawn for b in drawn if a < b]
        assert len(drawn) == 12
        assert found.cllr == pytest.approx(bf.metrics.cllr(is_h1[rows], llr[rows]))
        assert found.eer_convex_hull == pytest.approx(bf.metrics.eer(is_h1[rows], llr[rows]))


def test_resampling_sources_covers_where_resampling_trials_does_not(pairs):
    def llr(table):
        return 1.5 * (table.a.to_numpy() - 1.25)

    # Under the simulation a score's variance is 1 + 4 effect² for H1, and 1 + 2 effect² for H2.
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    costs = [np.logaddexp2(0, 1.5 * (np.sqrt(v) * nodes - 1.25) / np.log(2)) for v in (5, 3)]
    truth = np.average(np.mean(costs, axis=0), weights=weights)
    covered = {True: 0, False: 0}
    for seed in range(60):
        table = pairs(40, seed=seed, repeats=20, effect=1.0)
        for sources in covered:
            row = bootstrap_of(table, 100, sources).run_each([llr(table)])[0].table().loc["cllr"]
            covered[sources] += int(row.lower <= truth <= row.upper)
    assert binomtest(covered[True], 60, 0.95, alternative="less").pvalue > 0.001
    assert covered[False] < 45


def test_differences_are_paired(pairs):
    table = pairs(20)
    bootstrap, llr = bootstrap_of(table), table.a.to_numpy()
    first, second = bootstrap.run_each([llr, llr])
    assert ((first - second).table() == 0).all(axis=None)


@pytest.mark.parametrize(("gap", "digits"), [(2.5, 8), (2.5, 0), (50, 8), (-3, 1), (0, -3)])
def test_all_resamples_at_once_give_what_each_does_alone(pairs, gap, digits):
    table = pairs(15, gap=gap)
    bootstrap, llr = bootstrap_of(table), table.a.to_numpy().round(digits)
    (found,), expected = bootstrap.run_each([llr]), bootstrap.run(llr)
    assert found.values.to_numpy() == pytest.approx(expected.values[found.values.index].to_numpy(), abs=1e-9)
    assert found.draws.to_numpy() == pytest.approx(expected.draws[found.draws.columns].dropna().to_numpy(), abs=1e-9)


def test_no_error_seen_is_not_no_error(pairs):
    table = pairs(10, gap=50, repeats=2)
    found = allow_for_unseen_errors(bootstrap_of(table).run(table.a.to_numpy() - 25).table(), (20, 45))
    assert found.upper.misleading_h1 == pytest.approx(binomtest(0, 20).proportion_ci().high)
    assert found.upper.misleading_h2 == pytest.approx(binomtest(0, 45).proportion_ci().high)


def test_four_sources_give_no_interval(pairs):
    table = pairs(4)
    found = allow_for_unseen_errors(bootstrap_of(table).run(table.a.to_numpy()).table(), (12, 6))
    assert found[["lower", "upper"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("value", "upper", "outcome"),
    [(0.5, 0.9, "met"), (0.99, 1.01, "not shown"), (0.5, np.nan, "not shown"), (1.0, 1.1, "not met")],
)
def test_a_criterion_needs_the_whole_interval(value, upper, outcome):
    assert Criterion("cllr", 1.0, value, upper, METRICS["cllr"]).outcome == outcome
