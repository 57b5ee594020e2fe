"""Which columns name a trial, and which rows are the same trial again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse

import numpy as np
import pandas as pd

from bayesfuse.errors import option
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import few_values, is_fraction, is_numeral, sample
from bayesfuse.reading.join import trial_names
from bayesfuse.reading.options import Reading, ReadOptions
from bayesfuse.reading.repeats import conflict, counted_once, repeats
from bayesfuse.reading.roles.labels import Labels
from bayesfuse.reading.roles.scores import COUNTS_ROWS, Column
from bayesfuse.reading.sheet import Sheet
from bayesfuse.trials.labels import canonical, means_h1


def with_ids(files: Sequence[Sheet], options: ReadOptions) -> list[Sheet]:
    """The files, each with the columns that name its trials: those that all have, if there are any."""
    shared = _shared(files)
    return [replace(sheet, ids=_find_ids(sheet, shared, options)) for sheet in files]


def with_numeric_ids(
    sheets: Sequence[Sheet], key: Sheet | None, columns: Sequence[Column], options: ReadOptions
) -> ReadOptions:
    """The options with ids that include whole numbers, where only those tell trials apart and match across files."""
    files = [*sheets, *filter(None, [key])]
    first = files[0]
    shared = _shared(files)
    if options.ids or not shared:
        return options
    own = {column.name: column for column in columns if column.file == 0}
    scores = [name for name, column in own.items() if column.may_be_score]
    # A column that only counts the rows is a position, and files are never joined on position.
    usable = [
        name
        for name in _describing(first, options)
        if name.casefold() in shared and name not in options.scores and own[name].reason != COUNTS_ROWS
        if own[name].may_be_id or name not in scores
    ]
    plain = [name for name in usable if vocabulary.names_id(name) or _is_worded(first, name)]
    if usable == plain or (plain and first.frame[plain].duplicated().mean() < 0.25):
        return options
    names = [pd.Series(trial_names(sheet, [sheet.require(name, option("ids")) for name in usable])) for sheet in files]
    matching = all(max(other.isin(names[0]).mean(), names[0].isin(other).mean()) > 0.5 for other in names[1:])
    return replace(options, ids=usable) if matching and set(scores) - set(usable) else options


def count_once(sheet: Sheet, labels: Labels, options: ReadOptions) -> tuple[Sheet, Labels]:
    """One table without the repeats of its trials. Ids that repeat with other scores may only name the sources."""
    described = _describing(sheet, options)
    trial = [name for name in described if vocabulary.names_trial(name)]
    rest = [name for name in described if name in sheet.ids or vocabulary.names_id(name) or _is_worded(sheet, name)]
    context = list(filter(None, map(sheet.find, (*options.reserved, *options.by))))
    ids: Sequence[str] = ()
    for ids in filter(None, [sheet.ids] if options.ids else [trial, rest or described]):
        first, differs = repeats(sheet, [*ids, *context], [labels.is_h1])
        again = first != np.arange(len(first))
        if not differs.any():
            return counted_once(sheet, again), replace(labels, is_h1=labels.is_h1[~again])
    if not ids or (not options.ids and (options.sources or options.independent)):
        return sheet, labels
    # Scores that seldom coincide between trials do not mostly coincide within them by chance.
    scores = sheet.frame[list(sheet.systems.values())]
    repeated = differs.sum() < again.sum() / 2 and scores[~again].duplicated().mean() < 0.5 and (~again).sum() > 2
    if not (options.ids or trial or repeated):
        return sheet, labels
    sources = [name for name in rest if vocabulary.names_source(name)] or list(sheet.ids) or trial
    readings: list[Reading] = [("they are separate, independent trials", {"independent": True})]
    if len(sources) <= 2:
        readings.append(("they are separate trials of the same sources", {"sources": sources}))
    raise options.question(conflict(replace(sheet, ids=tuple(ids)), first, differs), () if options.ids else readings)


def _shared(files: Sequence[Sheet]) -> set[str]:
    if len(files) < 2 or any(sheet.layout != "table" or not sheet.header for sheet in files):
        return set()
    return set.intersection(*({name.casefold() for name in sheet.columns} for sheet in files))


def _find_ids(sheet: Sheet, shared: set[str], options: ReadOptions) -> tuple[str, ...]:
    if options.ids and (sheet.layout == "table" or all(map(sheet.find, options.ids))):
        return tuple(sheet.require(name, option("ids")) for name in options.ids)
    if sheet.layout != "table":
        return tuple(name for name in sheet.ids if name not in sheet.systems.values())
    others = _describing(sheet, options)
    worded = [name for name in others if _is_worded(sheet, name)]
    named = [name for name in others if vocabulary.names_id(name)]
    common = [name for name in others if name.casefold() in shared and name in (*worded, *named)]
    # Where a trial or its two samples are named, their sources add nothing.
    own = [name for name in named if not vocabulary.names_source(name)]
    if len(own) >= 2 or any(map(vocabulary.names_trial, own)):
        named = own
    return tuple(sorted(common or named or filterfalse(vocabulary.names_condition, worded), key=vocabulary.side))


def _describing(sheet: Sheet, options: ReadOptions) -> list[str]:
    """The columns that are no scores, labels, measurements or row numbers."""

    def like_labels(name: str) -> bool:
        values = set(map(canonical, few_values(sheet.frame[name])))
        asked = name == sheet.find(options.label or "") or values & {canonical(options.positive)} - {"none"}
        known = values and None not in map(means_h1, values) and not (vocabulary.names_id(name) and values & {"0", "1"})
        return bool(asked or known or vocabulary.names_truth(name) or (values and vocabulary.names_label(name)))

    return [
        name
        for name in sheet.columns
        if name in sheet.ids
        or not (
            name in sheet.systems.values()
            or vocabulary.names_row_number(name)
            or any(map(is_fraction, sample(sheet.frame[name], size=20)))
            or like_labels(name)
        )
    ]


def _is_worded(sheet: Sheet, name: str) -> bool:
    return not all(map(is_numeral, sample(sheet.frame[name], size=20)))
