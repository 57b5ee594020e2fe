"""The coefficients as the named variables of the graph and the traces. Values may be arrays of draws, or tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special, stats

from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import Solution
from bayesfuse.sampling.names import COEFFICIENT, COEFFICIENTS, COLUMN, RAW, SLOPE_AGREES, STANDARDISED, SYSTEM
from bayesfuse.spec.basis import TERM_DIMS, Basis
from bayesfuse.spec.priors import PyMCPrior, coefficient_names
from bayesfuse.spec.regression import Form

DIMS = {RAW: (COEFFICIENT,), STANDARDISED: (COEFFICIENT,), COEFFICIENTS: (COLUMN,), **TERM_DIMS}


def first_free(form: Form) -> int:
    """The first of the coefficients whose prior is ours to state. A prior function states that of β."""
    return len(form.systems) + 1 if isinstance(form.prior, PyMCPrior) else 0


def free_name(solution: Solution) -> str:
    """Of the one random variable that holds them, in the units of their prior. The paper's model has only β."""
    form = solution.regression.form
    return COEFFICIENTS if form.bounded else RAW if form.prior.raw else STANDARDISED


def named_draws(solution: Solution, thetas: Floats) -> dict[str, Floats]:
    """The graph's variables at these draws of the coefficients."""
    form = solution.regression.form
    basis = solution.basis
    beta = thetas @ basis.to_beta.T
    free = solution.near.penalty.in_units(thetas)[..., first_free(form) :]
    variables = {RAW: beta @ form.to_raw.T, STANDARDISED: beta}
    variables |= {name: thetas[..., columns] for name, columns in basis.other_terms.items()}
    return variables | {free_name(solution): free} if free.shape[-1] else variables


def coefficients_of(basis: Basis, variables: Mapping[str, Any], xp: Any = np) -> Any:
    """The inverse of `named_draws`. What the other terms add to β is taken out of it again."""
    beta = variables[STANDARDISED]
    terms = [variables[name].reshape((*tuple(beta.shape)[:-1], own.size)) for name, own in basis.other_terms.items()]
    added = xp.concatenate([beta, *terms], axis=-1) @ basis.to_beta.T - beta
    return xp.concatenate([beta - added, *terms], axis=-1)


def log_priors(solution: Solution, variables: Mapping[str, Floats]) -> dict[str, Floats]:
    """Of the variables that no function of the user's made. That of β is given the other terms."""
    form = solution.regression.form
    basis = solution.basis
    penalty = solution.near.penalty
    logs = {name: stats.norm.logpdf(variables[name], 0, penalty.scales[own]) for name, own in basis.other_terms.items()}
    thetas = coefficients_of(basis, variables)
    if not first_free(form):
        name = RAW if form.prior.raw else STANDARDISED
        own = slice(len(penalty.units))
        family = stats.norm() if penalty.df == np.inf else stats.t(penalty.df)
        logs[name] = family.logpdf(penalty.residuals(thetas)[..., own]) - np.log(penalty.scales[own])
    for rows in solution.made_up:
        logs[SLOPE_AGREES] = special.log_expit(thetas @ rows.matrix).sum(axis=-1)
    return logs


def coordinates(form: Form, solution: Solution | None = None) -> dict[str, list[Any]]:
    """The labels along the variables' dimensions. A shape function has no solution."""
    labels: dict[str, list[Any]] = {COEFFICIENT: coefficient_names(form.systems), SYSTEM: list(form.systems)}
    if solution and (basis := solution.basis).size > first_free(form):
        labels |= basis.labels(form.systems) | {COLUMN: list(range(first_free(form), basis.size))}
    return labels
