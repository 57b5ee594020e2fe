"""Kinds of H2, scores that are missing by class, and a specific source."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesfuse as bf
from bayesfuse.trials.sources import source_codes, trial_units

SHAPES = pytest.mark.parametrize("shape", ["curved", "linear"])
MEANS = {"target": (2, 2), "nontarget": (0, 2), "spoof": (2, 0)}
CASES = pd.DataFrame({"asv": [2.0, 0.5, 2.5], "cm": [2.0, 3.0, 0.5]})


@pytest.fixture(scope="module")
def attacks():
    kind = np.repeat(list(MEANS), [3000, 1500, 4500])
    scores = np.random.default_rng(0).normal([MEANS[name] for name in kind]).round(4)
    return pd.DataFrame(scores, columns=["asv", "cm"]).assign(kind=kind)


def fit_kinds(attacks, **options):
    return bf.Fusion(**options).fit(attacks[["asv", "cm"]], attacks.kind == "target", kinds=attacks.kind)


@SHAPES
def test_kinds_give_the_ratio_against_their_mixture(attacks, shape):
    model = fit_kinds(attacks, shape=shape)
    h1, other, spoof = (stats.multivariate_normal(mean).pdf(CASES) for mean in MEANS.values())
    found = model.evidence(CASES)
    assert found.log10_bf.to_numpy() == pytest.approx(np.log10(h1 / (0.25 * other + 0.75 * spoof)), abs=0.12)
    against = 10.0 ** -found[["log10_bf_against_nontarget", "log10_bf_against_spoof"]].to_numpy()
    for given, shares in [(None, (0.25, 0.75)), ({"spoof": 0.05}, (0.95, 0.05)), ({"spoof": 1}, (0, 1))]:
        assert model.log10_bf(CASES, kind_shares=given) == pytest.approx(-np.log10(against @ shares))
    assert model.llr([np.nan, np.nan], kind_shares={"spoof": 0.3}).tolist() == [0]


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        ({"twin": 0.1}, "kinds are nontarget, spoof"),
        ({"spoof": 0.2, "nontarget": 0.2}, "sum to 1"),
        ({"spoof": 5}, "0 to 1"),
    ],
)
def test_bad_shares_name_the_cause(attacks, shares, cause):
    with pytest.raises(bf.InputError, match=cause):
        fit_kinds(attacks, shape="linear", kind_shares=shares)


def test_several_negative_labels_are_kinds_on_the_command_line(attacks, command):
    attacks[::20].to_csv("train.csv", index=False)
    CASES.to_csv("cases.csv", index=False)
    status, printed, _ = command("fit train.csv --negative nontarget,spoof -o model.nc")
    assert status == 0
    assert "spoof (225 trials, share 0.75)" in printed
    assert "spoof 0.05" in command("apply model.nc cases.csv --kind-share spoof=0.05 -o out.csv")[2]
    expected = fit_kinds(attacks[::20], kind_shares={"spoof": 0.05}).llr(CASES)
    assert pd.read_csv("out.csv").llr.to_numpy() == pytest.approx(expected, rel=1e-12)


def test_kinds_on_real_scores(shared_data):
    train, test = (pd.read_csv(shared_data / "sasv" / f"{name}.csv.gz") for name in ("dev", "eval"))
    model = bf.Fusion().fit(train[["asv", "cm", "asv_organisers"]], train.label, kinds=train.kind)
    assert bf.metrics.cllr(test.label, model.llr(test)) <= 0.05


@SHAPES
def test_scores_that_are_missing_by_class_ask_what_that_means(read, shape):
    table, cases = read("censored"), read("cens_cases")
    with pytest.raises(bf.InputError, match=r"14.8% of the H1 trials but 82.5%.*missingness='evidence'"):
        bf.Fusion(shape=shape).fit(table[["score"]], table.label)
    with pytest.warns(bf.FusionWarning, match="scores are missing"):
        evidence, random = (
            bf.Fusion(shape=shape, missingness=choice).fit(table[["score"]], table.label).log10_bf(cases)
            for choice in ("evidence", "random")
        )
    assert evidence == pytest.approx([0.17, 0.87, -0.75], abs=0.15)
    assert evidence - random == pytest.approx(np.log10([852 / 175, 852 / 175, 148 / 825]), abs=0.005)
    assert random[2] == 0


@pytest.mark.filterwarnings("ignore:Training scores are missing")
@pytest.mark.parametrize(
    ("rows", "rates", "asks"),
    [
        (40, (0.1, 0.3), False),
        (100_000, (0.1, 0.11), False),
        (100_000, (0.001, 0.004), False),
        (2000, (0.02, 0.1), True),
    ],
)
def test_only_a_material_difference_beyond_chance_asks(gaussians, rows, rates, asks):
    table = gaussians(0, ("a", rows, rows, 0, 2))
    scores = table.score.mask(table.index % rows < rows * np.where(table.label, *rates))
    if asks:
        with pytest.raises(bf.InputError, match="missingness"):
            bf.Fusion(shape="linear").fit(scores, table.label)
    else:
        assert bf.Fusion(shape="linear").fit(scores, table.label).llr([np.nan]).tolist() == [0]


@pytest.mark.filterwarnings("ignore:Training scores are missing")
def test_gaps_that_a_condition_explains_are_no_evidence(gaussians):
    table = gaussians(0, ("poor", 200, 2000, 0, 2), ("good", 2000, 200, 0, 2))
    table.loc[(table.site == "poor") & (table.index % 2 == 0), "score"] = np.nan
    for choice in (None, "evidence"):
        model = bf.Fusion(shape="linear", conditions="site", missingness=choice)
        model.fit(table[["score", "site"]], table.label)
        assert model.log10_bf({"score": np.nan, "site": "poor"})[0] == pytest.approx(0, abs=0.01)


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
def test_a_rare_pattern_is_weak_evidence_and_an_unseen_one_none(gaussians):
    table = gaussians(0, ("a", 20, 2000, 0, 2)).assign(other=lambda t: np.where(t.index == 30, np.nan, t.index % 5))
    model = bf.Fusion(shape="linear", missingness="evidence").fit(table[["score", "other"]], table.label)
    rare, unseen = model.log10_bf([[3, np.nan], [np.nan, np.nan]])
    assert -0.3 < rare < 0
    assert unseen == 0


@SHAPES
def test_a_specific_source_counts_trials_by_their_other_sides(read, shape):
    table = read("one_suspect")
    model = bf.Fusion(shape=shape).fit(table[["score"]], table.label, table[["enrol", "probe"]])
    assert model.log10_bf([3.5])[0] == pytest.approx(2.6, abs=0.3)
    assert "100 H1 trials count as 100.0 and 500 H2 trials as 500.0" in " ".join(model.model_.notes())


def test_copies_of_the_named_samples_of_a_specific_source_add_nothing(read):
    table = read("one_suspect").assign(sample=lambda t: t.index.where(t.label == 1))
    values = [
        bf.Fusion(shape="linear").fit(t[["score"]], t.label, t[["enrol", "probe"]], samples=t["sample"]).log10_bf([3.5])
        for t in (table, pd.concat([table] * 5, ignore_index=True))
    ]
    assert values[1] == pytest.approx(values[0], abs=0.005)


def test_a_reference_sample_in_every_trial_is_fixed_and_others_tie_their_trials():
    sources, is_h1 = source_codes([["S", "S"], ["S", "S"], ["S", "a"], ["b", "S"]]), np.arange(4) < 2
    fixed, _ = trial_units(sources, is_h1, [["ref", "x"], ["ref", "y"], ["ref", "a1"], ["b1", "ref"]])
    assert [len(set(row)) for row in fixed] == [1] * 4
    assert len(np.unique(fixed)) == 4
    tied, specific = trial_units(sources, is_h1, [["x", "y"], ["z", "w"], ["x", "a1"], ["b1", "w"]])
    assert specific
    assert [bool(set(tied[row]) & set(tied[other])) for row in (0, 1) for other in (2, 3)] == [True, False, False, True]
    with pytest.raises(bf.InputError, match="no source stands on a side of every trial"):
        trial_units(source_codes(list("aabb")), is_h1, list("wxyz"))
