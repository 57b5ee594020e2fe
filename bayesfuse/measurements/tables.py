"""Measurements from the arrays and tables that a Python user has."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, warn
from bayesfuse.measurements.gaps import limits_note, without_signs
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.population import Population
from bayesfuse.text import listing
from bayesfuse.trials.record import RowNamer, rows_from_zero
from bayesfuse.trials.scores import as_floats, as_table, blank_codes, column_names, refuse_misaligned


def training_table(given: Any, sources: Any, items: Any, missing: Sequence[float], where: RowNamer) -> Measurements:
    """A flat input is one feature."""
    if sources is None:
        raise InputError("Give the source of each row.")
    table, sources, items = _with_ids(given, sources, items)
    values = _numbers(table, missing)
    return Measurements.of(values[:, None] if values.ndim == 1 else values, column_names(table), sources, items, where)


def case_table(
    given: Any,
    population: Population,
    sources: Any,
    items: Any,
    missing: Sequence[float],
    where: RowNamer = rows_from_zero,
) -> Measurements:
    """Of the population's features. A flat input is one measurement, unless there is just one feature."""
    if isinstance(given, list | tuple | np.ndarray) and len(given) and np.ndim(given[0]) == 2:
        if items is not None:
            raise InputError("Give either a table for each item or the items' ids, not both.")
        items = np.arange(1, len(given) + 1).repeat([len(each) for each in given])
        values = np.vstack([_features(as_table(each), population, missing) for each in given])
    else:
        # Fragment 1 of one window is not fragment 1 of another.
        heading = population.id_columns.get("source")
        if sources is None and items is not None and heading in getattr(given, "columns", ()):
            sources = given[heading]
        table, sources, items = _with_ids(given, sources, items)
        values = _features(table, population, missing)
    return Measurements.of(values, population.features, sources, items, where)


def _with_ids(given: Any, sources: Any, items: Any) -> tuple[Any, Any, Any]:
    """Ids may be given by the name of their column, which is then no feature."""
    table = as_table(given)
    names = [ids for ids in (sources, items) if isinstance(ids, str)]
    refuse_misaligned(table, sources, items)
    if not names:
        return table, sources, items
    if not isinstance(table, pd.DataFrame) or not set(names) <= set(table.columns):
        raise InputError(f"The measurements have no column named {' or '.join(map(repr, names))}.")
    sources, items = (table[ids] if isinstance(ids, str) else ids for ids in (sources, items))
    return table.drop(columns=names), sources, items


def _features(table: Any, population: Population, missing: Sequence[float]) -> Floats:
    columns = population.columns
    features = population.features
    if isinstance(table, pd.Series) and (len(columns) > 1 or features[0] in table.index):
        table = table.to_frame().T
    # pandas numbers the columns of a table that was given no names.
    if isinstance(table, pd.DataFrame) and not table.columns.equals(pd.RangeIndex(table.shape[1])):
        table = table.rename(columns=str)
        if population.named or table.columns.isin(features).any():
            own = table.loc[:, table.columns.isin(features)]
            if own.columns.has_duplicates:
                raise InputError(f"Several columns are named {own.columns[own.columns.duplicated()][0]!r}.")
            refuse_renamed(population, list(own.columns), table.select_dtypes("float").columns)
            return _numbers(own.reindex(columns=features), missing)
    values = _numbers(table, missing)
    values = values if values.ndim == 2 else values.reshape(-1, 1) if len(columns) == 1 else values.reshape(1, -1)
    if values.shape[1] != len(columns):
        raise InputError(f"The model was fitted to {len(columns):,} features, but these rows have {values.shape[1]:,}.")
    return values[:, pd.Index(columns).isin(features)]


def refuse_renamed(population: Population, present: Sequence[str], of_numbers: Iterable[str]) -> None:
    """A case may lack a feature's column, unless one of its other columns `of_numbers` may be that feature."""
    if not (lacking := pd.Index(population.features).difference(list(present), sort=False).tolist()):
        return
    known = {*present, *population.not_compared, *population.id_columns.values()}
    others = [name for name in of_numbers if name not in known]
    if others or not present:
        found = f"Rename {listing(others, 5)} if that is meant, or add" if others else "Add"
        raise InputError(
            f"The model needs a column named {listing(lacking, 5)}. {found} an empty one for what was not measured."
        )


def _numbers(table: Any, missing: Sequence[float]) -> Floats:
    if isinstance(table, pd.DataFrame):
        table = _text_as_numbers(table)
    if (values := as_floats(table, "Measurements", copy=True)).ndim > 2:
        raise InputError(f"Measurements must have the shape (rows, features), not {values.shape}.")
    return blank_codes(values, missing)


def _text_as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """A value below a limit of detection makes its column one of text."""
    table = table.copy(deep=False)
    with_limits = []
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        cells, has_limits = without_signs(column.astype("str"))
        if column.dtype.kind in "mM" or (pd.to_numeric(cells, errors="coerce").isna() & cells.notna()).any():
            raise InputError(f"The column {name!r} does not hold numbers, so it is no feature. Leave it out.")
        table[name] = cells.astype(float)
        if has_limits:
            with_limits.append(str(name))
    if with_limits:
        warn(limits_note(with_limits))
    return table
