"""Text files, delimited or JSON lines, as blocks of cells that know their line numbers."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, starmap
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesfuse.errors import InputError, option
from bayesfuse.reading.cells import is_numeral, unescape
from bayesfuse.reading.delimited import SPACES, column_names, split_rows, split_table
from bayesfuse.reading.dialect import ONE_COLUMN, decimal_mark, find_delimiter
from bayesfuse.reading.header import HEAD_ROWS, Start, find_start, usual_width
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.reading.vocabulary import is_column_name, names_label, names_score
from bayesfuse.trials import limits

BLOCK_CHARACTERS = 1 << 23
_LINES_IN_A_CELL = 1000
_JSON = re.compile(r'(?:[#/`].*\n)?[\s\[]*\{\s*"')
_SAMPLED_CELLS = 5000  # for the decimal mark


def text_blocks(path: Path, raw: IO[bytes], options: ReadOptions) -> Iterator[Sheet]:
    """The table block by block."""
    with io.TextIOWrapper(raw, encoding=options.encoding) as file:
        try:
            blocks = iter(lambda: _next_block(file, path), "")
            text = next(blocks, "").removeprefix("\ufeff")
            if "\0" in text:
                raise UnicodeError
            read = _json_lines if _JSON.match(text) else _delimited
            yield from read(path, text, blocks, options)
        except UnicodeError:
            raise InputError(
                f"{path} is binary, or is not {options.encoding} text. If it is binary, such as raw numbers, save it "
                f"as CSV. If a text editor can show it, name its encoding, such as {option('encoding', 'cp1252')} or "
                f"{option('encoding', 'utf-16')}."
            ) from None


def _next_block(file: IO[str], path: Path) -> str:
    """Whole lines, which end neither inside a quoted cell nor, before the file does, in a blank line."""
    parts = [file.read(BLOCK_CHARACTERS)]
    quotes = parts[0].count('"') if '"' in parts[0] else 0
    extra = 0
    for _ in range(_LINES_IN_A_CELL):
        parts.append(file.readline(limits.MAX_LINE_BYTES + 1))
        quotes = quotes + parts[-1].count('"')
        extra = extra + len(parts[-1])
        limits.check_limit(extra, limits.MAX_LINE_BYTES, "characters in one row", str(path))
        if quotes % 2 == 0 and parts[-1] != "\n":
            break
    return "".join(parts)


def _delimited(path: Path, first: str, later: Iterator[str], options: ReadOptions) -> Iterator[Sheet]:
    head = list(islice(io.StringIO(first), HEAD_ROWS))
    delimiter = find_delimiter(path, head, options)
    start, skipped = _find_start(path, head, delimiter, options)
    header = start.header
    line = skipped + 1
    decimal = None
    # Kaldi's and NIST's ids are written without the escape, so they are read as they stand.
    escaped = delimiter != SPACES and "segmentid" not in (header or ())
    if header and escaped:
        header = tuple(unescape(pa.chunked_array([header])).to_pylist())
    for text in filter(None, chain([first[sum(map(len, head[:skipped])) :]], later)):
        table, lines = split_table(path, text, line, delimiter, start.width)
        count = text.count("\n")
        padded = not text.isascii() or len(table) != count or any(mark in text for mark in (" ", "\t"))
        columns = [pc.utf8_trim_whitespace(cells) if padded else cells for cells in table.columns]
        table = pa.table(list(map(unescape, columns)) if escaped and "'" in text else columns, table.column_names)
        if decimal is None:
            some = table.take(np.arange(0, len(table), max(1, len(table) * start.width // _SAMPLED_CELLS)))
            decimal = decimal_mark(path, chain(*some.to_pydict().values()), "," if delimiter == ";" else ".", options)
        yield Sheet(path, table.to_pandas(), lines, header, decimal=decimal, notes=start.notes)
        line += count


def _find_start(path: Path, head: Sequence[str], delimiter: str, options: ReadOptions) -> tuple[Start, int]:
    """The table's start, and how many lines come before its first row."""

    width = usual_width(list(split_rows("".join(head), delimiter).values()))

    def uncommented(number: int, line: str) -> str:
        """numpy and many toolkits write a header as a comment."""
        if not (
            mark := re.match(r" *#+ +|#+\t" if delimiter == SPACES else "#+ ", line)
            or (number == 0 and re.match(r"#(?=[^\W\d])", line))
        ):
            return line
        cells = split_rows(bare := line[mark.end() :], delimiter).get(0, [])
        fits = len(cells) == width and not any(map(is_numeral, cells))
        known = any(is_column_name(cell) or (fits and (names_label(cell) or names_score(cell))) for cell in cells)
        if known or (fits and delimiter not in (SPACES, ONE_COLUMN)):
            return bare
        return line if mark[0] == "#" else "\n"

    rows = split_rows("".join(starmap(uncommented, enumerate(head))), delimiter)
    # R quotes or numbers its row names. But a decimal comma without quotes also makes a row wider than its header.
    body = [line for line in head[len(head) // 2 :] if re.search(r"\w", line)]
    unmistakable = delimiter != "," or any(re.search(r'^"\d+"|\.\d', line) for line in body)
    row_names = delimiter not in ",;|" or (unmistakable and all(re.match(r'["\d]', line) for line in body))
    start = find_start(path, list(rows.values()), options, expect_header=delimiter in ",;|", row_names=row_names)
    return start, [*rows, len(head)][start.row]


def _json_lines(path: Path, first: str, later: Iterator[str], options: ReadOptions) -> Iterator[Sheet]:
    """One block, since a field may first appear in any line. Numbers stay text, as in any other file."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    rows = {}
    for line, text in enumerate(chain.from_iterable(map(io.StringIO, chain([first], later))), 1):
        if text.strip():
            try:
                rows[line] = dict(_fields(decoder.decode(text)))
            except (ValueError, AttributeError, RecursionError):
                raise InputError(f"{path}, line {line} is not one JSON object. Save one a line, or CSV.") from None
    frame = pd.DataFrame(list(rows.values()), dtype="str").fillna("")
    yield Sheet(path, frame.set_axis(column_names(frame.shape[1]), axis=1), np.array(list(rows)), tuple(frame.columns))


def _fields(record: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested values get columns of their own: the list `authors` becomes `authors.1` and `authors.2`."""
    for name, value in record.items():
        if isinstance(value, list):
            value = value[0] if len(value) == 1 else {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, "" if value is None else str(value).strip()
