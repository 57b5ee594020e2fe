"""Data and slow oracles that share no code with the package."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_expit, logsumexp


def standardised(scores, is_h1, cases):
    centre = (scores[is_h1].mean(axis=0) + scores[~is_h1].mean(axis=0)) / 2
    squares = (scores - centre) ** 2
    scale = np.sqrt((squares[is_h1].mean(axis=0) + squares[~is_h1].mean(axis=0)) / 2)
    return (scores - centre) / scale, (cases - centre) / scale


def log10_ratio(log_weights, log_odds):
    first, second = (logsumexp(log_weights + log_expit(sign * log_odds)) for sign in (1, -1))
    return (first - second) / np.log(10)


@pytest.fixture(scope="session")
def simulate():
    def draw(seed, systems, n1, n2, gap, correlation=0.3):
        """Scores, labels, and cases: typical, between the classes, strong and far out."""
        rng = np.random.default_rng(seed)

        def noise(rows):
            common, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, systems))
            return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own

        is_h1 = np.arange(n1 + n2) < n1
        cases = noise(6) + gap * np.array([[0], [0.5], [1], [3], [-3], [25]])
        return noise(n1 + n2) + gap * is_h1[:, None], is_h1, cases

    return draw


@pytest.fixture(scope="session")
def on_a_grid():
    def log10_bf(scores, is_h1, cases, priors=None, weights=(1.0, 1.0), design=False, raw=False):
        """One system: sum over a grid that is fine near 0, where a far case's wall is, and reaches far out."""
        z, cases = (scores, cases) if raw else standardised(scores, is_h1, cases)
        offset = np.log(weights[0] * is_h1.sum() / (weights[1] * (~is_h1).sum()))
        priors = priors or (stats.norm(0, 5), stats.norm(0, 5))
        u, v = np.linspace(-9, 9, 401)[:, None], np.linspace(-12, 12, 901)
        intercept, slope = np.sinh(u), 0.05 * np.sinh(v)
        logs = priors[0].logpdf(intercept) + priors[1].logpdf(slope) + np.log(np.cosh(u) * np.cosh(v))
        for value, h1 in zip(z, is_h1, strict=True):
            margin = (intercept + slope * value + offset) * (1 if h1 else -1)
            logs += weights[0 if h1 else 1] * (np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin))))
        own = offset if design else 0.0
        return np.array([log10_ratio(logs, intercept + slope * case + own) for case in cases]) - own / np.log(10)

    return log10_bf


@pytest.fixture(scope="session")
def from_prior_draws():
    def log10_bf(scores, is_h1, cases, prior):
        """Any number of systems but only a few trials: weigh draws from the prior by the likelihood."""
        z, cases = standardised(scores, is_h1, cases)
        draws = prior.rvs((1_500_000, z.shape[1] + 1), random_state=np.random.default_rng(0))
        margins = draws[:, :1] + draws[:, 1:] @ z.T + np.log(is_h1.sum() / (~is_h1).sum())
        logs = log_expit(np.where(is_h1, margins, -margins)).sum(axis=1)
        return np.array([log10_ratio(logs, draws[:, 0] + draws[:, 1:] @ case) for case in cases])

    return log10_bf
