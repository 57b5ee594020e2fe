"""A user's labels and scores as two checked arrays."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.spec.dependence import WIDEST_LLR, effective_counts
from bayesfuse.trials.labels import canonical, h1_mask
from bayesfuse.trials.scores import refuse_misaligned, training_matrix

SPOOF = "spoof"


def labelled_values(labels: ArrayLike, values: ArrayLike, positive: object = None) -> tuple[Bools, Floats]:
    """Which trials are H1, and a copy of their values. Infinite values pass; NaN does not."""
    refuse_misaligned(values, labels)
    is_h1 = _h1_mask(labels, positive)
    column = one_column(values)
    if len(column) != len(is_h1):
        raise InputError(f"Unequal lengths: {len(is_h1)} labels but {len(column)} scores.")
    return is_h1, column


def one_column(values: ArrayLike) -> Floats:
    """A flat copy of one system's values, none of them NaN."""
    matrix = training_matrix(values)
    if matrix.shape[1] != 1:
        raise InputError(f"Give one value a trial, a system at a time; these have shape {matrix.shape}.")
    missing = np.isnan(matrix[:, 0])
    if missing.any():
        raise InputError(
            f"{missing.sum():,} of {len(missing):,} values are NaN, the first in row {missing.argmax()} "
            "(counted from 0). Leave those trials out, or give them an LLR of 0, which is no evidence."
        )
    return matrix[:, 0]


def independent_trials(is_h1: Bools, llr: Floats, sources: Ints | None) -> tuple[float, float]:
    """How many independent H1 and H2 trials these values are worth."""
    if sources is not None and len(sources) != len(is_h1):
        raise InputError(f"Unequal lengths: {len(is_h1)} labels but {len(sources)} rows of sources.")
    return effective_counts(llr.clip(-WIDEST_LLR, WIDEST_LLR), is_h1, sources)


def spoof_mask(kinds: pd.Categorical | None) -> Bools | None:
    """Which trials are spoofs, if H2 is made of spoofs and one other kind."""
    names = [] if kinds is None else [canonical(kind) for kind in kinds.categories]
    if kinds is None or len(names) != 2 or names.count(SPOOF) != 1:
        return None
    return np.asarray(kinds.codes == names.index(SPOOF))


def two_labels(labels: ArrayLike, positive: object) -> Bools:
    """Which trials are H1, where "spoof" is a third label."""
    column = np.asarray(labels, dtype=object)
    is_h1 = ~np.isin(column, [label for label in pd.unique(column.ravel()) if canonical(label) == SPOOF])
    is_h1[is_h1] = h1_mask(column[is_h1], positive)
    return is_h1


def _h1_mask(labels: ArrayLike, positive: object) -> Bools:
    """`h1_mask`, without its hashing where the labels are plainly True/False or 1/0."""
    if positive is None and (column := np.asarray(labels)).ndim == 1 and column.dtype.kind in "biuf":
        ones: Bools = column == 1
        if 0 < np.count_nonzero(ones) == np.count_nonzero(column) < len(column):
            return ones
    return h1_mask(labels, positive)
