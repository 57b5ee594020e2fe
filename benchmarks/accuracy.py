"""The curved shape's values of real cases against a long run of plain PyMC, and how many honest scores look far."""

from pathlib import Path

import numpy as np
from bayesfuse.spec.curves import Curve
from scipy.special import expit

import bayesfuse as bf
from bayesfuse.arrays import Floats
from bayesfuse.logs import LN10
from bayesfuse.trials.outliers import credible_range
from bayesfuse.trials.record import Trials
from benchmarks.measure import print_header, print_row
from benchmarks.quality.sets import Labelled, ScoreSet, real_sets

DRAWS, SEEDS, SUBSETS = 20_000, 3, 200
BATCHES = 20


def plain_values(train: Labelled, cases: Floats) -> Floats:
    """(2, cases): log10 Bayes factors and their standard errors. Only the knots and their prior are the package's."""
    import pymc as pm
    import pytensor.tensor as pt

    curves, counts = [Curve.fitted_to(column, train.is_h1) for column in train.scores.T], np.bincount(~train.is_h1)

    def design(scores: Floats) -> Floats:
        return np.column_stack([np.ones(len(scores)), *map(Curve.ramps, curves, scores.T)])

    with pm.Model():
        beta = pm.Normal("beta", 0, 5, shape=len(curves) + 1)
        bends = [pt.dot(curve.root, pm.Normal(f"bends{k}", shape=len(curve.rises))) for k, curve in enumerate(curves)]
        rises = [beta[k + 1] * curve.rises * pt.exp(bends[k]) for k, curve in enumerate(curves)]
        ratios = pt.dot(design(train.scores), pm.Deterministic("rises", pt.concatenate([beta[:1], *rises])))
        pm.Bernoulli("labels", logit_p=ratios + np.log(counts[0] / counts[1]), observed=train.is_h1)
        trace = pm.sample(DRAWS // 4, chains=4, nuts_sampler="nutpie", random_seed=0, quiet=True)
    draws, (first, second) = trace.posterior["rises"].to_numpy().reshape(DRAWS, -1), 0.1 / (counts + 1)

    def value(row: Floats) -> tuple[float, float]:
        h1 = expit(draws @ row)
        as_h1, as_h2 = (1 - first) * h1 + first * (1 - h1), second * h1 + (1 - second) * (1 - h1)
        zeta = (as_h1 / (as_h1 + as_h2)).reshape(BATCHES, -1).mean(axis=1)
        mean = zeta.mean()
        return np.log10(mean / (1 - mean)), zeta.std(ddof=1) / np.sqrt(BATCHES) / (mean * (1 - mean) * LN10)

    return np.transpose([value(row) for row in design(cases)])


def far_share(scores: ScoreSet) -> float:
    """Of cases, half of each class, that have some far score after 30 training trials a class."""
    shares = []
    for repeat in range(SUBSETS):
        train, test = scores.subset((30, 30), repeat)
        low, high = credible_range(Trials(*train, tuple(map(str, range(train.scores.shape[1])))))
        far = ((test.scores < low) | (test.scores > high)).any(axis=1)
        shares.append((far[test.is_h1].mean() + far[~test.is_h1].mean()) / 2)
    return float(np.mean(shares))


def main(data: Path) -> None:
    print_header("data", "trials", "within 0.05 or 3%", "say so", "miss unsaid", "beyond their error", "far, from 30")
    for scores in real_sets(data):
        train, test = scores.subset(max(scores.sizes, key=sum), 0)
        (expected, doubt), shares = plain_values(train, test.scores), []
        for seed in range(SEEDS):
            found = bf.Fusion(keep_outliers=True, random_state=seed).fit(*train).model_.value(test.scores)
            gap = np.abs(found.llr / LN10 - expected)
            missed = gap > np.maximum(0.05, 0.03 * np.abs(expected))
            beyond = gap > np.hypot(found.error / LN10, 3 * doubt)
            shares.append(np.mean([~missed, found.rough, missed & ~found.rough, beyond], axis=1))
        counts = " + ".join(f"{count:,}" for count in np.bincount(~train.is_h1))
        print_row([scores.name, counts, *(f"{share:.2%}" for share in [*np.mean(shares, axis=0), far_share(scores)])])
