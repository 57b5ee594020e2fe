"""The table in an xlsx workbook."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import ParseError

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell.read_only import ReadOnlyCell

from bayesfuse.errors import InputError
from bayesfuse.reading.cells import is_numeral
from bayesfuse.reading.delimited import column_names
from bayesfuse.reading.dialect import decimal_mark
from bayesfuse.reading.header import HEAD_ROWS, find_start
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import listing
from bayesfuse.trials import limits


class _Number(str):
    """The text of a cell that holds a number."""


def read_workbook(path: Path, file: IO[bytes], options: ReadOptions) -> Sheet:
    """The sheet that `options` names, or the only one that holds a table."""
    try:
        with zipfile.ZipFile(file) as archive:
            if "[Content_Types].xml" not in archive.namelist():
                raise InputError(f"{path} is an archive, and no xlsx workbook. Unpack it, or save it as xlsx or CSV.")
            size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes when unpacked", str(path))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles and extensions, not values.
            rows = _read_rows(path, file, options)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError, OSError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook ({error}).") from None
    width = max(map(len, rows), default=0)
    limits.check_limit(len(rows) * width, limits.MAX_WORKBOOK_CELLS, "cells in a workbook", str(path))
    rows = [row + [""] * (width - len(row)) for row in rows]
    while rows and not any(rows[-1]):
        rows.pop()
    start = find_start(path, rows[:HEAD_ROWS], options, expect_header=True)
    body = rows[start.row :]
    frame = pd.DataFrame(body, columns=column_names(width), dtype="str")
    for name, cells in zip(list(frame), zip(*body, strict=True), strict=False):
        # Fractions that the workbook holds as numbers do not depend on the decimal mark of its text.
        if all(isinstance(cell, _Number) for cell in cells if cell) and any("." in cell for cell in cells):
            frame[name] = [float(cell or "nan") for cell in cells]
    texts = (cell for row in body[:HEAD_ROWS] for cell in row if not isinstance(cell, _Number))
    decimal = decimal_mark(path, texts, ".", options)
    lines = np.arange(start.row + 1, len(rows) + 1)
    return Sheet(path, frame, lines, start.header, unit="row", decimal=decimal, notes=start.notes)


def _read_rows(path: Path, file: IO[bytes], options: ReadOptions) -> list[list[str]]:
    with closing(openpyxl.load_workbook(file, read_only=True)) as book:
        name = _choose_sheet(path, book, options)
        rows: list[list[str]] = []
        formulas: set[tuple[int, int]] = set()
        for cells in _cells(path, book, name):
            formulas.update((len(rows), at) for at, cell in enumerate(cells) if cell.data_type == "f")
            rows.append(_texts(cells))
        if not formulas:
            return rows
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as results:
            for number, cells in enumerate(_cells(path, results, name)):
                rows[number] = _texts(cells)
                for at, cell in enumerate(cells):
                    if (number, at) in formulas and cell.value is None and cell.data_type == "n":
                        raise InputError(
                            f"{path}, cell {cell.coordinate} is a formula with no stored result. "
                            "Open the workbook in a spreadsheet program and save it again."
                        )
    return rows


def _choose_sheet(path: Path, book: openpyxl.Workbook, options: ReadOptions) -> str:
    def holds_table(name: str) -> bool:
        rows = [_texts(cells) for cells in islice(_cells(path, book, name), HEAD_ROWS)]
        return any(is_numeral(cell) for row in rows for cell in row)

    names = [str(sheet.title) for sheet in book.worksheets]
    if options.sheet is not None:
        found = [name for name in names if name.casefold() == options.sheet.casefold()]
    else:
        found = names if len(names) == 1 else list(filter(holds_table, names))
    if len(found) != 1:
        readings = [(f"the sheet {name!r}", {"sheet": name}) for name in found or names]
        raise options.question(f"{path} has the sheets {listing(names)}.", readings)
    return found[0]


def _cells(path: Path, book: openpyxl.Workbook, name: str) -> Iterator[tuple[ReadOnlyCell, ...]]:
    sheet = book[name]
    sheet.reset_dimensions()  # Some programs state a wrong size, and rows would be lost.
    count = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        count += len(cells)
        limits.check_limit(number, limits.MAX_WORKBOOK_ROWS, "rows", str(path))
        limits.check_limit(count, limits.MAX_WORKBOOK_CELLS, "cells in a workbook", str(path))
        yield cells


def _texts(cells: tuple[ReadOnlyCell, ...]) -> list[str]:
    values = ("" if cell.value is None else cell.value for cell in cells)
    texts = [_Number(value) if type(value) in (int, float) else str(value).strip() for value in values]
    while texts and not texts[-1]:
        texts.pop()
    return texts
