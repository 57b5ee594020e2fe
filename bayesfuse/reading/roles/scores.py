"""Which columns are scores.

On a file sorted by label, a row number or a timestamp would look like a perfect system, and a duration would turn
the training set's design into evidence. So a column of numbers is left out with a note where it is surely no score,
and asked about where that is in doubt.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import few_values, is_measurement, is_numeral, parse_numbers, sample, share
from bayesfuse.reading.options import Reading, ReadOptions
from bayesfuse.reading.roles.labels import Labels
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import first_true, listing
from bayesfuse.trials.labels import known_positive

_PATTERN_ROWS = 8  # fewer numbers fall into a pattern by chance
_JUDGED_ROWS = 100_000  # of fractions: enough to show an order
_LARGE = 10_000  # hardly any system scores above this in every trial, H2 included
COUNTS_ROWS = "numbers the rows"
_ORDERED = "follows the order of the rows"
_BESIDE_THE_SCORE = "stands beside a column that is taken as the score"


@dataclass(frozen=True)
class Column:
    """A column of one of the files. `reason` says why it is no score or, if it may be one, why that is in doubt."""

    file: int
    path: Path
    name: str
    may_be_score: bool = False
    reason: str = ""
    may_be_id: bool = False  # whole numbers, under no heading that says "score"


def survey(sheets: Sequence[Sheet], key: Sheet | None, options: ReadOptions) -> list[Column]:
    """Every column of the score files, judged by its heading and its cells."""
    asked = (*options.ids, *options.sources, *options.reserved, *options.by, *(options.label or "").split("="))
    columns = []
    for number, sheet in enumerate(sheets):
        own = [Column(number, sheet.path, name, name == sheet.score) for name in sheet.columns]
        taken = {sheet.score, *map(sheet.find, asked)}
        headed = any(vocabulary.names_the_score(name) and sample(sheet.frame[name]) for name in sheet.columns)
        own = [
            each if each.name in taken else _judge(each, sheet, key, headed or bool(sheet.score), options)
            for each in own
        ]
        # Lists are often ranked by their score, so order casts no doubt on a file's one column of fractions.
        ranked = sum(each.may_be_score for each in own) == 1
        columns += [
            replace(each, reason="") if ranked and each.reason == _ORDERED and not each.may_be_id else each
            for each in own
        ]
    return columns


def confirm_scores(
    sheet: Sheet,
    columns: Sequence[Column],
    chosen: Mapping[str, Column],
    options: ReadOptions,
    labels: Labels | None = None,
    sources: Collection[str] = (),
) -> Sheet:
    """The table with only those systems that are left once the labels are known. A doubtful one is an error."""
    judged = {
        system: _against(labels.is_h1, chosen[system], sheet.frame[name].to_numpy()) if labels else chosen[system]
        for system, name in sheet.systems.items()
        if name not in sources
    }
    kept = {system: column for system, column in judged.items() if column.may_be_score}
    sheet = replace(sheet, systems={system: sheet.systems[system] for system in kept}).noting(
        *(
            f"{column.path}: column {column.name!r} is not used as a score, since it {column.reason}."
            for column in (*columns, *judged.values())
            if column.reason and not column.may_be_score and column.name not in (labels and labels.column, *sources)
        )
    )
    if not kept:
        raise no_scores(sheet, ())
    if doubtful := [column for column in kept.values() if column.reason]:
        doubts = (f"Column {each.name!r} of {each.path} may be no score, since it {each.reason}." for each in doubtful)
        raise options.question(" ".join(doubts), _readings(list(kept.values()), options))
    if whole := [system for system, column in kept.items() if column.may_be_id]:
        advice = f"If they are no scores, name the scores with {option('scores')}."
        sheet = sheet.noting(f"Whole numbers are taken as scores in {listing(whole)}. {advice}")
    return sheet


def no_scores(sheet: Sheet, columns: Sequence[Column]) -> InputError:
    reasons = [f"Column {column.name!r} {column.reason}." for column in columns if column.reason]
    found = f"{sheet.path} has no column of scores among {listing(sheet.columns)}."
    advice = f"Name them with {option('scores')}, or the file's layout with {option('layout')}."
    return InputError(" ".join([found, advice, *reasons, *sheet.notes]))


def _readings(columns: Sequence[Column], options: ReadOptions) -> Iterator[Reading]:
    def names(some: Sequence[Column]) -> list[str]:
        return list(dict.fromkeys(column.name for column in some))

    sure = [column for column in columns if not column.reason]
    doubtful = names([column for column in columns if column.reason])
    headed = [column for column in sure if vocabulary.names_score(column.name)]
    if headed != sure and {column.file for column in headed} == {column.file for column in columns}:
        yield f"take only {listing(names(headed))}", {"scores": names(headed)}
    if {column.file for column in sure} == {column.file for column in columns}:
        yield f"leave out {listing(doubtful)}", {"scores": names(sure)}
        measures = [name for name in doubtful if vocabulary.names_measure(name)] or doubtful
        given = {"scores": names(sure), "quality": [*options.quality, *measures]}
        yield f"what a score is worth depends on {listing(measures)}", given
    yield f"take {listing(doubtful)} as scores", {"scores": names(columns)}


def _judge(column: Column, sheet: Sheet, key: Sheet | None, beside_the_score: bool, options: ReadOptions) -> Column:
    name = column.name
    cells = sample(sheet.frame[column.name], options.missing_words)
    if not cells:
        return replace(column, reason="is empty")
    numerals = share(map(is_numeral, cells))
    fractions = share(map(is_measurement, cells))
    headed, measure = vocabulary.names_score(name), vocabulary.names_measure(name)
    described = vocabulary.names_id(name) or vocabulary.names_condition(name)
    if not numerals and (not fractions or measure or described or (beside_the_score and not headed)):
        return column
    # A column of scores may hold any amount of text, which is then an error and no cause to drop it.
    if not fractions and not headed and numerals < 0.2:
        return column
    roles = {
        f"is taken for an id in the layout {sheet.layout!r}": sheet.score or name in sheet.ids,
        "is in the key too": key and key.find(name),
        "is headed like a label": vocabulary.names_label(name) and few_values(sheet.frame[name]),
    }
    if not fractions and not headed and (role := first_true(roles)):
        return replace(column, reason=role)
    values = parse_numbers(
        sheet.frame[name].iloc[: _JUDGED_ROWS if fractions else None], sheet.decimal, options.missing_words
    )[0]
    values = values[np.isfinite(values)]
    if not headed:
        if vocabulary.names_row_number(name) and not (fractions and vocabulary.plain(name) in ("n", "no", "line")):
            return replace(column, reason="is an index or a count")
        if described and fractions < 0.5:
            return replace(column, reason="is named like an id or a condition")
        if not fractions and (reason := _numbering(cells, values)):
            return replace(column, reason=reason)
    column = replace(column, may_be_score=True, may_be_id=not headed and bool((values == np.rint(values)).all()))
    doubts = {
        "is headed like a time, a duration or a quality": measure,
        "is headed like an id or a condition": described,
        _ORDERED: not headed and is_ordered(values),
        _BESIDE_THE_SCORE: not headed and beside_the_score,
        "holds only large numbers, as ids and clocks do": not headed and len(values) and values.min() > _LARGE,
    }
    return replace(column, reason=first_true(doubts))


def _numbering(cells: Sequence[str], values: Floats) -> str | None:
    """Why these whole numbers are no scores, if that is plain."""
    if any(cell[0] == "0" and cell[1:2].isdigit() for cell in cells):
        return "has leading zeros, like an id"
    distinct = pd.unique(values)
    if len(distinct) == 2 and known_positive(distinct):
        return f"holds two values only, like a label; {option('scores')} can name it as a yes/no system"
    counts_up = len(distinct) >= max(4, len(values) / 4) and np.mean(np.abs(np.diff(values)) == 1) > 0.8
    shuffled = len(distinct) == len(values) >= _PATTERN_ROWS and np.ptp(values) + 1 == len(values)
    return COUNTS_ROWS if counts_up or shuffled else None


def is_ordered(values: Floats) -> bool:
    """Whether nine steps in ten go one way, as in a clock that is set back now and then."""
    steps = np.diff(values)
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return len(values) >= _PATTERN_ROWS and rises + falls >= 2 and min(rises, falls) <= (rises + falls) // 10


def _against(is_h1: Bools, column: Column, values: Floats) -> Column:
    """The column as the labels show it."""
    if not column.may_be_id and len(pd.unique(values[:1000])) > 3:
        return column
    present = ~np.isnan(values)
    values = values[present]
    is_h1 = is_h1[present]
    h1, h2 = pd.unique(values[is_h1]), pd.unique(values[~is_h1])
    parted = len(h1) == len(h2) == 1 and h1[0] != h2[0]
    if parted and (known_positive([*h1, *h2]) or (len(values) > 2 and not vocabulary.names_score(column.name))):
        return replace(column, may_be_score=False, reason="repeats the label")
    if not column.may_be_id or not (len(h1) and len(h2)):
        return column
    if column.reason == _BESIDE_THE_SCORE:
        # As a system it would add next to nothing: an H1 trial outranks an H2 trial 45% to 55% of the time.
        ranks = pd.Series(values).rank(pct=True).to_numpy()
        if abs(ranks[is_h1].mean() - ranks[~is_h1].mean()) < 0.05:
            return replace(column, may_be_score=False, reason=f"{column.reason}, and is alike in both classes")
    # Ids are handed out one after another and used about equally, where scores heap up and thin out in their tails.
    distinct = np.union1d(h1, h2)
    uses = [pd.Series(values[rows]).value_counts() for rows in (is_h1, ~is_h1)]
    in_turn = (
        len(values) >= _PATTERN_ROWS
        and 2 < len(distinct) == len(h1) + len(h2)
        and np.mean(np.diff(distinct) == 1) > 0.8
    )
    if in_turn and all(len(counts) > 1 and counts.max() <= 1.5 * counts.mean() + 1 for counts in uses):
        return replace(column, reason="holds consecutive whole numbers, none of them in both classes")
    return column
