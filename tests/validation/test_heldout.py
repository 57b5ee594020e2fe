"""Held-out values: nothing about a trial's sources may reach the model that values it."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import bayesfuse as bf
from bayesfuse import Fusion
from bayesfuse.model import Model
from bayesfuse.trials.record import Trials
from bayesfuse.trials.sources import source_codes
from bayesfuse.validation.folds import make_folds

SIDES = ["enrol", "probe"]
Linear = partial(bf.Fusion, shape="linear")
heldout_llr = partial(bf.heldout_llr, shape="linear")


def as_trials(table, systems=("a",), sides=SIDES):
    sources = source_codes(table[sides]) if sides else None
    return Trials(table[list(systems)].to_numpy(), (table.label == "same").to_numpy(), tuple(systems), sources)


@pytest.mark.parametrize("scheme", ["leave-out", "grouped"])
def test_no_training_row_touches_either_source(pairs, scheme):
    trials = as_trials(pairs(25))
    folds = make_folds(trials, scheme)
    for row, own in enumerate(trials.sources):
        # The fold's first row decides its training set, so look at that one's.
        first = np.argmax(folds.of_trial == folds.of_trial[row])
        assert not np.isin(trials.sources[folds.training_rows(first)], own).any()


def test_leave_out_is_a_refit_without_the_two_sources(pairs):
    table = pairs(8)
    llr = heldout_llr(table.a, table.label, table[SIDES], scheme="leave-out")
    for row, trial in table.iterrows():
        rest = table[~table[SIDES].isin([trial.enrol, trial.probe]).any(axis=1)]
        refit = Linear().fit(rest.a, rest.label, rest[SIDES])
        assert llr[row] == pytest.approx(refit.llr([trial.a])[0], rel=1e-12)


@pytest.mark.parametrize("scheme", ["leave-out", "grouped"])
@pytest.mark.parametrize("transform", [None, "logit"])
def test_wrecking_the_sources_other_trials_changes_nothing(pairs, scheme, transform):
    """They would move the centre and scale, the logit's limits, the weights and the effective counts."""
    table = pairs(9)
    table["a"] = expit(table.a)
    table.loc[3, "a"] = 1.0
    tied = table[SIDES].isin(table.loc[3, SIDES].tolist()).any(axis=1) & (table.index != 3)
    wrecked = table.assign(a=table.a.mask(tied, 1 - 1e-12))
    options = {"scheme": scheme, "folds": 5, "transform": transform, "keep_outliers": True}
    before, after = (heldout_llr(t.a, t.label, t[SIDES], **options) for t in (table, wrecked))
    assert before[3] == pytest.approx(after[3], rel=1e-12)
    assert np.median(np.abs(before - after)[~tied]) > 0.1  # The wreck does show in other folds.


def test_a_trials_own_label_does_not_reach_its_value(pairs):
    table = pairs(8)
    flipped = table.label.mask(table.index == 3, "same")
    values = [heldout_llr(table.a, labels, table[SIDES])[3] for labels in (table.label, flipped)]
    assert values[0] == pytest.approx(values[1], rel=1e-12)


def test_row_order_and_the_order_of_sides_do_not_matter(pairs):
    table = pairs(14)
    mixed = table.sample(frac=1, random_state=1)
    llr = heldout_llr(table.a, table.label, table[SIDES], scheme="grouped", folds=4)
    again = heldout_llr(mixed.a, mixed.label, mixed[SIDES[::-1]], scheme="grouped", folds=4)
    np.testing.assert_allclose(again, llr[mixed.index], atol=0.005 * np.log(10))


def test_stratified_folds_spread_each_class_and_state_their_assumption(pairs):
    trials = as_trials(pairs(20), sides=None)
    folds = make_folds(trials)
    assert np.bincount(folds.of_trial[trials.is_h1]).tolist() == [6] * 10
    assert set(folds.training_rows(0)) == set(np.flatnonzero(folds.of_trial != folds.of_trial[0]))
    assert "assumes independent trials" in str(folds)


@pytest.mark.parametrize(
    ("sources", "systems", "sides", "shape", "name"),
    [
        (30, "a", SIDES, "linear", "Leave-one/two-sources-out (465 fits)"),
        (30, "a", ["enrol"], "linear", "Leave-one-source-out (30 fits)"),
        (30, "ab", SIDES, "linear", "10 groups (55 fits)"),
        (200, "a", SIDES, "linear", "6 groups (21 fits)"),
        (30, "a", SIDES, "curved", "10 groups (55 fits)"),
        (30, "abc", SIDES, "curved", "6 groups (21 fits)"),
    ],
)
def test_auto_groups_only_where_leaving_out_is_slow(pairs, sources, systems, sides, shape, name):
    trials = as_trials(pairs(sources, systems), systems, sides)
    assert name in str(make_folds(trials, fit_work=Model.of(trials, Fusion(shape=shape).spec_for(())).fit_work))


@pytest.mark.parametrize(
    ("sources", "with_sources", "options", "message"),
    [
        (3, True, {}, "too little is left"),
        (8, True, {"scheme": "stratified"}, "same sources in training and held-out"),
        (8, False, {"scheme": "leave-out"}, "needs the trials' sources"),
        (8, False, {"scheme": "random"}, "must be one of"),
        (8, False, {"folds": 1}, "at least 2 folds"),
    ],
)
def test_impossible_schemes_are_refused(pairs, sources, with_sources, options, message):
    table = pairs(sources)
    with pytest.raises(bf.InputError, match=message):
        heldout_llr(table.a, table.label, table[SIDES] if with_sources else None, **options)


def test_the_direction_is_never_guessed(pairs):
    table = pairs(8)
    labels = table.label.map({"same": "cat", "different": "dog"})
    with pytest.raises(bf.InputError, match="positive="):
        heldout_llr(table.a, labels)
    llr = heldout_llr(table.a, labels, positive="cat")
    assert llr[labels == "cat"].mean() > 0 > llr[labels == "dog"].mean()


def test_a_shape_given_as_a_function_is_validated_and_reported(tmp_path):
    def line(x):
        import pymc as pm
        import pymc.dims

        return pm.Normal("intercept", 0, 5, initval=1.0) + pymc.dims.Normal("slope", 0, 5).values * x[:, 0]

    labels = np.arange(200) % 2
    scores = np.random.default_rng(0).normal(2 * labels)
    validation = bf.validate(scores, labels, shape=line, folds=2, resamples=100)
    assert validation.llr.clip(-3, 3) == pytest.approx(heldout_llr(scores, labels, folds=2).clip(-3, 3), abs=0.15)
    bf.reports.write_validation(validation, tmp_path)
    record = bf.validation.read_validation(tmp_path, validation.model)
    case = bf.validation.assess_case(validation.model, [2.0], record)
    bf.reports.write_case(case, bf.reports.Propositions("One.", "Two."), tmp_path / "case.html")
    assert "function line" in (tmp_path / "case.html").read_text(encoding="utf-8")
