"""Curved models that each release wrote.

Most are of the first two systems of three_systems_40_120.csv. Two are of 320 + 320 trials with a failure value of 1.5.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf

HERE = Path(__file__).parent
CASES = [[1, 1], [2.5, 0.3], [-1, -2], [4, 4]]
INCOMPLETE = [[np.nan, 1.3], [-0.7, np.nan]]
# As release 0.2 gives them.
VALUES, INCOMPLETE_VALUES = [0.1280505, 0.5141669, -1.9784610, 2.6032413], [0.2215613, -0.9506130]
WEIGHTS = [-0.1526382, 1.5162275, 2.0515873]
FINGERPRINT = "4d50a053753b6021a7d8b78d36ce4d51ef132b60f1cf316d3fa5134611c3fcb3"
# As release 0.3 gives them.
VALUES_3 = [0.1121502, 0.5695795, -1.8942818, 2.504013]
WEIGHTS_3 = [-0.22014, 1.4571, 1.8006103]
FINGERPRINT_3 = "81202b30fd7f31adfeadc93d704c9c3a60e2e5a8ea78a6aa22627bbd45ac6dce"


@pytest.fixture(scope="module")
def new(simulated_data):
    table = pd.read_csv(simulated_data / "three_systems_40_120.csv")
    return bf.Fusion().fit(table.iloc[:, :2], table.label)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["model_v2_curved.nc", "model_v2_shared.nc"])
def test_format_2_gives_its_saved_values_and_matches_its_validation(name, saved_again, tmp_path):
    fusion = bf.load(HERE / name)
    if saved_again:
        fusion.save(tmp_path / name)
        fusion = bf.load(tmp_path / name)
    assert fusion.log10_bf(CASES) == pytest.approx(VALUES, abs=1e-6)
    assert fusion.weights().weight.to_numpy() == pytest.approx(WEIGHTS, abs=1e-6)
    assert fusion.model_.fingerprint() == FINGERPRINT
    record = bf.validation.read_validation(HERE / "validation_v2_curved", fusion.model_)
    assert bf.validation.assess_case(fusion.model_, CASES[3], record).log10_bf_reported == 1.26


@pytest.mark.filterwarnings("error")
def test_format_3_gives_its_saved_values():
    fusion = bf.load(HERE / "model_v3.nc")
    assert fusion.log10_bf(CASES) == pytest.approx(VALUES_3, abs=1e-5)
    assert fusion.weights().weight.to_numpy() == pytest.approx(WEIGHTS_3, abs=1e-4)
    assert fusion.model_.fingerprint() == FINGERPRINT_3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saved_again", [False, True])
def test_format_3_stays_the_model_that_it_was_where_a_case_needs_a_new_fit(saved_again, tmp_path):
    fusion = bf.load(HERE / "model_v3_failures.nc")
    if saved_again:
        fusion.save(tmp_path / "model.nc")
        fusion = bf.load(tmp_path / "model.nc")
    found = fusion.log10_bf([[1.5, 0.5], [-1, np.nan], [1.5, np.nan]])
    assert found == pytest.approx([0.136384, -0.456411, 0.055023], abs=1e-4)
    assert fusion.model_.fingerprint().startswith("1673da37326e5593d73da086")
    trials = fusion.model_.trials
    assert bf.Fusion().fit(trials.scores, trials.is_h1).model_.fingerprint() != fusion.model_.fingerprint()


@pytest.mark.filterwarnings("error")
def test_format_4_gives_its_saved_values_and_knows_its_copies():
    fusion = bf.load(HERE / "model_v4.nc")
    assert fusion.log10_bf([1.5, -1, 0.3]) == pytest.approx([0.069195, -0.460433, -0.033058], abs=1e-5)
    assert fusion.model_.fingerprint().startswith("8ea5073ad02654ba3ab843c5")
    assert len(set(fusion.copies_)) == 640


def test_a_model_of_measurements_gives_its_saved_scores_and_values():
    comparison = bf.load(HERE / "model_v3_measurements.nc")
    found = comparison.evidence([0.5, 1.0], [0.6, 0.9]).iloc[0]
    assert list(found[["two_level", "mahalanobis", "two_level_ranks", "robust_distance"]]) == pytest.approx(
        [1.8552164, 0.4270055, 1.5805635, 0.0735224], abs=1e-6
    )
    assert found.log10_bf == pytest.approx(1.001, abs=0.02)  # A line is fitted anew, within this promise.
    assert comparison.model_.fingerprint().startswith("01e07a52255634e96f809180")


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
def test_format_4_of_more_features_than_items_gives_its_saved_scores_and_guards():
    comparison = bf.load(HERE / "model_v4_measurements.nc")
    found = comparison.evidence(np.full(24, 0.5), [np.linspace(0, 1, 24), np.append(9, np.full(23, 0.5))])
    scores = [6.3569372, 2.4727255, 2.3827925, 0.9238991, 1.1169648]
    assert list(found.loc[0, list(comparison.model_.systems)]) == pytest.approx(scores, abs=1e-6)
    assert found.log10_bf[0] == pytest.approx(0.826, abs=0.02)  # A line is fitted anew, within this promise.
    assert "cannot support H1" in found.note[1]
    assert comparison.model_.fingerprint().startswith("5653f28bb90281ddbc4a6536")


def test_without_its_trials_it_has_the_values_of_each_system_alone():
    assert bf.load(HERE / "model_v2_shared.nc").log10_bf(INCOMPLETE) == pytest.approx(INCOMPLETE_VALUES, abs=1e-6)


def test_what_needs_a_new_fit_uses_the_new_model_and_says_so(new):
    fusion = bf.load(HERE / "model_v2_curved.nc")
    with pytest.warns(bf.FusionWarning, match=r"saved by bayesfuse 0\.2"):
        assert np.array_equal(fusion.log10_bf(INCOMPLETE), new.log10_bf(INCOMPLETE))
    with pytest.warns(bf.FusionWarning, match=r"saved by bayesfuse 0\.2"):
        assert set(fusion.pymc_model().named_vars) == set(new.pymc_model().named_vars)


def test_a_new_fit_does_not_take_the_old_models_validation(new):
    with pytest.raises(bf.InputError, match="not of this model"):
        bf.validation.read_validation(HERE / "validation_v2_curved", new.model_)
