"""The study's values as an xarray data set, in memory and in the output folder."""

import json
from pathlib import Path

import numpy as np
import xarray as xr

from bayesfuse import __version__
from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.studies.bayes_factors.design import EXPERIMENTS, Experiment, Replicate, Study
from bayesfuse.studies.bayes_factors.replicate import ReplicateValues
from bayesfuse.writing.atomic import whole_file

FINISHED = "results.nc"
UNFINISHED = "unfinished.nc"
_FORMAT = "bayesfuse bayes-factors study 1"


def empty_results(study: Study) -> xr.Dataset:
    results = xr.Dataset(
        {"log10_lr_true": ("case", study.log10_lr_true)},
        coords={"label": ["H1", "H2"]},
        attrs={
            "format": _FORMAT,
            "bayesfuse_version": __version__,
            "settings": json.dumps(study.settings, default=lambda number: number.tolist()),
            "sampler": study.sampler,
            "prior": study.prior_description,
            "case_odds": study.spec.case_odds,
            "shape": study.spec.shape.name,
            "distributions": str(study.truth),
            "n1": study.counts[0],
            "n2": study.counts[1],
            **({"draws": study.draws} if study.sampler == "pymc" else {}),
        },
    )
    if len(study.systems) > 1:
        results["case_scores"] = ("case", "system"), study.case_scores
    for experiment in EXPERIMENTS:
        coords = study.coords(experiment)
        shape = [len(labels) for labels in coords.values()]
        results[f"{experiment}_done"] = xr.DataArray(np.zeros(shape, dtype=bool), coords)
    return results


def pending(study: Study, results: xr.Dataset) -> list[Replicate]:
    return [
        study.replicate(experiment, tuple(place))
        for experiment in EXPERIMENTS
        for place in np.argwhere(~results[f"{experiment}_done"].values).tolist()
    ]


def record(results: xr.Dataset, replicate: Replicate, values: ReplicateValues) -> None:
    """Store a replicate in place. It is marked done last, so an interrupt cannot leave it half stored."""
    done = results[f"{replicate.experiment}_done"]
    for name, value in values.items():
        key = f"{replicate.experiment}_{name}"
        if key not in results:
            dims = (*done.dims, *["label"] * np.ndim(value))
            results[key] = dims, np.full(done.shape + np.shape(value), np.nan)
        results.variables[key].values[replicate.place] = value
    done.values[replicate.place] = True


def bayes_factor(results: xr.Dataset, experiment: Experiment) -> xr.DataArray:
    """The log10 values that stand for the Bayes factor: BF1's as in the paper, or else the exact route's."""
    return results[f"{experiment}_log10_{'bf1' if results.sampler == 'pymc' else 'bf_exact'}"]


def case_name(results: xr.Dataset, case: float) -> str:
    if "case_scores" not in results:
        return f"{case:g}"
    return f"({', '.join(f'{score:g}' for score in results['case_scores'].sel(case=case).values)})"


def setting_in_words(results: xr.Dataset) -> str:
    """Results that bayesfuse 0.2 saved are of the paper's line, and do not name their distributions."""
    scores = f"Scores: {results.attrs['distributions']}. " if "distributions" in results.attrs else ""
    return f"{scores}Shape: {results.attrs.get('shape', 'linear')}. Case odds: {results.case_odds}."


def pooled(results: xr.Dataset, name: str) -> Floats:
    """One quantity over the replicates of both experiments."""
    return np.concatenate([results[f"{experiment}_{name}"].values.ravel() for experiment in EXPERIMENTS])


def write_results(results: xr.Dataset, path: Path) -> None:
    with whole_file(path) as temporary:
        temporary.write_bytes(results.to_netcdf(engine="h5netcdf"))  # HDF5 itself crashes on a full disk.


def resume(study: Study, folder: Path) -> xr.Dataset:
    """What the folder holds of this study. Results of any other are refused, and left as they are."""
    fresh = empty_results(study)
    path = next((path for path in (folder / FINISHED, folder / UNFINISHED) if path.exists()), None)
    if path is None:
        return fresh
    try:
        stored = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Remove it, or choose another folder.") from None
    if stored.attrs.get("format") != _FORMAT:
        raise InputError(f"{path} does not hold results of this study. Choose another folder.")
    there, here = (json.loads(results.attrs["settings"]) for results in (stored, fresh))
    if there != here:
        changes = [
            f"{name} {there.get(name, 'not set')} there, {here.get(name, 'not set')} now"
            for name in here | there
            if there.get(name) != here.get(name)
        ]
        raise InputError(
            f"{path} holds results from other settings ({'; '.join(changes)}). "
            "Give the same settings to go on with it, or choose another folder."
        )
    return stored
