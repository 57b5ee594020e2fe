"""One case's scores, from named numbers or from one row of a table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.reading.table import ScoreTable
from bayesfuse.spec import Spec


def scores_in_order(named: Mapping[str, float], systems: Sequence[str]) -> Floats:
    """Every system must be named, so that none is taken for missing by an oversight."""
    if unknown := [name for name in named if name not in systems]:
        raise InputError(f"The model has no system {unknown[0]!r}; its systems are {', '.join(systems)}.")
    if absent := [name for name in systems if name not in named]:
        raise InputError(f"No score is given for {', '.join(absent)}. If there is none, give {absent[0]}=nan.")
    return np.array([named[system] for system in systems])


def context_in_order(conditions: Mapping[str, str], quality: Mapping[str, float], spec: Spec) -> pd.DataFrame | None:
    """One case's circumstances, which must be just those that the model has."""
    for role, given, wanted in (("condition", conditions, spec.conditions), ("quality", quality, spec.quality)):
        if unknown := [name for name in given if name not in wanted]:
            raise InputError(f"The model has no {role} {unknown[0]!r}; it has {', '.join(wanted) or 'none'}.")
        if absent := [name for name in wanted if name not in given]:
            raise InputError(f"The model needs the case's {absent[0]}: give {option(role, f'{absent[0]}=VALUE')}.")
    return pd.DataFrame([{**conditions, **quality}]) if spec.context else None


def pick_row(table: ScoreTable, row: int | None, where: Sequence[str]) -> int:
    """The position of the one case that has this number (from 1) and meets each COLUMN=TEXT."""
    if row is not None and not 1 <= row <= len(table):
        raise InputError(f"{option('row')} must be from 1 to {len(table)}, not {row}.")
    matches = np.ones(len(table), dtype=bool) if row is None else np.arange(len(table)) == row - 1
    for condition in where:
        column, equals, text = condition.partition("=")
        if not equals:
            raise InputError(f"{option('where')} takes COLUMN=TEXT, not {condition!r}.")
        matches &= (table.column(column, option("where")) == text).to_numpy()
    if (count := np.count_nonzero(matches)) != 1:
        raise InputError(
            f"A report is of one case, but {count:,} rows of {table.sheet.path} match. "
            f"Pick one with {option('row')} N or {option('where')} COLUMN=TEXT."
        )
    return int(matches.argmax())
