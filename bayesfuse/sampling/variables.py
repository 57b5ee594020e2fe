"""The coefficients as the named variables of the graph and the traces. Values may be arrays of draws, or tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import Solution
from bayesfuse.sampling.names import COEFFICIENT, RAW, STANDARDISED, SYSTEM
from bayesfuse.spec.basis import TERM_DIMS, Basis
from bayesfuse.spec.priors import PyMCPrior, coefficient_names
from bayesfuse.spec.regression import Form

DIMS = {RAW: (COEFFICIENT,), STANDARDISED: (COEFFICIENT,), **TERM_DIMS}


def first_free(form: Form) -> int:
    """The first of the coefficients whose prior is ours to state. A prior function states that of β."""
    return len(form.systems) + 1 if isinstance(form.prior, PyMCPrior) else 0


def standardised_name(basis: Basis) -> str:
    """A curve's weight has no units, so a curved model has only the one β."""
    return STANDARDISED if basis.is_straight else RAW


def free_name(form: Form) -> str:
    """Of β in the units of its prior."""
    return STANDARDISED if form.splines[0].is_straight and not form.prior.raw else RAW


def named_draws(solution: Solution, thetas: Floats) -> dict[str, Floats]:
    """The graph's variables at these draws of the coefficients."""
    basis = solution.basis
    beta = thetas @ basis.to_beta.T
    variables = {RAW: beta @ solution.regression.form.to_raw.T, standardised_name(basis): beta}
    return variables | {name: thetas[..., columns] for name, columns in basis.other_terms.items()}


def coefficients_of(basis: Basis, variables: Mapping[str, Any], xp: Any = np) -> Any:
    """The inverse of `named_draws`. What the other terms add to β is taken out of it again."""
    beta = variables[standardised_name(basis)]
    terms = [variables[name].reshape((*tuple(beta.shape)[:-1], own.size)) for name, own in basis.other_terms.items()]
    added = xp.concatenate([beta, *terms], axis=-1) @ basis.to_beta.T - beta
    return xp.concatenate([beta - added, *terms], axis=-1)


def log_prior_of_beta(solution: Solution, variables: Mapping[str, Floats]) -> dict[str, Floats]:
    """A term for each coefficient, given those before it. It is empty if a function of the user's states that prior.

    The other terms' priors are the lower level of a hierarchy, whose sds come from the data. A test of sensitivity must
    leave such priors as they are (Kallioinen et al. 2023), or it takes their shrinkage for a conflict with the data.
    """
    form = solution.regression.form
    penalty = solution.near.penalty
    if first_free(form):
        return {}
    # The whole weights share the joint weight, and each takes in its bends' tilts.
    loadings = solution.basis.to_beta * penalty.scales
    root = np.linalg.cholesky(loadings @ loadings.T)
    name = free_name(form)
    residuals = (variables[name] - penalty.means[: len(root)]) @ np.linalg.inv(root).T
    family = stats.norm() if penalty.df == np.inf else stats.t(penalty.df)
    return {name: family.logpdf(residuals) - np.log(root.diagonal())}


def coordinates(form: Form, solution: Solution | None = None) -> dict[str, list[Any]]:
    """The labels along the variables' dimensions. A shape function has no solution."""
    labels: dict[str, list[Any]] = {COEFFICIENT: coefficient_names(form.systems), SYSTEM: list(form.systems)}
    if solution:
        labels |= solution.basis.labels(form.systems, solution.regression.trials.context)
    return labels
