"""A model's records as JSON, with their large arrays set aside. Reading makes these records only, and runs no code.

The names of the records and of their fields are part of the model file's format.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesfuse.engines.draws.posterior import Draws
from bayesfuse.engines.plugin import Plugin
from bayesfuse.model.missingness import PatternFactor
from bayesfuse.model.submodel import Basis, Fitted
from bayesfuse.model.training import Training
from bayesfuse.spec import Spec
from bayesfuse.spec.curves import Curve
from bayesfuse.spec.form import Form
from bayesfuse.spec.priors import Normal, StudentT
from bayesfuse.spec.strata import Strata

_RECORDS = (Basis, Curve, Draws, Fitted, Form, Normal, PatternFactor, Plugin, Spec, Strata, StudentT, Training)
_LARGE = 1_000  # numbers in an array that is set aside


def to_json(state: object) -> tuple[str, dict[str, NDArray[Any]]]:
    """The text, and the arrays that it refers to by name."""
    arrays: dict[str, NDArray[Any]] = {}

    def plain(value: object) -> object:
        match value:
            case np.ndarray() if value.size >= _LARGE:
                single = value.astype(np.float32) if value.dtype == float and abs(value).max() < 1e38 else value
                arrays[name := f"array_{len(arrays)}"] = single if np.array_equal(single, value) else value
                return {"variable": name}
            case np.ndarray():
                kind = "floats" if value.dtype == float else "integers"
                return {kind: value.ravel().tolist(), "shape": value.shape}
            case np.generic():
                return value.item()
            case Mapping():
                return {"mapping": plain(list(value.items()))}
            case tuple() | list():
                return [plain(item) for item in value]
            case _ if is_dataclass(value):
                return {"record": type(value).__name__} | {f.name: plain(getattr(value, f.name)) for f in fields(value)}
        return value

    return json.dumps(plain(state)), arrays


def from_json(text: str, variable: Callable[[str], NDArray[Any]]) -> Any:
    """What `to_json` was given, with tuples for lists."""
    records = {record.__name__: record for record in _RECORDS}

    def rebuilt(value: object) -> Any:
        match value:
            case {"record": name, **saved}:
                return records[name](**{str(field): rebuilt(item) for field, item in saved.items()})
            case {"variable": name}:
                array = variable(name)
                return array.astype(float if array.dtype.kind == "f" else np.int64)
            case {"floats": numbers, "shape": shape}:
                return np.array(numbers, dtype=float).reshape(shape)
            case {"integers": numbers, "shape": shape}:
                return np.array(numbers, dtype=np.int64).reshape(shape)
            case {"mapping": items}:
                return dict(rebuilt(items))
            case list():
                return tuple(map(rebuilt, value))
        return value

    return rebuilt(json.loads(text))
