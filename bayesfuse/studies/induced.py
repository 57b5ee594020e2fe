"""The prior on β that follows, through Eq. 16, from the Gaussian reference's prior on its means (Eq. 17)."""

from dataclasses import dataclass

import numpy as np

from bayesfuse.errors import InputError
from bayesfuse.spec.priors import PyMCPrior
from bayesfuse.studies.gaussian import check_gaussian_model


@dataclass(frozen=True)
class InducedPrior:
    """A prior function whose model depends on these fields alone, so that its compiled form can be kept."""

    sigma: float
    prior_means: tuple[float, float]
    nu: float

    @property
    def __name__(self) -> str:
        return f"induced_prior(sigma={self.sigma:g}, prior_means={self.prior_means}, nu={self.nu:g})"

    def __call__(self, names: tuple[str, ...]) -> object:
        import pymc as pm

        if len(names) != 2:
            raise InputError(f"The induced prior is for one system, not {len(names) - 1}.")
        first, second = self.prior_means
        # (μ1 − μ2)/σ and (μ1 + μ2)/(2σ) are independent and have no units, so NUTS finds them easier than β.
        separation = pm.Normal("separation", (first - second) / self.sigma, np.sqrt(2 * self.nu))
        midpoint = pm.Normal("midpoint", (first + second) / (2 * self.sigma), np.sqrt(self.nu / 2))
        return [-separation * midpoint, separation / self.sigma]


def induced_prior(sigma: float = 1.0, prior_means: tuple[float, float] = (1.5, 0.0), nu: float = 10.0) -> PyMCPrior:
    """The prior on one system's line that the Gaussian reference model implies (Eq. 16 and 17).

    β0 = (μ2² − μ1²)/(2σ²) and β1 = (μ1 − μ2)/σ², with μ_i ~ N(prior_means[i], nu σ²).

    Parameters
    ----------
    sigma : float
        The scores' known sd, σ.
    prior_means : (float, float)
        The prior means of μ1 and μ2, the mean scores under H1 and H2.
    nu : float
        Their prior variance, in units of σ².

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> fusion = Fusion(shape="linear", prior=induced_prior(nu=4), case_odds="design")
    >>> fusion.prior.raw  # It is on the scores' own scale.
    True
    """
    check_gaussian_model(sigma, prior_means, nu)
    return PyMCPrior(InducedPrior(sigma, (prior_means[0], prior_means[1]), nu), raw=True)
