"""The engine for a model that only PyMC can state: one posterior of the training trials values every case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.draws.likelihood import Likelihood
from bayesfuse.engines.draws.mode import find_start
from bayesfuse.engines.draws.posterior import BATCH, REPORTED_ERRORS, promised_error
from bayesfuse.errors import InputError
from bayesfuse.numerics.simd import decay, kernel, zero_matrix
from bayesfuse.numerics.threads import one_blas_thread, slices
from bayesfuse.progress import progress
from bayesfuse.sampling.diagnostics import r_hat
from bayesfuse.sampling.functions import checked_digest
from bayesfuse.sampling.names import STANDARDISED
from bayesfuse.sampling.options import NETWORK_DEPTH, Run
from bayesfuse.sampling.records import Chains
from bayesfuse.sampling.route import sampler_for
from bayesfuse.spec.bound import bounded_llr
from bayesfuse.spec.form import Form
from bayesfuse.spec.priors import Normal
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

_ATTEMPTS = (
    Run(draws=32 * BATCH, tune=400, target_accept=0.96, max_depth=NETWORK_DEPTH),
    Run(draws=64 * BATCH, tune=800, target_accept=0.99, max_depth=NETWORK_DEPTH + 1),
    Run(draws=64 * BATCH, tune=1500, target_accept=0.997, max_depth=NETWORK_DEPTH + 3),
)
_UNBOUNDED_DRAWS = 8  # times as many, since the tails decide a strong value, and the paper's model is quick to sample
_MOST_R_HAT, _MOST_DIVERGENT = 1.04, 0.005
_COMPARED = 1024  # draws of each chain
_PROBES, _MOST_MISSES = 50, 0.02  # training trials of each class, valued as cases; and the share that may be rough
_ON_A_TAIL = 0.2  # a standard error, in natural logs, that shows a mean to rest on a few draws
_FLOOR = 340.0  # `decay` stops here
_CASES_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class GraphDraws:
    """A `Posterior` from `chains`. With `faults` it gives no value, but the model can still be examined."""

    form: Form
    chains: Chains
    faults: tuple[str, ...] = ()

    promised_error = staticmethod(promised_error)

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> tuple[Floats, Floats]:
        parts = slices(len(scores), _CASES_AT_ONCE)
        value, error = np.hstack([self._llr(scores[part], placement.take(part), log_case_odds) for part in parts])
        return value, error

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        parts = (self._ratios(scores[part], placement.take(part), slice(None)) for part in slices(len(scores), 256))
        return np.vstack([np.quantile(part, probabilities, axis=0).T for part in parts])

    def coefficient_quantiles(self, matrix: Floats, probabilities: Sequence[float]) -> Floats:
        return np.quantile(self._sound.variables[STANDARDISED] @ matrix.T, probabilities, axis=(0, 1)).T

    def _llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> Floats:
        (chains, length), cells = self.chains.statistics["diverging"].shape, placement.cells
        bound = np.vstack([self.form.rates[cells].T, np.exp(log_case_odds[cells])])
        batches = slices(chains * length, BATCH)
        sums = np.array([_chance_sums(self._ratios(scores, placement, batch), bound) for batch in batches])
        for_h1, for_h2 = totals = sums.sum(axis=0)
        value, differences = np.log(for_h1 / for_h2), np.subtract(*(sums / totals).swapaxes(0, 1))
        # Chains in different modes agree less than the batches within each would suggest.
        by_chain = differences.reshape(chains, len(batches) // chains, -1).sum(axis=1)
        error = np.sqrt(np.maximum(*(len(each) * each.var(axis=0, ddof=1) for each in (differences, by_chain))))
        if self.form.bounded:
            return np.array([value, REPORTED_ERRORS * error])
        # Draws that miss a tail overstate. One more draw at each far end stands for what they may have missed.
        modest = np.log((for_h1 + 1 / bound[2]) / (for_h2 + 1))
        modest = np.where((error > _ON_A_TAIL) | (np.abs(value) > _FLOOR), modest, value)
        return np.array([modest, REPORTED_ERRORS * error + np.abs(value - modest)])

    def _ratios(self, scores: Floats, placement: Placement, draws: slice) -> Floats:
        ratios = self._sound.ratios(scores, placement, draws)
        if (undefined := np.isnan(ratios).any(axis=0)).any():
            raise InputError(f"The model's log ratio is NaN at the scores {scores[undefined][0].tolist()}.")
        return ratios

    @property
    def _sound(self) -> Chains:
        if self.faults:
            raise InputError(
                f"The posterior could not be sampled, even with small steps and long chains: {'; '.join(self.faults)}."
                " Try narrower priors or fewer variables; sample() gives a trace to examine."
            )
        return self.chains


def fit_graph(regression: Regression, *, quick: bool = False) -> GraphDraws:
    """The posterior of a regression whose shape or prior is a function. It tries harder until its checks pass.

    `quick` stops at the first draws that pass them, however precise the values from them.
    """
    with one_blas_thread(), progress("Sampling the posterior"):
        checked_digest(regression)
        regression = _with_spreads(regression)
        form, trials, sampler = regression.form, regression.trials, sampler_for(regression)
        classes = (np.flatnonzero(side) for side in (trials.is_h1, ~trials.is_h1))
        rows = np.concatenate([side[:: -(-len(side) // _PROBES)] for side in classes])
        probes, best = (trials.scores[rows], regression.placement.take(rows)), None
        seeds = np.random.SeedSequence(regression.spec.random_state).generate_state(len(_ATTEMPTS)).tolist()
        for attempt, seed in zip(_ATTEMPTS, seeds, strict=True):
            draws = attempt.draws * (1 if form.bounded or quick else _UNBOUNDED_DRAWS)
            chains = sampler(None, replace(attempt, draws=draws, seed=seed, progress=False), lambda _: None)
            posterior = GraphDraws(form, chains, _faults(form, chains, *probes))
            if not posterior.faults:
                value, error = posterior.llr(*probes, form.log_case_odds(regression.spec.case_odds))
                # One more try is all that precision alone is worth, and none where a tail is out of reach.
                if best or quick or not form.bounded or np.mean(error > promised_error(value)) <= _MOST_MISSES:
                    return posterior
                best = posterior
        return best or posterior


def _with_spreads(regression: Regression) -> Regression:
    """A prior function has no mode that we can find, so the effects' spreads are learnt under the default prior."""
    if not (form := regression.form).strata.factors:
        return regression
    learnt = find_start(replace(form, prior=Normal()), Likelihood.of(regression)).form
    return replace(regression, form=replace(learnt, prior=form.prior))


def _faults(form: Form, chains: Chains, scores: Floats, placement: Placement) -> tuple[str, ...]:
    """The chains are compared on some rows' ratios, since a network's weights differ between equal fits."""
    diverging = chains.statistics["diverging"]
    step = max(diverging.shape[1] // _COMPARED, 1)
    ratios = bounded_llr(chains.ratios(scores, placement, slice(None, None, step)), form.rates[placement.cells])
    varied = ratios[:, np.ptp(ratios, axis=0) > 1e-9]  # One that the bound holds fast has no R-hat.
    worst = r_hat(varied.T.reshape(varied.shape[1], len(diverging), -1)) if varied.size else np.inf
    checks = {
        f"the chains disagree (R-hat {worst:.3f})": worst <= _MOST_R_HAT,
        f"{diverging.mean():.1%} of the draws diverged": diverging.mean() <= _MOST_DIVERGENT,
    }
    return tuple(fault for fault, passed in checks.items() if not passed)


@kernel
def _chance_sums(ratios: Floats, bound: Floats) -> Floats:
    """(2, cases): Σ ζ / r and Σ (1 − ζ) over (draws, cases) of g. `bound` has each case's ε1, ε2 and r in a column."""
    sums = zero_matrix(2, ratios.shape[1])
    for g in ratios:
        for i in range(len(g)):
            small = decay(g[i])
            up, down = (1.0 if g[i] > 0 else small), (small if g[i] > 0 else 1.0)
            as_h1, as_h2 = up + bound[0, i] * (down - up), down + bound[1, i] * (up - down)
            sums[0, i] += as_h1 / (bound[2, i] * as_h1 + as_h2)
            sums[1, i] += as_h2 / (bound[2, i] * as_h1 + as_h2)
    return sums
