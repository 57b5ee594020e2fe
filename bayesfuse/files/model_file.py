"""A saved model: one netCDF file of numbers and text, with no code and no ids.

It is read and written with h5netcdf, since importing xarray would double the time of a small `fit`.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import cast

import h5netcdf
import h5py
import numpy as np

from bayesfuse import __version__
from bayesfuse.errors import InputError
from bayesfuse.files.atomic import PathLike, whole_file
from bayesfuse.spec.priors import Normal, Prior, StudentT, as_record
from bayesfuse.spec.regression import CaseOdds
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.record import Trials

FORMAT = "bayesfuse model"
FORMAT_VERSION = 1
_PRIORS = {"Normal": Normal, "StudentT": StudentT}


@dataclass(frozen=True, eq=False)
class ModelRecord:
    """All that defines a model. `labels` spells H1 and H2; `named` is false if the systems had no names."""

    trials: Trials
    prior: Prior
    case_odds: CaseOdds
    transforms: Mapping[str, str]
    missing_codes: tuple[float, ...]
    random_state: int
    labels: tuple[str, str] = ("H1", "H2")
    named: bool = True


def write_model(record: ModelRecord, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Save the record, whole or not at all, and never over one of `inputs`."""
    attributes = _attributes(record)
    trials = record.trials
    with whole_file(path, inputs) as temporary, h5netcdf.File(temporary, "w") as file:
        file.attrs.update(attributes)
        file.dimensions = {"trial": len(trials.scores), "system": len(trials.systems), "side": 2}
        file.create_variable("system", ("system",), h5py.string_dtype())[:] = list(trials.systems)
        # With checksums a damaged score is an error on loading, not another Bayes factor.
        file.create_variable("score", ("trial", "system"), data=trials.scores, fletcher32=True)
        file.create_variable("is_h1", ("trial",), data=trials.is_h1.astype(np.int8), fletcher32=True)
        if trials.sources is not None:
            file.create_variable("source", ("trial", "side"), data=trials.sources, fletcher32=True)


def read_model(path: PathLike) -> ModelRecord:
    """Load a record. A damaged, foreign or newer file is refused by name."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    if not h5py.is_hdf5(path):
        raise InputError(f"{path} is not a bayesfuse model: it is no netCDF file. `bayesfuse fit` makes one.")
    try:
        with h5py.File(path, "r") as file:
            _check_format(file.attrs)
            return _record(file)
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The model file {path} is truncated or damaged ({error}).") from None


def _attributes(record: ModelRecord) -> dict[str, str | int]:
    prior = as_record(record.prior)
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "bayesfuse_version": __version__,
        "prior": json.dumps({"family": type(prior).__name__, **asdict(prior)}),
        "case_odds": record.case_odds,
        "transforms": json.dumps(dict(record.transforms)),
        "missing_codes": json.dumps([float(code) for code in record.missing_codes]),
        "random_state": str(record.random_state),
        "labels": json.dumps(record.labels),
        "named": int(record.named),
    }


def _check_format(attributes: h5py.AttributeManager) -> None:
    if "format" not in attributes or _text(attributes["format"]) != FORMAT:
        raise InputError("It is not a bayesfuse model. `bayesfuse fit` makes one.")
    found = int(np.asarray(attributes["format_version"]).item())
    if found > FORMAT_VERSION:
        raise InputError(
            f"It has the newer format version {found}, and this bayesfuse reads up to version "
            f"{FORMAT_VERSION}. Upgrade bayesfuse."
        )


def _record(file: h5py.File) -> ModelRecord:
    rows, systems = file["score"].shape
    check_size(rows, systems, "The model")
    if file["is_h1"].shape != (rows,) or ("source" in file and file["source"].shape != (rows, 2)):
        raise ValueError("its variables differ in length")
    trials = Trials(
        scores=np.asarray(file["score"], dtype=np.float64),
        is_h1=np.asarray(file["is_h1"]) == 1,
        systems=tuple(_text(name) for name in file["system"]),
        sources=np.asarray(file["source"], dtype=np.int64) if "source" in file else None,
    )
    attributes = {name: _text(value) for name, value in file.attrs.items()}
    prior = dict(json.loads(attributes["prior"]))
    h1, h2 = json.loads(attributes["labels"])
    return ModelRecord(
        trials=trials,
        prior=_PRIORS[prior.pop("family")](**prior),
        case_odds=cast(CaseOdds, attributes["case_odds"]),
        transforms=dict(json.loads(attributes["transforms"])),
        missing_codes=tuple(float(code) for code in json.loads(attributes["missing_codes"])),
        random_state=int(attributes["random_state"]),
        labels=(h1, h2),
        named=attributes["named"] == "1",
    )


def _text(value: object) -> str:
    """An attribute as text: netCDF writers store one value as bytes, text or an array of one."""
    item = np.asarray(value).ravel()[0]
    return item.decode() if isinstance(item, bytes) else str(item)
