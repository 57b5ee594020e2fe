"""The model, as PyMC states it. Every faster form of its log density is tested against this graph."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesfuse.sampling import names
from bayesfuse.sampling.ratio import Tensor, log_ratio
from bayesfuse.sampling.records import CaseRow, coordinates
from bayesfuse.spec.regression import Regression


def pymc_model(regression: Regression, case: CaseRow | None = None) -> pm.Model:
    """label ~ Bernoulli(sigmoid(llr + offset)), where `llr` is g of each row of the data `scores`.

    A case adds the data `case` and its bounded ratio `case_llr`. If it has a label, `case_label` is observed.
    """
    trials, placement = regression.trials, regression.placement
    with pm.Model(
        coords=coordinates(regression.form) | {names.TRIAL: np.arange(len(trials.is_h1))}, model=None
    ) as model:
        scores, strata, shares = pm.Data(names.SCORES, trials.scores, dims=(names.TRIAL, names.SYSTEM)), None, None
        if case is not None:
            scores = pt.concatenate([scores, pm.Data(names.CASE, case.scores, dims=names.SYSTEM)[None]])
        if regression.form.strata.factors:
            strata = _per_row(names.STRATA, placement.strata, case.placement.strata if case else None)
            shares = _per_row(names.SHARES, placement.shares, case.placement.shares if case else None)
        g = log_ratio(regression, scores, strata, shares)
        _observe_trials(regression, pm.Deterministic(names.LLR, g if case is None else g[:-1], dims=names.TRIAL))
        if case is not None:
            _observe_case(case, g[-1])
    return model


def _per_row(name: str, training: np.ndarray, case: np.ndarray | None) -> Tensor:
    data = pm.Data(name, training)
    return data if case is None else pt.concatenate([data, pm.Data(f"case_{name}", case)])


def _observe_trials(regression: Regression, llr: Tensor) -> None:
    trials, offsets = regression.trials, regression.offsets
    # One number where it will do, so that new scores need no new offsets.
    log_odds = llr + (pm.Data("log_class_ratio", offsets[0]) if trials.context is None else pm.Data("offset", offsets))
    is_h1 = pm.Data("is_h1", trials.is_h1.astype(np.int32))
    pm.Bernoulli(names.LABEL, logit_p=log_odds, observed=is_h1, shape=log_odds.shape, dims=names.TRIAL)
    if trials.sources is not None or (regression.weights != 1).any():
        # The Bernoulli counts each row once; this takes it down to its weight.
        log_likelihood = -pt.softplus((1 - 2 * is_h1) * log_odds)
        pm.Potential("shared_sources", ((pm.Data("weight", regression.weights) - 1) * log_likelihood).sum())


def _observe_case(case: CaseRow, g: Tensor) -> None:
    if case.rates.any():
        rates = pm.Data("crossover_rates", case.rates)
        as_h1 = pt.logaddexp(pt.log1p(-rates[0]) + g, pt.log(rates[0]))
        g = as_h1 - pt.logaddexp(pt.log1p(-rates[1]), pt.log(rates[1]) + g)
    log_odds = pm.Deterministic(names.CASE_LLR, g) + pm.Data(names.CASE_OFFSET, case.offset)
    if case.is_h1 is not None:
        pm.Bernoulli(names.CASE_LABEL, logit_p=log_odds, observed=pm.Data("case_is_h1", np.int32(case.is_h1)))
    for name, values in case.constants.items():
        pm.Data(name, values)
