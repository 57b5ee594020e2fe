"""The maximum-likelihood plug-in LR."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import linprog
from statsmodels.discrete.discrete_model import Logit

import bayesfuse as bf

Linear = partial(bf.Fusion, shape="linear", keep_outliers=True)


def plugin(scores, is_h1, cases):
    return Linear().fit(scores, is_h1).evidence(cases).log10_lr_plugin.to_numpy()


def test_it_is_the_unpenalised_fit_without_the_offset(simulate):
    scores, is_h1, cases = simulate(0, 3, 50, 300, 1)
    peer = Logit(is_h1, np.column_stack([np.ones(len(scores)), scores])).fit(disp=False, tol=1e-12).params
    expected = (peer[0] + cases @ peer[1:] - np.log(50 / 300)) / np.log(10)
    assert plugin(scores, is_h1, cases) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_it_exists_exactly_when_a_linear_program_finds_no_separation(simulate, seed):
    scores, is_h1, _ = simulate(seed, 1 + seed % 4, 12, 12, 2)
    scores = scores.round() if seed % 2 else scores  # ties put trials on the separating plane
    rows = np.column_stack([np.ones(24), scores]) * np.where(is_h1, 1, -1)[:, None]
    separated = linprog(-rows.sum(axis=0), A_ub=-rows, b_ub=np.zeros(24), bounds=(-1, 1)).fun < -1e-7
    found = Linear().fit(scores, is_h1).evidence(scores[:1])
    assert np.isnan(found.log10_lr_plugin[0]) == separated
    assert ("separated" in found.note[0]) == separated


def test_a_copied_system_leaves_it_defined_only_for_cases_that_keep_the_copy(simulate):
    scores, is_h1, _ = simulate(1, 1, 40, 40, 1)
    found = plugin(scores * [1, 2], is_h1, [[1, 2], [1, 3]])
    assert found[0] == pytest.approx(plugin(scores, is_h1, [1])[0])
    assert np.isnan(found[1])
