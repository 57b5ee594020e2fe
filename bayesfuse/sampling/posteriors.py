"""Posteriors from chains: of a user's function, and of any regression whose importance weights are too uneven."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.posterior import STATED, Promise, RegressionPosterior
from bayesfuse.engines.weighted import Draws, SigmoidMean, Sums
from bayesfuse.errors import InputError
from bayesfuse.numerics.threads import one_blas_thread, slices
from bayesfuse.progress import progress
from bayesfuse.sampling.diagnostics import r_hat
from bayesfuse.sampling.functions import checked_digest
from bayesfuse.sampling.records import Chains
from bayesfuse.sampling.sampler import Sampler
from bayesfuse.sampling.variables import coefficients_of
from bayesfuse.spec.bound import bounded_llr, unbounded_log_odds, within_bound
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.settings import Posterior
from bayesfuse.spec.strata import Placement
from bayesfuse.trials.record import some_of_each_class

_DRAWS = 2**14  # A shape function takes half as many, since its draws are slow.
_QUICK_DRAWS = 2**11
_MOST_R_HAT = 1.04
_MOST_DIVERGENT = 0.005
_COMPARED = 1024  # The chains are compared on so many draws of each.
_PROBES = 50  # training trials of each class, on whose log ratios the chains are compared
_CASES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class FunctionPosterior:
    """The `Posterior` of a shape function."""

    sampler: Sampler
    chains: Chains

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> Floats:
        (rates,) = self.sampler.regression.form.rates
        found = np.empty((2, len(scores)))
        offset = unbounded_log_odds(log_case_odds[0], rates)
        for part in slices(len(scores), _CASES_AT_ONCE):
            margins = self._ratios(scores[part], placement.take(part)) + offset
            signs = np.where(margins.mean(axis=1) > 0, -1.0, 1.0)
            terms = Sums.of_logs(-np.logaddexp(0, -signs[:, None] * margins)[:, None])
            mean = SigmoidMean.of(terms, Sums.of(np.ones((1, terms.draws))))
            found[:, part] = within_bound(signs * mean.log_odds - offset, STATED * mean.error, rates)
        return found

    def promised_error(self, llr: Floats) -> Floats:
        return Promise().of(llr)

    def drawn(self) -> None:
        return None

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        parts = (self._ratios(scores[part], placement.take(part)) for part in slices(len(scores), _CASES_AT_ONCE))
        return np.vstack([np.quantile(part, probabilities, axis=1).T for part in parts])

    def _ratios(self, scores: Floats, placement: Placement) -> Floats:
        ratios = self.sampler.ratios(self.chains, scores, placement).T
        if (undefined := np.isnan(ratios).any(axis=1)).any():
            raise InputError(f"The model's log ratio is NaN at the scores {scores[undefined][0].tolist()}.")
        return np.ascontiguousarray(ratios.clip(-1e30, 1e30))


def sample_posterior(regression: Regression, *, quick: bool = False) -> Posterior:
    """A user's function is refused if its chains fail their checks. Other chains then give cases large errors.

    `quick` takes few draws, which is enough where the values are only averaged.
    """
    is_users = regression.spec.needs_pymc
    if is_users:
        checked_digest(regression)
    sampler = Sampler(regression)
    draws = _DRAWS if sampler.solution else _DRAWS // 2
    run = sampler.run_for(regression, draws=_QUICK_DRAWS if quick else draws)
    with one_blas_thread(), progress("Sampling the posterior", run.steps) as advance:
        chains = sampler.chains(None, run, advance)
    if is_users and (faults := _faults(sampler, chains)):
        raise InputError(
            f"The posterior could not be sampled, even with small steps: {'; '.join(faults)}. "
            "Try narrower priors or fewer variables."
        )
    if sampler.solution is None:
        return FunctionPosterior(sampler, chains)
    thetas = coefficients_of(basis := sampler.solution.basis, chains.variables)
    stages = (Draws.of_chains(thetas.reshape(-1, basis.size)),)
    return RegressionPosterior(regression.form, basis, stages, prior_sds=sampler.solution.near.penalty.scales)


def _faults(sampler: Sampler, chains: Chains) -> list[str]:
    """The chains are compared on some rows' ratios, since a network's weights differ between equal fits."""
    regression = sampler.regression
    diverging = chains.statistics["diverging"]
    rows = np.concatenate(some_of_each_class(regression.trials.is_h1, _PROBES))
    placement = regression.placement.take(rows)
    step = max(diverging.shape[1] // _COMPARED, 1)
    ratios = sampler.ratios(chains, regression.trials.scores[rows], placement, step)
    ratios = bounded_llr(ratios, regression.form.rates[placement.cells])
    varied = ratios[:, np.ptp(ratios, axis=0) > 1e-9]  # One that the bound holds fast has no R-hat.
    worst = r_hat(varied.T.reshape(varied.shape[1], len(diverging), -1)) if varied.size else np.inf
    checks = {
        f"the chains disagree (R-hat {worst:.3f})": worst <= _MOST_R_HAT,
        f"{diverging.mean():.1%} of the draws diverged": diverging.mean() <= _MOST_DIVERGENT,
    }
    return [fault for fault, passed in checks.items() if not passed]
