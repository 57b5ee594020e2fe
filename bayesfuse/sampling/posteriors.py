"""Posteriors from chains: of a user's function, and of any regression whose importance weights are too uneven."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.posterior import STATED, Posterior, Promise, within_bound
from bayesfuse.engines.weighted import Draws, Estimate, Sums, sigmoid_sums
from bayesfuse.errors import InputError
from bayesfuse.numerics.threads import one_blas_thread, slices
from bayesfuse.progress import progress
from bayesfuse.sampling.diagnostics import r_hat
from bayesfuse.sampling.functions import checked_digest
from bayesfuse.sampling.options import NETWORK_DEPTH, Run
from bayesfuse.sampling.records import Chains
from bayesfuse.sampling.sampler import Sampler
from bayesfuse.sampling.variables import coefficients_of
from bayesfuse.spec.bound import bounded_llr, unbounded_log_odds
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

_ATTEMPTS = (
    Run(draws=4096, tune=400, target_accept=0.96, max_depth=NETWORK_DEPTH),
    Run(draws=8192, tune=800, target_accept=0.99, max_depth=NETWORK_DEPTH + 1),
    Run(draws=8192, tune=1500, target_accept=0.997, max_depth=NETWORK_DEPTH + 3),
)
_WHITENED_DRAWS = 4  # times as many, since those are quick
_MOST_R_HAT, _MOST_DIVERGENT = 1.04, 0.005
_COMPARED = 1024  # draws of each chain
_PROBES, _MOST_MISSES = 50, 0.02  # training trials of each class, valued as cases; and the share that may be rough
_CASES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class FunctionPosterior:
    """That of a shape function. Its methods are those of `Posterior`."""

    sampler: Sampler
    chains: Chains
    promise: Promise = field(default_factory=Promise)

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> Floats:
        (rates,), found = self.sampler.regression.form.rates, np.empty((2, len(scores)))
        offset = unbounded_log_odds(log_case_odds[0], rates)
        for part in slices(len(scores), _CASES_AT_ONCE):
            margins = self._ratios(scores[part], placement.take(part)) + offset
            signs, weights = np.where(margins.mean(axis=1) > 0, -1.0, 1.0), np.ones((1, margins.shape[1]))
            mean = Estimate.of(
                sigmoid_sums((signs[:, None] * margins)[:, None], weights, np.log(weights)), Sums.of(weights)
            )
            found[:, part] = within_bound(signs * mean.log_odds - offset, STATED * mean.error, rates)
        return found

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        parts = (self._ratios(scores[part], placement.take(part)) for part in slices(len(scores), _CASES_AT_ONCE))
        return np.vstack([np.quantile(part, probabilities, axis=1).T for part in parts])

    def _ratios(self, scores: Floats, placement: Placement) -> Floats:
        ratios = self.sampler.ratios(self.chains, scores, placement).T
        if (undefined := np.isnan(ratios).any(axis=1)).any():
            raise InputError(f"The model's log ratio is NaN at the scores {scores[undefined][0].tolist()}.")
        return np.ascontiguousarray(ratios.clip(-1e30, 1e30))


def sample_posterior(regression: Regression, *, quick: bool = False) -> Posterior | FunctionPosterior:
    """It takes smaller steps until the chains pass their checks. If they never do, a user's function is refused.

    `quick` stops at the first draws that pass, however precise the values from them.
    """
    form, trials, spec = regression.form, regression.trials, regression.spec
    if spec.needs_pymc:
        checked_digest(regression)
    classes = (np.flatnonzero(side) for side in (trials.is_h1, ~trials.is_h1))
    rows = np.concatenate([side[:: -(-len(side) // _PROBES)] for side in classes])
    probes, sampler, best = (trials.scores[rows], regression.placement.take(rows)), Sampler(regression), None
    seeds = np.random.SeedSequence(spec.random_state).generate_state(len(_ATTEMPTS)).tolist()
    for attempt, seed in zip(_ATTEMPTS, seeds, strict=True):
        run = replace(
            attempt, draws=attempt.draws * (1 if quick or not sampler.solution else _WHITENED_DRAWS), seed=seed
        )
        with one_blas_thread(), progress("Sampling the posterior", run.steps) as advance:
            chains = sampler.chains(None, run, advance)
        posterior, faults = _posterior(sampler, chains), _faults(sampler, chains, *probes)
        if not faults:
            value, error = posterior.llr(*probes, form.log_case_odds(spec.case_odds))
            # Precision alone earns one more attempt, with twice the draws.
            if best or quick or np.mean(error > posterior.promise.of(value)) <= _MOST_MISSES:
                return posterior
            best = posterior
    if best is None and spec.needs_pymc:
        raise InputError(
            f"The posterior could not be sampled, even with small steps and long chains: {'; '.join(faults)}. "
            "Try narrower priors or fewer variables."
        )
    return best or posterior  # Chains that disagree give large errors, which each case then states.


def _posterior(sampler: Sampler, chains: Chains) -> Posterior | FunctionPosterior:
    if sampler.solution is None:
        return FunctionPosterior(sampler, chains)
    basis = sampler.solution.basis
    draws = Draws.of_chains(coefficients_of(basis, chains.variables).reshape(-1, basis.size))
    return Posterior(sampler.regression.form, basis, (draws,))


def _faults(sampler: Sampler, chains: Chains, scores: Floats, placement: Placement) -> tuple[str, ...]:
    """The chains are compared on some rows' ratios, since a network's weights differ between equal fits."""
    diverging, rates = chains.statistics["diverging"], sampler.regression.form.rates[placement.cells]
    ratios = bounded_llr(sampler.ratios(chains, scores, placement, max(diverging.shape[1] // _COMPARED, 1)), rates)
    varied = ratios[:, np.ptp(ratios, axis=0) > 1e-9]  # One that the bound holds fast has no R-hat.
    worst = r_hat(varied.T.reshape(varied.shape[1], len(diverging), -1)) if varied.size else np.inf
    checks = {
        f"the chains disagree (R-hat {worst:.3f})": worst <= _MOST_R_HAT,
        f"{diverging.mean():.1%} of the draws diverged": diverging.mean() <= _MOST_DIVERGENT,
    }
    return tuple(fault for fault, passed in checks.items() if not passed)
