"""Which of a file's unused columns may be circumstances of a trial, and so are worth a test of calibration.

A pooled model can be calibrated overall and misleading under each circumstance. But within a column that follows from
the label, even true ratios look miscalibrated, so such columns are left out. The test itself allows for one that
follows from the score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.reading.cells import as_text, is_numeral
from bayesfuse.text import all_true
from bayesfuse.trials.labels import known_positive
from bayesfuse.trials.record import Trials
from bayesfuse.validation.conditions import Condition, categories_of, groups_of

MOST_CATEGORIES = 30
_FIRST_ROWS = 500
# Two limits on the total variation distance between a column's shares in the two classes.
_LIKE_THE_LABEL = 0.8  # Beyond this, it is nearly the label.
_LIKE_A_SYSTEM = 0.3  # Beyond this, a column of numbers or of yes and no is taken for another system's output.


@dataclass(frozen=True, eq=False)
class OtherColumns:
    """The `groups` in which calibration is tested, and the reason for each column that is `left_out` instead."""

    groups: Sequence[Condition]
    left_out: Mapping[str, str]

    @property
    def tested(self) -> list[str]:
        return list(dict.fromkeys(group.column for group in self.groups))

    def lines(self) -> list[str]:
        tested = all_true({f"Calibration was also tested by {', '.join(self.tested)}.": self.groups})
        return tested + [f"Calibration was not tested by {name}, since {why}." for name, why in self.left_out.items()]


def sift_columns(
    columns: pd.DataFrame | None, trials: Trials, judged: Sequence[str], not_by: Sequence[str]
) -> OtherColumns:
    """`columns` has a row for each trial. Those `judged` already, or with one category or many, are passed over."""
    columns = pd.DataFrame(index=range(len(trials.is_h1))) if columns is None else columns
    columns = columns.set_axis(columns.columns.astype("str"), axis=1)
    if len(columns) != len(trials.is_h1):
        raise InputError(f"Unequal lengths: {len(trials.is_h1)} validated trials but {len(columns)} rows of others.")
    columns = columns.loc[:, ~columns.columns.str.casefold().isin([name.strip().casefold() for name in judged])]
    excluded = {name.strip().casefold() for name in not_by}
    if unknown := excluded - {name.casefold() for name in columns.columns}:
        known = ", ".join(map(repr, columns.columns)) or "none"
        raise InputError(f"{option('not_by')} names {min(unknown)!r}, but the unused columns are: {known}.")
    groups = []
    left_out = {}
    for heading, cells in columns.items():
        if (name := str(heading)).casefold() in excluded:
            left_out[name] = "the user left it out, as unknown for a case"
        elif as_text(cells.head(_FIRST_ROWS)).nunique() <= MOST_CATEGORIES:
            codes, values = categories_of(as_text(cells))
            if not 1 < len(values) <= MOST_CATEGORIES or _gives_kinds(codes, trials):
                continue
            if reason := _no_circumstance(codes, values, trials):
                left_out[name] = reason
            else:
                groups += groups_of(name, codes, values, trials.is_h1, "other")
    return OtherColumns(groups, left_out)


def _gives_kinds(codes: Ints, trials: Trials) -> bool:
    is_h2 = ~trials.is_h1
    return trials.kinds is not None and _same_grouping(codes[is_h2], trials.kinds.codes[is_h2].astype(np.int64))


def _no_circumstance(codes: Ints, values: Sequence[str], trials: Trials) -> str | None:
    if trials.sources is not None and any(_same_grouping(codes, side) for side in trials.sources.T):
        return "it names the sources"
    may_be_system = known_positive(values) or all(map(is_numeral, values))
    if _follows_label(codes, trials.is_h1, _LIKE_A_SYSTEM if may_be_system else _LIKE_THE_LABEL):
        return "it follows from the label"
    # Whether a decision was right becomes that decision, once it is flipped in one class.
    if len(values) == 2 and any(_is_a_decision(codes ^ trials.is_h1, scores) for scores in trials.scores.T):
        return "it follows from the label and the score"
    return None


def _same_grouping(first: Ints, second: Ints) -> bool:
    return np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])


def _follows_label(codes: Ints, is_h1: Bools, limit: float) -> bool:
    """A column that is constant in one class is so too: it names kinds of the other, such as attacks."""
    h1, h2 = (np.bincount(codes, of_class) / of_class.sum() for of_class in (is_h1, ~is_h1))
    return bool(min(np.count_nonzero(h1), np.count_nonzero(h2)) == 1 or np.abs(h1 - h2).sum() / 2 > limit)


def _is_a_decision(codes: Ints, scores: Floats) -> bool:
    """Whether a threshold on the scores parts the two codes."""
    first, second = (scores[(codes == code) & ~np.isnan(scores)] for code in (0, 1))
    return bool(first.size and second.size and (first.max() <= second.min() or second.max() <= first.min()))
