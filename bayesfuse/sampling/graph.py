"""The model, as PyMC states it. The engine and the whitened graph are both tested against this one.

Only what a user or a fold may change is `pm.Data`, since each adds half a second to the user's `pm.sample`.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import Solution, solve
from bayesfuse.sampling import names
from bayesfuse.sampling.free_variables import Tensor, free_variables
from bayesfuse.sampling.functions import call_shape
from bayesfuse.sampling.records import CaseRow
from bayesfuse.sampling.variables import coefficients_of, coordinates
from bayesfuse.spec.basis import EFFECTS, Basis
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.spec.strata import Placement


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
    variables = free_variables(solution)
    theta = coefficients_of(basis, variables, pt)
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
