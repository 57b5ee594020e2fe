"""Posterior draws, for the training trials alone or with a case added under each label."""

from dataclasses import replace
from typing import Unpack, get_args

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayesfuse.engines.quadrature.target import NODE_TOLERANCE
from bayesfuse.errors import InputError
from bayesfuse.sampling.accelerator import POINT, compiled_for
from bayesfuse.sampling.density import fast_density
from bayesfuse.sampling.diagnostics import MAX_STRIDE, stride
from bayesfuse.sampling.graph import keep_log_prior, pymc_model
from bayesfuse.sampling.nuts import COMPILING, Compiled, compile_model, run_nuts
from bayesfuse.sampling.options import Run, SamplingOptions
from bayesfuse.sampling.problem import STANDARDISED, Case, Problem
from bayesfuse.sampling.traces import build_trace, check_log_likelihood_size
from bayesfuse.spec.priors import Prior, PyMCPrior
from bayesfuse.spec.regression import CaseOdds, Regression

_FARTHEST = 1_000_000
_ACCEPTANCE_RATES = (0.8, 0.95, 0.99)
_FEW_DIVERGENCES = 1e-4


def sample(regression: Regression, prior: Prior, **options: Unpack[SamplingOptions]) -> xr.DataTree:
    """The posterior given the training trials, ready for ArviZ: 4,000 draws unless asked otherwise."""
    (trace,) = _sample_each({"Posterior": Problem(regression, prior)}, Run(**options))
    return trace


def sample_augmented(
    regression: Regression,
    prior: Prior,
    case: ArrayLike,
    case_odds: CaseOdds = "even",
    **options: Unpack[SamplingOptions],
) -> tuple[xr.DataTree, xr.DataTree]:
    """The posteriors with the case added as H1 and as H2, for `bf1` and `bf2`: by default 100,000 draws."""
    scores = np.array(case, dtype=float).ravel()
    if len(scores) != len(regression.systems) or not np.isfinite(scores).all():
        raise InputError(
            f"Give one case, with a finite score for each of {', '.join(regression.systems)}; not {case!r}."
        )
    if (np.abs(scores - regression.centre) > _FARTHEST * regression.scale).any():
        raise InputError(
            f"The case lies over {_FARTHEST:,} standard deviations from the training scores, where draws "
            "cannot follow. Check its units, or use log10_bf."
        )
    if case_odds not in get_args(CaseOdds.__value__):
        raise InputError(f"case_odds must be 'even' or 'design', not {case_odds!r}.")
    problems = {
        "Case as H1": Problem(regression, prior, Case(scores, True, case_odds)),
        "Case as H2": Problem(regression, prior, Case(scores, False, case_odds)),
    }
    options.setdefault("draws", 100_000)
    h1, h2 = _sample_each(problems, Run(**options))
    return h1, h2


def _sample_each(problems: dict[str, Problem], run: Run) -> list[xr.DataTree]:
    """A trace for each of some problems that differ only in the case's label."""
    first = next(iter(problems.values()))
    if run.log_likelihood:
        check_log_likelihood_size(first, run.draws)
    compiled = compiled_for(first) if run.accelerate else None
    # Separate streams make the traces independent, which BF1's standard error relies on.
    seeds = np.random.SeedSequence(run.seed).generate_state(len(problems), np.uint64).tolist()
    return [
        _sample_one(compiled, problem, replace(run, seed=seed), title)
        for (title, problem), seed in zip(problems.items(), seeds, strict=True)
    ]


def _sample_one(accelerated: Compiled | None, problem: Problem, run: Run, title: str) -> xr.DataTree:
    """Separated classes or a far-out case put a steep wall in the posterior, which needs small steps."""
    compiled, draw = (_compile_plain(problem), _plain) if accelerated is None else (accelerated, _fast)
    for rate in _ACCEPTANCE_RATES if run.target_accept is None else (run.target_accept,):
        trace = draw(compiled, problem, replace(run, target_accept=rate), title)
        few_diverged = trace.sample_stats["diverging"].values.sum() <= _FEW_DIVERGENCES * run.draws
        if few_diverged and (problem.case is None or stride(trace) <= MAX_STRIDE):
            break
    return trace


def _compile_plain(problem: Problem) -> Compiled:
    with COMPILING:
        model = pymc_model(problem.regression, problem.prior, problem.case)
        if isinstance(problem.prior, PyMCPrior):
            keep_log_prior(model)
        return compile_model(model)


def _plain(compiled: Compiled, problem: Problem, run: Run, title: str) -> xr.DataTree:
    chains = run_nuts(compiled, run, title)
    return build_trace(problem, chains, chains.variables[STANDARDISED], run, {"likelihood": "plain"})


def _fast(compiled: Compiled, problem: Problem, run: Run, title: str, *, compress: bool = True) -> xr.DataTree:
    density = fast_density(problem, compress=compress)
    data = {"terms": density.terms, "linear": density.linear, "penalty": density.prior}
    chains = run_nuts(compiled, run, title, data)
    betas = density.standardised(chains.variables[POINT])
    if density.compression is None:
        return build_trace(problem, chains, betas, run, {"likelihood": "rows"})
    bound = density.compression.error_bound(betas)
    if not bound <= NODE_TOLERANCE:
        return _fast(compiled, problem, run, title, compress=False)
    notes = {
        "likelihood": "chebyshev",
        "nodes": density.compression.nodes,
        "log_likelihood_error_bound": bound,
    }
    return build_trace(problem, chains, betas, run, notes)
