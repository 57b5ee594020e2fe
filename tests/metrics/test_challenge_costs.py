"""The a-DCF and NIST's mean DCF, against the organisers' definitions worked out by counting."""

import numpy as np
import pandas as pd
import pytest

from bayesfuse import metrics
from bayesfuse.errors import InputError
from bayesfuse.metrics import Costs


@pytest.fixture(params=range(4))
def sasv(request):
    rng = np.random.default_rng(request.param)
    kinds = np.repeat(["target", "nontarget", "spoof"], rng.integers(30, 200, 3))
    llr = rng.normal(pd.Series(kinds).map({"target": 3, "nontarget": -3, "spoof": 0}), 2.5)
    return kinds, llr.round(1) if request.param % 2 else llr


@pytest.mark.parametrize(
    ("priors", "costs"),
    [((0.9405, 0.0095, 0.05), (1, 10, 10)), ((0.9, 0.05, 0.05), (1, 10, 20))],
    ids=["ASVspoof 5", "the a-DCF paper's code"],
)
def test_a_dcf(sasv, priors, costs):
    kinds, llr = sasv
    miss, nontarget, spoof = np.multiply(priors, costs)

    def cost(threshold):
        accepted = pd.Series(llr > threshold).groupby(kinds).mean()
        total = miss * (1 - accepted.target) + nontarget * accepted.nontarget + spoof * accepted.spoof
        return total / min(miss, nontarget + spoof)

    expected = min(map(cost, [-np.inf, *np.unique(llr)])), cost(np.log((nontarget + spoof) / miss))
    given = Costs() if priors[0] == 0.9405 else Costs(a_dcf_priors=priors, a_dcf_costs=costs)
    assert (metrics.min_a_dcf(kinds, llr, given), metrics.act_a_dcf(kinds, llr, given)) == pytest.approx(expected)
    found = metrics.summarise(kinds == "target", llr, given, kinds=kinds)
    assert (found.min_a_dcf, found.act_a_dcf) == pytest.approx(expected)
    ranked = metrics.Ranking(kinds == "target", llr, is_spoof=kinds == "spoof").tally()
    assert ranked.min_a_dcf(given) == pytest.approx(expected[0])


def test_nists_primary_cost(sasv):
    """P_miss + β P_fa at the threshold ln β, or at each β's own best one, averaged over the two priors."""
    labels, llr = sasv[0] == "target", 2 * sasv[1]

    def cost(beta, threshold):
        return np.mean(llr[labels] <= threshold) + beta * np.mean(llr[~labels] > threshold)

    actual = [cost(beta, np.log(beta)) for beta in (99, 199)]
    least = [min(cost(beta, threshold) for threshold in llr) for beta in (99, 199)]
    found = metrics.summarise(labels, llr, Costs([0.01, 0.005])).values
    assert [found["act_dcf@0.01"], found["act_dcf@0.005"]] == pytest.approx(actual)
    assert (found["act_dcf"], found["min_dcf"]) == pytest.approx((np.mean(actual), np.mean(least)))
    assert metrics.min_dcf(labels, llr, p_target=[0.01, 0.005]) == found["min_dcf"]


def test_costs_are_taken_whole_or_as_fields():
    labels, llr, costs = [1, 1, 0, 0], [1, 3, 0, 2], Costs(0.4, 2, 3)
    for metric in (metrics.min_dcf, metrics.act_dcf, metrics.summarise):
        whole = metric(labels, llr, costs)
        assert whole == metric(labels, llr, p_target=0.4, c_miss=2, c_fa=3)
    assert metrics.act_dcf(labels, llr, costs) == pytest.approx(3 * 0.6 * 0.5 / 0.8)
    assert metrics.decide(llr, costs).tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.min_dcf([1, 0], [1, 0], Costs(), c_fa=2), "not both"),
        (lambda: metrics.decide([1], p_target=[0.1, 0.2]), "one operating point"),
        (lambda: metrics.decide([1]), "needs the prior"),
        (lambda: metrics.min_a_dcf(["target", "nontarget"], [1, 0]), "two kinds"),
        (lambda: metrics.min_a_dcf(["target", "nontarget", "spoof"], [1, 0, 2], Costs(0.3)), "does not use p_target"),
        (lambda: Costs([0.1, 0.1]), "once"),
        (lambda: Costs(a_dcf_priors=(0.9, 0.1, 0.1)), "sum to 1"),
        (lambda: Costs(a_dcf_costs=(1, 10)), "three numbers"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
