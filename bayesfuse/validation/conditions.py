"""Groups of trials that are judged apart: the model's conditions, qualities and kinds, and the user's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError
from bayesfuse.trials.context import Combination, categories, combinations, respelled
from bayesfuse.trials.kinds import contrasts
from bayesfuse.trials.record import Trials

MAX_CONDITIONS = 100
QUALITY_BANDS = 4

type Role = Literal["condition", "quality", "kind", "by", "other"]


@dataclass(frozen=True, eq=False)
class Condition:
    """`borrowed` names the class that the group lacks, for which it takes all trials of that class.

    `role` is what the column is to the model. If it is nothing to it, it is "by" where the user named it, or "other".
    """

    column: str
    value: str
    rows: Bools
    borrowed: str | None
    role: Role = "by"
    combination: Combination = ()

    def __str__(self) -> str:
        return f"{self.column} = {self.value}"


def split_conditions(by: pd.DataFrame, is_h1: Bools) -> list[Condition]:
    """One group for each value of each column. `by` has one row a trial."""
    if by.columns.size and len(by) != len(is_h1):
        raise InputError(f"Unequal lengths: {len(is_h1)} validated trials but {len(by)} rows of conditions.")
    conditions = []
    for column, cells in by.items():
        codes, values = categories_of(cells)
        if len(values) > MAX_CONDITIONS:
            raise InputError(
                f"The condition {column!r} has {len(values):,} values, and the limit is {MAX_CONDITIONS}. "
                "Name a column that sorts the trials into a few groups."
            )
        conditions += groups_of(str(column), codes, values, is_h1, "by")
    return conditions


def groups_of(column: str, codes: Ints, values: Sequence[str], is_h1: Bools, role: Role) -> list[Condition]:
    """One group for each of a column's `categories_of`."""
    return [Condition(column, value, *_filled(codes == code, is_h1), role) for code, value in enumerate(values)]


def categories_of(cells: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's number, and the text for which each number stands."""
    found = respelled(categories(cells.astype("str").fillna("").str.strip().replace("", "(empty)")))
    return found.codes.astype(np.int64), list(found.categories)


def own_conditions(trials: Trials) -> list[Condition]:
    """The groups that the model tells apart: combinations of categories, quartiles of quality, and kinds."""
    conditions = []
    is_h1 = trials.is_h1
    if trials.context is not None:
        if names := ", ".join(trials.context.select_dtypes("category").columns):
            for key, rows in combinations(trials.context, len(is_h1)).items():
                conditions.append(
                    Condition(names, ", ".join(key), *_filled(_mask(rows, is_h1), is_h1), "condition", key)
                )
        for name, measure in trials.context.select_dtypes("float").items():
            edges = np.quantile(measure, np.arange(1, QUALITY_BANDS) / QUALITY_BANDS)
            bands = np.searchsorted(edges, measure)
            for rows in (bands == band for band in np.unique(bands)):
                span = f"{measure[rows].min():g} to {measure[rows].max():g}"
                conditions.append(Condition(str(name), span, *_filled(rows, is_h1), "quality"))
    if trials.kinds is not None:
        conditions += [Condition("kind of H2", kind, rows, "H1", "kind") for kind, rows in contrasts(trials)]
    return conditions


def _mask(rows: Ints, like: Bools) -> Bools:
    return np.bincount(rows, minlength=len(like)) > 0


def _filled(rows: Bools, is_h1: Bools) -> tuple[Bools, str | None]:
    for name, of_class in (("H1", is_h1), ("H2", ~is_h1)):
        if not (rows & of_class).any():
            return rows | of_class, name
    return rows, None
