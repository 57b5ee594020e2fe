"""Compiled sums over training rows, in blocks that fit the processor's cache.

`columns` is always (coefficients, rows) and contiguous. No kernel holds rows × nodes numbers at once.
"""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics.simd import decay, kernel, log_sigmoid, positive_part, project, zero_matrix, zeros

BLOCK = 256
# Each factor is at most 2, so a product of this many stays below the largest float.
_FACTORS = 1000


@kernel
def row_values(columns: Floats, beta: Floats) -> Floats:
    """beta @ columns. Unlike BLAS, it starts no threads."""
    out = zeros(columns.shape[1])
    for first in range(0, len(out), BLOCK):
        project(beta, 0.0, columns, first, out[first : first + BLOCK])
    return out


@kernel
def row_variances(columns: Floats, root: Floats) -> Floats:
    """The variance of each row's value when β has covariance root.T @ root."""
    out = zeros(columns.shape[1])
    work = zeros(BLOCK)
    for first in range(0, len(out), BLOCK):
        block = out[first : first + BLOCK]
        part = work[: len(block)]
        for k in range(len(root)):
            project(root[k], 0.0, columns, first, part)
            for j in range(len(block)):
                block[j] += part[j] * part[j]
    return out


@kernel
def row_moments(columns: Floats, linear: Floats, quadratic: Floats) -> tuple[Floats, Floats]:
    """Σ linear_i x_i and Σ quadratic_i x_i x_iᵀ over the rows x_i."""
    size, count = columns.shape
    vector, matrix = zeros(size), zero_matrix(size, size)
    work = zeros(BLOCK)
    for first in range(0, count, BLOCK):
        last = min(first + BLOCK, count)
        once, twice = linear[first:last], quadratic[first:last]
        for k in range(size):
            x = columns[k, first:last]
            total = 0.0
            for j in range(len(x)):
                total += once[j] * x[j]
                work[j] = twice[j] * x[j]
            vector[k] += total
            for other in range(k + 1):
                y = columns[other, first:last]
                total = 0.0
                for j in range(len(y)):
                    total += work[j] * y[j]
                matrix[k, other] += total
                matrix[other, k] = matrix[k, other]
    return vector, matrix


@kernel
def row_derivatives(margins: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
    """Σ weight × log sigmoid(margin), and each term's slope and (positive) curvature."""
    slope, curvature = zeros(len(margins)), zeros(len(margins))
    total = 0.0
    for i in range(len(margins)):
        small = decay(margins[i])
        large = 1.0 / (1.0 + small)
        total += weights[i] * log_sigmoid(margins[i])
        slope[i] = weights[i] * large * (small if margins[i] > 0.0 else 1.0)
        curvature[i] = weights[i] * large * large * small
    return total, slope, curvature


@kernel
def log_likelihoods(columns: Floats, offsets: Floats, weights: Floats, nodes: Floats) -> Floats:
    """The log likelihood at each column of `nodes`.

    log sigmoid(t) = min(t, 0) − log(1 + exp(−|t|)), and a run of rows of equal weight shares one log.
    """
    out = np.zeros(nodes.shape[1])
    row = np.empty(len(columns))
    for first in range(0, len(out), BLOCK):
        totals = out[first : first + BLOCK]
        count = len(totals)
        block = np.empty((len(row), count))
        for k in range(len(row)):
            for j in range(count):
                block[k, j] = nodes[k, first + j]
        margins, products = np.empty(count), np.ones(count)
        for i in range(len(weights)):
            for k in range(len(row)):
                row[k] = columns[k, i]
            project(row, offsets[i], block, 0, margins)
            weight = weights[i]
            run_ends = i + 1 == len(weights) or weights[i + 1] != weight
            if run_ends and (i == 0 or weights[i - 1] != weight):
                for j in range(count):
                    totals[j] += weight * log_sigmoid(margins[j])
                continue
            for j in range(count):
                totals[j] -= weight * positive_part(-margins[j])
                products[j] *= 1.0 + decay(margins[j])
            if run_ends or (i + 1) % _FACTORS == 0:
                for j in range(count):
                    totals[j] -= weight * np.log(products[j])
                    products[j] = 1.0
    return out
