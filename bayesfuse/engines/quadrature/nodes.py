"""Weighted nodes that stand for a posterior, in independent replicates whose spread gives the error."""

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics.simd import decay, kernel, positive_part, project
from bayesfuse.numerics.threads import map_threads, slices

# Independent scramblings of the Sobol points. Sixteen give a standard error that is itself good to about a fifth.
REPLICATES = 16
_CASES_PER_TASK = 128  # for one thread
_NODES_PER_BLOCK = 256  # They stay in cache while every case passes over them.


class Nodes:
    """`columns` is (coefficients, nodes), replicate after replicate.

    In each replicate, Σ weight × f(β) estimates the integral of f times the unnormalised posterior.
    `log_total`, `ratios` and `effective` are what `integrate` would give for the function 1.
    """

    def __init__(self, columns: Floats, log_weights: Floats) -> None:
        self.columns, self.log_weights = columns, log_weights
        top = log_weights.max()
        weights = np.exp(log_weights - top)
        sums = weights.reshape(REPLICATES, -1).sum(axis=1)
        self.log_total = float(top + np.log(sums.mean()))
        self.ratios: Floats = sums / sums.mean()
        self.effective = float(sums.sum() ** 2 / (weights**2).sum())

    def integrate(self, rows: Floats, offsets: Floats) -> tuple[Floats, Floats, Floats]:
        """The integral of sigmoid(row @ β + offset) for each row.

        Returns its log, each replicate's estimate as a ratio to it, and the effective number of nodes.
        """
        rows = np.ascontiguousarray(rows)

        def piece(part: slice) -> tuple[Floats, Floats, Floats]:
            return _sigmoid_sums(rows[part], offsets[part], self.columns, self.log_weights)

        pieces = map_threads(piece, slices(len(rows), _CASES_PER_TASK), 2 * len(rows) * len(self.log_weights))
        logs, ratios, effective = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
        return logs, ratios, effective


def standard_error(ratios: Floats) -> Floats:
    """Of the mean over replicates, which lie along the last axis."""
    return np.asarray(ratios.std(axis=-1, ddof=1) / np.sqrt(REPLICATES))


@kernel
def _sigmoid_sums(rows: Floats, offsets: Floats, columns: Floats, log_weights: Floats) -> tuple[Floats, Floats, Floats]:
    count, each = len(rows), len(log_weights) // REPLICATES
    step = min(each, _NODES_PER_BLOCK)
    # Each sum is kept relative to its largest term so far, since the terms may be far below 1e-308.
    tops, sums, squares = np.full(count, -1e300), np.zeros((count, REPLICATES)), np.zeros(count)
    margins, logs = np.empty(step), np.empty(step)
    for first in range(0, len(log_weights), step):
        block = log_weights[first : first + step]
        for i in range(count):
            project(rows[i], offsets[i], columns, first, margins)
            top, above = tops[i], 0
            for j in range(step):
                logs[j] = block[j] - positive_part(-margins[j])
                above += logs[j] > top
            if above:
                for j in range(step):
                    top = max(top, logs[j])
                shrink = decay(top - tops[i])
                for replicate in range(REPLICATES):
                    sums[i, replicate] *= shrink
                squares[i] *= shrink * shrink
                tops[i] = top
            total = square = 0.0
            for j in range(step):
                term = decay(top - logs[j]) / (1.0 + decay(margins[j]))
                total += term
                square += term * term
            sums[i, first // each] += total
            squares[i] += square
    for i in range(count):
        total = sums[i].sum()
        tops[i] += np.log(total / REPLICATES)
        squares[i] = total * total / squares[i]
        for replicate in range(REPLICATES):
            sums[i, replicate] *= REPLICATES / total
    return tops, sums, squares
