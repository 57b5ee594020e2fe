"""Spread large jobs over the cores. The kernels release the interpreter lock, so threads are enough."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

# Below this many row-by-node terms, starting threads costs more than it saves.
_WORTH_THREADS = 2e7
_PREFIX = "bayesfuse"


def thread_count() -> int:
    """The cores that CPU affinity and a container's quota leave us, or fewer if NUMBA_NUM_THREADS says so.

    joblib sets that variable in its workers, and so may a user.
    """
    from joblib import cpu_count  # Only large jobs ask, so small ones are spared the import.

    cores: int = cpu_count()
    return max(1, min(cores, int(os.environ.get("NUMBA_NUM_THREADS") or cores)))


def map_threads[T, R](function: Callable[[T], R], items: Sequence[T], work: float) -> list[R]:
    """`function` of each item, in order. The items never depend on the core count, so results do not."""
    nested = threading.current_thread().name.startswith(_PREFIX)
    if nested or work < _WORTH_THREADS or len(items) < 2 or thread_count() == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count(), _PREFIX) as pool:
        return list(pool.map(function, items))


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices that cover `count` items; one empty slice if there are none."""
    return [slice(first, first + size) for first in range(0, max(count, 1), size)]
