"""The metrics against llreval, lir and scikit-learn, and against figures published for real scores."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from lir.algorithms.bayeserror import elub as lir_elub
from lir.algorithms.devpav import devpav as lir_devpav
from lir.algorithms.invariance_bounds import calculate_invariance_bounds
from lir.data.models import LLRData
from llreval.bayes_error_rate import fast_Bayes_error_rate
from llreval.pav_rocch import PAV, ROCCH
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from scipy.optimize import brentq
from scipy.special import logit
from sklearn.metrics import roc_curve

from bayesfuse import metrics

LN10 = np.log(10)


@pytest.fixture(params=range(24))
def trials(request):
    """Overlapping classes of many sizes, miscalibrated in many ways; every second set has ties."""
    rng = np.random.default_rng(request.param)
    labels = np.repeat([1, 0], rng.integers(40, 600, 2))
    gap = rng.uniform(0.5, 3)
    llr = rng.normal((labels - 0.5) * gap**2, gap) * rng.uniform(0.4, 2) + rng.normal(0, 0.5)
    return labels, np.round(llr, 1) if request.param % 2 else llr


def test_against_llreval(trials):
    labels, llr = trials
    found = metrics.summarise(labels, llr)
    eer, cllr, min_cllr = scoreslabels_2_eer_cllr_mincllr(llr, labels)
    assert (found.cllr, found.min_cllr) == pytest.approx((cllr, min_cllr), abs=1e-12)
    assert found.eer_convex_hull == pytest.approx(eer, abs=1e-7)  # llreval's comes from an optimiser
    assert found.min_dcf == pytest.approx(ROCCH(PAV(llr, labels)).Bayes_error_rate(logit(0.05)) / 0.05)
    assert found.act_dcf == pytest.approx(fast_Bayes_error_rate(llr, labels, logit([0.05]))[0] / 0.05)


def test_against_lir(trials):
    labels, llr = trials
    theirs = LLRData(features=llr / LN10, hypothesis=labels)
    assert metrics.devpav(labels, llr) == pytest.approx(lir_devpav(theirs))
    assert metrics.elub(labels, llr) == pytest.approx(lir_elub(theirs), abs=1e-9)
    # lir starts its grid of 0.001 at the least value, and we at 0.
    assert metrics.invariance_bounds(labels, llr) == pytest.approx(calculate_invariance_bounds(theirs)[:2], abs=0.001)


def test_empirical_eer_against_scikit_learn(trials):
    far, hit, _ = roc_curve(*trials)
    expected = brentq(lambda rate: 1 - rate - np.interp(rate, far, hit), 0, 1)
    assert metrics.eer(*trials, method="empirical") == pytest.approx(expected, abs=1e-9)


def test_memory_is_linear_and_below_llrevals():
    def peak(work):
        tracemalloc.start()
        try:
            work()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 300_000)
    llr = rng.normal(0.2 * labels)  # even classes that overlap give the ROC most corners
    ours = peak(lambda: [metric(labels, llr) for metric in (metrics.cllr, metrics.min_cllr, metrics.eer)])
    assert ours <= peak(lambda: scoreslabels_2_eer_cllr_mincllr(llr, labels))
    assert peak(lambda: metrics.summarise(labels, llr)) < 10 * llr.nbytes


@pytest.mark.parametrize(
    ("name", "percent"),
    [("face-C", 4.321), ("face-G", 5.651), ("finger-left", 8.351), ("finger-right", 4.767)],
)
def test_bssr1_matrices(shared_data, name, percent):
    scores = pd.read_csv(shared_data / "bssr1" / "matrices" / f"{name}.csv", index_col=0).to_numpy()
    assert 100 * metrics.eer(np.eye(517).ravel(), scores.ravel()) == pytest.approx(percent, abs=5e-4)


def test_sasv(shared_data):
    table = pd.read_csv(shared_data / "sasv" / "eval.csv.gz")
    for rows, percent in [(table[table.kind != "spoof"], 1.63), (table, 23.83)]:
        assert 100 * metrics.eer(rows.label, rows.asv, "empirical") == pytest.approx(percent, abs=0.02)


def test_cartridge_cases(shared_data):
    h1, h2 = (np.loadtxt(shared_data / "cartridge" / f"LLR_{name}.csv") for name in ("KM", "KNM"))
    labels, log10_lr = np.repeat([1, 0], [len(h1), len(h2)]), np.append(h1, h2)
    found = metrics.summarise(labels, log10_lr * LN10)
    assert (found.cllr, found.min_cllr, found.eer_convex_hull) == pytest.approx((0.6488, 0.4746, 0.1383), abs=5e-5)
    theirs = lir_elub(LLRData(features=log10_lr, hypothesis=labels))
    assert (found.log10_elub_lower, found.log10_elub_upper) == pytest.approx(theirs)
