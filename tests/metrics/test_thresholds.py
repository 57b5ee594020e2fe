"""Operating points, against a search over every threshold."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

import bayesfuse as bf
from bayesfuse.metrics import Costs, error_rates, operating_point
from bayesfuse.metrics.thresholds import as_printed

SCORES = st.lists(st.sampled_from([-np.inf, -2.0, 0.0, 1.0, np.nextafter(1, 2), 3.0, np.inf]), min_size=1, max_size=12)


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
@given(SCORES, SCORES, st.sampled_from([0, 0.1, 0.25, 0.5, 0.9]))
def test_points_are_exact_under_ties(h1, h2, rate):
    labels, scores = [1] * len(h1) + [0] * len(h2), h1 + h2
    every = [error_rates(labels, scores, threshold) for threshold in [-np.inf, *scores]]
    asked = ({}, {"far": rate}, {"costs": Costs(0.3)})
    at_eer, at_far, cheapest = points = [operating_point(labels, scores, **each) for each in asked]
    if reachable := [each.far for each in every if each.frr <= rate]:
        points.append(at_frr := operating_point(labels, scores, frr=rate))
        assert (at_frr.frr <= rate, at_frr.far) == (True, pytest.approx(min(reachable)))
    else:
        with pytest.raises(bf.InputError, match="No threshold gives an FRR"):
            operating_point(labels, scores, frr=rate)
    for point in points:
        for threshold in (point.threshold, float(as_printed(point.threshold, np.array(scores), 4))):
            assert error_rates(labels, scores, threshold) == pytest.approx(point[1:])
    assert abs(at_eer.far - at_eer.frr) == pytest.approx(min(abs(each.far - each.frr) for each in every))
    assert at_far.far <= rate
    assert at_far.frr == pytest.approx(min(each.frr for each in every if each.far <= rate))
    dcf = Costs(0.3).dcf
    assert dcf(cheapest.frr, cheapest.far) == pytest.approx(min(dcf(each.frr, each.far) for each in every))


@pytest.fixture
def trials():
    labels = np.arange(1200) < 200
    return labels, np.random.default_rng(0).normal(2 * labels).round(2)


def test_the_frr_at_a_far_is_scikit_learns(trials):
    far, accepted, _ = roc_curve(*trials, drop_intermediate=False)
    point = operating_point(*trials, far=0.029)
    assert point.frr == pytest.approx(1 - accepted[far <= 0.029].max())
    assert point.threshold not in trials[1]  # So it does not matter whether a user accepts at it or above it.
    assert bf.metrics.summarise(*trials, far=0.029).thresholds["far=0.029"] == point


def test_too_few_trials_are_said(trials):
    with pytest.warns(bf.FusionWarning, match=r"too few H2 trials for a FAR of 0\.01%"):
        assert operating_point(*trials, far=1e-4).far == 0
    notes = bf.metrics.summarise(*trials, are_llr=False, far=0.001, frr=0.001).notes
    assert [note.partition(":")[0] for note in notes] == ["There are too few H1 trials for a FRR of 0.1%"]


@pytest.mark.parametrize("asked", [{"far": 1}, {"frr": -0.1}, {"far": 0.1, "frr": 0.1}, {"far": [0.1, 0.2]}])
def test_a_wrong_rate_is_refused(trials, asked):
    with pytest.raises(bf.InputError):
        operating_point(*trials, **asked)


def test_a_validation_has_thresholds_on_its_held_out_values(trials):
    labels, scores = trials
    validation = bf.validate(scores, labels, far=0.01, folds=3, resamples=100)
    expected = operating_point(labels, validation.llr / np.log(10), far=0.01)
    assert tuple(validation.thresholds.loc["far=0.01"]) == expected
    assert "FAR at most 1%" in str(validation)


def test_a_summary_leaves_out_a_rate_that_no_threshold_reaches():
    summary = bf.metrics.summarise([1, 1, 1, 1, 0, 0], [-np.inf, 1, 2, 3, 0, 1], frr=[0.1, 0.25])
    assert [name for name in summary.thresholds if name.startswith("frr")] == ["frr=0.25"]
    assert any(note.startswith("No threshold gives an FRR of at most 10%: 25%") for note in summary.notes)


def test_a_validations_printed_thresholds_give_their_rates():
    labels = np.arange(20_000) < 10_000
    llr = np.random.default_rng(0).normal(np.where(labels, 2, -2), 2)
    validation = bf.validate(llr, labels, shape="identity", log_base="e", far=[0.01, 0.1], frr=0.05, resamples=100)
    printed = re.findall(r": (\S+), with FAR", str(validation))
    for text, (_, point) in zip(printed, validation.thresholds.iterrows(), strict=True):
        assert error_rates(labels, llr / np.log(10), float(text)) == pytest.approx((point.far, point.frr), abs=1e-9)
