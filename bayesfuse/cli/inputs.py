"""From a command's options to tables. Import it inside a command: it loads pandas.

Each reader prints its notes to standard error.
"""

import csv
from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path

from bayesfuse.cli.assignments import texts_by_name
from bayesfuse.cli.options import FileOptions, LabelOptions, MeasurementOptions, TrainingOptions
from bayesfuse.cli.terminal import tell
from bayesfuse.errors import InputError, option
from bayesfuse.reading.measurements import NO_ITEMS, MeasurementTable, read_measurements
from bayesfuse.reading.options import COLUMN_LISTS, ReadOptions
from bayesfuse.reading.readers import read_trials
from bayesfuse.reading.table import LabelledTable
from bayesfuse.text import first_true

_FOR_ANY_TABLE = ("missing", "encoding", "decimal", "sheet", "up_to", "keep_outliers")


def listed(text: str) -> list[str]:
    """The names in A,B. One that has a comma is quoted, as in CSV."""
    items = chain.from_iterable(csv.reader(text.splitlines(), skipinitialspace=True))
    return [item.strip() for item in items if item.strip()]


def read_options(options: FileOptions) -> ReadOptions:
    """The library's options for any of the groups. A group without --sources looks for none."""
    names = [field.name for field in fields(ReadOptions)]
    given = {name: value for name, value in vars(options).items() if name in names}
    given["spelling"] = {name: None for name in names if name not in given}
    given.setdefault("independent", True)
    for name in (*COLUMN_LISTS, "negative"):
        if isinstance(given.get(name), str):
            given[name] = listed(given[name])
    given["system"] = texts_by_name(options.system or (), "--system", "NAME=COLUMN or NAME=FILE")
    return ReadOptions(**given)


def labelled_table(
    paths: Sequence[Path] | None,
    options: LabelOptions,
    *,
    systems: Sequence[str] | None = None,
    by: Sequence[str] = (),
    test: bool = False,
) -> LabelledTable:
    """Labelled scores as they stand, with no check for failure codes. `systems` are matched by name.

    The columns in `by` are no scores. For a `test` set, advice names the options that start with --test.
    """
    reading = replace(read_options(options), by=by)
    if test:
        own = {name: f"test_{name}" for name in ("key", "system", "h1", "h2")}
        reading = replace(reading, spelling={**reading.spelling, **own})
    table = read_trials(*paths or (), options=reading, systems=systems)
    tell(*table.notes)
    return table


def measurement_table(
    paths: Sequence[Path] | None,
    options: MeasurementOptions,
    reading: TrainingOptions,
    like: MeasurementTable | None = None,
    by: Sequence[str] = (),
) -> MeasurementTable:
    """A test set is read `like` its training set: with the same features, and asking nothing of its items."""
    refuse_with_measurements(reading, *(field.name for field in fields(reading) if field.name not in _FOR_ANY_TABLE))
    if not paths or len(paths) > 1:
        raise InputError(
            "Name one table of measurements, with a header and a column of sources. If the features and the sources "
            "are in two files, row for row, join them side by side in a spreadsheet, or with "
            "`paste -d, features.csv sources.csv > table.csv`. Then put a row of column names on top."
        )
    features = listed(options.features or "")
    not_features = listed(options.not_features or "")
    item = options.item
    if like:
        features = list(like.features.columns)
        not_features = []
        item = item or NO_ITEMS
    table = read_measurements(
        paths[0], str(options.source), item, features, replace(read_options(reading), by=by), not_features
    )
    tell(*(f"In the test set, {note}" if like else note for note in table.notes))
    return table


def refuse_with_measurements(options: object, *names: str) -> None:
    if name := first_true({name: getattr(options, name) for name in names}):
        raise InputError(f"{option(name)} is for tables of scores, and does not go with measurements.")


def input_files(paths: Sequence[Path] | None, options: FileOptions) -> list[Path]:
    """These, and every file that the options name."""
    return list(read_options(options).with_files(paths or ()))
