"""The matrix of scores: how it is made from a user's arrays and tables, and put on a common scale."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError
from bayesfuse.trials.record import Cases, RowNamer, rows_from_zero

_FOLD = 64
_HUGE = 1e300  # leaves room for a few sums


def as_table(scores: ArrayLike) -> ArrayLike:
    """A DataFrame for any other input that names its columns, so that they too are matched by name."""
    if hasattr(scores, "tocsr"):
        raise InputError("Sparse scores are not supported: pass a dense array.")
    if isinstance(scores, dict):
        return pd.DataFrame({name: np.atleast_1d(value) for name, value in scores.items()})
    if isinstance(scores, np.ndarray) and scores.dtype.names:
        return pd.DataFrame(scores)
    if hasattr(type(scores), "schema"):  # Polars and Arrow
        return pd.DataFrame.from_arrow(scores)  # type: ignore[attr-defined, no-any-return]
    return scores


def column_names(scores: ArrayLike) -> tuple[str, ...] | None:
    """The system names that the input carries, if any."""
    scores = as_table(scores)
    if isinstance(scores, pd.DataFrame):
        return tuple(str(name) for name in scores.columns)
    if isinstance(scores, pd.Series) and isinstance(scores.name, str):
        return (scores.name,)
    return None


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"score{number}" for number in range(1, count + 1))


def training_matrix(scores: ArrayLike) -> Floats:
    """An (n, d) copy of the scores. A flat input is one system."""
    matrix = as_floats(as_table(scores), "Scores", copy=True)
    if matrix.ndim not in (1, 2):
        raise InputError(f"Scores must have shape (trials,) or (trials, systems), not {matrix.shape}.")
    if matrix.ndim == 2 and matrix.shape[1] == 0:
        raise InputError(f"Found scores with 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def case_matrix(cases: ArrayLike, systems: Sequence[str], *, by_name: bool) -> Floats:
    """The cases as (m, d), in the order of `systems`. It may share memory with the input.

    A flat input is m cases for a model of one system, and one case for a model of several.
    """
    cases = as_table(cases)
    if isinstance(cases, pd.Series) and by_name:
        if (len(systems) > 1 and not isinstance(cases.index, pd.RangeIndex)) or systems[0] in cases.index:
            cases = cases.to_frame().T
        elif isinstance(cases.name, str):
            cases = cases.to_frame()
    names = column_names(cases)
    # pandas numbers the columns of a table that was given no names.
    unnamed = isinstance(cases, pd.DataFrame) and cases.columns.equals(pd.RangeIndex(cases.shape[1]))
    if isinstance(cases, pd.DataFrame) and names and ((by_name and not unnamed) or set(systems) <= set(names)):
        for system in systems:
            if names.count(system) != 1:
                raise InputError(f"The cases need one column named {system!r}; theirs are {list(names)}.")
        cases = cases.iloc[:, [names.index(system) for system in systems]]
    matrix = as_floats(cases, "Scores", copy=None)
    if matrix.ndim < 2:
        matrix = matrix.reshape(-1, 1) if len(systems) == 1 else matrix.reshape(1, -1)
    if matrix.ndim != 2 or matrix.shape[1] != len(systems):
        raise InputError(
            f"X has {matrix.shape[-1]} features, but Fusion is expecting {len(systems)} features as input: "
            f"one score each for {', '.join(systems)}. Reshape your data to (cases, systems)."
        )
    return matrix


def as_cases(given: ArrayLike, systems: Sequence[str], context: Sequence[str], by_name: bool) -> Cases:
    """The scores of `systems`, and the columns named in `context`, which need a table, a dict or a row."""
    if not context:
        return Cases(case_matrix(given, systems, by_name=by_name))
    table = as_table(given.to_frame().T if isinstance(given, pd.Series) else given)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The cases must be a table or a dict, with {', '.join(map(repr, context))} beside the scores."
        )
    return Cases(case_matrix(table, systems, by_name=True), table)


def refuse_misaligned(*inputs: object) -> None:
    """Rows are paired by position, so pandas inputs that hold the same rows in another order are a mistake."""
    indexes = [table.index for table in inputs if isinstance(table, pd.DataFrame | pd.Series)]
    for index in indexes[1:]:
        if len(index) == len(indexes[0]) and not index.equals(indexes[0]) and index.isin(indexes[0]).all():
            raise InputError(
                "The scores and their labels or sources have the same index in different orders. "
                "Align them with .loc, or pass arrays to pair them by position."
            )


def blank_codes(scores: Floats, codes: Sequence[float]) -> Floats:
    """The scores with NaN in place of each of these failure codes, also as single precision rounds them."""
    if not codes:
        return scores
    rounded = [float(np.float32(code)) for code in codes if 1e-37 < abs(code) < 3.4028236e38]
    return np.where(np.isin(scores, [*codes, *rounded]), np.nan, scores)


def refuse_infinite(scores: Floats, systems: Sequence[str], where: RowNamer = rows_from_zero) -> None:
    infinite = np.isinf(scores)
    if infinite.any():
        column = int(infinite.any(axis=0).argmax())
        raise InputError(
            f"System {systems[column]!r} has an infinite score ({where(np.flatnonzero(infinite[:, column]))}); "
            f"{infinite.sum()} in all. Only the curved shape can place one. A missing score is NaN."
        )


def column_range(scores: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, or NaN if it has none."""
    # numpy is quick along a long axis only, so the rows are first folded into long ones.
    whole = len(scores) // _FOLD * _FOLD if scores.flags.c_contiguous else 0
    folded = scores[:whole].reshape(whole // _FOLD, _FOLD * scores.shape[1])
    low, high = (
        end.reduce(np.vstack([end.reduce(folded, initial=np.nan).reshape(_FOLD, scores.shape[1]), rest]))
        for end, rest in ((end, end.reduce(scores[whole:], initial=np.nan)) for end in (np.fmin, np.fmax))
    )
    return low, high


def finite_ends(scores: Floats) -> Floats:
    """The scores with each infinity moved to one range beyond its system's finite scores, which keeps their order."""
    if not (infinite := np.isinf(scores)).any():
        return scores
    low, high = np.nan_to_num(column_range(np.where(infinite, np.nan, scores).clip(-_HUGE, _HUGE)))
    margin = np.where(high > low, high - low, 1 + np.abs(high))
    return scores.clip(low - margin, high + margin)


def as_floats(scores: object, what: str, *, copy: bool | None) -> Floats:
    """With NaN for each gap. An error calls them `what`."""
    try:
        if isinstance(scores, np.ma.MaskedArray):
            scores = np.ma.filled(scores.astype(float), np.nan)
        values = np.asarray(scores)
        if values.dtype.kind == "c":
            raise InputError("Complex data not supported.")
        if values.dtype.kind in "mM":
            raise InputError("dates and times are not scores.")
        if values.dtype == object:
            values = np.where(pd.isna(values), np.nan, values)
        return np.array(values, dtype=np.float64, copy=copy)
    except ValueError as error:
        raise InputError(f"{what} must be numbers, the same count in every row: {error}") from None


def class_shares(is_h1: Bools) -> Floats:
    """Each trial's weight when each class counts half."""
    n1 = np.count_nonzero(is_h1)
    return np.where(is_h1, 0.5 / n1, 0.5 / (len(is_h1) - n1))


def varying(scores: Floats) -> Bools:
    """Which systems vary. A spread of a few rounding errors is no spread."""
    low, high = column_range(scores)
    return high - low > 4 * np.spacing(np.maximum(np.abs(low), np.abs(high)))


def standardise(scores: Floats, is_h1: Bools) -> tuple[Floats, Floats]:
    """The centre and the scale of each of the (n, d) systems, which must vary."""
    share = class_shares(is_h1)
    centre, scale = np.empty((2, scores.shape[1]))
    for k in range(len(centre)):
        # Shifting and shrinking first keeps a far origin or extreme units from costing digits.
        spread = scores[:, k] - scores[0, k]
        unit = max(spread.max(), -spread.min())
        spread /= unit
        mean = np.einsum("i,i", share, spread)
        spread -= mean
        centre[k] = scores[0, k] + unit * mean
        scale[k] = unit * np.sqrt(np.einsum("i,i,i", share, spread, spread))
    return centre, scale


def design_rows(scores: Floats, centre: Floats, scale: Floats) -> Floats:
    """(m, d + 1): a column of ones, then the standardised scores. Its transpose is contiguous."""
    columns = np.empty((len(centre) + 1, len(scores)))
    columns[0] = 1.0
    np.subtract(scores.T, centre[:, None], out=columns[1:])
    columns[1:] /= scale[:, None]
    return columns.T
