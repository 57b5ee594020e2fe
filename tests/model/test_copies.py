"""Rows that are copies count once, and honest ties all count."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesfuse as bf
from bayesfuse.trials.copies import find_copies
from bayesfuse.trials.record import Trials


def simulate(seed, n1=60, n2=300, systems=1):
    is_h1 = np.arange(n1 + n2) < n1
    return np.random.default_rng(seed).normal(size=(n1 + n2, systems)) + 2 * is_h1[:, None], is_h1


def trials_left(scores, is_h1, *ids):
    copies = find_copies(Trials(scores, is_h1, tuple("abc"[: scores.shape[1]])), *ids)
    return copies.kept.sum() if copies else len(is_h1)


COPIED = {
    "twice": lambda rows, rng: np.tile(rows, 2),
    "H1 oversampled": lambda rows, rng: np.append(rows, rng.choice(rows[:60], 240)),
    "resampled": lambda rows, rng: rng.choice(rows, len(rows)),
    "a part again": lambda rows, rng: np.append(rows, rows[::3]),
}
TIED = {
    "whole numbers": lambda x, rng: x.round(),
    "one decimal, in other units": lambda x, rng: x.round(1) * np.pi,
    "two decimals": lambda x, rng: x.round(2),
    "three decimals": lambda x, rng: x.round(3),
    "with floating-point noise": lambda x, rng: x.round(1) + 0.05 + (noise := rng.random(x.shape)) - noise,
    "logs of counts": lambda x, rng: np.log1p(rng.poisson(np.exp(x))),
    "ratios of counts": lambda x, rng: rng.binomial(total := rng.integers(10, 60, x.shape), expit(x - 1)) / total,
    "a floor and a cap": lambda x, rng: x.clip(-0.3141, 2.718),
    "a failure value": lambda x, rng: np.where(rng.random((len(x), 1)) < 0.3, 0.73219, x),
    "saturated probabilities": lambda x, rng: expit(7 * x).astype(np.float32).astype(float),
}


@pytest.mark.parametrize("how", COPIED)
@pytest.mark.parametrize(("systems", "decimals"), [(1, 15), (3, 2)])
def test_copies_are_merged(how, systems, decimals):
    for seed in range(20):
        scores, is_h1 = simulate(seed, systems=systems)
        rows = COPIED[how](np.arange(len(is_h1)), np.random.default_rng(seed))
        assert trials_left(scores.round(decimals)[rows], is_h1[rows]) == len(set(rows))


@pytest.mark.parametrize("how", TIED)
@pytest.mark.parametrize(("n1", "n2", "systems"), [(60, 300, 1), (300, 300, 3), (5000, 20_000, 1)])
def test_honest_ties_all_count(how, n1, n2, systems):
    for seed in range(20 if n1 < 1000 else 2):
        scores, is_h1 = simulate(seed, n1, n2, systems)
        assert trials_left(TIED[how](scores, np.random.default_rng(seed)), is_h1) == n1 + n2


def test_a_few_copied_rows_are_found_among_very_many():
    scores, is_h1 = simulate(0, 6, 50_000)
    rows = np.append(np.arange(len(is_h1)), np.tile(np.arange(6), 99))
    assert trials_left(scores[rows], is_h1[rows]) == len(is_h1)


def test_a_tied_failure_value_keeps_its_share_of_a_copied_class():
    scores, is_h1 = simulate(0)
    scores[::4] = 0
    rows = np.append(np.arange(len(is_h1)), np.tile(np.arange(60), 9))
    assert trials_left(scores[rows], is_h1[rows]) == len(is_h1)


def test_oversampled_rows_give_the_values_of_the_rows_themselves(read, command):
    table, cases = read("upsampled"), read("upsampled_cases")
    once = pd.concat([table[table.label == "H1"].drop_duplicates(), table[table.label == "H2"]])
    with pytest.warns(bf.FusionWarning, match="^594 rows repeat"):
        found = bf.Fusion().fit(table[["score"]], table.label).log10_bf(cases)
    assert found == pytest.approx(bf.Fusion().fit(once[["score"]], once.label).log10_bf(cases), abs=0.01)
    assert found[1] == pytest.approx(-1, abs=0.3)
    assert "594 rows repeat" in command("fit @upsampled.csv -o model.nc")[2]
    assert bf.load("model.nc").log10_bf(cases) == pytest.approx(found)


@pytest.mark.parametrize("ids", [np.arange(1200), np.char.add("t", np.arange(1200).astype(str))])
def test_rows_with_different_ids_all_count(read, command, ids):
    table = read("upsampled")
    table.assign(trial=ids).to_csv("train.csv", index=False)
    assert "600 H1 trials" in command("fit train.csv -o model.nc")[1]
    assert bf.Fusion().fit(table[["score"]], table.label, ids).model_.training.counts == (600, 600)


@pytest.mark.parametrize("decimals", [0, 15])
@pytest.mark.filterwarnings("ignore:.*rows repeat")
def test_a_pair_in_both_orders_counts_once_if_its_scores_are_the_same(command, decimals):
    first, second = np.divmod(np.arange(400), 20)
    noise = np.random.default_rng(0).normal(size=(20, 20))
    table = pd.DataFrame({"enrol": first, "probe": second}).map("p{}".format)
    table["label"] = np.where(first == second, "same", "different")
    for matrix, different in ((noise + noise.T, 190), (noise, 380)):
        table.assign(score=(matrix + 3 * np.eye(20)).round(decimals).ravel()).to_csv("train.csv", index=False)
        saved = pd.read_csv("train.csv")
        model = bf.Fusion().fit(saved[["score"]], saved.label, saved[["enrol", "probe"]])
        assert model.model_.training.counts == (20, different)
        for options in ("", "--independent"):
            assert f"{different} H2 trials" in command(f"fit train.csv {options} -o model.nc")[1]


@pytest.mark.filterwarnings("ignore:.*rows repeat")
def test_no_copy_is_held_out_from_a_model_that_learnt_from_it(command):
    scores, is_h1 = simulate(1, 40, 80)
    twice, labels, options = np.repeat(scores, 2), np.repeat(is_h1, 2), {"folds": 3, "shape": "linear"}
    expected = bf.validation.heldout_llr(scores, is_h1, **options)
    assert bf.validation.heldout_llr(twice, labels, **options) == pytest.approx(expected.repeat(2))
    validation = bf.validate(twice, labels, by=np.resize(list("aabb"), 240), resamples=100, **options)
    assert validation.llr == pytest.approx(expected)
    assert [each.counts for each in validation.conditions] == [(20, 40)] * 2
    pd.DataFrame({"score": twice, "label": labels}).to_csv("train.csv", index=False)
    assert command("validate train.csv --shape linear --folds 3 --resamples 100 -o out")[0] == 0
    assert pd.read_csv("out/heldout.csv").llr.to_numpy() == pytest.approx(expected)


def test_copies_in_a_test_set_do_not_widen_the_bounds():
    train, (scores, is_h1) = simulate(1), simulate(2, 20, 40)
    with pytest.warns(bf.FusionWarning, match="In the test set, 540 rows repeat"):
        copied = bf.validate(*train, test=(np.repeat(scores, 10), np.repeat(is_h1, 10)), resamples=100)
    assert copied.support.overall == bf.validate(*train, test=(scores, is_h1), resamples=100).support.overall
