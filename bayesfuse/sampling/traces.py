"""Draws as a DataTree with the groups that ArviZ reads. Its attributes are plain, so netCDF can hold them."""

import hashlib
from collections.abc import Mapping
from importlib.metadata import version

import numpy as np
import xarray as xr
from scipy import special

from bayesfuse import __version__
from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import Solution
from bayesfuse.errors import InputError
from bayesfuse.sampling import names
from bayesfuse.sampling.functions import checked_digest
from bayesfuse.sampling.names import DRAWS, TRIAL
from bayesfuse.sampling.records import CaseRow, Chains, Run
from bayesfuse.sampling.sampler import Sampler
from bayesfuse.sampling.variables import DIMS, coordinates, first_free, log_prior_of_beta
from bayesfuse.spec.blocks import learnt_sds_in_words, prior_in_words
from bayesfuse.spec.regression import Regression

_MAX_LOG_LIKELIHOOD_BYTES = 4e9
_VERSIONS = {f"{name}_version": version(name) for name in ("pymc", "nutpie")} | {"bayesfuse_version": __version__}

type TraceGroup = dict[str, tuple[tuple[str, ...], Floats]]


def check_log_likelihood_size(regression: Regression, draws: int) -> None:
    rows = len(regression.weights)
    if (size := 8 * draws * rows) > _MAX_LOG_LIKELIHOOD_BYTES:
        raise InputError(
            f"The log likelihood of {rows:,} rows at {draws:,} draws would take {size / 1e9:.1f} GB. "
            f"Ask for at most {int(_MAX_LOG_LIKELIHOOD_BYTES / 8 / rows):,} draws, or no log_likelihood."
        )


def fingerprints(regression: Regression) -> dict[str, str]:
    """SHA-256 of the training rows, and of the shape and prior. Two traces of one Bayes factor must share them."""
    trials = regression.trials
    form = regression.form
    spec = regression.spec
    data = hashlib.sha256(repr(form.systems).encode())
    for part in (trials.scores, trials.is_h1, regression.weights, regression.offsets, *regression.placement):
        data.update(part.tobytes())
    prior = spec.shape.name, f"{checked_digest(regression)} {form.prior.raw}" if spec.needs_pymc else repr(form.prior)
    return {"data_fingerprint": data.hexdigest(), "prior_fingerprint": hashlib.sha256(repr(prior).encode()).hexdigest()}


def build_trace(
    sampler: Sampler, case: CaseRow | None, chains: Chains, run: Run, attrs: Mapping[str, object]
) -> xr.DataTree:
    """The trace of these chains, with `attrs` among its attributes. A case with a label is its last trial."""
    regression = sampler.regression
    solution = sampler.solution
    variables = dict(chains.variables)
    trials = regression.trials
    form = regression.form
    spec = regression.spec
    terms = [name for name in variables if name.startswith(names.LOG_PRIOR)]
    log_prior = {name.removeprefix(names.LOG_PRIOR): variables.pop(name) for name in terms}
    log_prior |= log_prior_of_beta(solution, variables) if solution else {}
    attrs = {
        "shape": spec.shape.name,
        # Not "prior", which ArviZ would take for the group of that name.
        "prior_description": _prior_description(solution),
        **({"offset": regression.offsets[0]} if trials.context is None else {}),
        **attrs,
        **chains.notes,
        **_VERSIONS,
    }
    scores = trials.scores.copy()
    is_h1 = trials.is_h1
    offsets = regression.offsets
    weights = regression.weights
    constants: TraceGroup = {}
    if case is not None and case.is_h1 is not None:
        scores = np.vstack([scores, case.scores])
        is_h1 = np.append(is_h1, case.is_h1)
        offsets = np.append(offsets, case.offset)
        weights = np.append(weights, 1.0)
        attrs["case_label"] = "H1" if case.is_h1 else "H2"
    if case is not None:
        constants = {name: (("end",) * values.ndim, values) for name, values in case.constants.items()}
        constants[names.CASE] = (names.SYSTEM,), case.scores.copy()
        attrs |= {
            "case_odds": spec.case_odds,
            "log_case_odds": case.offset,
            "case_strata": str([case.placement.cells.tolist(), case.placement.shares.tolist()]),
        }
    if solution and not first_free(form):
        count = len(form.coefficient_names)
        constants[names.PRIOR_MEAN] = (names.COEFFICIENT,), solution.near.penalty.means[:count]
        constants[names.PRIOR_SD] = (names.COEFFICIENT,), solution.near.penalty.scales[:count]
    per_trial: TraceGroup = {"offset": ((TRIAL,), offsets.copy()), "weight": ((TRIAL,), weights.copy())}
    groups = {
        "posterior": xr.Dataset(_with_dims(variables, chains)),
        "sample_stats": xr.Dataset({name: (DRAWS, values) for name, values in chains.statistics.items()}),
        "log_prior": xr.Dataset(_with_dims(log_prior, chains)),
        "observed_data": xr.Dataset({names.LABEL: (TRIAL, is_h1.astype(int))}),
        "constant_data": xr.Dataset({names.SCORES: ((TRIAL, names.SYSTEM), scores), **per_trial, **constants}),
    }
    if run.log_likelihood:
        groups["log_likelihood"] = xr.Dataset({names.LABEL: ((*DRAWS, TRIAL), _log_likelihood(sampler, case, chains))})
    if run.prior_draws:
        groups["prior"] = xr.Dataset(_with_dims(sampler.prior_draws(case, list(variables), run), chains))
    labels = {dim: list(values) for dim, values in chains.coords.items() if values is not None and dim != TRIAL}
    labels |= coordinates(form, solution)
    labelled = {
        name: group.assign_coords({dim: labels.get(str(dim), np.arange(size)) for dim, size in group.sizes.items()})
        for name, group in groups.items()
    }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **labelled})


def _prior_description(solution: Solution | None) -> str:
    if solution is None:
        return "the shape function's own"
    form = solution.regression.form
    return prior_in_words(form.prior, learnt_sds_in_words(form, solution.basis, solution.near.penalty.scales))


def _with_dims(variables: Mapping[str, Floats], chains: Chains) -> TraceGroup:
    group: TraceGroup = {}
    for name, values in variables.items():
        named = [*(DIMS.get(name) or chains.dims.get(name) or ()), *[None] * values.ndim][: values.ndim - 2]
        group[name] = (*DRAWS, *(dim or f"{name}_dim_{k}" for k, dim in enumerate(named))), values
    return group


def _log_likelihood(sampler: Sampler, case: CaseRow | None, chains: Chains) -> Floats:
    """Each label's log probability under g, at the plain ratio of the classes' counts and with no weight.

    Weights and offsets differ between models of the same trials. With them, a model would win a comparison by
    counting its trials for less, or by learning the class ratio of each condition.
    """
    trials = sampler.regression.trials
    n1, n2 = sampler.regression.trials.counts
    values = sampler.ratios(chains, trials.scores, sampler.regression.placement)
    values += np.log(n1 / n2)
    values *= np.where(trials.is_h1, 1.0, -1.0)
    if case is not None and case.is_h1 is not None:
        own = chains.variables[names.CASE_LLR].ravel() + case.offset
        values = np.column_stack([values, own if case.is_h1 else -own])
    special.log_expit(values, out=values)  # in place, since it may be large
    return values.reshape(*chains.statistics["diverging"].shape, -1)
