"""The Gaussian reference model, whose likelihood ratio and Bayes factor have closed forms.

Under H_i, x ~ N(μ_i, σ²) with σ known, and μ_i ~ N(δ_i, νσ²).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10


@dataclass(frozen=True)
class ClosedForm:
    """A value without numerical error: a float for one case, an array for an array of cases."""

    log10: float | Floats
    error: float = 0.0
    reliable: bool = True


def lr_true(case: ArrayLike, means: tuple[float, float] = (1.5, 0.0), sigma: float = 1.0) -> ClosedForm:
    """The likelihood ratio at the true means under H1 and H2 (Eq. 16).

    Parameters
    ----------
    case : float or (m,)
    means : the mean score under H1, and under H2
    sigma : the scores' sd

    Examples
    --------
    >>> round(lr_true(3.0).log10, 3)
    1.466
    """
    check_gaussian_model(sigma, means)
    first, second = means
    return _closed_form((first - second) / sigma * (_finite("case", case) - (first + second) / 2) / sigma)


def bf_true(
    case: ArrayLike,
    h1_scores: ArrayLike,
    h2_scores: ArrayLike,
    sigma: float = 1.0,
    prior_means: tuple[float, float] = (1.5, 0.0),
    nu: float = 10.0,
) -> ClosedForm:
    """BF_TRUE, the ratio of the two posterior predictive densities at the case (Eq. 18-21).

    Parameters
    ----------
    case : float or (m,)
    h1_scores, h2_scores : (n1,) and (n2,)
    sigma : the scores' sd
    prior_means, nu : the prior on each class's mean has these means, and variance nu × sigma²

    Examples
    --------
    >>> round(bf_true(3.0, [1.0, 2.0], [-0.5, 0.5]).log10, 3)
    0.993
    """
    check_gaussian_model(sigma, prior_means, nu)
    cases = _finite("case", case)

    def log_predictive(name: str, given: ArrayLike, prior_mean: float) -> Floats:
        scores = _finite(name, given)
        if scores.shape[1:] not in ((), (1,)):
            raise InputError(f"{name} must be the scores of one system, not of shape {scores.shape}.")
        # The prior is worth 1/ν trials. Variances are in units of σ².
        trials = 1 / nu + scores.size
        mean, variance = prior_mean + (scores - prior_mean).sum() / trials, 1 + 1 / trials
        return np.asarray(-(((cases - mean) / sigma) ** 2 / variance + np.log(variance)) / 2)

    return _closed_form(
        log_predictive("h1_scores", h1_scores, prior_means[0]) - log_predictive("h2_scores", h2_scores, prior_means[1])
    )


def check_gaussian_model(sigma: float, means: tuple[float, float], nu: float = 1.0) -> None:
    for name, value in (("sigma", sigma), ("nu", nu)):
        if not 0 < value < np.inf:
            raise InputError(f"{name} must be finite and above 0, not {value!r}.")
    if _finite("The means", means).shape != (2,):
        raise InputError(f"Give two means, H1's and then H2's, not {means!r}.")


def _finite(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, without NaN or infinity.")
    return array


def _closed_form(llr: Floats) -> ClosedForm:
    log10 = llr / LN10
    return ClosedForm(log10 if log10.ndim else float(log10))
