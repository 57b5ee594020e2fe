"""A stand-in's rows in the form that is quickest to evaluate again and again: dense, in single precision.

Most entries are zero, but a vector register takes a whole curve's worth in the time that two would take alone.
Only a row's change from the centre is summed in single precision, so its rounding is far below the sampler's error.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Floats, Ints
from bayesfuse.engines.draws.stand_in import TERMS, StandIn, row_term
from bayesfuse.numerics.simd import inlined, zeros

_WIDTH = 64  # rows of one cell in a block, which then fits the processor's first cache


class Blocks(NamedTuple):
    """Each block's rows are its columns, negated for H2. Rows that only fill a block have no weight.

    design : (blocks × heights of a cell, _WIDTH).
    terms : (blocks × TERMS, _WIDTH).
    firsts : (blocks, 1), the first height of each block's cell.
    """

    design: NDArray[np.float32]
    terms: Floats
    firsts: Ints

    @classmethod
    def of(cls, stand_in: StandIn) -> "Blocks":
        rows, size = stand_in.rows, stand_in.quadratic.precision.shape[1]
        cells = rows.firsts[:, 0] // size
        counts = np.bincount(cells)
        blocks = -(-counts // _WIDTH)
        slots = np.empty(len(cells), dtype=np.int64)
        padding = blocks * _WIDTH - counts
        slots[np.argsort(cells, stable=True)] = np.arange(len(cells)) + (padding.cumsum() - padding).repeat(counts)
        block, column = np.divmod(slots, _WIDTH)
        design, terms = np.zeros((blocks.sum(), size, _WIDTH), np.float32), np.zeros((blocks.sum(), TERMS, _WIDTH))
        for first, share in zip(rows.firsts.T, rows.shares.T, strict=True):
            for knot, fraction in zip(rows.knots.T, rows.fractions.T, strict=True):
                for at, part in ((first + knot, share * (1 - fraction)), (first + knot + 1, share * fraction)):
                    design[block, at % size, column] += stand_in.signs * part
        terms[block, :, column] = stand_in.terms.T
        firsts = size * np.arange(len(counts)).repeat(blocks)
        return cls(design.reshape(-1, _WIDTH), terms.reshape(-1, _WIDTH), firsts[:, None].copy())


@inlined
def add_blocks(blocks: Blocks, change: Floats, gradient: Floats) -> float:
    """The rows' terms, after this change in the heights. Their gradient is added to `gradient`."""
    design, terms, firsts = blocks
    size, width, total = len(design) // max(len(firsts), 1), design.shape[1], 0.0
    away, work = zeros(len(change), np.float32), zeros(width, np.float32)
    for h in range(len(change)):
        away[h] = change[h]
    for block in range(len(firsts)):
        line, first = np.uint64(block * size), np.uint64(firsts[block, 0])
        for j in range(_WIDTH):
            work[j] = 0.0
        for h in range(size):
            step = away[first + np.uint64(h)]
            for j in range(_WIDTH):
                work[j] += step * design[line + np.uint64(h), j]
        own = terms[TERMS * block : TERMS * (block + 1)]
        for j in range(width):
            value, work[j] = row_term(float(work[j]), own[0, j], own[1, j], own[2, j], own[3, j], own[4, j])
            total += value
        for h in range(size):
            slope = np.float32(0.0)
            for j in range(_WIDTH):
                slope += work[j] * design[line + np.uint64(h), j]
            gradient[first + np.uint64(h)] += slope
    return total
