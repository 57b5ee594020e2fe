"""Distributions that place the integration nodes."""

from dataclasses import dataclass
from functools import lru_cache
from math import lgamma

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.nodes import REPLICATES
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.simd import kernel, project
from bayesfuse.spec.penalty import Penalty

BATCH = 2**16  # the most Sobol points that are made at once
# A mixture is adapted in this many rounds. Each draws pilot nodes: more of them from `_MANY_COEFFICIENTS` on.
_ADAPTATIONS, _PILOT_NODES, _MORE_PILOT_NODES, _MANY_COEFFICIENTS = 6, 2**12, 2**14, 9
# Weights are truncated at this quantile, which steadies the moments.
_TRUNCATION = 0.995
# Each round's covariance is this blend of the last and the new estimate, so it stays positive definite.
_OLD_SHARE, _NEW_SHARE = 0.2, 0.8
# Added to the seed, so that these points are independent of all others.
_WARPED_STREAM, _PILOT_STREAM = 2, 10
# Warped points are clipped here, so that sinh stays finite. It only touches weights below exp(−100).
_WARPED_LIMIT = 100
_POINTS_PER_BLOCK = 256  # They stay in cache while every coefficient is computed.


@dataclass(frozen=True, eq=False)
class MultivariateT:
    """A multivariate t with the centre and shape of a Gaussian: its tails are heavier than the posterior's."""

    shape: Gaussian
    df: float

    def points(self, count: int, seed: int, batch: int = 0) -> tuple[Floats, Floats]:
        """Quasi-random points as (coefficients, count), and their log density. Each `batch` gives others.

        Sobol points are slow to make, and the t is spherical, so further points are the first ones rotated.
        """
        size, copies = len(self.shape.mean), max(1, count // BATCH)
        standard, log_density = _standard_points(size, count // copies, self.df, seed)
        parts = []
        for copy in range(copies):
            matrix = self.shape.root.T
            if batch or copy:
                matrix = matrix @ np.linalg.qr(np.random.default_rng([batch, copy]).normal(size=(size, size)))[0]
            parts.append(_place(standard, np.ascontiguousarray(matrix), self.shape.mean))
        return _join(parts), _join([log_density - self.shape.log_volume] * copies)

    def log_density(self, betas: Floats) -> Floats:
        standard = (betas - self.shape.mean) @ np.linalg.inv(self.shape.root)
        return _log_t(standard, self.df) - self.shape.log_volume


@dataclass(frozen=True, eq=False)
class Mixture:
    """A multivariate t in β, mixed evenly with a second one in the coordinates asinh(the prior's residuals).

    Student t priors leave the posterior heavy tails along their axes, which no elliptical proposal in β covers.
    In the second coordinates those tails decay exponentially, so the weights stay bounded.
    """

    plain: MultivariateT
    warped: MultivariateT
    penalty: Penalty

    def points(self, count: int, seed: int, batch: int = 0) -> tuple[Floats, Floats]:
        warped = self.warped.points(count // 2, seed + _WARPED_STREAM, batch)[0]
        residuals = np.sinh(np.clip(warped, -_WARPED_LIMIT, _WARPED_LIMIT))
        tails = np.linalg.inv(self.penalty.matrix) @ (residuals + self.penalty.shift[:, None])
        columns = _join([self.plain.points(count // 2, seed, batch)[0], tails])
        return columns, self.log_density(columns.T)

    def log_density(self, betas: Floats) -> Floats:
        residuals = self.penalty.residuals(betas)
        log_jacobian = np.linalg.slogdet(self.penalty.matrix)[1] - np.log1p(residuals**2).sum(axis=1) / 2
        warped = self.warped.log_density(np.arcsinh(residuals)) + log_jacobian
        return np.asarray(np.logaddexp(self.plain.log_density(betas), warped) - np.log(2))


def focused_df(size: int) -> float:
    """Degrees of freedom for a proposal fitted to one target, of `size` coefficients.

    They grow with the dimension, since heavy tails waste ever more nodes there.
    """
    return 4.0 + size / 2


def propose(target: Target, bulk: Gaussian, df: float, seed: int) -> MultivariateT | Mixture:
    """A proposal around the bulk of the target. Under a Student t prior, it is adapted to pilot nodes."""
    penalty = target.penalty
    plain = MultivariateT(bulk, min(df, penalty.df + 1))
    if penalty.df == np.inf:
        return plain
    residuals = penalty.residuals(bulk.mean)
    mean, root = np.arcsinh(residuals), bulk.root @ penalty.matrix.T / np.hypot(1, residuals)
    covariance = root.T @ root
    count = _PILOT_NODES if target.size < _MANY_COEFFICIENTS else _MORE_PILOT_NODES
    for batch in range(_ADAPTATIONS):
        shape = Gaussian.from_precision(mean, np.linalg.inv(covariance))
        proposal = Mixture(plain, MultivariateT(shape, focused_df(target.size)), penalty)
        columns, log_density = proposal.points(count, seed + _PILOT_STREAM, batch)
        logs = target.log_density(columns.T) - log_density
        weights = np.exp(np.minimum(logs - np.quantile(logs, _TRUNCATION), 0))
        warped = np.arcsinh(penalty.residuals(columns.T))
        mean = np.average(warped, axis=0, weights=weights)
        covariance = _OLD_SHARE * covariance + _NEW_SHARE * np.cov(warped.T, aweights=weights, ddof=0)
    return proposal


def _join(parts: list[Floats]) -> Floats:
    """Join along the last axis, keeping each replicate's points together."""
    if len(parts) == 1:
        return parts[0]
    leading = parts[0].shape[:-1]
    return np.concatenate([part.reshape(*leading, REPLICATES, -1) for part in parts], axis=-1).reshape(*leading, -1)


def _log_t(points: Floats, df: float) -> Floats:
    size = points.shape[1]
    constant = lgamma((df + size) / 2) - lgamma(df / 2) - size / 2 * np.log(df * np.pi)
    return np.asarray(constant - (df + size) / 2 * np.log1p(np.einsum("ij,ij->i", points, points) / df))


@lru_cache(maxsize=24)
def _standard_points(size: int, count: int, df: float, seed: int) -> tuple[Floats, Floats]:
    """Scrambled Sobol points of a standard multivariate t."""
    # scipy.stats is slow to import, and large training sets never come here.
    from scipy.special import gammaincinv, ndtri
    from scipy.stats.qmc import Sobol

    streams = np.random.default_rng([seed, count, round(df * 100)]).spawn(REPLICATES)
    # Half a grid step keeps the points off 0.
    unit = np.vstack([Sobol(size + 1, rng=rng).random(count // REPLICATES) for rng in streams]) + 2.0**-31
    points = ndtri(unit[:, 1:]) * np.sqrt(df / 2 / gammaincinv(df / 2, unit[:, :1]))
    return np.ascontiguousarray(points.T), _log_t(points, df)


@kernel
def _place(standard: Floats, matrix: Floats, mean: Floats) -> Floats:
    out = np.empty(standard.shape)
    for first in range(0, standard.shape[1], _POINTS_PER_BLOCK):
        for k in range(len(mean)):
            project(matrix[k], mean[k], standard, first, out[k, first : first + _POINTS_PER_BLOCK])
    return out
