"""Kinds of H2, such as other speakers and spoofs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools
from bayesfuse.errors import InputError
from bayesfuse.trials.context import categories, respelled
from bayesfuse.trials.limits import MAX_KINDS
from bayesfuse.trials.record import RowNamer, Trials, rows_from_zero

ALL_H2 = "H2"  # the one kind of a model without kinds


def kind_column(values: ArrayLike, is_h1: Bools, where: RowNamer = rows_from_zero) -> pd.Categorical:
    """Each H2 trial's kind, as `Trials.kinds` holds it. What H1 trials have there is ignored."""
    if np.shape(values) != is_h1.shape:
        raise InputError(f"Kinds must be one value for each of {len(is_h1)} trials, not of shape {np.shape(values)}.")
    kinds = categories(values)
    if (unnamed := kinds.isna() & ~is_h1).any():
        raise InputError(f"Every H2 trial needs a kind, but there is none in {where(np.flatnonzero(unnamed))}.")
    kinds[is_h1] = None
    kinds = respelled(kinds.remove_unused_categories())
    if len(kinds.categories) > MAX_KINDS:
        raise InputError(
            f"There are {len(kinds.categories):,} kinds of H2, and each needs a model. The limit is {MAX_KINDS}."
        )
    return kinds


def contrasts(trials: Trials) -> Iterator[tuple[str, Bools]]:
    """Each kind of H2 that the trials have, with the rows of H1 and of that kind."""
    if trials.kinds is None:
        yield ALL_H2, np.ones(len(trials.is_h1), dtype=bool)
        return
    for kind in trials.kinds.remove_unused_categories().categories:
        yield kind, trials.is_h1 | np.asarray(trials.kinds == kind)
