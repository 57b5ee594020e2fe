"""Training sets that are valid but hard to fit. The tests take a few, and the benchmarks thousands."""

import numpy as np


def hostile(seed):
    """Ties, counts, copies, collinear systems, wild units and tiny classes, in random combinations."""
    rng = np.random.default_rng(seed)
    n1, n2, systems = *rng.choice([1, 2, 5, 30, 150], 2), rng.choice([1, 1, 2, 5])
    is_h1 = np.arange(n1 + n2) < n1
    scores = rng.normal(size=(n1 + n2, systems)) + rng.choice([0, 2, 10]) * is_h1[:, None]
    spoilers = [
        np.round,
        np.sign,
        lambda x: rng.poisson(np.exp(x / 3)),
        lambda x: np.exp(40 * x),
        lambda x: np.where(rng.random(len(x)) < 0.5, 0, x),
        lambda x: -2 * scores[:, 0],
        lambda x: x * 1e-200,
        lambda x: np.where(is_h1, x, 3),
    ]
    for k in range(systems):
        scores[:, k] = spoilers[rng.integers(len(spoilers))](scores[:, k])
    copies = np.where(is_h1, rng.choice([1, 1, 50]), 1)
    return scores.repeat(copies, axis=0), is_h1.repeat(copies)
