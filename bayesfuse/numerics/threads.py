"""Spread large jobs over the cores. The kernels release the interpreter lock, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Below this many row-by-node terms, starting threads costs more than it saves.
_WORTH_THREADS = 2e7
_PREFIX = "bayesfuse"

_blas_lock, _blas_limit, _blas_users = threading.Lock(), ExitStack(), 0
_libraries = cache(ThreadpoolController)


def thread_count() -> int:
    """The cores that CPU affinity and a container's quota leave us, or fewer if NUMBA_NUM_THREADS says so.

    joblib sets that variable in its workers, and so may a user.
    """
    from joblib import cpu_count  # Only large jobs ask, so small ones are spared the import.

    cores: int = cpu_count()
    return max(1, min(cores, int(os.environ.get("NUMBA_NUM_THREADS") or cores)))


def free_cores() -> int:
    """The cores that this thread may spread its work over: one, if it is itself part of a job that has them all."""
    return 1 if threading.current_thread().name.startswith(_PREFIX) else thread_count()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS sums in an order that depends on its threads, and a sampler magnifies a change in the last digit.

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


def map_threads[T, R](function: Callable[[T], R], items: Sequence[T], work: float) -> list[R]:
    """`function` of each item, in order. The items never depend on the core count, so results do not."""
    if work < _WORTH_THREADS or len(items) < 2 or (cores := free_cores()) == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(cores, _PREFIX) as pool:
        return list(pool.map(function, items))


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices that cover `count` items; one empty slice if there are none."""
    return [slice(first, first + size) for first in range(0, max(count, 1), size)]
