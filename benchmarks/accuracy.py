"""The curved shape's values of real cases against a long run of plain PyMC, and how many honest scores look far."""

from pathlib import Path

import numpy as np
from scipy.special import expit, logit

import bayesfuse as bf
from bayesfuse.arrays import Floats
from bayesfuse.logs import LN10
from bayesfuse.trials.outliers import credible_range
from bayesfuse.trials.record import Trials
from benchmarks.measure import print_header, print_row
from benchmarks.quality.sets import Labelled, ScoreSet, real_sets
from benchmarks.reference import from_tests

DRAWS, SEEDS, SUBSETS = 100_000, 3, 200
BATCHES = 20


def plain_values(train: Labelled, cases: Floats) -> Floats:
    """(2, cases): log10 Bayes factors and their standard errors, from PyMC's draws of the plain program's model."""
    import pymc as pm

    program = from_tests("additive_model")
    fitted = program.fit(*train, cases)
    with program.pymc_model(fitted):
        # With a diagonal mass matrix, a chain can take over twenty minutes on correlated systems.
        nuts = {"target_accept": 0.9, "adaptation": "low_rank"}
        trace = pm.sample(DRAWS // 4, chains=4, nuts=nuts, nuts_sampler="nutpie", random_seed=0, quiet=True)
    batches = trace.posterior["u"].to_numpy().reshape(BATCHES, DRAWS // BATCHES, -1)
    even = np.full(DRAWS // BATCHES, BATCHES / DRAWS)
    zetas = expit(LN10 * np.array([program.log10_bf(fitted, draws, even) for draws in batches]))
    mean = zetas.mean(axis=0)
    error = zetas.std(axis=0, ddof=1) / np.sqrt(BATCHES) / (mean * (1 - mean))
    return np.array([logit(mean) / LN10, error / LN10])


def far_share(scores: ScoreSet) -> float:
    """Of cases, half of each class, that have some far score after 30 training trials a class."""
    shares = []
    for repeat in range(SUBSETS):
        train, test = scores.subset((30, 30), repeat)
        low, high = credible_range(Trials(*train, tuple(map(str, range(train.scores.shape[1])))))
        far = ((test.scores < low) | (test.scores > high)).any(axis=1)
        shares.append((far[test.is_h1].mean() + far[~test.is_h1].mean()) / 2)
    return float(np.mean(shares))


def agreement(train: Labelled, cases: Floats) -> Floats:
    """The shares of cases that are within the promise, have a note, miss without one, and lie beyond their error."""
    (expected, doubt), shares = plain_values(train, cases), []
    for seed in range(SEEDS):
        found = bf.Fusion(keep_outliers=True, random_state=seed).fit(*train).model_.value(cases)
        gap = np.abs(found.llr / LN10 - expected)
        missed = gap > np.maximum(0.05, 0.03 * np.abs(expected))
        beyond = gap > np.hypot(found.error / LN10, 3 * doubt)
        shares.append(np.mean([~missed, found.rough, missed & ~found.rough, beyond], axis=1))
    return np.asarray(np.mean(shares, axis=0))


def main(data: Path) -> None:
    print_header("data", "trials", "within 0.05 or 3%", "say so", "miss unsaid", "beyond their error", "far, from 30")
    for scores in real_sets(data):
        far = far_share(scores)
        for counts in sorted({(30, 30), max(scores.sizes, key=sum)}):
            train, test = scores.subset(counts, 0)
            shares = *agreement(train, test.scores), far
            print_row([scores.name, "{:,} + {:,}".format(*counts), *(f"{share:.2%}" for share in shares)])
