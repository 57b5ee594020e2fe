"""Each metric against a closed form or a count done the slow way."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesfuse import metrics
from bayesfuse.errors import FusionWarning, InputError
from bayesfuse.metrics.costs import Costs

INF = np.inf
LN10 = np.log(10)
values = st.lists(st.sampled_from([-INF, -3.0, -1.0, -0.0, 0.0, 0.5, 2.0, 800.0, INF]), min_size=1, max_size=9)
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def stack(h1, h2):
    return np.repeat([1, 0], [len(h1), len(h2)]), np.array([*h1, *h2], dtype=float)


def test_worked_examples():
    assert metrics.min_cllr(*stack([0, 1, 1, 2], [-1, 0, 0, 1])) == pytest.approx(0.6887218755, abs=1e-10)
    assert metrics.eer(*stack([1, 3], [0, 2])) == 0.25
    assert metrics.eer(*stack([1, 3], [0, 2]), method="empirical") == 0.5
    assert metrics.cllr(*stack([np.log(3)], [0, 0])) == pytest.approx((np.log2(4 / 3) + 1) / 2)


def test_a_system_that_says_nothing():
    found = metrics.summarise(*stack([0] * 3, [0] * 7))
    assert (found.cllr, found.min_cllr, found.min_dcf, found.act_dcf) == pytest.approx((1, 1, 1, 1))
    assert (found.eer_convex_hull, found.eer_empirical) == (0.5, 0.5)
    assert (found.misleading_h1, found.misleading_h2, found.devpav) == (0, 0, 0)
    assert (found.log10_elub_lower, found.log10_elub_upper, found.notes) == (0, 0, ())


def test_separated_classes_have_values_or_a_reason():
    trials = stack([INF] * 9, [-INF] * 99)
    found = metrics.summarise(*trials)
    assert (found.cllr, found.min_cllr, found.eer_convex_hull, found.eer_empirical) == (0, 0, 0, 0)
    # Only the added trials mislead: 1/10 + t/100 <= 1 up to t = 90, and <= t down to t = 10/99.
    assert (found.log10_elub_lower, found.log10_elub_upper) == (-0.99, 1.95)
    assert found.devpav is None
    assert "do not overlap" in found.notes[0]
    with pytest.warns(FusionWarning, match="do not overlap"):
        assert np.isnan(metrics.devpav(*trials))


def test_a_wrong_infinity_is_infinitely_costly_and_explained():
    found = metrics.summarise(*stack([1, 2, 3, 4], [-1, -2, -3, INF]))
    assert (found.cllr, found.calibration_loss, found.devpav) == (INF, INF, INF)
    assert found.eer_empirical == 0.25
    assert [note.split(":")[0] for note in found.notes] == ["Cllr is infinite", "devPAV is infinite"]


def test_huge_llrs_do_not_overflow():
    assert metrics.cllr([1, 0], [-5000, -5000]) == pytest.approx(2500 / np.log(2))


def test_devpav_of_one_block_is_the_mean_distance_to_zero():
    # PAV pools both trials to LR = 1; |x| averages (1/2 + 9/2) / 4 from -1 to 3.
    assert metrics.devpav([1, 0], [-LN10, 3 * LN10]) == pytest.approx(1.25)


def test_distances_are_pointed_out():
    found = metrics.summarise(*stack([0, 1], [2, 3]), are_llr=False)
    assert (found.eer_convex_hull, found.eer_empirical, found.cllr) == (0.5, 1.0, None)
    assert "distances" in found.notes[0]


def test_decisions_accept_only_above_the_threshold():
    threshold = np.log(1 * 0.8 / (10 * 0.2))
    assert metrics.decide([threshold - 1e-9, threshold + 1e-9], p_target=0.2, c_miss=10).tolist() == [False, True]
    assert metrics.decide(0.0, p_target=0.5).tolist() == [False]


@seeded
@given(values, values)
def test_rates_and_costs_match_counting(h1, h2):
    labels, llr = stack(h1, h2)
    h1, h2 = np.array(h1), np.array(h2)
    rates = [(0, 1)] + [(np.mean(h1 <= cut), np.mean(h2 > cut)) for cut in llr]
    costs = [(2 * 0.2 * miss + 3 * 0.8 * false_alarm) / 0.4 for miss, false_alarm in rates]
    assert metrics.min_dcf(labels, llr, Costs(0.2, 2, 3)) == pytest.approx(min(costs))
    far, frr = np.mean(h2 > np.log(6)), np.mean(h1 <= np.log(6))
    assert metrics.act_dcf(labels, llr, Costs(0.2, 2, 3)) == pytest.approx(frr + 6 * far)
    assert metrics.error_rates(labels, llr, 0.5) == pytest.approx((np.mean(h2 > 0.5), np.mean(h1 <= 0.5)))
    assert metrics.misleading_evidence(labels, llr) == pytest.approx((np.mean(h1 < 0), np.mean(h2 > 0)))
    bits = (np.logaddexp(0, -h1).mean() + np.logaddexp(0, h2).mean()) / np.log(4)
    assert metrics.cllr(labels, llr) == pytest.approx(bits)
    assert metrics.summarise(labels, llr).cllr == pytest.approx(bits)
    assert metrics.cllr(labels, metrics.pav_llr(labels, llr)) == pytest.approx(metrics.min_cllr(labels, llr))


@seeded
@given(values, values, st.randoms(use_true_random=False))
def test_row_order_changes_nothing(h1, h2, random):
    labels, llr = stack(h1, h2)
    order = random.sample(range(len(llr)), len(llr))
    assert metrics.summarise(labels[order], llr[order]) == metrics.summarise(labels, llr)


@pytest.mark.parametrize("seed", range(5))
def test_weights_are_repeats(seed):
    rng = np.random.default_rng(seed)
    labels = rng.random(300) < 0.4
    llr = np.round(rng.normal(2 * labels - 1, 1.5), 1)
    weights = rng.poisson(1, 300)
    llr[0], labels[0], weights[0] = -INF, True, 0
    weighted = metrics.Ranking(labels, llr).tally(weights)
    repeated = metrics.summarise(labels.repeat(weights), llr.repeat(weights))
    costs = metrics.Costs()
    assert (weighted.cllr(), weighted.min_cllr()) == pytest.approx((repeated.cllr, repeated.min_cllr))
    assert weighted.eer("empirical") == pytest.approx(repeated.eer_empirical)
    assert (weighted.min_dcf(costs), weighted.act_dcf(costs)) == (repeated.min_dcf, repeated.act_dcf)
    assert weighted.elub() == (repeated.log10_elub_lower, repeated.log10_elub_upper)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [1, np.nan, 1], [0, 1, 1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="eights"):
        metrics.Ranking([1, 0, 0], [1, 2, 3]).tally(weights)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ([True, False, False], None),
        ([1.0, 0.0, 0.0], None),
        ([1, -1, -1], None),
        (pd.Series(["Genuine", "impostor", "impostor"]), None),
        (pd.Series([True, False, False], dtype="boolean"), None),
        (["b", "a", "a"], "b"),
        ([0, 1, 1], 0),
        ([False, True, True], False),
    ],
)
def test_labels_point_the_right_way(labels, positive):
    assert metrics.cllr(labels, [INF, -INF, -INF], positive=positive) == 0


@pytest.mark.parametrize(
    ("labels", "scores", "cause"),
    [
        ([1, 0], [0, np.nan], "NaN, the first in row 1"),
        ([1, 1], [0, 1], "one class"),
        ([0, 0], [0, 1], "one class"),
        ([0, 1, 2], [0, 1, 2], "3 classes"),
        ([0, 1, np.nan], [0, 1, 2], "missing"),
        ([1, 2], [0, 1], "positive="),
        ([1, 0], [0, 1, 2], "Unequal lengths"),
        ([1, 0], [[0, 1], [1, 2]], "one value a trial"),
        ([], [], "no rows"),
    ],
)
@pytest.mark.parametrize("metric", [metrics.cllr, metrics.eer])
def test_bad_input_names_its_cause(metric, labels, scores, cause):
    with pytest.raises(InputError, match=cause):
        metric(labels, scores)


@pytest.mark.parametrize("options", [{"p_target": 1}, {"p_target": np.nan}, {"c_fa": 0}, {"c_miss": INF}])
def test_bad_costs_are_refused(options):
    with pytest.raises(InputError, match="must"):
        metrics.min_dcf([1, 0], [1, 0], **options)


def test_an_unknown_kind_of_eer_is_refused():
    with pytest.raises(InputError, match="convex_hull"):
        metrics.eer([1, 0], [1, 0], method="hull")


def test_inputs_are_left_alone():
    labels, llr = stack([3, 1], [2, 0])
    metrics.summarise(labels, llr)
    assert (labels.tolist(), llr.tolist()) == ([1, 1, 0, 0], [3, 1, 2, 0])


@pytest.mark.parametrize("metric", [metrics.cllr, metrics.eer, metrics.summarise, metrics.Ranking, metrics.min_a_dcf])
def test_series_in_different_orders_are_refused(metric):
    names = ["target", "nontarget", "spoof" if metric is metrics.min_a_dcf else "nontarget"]
    with pytest.raises(InputError, match="index"):
        metric(pd.Series(names), pd.Series([2.0, -1.0, 0.5]).sort_values())


@pytest.mark.parametrize("bounds", [metrics.elub, metrics.invariance_bounds])
@pytest.mark.parametrize("seed", range(3))
def test_near_copies_of_trials_do_not_widen_the_bounds(bounds, seed):
    rng = np.random.default_rng(seed)
    pairs = np.column_stack(np.triu_indices(12))
    labels = pairs[:, 0] == pairs[:, 1]
    llr = rng.normal(16 * labels - 8, 2)
    copies = labels.repeat(100), rng.normal(llr.repeat(100), 0.02), pairs.repeat(100, axis=0)
    assert bounds(*copies) == pytest.approx(bounds(labels, llr, pairs), abs=0.15)
    assert bounds(*copies[:2]).log10_upper > bounds(labels, llr).log10_upper + 0.5
