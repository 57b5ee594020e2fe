"""Trials that share sources."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse import Fusion
from bayesfuse.model import Model
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.spec.dependence import effective_counts
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.record import Trials

Linear = partial(bf.Fusion, shape="linear")


def counts(fusion):
    return fusion.model_.submodels()[0].form.counts[0]


@pytest.mark.parametrize("gap", [1.5, 10])
@pytest.mark.parametrize("sources", [4, 30])
def test_repeating_every_trial_adds_no_evidence(simulate_pairs, gap, sources):
    scores, is_h1, pairs = simulate_pairs(np.random.default_rng(0), sources=sources, gap=gap)
    cases = np.linspace(scores.min(), scores.max(), 15)
    once = Linear().fit(scores, is_h1, sources=pairs).log10_bf(cases)
    repeated = np.tile(scores, 10), np.tile(is_h1, 10)
    assert Linear().fit(*repeated, sources=np.tile(pairs, (10, 1))).log10_bf(cases) == pytest.approx(once, abs=0.005)
    untied = np.random.default_rng(0).normal(repeated[0], 1e-6)
    assert np.abs(Linear().fit(untied, repeated[1]).log10_bf(cases) - once).max() > 0.05


def test_repeating_separated_real_trials_adds_no_evidence(shared_data):
    table = pd.read_csv(shared_data / "bssr1" / "train.csv")
    cases = table.iloc[::210, 3:]
    once, tenfold = (
        Linear().fit(rows.iloc[:, 3:], rows.label, sources=rows[["enrol", "probe"]])
        for rows in (table, pd.concat([table] * 10))
    )
    assert counts(once)[1] < 5180 / 2
    assert tenfold.log10_bf(cases) == pytest.approx(once.log10_bf(cases), abs=0.05)


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize("sides", [1, 2])
def test_a_new_source_in_every_trial_gives_the_ordinary_result(simulate, sides):
    scores, is_h1, cases = simulate(0, 3, 20, 50, 2)
    model = Linear().fit(scores, is_h1, sources=np.arange(70 * sides).reshape(70, sides))
    assert counts(model).tolist() == [20, 50]
    assert np.array_equal(model.log10_bf(cases), Linear().fit(scores, is_h1).log10_bf(cases))


def test_intervals_cover_the_large_sample_weight(simulate_pairs):
    def covers(scores, is_h1, sources):
        weight = Model.of(Trials(scores[:, None], is_h1, ("a",), sources), Spec(Line())).weights(0.9).iloc[1]
        return weight.lower <= 2 <= weight.upper

    rng = np.random.default_rng(0)
    sets = [simulate_pairs(rng, gap=2) for _ in range(500)]
    assert 0.85 <= np.mean([covers(*each) for each in sets]) <= 0.95
    assert np.mean([covers(scores, is_h1, None) for scores, is_h1, _ in sets[:150]]) < 0.85


@pytest.mark.parametrize("shape", ["curved", "linear"])
@pytest.mark.parametrize("gap", [1, 2, 5])
def test_ten_columns_of_noise_move_the_counts_by_under_a_fifth(simulate_pairs, shape, gap):
    def counted(scores):
        trials = Trials(scores, is_h1, tuple(map(str, range(scores.shape[1]))), pairs)
        return Regression.build(trials, Fusion(shape=shape).spec_for(())).form.counts

    for rng in map(np.random.default_rng, range(30)):
        scores, is_h1, pairs = simulate_pairs(rng, sources=15, gap=gap, h1_repeats=6, h2_repeats=4)
        noisy = np.column_stack([rng.normal(size=(len(scores), 10)), scores])
        assert counted(noisy) == pytest.approx(counted(scores[:, None]), rel=0.2)


def test_the_source_effects_of_a_lesser_system_count_and_a_copy_of_a_system_does_not(simulate_pairs):
    rng = np.random.default_rng(0)
    best, is_h1, pairs = simulate_pairs(rng, gap=1.5, share=0, h1_repeats=6, h2_repeats=4)
    both = np.column_stack([best, simulate_pairs(rng, gap=1, share=0.8, h1_repeats=6, h2_repeats=4)[0]])
    found = effective_counts(both, is_h1, pairs)
    assert found[1] < effective_counts(best, is_h1, pairs)[1] / 3
    assert effective_counts(np.column_stack([both, -2 * best]), is_h1, pairs) == pytest.approx(found)


def test_one_system_and_pooled_systems_keep_the_counts_of_release_0_1(simulate_pairs):
    rng = np.random.default_rng(0)
    scores, is_h1, pairs = simulate_pairs(rng, sources=15, h1_repeats=6, h2_repeats=4)
    noisy = np.column_stack([scores, rng.normal(size=(len(scores), 10))])
    assert effective_counts(scores, is_h1, pairs) == pytest.approx((43.054135, 44.155091))
    assert effective_counts(noisy, is_h1, pairs, pooled=True) == pytest.approx((71.189136, 178.177085))


def test_counts_ignore_units_order_and_the_names_of_sources(simulate_pairs):
    rng = np.random.default_rng(1)
    scores, is_h1, pairs = simulate_pairs(rng, h1_repeats=4, h2_repeats=2)
    scores, order = (
        np.column_stack([scores, simulate_pairs(rng, h1_repeats=4, h2_repeats=2)[0]]),
        rng.permutation(len(scores)),
    )
    expected = counts(Linear().fit(scores, is_h1, sources=pairs))
    renamed = np.char.add("id", (99 - pairs[order, ::-1]).astype(str))
    other = Linear().fit(scores[order, ::-1] * [1e6, -1] + 5, is_h1[order], sources=renamed)
    assert counts(other) == pytest.approx(expected)
    assert (expected < np.bincount(~is_h1)).all()


def test_trials_that_all_share_one_source_count_as_one(simulate):
    scores, is_h1, _ = simulate(2, 1, 20, 20, 2)
    model = Linear().fit(scores, is_h1, sources=np.where(is_h1, -1, np.arange(40)))
    assert counts(model) == pytest.approx((1, 20))
    assert "fewer than ten effective" in model.evidence([1.0]).note[0]
