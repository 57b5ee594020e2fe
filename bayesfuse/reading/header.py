"""Where a table starts, and what its header is."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from bayesfuse.errors import InputError
from bayesfuse.reading.cells import is_fraction, is_numeral, share
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.vocabulary import is_column_name
from bayesfuse.text import all_true, counted, listing
from bayesfuse.trials.labels import means_h1

type Row = Sequence[str]

HEAD_ROWS = 200
# 0.57x or #DIV/0! in a first line is a bad score, and no heading.
_DAMAGED_NUMBER = re.compile(r"\d[.,．]\d|^#[A-Z]+(/0)?[!?]$")


@dataclass(frozen=True)
class Start:
    """The header, if there is one, and the index of the first row after it."""

    header: tuple[str, ...] | None
    row: int
    width: int
    notes: tuple[str, ...] = ()


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, taken from the later rows, below any title."""
    return Counter(len(row) for row in reversed(rows[len(rows) // 2 :])).most_common(1)[0][0]


def find_start(
    path: Path, rows: Sequence[Row], options: ReadOptions, *, expect_header: bool, row_names: bool = False
) -> Start:
    """Judge the first rows of a file.

    `expect_header` decides only where no column shows its type. With `row_names`, the first column may lack a heading.
    """
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError(f"{path} is empty.")
    width = usual_width([rows[index] for index in filled])
    body = [rows[index] for index in filled[len(filled) // 2 :] if len(rows[index]) == width]
    at = _header_row(rows, filled, list(zip(*body, strict=True)), options, expect_header)
    if at is None:
        return Start(None, filled[0], width)
    header = list(rows[at])
    while len(header) > width and not header[-1]:
        header.pop()
    if len(header) == width - 1 and row_names and _has_row_names(body):
        header.insert(0, "")
    above = filled.index(at)
    notes = {
        f"{path}: skipped {counted(above, 'line')} of text above the header.": above,
        f"{path}: the row {listing(header, 3)} is taken as a header.": all(map(str.isdigit, header)),
    }
    return Start(tuple(header), at + 1, len(header), tuple(all_true(notes)))


def _header_row(
    rows: Sequence[Row], filled: Sequence[int], columns: Sequence[Row], options: ReadOptions, expected: bool
) -> int | None:
    """A header names nearly every column, and its cells are not of their columns' types.

    Of several such rows above the data, it is the one with the most familiar headings, and then the last.
    """
    used = [index for index, column in enumerate(columns) if any(column)]
    tests = {index: test for index in used if (test := _type_test(columns[index], options))}
    given = {name.casefold() for name in (options.label, *options.scores, *options.ids) if name}
    candidates: list[tuple[int, int]] = []
    seen_data = False
    for at in filled[: len(filled) // 2 + 1]:
        row = [*rows[at], *[""] * (len(columns) - len(rows[at]))]
        unnamed = [index for index in used if not row[index]]
        has_corner = unnamed == used[:1] and len(used) > 1
        if not seen_data and _is_numbered_header(row, columns, used, has_corner):
            return at
        if options.ids and given <= {cell.casefold() for cell in row}:
            return at
        typed = [test(row[k]) for k, test in tests.items() if row[k].lower() not in options.missing_words]
        if typed and all(typed) and not unnamed:
            break
        familiar = sum(is_column_name(cell) or cell.casefold() in given for cell in row)
        if tests:
            # A column of labels may be headed by a label, such as "target".
            may_head = expected and not candidates and not any(map(is_numeral, row))
            plausible = not all(typed) and (familiar > 0 or (not seen_data and (may_head or not any(typed))))
        else:
            plausible = not candidates and (expected or 2 * familiar >= len(used))
        if plausible and (has_corner or len(unnamed) <= len(used) // 3):
            candidates.append((familiar, at))
        seen_data = seen_data or any(typed)
    return max(candidates)[1] if candidates else None


def _type_test(column: Row, options: ReadOptions) -> Callable[[str], bool] | None:
    """The test that most of a column's cells pass: for numbers, mistyped ones too, or for labels."""

    def number(cell: str) -> bool:
        damaged = _DAMAGED_NUMBER.search
        return is_numeral(cell) or bool(
            damaged(cell) and (cell[0] == "#" or 2 * sum(map(str.isdigit, cell)) > len(cell))
        )

    def label(cell: str) -> bool:
        return means_h1(cell) is not None and (len(cell) > 1 or lettered)

    cells = [cell for cell in column if cell.lower() not in options.missing_words]
    lettered = all(means_h1(cell) is not None for cell in cells)  # Among other letters, Y and N are ids.
    return next((test for test in (number, label) if share(map(test, cells)) >= 0.5), None)


def _is_numbered_header(row: Row, columns: Sequence[Row], used: Sequence[int], has_corner: bool) -> bool:
    """pandas heads unnamed columns 0, 1, 2. After an empty corner, a matrix may head them with any whole numbers."""
    names = [row[index] for index in used[has_corner:]]
    corner = columns[used[0]]
    if names == list(map(str, range(len(names)))) and len(names) > 1 and any(map(is_fraction, chain(*columns))):
        return True
    if not has_corner or not all(corner) or len(set(names)) < len(names) or any(map(is_fraction, names)):
        return False
    return set(corner) <= set(names) or all(any(map(is_fraction, columns[index])) for index in used[1:])


def _has_row_names(body: Sequence[Row]) -> bool:
    """R writes no heading over its row names."""
    return len({row[0] for row in body}) == len(body) and any(row[-1] for row in body)
