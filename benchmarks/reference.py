"""Slow Bayes factors under the default prior that share no code with the package."""

import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from bayesfuse.arrays import Bools, Floats


@cache
def from_tests(name: str) -> SimpleNamespace:
    """A program that the tests use too."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "tests" / f"{name}.py")))


def curved(scores: Floats, is_h1: Bools, cases: Floats) -> Floats:
    """By the plain NumPy program of the default model, from its 8,192 draws."""
    program = from_tests("additive_model")
    fitted = program.fit(scores, is_h1, cases)
    return np.asarray(program.log10_bf(fitted, *program.draw(fitted)))


def linear(scores: Floats, is_h1: Bools, cases: Floats) -> Floats:
    """By importance sampling around the mode, which suits the benchmarks' overlapping classes and no others."""
    from scipy.special import expit, logsumexp
    from scipy.stats.qmc import MultivariateNormalQMC

    centre = (scores[is_h1].mean(axis=0) + scores[~is_h1].mean(axis=0)) / 2
    scale = np.sqrt(sum(((scores[side] - centre) ** 2).mean(axis=0) for side in (is_h1, ~is_h1)) / 2)
    rows, cases = (np.column_stack([np.ones(len(x)), (x - centre) / scale]) for x in (scores, cases))
    signs = np.where(is_h1, 1.0, -1.0)
    rows, offsets = rows * signs[:, None], signs * np.log(is_h1.sum() / (~is_h1).sum())
    beta = np.zeros(rows.shape[1])
    for _ in range(20):
        miss = expit(-(rows @ beta + offsets))
        precision = (rows.T * miss * (1 - miss)) @ rows + np.eye(len(beta)) / 25
        beta += np.linalg.solve(precision, miss @ rows - beta / 25)
    # The more rows, the nearer the posterior is to a Gaussian, and the fewer draws it needs.
    count = 2 ** int(np.clip(np.log2(1e9 / len(rows)), 10, 17))
    normal = MultivariateNormalQMC(np.zeros(len(beta)), rng=0).random(count // 2)
    normal = np.vstack([normal, -normal])
    widen = 1 + min(0.3, 10 / np.sqrt(len(rows)))
    draws = beta + widen * normal @ np.linalg.cholesky(np.linalg.inv(precision)).T
    logs = (normal**2).sum(axis=1) / 2 - (draws**2).sum(axis=1) / 50
    for part in np.array_split(np.arange(len(rows)), len(rows) * count // 2**20 + 1):
        logs -= np.log1p(np.exp(-(draws @ rows[part].T + offsets[part]))).sum(axis=1)
    means = [[logsumexp(logs - np.logaddexp(0, sign * draws @ case)) for sign in (-1, 1)] for case in cases]
    return np.array([(h1 - h2) / np.log(10) for h1, h2 in means])
