"""Copies lower their class's count and leave its shares alone, and honest ties all count."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesfuse as bf
from bayesfuse.trials.copies import with_copies
from bayesfuse.trials.record import Trials


def simulate(seed, n1=60, n2=300, systems=1):
    is_h1 = np.arange(n1 + n2) < n1
    return np.random.default_rng(seed).normal(size=(n1 + n2, systems)) + 2 * is_h1[:, None], is_h1


def trials_left(scores, is_h1, *ids):
    return len(is_h1) - with_copies(Trials(scores, is_h1, tuple("abc"[: scores.shape[1]])), *ids).copied_rows


def effective_counts(fusion):
    return fusion.model_.submodels()[0].form.counts[0]


def as_separate_trials(scores, is_h1):
    return bf.Fusion().fit(scores, is_h1, np.char.add("t", np.arange(len(is_h1)).astype(str)))


COPIED = {
    "twice": lambda rows, rng: np.tile(rows, 2),
    "H1 oversampled": lambda rows, rng: np.append(rows, rng.choice(rows[:60], 240)),
    "resampled": lambda rows, rng: rng.choice(rows, len(rows)),
    "H1 copied unevenly": lambda rows, rng: np.append(rows, rows[:60].repeat(rng.geometric(0.1, 60))),
    "a part again": lambda rows, rng: np.append(rows, rows[::3]),
}
TIED = {
    "whole numbers": lambda x, rng: x.round(),
    "one decimal, in other units": lambda x, rng: x.round(1) * np.pi,
    "two decimals": lambda x, rng: x.round(2),
    "three decimals": lambda x, rng: x.round(3),
    "with floating-point noise": lambda x, rng: x.round(1) + 0.05 + (noise := rng.random(x.shape)) - noise,
    "logs of counts": lambda x, rng: np.log1p(rng.poisson(np.exp(x))),
    "counts": lambda x, rng: rng.poisson(np.exp(x)).astype(float),
    "a floor and a cap": lambda x, rng: x.clip(-0.3141, 2.718),
    "a failure value": lambda x, rng: np.where(rng.random((len(x), 1)) < 0.3, 0.73219, x),
    "saturated probabilities": lambda x, rng: expit(7 * x).astype(np.float32).astype(float),
}


@pytest.mark.parametrize("how", COPIED)
@pytest.mark.parametrize(("systems", "decimals"), [(1, 15), (3, 2)])
def test_copies_form_clusters(how, systems, decimals):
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


@pytest.mark.parametrize(("n1", "n2"), [(50, 50), (200, 200), (1000, 1000), (50, 20_000), (20_000, 20_000)])
@pytest.mark.parametrize("chances", [(0.6, 0.3), (0.75, 0.08)], ids=["overlapping", "separated"])
@pytest.mark.filterwarnings("ignore:.*rows repeat")
def test_ratios_of_counts_keep_their_values(n1, n2, chances):
    is_h1 = np.arange(n1 + n2) < n1
    for seed in range(4 if n2 < 2000 else 1):
        rng = np.random.default_rng(seed)
        totals = rng.integers(10, 60, n1 + n2)
        scores = rng.binomial(totals, np.where(is_h1, *chances)) / totals
        cases = np.quantile(scores, np.linspace(0, 1, 21))
        expected = as_separate_trials(scores, is_h1).log10_bf(cases)
        assert bf.Fusion().fit(scores, is_h1).log10_bf(cases) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("name", ["tied_value", "jaccard"])
@pytest.mark.filterwarnings("error")
def test_honest_ties_have_the_values_of_trials_with_ids(read, name):
    table = read(name)
    cases = np.append(table.score[::20], 0.6931)
    found = bf.Fusion().fit(table.score, table.label).log10_bf(cases)
    assert found == pytest.approx(as_separate_trials(table.score, table.label).log10_bf(cases))
    assert name != "tied_value" or found[-1] == pytest.approx(-2.49, abs=0.3)


@pytest.mark.parametrize("name", ["oversampled", "uneven_copies"])
def test_thirty_trials_bound_a_value_however_they_were_copied(read, command, name):
    table = read(name)
    with pytest.warns(bf.FusionWarning, match="rows repeat"):
        fusion = bf.Fusion().fit(table[["score"]], table.label)
    assert fusion.log10_bf([0.2]) == pytest.approx(-np.log10(10 * 31), abs=0.3)
    assert fusion.model_.training.counts == (table.label.sum(), 1000)
    assert np.array_equal(table.score[fusion.copies_], table.score)
    assert "Allowing for copied rows" in command(f"fit @{name}.csv -o model.nc")[2]
    saved = bf.load("model.nc")
    assert saved.log10_bf([0.2]) == pytest.approx(fusion.log10_bf([0.2]))
    assert saved.model_.fingerprint() == fusion.model_.fingerprint()


@pytest.mark.filterwarnings("ignore:.*rows repeat")
def test_a_tied_failure_value_keeps_its_share_of_a_copied_class():
    scores, is_h1 = simulate(0)
    scores[::4] = 0
    rows = np.append(np.arange(len(is_h1)), np.tile(np.arange(60), 9))
    cases, copied = [0, -1, 1, 3], bf.Fusion().fit(scores[rows], is_h1[rows])
    assert copied.log10_bf(cases) == pytest.approx(bf.Fusion().fit(scores, is_h1).log10_bf(cases), abs=0.05)
    assert effective_counts(copied) == pytest.approx([60, 300])


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
@pytest.mark.parametrize("sources", [None, np.arange(360) % 90])
def test_a_far_score_that_was_copied_is_no_failure_code(sources):
    scores, is_h1 = simulate(0)
    scores[0] = 500.5
    rows = np.append(np.arange(360), np.tile(np.arange(60), 2))
    named = None if sources is None else np.char.add("s", sources[rows].astype(str))
    assert bf.Fusion().fit(scores[rows], is_h1[rows], named).log10_bf([3.0]) > 1


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
def test_a_bootstrap_is_as_wide_as_one_of_untied_rows():
    (scores, is_h1), rng = simulate(0, 200, 200), np.random.default_rng(0)
    tied, untied = [], []
    for _ in range(60):
        rows = rng.integers(400, size=400)
        for values, noise in ((tied, 0), (untied, rng.normal(0, 1e-9, (400, 1)))):
            values.append(bf.Fusion().fit(scores[rows] + noise, is_h1[rows]).log10_bf(np.linspace(-2, 4, 7)))
    assert np.std(tied, axis=0) / np.std(untied, axis=0) == pytest.approx(1, abs=0.1)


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
    assert effective_counts(bf.load("model.nc")).tolist() == [600, 600]
    assert effective_counts(bf.Fusion().fit(table[["score"]], table.label, ids)).tolist() == [600, 600]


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
        once = saved[first <= second] if different == 190 else saved
        expected = bf.Fusion().fit(once[["score"]], once.label, once[["enrol", "probe"]])
        assert effective_counts(model) == pytest.approx(effective_counts(expected))
        for options, counts in (("", effective_counts(expected)), ("--independent", (20, different))):
            assert command(f"fit train.csv {options} -o model.nc")[0] == 0
            assert effective_counts(bf.load("model.nc")) == pytest.approx(counts)


@pytest.mark.filterwarnings("ignore:.*rows repeat")
def test_no_copy_is_held_out_from_a_model_that_learnt_from_it(command):
    scores, is_h1 = simulate(1, 40, 80)
    twice, labels, options = np.repeat(scores, 2), np.repeat(is_h1, 2), {"folds": 3, "shape": "linear"}
    expected = bf.validation.heldout_llr(scores, is_h1, **options)
    assert bf.validation.heldout_llr(twice, labels, **options) == pytest.approx(expected.repeat(2), abs=0.01)
    validation = bf.validate(twice, labels, by=np.resize(list("aabb"), 240), resamples=100, **options)
    assert validation.llr == pytest.approx(expected.repeat(2), abs=0.01)
    assert np.array([each.effective for each in validation.conditions]) == pytest.approx(np.array([(20, 40)] * 2))
    once = bf.validate(scores, is_h1, resamples=100, **options)
    assert validation.metrics.loc["cllr"].to_numpy() == pytest.approx(once.metrics.loc["cllr"], abs=0.002)
    pd.DataFrame({"score": twice, "label": labels}).to_csv("train.csv", index=False)
    assert command("validate train.csv --shape linear --folds 3 --resamples 100 -o out")[0] == 0
    assert pd.read_csv("out/heldout.csv").llr.to_numpy() == pytest.approx(validation.llr)


def test_copies_in_a_test_set_do_not_widen_the_bounds():
    train, (scores, is_h1) = simulate(1), simulate(2, 20, 40)
    copied = bf.validate(*train, test=(np.repeat(scores, 10), np.repeat(is_h1, 10)), resamples=100)
    assert "In the test set, 540 rows repeat" in str(copied)
    once = bf.validate(*train, test=(scores, is_h1), resamples=100)
    assert copied.support.overall == pytest.approx(once.support.overall)


@pytest.mark.filterwarnings("ignore:.*rows repeat")
def test_copies_in_training_do_not_hide_a_test_set_that_was_learnt_from():
    scores, is_h1 = simulate(1)
    with pytest.raises(bf.InputError, match="not new to the model"):
        bf.validate(scores.repeat(3, axis=0), is_h1.repeat(3), test=(scores[::2], is_h1[::2]))


@pytest.mark.parametrize("how", [how for how in COPIED if how != "resampled"])
@pytest.mark.filterwarnings("ignore:.*rows repeat")
def test_no_copying_but_a_bootstrap_leaves_a_class_more_than_its_trials(how):
    scores, is_h1 = simulate(0)
    rows = COPIED[how](np.arange(len(is_h1)), np.random.default_rng(0))
    assert (effective_counts(bf.Fusion().fit(scores[rows], is_h1[rows])) <= [60.001, 300.001]).all()
