"""From a command's options to tables. Import it inside a command: it loads pandas.

Each reader prints its notes to standard error.
"""

import csv
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path

from bayesfuse.cli.assignments import texts_by_name
from bayesfuse.cli.options import FileOptions, LabelOptions
from bayesfuse.reading.options import COLUMN_LISTS, ReadOptions
from bayesfuse.reading.readers import read_trials
from bayesfuse.reading.table import LabelledTable


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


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
    infinite: bool = False,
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
    table = read_trials(*paths or (), options=reading, systems=systems, infinite=infinite)
    tell(table.notes)
    return table
