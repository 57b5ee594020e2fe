"""The public readers: score files in, one table out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError, option
from bayesfuse.progress import progress, tracked
from bayesfuse.reading.containers import read_blocks, read_whole
from bayesfuse.reading.layouts import Role, arrange, is_folded
from bayesfuse.reading.lists import stack_lists
from bayesfuse.reading.measurements import told_of_measurements
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.roles import case_roles, file_roles, trial_roles
from bayesfuse.reading.roles.labels import Labels
from bayesfuse.reading.sheet import Sheet
from bayesfuse.reading.table import LabelledTable, ScoreTable, read_context
from bayesfuse.trials.kinds import kind_column
from bayesfuse.trials.labels import canonical
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.scores import blank_codes


def read_trials(
    *paths: PathLike,
    options: ReadOptions | None = None,
    systems: Sequence[str] | None = None,
    infinite: bool = True,
    **settings: object,
) -> LabelledTable:
    """Labelled trials from one table, or from several files joined on their trial ids.

    Parameters
    ----------
    *paths : paths
        One table, or one file for each system.
    options : ReadOptions, optional
        Its fields may also be given as keywords, such as `key=`, `label=` or `missing=`.
    systems : list of str, optional
        Read only these, matched by name.
    infinite : bool
        Let scores be infinite, as log likelihood ratios may be. A model that cannot place one refuses it.

    Returns
    -------
    LabelledTable
        With `scores` (trials, systems), `is_h1` (trials,), `sources`, and `notes` on what was decided.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "train.csv").write_text("mated,face\\nY,0.9\\nN,0.2\\n")
    ...     table = read_trials(Path(folder, "train.csv"))
    >>> table.systems, table.is_h1.tolist()
    (('face',), [True, False])
    """
    options = replace(options or ReadOptions(), **settings)  # type: ignore[arg-type]
    with progress("Reading scores"):
        sheets = _labelled_sheets(paths, options)
        try:
            files = file_roles(sheets, _load_key(options), systems, options)
            files = replace(files, sheets=[_with_numbers(sheet, options, infinite) for sheet in files.sheets])
            sheet, labels, sources = trial_roles(files, options, named=bool(systems or options.scores))
        except InputError as error:
            raise (told_of_measurements(error, sheets[0], options) if len(sheets) == 1 else error) from None
    table = _table(sheet, systems, paths, options, respell=True)
    kinds = _kinds(sheet, labels, options)
    samples = {name: table.column(name, option("samples")) for name in options.samples}
    return LabelledTable(
        **vars(table),
        is_h1=labels.is_h1,
        label=labels.column,
        labels=labels.names,
        sources=sources,
        kinds=kinds,
        samples=pd.DataFrame(samples) if samples else None,
    )


def read_cases(
    *paths: PathLike,
    systems: Sequence[str] | None = None,
    options: ReadOptions | None = None,
    infinite: bool = True,
    **settings: object,
) -> ScoreTable:
    """Cases with no need of labels: every row of one file, or of the trial list `key`, in its order.

    Parameters
    ----------
    *paths, options, infinite
        As in `read_trials`.
    systems : list of str, optional
        A model's, to be matched by name. Without them, every column of scores is read.

    Returns
    -------
    ScoreTable
        With `scores` (cases, systems), NaN where one is missing, and every input column in `frame`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "cases.csv").write_text("case,voice,face\\nA,,0.9\\n")
    ...     read_cases(Path(folder, "cases.csv"), systems=["face", "voice"]).matrix.tolist()
    [[0.9, nan]]
    """
    options = replace(options or ReadOptions(), **settings)  # type: ignore[arg-type]
    if not paths:
        raise InputError("Name a file of cases.")
    with progress("Reading cases"):
        files = file_roles([_load(path, options, "scores") for path in paths], _load_key(options), systems, options)
        files = replace(files, sheets=[_with_numbers(_case_rows(sheet), options, infinite) for sheet in files.sheets])
        return _table(case_roles(files, options, named=bool(systems or options.scores)), systems, paths, options)


def stream_cases(paths: Sequence[PathLike], systems: Sequence[str], options: ReadOptions) -> Iterator[ScoreTable]:
    """As `read_cases`, but a single table comes block by block, and so is free of the limit on rows."""
    if len(paths) == 1 and options.key is None:
        blocks = read_blocks(Path(paths[0]), options, limited=False)
        first = next(blocks)
        if not is_folded(first, options, "scores"):
            name_columns = arrange(first, options, "scores")
            [lead] = file_roles([name_columns(first)], None, systems, options).sheets
            for block in chain([lead], map(name_columns, blocks)):
                sheet = _case_rows(replace(lead, frame=block.frame, lines=block.lines))
                yield _table(_with_numbers(sheet, options, infinite=True), systems, paths, options)
            return
    yield read_cases(*paths, systems=systems, options=options)


def _labelled_sheets(paths: Sequence[PathLike], options: ReadOptions) -> list[Sheet]:
    """One for each file of scores, and one for each pair of lists."""
    sheets = [_load(path, options, "scores").without_empty_rows() for path in tracked(paths, "Reading", len(paths))]
    for lists in zip(options.h1, options.h2, strict=True):
        h1, h2 = (_load(path, options, "list").without_empty_rows() for path in lists)
        sheets.append(stack_lists(h1, h2, options))
    if not sheets:
        raise InputError(f"Name a score file, or two lists of scores with {option('h1')} and {option('h2')}.")
    return sheets


def _kinds(sheet: Sheet, labels: Labels, options: ReadOptions) -> pd.Categorical | None:
    """From their own column, or from several labels that all mean H2."""
    if options.kinds:
        cells = sheet.named(options.kinds, option("kinds"))
    elif len(options.negative) > 1:
        spelled = {canonical(label): str(label) for label in options.negative}
        cells = sheet.text(labels.column).astype("category").map(lambda cell: spelled.get(canonical(cell), cell))
    else:
        return None
    return kind_column(cells, labels.is_h1, sheet.where)


def _load(path: PathLike, options: ReadOptions, role: Role) -> Sheet:
    sheet = read_whole(Path(path), options)
    return arrange(sheet, options, role)(sheet)


def _load_key(options: ReadOptions) -> Sheet | None:
    return None if options.key is None else _load(options.key, options, "key").without_empty_rows()


def _case_rows(sheet: Sheet) -> Sheet:
    """In a table of scores alone, a row of empty cells is a case with no scores. Elsewhere it is padding."""
    return sheet if len(sheet.systems) == len(sheet.columns) else sheet.without_empty_rows()


def _with_numbers(sheet: Sheet, options: ReadOptions, infinite: bool) -> Sheet:
    check_size(len(sheet.frame), len(sheet.systems), str(sheet.path))
    frame = sheet.frame.copy(deep=False)
    for column in sheet.systems.values():
        frame[column] = values = sheet.numbers(column, options)
        rows = np.flatnonzero(np.isinf(values))
        rows = rows[~np.isin(values[rows], options.missing_codes)]
        if len(rows) and not infinite:
            raise InputError(
                f"{sheet.where(rows)}, column {column!r}: the score is infinite. Scores must be finite; if "
                f"it marks a failure, give {option('missing', str(values[rows[0]]))}."
            )
    return replace(sheet, frame=frame)


def _table(
    sheet: Sheet,
    systems: Sequence[str] | None,
    paths: Sequence[PathLike],
    options: ReadOptions,
    *,
    respell: bool = False,
) -> ScoreTable:
    systems = tuple(systems or sheet.systems)
    matrix = np.full((len(sheet.frame), len(systems)), np.nan)
    for at, system in enumerate(systems):
        if system in sheet.systems:
            matrix[:, at] = blank_codes(sheet.frame[sheet.systems[system]].to_numpy(), options.missing_codes)
    return ScoreTable(
        sheet, systems, matrix, options.with_files(paths), options, read_context(sheet, options, respell=respell)
    )
