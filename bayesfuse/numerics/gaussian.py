"""A multivariate Normal distribution, and the mean of a sigmoid under a univariate one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from bayesfuse.arrays import Floats

# sigmoid(g) = Σ share × Φ(slope × g), within 3e-9: Monahan and Stefanski (1992), "Normal scale mixture
# approximations to F*(z) and computation of the logistic-normal integral".
_SHARES, _SLOPES = np.array(
    [
        [0.003246343272134, 1.365340806296348],
        [0.051517477033972, 1.059523971016916],
        [0.195077912673858, 0.830791313765644],
        [0.315569823632818, 0.650732166639391],
        [0.274149576158423, 0.508135425366489],
        [0.131076880695470, 0.396313345166341],
        [0.027912418727972, 0.308904252267995],
        [0.001449567805354, 0.238212616409306],
    ]
).T[..., None]
_FARTHEST = 36  # sds, beyond which a Normal density underflows
# Added to a precision's diagonal, as a share of it, in turn until rounding no longer makes it singular.
_JITTERS = (0.0, 1e-14, 1e-11, 1e-8, 1e-4)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A Normal distribution with covariance root.T @ root."""

    mean: Floats
    root: Floats

    @classmethod
    def of_quadratic(cls, centre: Floats, gradient: Floats, precision: Floats) -> Self:
        """That whose log density has this gradient at `centre`. Its mean is one step of Newton's method from there.

        The root is the inverse of a Cholesky factor, which changes smoothly with the data, so the draws do too.
        """
        for jitter in _JITTERS:
            factor, failed = lapack.dpotrf(precision + np.diag(jitter * precision.diagonal()), lower=True)
            if not failed:
                root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
                return cls(centre + root @ gradient @ root, root)
        raise FloatingPointError("The posterior's precision is not finite.")

    @cached_property
    def covariance(self) -> Floats:
        return self.root.T @ self.root

    def mode_above(self, least: Floats) -> Floats:
        """The most probable point whose coordinates are all at least these."""
        from scipy.optimize import lsq_linear  # It is slow to import, and no fit needs it.

        whiten = np.linalg.inv(self.root.T)
        mode: Floats = lsq_linear(whiten, whiten @ self.mean, (least, np.inf), "bvls").x
        return mode


def log_mean_sigmoid(mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
    """ln E[sigmoid(g)] for a Normal g, and its first two derivatives in the mean."""
    # sigmoid(g) = exp(g) sigmoid(−g) keeps the mixture out of its lower tail, where its relative error is large.
    flip = mean < -variance / 2
    slopes = _SLOPES / np.sqrt(1 + variance * _SLOPES**2)
    t = np.clip(np.where(flip, -mean - variance, mean) * slopes, -_FARTHEST, _FARTHEST)
    total = (_SHARES * ndtr(t)).sum(axis=0)
    densities = np.exp(t * t * -0.5) * slopes * (_SHARES / np.sqrt(2 * np.pi))
    log_mean = np.log(total)
    first = densities.sum(axis=0) / total
    second = -(densities * t * slopes).sum(axis=0) / total - first**2
    return np.where(flip, log_mean + mean + variance / 2, log_mean), np.where(flip, 1 - first, first), second
