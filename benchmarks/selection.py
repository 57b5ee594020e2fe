"""`select_systems`: its time beside one validation, and whether new trials bear out the Cllr that it quotes."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayesfuse as bf
from benchmarks.measure import command, print_header, print_row

SETS, TRIALS = 100, 200
GAPS = (1.2, 1, 0.8, 0.5, 0.5, 0, 0, 0)  # Weak systems and few trials leave the most room for luck.


def costs(seed: int) -> dict[str, float]:
    """Three figures for the Cllr of the systems that are kept."""
    rng, labels = np.random.default_rng(seed), np.arange(TRIALS + 2000) % 2
    scores = pd.DataFrame(rng.normal(np.outer(labels, GAPS)) + rng.normal(0, 0.5, (len(labels), 1))).add_prefix("s")
    train, known = scores[:TRIALS], labels[:TRIALS]
    kept = bf.select_systems(train, known, folds=5, resamples=300).query("keep")
    train, new = train[kept["system"]], scores[TRIALS:]
    return {
        "quoted": kept["expected_cllr"].iloc[-1],
        "on new trials": bf.metrics.cllr(labels[TRIALS:], bf.Fusion().fit(train, known).llr(new)),
        "cross-validated after the selection": bf.metrics.cllr(known, bf.heldout_llr(train, known, folds=5)),
    }


def main(data: Path) -> None:
    print_header("data", "`select`", "`validate`", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        table = str((data / "pan20/scores.csv.gz").resolve())
        ours, peer = (
            command(["-m", "bayesfuse", name, table, "-o", name], Path(folder)) for name in ("select", "validate")
        )
    print_row(["PAN20", ours, peer, f"{ours.seconds / peer.seconds:.2g}"])
    found = pd.DataFrame(Parallel(-1)(delayed(costs)(seed) for seed in range(SETS)))
    print_header("Cllr of the kept systems", "mean", "standard error")
    for name, values in found.items():
        print_row([name, f"{values.mean():.3f}", f"{values.std() / SETS**0.5:.3f}"])
