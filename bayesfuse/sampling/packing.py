"""A PyMC model with all its data in one vector.

nutpie takes half a second or more to compile for each array of data, which is most of its time on our models.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile import SharedVariable
from pytensor.graph import Variable
from pytensor.graph.replace import graph_replace

from bayesfuse.arrays import Floats

PACKED = "packed"


def pack(arrays: Sequence[NDArray[Any]]) -> Floats:
    """The arrays' shapes, and then their numbers."""
    shapes = [length for array in arrays for length in array.shape]
    return np.concatenate([shapes, *map(np.ravel, arrays)], dtype=float)


def packed_model(
    model: pm.Model, logp: Variable, recorded: Mapping[str, Variable], data: Sequence[SharedVariable]
) -> pm.Model:
    """One with this density of the model's value variables, which records the same. Its data are `pack(data)`."""
    start = model.initial_point(random_seed=0)
    with pm.Model(model=None) as packed:
        vector = pm.Data(PACKED, pack([each.get_value() for each in data]))
        swaps = dict(zip(data, _unpacked(vector, data), strict=True))
        for value in model.value_vars:
            free = pm.Flat(value.name, shape=start[value.name].shape, initval=start[value.name])
            swaps[value] = free.astype(value.dtype)
        logp, *outputs = graph_replace([logp, *recorded.values()], swaps, strict=False)
        pm.Potential("logp", logp)
        for name, output in zip(recorded, outputs, strict=True):
            if name not in packed.named_vars:
                pm.Deterministic(name, output)
    return packed


def _unpacked(vector: pt.TensorVariable, data: Sequence[SharedVariable]) -> Iterator[pt.TensorVariable]:
    start = sum(each.ndim for each in data)
    lengths = (vector[k].astype("int64") for k in range(start))
    for each in data:
        shape = list(islice(lengths, each.ndim))
        end = start + math.prod(shape)
        yield (vector[start:end].reshape(shape) if shape else vector[start]).astype(each.dtype)
        start = end
