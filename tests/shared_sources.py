"""Simulated trials that share sources, for the tests and the benchmarks."""

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints


def simulate_pairs(
    rng: np.random.Generator,
    sources: int = 30,
    gap: float = 2.0,
    share: float = 0.5,
    h1_repeats: int = 1,
    h2_repeats: int = 1,
) -> tuple[Floats, Bools, Ints]:
    """Scores, labels and sources of all pairs. The sources' effects make up `share` of a score's variance.

    Both classes are Normal with variance 1, so the large-sample weight is `gap`.
    """
    pairs = np.column_stack(np.triu_indices(sources))
    pairs = np.repeat(pairs, np.where(pairs[:, 0] == pairs[:, 1], h1_repeats, h2_repeats), axis=0)
    is_h1 = pairs[:, 0] == pairs[:, 1]
    effects = rng.normal(size=sources)[pairs].sum(axis=1) / np.where(is_h1, 2, np.sqrt(2))
    scores = gap * is_h1 + np.sqrt(share) * effects + np.sqrt(1 - share) * rng.normal(size=len(pairs))
    return scores, is_h1, pairs
