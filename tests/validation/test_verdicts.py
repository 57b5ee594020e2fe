"""What `validate` concludes, where the truth is known."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf

pytestmark = pytest.mark.usefixtures("without_pictures")
SIDES = ["enrol", "probe"]
QUICK = {"scheme": "grouped", "folds": 4, "resamples": 100}
Linear = partial(bf.Fusion, shape="linear")
heldout_llr = partial(bf.heldout_llr, shape="linear")
validate = partial(bf.validate, shape="linear")


def on_new_sources(train, test, systems, **options):
    held_out = test[systems], test.label, test[SIDES]
    return validate(train[systems], train.label, train[SIDES], test=held_out, resamples=100, **options)


def test_independent_systems_help(pairs):
    table = pairs(40, "ab", effect=0.2)
    validation = validate(table[["a", "b"]], table.label, table[SIDES], **QUICK)
    assert validation.passed
    assert validation.fusion_helped
    alone = heldout_llr(table.b, table.label, table[SIDES], scheme="grouped", folds=4)
    np.testing.assert_allclose(validation.system_llr["b"], alone, atol=1e-10)
    expected = bf.metrics.cllr(table.label, validation.llr) - bf.metrics.cllr(table.label, alone)
    assert validation.comparison.differences.value["cllr", "b"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [0.001, 0.3, 3])
def test_a_noisy_copy_does_not_help(pairs, seed, noise):
    table = pairs(25, seed=seed)
    table["copy"] = table.a + np.random.default_rng([seed, 7]).normal(0, noise, len(table))
    validation = validate(table[["copy", "a"]], table.label, table[SIDES], **QUICK)
    assert validation.fusion_helped is False
    assert "Fusion did not help" in repr(validation)


def test_a_copy_that_only_widens_the_prior_does_not_help(pairs):
    table = pairs(14, gap=12, repeats=2)
    table["copy"] = table.a + np.random.default_rng(7).normal(0, 0.1, len(table))
    validation = validate(table[["a", "copy"]], table.label, folds=2, resamples=100)
    assert (validation.comparison.differences.upper["cllr"] < 0).all()  # Cllr alone would be fooled.
    assert validation.fusion_helped is False
    assert validation.comparison.shortfall("a") == "it is not shown to tell the classes apart better (minCllr)"
    assert any("do not overlap" in caution for caution in validation.cautions)


@pytest.mark.parametrize("seed", range(4))
def test_a_worthless_system_does_not_pass(pairs, seed):
    table = pairs(30, seed=seed, gap=0)
    validation = validate(table.a, table.label, table[SIDES], **QUICK)
    assert not validation.passed
    assert validation.fusion_helped is None


def test_conditions_match_the_metrics_of_their_rows(pairs):
    table = pairs(30)
    same, odd = table.label == "same", table.index % 2 == 1
    table.loc[same & odd, "a"] -= 3.5
    by = pd.DataFrame({"room": np.where(odd, "bad", "good"), "kind": table.label})
    validation = validate(table.a, table.label, table[SIDES], by=by, **QUICK)
    cllr = validation.by_condition.value.xs("cllr", level="metric")
    assert cllr["room", "bad"] == pytest.approx(bf.metrics.cllr(same[odd], validation.llr[odd]))
    # A condition of one class is measured against all of the other.
    assert cllr["kind", "same"] == pytest.approx(validation.metrics.value.cllr)
    assert "The criteria are not met where room = bad." in validation.cautions


def test_prior_sensitivity_is_close_to_valuing_every_trial_again(pairs):
    table = pairs(30, gap=5, repeats=4)
    validation = validate(table.a, table.label, table[SIDES], **QUICK)
    for name, sd in (("narrower", 2.5), ("wider", 10)):
        llr = heldout_llr(table.a, table.label, table[SIDES], scheme="grouped", folds=4, prior=bf.Normal(sd))
        assert validation.sensitivity.cllr[name] == pytest.approx(bf.metrics.cllr(table.label, llr), rel=0.02)


def test_sample_ids_given_as_sources_are_flagged(pairs):
    table = pairs(20)
    validation = validate(table.a, table.label, (table.enrol + "a", table.probe + "b"), **QUICK)
    assert any("two different sources" in caution for caution in validation.cautions)


def test_a_test_set_is_valued_by_the_whole_model(pairs):
    train, test = pairs(30), pairs(30, seed=1, prefix="q")
    validation = on_new_sources(train, test, ["a"])
    fusion = Linear().fit(train[["a"]], train.label, train[SIDES])
    np.testing.assert_allclose(validation.llr, fusion.llr(test), atol=1e-10)
    assert validation.support.overall == bf.metrics.elub(test.label, validation.llr, test[SIDES])
    assert validation.cautions == ()


def test_a_training_source_on_the_other_side_of_a_test_trial_is_refused(pairs):
    test = pairs(10, seed=1, prefix="q")
    test.loc[5, "probe"] = "p000"
    with pytest.raises(bf.InputError, match="1 of the test set's 11 sources, such as 'p000'"):
        on_new_sources(pairs(10), test, ["a"])


@pytest.mark.parametrize("decimals", [0, 2, 10])
def test_copied_trials_are_told_from_coinciding_scores(pairs, decimals):
    train, test = pairs(30).round(decimals), pairs(30, seed=1, prefix="q").round(decimals)
    assert on_new_sources(train, test, ["a"]).cautions == ()
    with pytest.raises(bf.InputError, match="not new to the model"):
        on_new_sources(train, test.assign(a=train.a), ["a"])


def test_a_few_copied_trials_are_flagged(pairs):
    train, test = pairs(30), pairs(30, seed=1, prefix="q")
    test.loc[:1, "a"] = train.a[:2]
    assert "2 of the 525 test trials" in on_new_sources(train, test, ["a"]).cautions[0]


def test_a_failure_code_in_the_test_set_must_be_declared(pairs):
    train, test = pairs(20), pairs(20, seed=1, prefix="q")
    test.loc[:4, "a"] = -9999
    with pytest.raises(bf.InputError, match="failure code"):
        on_new_sources(train, test, ["a"])
    assert (on_new_sources(train, test, ["a"], missing=-9999).llr[:5] == 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criteria": {"accuracy": 0.1}}, "the metrics are cllr"),
        ({"criteria": {"eer_empirical": 5}}, "for 5% give 0.05"),
        ({"resamples": 3}, "at least 100"),
        ({"by": ["x"]}, "Unequal lengths"),
        ({"test": [1, 2, 3, 4]}, "Give test="),
    ],
)
def test_bad_options_are_refused(pairs, options, message):
    table = pairs(8)
    with pytest.raises(bf.InputError, match=message):
        validate(table.a, table.label, **options)


def test_fusion_helps_on_bssr1(shared_data):
    train, test = (pd.read_csv(shared_data / "bssr1" / name) for name in ("train.csv", "test.csv"))
    train, test = (each[(each.label == "target") | (each.index % 4 == 0)] for each in (train, test))
    validation = on_new_sources(train, test, list(train.columns[3:]), shape="curved")
    assert validation.fusion_helped
    assert validation.metrics.value.cllr < 0.02


def test_the_worst_errors_name_their_rows_and_a_recurring_source(pairs):
    table = pairs(30, gap=5, effect=0.1)
    rows = table.index[(table.label == "same") & (table.enrol == "p007")]
    table.loc[rows, "a"] = [-1, -3, -2]
    validation = validate(table.a, table.label, table[SIDES], **QUICK)
    assert validation.worst.trials.index[:3].tolist() == rows[[1, 2, 0]].tolist()
    assert f"p007, p007; row {rows[1]}, counted from 0" in repr(validation)
    assert next(iter(validation.worst.recurring)) == "p007"
    limited = validation.llr.clip(*np.multiply(validation.support.overall, np.log(10)))
    assert validation.limited_metrics.cllr == pytest.approx(bf.metrics.cllr(table.label, limited))


@pytest.mark.parametrize("method", ["elub", "invariance"])
def test_near_copies_do_not_widen_the_bounds_of_any_group(pairs, method):
    table = pairs(8, gap=6, repeats=1)
    copies = table.loc[table.index.repeat(50)].reset_index(drop=True)
    copies["a"] += np.random.default_rng(0).normal(0, 0.02, len(copies))
    once, many = (
        validate(t.a, t.label, t[SIDES], by=t.enrol < "p003", bounds=method, **QUICK) for t in (table, copies)
    )
    assert many.support.overall == pytest.approx(once.support.overall, abs=0.15)
    for first, second in zip(once.conditions, many.conditions, strict=True):
        assert second.bounds == pytest.approx(first.bounds, abs=0.15)
