"""Delimited text as cells. Arrow is the parser; this adds line numbers, and rows of unequal width."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesfuse.arrays import Ints
from bayesfuse.errors import InputError
from bayesfuse.text import counted

SPACES = " "
_QUOTED = r'"(?:[^"]|"")*"'


def split_rows(text: str, delimiter: str) -> dict[int, list[str]]:
    """A few rows of any widths, each under the number of its first line, from 0."""
    table, lines, others = _parse(_tidy(text, delimiter), delimiter, 1)
    rows = {int(line): [cell] for line, cell in zip(lines, table.column(0).to_pylist(), strict=True)}
    return {line: [" ".join(cell.split()) for cell in row] for line, row in sorted((rows | others).items())}


def split_table(path: Path, text: str, first: int, delimiter: str, width: int) -> tuple[pa.Table, Ints]:
    """The rows of a text that starts at line `first`, with their lines. A row of another width is an error."""
    text = _tidy(text, delimiter)
    if (stray := _stray_quote(text, delimiter)) is not None:
        raise InputError(f"{path}, line {first + stray} has a stray or unclosed quotation mark.")
    table, lines, others = _parse(text, delimiter, width)
    others = {line: row for line, row in sorted(others.items()) if "".join(row).strip()}
    for line, row in others.items():
        if len(row) < width or "".join(row[width:]).strip():
            raise InputError(
                f"{path}, line {first + line} has {counted(len(row), 'cell')} where the table has {width}: "
                f"{delimiter.join(row)[:80]!r}. Complete or remove the line, or quote a cell that holds the separator."
            )
    # Arrow gives a blank line as a row of empty cells, which is right only in a single column.
    if others or (width > 1 and pc.any(pc.equal(table.column(0), "")).as_py() and "\n\n" in f"\n{text}"):
        padded = pa.table([[row[at] for row in others.values()] for at in range(width)], schema=table.schema)
        lines = np.concatenate([lines, np.array(list(others), dtype=np.int64)])
        order = np.argsort(lines)
        order = order[np.array([bool(line) or width == 1 for line in text.split("\n")])[lines[order]]]
        table = pa.concat_tables([table, padded]).take(order)
        lines = lines[order]
    return table, first + lines


def column_names(width: int) -> list[str]:
    return [f"column{number}" for number in range(1, width + 1)]


def _tidy(text: str, delimiter: str) -> str:
    """The text as Arrow needs it: one space between spaced cells, none before a quoted one, and one last newline."""
    if delimiter == SPACES:
        text = text.replace("\t", " ").replace("\xa0", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        text = text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    elif '"' in text and " " in text and ' "' in text:  # A quotation mark opens a cell only as its first character.
        text = re.sub(f"(?m)(^|{re.escape(delimiter)}) *({_QUOTED})", r"\1\2", text)
    return text if text.endswith("\n") and not text.endswith("\n\n") else text.rstrip("\n") + "\n"


def _stray_quote(text: str, delimiter: str) -> int | None:
    """The line, from 0, of a quotation mark that would make Arrow swallow rows or glue digits together."""
    cells = f'(?:(?:{_QUOTED} *|[^"{delimiter}\n][^{delimiter}\n]*|)[{delimiter}\n])*'
    if '"' not in text or pc.match_substring_regex(text, f"^{cells}$").as_py():
        return None
    sound = re.match(f"{cells}+", text)  # Slower than Arrow's engine, but it tells where.
    return text.count("\n", 0, sound.end() if sound else 0)


def _parse(text: str, delimiter: str, width: int) -> tuple[pa.Table, Ints, dict[int, list[str]]]:
    """The rows of this width and their lines from 0, and the other rows by their lines."""
    table, others = _arrow_rows(text, delimiter, width)
    spans = np.ones(len(table) + len(others), dtype=np.int64)
    regular = np.delete(np.arange(len(spans)), [row.number - 1 for row in others])
    if '"' in text and len(spans) != text.count("\n"):
        spans[regular] += sum(pc.count_substring(cells, "\n").to_numpy() for cells in table.columns)
        for row in others:
            spans[row.number - 1] += row.text.count("\n")
    lines = np.cumsum(spans) - spans
    by_width = defaultdict(list)
    for row in others:
        by_width[row.actual_columns].append(row)
    cells: dict[int, list[str]] = {}
    for count, rows in by_width.items():
        columns = _arrow_rows("".join(f"{row.text}\n" for row in rows), delimiter, count)[0].to_pydict().values()
        cells |= {int(lines[row.number - 1]): found for row, *found in zip(rows, *columns, strict=False)}
    return table, lines[regular], cells


def _arrow_rows(text: str, delimiter: str, width: int) -> tuple[pa.Table, Sequence[pyarrow.csv.InvalidRow]]:
    others = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    data = text.encode()
    names = column_names(width)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table, others
