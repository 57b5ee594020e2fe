"""Spread large jobs over the cores. NumPy releases the interpreter lock, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

import numpy as np
from threadpoolctl import ThreadpoolController

# Below this much work, in about nanoseconds of one core, starting threads costs more than it saves.
_WORTH_THREADS = 5e6
# NumPy copies broadcast rows that are shorter than its buffer, which takes up to four times as long as using them.
_BUFFER = 512
_PREFIX = "bayesfuse"
_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")

_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0


def free_cores() -> int:
    """The cores that CPU affinity and a container's quota leave us, or fewer if a usual limit on threads says so.

    joblib sets those variables in its workers, and so may a user. A thread of our own has one: its job has the rest.
    """
    from joblib import cpu_count  # Only large jobs ask, so small ones are spared the import.

    limits = [int(text) for name in _LIMITS if (text := os.environ.get(name, "")).isdecimal()]
    return 1 if threading.current_thread().name.startswith(_PREFIX) else max(1, min([int(cpu_count()), *limits]))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS sums in an order that depends on its threads, so values would depend on the cores.

    The limit holds for the whole process, so it lasts until the last of our threads has left.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


def each_in_threads[T, R](function: Callable[[T], R], items: Sequence[T], work: float) -> Iterator[R]:
    """`function` of each item, in order. The items never depend on the core count, so results do not."""

    def call(item: T) -> R:
        with np.errstate():  # which restores the size of the buffer
            np.setbufsize(_BUFFER)
            return function(item)

    if work < _WORTH_THREADS or len(items) < 2 or (cores := free_cores()) == 1:
        yield from map(call, items)
    else:
        with ThreadPoolExecutor(cores, _PREFIX) as pool:
            yield from pool.map(call, items)


def map_threads[T, R](function: Callable[[T], R], items: Sequence[T], work: float = np.inf) -> list[R]:
    return list(each_in_threads(function, items, work))


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices that cover `count` items; one empty slice if there are none."""
    return [slice(first, first + size) for first in range(0, max(count, 1), size)]


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # SciPy brings a BLAS of its own, which must be loaded to be found.
    return ThreadpoolController()
