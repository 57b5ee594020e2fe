"""The prior as a density of all the coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.spec.form import Form


@dataclass(frozen=True, eq=False)
class Penalty:
    """Independent priors with these `means` and `scales`.

    The first d + 1 are those of `units` @ β, and have `df` degrees of freedom. The others are Normal.
    """

    means: Floats
    scales: Floats
    units: Floats
    df: float = np.inf

    @classmethod
    def build(cls, form: Form, scales: Floats) -> Self:
        prior, count, means = form.record_prior, len(form.systems) + 1, np.zeros(len(scales))
        means[:count] = prior.mean
        return cls(means, scales, form.to_raw if prior.raw else np.eye(count), prior.df)

    @property
    def heavy(self) -> slice:
        """The coefficients that have a Student t prior."""
        return slice(len(self.units) if self.df < np.inf else 0)

    def in_units(self, thetas: Floats) -> Floats:
        """Rows of coefficients, as the prior takes them."""
        count = len(self.units)
        return np.concatenate([thetas[..., :count] @ self.units.T, thetas[..., count:]], axis=-1)

    def residuals(self, thetas: Floats) -> Floats:
        """Of each row of coefficients. Under the prior they are standard Normal or standard t."""
        return (self.in_units(thetas) - self.means) / self.scales

    def log_density(self, thetas: Floats) -> Floats:
        """Up to a constant. Draws in single precision stay so, but for the first d + 1 coefficients."""
        count, rows = len(self.units), thetas.reshape(-1, thetas.shape[-1])
        # A row for each coefficient, since NumPy is slow along a short axis.
        terms = ((self.units @ rows[:, :count].T - self.means[:count, None]) / self.scales[:count, None]) ** 2
        terms = terms if self.df == np.inf else (self.df + 1) * np.log1p(terms / self.df)
        others = np.square(rows[:, count:]) @ (self.scales[count:] ** -2.0).astype(thetas.dtype)
        return np.asarray(-0.5 * (terms.sum(axis=0) + others)).reshape(thetas.shape[:-1])

    def as_gaussian(self, theta: Floats, covariance: Floats | None = None) -> tuple[Floats, Floats]:
        """The log prior's gradient at `theta`, and its precision.

        A Student t is a Normal whose precision is unknown. That is taken at its expectation, given coefficients
        with this mean and covariance, as in the EM algorithm (Lange, Little and Taylor 1989).
        """
        count, residuals, precisions = len(self.units), self.residuals(theta), self.scales**-2.0
        if self.df < np.inf:
            squares = residuals[:count] ** 2
            if covariance is not None:
                squares += np.diag(self.units @ covariance[:count, :count] @ self.units.T) * precisions[:count]
            precisions[:count] *= (self.df + 1) / (self.df + squares)
        gradient, precision = -precisions * self.scales * residuals, np.diag(precisions)
        gradient[:count] = gradient[:count] @ self.units
        precision[:count, :count] = self.units.T * precisions[:count] @ self.units
        return gradient, precision
