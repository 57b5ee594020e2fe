"""Draws as a DataTree with the groups that ArviZ reads. Its attributes are plain, so netCDF can hold them."""

from collections.abc import Mapping
from importlib.metadata import version

import numpy as np
import xarray as xr
from scipy import special, stats

from bayesfuse import __version__
from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.sampling.graph import LOG_PRIOR, PRIOR_PREFIX, prior_fingerprint
from bayesfuse.sampling.nuts import Chains
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.problem import (
    CASE_LLR,
    COEFFICIENT,
    LABEL,
    RAW,
    STANDARDISED,
    SYSTEM,
    TRIAL,
    Problem,
    Rows,
)
from bayesfuse.spec.priors import PyMCPrior, RecordPrior

_DRAWS = ("chain", "draw")
_MAX_LOG_LIKELIHOOD_BYTES = 4e9

type Group = dict[str, tuple[tuple[str, ...], Floats]]


def check_log_likelihood_size(problem: Problem, draws: int) -> None:
    rows = len(problem.regression.scores)
    if (size := 8 * draws * rows) > _MAX_LOG_LIKELIHOOD_BYTES:
        raise InputError(
            f"The log likelihood of {rows:,} rows at {draws:,} draws would take {size / 1e9:.1f} GB. "
            f"Ask for at most {int(_MAX_LOG_LIKELIHOOD_BYTES / 8 / rows):,} draws, or no log_likelihood."
        )


def build_trace(problem: Problem, chains: Chains, betas: Floats, run: Run, notes: Mapping[str, object]) -> xr.DataTree:
    """The trace of standardised `betas`, (chain, draw, coefficient), with `notes` among its attributes."""
    regression, prior, case, rows = problem.regression, problem.prior, problem.case, problem.rows()
    raw = betas @ regression.to_raw.T
    posterior: Group = {RAW: ((*_DRAWS, COEFFICIENT), raw), STANDARDISED: ((*_DRAWS, COEFFICIENT), betas)}
    if isinstance(prior, PyMCPrior):
        own, log_prior = _prior_function_groups(chains)
        posterior |= own
    else:
        name = RAW if prior.raw else STANDARDISED
        log_prior = {name: ((*_DRAWS, COEFFICIENT), _log_prior(prior, posterior[name][1]))}
    attrs = {
        "prior": str(prior),
        "prior_fingerprint": prior_fingerprint(prior, chains.model),
        "data_fingerprint": problem.fingerprint(),
        "offset": regression.offset,
        "target_accept": run.target_accept,
        **notes,
        **{f"{package}_version": version(package) for package in ("pymc", "nutpie")},
        "bayesfuse_version": __version__,
    }
    constants: Group = {
        "scores": ((TRIAL, SYSTEM), problem.scores.copy()),
        "offset": ((TRIAL,), rows.offsets),
        "weight": ((TRIAL,), rows.weights),
    }
    if case is not None:
        posterior[CASE_LLR] = (_DRAWS, betas @ rows.design[-1])
        constants["case"] = ((SYSTEM,), case.scores.copy())
        attrs |= {
            "case_label": "H1" if case.is_h1 else "H2",
            "case_odds": case.odds,
            "log_case_odds": rows.offsets[-1],
        }
    groups = {
        "posterior": xr.Dataset(posterior),
        "sample_stats": xr.Dataset({name: (_DRAWS, values) for name, values in chains.statistics.items()}),
        "log_prior": xr.Dataset(log_prior),
        "observed_data": xr.Dataset({LABEL: (TRIAL, rows.is_h1.astype(int))}),
        "constant_data": xr.Dataset(constants),
    }
    if run.log_likelihood:
        groups["log_likelihood"] = xr.Dataset({LABEL: ((*_DRAWS, TRIAL), _log_likelihood(rows, betas))})
    labels = {dim: list(values) for dim, values in chains.model.coords.items() if values is not None}
    labels |= {COEFFICIENT: list(problem.coefficients), SYSTEM: list(regression.systems)}
    labelled = {
        name: group.assign_coords({dim: labels.get(dim, np.arange(size)) for dim, size in group.sizes.items()})
        for name, group in groups.items()
    }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **labelled})


def _log_prior(prior: RecordPrior, coefficients: Floats) -> Floats:
    residuals = (coefficients - prior.mean) / prior.scale
    standard = -(residuals**2 + np.log(2 * np.pi)) / 2 if prior.df == np.inf else stats.t.logpdf(residuals, prior.df)
    return np.asarray(standard - np.log(prior.scale))


def _log_likelihood(rows: Rows, betas: Floats) -> Floats:
    """Each row's term, times its weight. It is computed in place, since it may be large."""
    values = betas @ rows.design.T
    values += rows.offsets
    values *= np.where(rows.is_h1, 1.0, -1.0)
    special.log_expit(values, out=values)
    values *= rows.weights
    return values


def _prior_function_groups(chains: Chains) -> tuple[Group, Group]:
    """The variables that a prior function made, and the log densities of its terms."""
    own: Group = {}
    log_prior: Group = {}
    for name, values in chains.variables.items():
        if name.startswith(LOG_PRIOR):
            log_prior[name.removeprefix(LOG_PRIOR)] = (_DRAWS, values)
        elif name.startswith(PRIOR_PREFIX):
            named = chains.model.named_vars_to_dims.get(name) or [None] * (values.ndim - 2)
            own[name] = ((*_DRAWS, *(dim or f"{name}_dim_{k}" for k, dim in enumerate(named))), values)
    return own, log_prior
