"""The Gaussian reference model, whose likelihood ratio and Bayes factor have closed forms.

Under H_i, the scores are N(μ_i, Σ_i) with Σ_i known, and μ_i ~ N(δ_i, νΣ_i). The paper has one score, and Σ_i = σ².
"""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10, refuse_float


@dataclass(frozen=True)
class ExactRatio:
    """A value without numerical error: a float for one case, an array for an array of cases."""

    log10: float | Floats
    error: float = 0.0
    reliable: bool = True

    def __float__(self) -> NoReturn:
        refuse_float()


def lr_true(
    case: ArrayLike, means: ArrayLike = (1.5, 0.0), sigma: ArrayLike = 1.0, *, cov: ArrayLike | None = None
) -> ExactRatio:
    """The likelihood ratio at the true means under H1 and H2 (Eq. 16).

    Parameters
    ----------
    case : float or (m,); for d scores, (d,) or (m, d)
    means : (2,), or (2, d) for d scores
        The mean under H1, and that under H2.
    sigma : float or (2,)
        The scores' standard deviation: one for both propositions, or one for each.
    cov : (d, d) or (2, d, d), optional
        In place of `sigma`, the scores' covariance: one for both propositions, or one for each.

    Examples
    --------
    >>> round(lr_true(3.0).log10, 3)
    1.466
    >>> round(lr_true([1.0, 1.0], means=[[1, 1], [0, 0]], cov=[[1, 0.5], [0.5, 1]]).log10, 3)
    0.29
    """
    centres = _two_means("means", means, None if cov is None else np.atleast_1d(finite("cov", cov)).shape[-1])
    return _ratio(case, centres, _roots(sigma, cov, centres.shape[1]))


def bf_true(
    case: ArrayLike,
    h1_scores: ArrayLike,
    h2_scores: ArrayLike,
    sigma: ArrayLike = 1.0,
    prior_means: ArrayLike = (1.5, 0.0),
    nu: float = 10.0,
    *,
    cov: ArrayLike | None = None,
) -> ExactRatio:
    """BF_TRUE, the ratio of the two posterior predictive densities at the case (Eq. 18-21).

    It knows that the scores are Gaussian, and their spread. Only their means are learnt from the training scores.

    Parameters
    ----------
    case, sigma, cov
        As in `lr_true`.
    h1_scores, h2_scores : (n,), or (n, d) for d scores
        The training scores of each class.
    prior_means : (2,) or (2, d)
        The centre of the prior on each class's mean.
    nu : float
        That prior's variance, as a multiple of the scores'.

    Examples
    --------
    >>> round(bf_true(3.0, [1.0, 2.0], [-0.5, 0.5]).log10, 3)
    0.993
    """
    given = [finite("h1_scores", h1_scores), finite("h2_scores", h2_scores)]
    classes = [scores if scores.ndim == 2 else scores.reshape(-1, 1) for scores in given]
    if max(scores.ndim for scores in given) > 2 or classes[0].shape[1] != classes[1].shape[1]:
        shapes = " and ".join(str(scores.shape) for scores in given)
        raise InputError(f"h1_scores and h2_scores must be (trials, systems), of the same systems, not {shapes}.")
    priors = _two_means("prior_means", prior_means, classes[0].shape[1])
    # The prior is worth 1/ν trials. What is still unknown of a mean widens the predictive density.
    trials = 1 / positive("nu", nu) + np.array([len(scores) for scores in classes])
    shifts = np.array([(scores - prior).sum(axis=0) for scores, prior in zip(classes, priors, strict=True)])
    roots = _roots(sigma, cov, priors.shape[1]) * np.sqrt(1 + 1 / trials)[:, None, None]
    return _ratio(case, priors + shifts / trials[:, None], roots)


def check_gaussian_model(sigma: float, means: tuple[float, float], nu: float = 1.0) -> None:
    """The paper's own: one score, with one sd."""
    positive("sigma", sigma)
    positive("nu", nu)
    _two_means("means", means, 1)


def finite(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, without NaN or infinity.")
    return array


def positive(name: str, value: float) -> float:
    if (number := finite(name, value)).ndim or number <= 0 or isinstance(value, str):
        raise InputError(f"{name} must be one number above 0, not {value!r}.")
    return float(number)


def _two_means(name: str, given: ArrayLike, size: int | None) -> Floats:
    """(2, size). One number for a class stands for each of its scores."""
    means = finite(name, given)
    if means.shape[:1] != (2,) or means.shape[1:] not in ((), (size or means.shape[-1],)):
        raise InputError(f"{name} must be two means, H1's and then H2's, with a number for each score; not {given!r}.")
    return np.broadcast_to(means.reshape(2, -1), (2, size or means.size // 2))


def _roots(sigma: ArrayLike, cov: ArrayLike | None, size: int) -> Floats:
    """(2, size, size): the Cholesky factor of each class's covariance."""
    sds = finite("sigma", sigma)
    if sds.shape not in ((), (2,)) or (sds <= 0).any() or (cov is not None and (sds != 1).any()):
        raise InputError(f"sigma must be one or two numbers above 0, not {sigma!r}. Or give covariances as cov= alone.")
    if cov is None:
        return np.broadcast_to(sds, 2)[:, None, None] * np.eye(size)
    matrices = finite("cov", cov)
    if matrices.shape not in ((size, size), (2, size, size)) or not np.allclose(matrices, matrices.mT):
        raise InputError(
            f"cov must be one symmetric {size} × {size} matrix, or two. It has the shape {matrices.shape}."
        )
    try:
        return np.asarray(np.linalg.cholesky(np.broadcast_to(matrices, (2, size, size))), dtype=np.float64)
    except np.linalg.LinAlgError:
        raise InputError("cov must be positive definite.") from None


def _ratio(case: ArrayLike, means: Floats, roots: Floats) -> ExactRatio:
    """Of two Normal densities."""
    cases = finite("case", case)
    size = means.shape[1]
    if size > 1 and cases.shape[-1:] != (size,):
        raise InputError(f"A case must have {size} scores, but the shape is {cases.shape}.")
    rows = cases.reshape(-1, size)
    first, second = (np.linalg.solve(root, (rows - mean).T) for mean, root in zip(means, roots, strict=True))
    log_widths = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
    llr = ((second - first) * (second + first)).sum(axis=0) / 2 + (log_widths[1] - log_widths[0])
    log10 = llr.reshape(cases.shape if size == 1 else cases.shape[:-1]) / LN10
    return ExactRatio(log10 if log10.ndim else float(log10))
