"""Rows that name the same trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import distinct_codes, few_values
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import counted, listing
from bayesfuse.trials.labels import canonical


def repeats(sheet: Sheet, ids: Sequence[str], labels: Sequence[Bools | Ints]) -> tuple[Ints, Bools]:
    """The first row with each row's ids, and whether the two differ in a score or in `labels`."""
    # pandas' groupby would do this, but slower.
    trials = np.zeros(len(sheet.frame), dtype=np.int64)
    count = 1
    for column in ids:
        codes, distinct = distinct_codes(sheet.frame[column])
        if count * len(distinct) >= 2**63:
            count = len(trials)
            trials = pd.factorize(trials)[0]
        trials = trials * len(distinct) + codes[:, 0]
        count = count * len(distinct)
    differs = np.zeros(len(trials), dtype=bool)
    if np.diff(np.sort(trials)).all():
        return np.arange(len(trials)), differs
    _, firsts, places = np.unique(trials, return_index=True, return_inverse=True)
    first = firsts[places]
    for values in (*(sheet.frame[column].to_numpy() for column in sheet.systems.values()), *labels):
        differs |= (values != values[first]) & ~(np.isnan(values) & np.isnan(values[first]))
    return first, differs


def conflict(sheet: Sheet, first: Ints, differs: Bools) -> str:
    row = int(np.argmax(differs))
    return (
        f"{sheet.path} has conflicting duplicates of {counted(len(np.unique(first[differs])), 'trial')}, such as "
        f"{sheet.trial(row)!r} ({sheet.where([int(first[row]), row])}). Remove them or, if {listing(sheet.ids)} "
        f"do not identify a trial, name the columns that do with {option('ids')}."
    )


def without_repeats(sheet: Sheet) -> Sheet:
    """The file without repeats of a trial. Repeats that disagree are an error."""
    if not sheet.ids:
        raise InputError(
            f"{sheet.path} has no trial ids, and files are never joined on position. Name its id columns "
            f"with {option('ids')} (it has {listing(sheet.columns)}), or put the scores in one table."
        )
    if (blank := np.all([(sheet.text(column) == "").to_numpy() for column in sheet.ids], axis=0)).any():
        raise InputError(f"{sheet.where(np.flatnonzero(blank))} has no id in {listing(sheet.ids)}.")
    others = [name for name in sheet.columns if name not in (*sheet.ids, *sheet.systems.values())]
    maybe_labels = [name for name in others if few_values(sheet.frame[name]) and not vocabulary.names_condition(name)]
    first, differs = repeats(sheet, sheet.ids, [label_codes(sheet.text(name))[0] for name in maybe_labels])
    if differs.any():
        raise InputError(conflict(sheet, first, differs))
    return counted_once(sheet, first != np.arange(len(first)))


def counted_once(sheet: Sheet, again: Bools) -> Sheet:
    if not again.any():
        return sheet
    return sheet.take(~again).noting(f"{sheet.path}: {counted(again.sum(), 'repeated row')} counted once.")


def label_codes(cells: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's place in the sorted labels, whatever its spelling, and those labels."""
    codes, distinct = distinct_codes(cells)
    labels, places = np.unique(list(map(canonical, distinct.to_pylist())), return_inverse=True)
    return places[codes[:, 0]], labels.tolist()
