"""A Normal or Student t prior as a density of the standardised coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.spec.form import Form
from bayesfuse.spec.priors import as_record


@dataclass(frozen=True, eq=False)
class Penalty:
    """A prior under which each entry of `matrix @ β − shift` is a standard t; `df` is infinite for a Normal."""

    matrix: Floats
    shift: Floats
    df: float

    @classmethod
    def build(cls, form: Form) -> Self:
        prior, size = as_record(form.prior), len(form.systems) + 1
        mean, scale = np.full(size, prior.mean), np.full(size, prior.scale)
        matrix = form.to_raw if prior.raw else np.eye(size)
        return cls(matrix / scale[:, None], mean / scale, prior.df)

    def residuals(self, betas: Floats) -> Floats:
        return betas @ self.matrix.T - self.shift

    def log_density(self, betas: Floats) -> Floats:
        squares = self.residuals(betas) ** 2
        terms = squares if self.df == np.inf else (self.df + 1) * np.log1p(squares / self.df)
        return np.asarray(-0.5 * terms.sum(axis=-1))

    def as_gaussian(self, squares: Floats) -> tuple[Floats, Floats]:
        """Precision × mean, and precision, of the Normal that stands in for the prior at these squared residuals."""
        scaled = self.matrix.T if self.df == np.inf else self.matrix.T * (self.df + 1) / (self.df + squares)
        return scaled @ self.shift, scaled @ self.matrix
