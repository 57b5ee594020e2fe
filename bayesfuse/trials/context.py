"""The circumstances of a comparison: conditions, which are categories, and quality measures, which are numbers."""

import re
from collections.abc import Collection, Mapping, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Ints
from bayesfuse.errors import InputError
from bayesfuse.trials.record import RowNamer, rows_from_zero

type Combination = tuple[str, ...]  # a category of each of the model's conditions; empty if it has none


def categories(values: ArrayLike) -> pd.Categorical:
    """Values as sorted categories of text. 7, 7.0 and " 7" are one category, and an empty cell is missing."""
    codes, distinct = pd.factorize(pd.Series(values))
    names = [re.sub(r"^(-?\d+)\.0+$", r"\1", normalize("NFC", str(value).strip())) or None for value in distinct]
    return _by_name(codes, names)


def folded(name: str) -> str:
    """What the spellings of one category share, whatever their letter case, spaces and Unicode form."""
    return " ".join(normalize("NFKC", name).casefold().split())


def as_spelled_in(known: Collection[str], name: str) -> str:
    """The known category that this name spells, or else the name as it is."""
    return name if name in known else next((each for each in known if folded(each) == folded(name)), name)


def respelled(column: pd.Categorical, known: Collection[str] = ()) -> pd.Categorical:
    """With one spelling for each category: that in `known`, or else its commonest here."""
    commonest = column.value_counts().sort_values(kind="stable", ascending=False).index
    spellings = {folded(name): name for name in [*commonest[::-1], *known]}
    exact = set(known)
    names = [name if name in exact else spellings[folded(name)] for name in column.categories]
    return _by_name(column.codes, names)


def _by_name(codes: ArrayLike, names: Sequence[str | None]) -> pd.Categorical:
    """Codes that have the same name become one category. The code −1, like the name None, is missing."""
    merged = pd.Categorical(pd.array([*names, None], dtype="str"))
    return pd.Categorical.from_codes(merged.codes[np.asarray(codes)], dtype=merged.dtype)


def context_frame(
    table: pd.DataFrame | None,
    conditions: Sequence[str],
    quality: Sequence[str],
    where: RowNamer = rows_from_zero,
    known: Mapping[str, Collection[str]] | None = None,
) -> pd.DataFrame | None:
    """These columns of the table, as `Cases.context` holds them. Every row must have a value in each.

    Each condition is spelled as its `known` categories are. With None, every spelling stays, for a model to match.
    """
    if not (names := [*conditions, *quality]):
        return None
    headings = [] if table is None else [str(heading) for heading in table.columns]
    context: dict[str, pd.Categorical | pd.Series] = {}
    for name in names:
        role = "condition" if name in conditions else "quality measure"
        if table is None or headings.count(name) != 1:
            found = f"the columns are {headings}" if headings else "give a table with named columns"
            raise InputError(f"The {role} {name!r} needs one column of that name; {found}.")
        cells = table.iloc[:, headings.index(name)].reset_index(drop=True)
        if name in conditions:
            column = categories(cells)
            context[name] = column if known is None else respelled(column, known.get(name, ()))
            absent = column.isna()
        else:
            context[name] = numbers = pd.to_numeric(cells, errors="coerce").astype(float)
            absent = ~np.isfinite(numbers.to_numpy())
        if absent.any():
            wanted = "value" if name in conditions else "finite number"
            raise InputError(
                f"The {role} {name!r} has no {wanted} in {where(np.flatnonzero(absent))}. "
                "What a score is worth depends on it, so every row needs one."
            )
    return pd.DataFrame(context)


def combinations(context: pd.DataFrame | None, count: int) -> dict[Combination, Ints]:
    """The positions, among `count` rows, of each combination of the conditions' categories."""
    columns = None if context is None else context.select_dtypes("category")
    if columns is None or columns.empty:
        return {(): np.arange(count)}
    groups = columns.groupby(list(columns.columns), observed=True).indices
    return {tuple(map(str, np.atleast_1d(key))): np.asarray(rows) for key, rows in sorted(groups.items())}  # type: ignore[call-overload]
