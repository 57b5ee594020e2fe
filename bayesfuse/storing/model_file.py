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
from bayesfuse.measurements.population import Population
from bayesfuse.model import Model
from bayesfuse.model.sharing import submodels_to_share
from bayesfuse.model.submodel import SubmodelCache
from bayesfuse.model.training import Training, TrainingTrials
from bayesfuse.spec import Spec
from bayesfuse.storing import schema
from bayesfuse.storing.migrations import SETTINGS_OF_FORMAT_3, contents_of_format_2, spec_of_format_1
from bayesfuse.storing.population import population_settings, population_variables, read_population
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.record import Scoring, Trials
from bayesfuse.writing.atomic import check_output, whole_file

FORMAT = "bayesfuse model"
FORMAT_VERSION = 4
# HDF5 can hang on damaged bytes, so they are checked before it sees them. The checksum is therefore found by a mark
# in front of it. It is a variable of the file, since HDF5 cuts off what follows its own end, where format 2 had it.
_MARK = b"\xffbayesfuse sha256\xff"
_FORMAT_2_MARK = b"bayesfuse sha256"
_DIGEST_BYTES = 32
_TRAINING_ARRAYS = (
    "missing_counts",
    "logit_limits",
    "range_combinations",
    "training_range",
    "credible_range",
    "h2_sides",
)


def save_model(model: Model, path: PathLike, *, trials: bool, population: Population | None = None) -> None:
    """Write the model whole or not at all. One of measurements has the `population` that scores their items."""
    import h5netcdf

    if model.spec.needs_pymc or (population and population.scorers.own):
        raise InputError(
            "A model with a shape, a prior or a scorer of your own cannot be saved, since loading never runs code. "
            "Keep the code that fits it; the same seed gives the same values."
        )
    check_output(path)
    with_trials = trials and model.has_trials
    submodels = submodels_to_share(model) if model.has_trials and not trials else model.cache.for_storing()
    settings = schema.settings_of(model) | {
        "checksums": None if with_trials else model.checksums,
        "population": population and population_settings(population),
    }
    # In memory, since h5py does not survive a write that fails.
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        version = {"format": FORMAT, "format_version": FORMAT_VERSION, "bayesfuse_version": __version__}
        file.attrs.update(version, settings=json.dumps(settings, default=float))
        _write(file, {"checksum": ("byte", np.frombuffer(_MARK + bytes(_DIGEST_BYTES), np.uint8))})
        file.dimensions["system"] = len(model.systems)
        file.create_variable("system", ("system",), h5py.string_dtype())[:] = list(model.systems)
        _write(file, schema.training_variables(model.training))
        if with_trials:
            _write(file, _trial_variables(model.trials))
        for number, submodel in enumerate(submodels.values()):
            _write(file.create_group(f"submodel_{number}"), schema.submodel_variables(submodel, model.training))
        if population:
            _write(file.create_group("population"), population_variables(population, with_items=with_trials))
    data = content.getvalue()
    place = data.index(_MARK) + len(_MARK)
    with whole_file(path) as temporary, temporary.open("wb") as out:
        out.writelines([data[:place], _digest(data, place), memoryview(data)[place + _DIGEST_BYTES :]])


def load_model(path: PathLike) -> tuple[Model, Population | None]:
    """Read a model of any released format, with any population. A damaged, foreign or newer file is refused by name."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    damaged = f"The model file {path} is truncated or damaged"
    intact = _is_intact(path)
    if intact is None and not h5py.is_hdf5(path):
        raise InputError(f"{path} is not a bayesfuse model: it is no netCDF file. `bayesfuse fit` makes one.")
    if intact is False:
        raise InputError(f"{damaged}: its checksum does not match. Fit it again, or restore a copy.")
    try:
        with h5py.File(path, "r") as file:
            version = _version(file.attrs)
            if version == 1:
                return _of_format_1(file), None
            if not intact:
                raise ValueError("its checksum is missing")
            return _of_later_format(file, version)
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
    """Those that have values."""
    for name, (dims, values) in variables.items():
        if values is None:
            continue
        array = np.asarray(values)
        for dim, size in zip(dims.split(), array.shape, strict=True):
            if dim not in group.dimensions:
                group.dimensions[dim] = size
        group.create_variable(name, dims.split(), data=array.astype(np.int8) if array.dtype == bool else array)


def _of_format_1(file: h5py.File) -> Model:
    saved = {name: _text(value) for name, value in file.attrs.items()}
    labels = tuple(json.loads(saved["labels"]))
    return Model.of(_trials(file), spec_of_format_1(saved), labels=labels, named=saved["named"] == "1")


def _of_later_format(file: h5py.File, version: int) -> tuple[Model, Population | None]:
    contents = contents_of_format_2(_text(file.attrs["state"]), file) if version == 2 else _contents(file)
    settings, spec, training, submodels = contents
    steps = None
    if not settings["checksums"]:
        steps = TrainingTrials.of(_trials(file, **_circumstances(file, spec, training)), spec)
        if version == 2:  # It kept no range for each condition, and let a lone far score widen the overall one.
            training = Training.of(steps, spec)
    population = settings.get("population") and read_population(settings["population"], _arrays(file["population"]))
    model = Model(
        spec=spec,
        training=training,
        steps=steps,
        labels=tuple(settings["labels"]),
        named=settings["named"],
        scoring=population.scoring if population else Scoring(),
        superseded=any(submodel.superseded for submodel in submodels),
        stored_checksums=settings["checksums"],
        cache=SubmodelCache({submodel.key: submodel for submodel in submodels}),
    )
    return model, population


def _contents(file: h5py.File) -> schema.Contents:
    settings = SETTINGS_OF_FORMAT_3 | json.loads(_text(file.attrs["settings"]))
    spec = schema.read_spec(settings)
    training = schema.read_training(settings, tuple(map(_text, file["system"])), _arrays(file, _TRAINING_ARRAYS))
    groups = (group for name, group in file.items() if name.startswith("submodel_"))
    submodels = [schema.read_submodel(_arrays(group), spec, training) for group in groups]
    return schema.Contents(settings, spec, training, submodels)


def _arrays(group: h5py.Group, names: Iterable[str] = ()) -> schema.Arrays:
    """Those of these names, or else all."""
    return {name: group[name][...] for name in names or group}


def _trial_variables(trials: Trials) -> schema.Variables:
    variables: schema.Variables = {
        "score": ("trial system", trials.scores),
        "is_h1": ("trial", trials.is_h1),
        "source": ("trial side", trials.sources),
        "copy_of": ("trial", trials.copies),
        "kind": ("trial", getattr(trials.kinds, "codes", None)),
    }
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
    numbers = {name: np.asarray(file[name], dtype=np.int64) for name in ("source", "copy_of") if name in file}
    return Trials(
        scores=np.asarray(file["score"], dtype=np.float64),
        is_h1=np.asarray(file["is_h1"]) == 1,
        systems=tuple(_text(name) for name in file["system"]),
        sources=numbers.get("source"),
        copies=numbers.get("copy_of"),
        **circumstances,
    )


def _text(value: object) -> str:
    """An attribute as text: netCDF writers store one value as bytes, text or an array of one."""
    item = value if isinstance(value, str) else np.asarray(value).ravel()[0]
    return item.decode() if isinstance(item, bytes) else str(item)
