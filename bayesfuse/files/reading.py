"""The public readers: score files in, one table out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.files.atomic import PathLike
from bayesfuse.files.columns import find_ids, without_label_copies
from bayesfuse.files.containers import read_blocks, read_whole
from bayesfuse.files.join import join
from bayesfuse.files.labelling import find_label, keep_two_classes, read_labels
from bayesfuse.files.layouts import Role, arrange, is_folded
from bayesfuse.files.lists import stack_lists
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.sheet import Sheet, listing
from bayesfuse.files.sources import find_sources
from bayesfuse.files.systems import match_systems, name_systems, no_scores
from bayesfuse.files.table import LabelledTable, ScoreTable
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.kinds import kind_column
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.scores import blank_codes


def read_trials(
    *paths: PathLike,
    options: ReadOptions | None = None,
    systems: Sequence[str] | None = None,
    infinite: bool = False,
    **settings: object,
) -> LabelledTable:
    """Labelled trials from one table, or from several files joined on their trial ids.

    Keywords such as `key=`, `label=` or `missing=` are the fields of `ReadOptions`. With `systems`, only
    those are read, matched by name. `infinite` lets scores be infinite, as log likelihood ratios may be.
    """
    options = replace(options or ReadOptions(), **settings)  # type: ignore[arg-type]
    sheets = [_load(path, options, "scores").without_empty_rows() for path in paths]
    for pair in zip(options.h1, options.h2, strict=True):
        h1, h2 = (_load(path, options, "list").without_empty_rows() for path in pair)
        sheets.append(stack_lists(h1, h2, options))
    if not sheets:
        raise InputError("Name a score file, or two lists of scores with --h1 and --h2.")
    key = _load_key(options)
    key = key and replace(key, label=find_label(key, options))
    if key is None or key.label is None:
        sheets = [replace(sheet, label=find_label(sheet, options)) for sheet in sheets]
    sheets = _with_systems(sheets, key, systems, options)
    sheet = _combine(sheets, key, options, infinite=infinite, keep_repeats=False)
    if options.label:
        sheet = replace(sheet, label=sheet.require(options.label, "--label"))
    if sheet.label is None:
        raise InputError(
            f"{sheet.path} has no column of labels among {listing(sheet.columns)}. Name it with --label, or "
            "give a --key file, or two lists with --h1 and --h2. A score matrix may need --layout matrix."
        )
    label, sheet = sheet.label, keep_two_classes(sheet, options)
    labels = read_labels(sheet, label, options)
    if systems is None and not options.scores:
        headings = {system: column for file in sheets for system, column in file.systems.items()}
        sheet = without_label_copies(sheet, labels.is_h1, headings)
    if not sheet.systems:
        raise no_scores(sheet)
    sources, notes = find_sources(sheet, labels.is_h1, options)
    table = _table(sheet.noting(*notes), systems or list(sheet.systems), paths, options)
    kinds = None
    if options.kinds:
        kinds = kind_column(table.column(options.kinds, option("kinds")), labels.is_h1, sheet.where)
    elif len(options.negative) > 1:
        kinds = kind_column(sheet.text(label).str.lower(), labels.is_h1, sheet.where)
    samples = {name: table.column(name, option("samples")) for name in options.samples}
    return LabelledTable(
        **vars(table),
        is_h1=labels.is_h1,
        label=label,
        labels=labels.names,
        sources=sources,
        kinds=kinds,
        samples=pd.DataFrame(samples) if samples else None,
    )


def read_cases(
    *paths: PathLike,
    systems: Sequence[str] | None = None,
    options: ReadOptions | None = None,
    infinite: bool = False,
    **settings: object,
) -> ScoreTable:
    """Cases with no need of labels: every row of one file, or of the trial list `key`, in its order.

    `systems` are a model's, to be matched by name. Without them, every column of scores is read.
    """
    options = replace(options or ReadOptions(), **settings)  # type: ignore[arg-type]
    if not paths:
        raise InputError("Name a file of cases.")
    sheets, key = [_load(path, options, "scores") for path in paths], _load_key(options)
    sheets = _with_systems(sheets, key, systems, options)
    sheet = _combine(list(map(_case_rows, sheets)), key, options, infinite=infinite, keep_repeats=True)
    return _table(sheet, systems or list(sheet.systems), paths, options)


def stream_cases(
    paths: Sequence[PathLike], systems: Sequence[str], options: ReadOptions, *, infinite: bool = False
) -> Iterator[ScoreTable]:
    """As `read_cases`, but a single table comes block by block, and so is free of the limit on rows."""
    if len(paths) == 1 and options.key is None:
        blocks = read_blocks(Path(paths[0]), options, limited=False)
        first = next(blocks)
        if not is_folded(first, options, "scores"):
            name_columns = arrange(first, options, "scores")
            [lead] = match_systems([name_columns(first)], systems, options)
            roles = replace(lead, ids=find_ids(lead, options))
            for block in chain([lead], map(name_columns, blocks)):
                sheet = _case_rows(replace(roles, frame=block.frame, lines=block.lines))
                yield _table(_with_numbers(sheet, options, infinite=infinite), systems, paths, options)
            return
    yield read_cases(*paths, systems=systems, options=options, infinite=infinite)


def _load(path: PathLike, options: ReadOptions, role: Role) -> Sheet:
    sheet = read_whole(Path(path), options)
    return arrange(sheet, options, role)(sheet)


def _load_key(options: ReadOptions) -> Sheet | None:
    return None if options.key is None else _load(options.key, options, "key").without_empty_rows()


def _with_systems(
    sheets: Sequence[Sheet], key: Sheet | None, systems: Sequence[str] | None, options: ReadOptions
) -> list[Sheet]:
    if systems is None:
        return name_systems(sheets, options, key.columns if key else ())
    return match_systems(sheets, systems, options)


def _case_rows(sheet: Sheet) -> Sheet:
    """In a table of scores alone, a row of empty cells is a case with no scores. Elsewhere it is padding."""
    return sheet if len(sheet.systems) == len(sheet.columns) else sheet.without_empty_rows()


def _combine(
    sheets: Sequence[Sheet], key: Sheet | None, options: ReadOptions, *, infinite: bool, keep_repeats: bool
) -> Sheet:
    files = [*sheets, key] if key else sheets
    headed = [{column.casefold() for column in sheet.columns} for sheet in files if sheet.layout == "table"]
    shared = set.intersection(*headed) if len(headed) == len(files) > 1 else set()
    sheets = [
        _with_numbers(replace(sheet, ids=find_ids(sheet, options, shared)), options, infinite=infinite)
        for sheet in sheets
    ]
    if len(files) == 1:
        return sheets[0]
    return join(sheets, key and replace(key, ids=find_ids(key, options, shared)), keep_repeats=keep_repeats)


def _with_numbers(sheet: Sheet, options: ReadOptions, *, infinite: bool) -> Sheet:
    check_size(len(sheet.frame), len(sheet.systems), str(sheet.path))
    frame = sheet.frame.copy(deep=False)
    for column in sheet.systems.values():
        frame[column] = values = sheet.numbers(column, options)
        rows = np.flatnonzero(np.isinf(values))
        rows = rows[~np.isin(values[rows], options.missing_codes)]
        if len(rows) and not infinite:
            raise InputError(
                f"{sheet.where(rows)}, column {column!r}: the score is infinite. Scores must be finite; if "
                f"it marks a failure, give --missing {values[rows[0]]}."
            )
    return replace(sheet, frame=frame)


def _table(sheet: Sheet, systems: Sequence[str], paths: Sequence[PathLike], options: ReadOptions) -> ScoreTable:
    matrix: Floats = np.full((len(sheet.frame), len(systems)), np.nan)
    for at, system in enumerate(systems):
        if system in sheet.systems:
            values = sheet.frame[sheet.systems[system]].to_numpy()
            matrix[:, at] = blank_codes(values, options.missing_codes)
    columns = {name: sheet.text(sheet.require(name, option("conditions"))) for name in options.conditions}
    measures = {name: sheet.numbers(sheet.require(name, option("quality")), options) for name in options.quality}
    context = context_frame(pd.DataFrame({**columns, **measures}), options.conditions, options.quality, sheet.where)
    return ScoreTable(sheet, tuple(systems), matrix, options.with_files(paths), context)
