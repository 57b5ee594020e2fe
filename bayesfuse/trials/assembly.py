"""Trials from the arrays and tables that a Python user has."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.copies import with_copies
from bayesfuse.trials.kinds import kind_column
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import as_table, column_names, default_names, training_matrix
from bayesfuse.trials.sources import sample_numbers, source_codes, trial_units


class Columns(NamedTuple):
    """`named` says whether the user named the systems."""

    scores: Floats
    systems: tuple[str, ...]
    named: bool
    context: pd.DataFrame | None

    def table(self) -> pd.DataFrame:
        return pd.concat([pd.DataFrame(self.scores, copy=False), self.context], axis=1)


def split_scores(given: ArrayLike, conditions: Sequence[str] = (), quality: Sequence[str] = ()) -> Columns:
    """The conditions and quality measures of a table, and all its other columns as scores."""
    table = as_table(given)
    context = context_frame(table if isinstance(table, pd.DataFrame) else None, conditions, quality, known={})
    if context is not None and isinstance(table, pd.DataFrame):
        table = table.loc[:, [str(name) not in context for name in table.columns]]
    scores, names = training_matrix(table), column_names(table)
    return Columns(scores, names or default_names(scores.shape[1]), bool(names), context)


def assemble_trials(
    columns: Columns,
    is_h1: Bools,
    sources: ArrayLike | None = None,
    kinds: ArrayLike | None = None,
    samples: ArrayLike | None = None,
) -> Trials:
    """The trials, with any copies marked."""
    codes = None if sources is None else source_codes(sources)
    units, specific = trial_units(codes, is_h1, samples)
    of_h2 = None if kinds is None else kind_column(kinds, is_h1)
    trials = Trials(columns.scores, is_h1, columns.systems, units, columns.context, of_h2, specific)
    return with_copies(trials, codes, None if samples is None else sample_numbers(samples))
