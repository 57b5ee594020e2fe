"""Whether draws can be trusted: R-hat, effective sample size, Pareto k and the length of the steps."""

import numpy as np
from arviz_stats.base import array_stats

from bayesfuse.arrays import Floats

MAX_DIVERGENCE_RATE = 0.001
# Twice the stride at which a leapfrog step turns unstable where the case's likelihood bends most.
MAX_STRIDE = 8.0


def r_hat(draws: Floats) -> float:
    """The worst rank-normalised split R-hat of (..., chain, draw). ArviZ needs two chains, so one is cut in two."""
    if draws.shape[-2] == 1:
        draws = draws[..., : draws.shape[-1] // 2 * 2].reshape(*draws.shape[:-2], 2, -1)
    with np.errstate(divide="ignore", invalid="ignore"):  # A stuck chain has no variance.
        return float(np.max(array_stats.rhat(draws)))


def ess(draws: Floats, method: str = "bulk") -> float:
    """The least effective sample size of (..., chain, draw)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.min(array_stats.ess(draws, method=method)))


def pareto_k(log_terms: Floats) -> float:
    """The shape of the terms' upper tail. Their variance is finite below 0.5, and their mean below 1."""
    logs = log_terms.ravel()
    tail = int(min(len(logs) / 5, 3 * np.sqrt(len(logs))))
    # Terms that have reached their ceiling have no tail to fit.
    if logs.max() - np.partition(logs, -tail)[-tail] < 1e-6:
        return -np.inf
    with np.errstate(all="ignore"):
        k = float(array_stats.psislw(-logs)[1])  # psislw negates its input.
    # The fit fails when one term dwarfs the rest beyond the range of a float.
    return np.inf if np.isnan(k) else k


def stride(step_sizes: Floats, llr: Floats) -> float:
    """About how far one step of the sampler moves the case's natural-log LR; both are (chain, draw).

    The case's likelihood bends within a few units of it. With far longer steps NUTS stays out of that bend,
    where the means of BF1 and BF2 are decided, and no other diagnostic need show it.
    """
    return float(step_sizes.mean(axis=1).max() * llr.std())
