"""A multivariate Normal distribution, held by a root of its covariance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A Normal distribution with covariance root.T @ root."""

    mean: Floats
    root: Floats

    @classmethod
    def from_precision(cls, mean: Floats, precision: Floats) -> Self:
        # Equal diagonals and a floor on the eigenvalues keep this finite for any scaling and collinearity.
        unit = np.sqrt(precision.diagonal())
        values, vectors = np.linalg.eigh(precision / unit / unit[:, None])
        return cls(mean, (vectors / np.sqrt(np.maximum(values, 1e-15))) @ vectors.T / unit)

    @property
    def covariance(self) -> Floats:
        return self.root.T @ self.root

    @property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.root)[1])

    def solve(self, vector: Floats) -> Floats:
        """covariance @ vector."""
        return self.root.T @ (self.root @ vector)
