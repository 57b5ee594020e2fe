"""Cells that hold no measurement: gaps, values below a limit of detection, and failure codes."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, by_interface, option
from bayesfuse.measurements.items import Measurements
from bayesfuse.text import counted, listing, only_if
from bayesfuse.trials.outliers import MOST_CODES, as_typed, failure_code

BELOW_NUMBER = r"^\s*[<≤]=?\s*([-−.,]*\d.*)$"  # <0.05
BELOW_WORD = r"^\s*[<≤]\s*[A-Za-z.]{2,6}\s*$"  # <LOD
_FEW_GAPS = 0.1  # a share of the rows
NAMES_IN_ADVICE = 20  # More would not fit on a screen.
_WIDE_GAP = 0.45  # of a feature's range. It is under a half, since there may be a code at each end.


def without_signs(cells: pd.Series) -> tuple[pd.Series, bool]:
    """Text in which "<0.05" is 0.05 and "<LOD" is −∞; and whether it had any of the first kind."""
    limits = cells.str.replace(BELOW_NUMBER, r"\1", regex=True)
    return limits.str.replace(BELOW_WORD, "-inf", regex=True), not limits.equals(cells)


def limits_note(features: list[str]) -> str:
    return f"In {listing(features, 5)}, a value such as <0.05 is read as that limit."


def with_least(given: Measurements, training: Floats | None) -> tuple[Measurements, list[str]]:
    """With the least of these training values in place of each that is below an unstated limit, and a note."""
    if not (is_below := np.isneginf(given.values)).any():
        return given, []
    names = listing(compress(given.features, is_below.any(axis=0)), 5)
    if training is None:
        raise InputError(
            f"A value of {names} is below the limit of detection, and this model was saved without the training "
            "measurements that would stand for it. Write the limit itself, such as <0.05."
        )
    least = np.nan_to_num(training.min(axis=0, where=np.isfinite(training), initial=np.inf), posinf=0)
    note = (
        f"A value below the limit of detection is read as its feature's least training value, in "
        f"{counted(is_below.sum(), 'cell')} of {names}."
    )
    return replace(given, values=np.where(is_below, least, given.values)), [note]


def without_gaps(given: Measurements) -> tuple[Measurements, list[str]]:
    """The rows that have every feature, and a note. To leave out many might change the population, so that is asked."""
    gaps = np.isnan(given.values)
    if not (incomplete := gaps.any(axis=1)).any():
        return given, []
    order = np.argsort(gaps.sum(axis=0), stable=True)
    names = [given.features[column] for column in order[::-1] if gaps[:, column].any()]
    found = f"{incomplete.sum():,} of the {len(gaps):,} rows ({given.where(given.rows[incomplete])})"
    if incomplete.mean() <= _FEW_GAPS:
        return given.take(~incomplete), [f"For lack of a value of {listing(names, 5)}, {found} are left out."]
    worst = names[: np.count_nonzero(np.logical_or.accumulate(gaps[:, order], axis=1).mean(axis=0) > _FEW_GAPS)]
    flag = by_interface(python="", command=f": {option('not_features', worst)}")
    raise InputError(
        f"There are gaps in {found}, which are too many to leave out unasked. Fill them in, or delete those rows"
        + only_if(len(worst) <= min(NAMES_IN_ADVICE, len(order) - 1), f", or leave out {listing(worst)}{flag}")
    )


def refuse_failure_codes(given: Measurements) -> None:
    """Refuse a value that lies far outside its feature's others, by the rule for a system's scores."""
    for sign in (-1, 1):
        ordered = np.sort(sign * given.values, axis=0)
        upper = ordered[(len(ordered) - 1) // 2 :]
        # A code lies about as far from the other values as those spread. The next level of a coarse feature is nearer.
        has_gap = np.diff(upper, axis=0).max(axis=0, initial=0) > _WIDE_GAP * np.ptp(ordered, axis=0)
        # A table has few codes. If many features end in a gap, each at a value of its own, their tails are just long.
        if len(np.unique(upper[-1, has_gap])) > MOST_CODES:
            continue
        for column in np.flatnonzero(has_gap).tolist():
            # A rare source may well repeat its own value.
            distinct = np.unique(np.column_stack([sign * given.values[:, column], given.sources]), axis=0)[:, 0]
            if (code := failure_code(distinct, np.ones(len(distinct), dtype=bool), lone=True)) is not None:
                raise _code_error(given, column, sign * code)


def _code_error(given: Measurements, column: int, code: float) -> InputError:
    values = given.values[:, column]
    others = values[values != code]
    shown = as_typed(code)
    return InputError(
        f"The feature {given.features[column]!r} is {shown} in {given.where(given.rows[values == code])}, far outside "
        f"its other values ({others.min():.6g} to {others.max():.6g}). It looks like a failure code. Declare it with "
        f"{option('missing', shown)}, or keep it as a measurement with {option('keep_outliers', True)}."
    )
