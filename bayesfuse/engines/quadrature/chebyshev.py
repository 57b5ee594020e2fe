"""A sum of log sigmoid(a + b t) over many points t in [−1, 1], as a weighted sum over Chebyshev nodes."""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics.simd import kernel

# Multiples of 16 fill whole vector registers once a case's row is added.
_COUNTS = range(15, 512, 16)
# The bound's series stops before this multiple of π, or at a term below this share of the sum.
_LAST_MULTIPLE, _NEGLIGIBLE = 400, 1e-9


@kernel
def error_bound(count: int, slope: float, total_weight: float) -> float:
    """No error of the sum over `count` nodes exceeds this, for any a and any |b| ≤ `slope`.

    log sigmoid(z) is z/2 − ln 2 − Σ_m ln(1 + z²/c_m²) with c_m = (2m + 1)π. Term m has its two singularities
    on or outside the Bernstein ellipse of radius ρ_m = exp(asinh(c_m / b)), so its k-th Chebyshev coefficient
    is at most 4 / (k ρ_m^k). Interpolation errs by at most twice the sum of those from k = count on.
    """
    total = 0.0
    for multiple in range(1, _LAST_MULTIPLE, 2):
        log_radius = np.arcsinh(np.pi * multiple / max(slope, 1e-12))
        term = np.exp(-count * log_radius) / -np.expm1(-log_radius)
        total += term
        if term <= _NEGLIGIBLE * total:
            break
    return float(8 * total_weight / count * total)


def nodes_needed(slope: float, total_weight: float, tolerance: float) -> int | None:
    """The fewest nodes whose error bound meets the tolerance; None if that takes too many."""
    return next((count for count in _COUNTS if error_bound(count, slope, total_weight) <= tolerance), None)


@kernel
def weighted_nodes(points: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Nodes and weights that give the same sum as the points for every polynomial of degree below `count`."""
    nodes = np.cos(np.pi * (np.arange(count) + 0.5) / count)
    node_weights = np.zeros(count)
    # weight × T_k at the points, and T_k at the nodes. T₋₁ = T₁ starts the recurrence.
    before, now = weights * points, weights.copy()
    node_before, node_now = nodes.copy(), np.ones(count)
    for degree in range(count):
        moment = 0.0
        for i in range(len(points)):
            moment += now[i]
            before[i], now[i] = now[i], 2 * points[i] * now[i] - before[i]
        for j in range(count):
            node_weights[j] += (2 if degree else 1) * moment * node_now[j] / count
            node_before[j], node_now[j] = node_now[j], 2 * nodes[j] * node_now[j] - node_before[j]
    return nodes, node_weights
