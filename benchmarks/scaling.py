"""How time and peak memory grow from a usual size to ten times that. Linear growth is a factor of ten or less."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import jobs
from benchmarks.jobs import SHAPES, Shape
from benchmarks.measure import Measured, apart, print_row

HEADER = "what grows", "usual number", "shape", "usual", "ten times", "growth of time", "of memory"


def _rows(shape: Shape, count: int) -> Measured[Any]:
    return jobs.fusion(partial(jobs.bayes_factors, shape), count, count, 4, repeats=1)


def _systems(shape: Shape, count: int) -> Measured[Any]:
    return jobs.fusion(partial(jobs.bayes_factors, shape), 100_000, 100_000, count, repeats=1)


def _conditions(shape: Shape, count: int) -> Measured[Any]:
    return jobs.structured(shape, 100_000, 2, conditions=count, repeats=1)


def _patterns(shape: Shape, count: int) -> Measured[Any]:
    return jobs.structured(shape, 20_000, 5, patterns=count, repeats=1)


def grow(what: str, job: Callable[[Shape, int], Measured[Any]], usual: int) -> None:
    for shape in SHAPES:
        small, large = (apart(partial(job, shape, count)) for count in (usual, 10 * usual))
        growth = large.seconds / small.seconds, large.megabytes / small.megabytes
        print_row([what, f"{usual:,}", shape, small, large, *(f"{factor:.1f}" for factor in growth)])


JOBS: dict[str, Callable[[], None]] = {
    "rows": partial(grow, "trials and cases, of 4 systems", _rows, 10**6),
    "systems": partial(grow, "systems, in 100,000 trials and cases", _systems, 2),
    "conditions": partial(grow, "conditions, in 100,000 × 2; 1,000 cases", _conditions, 4),
    "patterns": partial(grow, "patterns of missing systems in 1,000 cases; fit 20,000 × 5", _patterns, 3),
}
