"""Ratios that no rising curve can follow. Each right value comes from the simulation that made the file."""

import io

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf


@pytest.fixture
def values(command):
    def fit_and_apply(name):
        assert command(f"fit @{name}.csv -o model.nc")[0] == 0
        return pd.read_csv(io.StringIO(command(f"apply model.nc @{name}_cases.csv")[1])).log10_bf

    return fit_and_apply


def test_a_failure_value_that_both_classes_share_is_no_evidence(values):
    assert values("atom_zero")[0] == pytest.approx(0, abs=0.3)


def test_nor_is_a_rare_level_that_they_share(values):
    assert values("three_levels")[1] == pytest.approx(0, abs=0.3)


def test_the_wider_class_takes_both_tails(values):
    assert 1 < values("unequal_sd")[1] < 1.81 + 0.3


def test_the_ratio_turns_down_beyond_a_narrow_class(read):
    table = read("narrow_h1")
    assert bf.Fusion().fit(table.score, table.label).log10_bf([3.0])[0] == pytest.approx(0.06, abs=0.3)


def test_two_systems_of_which_either_suffices_are_not_simply_added(values):
    assert 0.87 - 0.3 < values("either_system")[0] < 2


def test_counts_are_valued_like_the_plain_programs(read, reference):
    table = read("slow_counts")
    scores, is_h1 = table[["s0", "s1", "s2"]].to_numpy(), (table.label == "H1").to_numpy()
    fitted = reference.fit(scores, is_h1, cases := scores[::100])
    expected = reference.log10_bf(fitted, *reference.draw(fitted))
    found = bf.Fusion().fit(scores, is_h1).log10_bf(cases)
    assert (np.abs(found - expected) <= np.maximum(0.05, 0.03 * np.abs(expected))).all()
