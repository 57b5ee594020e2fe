"""Which columns are scores and which are ids.

On a file sorted by label, a row number or a subject id would look like a perfect system. So a column of whole
numbers is left out with a note where it is surely no score, refused where that is in doubt, and otherwise
fitted with a note.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError
from bayesfuse.files import vocabulary
from bayesfuse.files.cells import is_fraction, is_measurement, is_numeral, parse_numbers, sample, share
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.sheet import Sheet, listing
from bayesfuse.trials.labels import known_positive

_PATTERN_ROWS = 8  # fewer whole numbers fall into a pattern by chance


def survey(sheet: Sheet, options: ReadOptions, key_columns: Collection[str] = ()) -> tuple[list[str], list[str]]:
    """The columns that may be scores, and for the other columns of numbers a note on why they are not."""
    if sheet.score:
        return [sheet.score], []
    named = {sheet.find(name) for name in (*options.ids, *options.sources, *options.reserved)}
    keyed = {sheet.find(name) for name in key_columns}
    scores, notes = [], []
    for column in sheet.columns:
        if column in named or column == sheet.label or column in sheet.ids:
            continue
        cells = sample(sheet.frame[column], options.missing_words)
        # A column of scores may hold any amount of text, which is then an error and no cause to drop it.
        numerals = share(map(is_numeral, cells))
        like_scores = any(map(is_measurement, cells)) or (numerals and vocabulary.names_score(column))
        if cells and not like_scores and (numerals < 0.2 or column in keyed):
            continue
        if reason := _not_a_score(sheet, column, cells, options):
            notes.append(f"{sheet.path}: column {column!r} is not used as a score, since it {reason}.")
        else:
            scores.append(column)
    return scores, notes


def without_label_copies(sheet: Sheet, is_h1: Bools, headings: Mapping[str, str]) -> Sheet:
    """Judge the systems against the labels. `headings` has each one's column as its own file calls it."""
    systems, notes = dict(sheet.systems), []
    columns = {name: sheet.frame[systems[name]].to_numpy() for name in headings}
    unsure = [name for name in headings if not vocabulary.names_score(headings[name])]
    whole = [name for name in unsure if _is_whole(columns[name][:1000]) and _is_whole(columns[name])]
    for name, values in columns.items():
        twin = name in whole and any(_are_id_pair(values, columns[other], is_h1) for other in whole)
        if _repeats_label(values, is_h1, headings[name]) or twin:
            reason = "is one of a pair of ids" if twin else "repeats the label"
            notes.append(f"Column {name!r} is not used as a score, since it {reason}.")
            del systems[name]
    doubtful = [name for name in whole if name in systems]
    for name in doubtful:
        if pattern := _like_an_id(columns[name], is_h1):
            raise InputError(
                f"Column {name!r} of {sheet.path} may be an id and not a score: it holds {pattern}. "
                f"Name the score columns with --scores; the candidates are {listing(systems)}."
            )
    if doubtful:
        notes.append(
            f"Whole numbers are taken as scores in {listing(doubtful)}. If they are ids, name the scores with --scores."
        )
    return replace(sheet, systems=systems).noting(*notes)


def find_ids(sheet: Sheet, options: ReadOptions, shared: Collection[str] = ()) -> tuple[str, ...]:
    """The columns that name a trial. `shared` are the names that the other files have too."""
    if options.ids and (sheet.layout == "table" or all(map(sheet.find, options.ids))):
        return tuple(sheet.require(name, "--ids") for name in options.ids)
    if sheet.layout != "table":
        return sheet.ids
    # A row number is a position, and files are never joined on position.
    others = [
        column
        for column in sheet.columns
        if column not in (sheet.label, *sheet.systems.values())
        and not vocabulary.names_row_number(column)
        and vocabulary.plain(column) not in vocabulary.LABEL_NAMES
        and not any(map(is_fraction, sample(sheet.frame[column], size=20)))
    ]
    worded = [column for column in others if not all(map(is_numeral, sample(sheet.frame[column], size=20)))]
    named = [column for column in others if vocabulary.names_id(column)]
    common = [column for column in others if column.casefold() in shared and column in (*worded, *named)]
    return tuple(sorted(common or named or worded, key=vocabulary.side))


def _not_a_score(sheet: Sheet, column: str, cells: list[str], options: ReadOptions) -> str | None:
    if not cells:
        return "is empty"
    if vocabulary.names_score(column):
        return None
    if vocabulary.names_row_number(column):
        return "is an index"
    if share(map(is_measurement, cells)) < 0.5 and (vocabulary.names_id(column) or vocabulary.names_condition(column)):
        return "is named like an id or a condition"
    if any(map(is_measurement, cells)):
        return None
    if any(cell[0] == "0" and cell[1:2].isdigit() for cell in cells):
        return "has leading zeros, like an id"
    values = parse_numbers(sheet.frame[column], sheet.decimal, options.missing_words)[0]
    values = values[np.isfinite(values)]
    distinct = pd.unique(values)
    if len(distinct) == 2 and known_positive(distinct):
        return "holds two values only, like a label"
    counts_up = len(distinct) >= max(4, len(values) / 4) and np.mean(np.abs(np.diff(values)) == 1) > 0.8
    shuffled = len(distinct) == len(values) >= _PATTERN_ROWS and np.ptp(values) + 1 == len(values)
    return "numbers the rows" if counts_up or shuffled else None


def _is_whole(values: Floats) -> bool:
    return bool(np.all((values == np.rint(values)) | np.isnan(values)))


def _are_id_pair(first: Floats, second: Floats, is_h1: Bools) -> bool:
    return all(np.array_equal(first[:rows] == second[:rows], is_h1[:rows]) for rows in (1000, None))


def _repeats_label(values: Floats, is_h1: Bools, name: str) -> bool:
    if len(pd.unique(values[:1000])) > 3:
        return False
    h1, h2 = (values[side & ~np.isnan(values)] for side in (is_h1, ~is_h1))
    if len(pd.unique(h1)) != 1 or len(pd.unique(h2)) != 1 or h1[0] == h2[0]:
        return False
    return bool(known_positive([h1[0], h2[0]])) or (len(h1) + len(h2) > 2 and not vocabulary.names_score(name))


def _like_an_id(values: Floats, is_h1: Bools) -> str | None:
    present = np.isfinite(values)
    values, is_h1 = values[present], is_h1[present]
    h1, h2 = pd.unique(values[is_h1]), pd.unique(values[~is_h1])
    distinct = np.union1d(h1, h2)
    if len(values) < _PATTERN_ROWS or len(distinct) < 3:
        return None
    steps = np.diff(values)
    if (steps >= 0).all() or (steps <= 0).all():
        return "whole numbers in the order of the rows"
    # Ids are handed out one after another, where scores thin out in their tails.
    if len(distinct) == len(h1) + len(h2) and np.mean(np.diff(distinct) == 1) > 0.8:
        return "consecutive whole numbers, none of them in both classes"
    return None
