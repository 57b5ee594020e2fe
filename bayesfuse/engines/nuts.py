"""nutpie's NUTS on a compiled log density, with no PyMC model behind it."""

import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np
import pyarrow as pa
from numba import types
from numba.core.ccallback import CFunc
from numba.extending import intrinsic
from numba.np.numpy_support import carray
from numpy.typing import NDArray

from bayesfuse.arrays import Floats, Ints
from bayesfuse.numerics.simd import callback, inlined
from bayesfuse.numerics.threads import free_cores

_DOUBLES = types.CPointer(types.double)
# (size, point, gradient, value, data) -> 0, or above 0 for a point that cannot be evaluated.
LOG_DENSITY = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
_EXPANSION = types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr)

# ArviZ's name -> nutpie's.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "acceptance_rate": "mean_tree_accept",
    "reached_max_treedepth": "maxdepth_reached",
}
_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Compiled:
    """A log density of `size` numbers that are about standard Normal. Its data are an `array_table`."""

    function: CFunc
    size: int
    table: Ints
    arrays: Sequence[NDArray[Any]]  # kept alive for as long as the table points at them


def array_table(arrays: Sequence[NDArray[Any]]) -> tuple[Ints, list[NDArray[Any]]]:
    """A row for each vector or matrix: its address and its two lengths."""
    kept = [np.ascontiguousarray(array) for array in arrays]
    return np.array([(array.ctypes.data, len(array), array.shape[-1]) for array in kept], dtype=np.int64), kept


def _as_pointer(context: object, address: Any) -> tuple[object, Callable[..., object]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate


_pointer: Any = intrinsic(_as_pointer)


@inlined
def vector_at(entry: Ints) -> Floats:
    """The floats that a row of an `array_table` points at."""
    return carray(_pointer(entry[0]), (entry[1],), np.float64)


@inlined
def matrix_at(entry: Ints, kind: type) -> NDArray[Any]:
    return carray(_pointer(entry[0]), (entry[1], entry[2]), kind)


def run_chains(
    density: Compiled,
    *,
    chains: int,
    length: int,
    tune: int,
    target_accept: float,
    seed: int,
    depth: int = 10,
    cores: int | None = None,
    advance: Callable[[int], None] | None = None,
) -> tuple[Floats, dict[str, NDArray[Any]]]:
    """Draws as (chain, draw, size), and the `STATISTICS` of each. They do not depend on the cores.

    A draw takes at most 2^`depth` steps. `advance` is told how many more draws, warm-up included, are done.
    """
    with _loading:
        nutpie, expansion = _nutpie(), _expansion()
    size, data = density.size, density.table.ctypes.data

    def start(seed: int) -> Floats:
        return np.random.default_rng(seed).uniform(-1, 1, size)

    sizes = {"parameter": size}
    model = nutpie.PyMcModel(
        nutpie.LogpFunc(density.function.address, data, density),
        nutpie.ExpandFunc(size, size, expansion.address, data, density),
        nutpie.PyVariable.new_variables(["x"], ["float64"], [(size,)], sizes, {"x": ["parameter"]}),
        *(size, sizes, {}, start, None),
    )
    settings = nutpie.PyNutsSettings.Diag(seed)
    settings.update({"num_tune": tune, "num_draws": length, "num_chains": chains, "target_accept": target_accept})
    settings.update({"maxdepth": depth})
    progress = nutpie.ProgressType.none(), advance and reporter(advance), 500
    cores = min(chains, cores or free_cores())
    sampler = nutpie.PySampler.from_pymc(settings, cores, model, *progress, nutpie.PyStorage.arrow())
    try:
        sampler.wait(None)
    except BaseException:
        sampler.abort()
        raise
    draws, statistics = sampler.take_results().get_arrow_trace()
    columns = {ours: read_column(statistics, theirs, length) for ours, theirs in STATISTICS.items()}
    return read_column(draws, "x", length, (size,)), columns


def reporter(advance: Callable[[int], None]) -> Callable[[Sequence[Any]], None]:
    """A progress callback for nutpie, which tells `advance` how many more draws are done."""
    done = 0

    def report(states: Sequence[Any]) -> None:
        nonlocal done
        before, done = done, sum(state.finished_draws for state in states)
        advance(done - before)

    return report


def read_column(batches: Sequence[pa.RecordBatch], name: str, length: int, shape: tuple[int, ...] = ()) -> Floats:
    """(chain, draw, *shape): the last `length` draws of a variable in nutpie's tables, of which each chain has one."""
    columns = [pa.array(batch.column(name))[-length:] for batch in batches]
    values = [(column.flatten() if shape else column).to_numpy(zero_copy_only=False) for column in columns]
    return np.stack(values).reshape(len(batches), length, *shape)


def _nutpie() -> Any:
    """nutpie's compiled core. The package around it imports ArviZ, which takes longer than most fits."""
    if (name := "nutpie._lib") not in sys.modules:
        package = find_spec("nutpie")
        core = package and PathFinder.find_spec(name, package.submodule_search_locations)
        if core is None or core.loader is None:
            raise ModuleNotFoundError("bayesfuse needs nutpie.", name=name)
        sys.modules[name] = module_from_spec(core)
        core.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _copy_point(size, same, point, out, data):  # type: ignore[no-untyped-def]
    for p in range(size):
        out[p] = point[p]
    return 0


@cache
def _expansion() -> CFunc:
    return callback(_EXPANSION)(_copy_point)
