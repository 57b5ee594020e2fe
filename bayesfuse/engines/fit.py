"""The posterior of a regression whose prior is Normal or Student t."""

from dataclasses import replace

import numpy as np

from bayesfuse.engines.closed_form import ClosedForm
from bayesfuse.engines.gaussian import log_mean_sigmoid
from bayesfuse.engines.importance import FIRST_STAGE, ImportanceSampler, Proposal
from bayesfuse.engines.learning import Solution, solve
from bayesfuse.engines.posterior import REQUIRED, Posterior, Promise
from bayesfuse.engines.tails import Tails
from bayesfuse.engines.weighted import running_totals
from bayesfuse.numerics.threads import one_blas_thread
from bayesfuse.spec.regression import Regression

_LEAST_DRAWS, _MOST_DRAWS = 2**12, 2**17
_MOST_NUMBERS = 2**24  # draws × coefficients, all of which a model file holds
_QUICK_EFFECTIVE, _LEAST_EFFECTIVE = 400, 1000  # draws
_LINE_REQUIRED = 5.0  # standard errors, within the promise
_HARDEST = 0.99  # the quantile of the training trials' needs, as cases, that sets the number of draws


def fit_posterior(regression: Regression, *, quick: bool = False) -> Posterior | None:
    """None if the importance weights are too uneven for any affordable number of draws, and a chain must serve.

    `quick` takes few draws, which is enough where the values are only averaged.
    """
    form, seed = regression.form, regression.spec.random_state
    if not form.bounded:
        return fit_line(regression)
    with one_blas_thread():
        solution = solve(regression, quick=quick)
        near, closed_form = solution.near, ClosedForm.of(solution.near)
        proposal = Proposal.where_informed(near.gaussian, near.penalty, seed)
        most = min(_MOST_DRAWS, _MOST_NUMBERS // solution.basis.size)
        sampler = ImportanceSampler(near.compressed, near.penalty, proposal, most)
        for sums in running_totals(sampler):
            if (effective := float(sums.summary()[2])) >= (_QUICK_EFFECTIVE if quick else _LEAST_EFFECTIVE):
                break
        else:
            return None
    wanted = FIRST_STAGE if quick else max(_effective_draws_needed(solution) * sums.draws / effective, _LEAST_DRAWS)
    return Posterior(form, solution.basis, replace(sampler, most=np.clip(wanted, sums.draws, most)), closed_form)


def fit_line(regression: Regression) -> Posterior:
    """The paper's model. It promises more digits than the others, and makes draws only for cases that need them."""
    solution = solve(regression)
    promise = Promise(0.005, 0) if len(regression.form.systems) == 1 else Promise(0.02, 0.01)
    tails = Tails(solution, lambda llr: promise.of(llr) / _LINE_REQUIRED)
    return Posterior(regression.form, solution.basis, (), ClosedForm.of(solution.near), tails, promise)


def _effective_draws_needed(solution: Solution) -> float:
    """For nearly all cases to meet the promise. A row's cavity shows what a new case like it would be worth."""
    near, rates = solution.near, solution.regression.form.rates.min(axis=0)
    # A row's entry in the intercept's column is its sign, which is 0 in a made-up row.
    signs, offsets = near.compressed.by_row(lambda rows: (rows.matrix[0], rows.offsets))
    means, variances = near.sites.cavities(*near.compressed.marginals(near.gaussian))
    ratios = signs * (means - offsets)
    log_mean, slope, _ = log_mean_sigmoid(-np.abs(ratios), variances)
    # sigmoid² is sigmoid less its derivative, which gives the variance of the terms that draws would average.
    mean, floor = np.exp(log_mean), np.where(ratios > 0, rates[1], rates[0])
    relative = (mean * (1 - slope) - mean**2) / (mean + floor) ** 2
    needs = np.abs(signs) * relative * (REQUIRED / Promise().of(np.log(mean + floor))) ** 2
    # Cases of several systems can lie where no trial does. They draw no more than they need, so the room is free.
    return float(np.quantile(np.append(needs, 0), _HARDEST)) * min(len(solution.basis.splines), 3)
