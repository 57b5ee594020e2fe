"""Scores whose likelihood ratio is known. Each class is a mixture: a list of (share, distribution)."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import beta, cauchy, chi, gamma, lognorm, multivariate_normal, multivariate_t, norm, poisson, t


class Family(NamedTuple):
    h1: list
    h2: list

    def draw(self, n1, n2, rng):
        """(n, systems) scores, and which of them are H1."""
        parts = []
        for mixture, count in ((self.h1, n1), (self.h2, n2)):
            sizes = rng.multinomial(count, [share for share, _ in mixture])
            drawn = ((each, size) for (_, each), size in zip(mixture, sizes, strict=True) if size)
            parts += [np.reshape(each.rvs(size=size, random_state=rng), (size, -1)) for each, size in drawn]
        return np.vstack(parts).astype(float), np.arange(n1 + n2) < n1

    def log10_lr(self, scores):
        scores = scores[:, 0] if scores.shape[1] == 1 else scores
        return (_log_density(self.h1, scores) - _log_density(self.h2, scores)) / np.log(10)


class Failure(NamedTuple):
    """One value that a system gives when it fails. Beside it, any density counts for nothing."""

    value: float

    def rvs(self, size, random_state):
        return np.full(size, self.value)

    def logpdf(self, scores):
        return np.where(scores == self.value, 100.0, -np.inf)


def _log_density(mixture, scores):
    logs = [(each.logpmf if hasattr(each, "logpmf") else each.logpdf)(scores) for _, each in mixture]
    return logsumexp(logs, b=np.array([[share] for share, _ in mixture]), axis=0)


def overstated(found, truth):
    """Which log10 values are over 1 in size, and over 1 beyond the truth on that side."""
    return (np.abs(found) > 1) & (np.sign(found) * (found - truth) > 1)


def _systems(means, variance=1.0, correlation=0.0):
    return multivariate_normal(means, variance * (correlation + (1 - correlation) * np.eye(len(means))))


STANDARD = [(1, norm(0, 1))]
CONTINUOUS = {
    "equal spreads": Family([(1, norm(3, 1))], STANDARD),
    "narrow H1": Family([(1, norm(2, 0.3))], STANDARD),
    "rather narrow H1": Family([(1, norm(2, 0.5))], STANDARD),
    "narrow, far H1": Family([(1, norm(3, 0.3))], STANDARD),
    "wide H1": Family([(1, norm(3, 2))], STANDARD),
    "heavy tails": Family([(1, t(3, 4))], [(1, t(3))]),
    "Cauchy": Family([(1, cauchy(6))], [(1, cauchy())]),
    "failed H1 trials": Family([(0.95, norm(5, 1)), (0.05, norm(0, 1))], STANDARD),
    "twins": Family([(1, norm(5, 1))], [(0.98, norm(0, 1)), (0.02, norm(5, 1))]),
    "H2 on both sides": Family([(1, norm(0, 0.5))], [(0.5, norm(-4, 1)), (0.5, norm(4, 1))]),
    "a signed difference": Family([(1, norm(0, 0.1))], STANDARD),
    "a fine signed difference": Family([(1, norm(0, 0.02))], STANDARD),
    "a distance": Family([(1, chi(3, scale=0.2))], [(1, chi(3))]),
    "some very low H1": Family([(0.9, norm(4, 1)), (0.1, norm(-4, 0.5))], STANDARD),
    "a comb": Family([(0.5, norm(2, 0.3)), (0.5, norm(6, 0.3))], [(0.5, norm(0, 0.3)), (0.5, norm(4, 0.3))]),
    "probabilities": Family([(1, beta(8, 0.5))], [(1, beta(0.5, 8))]),
    "a narrow cluster": Family([(1, norm(4, 1))], [(0.95, norm(0, 1)), (0.05, norm(4.5, 0.05))]),
    "some very high H2": Family([(1, norm(4, 0.7))], [(0.98, norm(0, 1)), (0.02, norm(7, 0.3))]),
}
TIED_OR_SKEWED = {
    "counts": Family([(1, poisson(14))], [(1, poisson(4))]),
    "lognormal": Family([(1, lognorm(0.8, scale=15))], [(1, lognorm(1))]),
    "gamma": Family([(1, gamma(9))], [(1, gamma(2))]),
    "failures at the top": Family([(0.99, beta(8, 4)), (0.01, Failure(1))], [(0.99, beta(2, 10)), (0.01, Failure(1))]),
    "failures among H1": Family([(0.95, norm(4, 1)), (0.05, Failure(5))], [(0.95, norm(0, 1)), (0.05, Failure(5))]),
}
SEVERAL_SYSTEMS = {
    "3 correlated": Family([(1, _systems([2.5, 2, 1], 1, 0.5))], [(1, _systems([0, 0, 0], 1, 0.5))]),
    "2 good and 6 useless": Family([(1, _systems([2, 2, *[0] * 6]))], [(1, _systems([0] * 8))]),
    "2 with a narrow H1": Family([(1, _systems([2, 1.5], 0.16))], [(1, _systems([0, 0]))]),
    "2 with heavy tails": Family([(1, multivariate_t([3, 3], df=3))], [(1, multivariate_t([0, 0], df=3))]),
    "2, with spoofs that fool one": Family(
        [(1, _systems([3, 3]))], [(0.5, _systems([-1, 3])), (0.5, _systems([3, -1]))]
    ),
    "2, correlated only under H1": Family([(1, _systems([2, 2], 1, 0.9))], [(1, _systems([0, 0]))]),
}
