"""A saved model: one netCDF file of numbers and text, with no code and no ids, and a checksum of it all.

It is read and written without xarray, since importing that would double the time of a small `fit`.
"""

import hashlib
import io
import json
import mmap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from bayesfuse import __version__
from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.model.sharing import fit_for_sharing
from bayesfuse.model.training import Training
from bayesfuse.spec import Spec
from bayesfuse.storing import schema
from bayesfuse.storing.migrations import SETTINGS_OF_FORMAT_3, spec_of_format_1, state_of_format_2
from bayesfuse.storing.population import population_settings, population_variables, read_population
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.record import Trials
from bayesfuse.writing.atomic import check_output, whole_file

FORMAT = "bayesfuse model"
FORMAT_VERSION = 4
# HDF5 can hang on damaged bytes, so they are checked before it sees them. The checksum is therefore found by a mark
# in front of it. It is a variable of the file, since HDF5 cuts off what follows its own end, where format 2 had it.
_MARK, _FORMAT_2_MARK, _DIGEST_BYTES = b"\xffbayesfuse sha256\xff", b"bayesfuse sha256", 32
_TRAINING_ARRAYS = (
    *("missing_counts", "logit_limits"),
    *("range_combinations", "training_range", "credible_range", "h2_sides"),
)


def save_model(model: Model, path: PathLike, inputs: Iterable[PathLike] = (), *, trials: bool = True) -> None:
    """Write the model whole or not at all, and never over one of `inputs`."""
    import h5netcdf

    if model.spec.needs_pymc or (model.population and model.population.scorers.own):
        raise InputError(
            "A model with a shape, a prior or a scorer of your own cannot be saved, since loading never runs code. "
            "Keep the code that fits it; the same seed gives the same values."
        )
    check_output(path, inputs)
    if not trials and model.has_trials:
        fit_for_sharing(model)
    with_trials = trials and model.has_trials
    settings = schema.settings_of(model) | {"checksums": None if with_trials else model.checksums}
    settings["population"] = model.population and population_settings(model.population)
    # In memory, since h5py does not survive a write that fails.
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        version = {"format": FORMAT, "format_version": FORMAT_VERSION, "bayesfuse_version": __version__}
        file.attrs.update(version | {"settings": json.dumps(settings, default=float)})
        _write(file, {"checksum": ("byte", np.frombuffer(_MARK + bytes(_DIGEST_BYTES), np.uint8))})
        file.dimensions["system"] = len(model.systems)
        file.create_variable("system", ("system",), h5py.string_dtype())[:] = list(model.systems)
        _write(
            file, schema.training_variables(model.training) | (_trial_variables(model.trials) if with_trials else {})
        )
        for number, (key, fitted) in enumerate(model.fitted().items()):
            _write(file.create_group(f"submodel_{number}"), schema.submodel_variables(key, fitted, model.training))
        if model.population:
            _write(file.create_group("population"), population_variables(model.population, with_items=with_trials))
    data = content.getvalue()
    place = data.index(_MARK) + len(_MARK)
    with whole_file(path, inputs) as temporary, temporary.open("wb") as out:
        out.writelines([data[:place], _digest(data, place), memoryview(data)[place + _DIGEST_BYTES :]])


def load_model(path: PathLike) -> Model:
    """Read a model of any released format. A damaged, foreign or newer file is refused by name."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    damaged, intact = f"The model file {path} is truncated or damaged", _is_intact(path)
    if intact is None and not h5py.is_hdf5(path):
        raise InputError(f"{path} is not a bayesfuse model: it is no netCDF file. `bayesfuse fit` makes one.")
    if intact is False:
        raise InputError(f"{damaged}: its checksum does not match. Fit it again, or restore a copy.")
    try:
        with h5py.File(path, "r") as file:
            if (version := _version(file.attrs)) == 1:
                saved = {name: _text(value) for name, value in file.attrs.items()}
                return Model(
                    _trials(file), spec_of_format_1(saved), tuple(json.loads(saved["labels"])), saved["named"] == "1"
                )
            if not intact:
                raise ValueError("its checksum is missing")
            state = state_of_format_2(_text(file.attrs["state"]), file) if version == 2 else _state(file)
            spec, training = state["spec"], state["training"]
            trials = state["checksums"] or _trials(file, **_circumstances(file, spec, training))
            # Format 2 kept no range for each condition, and let a lone far score widen it. Its trials give both anew.
            kept = None if version == 2 and isinstance(trials, Trials) else training
            model = Model.restored(spec, tuple(state["labels"]), state["named"], kept, trials, state["fitted"])
            if settings := state.get("population"):
                model.population = read_population(settings, _arrays(file["population"]))
            return model
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{damaged} ({error}).") from None


def _digest(data: bytes | mmap.mmap, place: int) -> bytes:
    """Of all the bytes but its own, which start at this place."""
    with memoryview(data) as view:
        digest = hashlib.sha256(view[:place])
        digest.update(view[place + _DIGEST_BYTES :])
    return digest.digest()


def _is_intact(path: PathLike) -> bool | None:
    """None if there is no checksum, as in format 1. The file is mapped, not read, since it may be any large one."""
    if Path(path).stat().st_size == 0:
        return None
    with Path(path).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[(end := -len(_FORMAT_2_MARK) - _DIGEST_BYTES) : -_DIGEST_BYTES] == _FORMAT_2_MARK:
            return hashlib.sha256(data[:end]).digest() == data[-_DIGEST_BYTES:]
        if (place := data.find(_MARK) + len(_MARK)) < len(_MARK):
            return None
        return _digest(data, place) == data[place : place + _DIGEST_BYTES]


def _write(group: Any, variables: schema.Variables) -> None:
    for name, (dims, values) in variables.items():
        array = np.asarray(values)
        for dim, size in zip(dims.split(), array.shape, strict=True):
            if dim not in group.dimensions:
                group.dimensions[dim] = size
        group.create_variable(name, dims.split(), data=array.astype(np.int8) if array.dtype == bool else array)


def _state(file: h5py.File) -> dict[str, Any]:
    """As `state_of_format_2` gives it."""
    settings = SETTINGS_OF_FORMAT_3 | json.loads(_text(file.attrs["settings"]))
    systems = tuple(map(_text, file["system"]))
    spec = schema.read_spec(settings)
    training = schema.read_training(settings, systems, {name: file[name][...] for name in _TRAINING_ARRAYS})
    groups = (_arrays(group) for name, group in file.items() if name.startswith("submodel_"))
    fitted = dict(schema.read_submodel(arrays, spec, training) for arrays in groups)
    return dict(settings) | {"spec": spec, "training": training, "fitted": fitted}


def _arrays(group: h5py.Group) -> schema.Arrays:
    return {name: array[...] for name, array in group.items()}


def _trial_variables(trials: Trials) -> schema.Variables:
    variables: schema.Variables = {"score": ("trial system", trials.scores), "is_h1": ("trial", trials.is_h1)}
    if trials.sources is not None:
        variables["source"] = "trial side", trials.sources
    if trials.copies is not None:
        variables["copy_of"] = "trial", trials.copies
    if trials.kinds is not None:
        variables["kind"] = "trial", trials.kinds.codes
    for k, (_, column) in enumerate(() if trials.context is None else trials.context.items()):
        variables[f"context_{k}"] = "trial", column.cat.codes if column.dtype == "category" else column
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
        copies=np.asarray(file["copy_of"], dtype=np.int64) if "copy_of" in file else None,
        **circumstances,
    )


def _text(value: object) -> str:
    """An attribute as text: netCDF writers store one value as bytes, text or an array of one."""
    item = value if isinstance(value, str) else np.asarray(value).ravel()[0]
    return item.decode() if isinstance(item, bytes) else str(item)
