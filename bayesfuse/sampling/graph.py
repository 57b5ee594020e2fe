"""The model, as PyMC states it. The engine and the whitened graph are both tested against this one.

Only what a user or a fold may change is `pm.Data`, since each adds half a second to the user's `pm.sample`.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import Solution, solve
from bayesfuse.sampling import names
from bayesfuse.sampling.functions import call_prior, call_shape
from bayesfuse.sampling.records import CaseRow
from bayesfuse.sampling.variables import DIMS, coefficients_of, coordinates, first_free, free_name
from bayesfuse.spec.basis import EFFECTS, Basis
from bayesfuse.spec.priors import PyMCPrior
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.spec.strata import Placement

type Tensor = pt.TensorVariable

_NEARLY_NORMAL = 1e9  # degrees of freedom, for the Normal priors that share a variable with Student t ones


class Whitening(Transform):  # type: ignore[misc]
    """The variable is mean + z @ root, and samplers move z. Its prior is untouched, so predictive sampling works."""

    name = "whitened"

    def __init__(self, mean: Floats, root: Floats) -> None:
        self.mean = mean
        self.root = root

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        return (value - self.mean) @ np.linalg.inv(self.root)

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return value @ self.root + self.mean

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        return pt.zeros_like(value)  # a constant, which no sampler needs


def pymc_model(regression: Regression, case: CaseRow | None = None, solution: Solution | None = None) -> pm.Model:
    """label ~ Bernoulli(sigmoid(llr + offset)), where `llr` is g of each row of the data `scores`.

    A case adds the data `case` and its bounded ratio `case_llr`. If it has a label, `case_label` is observed.
    """
    trials = regression.trials
    form = regression.form
    shape = regression.spec.shape.option
    solution = None if callable(shape) else solution or solve(regression)
    coords = coordinates(form, solution) | {names.TRIAL: np.arange(len(trials.is_h1))}
    with pm.Model(coords=coords, model=None) as model:
        scores = pm.Data(names.SCORES, trials.scores, dims=(names.TRIAL, names.SYSTEM))
        placement = regression.placement
        known = trials.scores
        if case is not None:
            scores = pt.concatenate([scores, pm.Data(names.CASE, case.scores, dims=names.SYSTEM)[None]])
            known = np.vstack([known, case.scores])
            placement = placement.followed_by(case.placement)
        if solution is None:
            assert callable(shape)
            g = call_shape(shape, _standardised(form, scores))
        else:
            g = _log_ratio(solution, scores, known, placement)
        _observe_trials(regression, pm.Deterministic(names.LLR, g if case is None else g[:-1], dims=names.TRIAL))
        if case is not None:
            _observe_case(case, g[-1])
    return model


def _log_ratio(solution: Solution, scores: Tensor, known: Floats, placement: Placement) -> Tensor:
    """g of each row of the scores, which are `known` until the user sets others."""
    basis = solution.basis
    variables = _variables(solution)
    theta = coefficients_of(basis, variables, pt)
    for rows in solution.made_up:
        pm.Bernoulli(names.SLOPE_AGREES, logit_p=theta @ rows.matrix, observed=np.ones(len(rows)))
    if basis.is_straight:
        standardised = _standardised(solution.regression.form, scores).T
        columns = pt.concatenate([pt.ones_like(standardised[:1]), standardised])
    else:
        columns = _curved_columns(basis, scores, known)
    g = theta[: basis.size - basis.terms[EFFECTS].size] @ columns
    if EFFECTS not in variables:
        return g
    effects = variables[EFFECTS][pm.Data("strata", basis.strata.effects[placement.cells])]
    departures = (pm.Data("shares", placement.shares)[:, :, None] * effects).sum(axis=1)
    return g + (departures * columns[basis.varying].T).sum(axis=1)


def _variables(solution: Solution) -> dict[str, Tensor]:
    """β and the other terms, from one whitened variable and any that the user's prior function makes."""
    form = solution.regression.form
    basis = solution.basis
    penalty = solution.near.penalty
    gaussian = solution.near.gaussian
    count = len(form.systems) + 1
    own = slice(first_free(form), None)
    parts = []
    if isinstance(form.prior, PyMCPrior):
        parts.append(call_prior(form.prior, form.coefficient_names))
    if (size := len(penalty.means[own])) > 0:
        root = np.linalg.qr(penalty.in_units(gaussian.root)[:, own], mode="r")
        name = free_name(solution)
        whitening = Whitening(penalty.in_units(gaussian.mean)[own], root)
        df = np.where(np.arange(size) < count, penalty.df, _NEARLY_NORMAL)
        family, tails = (pm.Normal, {}) if penalty.df == np.inf else (pm.StudentT, {"nu": df})
        prior = {"mu": penalty.means[own], "sigma": penalty.scales[own], **tails}
        parts.append(family(name, **prior, shape=size, dims=DIMS[name], transform=whitening))
    theta = pt.concatenate(parts)
    model = pm.modelcontext(None)

    def record(name: str, values: Tensor) -> Tensor:
        return model[name] if name in model.named_vars else pm.Deterministic(name, values, dims=DIMS[name])

    if form.prior.raw:
        beta = record(names.STANDARDISED, form.from_raw @ record(names.RAW, theta[:count]))
    else:
        beta = record(names.STANDARDISED, basis.to_beta @ theta)
        record(names.RAW, form.to_raw @ beta)
    return {names.STANDARDISED: beta} | {name: record(name, theta[own]) for name, own in basis.other_terms.items()}


def _standardised(form: Form, scores: Tensor) -> Tensor:
    """The centres and scales are data, so that one compiled model serves every fold."""
    scaling = pm.Data("scaling", np.hstack([[spline.centres, spline.widths] for spline in form.splines]))
    return pt.specify_shape((scores - scaling[0]) / scaling[1], (None, len(form.splines)))


def _curved_columns(basis: Basis, scores: Tensor, known: Floats) -> Tensor:
    """PyTensor would work them out again at every step of a sampler. So those of the known scores are kept."""
    kept = pm.Data("known_scores", known)
    rows = scores.shape[0]
    same = pt.eq(rows, kept.shape[0]) & pt.eq(scores[: kept.shape[0]], kept[:rows]).all()
    fresh = pt.specify_shape(scores[: rows * (1 - same)], (None, known.shape[1]))
    return pt.concatenate([pm.Data("known_columns", basis.curved(known))[:, : rows * same], basis.curved(fresh, pt)], 1)


def _observe_trials(regression: Regression, llr: Tensor) -> None:
    trials, offsets = regression.trials, regression.offsets
    # One number where it will do, so that new scores need no new offsets.
    log_odds = llr + (pm.Data("log_class_ratio", offsets[0]) if trials.context is None else pm.Data("offset", offsets))
    is_h1 = pm.Data("is_h1", trials.is_h1.astype(np.int32))
    pm.Bernoulli(names.LABEL, logit_p=log_odds, observed=is_h1, shape=log_odds.shape, dims=names.TRIAL)
    if trials.clusters is not None or (regression.weights != 1).any():
        # The Bernoulli counts each row once; this takes it down to its weight.
        log_likelihood = -pt.softplus((1 - 2 * is_h1) * log_odds)
        pm.Potential("shared_sources", ((pm.Data("weight", regression.weights) - 1) * log_likelihood).sum())


def _observe_case(case: CaseRow, g: Tensor) -> None:
    if case.rates.any():
        rates = pm.Data("crossover_rates", case.rates)
        logs, of_rest = pt.log(rates), pt.log1p(-rates)
        g = pt.logaddexp(of_rest[0] + g, logs[0]) - pt.logaddexp(of_rest[1], logs[1] + g)
    log_odds = pm.Deterministic(names.CASE_LLR, g) + pm.Data(names.CASE_OFFSET, case.offset)
    if case.is_h1 is not None:
        pm.Bernoulli(names.CASE_LABEL, logit_p=log_odds, observed=pm.Data("case_is_h1", np.int32(case.is_h1)))
    for name, values in case.constants.items():
        pm.Data(name, values)
