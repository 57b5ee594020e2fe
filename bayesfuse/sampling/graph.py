"""The model, as PyMC states it. Every faster form of its log density is tested against this graph."""

import hashlib

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayesfuse.errors import InputError
from bayesfuse.sampling.problem import COEFFICIENT, LABEL, RAW, STANDARDISED, TRIAL, Case, Problem
from bayesfuse.spec.priors import Normal, Prior, PyMCPrior, RecordPrior
from bayesfuse.spec.regression import Regression

# A prior function's variables are named "prior::NAME", so no name of the user's can clash with ours.
PRIOR_PREFIX = "prior::"
LOG_PRIOR = "log_prior_of_"


def pymc_model(regression: Regression, prior: Prior, case: Case | None = None) -> pm.Model:
    """label ~ Bernoulli(sigmoid(g(x) + offset)), with a case as the last row if one is given.

    `beta` holds the intercept and weights of g in the scores' own units, and `beta_standardised` those on the
    standardised scores. The prior is on one of them, and the other is a Deterministic.
    """
    problem = Problem(regression, prior, case)
    rows = problem.rows()
    coords = {COEFFICIENT: problem.coefficients, TRIAL: np.arange(len(rows.is_h1))}
    with pm.Model(coords=coords) as model:
        name = RAW if prior.raw else STANDARDISED
        if isinstance(prior, PyMCPrior):
            given = pm.Deterministic(name, build_prior(prior, problem.coefficients), dims=COEFFICIENT)
        else:
            given = _record_prior(name, prior)
        if prior.raw:
            standardised = pm.Deterministic(STANDARDISED, pt.dot(problem.to_standardised, given), dims=COEFFICIENT)
        else:
            standardised = given
            pm.Deterministic(RAW, pt.dot(regression.to_raw, given), dims=COEFFICIENT)
        log_odds = pt.dot(rows.design, standardised) + rows.offsets
        pm.Bernoulli(LABEL, logit_p=log_odds, observed=rows.is_h1.astype(int), dims=TRIAL)
        if (rows.weights != 1).any():
            # The Bernoulli counts each row once; this takes it down to its weight.
            log_likelihood = -pt.softplus(np.where(rows.is_h1, -1.0, 1.0) * log_odds)
            pm.Potential("shared_sources", ((rows.weights - 1) * log_likelihood).sum())
    return model


def build_prior(prior: PyMCPrior, names: tuple[str, ...]) -> pt.TensorVariable:
    """Call the user's function inside the current model, and check what it returns."""
    with pm.Model(name=PRIOR_PREFIX.rstrip(":")) as scope:
        built = prior.build(names)
    wanted = f"The prior function must return one PyMC vector of {len(names)} values, for {', '.join(names)}"
    if isinstance(built, list | tuple):
        built = pt.stack(built)
    if not isinstance(built, pt.TensorVariable) or not scope.free_RVs:
        raise InputError(f"{wanted}, made from random variables. It returned {built!r}.")
    if (shape := tuple(built.shape.eval(mode="FAST_COMPILE").tolist())) != (len(names),):
        raise InputError(f"{wanted}. It returned shape {shape}.")
    if scope.discrete_value_vars:
        raise InputError("The prior function made a discrete variable, which NUTS cannot sample.")
    return built


def keep_log_prior(model: pm.Model) -> None:
    """Have the sampler record the log density of each of a prior function's terms, for prior sensitivity."""
    terms = {variable.name: pm.logp(variable, variable) for variable in model.free_RVs}
    terms |= {term.name: term for term in _prior_potentials(model)}
    with model:
        for name, term in terms.items():
            pm.Deterministic(LOG_PRIOR + name, term.sum())


def prior_fingerprint(prior: Prior, model: pm.Model) -> str:
    """SHA-256 of a prior. A function's name says little, so its graph in `model` stands for it."""
    if not isinstance(prior, PyMCPrior):
        return hashlib.sha256(repr(prior).encode()).hexdigest()
    # The first of our own variables is the vector that the function returned.
    vector = next(variable for variable in model.deterministics if PRIOR_PREFIX not in variable.name)
    nodes = list(ancestors([vector, *_prior_potentials(model)]))
    steps = [str(node.owner.op) for node in nodes if node.owner]
    numbers = [node.data.tolist() for node in nodes if isinstance(node, pt.TensorConstant)]
    return hashlib.sha256(repr((prior.raw, steps, numbers)).encode()).hexdigest()


def _prior_potentials(model: pm.Model) -> list[pt.TensorVariable]:
    return [term for term in model.potentials if term.name.startswith(PRIOR_PREFIX)]


def _record_prior(name: str, prior: RecordPrior) -> pt.TensorVariable:
    mean, scale = np.asarray(prior.mean), np.asarray(prior.scale)
    variable: pt.TensorVariable
    if isinstance(prior, Normal):
        variable = pm.Normal(name, mu=mean, sigma=scale, dims=COEFFICIENT)
    else:
        variable = pm.StudentT(name, nu=prior.df, mu=mean, sigma=scale, dims=COEFFICIENT)
    return variable
