"""One file's table, as it passes from step to step of reading."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.reading.cells import as_text, is_measurement, is_numeral, marks_shown, parse_numbers, sample
from bayesfuse.reading.options import ReadOptions
from bayesfuse.text import first_few, listing, only_if
from bayesfuse.trials.labels import means_h1
from bayesfuse.trials.record import rows_of


@dataclass(frozen=True, eq=False)
class Sheet:
    """Cells with their place in the file. `ids` and `systems` are filled in by a layout, or by `roles`."""

    path: Path
    frame: pd.DataFrame
    lines: Ints | None  # each row's line; None where rows are known by their ids
    header: tuple[str, ...] | None = None  # as the file has it
    unit: str = "line"
    second: tuple[int, Path] | None = None  # of two stacked lists: the second's first row, and its file
    decimal: str = "."
    layout: str = "table"
    ids: tuple[str, ...] = ()
    score: str | None = None  # the column of a file that holds one system and does not name it
    systems: Mapping[str, str] = field(default_factory=dict)  # a system's name -> its column
    reflexive: bool = False  # a matrix that seems to be of items against themselves
    symmetric: bool = False  # one in which, besides, the order of a pair does not matter
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def text(self, column: str) -> pd.Series:
        return as_text(self.frame[column])

    def named(self, name: str, asked_by: str) -> pd.Series:
        """As `text`, of a column that the user names."""
        return self.text(self.require(name, asked_by))

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        if name in self.frame.columns:
            return name
        alike = [column for column in self.columns if column.casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, asked_by: str) -> str:
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.path} has no column {name!r} ({asked_by}). It has {listing(self.columns)}.")
        return column

    def take(self, rows: Bools) -> Self:
        lines = rows_of(self.lines, rows)
        second = self.second and (int(rows[: self.second[0]].sum()), self.second[1])
        return replace(self, frame=self.frame.iloc[rows].reset_index(drop=True), lines=lines, second=second)

    def without_empty_rows(self) -> Self:
        empty = np.ones(len(self.frame), dtype=bool)
        for _, column in self.frame.items():
            empty &= (column == "" if isinstance(column.dtype, pd.StringDtype) else column.isna()).to_numpy(dtype=bool)
            if not empty.any():
                return self
        if empty.all():
            raise InputError(f"{self.path} has no rows of data.")
        return self.take(~empty)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def where(self, rows: Ints | Sequence[int]) -> str:
        """These rows as the user can find them."""
        if self.lines is None:
            return f"trial{only_if(len(rows) > 1, 's')} {listing(map(self.trial, rows), 5, len(rows))}"
        found = np.asarray(rows)
        start, second = self.second or (len(self.lines), self.path)
        files = ((self.path, self.lines[found[found < start]]), (second, self.lines[found[found >= start]]))
        return "; ".join(
            f"{path}, {self.unit}{only_if(len(lines) > 1, 's')} {first_few(lines)}"
            for path, lines in files
            if len(lines)
        )

    def trial(self, row: int) -> str:
        return " ".join(str(self.frame[column].iloc[row]) for column in self.ids)

    def numbers(self, column: str, options: ReadOptions) -> Floats:
        """A column of scores, where yes is 1 and no is 0. Any other cell that is no number or gap is an error."""
        cells = self.frame[column]
        missing = options.missing_words
        decimal = self.decimal
        values, unreadable = parse_numbers(cells, decimal, missing)
        if not unreadable.any():
            return values
        some = sample(cells, missing)
        if len(marks := marks_shown(some)[0]) == 1 and not options.decimal:
            [decimal] = marks  # The column's own mark counts for more than that of the file's other columns.
            values, unreadable = parse_numbers(cells, decimal, missing)
        elif not any(map(is_numeral, some)):
            codes, words = pd.factorize(self.text(column))
            values = np.array([means_h1(word) for word in words], dtype=float)[codes]
            unreadable &= np.isnan(values)
        if not unreadable.any():
            return values
        row = int(np.argmax(unreadable))
        cell = self.text(column).iloc[row]
        fix = (
            f"Write it with the decimal mark {decimal!r}, and no units or thousands separators."
            if is_measurement(cell) or is_numeral(cell)
            else f"Correct it or, if it means no score, give {option('missing', cell[:60])}."
        )
        if options.offers("scores"):
            fix += f" If the column is no score, name the scores with {option('scores')}."
        more = only_if(unreadable.sum() > 1, f" (nor are {unreadable.sum() - 1:,} more in that column)")
        raise InputError(f"{self.where([row])}, column {column!r}: {cell[:60]!r} is not a number{more}. {fix}")


def unused_name(name: str, taken: Iterable[str], pattern: str) -> str:
    """The name, put in `pattern` as often as it takes to differ from those taken."""
    folded = {other.casefold() for other in taken}
    while name.casefold() in folded:
        name = pattern.format(name)
    return name
