"""Run the replicates that a folder still lacks, on this machine's cores or on a Dask cluster."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import xarray as xr
from joblib import Parallel, cpu_count, delayed, parallel_config

from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError
from bayesfuse.progress import progress as show_progress
from bayesfuse.sampling.records import require_whole
from bayesfuse.studies.bayes_factors.design import Study
from bayesfuse.studies.bayes_factors.replicate import evaluate
from bayesfuse.studies.bayes_factors.results import (
    FINISHED,
    UNFINISHED,
    empty_results,
    pending,
    record,
    resume,
    write_results,
)

_SECONDS_BETWEEN_SAVES = 10.0


def run_study(
    study: Study,
    folder: PathLike | None = None,
    *,
    jobs: int | None = None,
    dask: str | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Every replicate's values, which do not depend on `jobs` (processes; by default one a core) or `dask`.

    With a `folder` they are written to its results.nc, and an interrupted run goes on from where it stopped.
    `dask` is a scheduler's address, or "local" to start a cluster of `jobs` workers on this machine.
    """
    if not isinstance(study, Study):
        raise InputError(f"run_study takes a Study, such as Study(), not {study!r}.")
    jobs = cpu_count() if jobs is None else jobs
    require_whole("jobs", jobs, 1)
    results = empty_results(study) if folder is None else resume(study, Path(folder))

    def save(name: str) -> None:
        if folder is not None:
            write_results(results, Path(folder) / name)

    if todo := pending(study, results):
        with _workers(jobs, dask) as parallel, show_progress("Replicates", len(todo), shown=progress) as advance:
            save(UNFINISHED)  # A folder that cannot be written fails now, not after the work.
            saved = time.monotonic()
            try:
                for replicate, values in parallel(delayed(evaluate)(study, replicate) for replicate in todo):
                    record(results, replicate, values)
                    advance(1)
                    if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                        save(UNFINISHED)
                        saved = time.monotonic()
            finally:
                save(UNFINISHED)
    if folder is not None and (Path(folder) / UNFINISHED).exists():
        save(FINISHED)
        (Path(folder) / UNFINISHED).unlink()
    return results


@contextmanager
def _workers(jobs: int, dask: str | None) -> Iterator[Parallel]:
    if dask is None:
        yield Parallel(jobs, return_as="generator_unordered")
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError('A Dask cluster needs the extra: pip install "bayesfuse[dask]".') from None
    with ExitStack() as stack:
        if dask == "local":
            cluster = LocalCluster(n_workers=jobs, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
            dask = stack.enter_context(cluster).scheduler_address
        try:
            # Under a default client xarray takes a distributed lock, which fails on a file in memory.
            client = stack.enter_context(Client(dask, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {dask}: {error}") from None
        stack.enter_context(parallel_config(backend="dask", client=client))
        yield Parallel(-1, return_as="generator_unordered")
