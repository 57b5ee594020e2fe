"""From a command's options to tables. Import it inside a command: it loads pandas.

Each reader prints its notes to standard error.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from bayesfuse.cli.options import FileOptions, LabelOptions
from bayesfuse.errors import InputError
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.reading import read_trials
from bayesfuse.files.table import LabelledTable


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def read_options(options: FileOptions) -> ReadOptions:
    """The library's options for any of the groups. A group without --sources looks for none."""
    given = dict(vars(options))
    given.setdefault("independent", True)
    for name in ("ids", "scores", "sources", "negative", "conditions", "quality", "samples"):
        if isinstance(listed := given.get(name), str):
            given[name] = [item.strip() for item in listed.split(",") if item.strip()]
    given["system"] = dict(_assignment(text) for text in options.system or ())
    return ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions) if field.name in given})


def labelled_table(
    paths: Sequence[Path] | None,
    options: LabelOptions,
    *,
    systems: Sequence[str] | None = None,
    infinite: bool = False,
) -> LabelledTable:
    """Labelled scores as they stand, with no check for failure codes. `systems` are matched by name."""
    table = read_trials(*paths or (), options=read_options(options), systems=systems, infinite=infinite)
    tell(table.notes)
    return table


def _assignment(text: str) -> tuple[str, str]:
    name, _, place = text.partition("=")
    if not name or not place:
        raise InputError(f"--system takes NAME=COLUMN or NAME=FILE, not {text!r}.")
    return name, place
