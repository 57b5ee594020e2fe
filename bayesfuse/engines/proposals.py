"""Distributions around a Gaussian, with heavier tails than the posterior's, from which importance sampling draws."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import lgamma
from typing import Self

import numpy as np
from scipy.special import gammaincinv, ndtri

from bayesfuse.arrays import Floats
from bayesfuse.engines.gaussian import Gaussian
from bayesfuse.engines.weighted import BATCHES, by_batch
from bayesfuse.spec.penalty import Penalty

_INFORMED = 0.6  # The data inform a direction whose posterior variance is below this share of its prior's.
_LEAST_DF = 6
_INWARD = 0.7  # sds
_WARPED_LIMIT = 100  # keeps sinh finite, and only touches weights below exp(−100)
_TRUNCATION = 0.995  # the quantile at which weights are cut when a proposal is adapted, which steadies the moments
_KEPT_SHARE = 0.2  # of the last covariance in the next, which so stays positive definite
_SOBOL_BITS = 30


@dataclass(frozen=True, eq=False)
class MultivariateT:
    """A Student t with the centre and shape of a Gaussian. Draws come in antithetic pairs.

    With `heavy`, an orthonormal (size, k) matrix in the Gaussian's whitened coordinates, only those directions have
    the t's tails, and the draws are pseudo-random and in single precision. Without it they are quasi-random, which
    gives far more digits in few dimensions.
    """

    shape: Gaussian
    df: float
    seed: int
    heavy: Floats | None = None

    @classmethod
    def where_informed(cls, shape: Gaussian, penalty: Penalty, seed: int) -> Self:
        """Other directions are nearly the prior's, and heavy tails in many dimensions would waste the draws."""
        whitened = penalty.in_units(shape.root) / penalty.scales
        whitened[:, penalty.heavy] = 0
        shares, axes = np.linalg.eigh(whitened @ whitened.T)
        heavy = axes[:, shares < _INFORMED]
        # Strong evidence is decided where all coefficients are nearer the prior's mean. Moving the draws a little
        # that way halves the number that the hardest cases need.
        inward = penalty.means - shape.mean
        distance = np.linalg.norm(np.linalg.solve(shape.root.T, inward))
        shape = Gaussian(shape.mean + inward * _INWARD / max(distance, 3), shape.root)
        return cls(shape, min(max(_LEAST_DF, heavy.shape[1]), penalty.df), seed, heavy)

    def draw(self, first: int, count: int) -> tuple[Floats, Floats]:
        """The `count` draws that follow the `first`: their deviations, and (draws, sides) their log density."""
        size, pairs = len(self.shape.mean), count // 2
        if self.heavy is None:
            steps = _quasi_random(size, self.df, self.seed, first // 2, pairs)
            half, logs = steps @ self.shape.root, self._log_t(np.einsum("ij,ij->i", steps, steps), size)
        else:
            rng, heavy = np.random.Generator(np.random.SFC64([self.seed, first])), self.heavy.astype(np.float32)
            steps, scales = rng.standard_normal((pairs, size), np.float32), self.df / rng.chisquare(self.df, pairs)
            within = steps @ heavy
            all_squares, squares = (np.einsum("ij,ij->i", each, each) for each in (steps, within))
            # Stretching a subspace does not depend on which axes span it, which rounding could turn.
            steps += (within * (np.sqrt(scales) - 1).astype(np.float32)[:, None]) @ heavy.T
            half = steps @ self.shape.root.astype(np.float32)
            logs = self._log_t(squares * scales, heavy.shape[1])
            logs -= (all_squares - squares + (size - heavy.shape[1]) * np.log(2 * np.pi)) / 2
        return half, np.column_stack([logs, logs])

    def log_density(self, thetas: Floats) -> Floats:
        """Where all directions are heavy."""
        steps = (thetas - self.shape.mean) @ np.linalg.inv(self.shape.root)
        return self._log_t((steps**2).sum(axis=1), thetas.shape[1])

    def _log_t(self, squares: Floats, size: int) -> Floats:
        constant = lgamma((self.df + size) / 2) - lgamma(self.df / 2) - size / 2 * np.log(self.df * np.pi)
        log_volume = np.log(self.shape.root.diagonal()).sum()
        return np.asarray(constant - log_volume - (self.df + size) / 2 * np.log1p(squares / self.df))


@dataclass(frozen=True, eq=False)
class Mixture:
    """For a line under a Student t prior: a t, mixed evenly with one in the arcsinh of the prior's residuals.

    Such a prior leaves the posterior heavy tails along its axes, which no elliptical proposal covers. In the warped
    coordinates those tails decay exponentially, so the weights stay bounded (Owen and Zhou 2000).
    """

    plain: MultivariateT
    warped: MultivariateT
    penalty: Penalty

    @classmethod
    def around(cls, plain: MultivariateT, penalty: Penalty, df: float) -> Self:
        residuals = penalty.residuals(plain.shape.mean)
        root = penalty.in_units(plain.shape.root) / penalty.scales / np.hypot(1, residuals)
        shape = _gaussian(np.arcsinh(residuals), root.T @ root)
        return cls(plain, MultivariateT(shape, df, plain.seed + 1), penalty)

    @property
    def shape(self) -> Gaussian:
        return self.plain.shape

    def draw(self, first: int, count: int) -> tuple[Floats, Floats]:
        """The warped part is not symmetric about the centre, so there are no antithetic draws."""
        penalty, (plain, _) = self.penalty, self.plain.draw(first, count)
        warped = self.warped.shape.mean + self.warped.draw(first, count)[0]
        in_units = penalty.means + penalty.scales * np.sinh(warped.clip(-_WARPED_LIMIT, _WARPED_LIMIT))
        deviations = by_batch([plain, in_units @ np.linalg.inv(penalty.units).T - self.shape.mean])
        residuals = penalty.residuals(thetas := self.shape.mean + deviations)
        jacobians = np.linalg.slogdet(penalty.units)[1] - np.log(penalty.scales * np.hypot(1, residuals)).sum(axis=1)
        densities = self.plain.log_density(thetas), self.warped.log_density(np.arcsinh(residuals)) + jacobians
        return deviations, np.logaddexp(*densities)[:, None] - np.log(2)

    def adapted(self, deviations: Floats, log_weights: Floats) -> "Mixture":
        """With the warped part moved toward the moments of these weighted draws (Cappé and others 2008)."""
        weights = np.exp(np.minimum(log_weights - np.quantile(log_weights, _TRUNCATION), 0))
        warped = np.arcsinh(self.penalty.residuals(self.shape.mean + deviations))
        covariance = np.cov(warped.T, aweights=weights, ddof=0)
        covariance += _KEPT_SHARE * (self.warped.shape.covariance - covariance)
        shape = _gaussian(np.average(warped, axis=0, weights=weights), covariance)
        return replace(self, warped=replace(self.warped, shape=shape))


def _gaussian(mean: Floats, covariance: Floats) -> Gaussian:
    return Gaussian.of_quadratic(mean, np.zeros(len(mean)), np.linalg.inv(covariance))


@lru_cache(maxsize=48)
def _quasi_random(size: int, df: float, seed: int, first: int, count: int) -> Floats:
    """Points of a standard multivariate t, from Sobol points with a random digital shift for each batch."""
    from scipy.stats.qmc import Sobol  # scipy.stats is slow to import, and the default model never comes here.

    rng = np.random.default_rng(seed)
    shifts, sobol = rng.integers(2**_SOBOL_BITS, size=(BATCHES, 1, size + 1)), Sobol(size + 1, rng=rng)
    if first:
        sobol.fast_forward(first // BATCHES)
    digits = (sobol.random(count // BATCHES) * 2**_SOBOL_BITS).astype(np.int64) ^ shifts
    unit = (digits.reshape(count, -1) + 0.5) / 2**_SOBOL_BITS
    return np.asarray(ndtri(unit[:, 1:]) * np.sqrt(df / 2 / gammaincinv(df / 2, unit[:, :1])))
