"""Time and peak memory, each job in a process of its own.

A child starts from its parent's peak memory, so the parent imports nothing heavy and holds no data.
"""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median

_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Measured[T]:
    seconds: float
    megabytes: float
    result: T

    def __str__(self) -> str:
        shown = f"{self.seconds * 1000:.3g} ms" if self.seconds < 0.9995 else f"{self.seconds:.3g} s"
        return f"{shown}, {self.megabytes:,.0f} MB"


def _import_from(source: Path | None) -> None:
    if source:
        sys.path.insert(0, str(source))


def apart[T](function: Callable[[], T], source: Path | None = None) -> T:
    """Call the function in a new process, which takes bayesfuse from the `source` folder if one is given."""
    with ProcessPoolExecutor(1, get_context("spawn"), _import_from, (source,)) as pool:
        return pool.submit(function).result()


def timed[T](work: Callable[[], T], repeats: int = 5, warm_up: bool = True) -> Measured[T]:
    """The median time of the work, after a first call that loads libraries and compiled code."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return Measured(median(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _PER_MEGABYTE, result)


def command(arguments: list[str], folder: Path, repeats: int = 1) -> Measured[None]:
    """The median time of `python ARGUMENTS`, start-up included."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            assert process.stderr is not None
            messages = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        if status:
            sys.exit(messages)
    return Measured(median(times), usage.ru_maxrss / _PER_MEGABYTE, None)


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
