"""Run the methods that the results file still lacks, adding to it after each."""

import warnings
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import bayesfuse as bf
from bayesfuse.arrays import Floats
from bayesfuse.logs import LN10
from bayesfuse.progress import progress
from benchmarks.quality.methods import METHODS, OURS
from benchmarks.quality.sets import REPEATS, Labelled, ScoreSet, real_sets, straight_sets

KEY = ["data", "n1", "n2", "repeat", "method"]
COLUMNS = [*KEY, "setting", "cllr", "misleading", "error"]
REFUSED = "refused"
_MODERATE = 2.0  # Errors are taken where the true |log10 ratio| is below this, and so inside every bound.


def measures(scores: ScoreSet, test: Labelled, values: Floats) -> tuple[float, float, float]:
    """Cllr; the largest log10 in favour of the wrong class; and the RMS error in log10, if the truth is known."""
    error = np.nan
    if scores.line:
        truth = scores.line[0] + test.scores @ scores.line[1]
        error = np.sqrt(np.mean((values - truth)[np.abs(truth) < _MODERATE] ** 2))
    return bf.metrics.cllr(test.is_h1, LN10 * values), np.where(test.is_h1, -values, values).max(), error


def run(folder: Path, path: Path, again: Sequence[str] = ()) -> pd.DataFrame:
    """All the results. The stored ones of the methods in `again` are dropped first."""
    stored = pd.read_csv(path) if path.exists() else pd.DataFrame(columns=COLUMNS)
    stored = stored[~stored["method"].isin(again)]
    bf.write_table(stored, path)
    done = set(stored[KEY].itertuples(index=False, name=None))
    jobs = [
        (scores, counts, repeat, method)
        for repeat, scores in product(range(REPEATS), [*real_sets(folder), *straight_sets()])
        for counts, method in product(scores.sizes, OURS if scores.line else METHODS)
        if (scores.name, *counts, repeat, method) not in done and repeat < scores.repeats(counts)
    ]
    with progress("Quality", len(jobs)) as advance, threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for scores, counts, repeat, method in jobs:
            train, test = scores.subset(counts, repeat)
            try:
                found = {name: measures(scores, test, x) for name, x in METHODS[method](train, test.scores).items()}
            except bf.InputError as refusal:
                found = {f"{REFUSED}: {refusal}": (np.nan,) * 3}
            rows = [(scores.name, *counts, repeat, method, setting, *numbers) for setting, numbers in found.items()]
            pd.DataFrame(rows).to_csv(path, mode="a", header=False, index=False)
            advance(1)
    return pd.read_csv(path)
