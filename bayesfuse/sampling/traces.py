"""Draws as a DataTree with the groups that ArviZ reads. Its attributes are plain, so netCDF can hold them."""

import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

import numpy as np
import xarray as xr
from scipy import special, stats

from bayesfuse import __version__
from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.sampling import names
from bayesfuse.sampling.names import DRAWS, TRIAL
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.records import CaseRow, Chains, coordinates, effect_sds
from bayesfuse.spec.form import Form
from bayesfuse.spec.priors import PyMCPrior
from bayesfuse.spec.regression import Regression

_MAX_LOG_LIKELIHOOD_BYTES = 4e9
_DIMS = {
    names.RAW: (names.COEFFICIENT,),
    names.STANDARDISED: (names.COEFFICIENT,),
    names.BENDS: (names.BEND,),
    names.EFFECTS: (names.EFFECT, names.PART),
}

type Group = dict[str, tuple[tuple[str, ...], Floats]]


def check_log_likelihood_size(regression: Regression, draws: int) -> None:
    rows = len(regression.weights)
    if (size := 8 * draws * rows) > _MAX_LOG_LIKELIHOOD_BYTES:
        raise InputError(
            f"The log likelihood of {rows:,} rows at {draws:,} draws would take {size / 1e9:.1f} GB. "
            f"Ask for at most {int(_MAX_LOG_LIKELIHOOD_BYTES / 8 / rows):,} draws, or no log_likelihood."
        )


def fingerprints(regression: Regression) -> dict[str, str]:
    """SHA-256 of the training rows, and of the shape and prior. Two traces of one Bayes factor must share them."""
    trials, form, spec = regression.trials, regression.form, regression.spec
    data = hashlib.sha256(repr(form.systems).encode())
    for part in (trials.scores, trials.is_h1, regression.weights, regression.offsets, *regression.placement):
        data.update(part.tobytes())
    prior = (spec.shape_name, repr(form.prior), form.spreads.tolist())
    if spec.needs_pymc:
        from bayesfuse.sampling.functions import checked_digest

        prior = (spec.shape_name, f"{checked_digest(regression)} {form.prior.raw}", form.spreads.tolist())
    return {"data_fingerprint": data.hexdigest(), "prior_fingerprint": hashlib.sha256(repr(prior).encode()).hexdigest()}


def build_trace(
    regression: Regression, case: CaseRow | None, chains: Chains, run: Run, attrs: Mapping[str, object]
) -> xr.DataTree:
    """The trace of these chains, with `attrs` among its attributes. A case is its last trial."""
    trials, form, spec = regression.trials, regression.form, regression.spec
    variables = dict(chains.variables)
    if names.STANDARDISED in variables:
        variables = {names.RAW: variables[names.STANDARDISED] @ form.to_raw.T} | variables
    log_prior = {name.removeprefix(names.LOG_PRIOR): variables.pop(name) for name in [*variables] if _is_term(name)}
    attrs = {
        "shape": spec.shape_name,
        "prior": "the shape function's own" if callable(spec.shape) else str(form.prior),
        **({"offset": regression.offsets[0]} if trials.context is None else {}),
        "target_accept": run.target_accept,
        **attrs,
        **chains.notes,
        **_versions(),
    }
    scores, is_h1, offsets, weights = trials.scores.copy(), trials.is_h1, regression.offsets, regression.weights
    constants: Group = {}
    if case is not None:
        scores, is_h1 = np.vstack([scores, case.scores]), np.append(is_h1, bool(case.is_h1))
        offsets, weights = np.append(offsets, case.offset), np.append(weights, 1.0)
        constants = {name: (("end",) * values.ndim, values) for name, values in case.constants.items()}
        constants[names.CASE] = (names.SYSTEM,), case.scores.copy()
        attrs |= {
            "case_label": "H1" if case.is_h1 else "H2",
            "case_odds": spec.case_odds,
            "log_case_odds": case.offset,
            "case_strata": str([case.placement.strata.tolist(), case.placement.shares.tolist()]),
        }
    per_trial: Group = {"offset": ((TRIAL,), offsets.copy()), "weight": ((TRIAL,), weights.copy())}
    groups = {
        "posterior": xr.Dataset(_with_dims(variables, chains)),
        "sample_stats": xr.Dataset({name: (DRAWS, values) for name, values in chains.statistics.items()}),
        "log_prior": xr.Dataset(_with_dims(_log_priors(form, variables) | log_prior, chains)),
        "observed_data": xr.Dataset({names.LABEL: (TRIAL, is_h1.astype(int))}),
        "constant_data": xr.Dataset({names.SCORES: ((TRIAL, names.SYSTEM), scores), **per_trial, **constants}),
    }
    if run.log_likelihood:
        groups["log_likelihood"] = xr.Dataset(
            {names.LABEL: ((*DRAWS, TRIAL), _log_likelihood(regression, case, chains))}
        )
    labels = {dim: list(values) for dim, values in chains.coords.items() if values is not None and dim != TRIAL}
    labels |= coordinates(form)
    labelled = {
        name: group.assign_coords({dim: labels.get(str(dim), np.arange(size)) for dim, size in group.sizes.items()})
        for name, group in groups.items()
    }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **labelled})


def _is_term(name: str) -> bool:
    return name.startswith(names.LOG_PRIOR)


@cache
def _versions() -> dict[str, str]:
    return {f"{package}_version": version(package) for package in ("pymc", "nutpie")} | {
        "bayesfuse_version": __version__
    }


def _with_dims(variables: Mapping[str, Floats], chains: Chains) -> Group:
    group: Group = {}
    for name, values in variables.items():
        named = [*(_DIMS.get(name) or chains.dims.get(name) or ()), *[None] * values.ndim][: values.ndim - 2]
        group[name] = (*DRAWS, *(dim or f"{name}_dim_{k}" for k, dim in enumerate(named))), values
    return group


def _log_priors(form: Form, variables: Mapping[str, Floats]) -> dict[str, Floats]:
    """Of the variables that no function of the user's made."""
    prior, logs = form.prior, {}
    if not isinstance(prior, PyMCPrior) and (name := names.RAW if prior.raw else names.STANDARDISED) in variables:
        logs[name] = _log_t((variables[name] - prior.mean) / prior.scale, prior.df) - np.log(prior.scale)
    if names.BENDS in variables:
        logs[names.BENDS] = _log_t(variables[names.BENDS], np.inf)
    if names.EFFECTS in variables:
        logs[names.EFFECTS] = _log_t(variables[names.EFFECTS] / effect_sds(form), np.inf) - np.log(effect_sds(form))
    return logs


def _log_t(residuals: Floats, df: float) -> Floats:
    return np.asarray(-(residuals**2 + np.log(2 * np.pi)) / 2 if df == np.inf else stats.t.logpdf(residuals, df))


def _log_likelihood(regression: Regression, case: CaseRow | None, chains: Chains) -> Floats:
    """Each label's log probability under g, at the plain ratio of the classes' counts and with no weight.

    Weights and offsets differ between models of the same trials. With them, a model would win a comparison by
    counting its trials for less, or by learning the class ratio of each condition.
    """
    trials, (n1, n2) = regression.trials, regression.trials.counts
    values = chains.ratios(trials.scores, regression.placement, slice(None))
    values += np.log(n1 / n2)
    values *= np.where(trials.is_h1, 1.0, -1.0)
    if case is not None:
        own = chains.variables[names.CASE_LLR].ravel() + case.offset
        values = np.column_stack([values, own if case.is_h1 else -own])
    special.log_expit(values, out=values)  # in place, since it may be large
    return values.reshape(*chains.statistics["diverging"].shape, -1)
