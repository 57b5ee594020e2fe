"""Importance sampling (Geweke 1989): draws around a Gaussian, weighted so that they follow the posterior.

They come from a Student t, whose tails are heavier than the posterior's, so that no weight can be very large.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import lgamma
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats, Ints, Reals
from bayesfuse.engines.weighted import BATCHES, Draws, by_batch
from bayesfuse.numerics.gaussian import Gaussian
from bayesfuse.numerics.likelihood import Likelihood, on_each_side
from bayesfuse.numerics.newton import Penalty
from bayesfuse.numerics.threads import map_threads, slices

FIRST_STAGE = 2**10
_LARGEST_STAGE = 2**16
_DRAWS_AT_ONCE = 2**12
_INFORMED = 0.6  # The data inform a direction whose variance is below this share of its prior's.
_LEAST_DF = 6  # of the proposal's Student t
_INWARD = 0.7  # The proposal is moved this many sds toward the prior's mean.
_ADAPTATIONS = 6
_PILOT_DRAWS = 2**13
# A block's points never span two chunks, since both sizes are powers of 2.
_SOBOL_BITS = 30
_SOBOL_CHUNK = 2**12


@dataclass(frozen=True, eq=False)
class Proposal:
    """A multivariate t with the centre and shape of a Gaussian. Draws come in antithetic pairs.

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
        """A proposal that has heavy tails only along the directions that the data inform.

        Other directions are nearly the prior's, and heavy tails in many dimensions would waste the draws.
        """
        whitened = penalty.in_units(shape.root) / penalty.scales
        whitened[:, penalty.heavy] = 0
        shares, axes = np.linalg.eigh(whitened @ whitened.T)
        heavy = axes[:, shares < _INFORMED]
        inward = penalty.means - shape.mean
        # Strong evidence is decided where all coefficients are nearer the prior's mean. Moving the draws a little
        # that way halves the number that the hardest cases need.
        mean = shape.mean + inward * _INWARD / max(np.linalg.norm(np.linalg.solve(shape.root.T, inward)), 3)
        return cls(Gaussian(mean, shape.root), min(max(_LEAST_DF, heavy.shape[1]), penalty.df), seed, heavy)

    def draw(self, first: int, count: int) -> tuple[Floats, Floats]:
        """The `count` draws that follow the `first`: their deviations, and (draws, sides) their log density."""
        size = len(self.shape.mean)
        pairs = count // 2
        df = self.df
        steps: Reals
        if self.heavy is None:
            steps = _quasi_random(size, df, self.seed, first // 2, pairs)
            heavy = size  # the number of directions with heavy tails
            normal = 0.0  # the squared length along the others
            squares = (steps**2).sum(axis=1)
        else:
            rng = np.random.Generator(np.random.SFC64([self.seed, first]))
            axes = self.heavy.astype(np.float32)
            steps = rng.standard_normal((pairs, size), np.float32)
            scales = df / rng.chisquare(df, pairs)
            within = steps @ axes
            heavy = axes.shape[1]
            squares = (within**2).sum(axis=1)
            normal = np.einsum("ij,ij->i", steps, steps) - squares
            squares = squares * scales
            # Stretching a subspace does not depend on which axes span it, which rounding could turn.
            steps += (within * (np.sqrt(scales) - 1).astype(np.float32)[:, None]) @ axes.T
        logs = lgamma((df + heavy) / 2) - lgamma(df / 2) - (heavy * np.log(df / 2) + size * np.log(2 * np.pi)) / 2
        logs -= np.log(self.shape.root.diagonal()).sum() + (normal + (df + heavy) * np.log1p(squares / df)) / 2
        return steps @ self.shape.root.astype(steps.dtype), np.column_stack([logs, logs])


@dataclass(frozen=True, eq=False)
class WarpedProposal:
    """For a line under a Student t prior: a proposal in the arcsinh of the prior's residuals.

    Such a prior leaves the posterior heavy tails along its axes, which no elliptical proposal covers. In the warped
    coordinates those tails decay exponentially. `shape` only gives the centre from which draws are measured.
    """

    shape: Gaussian
    warped: Proposal
    penalty: Penalty

    @classmethod
    def adapted(cls, plain: Proposal, likelihood: Likelihood, penalty: Penalty) -> Self:
        """It is moved in turn toward the moments of its own weighted draws (Cappé and others 2008)."""
        residuals = penalty.residuals(plain.shape.mean)
        root = penalty.in_units(plain.shape.root) / penalty.scales / np.hypot(1, residuals)
        mean = np.arcsinh(residuals)
        covariance = root.T @ root
        for number in range(_ADAPTATIONS):
            shape = Gaussian.of_quadratic(mean, np.zeros(len(mean)), np.linalg.inv(covariance))
            proposal = cls(plain.shape, replace(plain, shape=shape), penalty)
            pilot = ImportanceSampler(likelihood, penalty, proposal, 0).draw(
                2**24 + number * _PILOT_DRAWS, _PILOT_DRAWS
            )
            # Truncating the weights steadies the moments, and keeping some of the last covariance keeps it definite.
            weights = np.exp(np.minimum(pilot.log_weights[0] - np.quantile(pilot.log_weights, 0.995), 0))
            warped = np.arcsinh(penalty.residuals(pilot.centre + pilot.deviations))
            mean = np.average(warped, axis=0, weights=weights)
            covariance = 0.2 * covariance + 0.8 * np.cov(warped.T, aweights=weights, ddof=0)
        return proposal

    def draw(self, first: int, count: int) -> tuple[Floats, Floats]:
        """The pairs are no longer symmetric about the centre, so all draws are on one side."""
        penalty = self.penalty
        steps, logs = self.warped.draw(first, count)
        warped = (self.warped.shape.mean + by_batch([steps, -steps])).clip(-40, 40)  # far beyond any weight that counts
        thetas = np.linalg.solve(penalty.units, (penalty.means + penalty.scales * np.sinh(warped)).T).T
        jacobians = np.linalg.slogdet(penalty.units)[1] - np.log(penalty.scales * np.cosh(warped)).sum(axis=1)
        return thetas - self.shape.mean, (by_batch(list(logs.T)) + jacobians)[:, None]


@dataclass(frozen=True, eq=False)
class ImportanceSampler:
    """It gives stages of draws, each made when first needed, until there are `most` draws.

    At first each stage doubles the draws. The first `kept` draws stay in memory, and any others are made again.
    """

    likelihood: Likelihood
    penalty: Penalty
    proposal: Proposal | WarpedProposal
    most: float
    kept: float = np.inf
    stages: dict[int, Draws] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Draws]:
        first = 0
        while first < self.most:
            count = min(max(first, FIRST_STAGE), _LARGEST_STAGE)
            draws = self.stages.get(first) or self.draw(first, count)
            if first < self.kept:
                self.stages[first] = draws
            yield draws
            first += count

    def draw(self, first: int, count: int) -> Draws:
        """The `count` draws that follow the `first`."""
        size = min(count, _DRAWS_AT_ONCE)
        work = 5 * count * (self.likelihood.count + 5 * self.likelihood.size)
        blocks = map_threads(lambda start: self._block(start, size), range(first, first + count, size), work)
        deviations, log_weights = map(by_batch, zip(*blocks, strict=True))
        return Draws(self.proposal.shape.mean, deviations, np.ascontiguousarray(log_weights.T))

    def _block(self, first: int, count: int) -> tuple[Floats, Floats]:
        centre = self.proposal.shape.mean
        deviations, log_proposal = self.proposal.draw(first, count)

        def log_posterior(some: slice) -> Floats:
            own = deviations[some]
            sides = log_proposal.shape[1]
            log_prior = self.penalty.log_density(on_each_side(centre.astype(own.dtype), own, sides))
            return self.likelihood.at_draws(centre, own, sides) + log_prior

        # In parts, so that a first stage on very many rows is still shared between the cores.
        logs = map_threads(log_posterior, slices(len(deviations), count // 4), 5 * count * self.likelihood.count)
        return deviations, np.concatenate(logs) - log_proposal


@lru_cache(maxsize=48)
def _quasi_random(size: int, df: float, seed: int, first: int, count: int) -> Floats:
    """Points of a standard multivariate t, from Sobol points with a random digital shift for each batch.

    Each two coordinates are a bivariate t given those before, whose radius has a closed form. So one system's
    line takes just two dimensions, in which the points are far more even than in three.
    """
    planes = -(-size // 2)
    chunk, start = divmod(first // BATCHES, _SOBOL_CHUNK)
    shifts, points = _sobol_chunk(2 * planes, seed, chunk)
    digits = points[start : start + count // BATCHES] ^ shifts
    radial, angular = (digits.reshape(count, planes, 2).T + 0.5) / 2**_SOBOL_BITS
    angular[0] /= 2  # The antithetic draws have the other half of the circle.
    growth = radial ** (-2 / (df + 2 * np.arange(planes)))[:, None]  # of 1 + |x|² / df, with each plane
    radii = np.sqrt(df * growth.cumprod(axis=0) * (1 - 1 / growth))
    angles = 2 * np.pi * angular
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1).reshape(-1, count)[:size].T


@lru_cache(maxsize=16)
def _sobol_chunk(size: int, seed: int, chunk: int) -> tuple[Ints, Ints]:
    """Each batch's shift, and the digits of a run of points. Scrambling and skipping are slow, so blocks share them."""
    from scipy.stats.qmc import Sobol  # scipy.stats is slow to import, and the default model never comes here.

    rng = np.random.default_rng(seed)
    shifts = rng.integers(2**_SOBOL_BITS, size=(BATCHES, 1, size))
    sobol = Sobol(size, rng=rng)
    if chunk:
        sobol.fast_forward(chunk * _SOBOL_CHUNK)
    return shifts, (sobol.random(_SOBOL_CHUNK) * 2**_SOBOL_BITS).astype(np.int64)
