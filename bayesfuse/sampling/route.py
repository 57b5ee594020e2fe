"""Posterior draws, for the training trials alone or with a case added under each label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayesfuse.errors import InputError
from bayesfuse.numerics.threads import one_blas_thread
from bayesfuse.progress import progress
from bayesfuse.sampling.records import CaseRow
from bayesfuse.sampling.sampler import Sampler
from bayesfuse.sampling.traces import build_trace, check_log_likelihood_size, fingerprints
from bayesfuse.spec.regression import Regression

_FARTHEST = 1_000_000


def sample(regression: Regression, **options: Any) -> xr.DataTree:
    """The posterior given the training trials, ready for ArviZ: 4,000 draws unless asked otherwise."""
    return _sample_each(regression, [None], options)[0]


def sample_with_case(
    regression: Regression, case: CaseRow, labels: Sequence[bool | None], **options: Any
) -> list[xr.DataTree]:
    """A posterior for each label: True adds the case as H1, and False as H2. With None its ratio is only recorded."""
    centre, scale = regression.scaling
    if not regression.spec.shape.bounded and (np.abs(case.scores - centre) > _FARTHEST * scale).any():
        raise InputError(
            f"The case lies over {_FARTHEST:,} standard deviations from the training scores, where draws "
            "cannot follow. Check its units, or use log10_bf."
        )
    return _sample_each(regression, [replace(case, is_h1=label) for label in labels], options)


def _sample_each(regression: Regression, cases: list[CaseRow | None], options: dict[str, Any]) -> list[xr.DataTree]:
    if not regression.form.systems:
        raise InputError("No system's score varies in training, so there is no posterior to sample.")
    run = Sampler.run_for(regression, **options)
    attrs = fingerprints(regression)
    if run.log_likelihood:
        check_log_likelihood_size(regression, run.draws)
    # Separate streams make the traces independent, which BF1's standard error relies on.
    seeds = np.random.SeedSequence(run.seed).generate_state(len(cases), np.uint64).tolist()
    with one_blas_thread(), progress("Sampling the posterior", len(cases) * run.steps, shown=run.progress) as advance:
        sampler = Sampler(regression)
        return [
            build_trace(sampler, case, sampler.chains(case, replace(run, seed=seed), advance), run, attrs)
            for case, seed in zip(cases, seeds, strict=True)
        ]
