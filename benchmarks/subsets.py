"""The default model on thousands of training sets: refusals, accuracy notes, and Cllr beside the plain program's."""

import time
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

import bayesfuse as bf
from bayesfuse.arrays import Bools, Floats
from bayesfuse.engines.posterior import RegressionPosterior
from bayesfuse.logs import LN10
from benchmarks import reference
from benchmarks.measure import print_header, print_row
from benchmarks.quality.sets import Labelled, real_sets

REPEATS, COMPARED, GENERATED = 30, 4, 3000  # subsets of each size; of those, for Cllr; and hostile sets


def outcome(train: Labelled, cases: Floats, is_h1: Bools | None = None) -> dict[str, float]:
    """With the cases' labels, it has the log of our Cllr over the plain program's."""
    start = time.perf_counter()
    try:
        model = bf.Fusion(keep_outliers=True).fit(*train).model_
        found = model.value(cases)
    except bf.InputError:
        return {"refused": 1}
    posteriors = [each.posterior for each in model.submodels() if each.form.systems]
    by_pymc = any(isinstance(each, RegressionPosterior) and each.closed_form is None for each in posteriors)
    row = {"refused": 0, "by_pymc": by_pymc, "notes": found.rough.mean(), "seconds": time.perf_counter() - start}
    if is_h1 is not None and np.ptp(train.scores, axis=0).all():  # The plain program takes no constant system.
        ours, theirs = (bf.metrics.cllr(is_h1, llr) for llr in (found.llr, LN10 * reference.curved(*train, cases)))
        row["cllr"] = np.log(ours / theirs)
    return row


def summarise(name: str, outcomes: Iterable[dict[str, float]]) -> None:
    table = pd.DataFrame(outcomes, columns=["refused", "by_pymc", "notes", "seconds", "cllr"], dtype=float)
    counts = len(table), int(table.refused.sum()), int(table.by_pymc.sum())
    cllr = f"{np.exp(table.cllr.mean()):.4f}" if table.cllr.notna().any() else ""
    print_row([name, *counts, f"{table.notes.mean():.2%}", f"{table.seconds.max():.1f} s", cllr])


def main(data: Path) -> None:
    print_header("data", "training sets", "refused", "by PyMC", "cases with a note", "slowest", "Cllr over the plain")
    warnings.filterwarnings("ignore", ".*constant in the training data")
    every = []
    for scores in real_sets(data):
        splits = ((scores.subset(counts, k), k < COMPARED) for counts in scores.sizes for k in range(REPEATS))
        found = [outcome(train, test.scores, test.is_h1 if compared else None) for (train, test), compared in splits]
        summarise(scores.name, found)
        every += found
    summarise("all real sets", every)
    generated = (Labelled(*reference.from_tests("hostile_sets").hostile(seed)) for seed in range(GENERATED))
    summarise("generated", (outcome(train, train.scores[:: len(train.scores) // 8 + 1]) for train in generated))
