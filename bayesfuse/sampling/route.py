"""Posterior draws, for the training trials alone or with a case added under each label."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayesfuse.errors import InputError
from bayesfuse.numerics.threads import one_blas_thread
from bayesfuse.progress import progress
from bayesfuse.sampling.diagnostics import MAX_DIVERGENCE_RATE, MAX_STRIDE, stride
from bayesfuse.sampling.names import CASE_LLR
from bayesfuse.sampling.options import NETWORK_DEPTH, Run, SamplingOptions
from bayesfuse.sampling.records import Advance, CaseRow
from bayesfuse.sampling.sampler import Sampler
from bayesfuse.sampling.traces import build_trace, check_log_likelihood_size, fingerprints
from bayesfuse.spec.bound import bounded_llr
from bayesfuse.spec.regression import Regression

_FARTHEST = 1_000_000
_ACCEPTANCE_RATES = (0.8, 0.95, 0.99)
# Without a bound, a few divergences may hide the tail that decides a mean.
_FEW_DIVERGENCES = 1e-4


def sample(regression: Regression, **options: Unpack[SamplingOptions]) -> xr.DataTree:
    """The posterior given the training trials, ready for ArviZ: 4,000 draws unless asked otherwise."""
    (trace,) = _sample_each(regression, [None], options)
    return trace


def sample_augmented(
    regression: Regression, case: CaseRow | ArrayLike, **options: Unpack[SamplingOptions]
) -> tuple[xr.DataTree, xr.DataTree]:
    """The posteriors with the case added as H1 and as H2, for `bf1` and `bf2`: by default 100,000 draws each.

    Without conditions or quality, `case` may be just its scores, transformed as the regression's are.
    """
    case = case if isinstance(case, CaseRow) else _case_row(regression, case)
    centre, scale = regression.scaling
    if not regression.spec.bounded and (np.abs(case.scores - centre) > _FARTHEST * scale).any():
        raise InputError(
            f"The case lies over {_FARTHEST:,} standard deviations from the training scores, where draws "
            "cannot follow. Check its units, or use log10_bf."
        )
    options.setdefault("draws", 100_000)
    h1, h2 = _sample_each(regression, [replace(case, is_h1=True), replace(case, is_h1=False)], options)
    return h1, h2


def _case_row(regression: Regression, case: ArrayLike) -> CaseRow:
    scores, systems = np.array(case, dtype=float).ravel(), regression.form.systems
    if len(scores) != len(systems) or not np.isfinite(scores).all():
        raise InputError(f"Give one case, with a finite score for each of {', '.join(systems)}; not {case!r}.")
    if regression.spec.context:
        raise InputError("A case of this model needs its conditions and quality: use Fusion.sample_augmented.")
    return CaseRow.of(regression, scores)


def _sample_each(regression: Regression, cases: list[CaseRow | None], options: SamplingOptions) -> list[xr.DataTree]:
    options.setdefault("seed", regression.spec.random_state)
    if callable(regression.spec.shape):
        options.setdefault("max_depth", NETWORK_DEPTH)
    run = Run(**options)
    if not regression.form.systems:
        raise InputError("No system's score varies in training, so there is no posterior to sample.")
    if run.log_likelihood:
        check_log_likelihood_size(regression, run.draws)
    # Separate streams make the traces independent, which BF1's standard error relies on.
    seeds = np.random.SeedSequence(run.seed).generate_state(len(cases), np.uint64).tolist()
    with one_blas_thread(), progress("Sampling the posterior", len(cases) * run.steps, shown=run.progress) as advance:
        attrs, sampler = fingerprints(regression), Sampler(regression)
        return [
            _sample_one(sampler, case, replace(run, seed=seed), advance, attrs)
            for case, seed in zip(cases, seeds, strict=True)
        ]


def _sample_one(
    sampler: Sampler, case: CaseRow | None, run: Run, advance: Advance, attrs: dict[str, str]
) -> xr.DataTree:
    """Separated classes or a far-out case put a steep wall in the posterior, which needs small steps."""
    spec = sampler.regression.spec
    few = MAX_DIVERGENCE_RATE if spec.bounded else _FEW_DIVERGENCES
    # A network's posterior has bent ridges, on which the first rate nearly always diverges.
    rates = _ACCEPTANCE_RATES[1:] if callable(spec.shape) else _ACCEPTANCE_RATES
    for again, rate in enumerate(rates if run.target_accept is None else (run.target_accept,)):
        advance(-run.steps if again else 0)
        chains = sampler.chains(case, run := replace(run, target_accept=rate), advance)
        statistics, variables = chains.statistics, chains.variables
        if case is not None and CASE_LLR not in variables:
            g = sampler.ratios(chains, case.scores[None], case.placement).reshape(run.chains, -1)
            variables[CASE_LLR] = bounded_llr(g, case.rates) if case.rates.any() else g
        short = case is None or stride(statistics["step_size"], variables[CASE_LLR]) <= MAX_STRIDE
        if short and statistics["diverging"].mean() <= few:
            break
    return build_trace(sampler, case, chains, run, attrs)
