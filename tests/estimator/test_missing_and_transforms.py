"""Cases that lack systems, and transformed scores."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesfuse as bf
from bayesfuse.trials.limits import MAX_PATTERNS

Linear = partial(bf.Fusion, shape="linear")


def test_a_case_is_valued_by_the_model_of_its_systems(table, is_h1):
    table.loc[[0, 1, 50], "face"] = np.nan
    table.loc[2, "voice"] = np.nan
    with pytest.warns(bf.FusionWarning, match="face in 2 H1 and 1 H2"):
        model = Linear(bf.Normal(sd=(1, 2, 3, 4)), "design").fit(table, is_h1)
    found = model.evidence([[1, np.nan, 0.1], [np.nan] * 3, [1, 5, 0.1]])
    pair = Linear(bf.Normal(sd=(1, 2, 4)), "design").fit(table.drop(index=2, columns="face"), np.delete(is_h1, 2))
    complete = table.notna().all(axis=1)
    three = Linear(bf.Normal(sd=(1, 2, 3, 4)), "design").fit(table[complete], is_h1[complete])
    assert found.llr.tolist() == pytest.approx([pair.llr([1, 0.1])[0], 0, three.llr([1, 5, 0.1])[0]])
    assert "missing face" in found.note[0]
    assert "no system" in found.note[1]


def test_a_declared_failure_code_on_real_scores(shared_data):
    train = pd.read_csv(shared_data / "bssr1" / "train.csv")
    test = pd.read_csv(shared_data / "bssr1" / "test_with_failures.csv").query("enrol == probe == 's365'")
    # One seed's value has an sd of 0.012.
    models = (Linear(missing=-1, random_state=seed).fit(train.iloc[:, 3:], train.label) for seed in range(5))
    value = np.mean([model.log10_bf(test)[0] for model in models])
    assert value == pytest.approx(13.741, abs=0.02)  # by separate importance sampling, good to 0.004


@pytest.mark.parametrize("code", [-999.9, -1e30])
def test_a_failure_code_is_found_among_single_precision_scores(table, is_h1, code):
    cases = np.array([[code, 5, 0.1], [np.nan, 5, 0.1]], dtype=np.float32)
    coded, blank = Linear(missing=code).fit(table, is_h1).llr(cases)
    assert coded == blank


def test_too_many_patterns_are_refused():
    rng = np.random.default_rng(0)
    model = Linear().fit(rng.normal(size=(50, 30)), np.arange(50) % 2)
    with pytest.raises(bf.InputError, match="patterns of missing"):
        model.llr(np.where(rng.random((2 * MAX_PATTERNS, 30)) < 0.5, np.nan, 0))


@pytest.mark.parametrize(("name", "inverse"), [("log", np.exp), ("asinh", np.sinh), ("logit", expit)])
def test_a_transform_equals_transforming_by_hand(table, is_h1, name, inverse):
    changed = table.assign(voice=inverse(table.voice))
    found = Linear(transform={"voice": name}).fit(changed, is_h1).llr(changed)
    assert found == pytest.approx(Linear().fit(table, is_h1).llr(table), abs=1e-6)


def test_logit_takes_zero_and_one_in_order(table, is_h1):
    probabilities = expit(4 * table.voice - 2).round(2)
    assert {0, 1} <= set(probabilities)
    values = Linear(transform="logit").fit(probabilities, is_h1).log10_bf([0, 1e-300, 1e-4, 0.5, 0.9999, 1])
    assert (np.diff(values) >= 0).all()
    assert -3 < values[0] < 0 < values[-1] < 3
