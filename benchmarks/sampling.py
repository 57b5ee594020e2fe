"""The paper's procedure on real scores: 100,000 draws under each label, beside release 0.3 and plain PyMC."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np

import bayesfuse as bf
from bayesfuse.arrays import Bools, Floats
from benchmarks import plain, release
from benchmarks.data import paper_scores
from benchmarks.jobs import SHAPES, Shape
from benchmarks.measure import Measured, apart, print_header, print_row, timed

_WITH_PEERS = ("paper", "BSSR1, 4 systems", "PAN20, 13 systems", "SASV, 3 systems", "shoeprints, 7 systems")
_LOG10_BF = 2  # The case is the training trial whose value is nearest this.


def _sampled(shape: Shape, scores: Floats, is_h1: Bools, case: Floats, repeats: int) -> Measured[list[str]]:
    """With BF1 and BF2 less `log10_bf`, in their combined standard errors, and the share of rows that NUTS took."""
    warnings.simplefilter("ignore", bf.FusionWarning)
    fusion = bf.Fusion(shape=shape, keep_outliers=True).fit(scores, is_h1)
    fusion.sample(100, tune=10, target_accept=0.8, progress=False)  # It compiles the model.
    measured = timed(partial(fusion.sample_augmented, case, progress=False), repeats, warm_up=False)
    h1, h2 = measured.result
    exact = fusion.evidence([case]).iloc[0]
    gaps = [
        f"{(each.log10 - exact.log10_bf) / np.hypot(each.error, exact.log10_bf_error / 3):+.1f}"
        + ("" if each.reliable else " (flagged)")
        for each in (bf.bf1(h1, h2), bf.bf2(h2))
    ]
    return Measured(measured.seconds, measured.megabytes, [f"{h2.attrs.get('rows', len(is_h1)):,}", ", ".join(gaps)])


def main(data: Path) -> None:
    from benchmarks.quality.sets import real_sets

    warnings.simplefilter("ignore", bf.FusionWarning)
    sets = {"paper": paper_scores()} | {each.name: each.train for each in (real_sets(data) if data.is_dir() else ())}
    print_header("data", "trials", "shape", "bayesfuse", "rows", "errors of BF1, BF2", "over 0.3", "over plain PyMC")
    for name, (scores, is_h1) in sets.items():
        for shape in SHAPES:
            values = bf.Fusion(shape=shape, keep_outliers=True).fit(scores, is_h1).log10_bf(scores[:3000])
            problem = shape, scores, is_h1, scores[np.abs(values - _LOG10_BF).argmin()]
            job = partial(_sampled, *problem, 5 if name == "paper" else 1)
            ours = apart(job)
            ratios = ["", ""]
            if name in _WITH_PEERS:
                with release.source(release.COMMIT_OF_0_3) as folder:
                    peers = apart(job, folder).seconds, apart(partial(plain.projected_seconds, *problem))
                ratios = [f"{ours.seconds / seconds:.2g} ({seconds:,.1f} s)" for seconds in peers]
            print_row([name, f"{len(is_h1):,}", shape, ours, *ours.result, *ratios])
