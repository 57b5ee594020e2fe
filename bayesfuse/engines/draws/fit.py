"""Sample a regression's posterior, check the draws, and try harder until they pass."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.draws.density import Density
from bayesfuse.engines.draws.likelihood import Likelihood, Residuals
from bayesfuse.engines.draws.mode import find_start
from bayesfuse.engines.draws.parameters import Layout, heights_and_betas
from bayesfuse.engines.draws.posterior import BATCH, Draws, promised_error
from bayesfuse.engines.draws.stand_in import StandIn
from bayesfuse.engines.nuts import run_chains
from bayesfuse.errors import InputError
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.numerics.threads import one_blas_thread
from bayesfuse.progress import progress
from bayesfuse.spec.form import Form
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.limits import MAX_HEIGHTS, MAX_PARAMETERS

# The sd of the error in the log likelihood: of the stand-in that NUTS samples, and of the one that weights its draws.
ROUGH, FINE = 0.6, 0.05
_PILOT_DRAWS = 32  # at which the rows' residuals are measured
# A pilot draw is pulled in by _SHRINK while its log likelihood is _WALL below the quadratic.
_WALL, _SHRINK, _MOST_SHRINKS = 4.0, 0.7, 10
_CHAINS, _CHAIN_LENGTH = 4, 8 * BATCH
# Rows × parameters, from which draws are dear and the posterior is mostly narrow. Chains of half the length come first.
_LARGE = 1_500_000
_MOST_R_HAT, _LEAST_WEIGHT_SHARE = 1.04, 0.6
# More draws are taken while over this share of some training trials would miss the promised accuracy as cases.
_PROBES, _MOST_MISSES, _MOST_RUNS = 200, 0.01, 4  # runs of full length


class _Attempt(NamedTuple):
    target_accept: float
    tune: int
    depth: int
    thinning: int
    tolerance: float
    most_divergent: float = 0.005


def _attempts(rows: int, systems: int) -> tuple[_Attempt, ...]:
    """With many rows each curve's ends meet steep walls, so the more curves there are, the smaller the first steps."""
    rejected = 0.15 if rows < 1_000 else max(0.15 / np.sqrt(systems), 0.05)
    return (
        _Attempt(1 - rejected, tune=200, depth=6, thinning=1, tolerance=ROUGH),
        _Attempt(1 - rejected / 3, tune=400, depth=8, thinning=1, tolerance=ROUGH / 3),
        _Attempt(0.995, tune=1000, depth=10, thinning=4, tolerance=FINE, most_divergent=0.02),
    )


@dataclass(frozen=True, eq=False)
class Approximation:
    """All rows of a regression, and what it takes to make a stand-in for them near the posterior."""

    form: Form
    layout: Layout
    likelihood: Likelihood
    gaussian: Gaussian
    residuals: Residuals
    seed: int

    @classmethod
    def at_mode(cls, regression: Regression, *, learn: bool = True) -> "Approximation":
        likelihood, seed = Likelihood.of(regression), regression.spec.random_state
        start = find_start(regression.form, likelihood, learn=learn)
        normal = np.random.default_rng(seed).normal(size=(_PILOT_DRAWS, len(start.gaussian.mean)))
        for _ in range(_MOST_SHRINKS):
            heights = heights_and_betas(start.layout, start.gaussian.mean + normal @ start.gaussian.root)[0]
            residuals = likelihood.residuals(start.quadratic, heights)
            # On separated classes the Gaussian reaches past walls that the posterior does not.
            if not (beyond := residuals.sums < -_WALL).any():
                break
            normal[beyond] *= _SHRINK
        return cls(start.form, start.layout, likelihood, start.gaussian, residuals, seed)

    def around(self, heights: Floats) -> "Approximation":
        """The same for where these (draws, heights) lie."""
        _, quadratic = self.likelihood.expand(heights.mean(axis=0))
        residuals = self.likelihood.residuals(quadratic, heights[:: len(heights) // _PILOT_DRAWS // 4])
        return replace(self, residuals=residuals)

    def density(self, tolerance: float) -> Density:
        stand_in = StandIn.within(tolerance, self.likelihood, self.residuals, self.seed)
        return Density(self.layout, stand_in, self.gaussian)


class _Run(NamedTuple):
    """Draws of one run of the chains, laid out as in `Draws`. `faults` says what is wrong with them."""

    heights: Floats
    log_weights: Floats
    betas: Floats
    faults: list[str]


def fit_draws(regression: Regression, *, quick: bool = False) -> Draws:
    """The posterior of a regression that has some system, and a Normal or Student t prior.

    `quick` takes half the draws, and stops at the first that pass their checks, however precise the values from them.
    """
    with one_blas_thread(), progress("Sampling the posterior"):
        _refuse_too_large(regression.form)
        near = Approximation.at_mode(regression)
        attempts = _attempts(*regression.trials.scores.shape)
        parts = 2 if quick or len(near.likelihood) * len(near.gaussian.mean) >= _LARGE else 1
        seeds = iter(np.random.SeedSequence(near.seed).generate_state(len(attempts) + parts * _MOST_RUNS).tolist())
        for attempt in attempts:
            sample = _sampler(near, attempt, _CHAIN_LENGTH // parts)
            if not (first := sample(next(seeds))).faults:
                break
            if _effective_share(first.log_weights) > _LEAST_WEIGHT_SHARE / 4:
                near = near.around(first.heights.swapaxes(1, 2).reshape(len(first.betas), -1))
        else:
            raise InputError(
                f"The posterior could not be sampled, even with small steps and long chains: {'; '.join(first.faults)}."
                " Try a narrower or Normal prior, fewer systems or conditions, or the linear shape."
            )
        runs, draws = [first], _pool(near.form, [first])
        for _ in range(0 if quick else parts * _MOST_RUNS - 1):
            if _share_missed(draws, regression) <= _MOST_MISSES:
                break
            # A run whose chains disagree is kept: it has seen something rare, and the stated errors then show that.
            if _effective_share((run := sample(next(seeds))).log_weights) >= _LEAST_WEIGHT_SHARE:
                runs.append(run)
                draws = _pool(near.form, runs)
        return draws


def _refuse_too_large(form: Form) -> None:
    knots = sum(len(curve.knots) for curve in form.curves)
    parameters, heights = knots + form.effect_spreads.size, knots * len(form.strata)
    if parameters > MAX_PARAMETERS or heights > MAX_HEIGHTS:
        raise InputError(
            f"{len(form.systems)} systems under {len(form.strata):,} combinations of conditions and quality take "
            f"{parameters:,} parameters and {heights:,} points on their curves; the limits are {MAX_PARAMETERS:,} and "
            f"{MAX_HEIGHTS:,}. Merge some categories, or use fewer systems."
        )


def _sampler(near: Approximation, attempt: _Attempt, length: int) -> Callable[[int], _Run]:
    """A function from a seed to a run. The draws of a rough stand-in are weighted to follow a fine one."""
    density = near.density(attempt.tolerance)
    exact = density.stand_in.is_exact or attempt.tolerance == FINE
    fine = None if exact else near.density(FINE).stand_in

    def sample(seed: int) -> _Run:
        points, statistics = run_chains(
            density.compiled(),
            chains=_CHAINS,
            length=length * attempt.thinning,
            tune=attempt.tune,
            target_accept=attempt.target_accept,
            depth=attempt.depth,
            seed=seed,
        )
        thetas = density.thetas(points[:, :: attempt.thinning].reshape(_CHAINS * length, -1))
        # Single precision is what a model file holds.
        heights, betas = (each.astype(np.float32).astype(float) for each in heights_and_betas(near.layout, thetas))
        batches = np.ascontiguousarray(heights.reshape(-1, BATCH, heights.shape[1]).swapaxes(1, 2))
        logs = np.zeros((len(batches), BATCH)) if fine is None else fine.at(batches) - density.stand_in.at(batches)
        log_weights = logs - logs.max()
        log_weights -= np.log(np.exp(log_weights).mean())
        share = _effective_share(log_weights)
        r_hat = _split_r_hat(thetas.reshape(2 * _CHAINS, length // 2, -1))
        divergent = statistics["diverging"].mean()
        checks = {
            f"the chains disagree (R-hat {r_hat:.3f})": r_hat <= _MOST_R_HAT,
            f"{divergent:.1%} of the draws diverged": divergent <= attempt.most_divergent,
            "the compressed rows do not stand for all rows": share >= _LEAST_WEIGHT_SHARE,
        }
        return _Run(batches, log_weights, betas, [fault for fault, passed in checks.items() if not passed])

    return sample


def _effective_share(log_weights: Floats) -> float:
    """Of draws whose weights have mean 1."""
    return float(1 / np.exp(2 * log_weights).mean())


def _split_r_hat(halves: Floats) -> float:
    """The largest over the variables, from (half chains, draws, variables)."""
    between, within = halves.mean(axis=1).var(axis=0, ddof=1), halves.var(axis=1).mean(axis=0)
    return float(np.sqrt(1 + np.max(between / np.maximum(within, 1e-24))))


def _pool(form: Form, runs: list[_Run]) -> Draws:
    heights, log_weights, betas = (np.concatenate(parts) for parts in zip(*(run[:3] for run in runs), strict=True))
    return Draws(form, heights, np.exp(log_weights), betas)


def _share_missed(draws: Draws, regression: Regression) -> float:
    """Of evenly spaced training trials of each class."""
    trials = regression.trials
    classes = (np.flatnonzero(side) for side in (trials.is_h1, ~trials.is_h1))
    rows = np.concatenate([side[:: -(-len(side) // _PROBES)] for side in classes])
    log_odds = draws.form.log_case_odds(regression.spec.case_odds)
    value, error = draws.llr(trials.scores[rows], regression.placement.take(rows), log_odds)
    return float(np.mean(error > promised_error(value)))
