"""A saved model: one netCDF file of numbers and text, with no code and no ids, and a checksum of it all at its end.

It is read and written with h5netcdf, since importing xarray would double the time of a small `fit`.
"""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from bayesfuse import __version__
from bayesfuse.errors import InputError
from bayesfuse.files.atomic import PathLike, check_output, whole_file
from bayesfuse.files.model_state import from_json, to_json
from bayesfuse.model import Model
from bayesfuse.model.sharing import fit_for_sharing
from bayesfuse.model.submodel import Key
from bayesfuse.model.training import Training
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import Normal, StudentT
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.record import Trials

FORMAT = "bayesfuse model"
FORMAT_VERSION = 2
# HDF5 ignores what follows its own end. It can hang on damaged bytes, so they are checked before it sees them.
_SEAL, _DIGEST_BYTES = b"bayesfuse sha256", 32


def save_model(model: Model, path: PathLike, inputs: Iterable[PathLike] = (), *, trials: bool = True) -> None:
    """Write the model whole or not at all, and never over one of `inputs`."""
    import h5netcdf

    if model.spec.needs_pymc:
        raise InputError(
            "A model with a shape or a prior given as a function cannot be saved, since loading never runs code. "
            "Keep the code that fits it; the same seed gives the same values."
        )
    check_output(path, inputs)
    if not trials and model.has_trials:
        fit_for_sharing(model)
    with_trials = trials and model.has_trials
    state = {"spec": model.spec, "labels": model.labels, "named": model.named, "training": model.training}
    text, arrays = to_json(state | {"fitted": model.fitted(), "checksums": None if with_trials else model.checksums})
    # In memory, since h5py does not survive a write that fails.
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        version = {"format": FORMAT, "format_version": FORMAT_VERSION, "bayesfuse_version": __version__}
        file.attrs.update(version | {"state": text})
        file.dimensions["system"] = len(model.systems)
        file.create_variable("system", ("system",), h5py.string_dtype())[:] = list(model.systems)
        variables = {name: ([f"{name}_{k}" for k in range(array.ndim)], array) for name, array in arrays.items()}
        for name, (dims, array) in (variables | (_trial_variables(model.trials) if with_trials else {})).items():
            for dim, size in zip(dims, array.shape, strict=True):
                if dim not in file.dimensions:
                    file.dimensions[dim] = size
            file.create_variable(name, dims, data=array)
    with whole_file(path, inputs) as temporary, temporary.open("wb") as out:
        out.writelines([content.getbuffer(), _SEAL, hashlib.sha256(content.getbuffer()).digest()])


def load_model(path: PathLike) -> Model:
    """Read a model of any released format. A damaged, foreign or newer file is refused by name."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    damaged = f"The model file {path} is truncated or damaged"
    with Path(path).open("rb") as raw:
        raw.seek(max(Path(path).stat().st_size - len(_SEAL) - _DIGEST_BYTES, 0))
        sealed = raw.read(len(_SEAL)) == _SEAL
    if sealed:
        content = memoryview(Path(path).read_bytes())
        if hashlib.sha256(content[: -len(_SEAL) - _DIGEST_BYTES]).digest() != content[-_DIGEST_BYTES:]:
            raise InputError(f"{damaged}: its checksum does not match. Fit it again, or restore a copy.")
        del content
    elif not h5py.is_hdf5(path):
        raise InputError(f"{path} is not a bayesfuse model: it is no netCDF file. `bayesfuse fit` makes one.")
    try:
        with h5py.File(path, "r") as file:
            if _version(file.attrs) == 1:
                return _from_format_1(file)
            if not sealed:
                raise ValueError("its checksum is missing")
            return _from_format_2(file)
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{damaged} ({error}).") from None


def _trial_variables(trials: Trials) -> dict[str, tuple[list[str], Any]]:
    variables = {"score": (["trial", "system"], trials.scores), "is_h1": (["trial"], trials.is_h1.astype(np.int8))}
    if trials.sources is not None:
        variables["source"] = ["trial", "side"], trials.sources
    if trials.kinds is not None:
        variables["kind"] = ["trial"], trials.kinds.codes
    for k, (_, column) in enumerate(() if trials.context is None else trials.context.items()):
        variables[f"context_{k}"] = ["trial"], np.asarray(column.cat.codes if column.dtype == "category" else column)
    return variables


def _version(attributes: h5py.AttributeManager) -> int:
    if "format" not in attributes or _text(attributes["format"]) != FORMAT:
        raise InputError("It is not a bayesfuse model. `bayesfuse fit` makes one.")
    found = int(np.asarray(attributes["format_version"]).item())
    if found > FORMAT_VERSION:
        raise InputError(
            f"It has the newer format version {found}, and this bayesfuse reads up to version "
            f"{FORMAT_VERSION}. Upgrade bayesfuse."
        )
    return found


def _from_format_2(file: h5py.File) -> Model:
    state = from_json(_text(file.attrs["state"]), lambda name: np.asarray(file[name]))
    spec, training = state["spec"], state["training"]
    trials = state["checksums"] or _trials(file, **_circumstances(file, spec, training))
    fitted = {Key(*key): submodel for key, submodel in state["fitted"].items()}
    return Model.restored(spec, state["labels"], state["named"], training, trials, fitted)


def _circumstances(file: h5py.File, spec: Spec, training: Training) -> dict[str, Any]:
    def column(variable: str, categories: Iterable[str] | None) -> Any:
        values = np.asarray(file[variable])
        return (
            values if categories is None else pd.Categorical.from_codes(values, pd.Index(list(categories), dtype="str"))
        )

    context = {name: column(f"context_{k}", training.categories.get(name)) for k, name in enumerate(spec.context)}
    return {
        "context": pd.DataFrame(context) if context else None,
        "kinds": column("kind", list(training.kinds)) if training.kinds else None,
        "specific_source": training.specific_source,
    }


def _from_format_1(file: h5py.File) -> Model:
    """It holds trials and settings, of the linear model with its design effect pooled over the coefficients."""
    saved: Mapping[str, Any] = {name: _text(value) for name, value in file.attrs.items()}
    prior = dict(json.loads(saved["prior"]))
    spec = Spec(
        shape="linear",
        prior={"Normal": Normal, "StudentT": StudentT}[prior.pop("family")](**prior),
        case_odds=saved["case_odds"],
        transforms=dict(json.loads(saved["transforms"])),
        missing_codes=json.loads(saved["missing_codes"]),
        random_state=int(saved["random_state"]),
        design_effect="pooled",
    )
    h1, h2 = json.loads(saved["labels"])
    return Model(_trials(file), spec, (h1, h2), saved["named"] == "1")


def _trials(file: h5py.File, **circumstances: Any) -> Trials:
    rows, systems = file["score"].shape
    check_size(rows, systems, "The model")
    if file["is_h1"].shape != (rows,) or ("source" in file and file["source"].shape != (rows, 2)):
        raise ValueError("its variables differ in length")
    return Trials(
        scores=np.asarray(file["score"], dtype=np.float64),
        is_h1=np.asarray(file["is_h1"]) == 1,
        systems=tuple(_text(name) for name in file["system"]),
        sources=np.asarray(file["source"], dtype=np.int64) if "source" in file else None,
        **circumstances,
    )


def _text(value: object) -> str:
    """An attribute as text: netCDF writers store one value as bytes, text or an array of one."""
    item = value if isinstance(value, str) else np.asarray(value).ravel()[0]
    return item.decode() if isinstance(item, bytes) else str(item)
