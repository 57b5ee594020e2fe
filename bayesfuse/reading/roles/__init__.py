"""What each column is for. Every role is decided here, by one rule.

A role is taken unasked only where a file has one reasonable reading. Otherwise the reader stops, and gives the
options for each reading.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from bayesfuse.reading.join import join, mark_listed
from bayesfuse.reading.matrices import each_pair_once, without_diagonal
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.roles.ids import count_once, with_ids, with_numeric_ids
from bayesfuse.reading.roles.labels import LISTED, Labels, choose_labels
from bayesfuse.reading.roles.scores import Column, confirm_scores, survey
from bayesfuse.reading.roles.sources import Pair, agreeing_pair, find_sources
from bayesfuse.reading.roles.systems import match_systems, name_systems
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import listing


@dataclass(frozen=True)
class Files:
    """Score files with their `systems` and `ids`, before they are joined."""

    sheets: list[Sheet]
    key: Sheet | None
    columns: list[Column]  # all that were considered for scores
    chosen: dict[str, Column]  # by system


def file_roles(
    sheets: Sequence[Sheet], key: Sheet | None, systems: Sequence[str] | None, options: ReadOptions
) -> Files:
    """Find each file's scores, for a model's `systems` if given, and the ids that join it to the others."""
    columns = survey(sheets, key, options)
    if (wider := with_numeric_ids(sheets, key, columns, options)) is not options:
        options = wider
        columns = survey(sheets, key, wider)
    notes: list[str] = []
    if systems is None:
        chosen = name_systems(sheets, columns, options)
    else:
        chosen, notes = match_systems(sheets, columns, systems, options)
    files = [
        replace(sheet, systems={name: column.name for name, column in chosen.items() if column.file == number})
        for number, sheet in enumerate([sheets[0].noting(*notes), *sheets[1:], *filter(None, [key])])
    ]
    files = with_ids(files, options)
    return Files(files[: len(sheets)], key and files[-1], columns, chosen)


def case_roles(files: Files, options: ReadOptions, *, named: bool) -> Sheet:
    """The files as one table of cases. Unless the systems were `named`, a doubtful one stops the reading."""
    sheet = join(files.sheets, files.key, options, keep_repeats=True)
    return sheet if named else confirm_scores(sheet, files.columns, files.chosen, options)


def trial_roles(files: Files, options: ReadOptions, *, named: bool) -> tuple[Sheet, Labels, pd.DataFrame | None]:
    """The files as one table of trials, with its labels and its sources."""
    key = files.key
    if listed := key and options.label == LISTED and not key.find(LISTED):
        sheet = mark_listed(join(files.sheets, None, options), key, LISTED)
    else:
        sheet = join(files.sheets, key, options)
    if all(each.layout in ("matrix", "bosaris") for each in files.sheets) and len(sheet.ids) > 1:
        sheet = replace(sheet, reflexive=all(each.reflexive for each in files.sheets))
        if symmetric := all(each.symmetric for each in files.sheets):
            sheet = each_pair_once(sheet, LISTED if listed else None)
        # Where only a part of a name gives the source, the whole name gives an item.
        if options.up_to or (symmetric and "=" not in (options.label or "")):
            sheet = without_diagonal(sheet)
    sheet, labels = choose_labels(sheet, key, options)
    # Whole numbers that are equal just in the H1 trials are ids, whatever their headings.
    scores = [column for name, column in sheet.systems.items() if named or not files.chosen[name].may_be_id]
    pair = agreeing_pair(sheet, labels.is_h1, [labels.column, *scores], options)
    if not pair and options.positive is None and not options.negative:
        _refuse_swapped(sheet, labels, agreeing_pair(sheet, ~labels.is_h1, [labels.column, *scores], options), options)
    if not named:
        sheet = confirm_scores(sheet, files.columns, files.chosen, options, labels, pair.columns if pair else ())
    if key is None and len(files.sheets) == 1:  # A join has done so already.
        sheet, labels = count_once(sheet, labels, options)
    sources, notes = find_sources(sheet, labels.is_h1, pair, options)
    return sheet.noting(labels.summary(), *notes), labels, sources


def _refuse_swapped(sheet: Sheet, labels: Labels, pair: Pair | None, options: ReadOptions) -> None:
    """Ids that are equal just in the H2 trials suggest that the labels mean the opposite."""
    if pair and pair.like_ids:
        doubt = f"{sheet.path}: {listing(pair.columns)} are equal where {labels.column!r} is {labels.names[1]!r}."
        readings = [(f"{name!r} is H1", {"label": labels.column, "positive": name}) for name in labels.names[::-1]]
        raise options.question(doubt, readings)
