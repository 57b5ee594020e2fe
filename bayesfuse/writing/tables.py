"""Tables written as CSV, TSV, xlsx, Parquet, or as Kaldi and NIST submissions."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError, option
from bayesfuse.reading.cells import escape, to_arrow
from bayesfuse.reading.sheet import unused_name
from bayesfuse.text import listing
from bayesfuse.trials import limits
from bayesfuse.writing.atomic import whole_file

_SUFFIXES = {".tsv": "tsv", ".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
_BLOCK_ROWS = 200_000
_WORKBOOK_COLUMNS = 16_384  # Excel's last is XFD


def write_table(frame: pd.DataFrame, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write a table in the format of the path's suffix (CSV if it has none of ours), without its index.

    Numbers keep every digit, and text such as the id `=1+1` stays text in a spreadsheet.

    Parameters
    ----------
    frame : DataFrame
    path : path
        Ending in .csv, .tsv, .xlsx or .parquet, perhaps followed by .gz. It is written whole or not at all.
    inputs : paths
        Files that must not be overwritten.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_table(pd.DataFrame({"id": ["=1+1"], "llr": [-0.5]}), Path(folder, "out.csv"))
    ...     Path(folder, "out.csv").read_text().split()
    ['id,llr', "'=1+1,-0.5"]
    """
    starts = range(0, max(len(frame), 1), _BLOCK_ROWS)
    write_blocks((frame.iloc[start : start + _BLOCK_ROWS] for start in starts), path, None, inputs)


def write_blocks(
    frames: Iterable[pd.DataFrame], path: PathLike, form: str | None, inputs: Iterable[PathLike] = ()
) -> None:
    """Write blocks of rows as one file. If making a block fails, there is no file."""
    packed = Path(path).suffix.lower() == ".gz"
    form = form or _SUFFIXES.get(Path(str(path).lower().removesuffix(".gz")).suffix, "csv")
    with (
        whole_file(path, inputs) as temporary,
        temporary.open("wb") as raw,
        cast(IO[bytes], gzip.GzipFile("", "wb", 6, raw, 0)) if packed else raw as file,
    ):
        if form == "xlsx":
            file.write(_workbook(frames))
        elif form == "parquet":
            _write_parquet(frames, file)
        else:
            for number, frame in enumerate(frames):
                _write_text(frame, file, form, header=number == 0 and form != "kaldi")


def input_names(inputs: pd.DataFrame, added: Iterable[str]) -> dict[str, str]:
    """New names for those of the input's columns that have the name of an added one."""
    taken = {name.casefold() for name in added}
    clashing = [name for name in inputs.columns if str(name).casefold() in taken]
    return {name: unused_name(name, [*map(str, inputs.columns), *taken], "input_{}") for name in clashing}


def submission(frame: pd.DataFrame, ids: Sequence[str], llr: pd.Series, form: str) -> pd.DataFrame:
    """The columns of a Kaldi or NIST submission: the trial's ids, then the natural-log LLR."""
    names = [name.casefold() for name in ids]
    if form == "nist" and "segmentid" in names and {"modelid", "imageid"} & set(names):
        return frame[list(ids)].set_axis(names, axis=1).assign(LLR=llr)
    if form == "nist" and len(ids) in (2, 3):
        side = frame[ids[2]] if ids[2:] else "a"
        return frame[list(ids[:2])].set_axis(["modelid", "segmentid"], axis=1).assign(side=side, LLR=llr)
    columns = [column for column, name in zip(ids, names, strict=True) if name != "side"]
    if form == "nist" or len(columns) not in (1, 2):
        raise InputError(
            f"A {form} file names each trial by an enrolled and a tested id, but the id columns found are: "
            f"{listing(ids) or 'none'}. Name them with {option('ids')}."
        )
    return pd.concat([frame[columns], llr], axis=1)


def _write_text(frame: pd.DataFrame, file: IO[bytes], form: str, *, header: bool) -> None:
    """Arrow turns the cells into text, which it does several times as quickly as pandas would."""
    delimiter = {"csv": ",", "kaldi": " "}.get(form, "\t")
    columns = [to_arrow(column) for _, column in frame.items()]
    names = to_arrow(frame.columns.to_series())
    if form in ("csv", "tsv"):
        names, *columns = map(escape, [names, *columns])
        # Python's writer leaves a lone carriage return unquoted, where it would end the row.
        has_returns = any(pc.any(pc.match_substring(cells, "\r")).as_py() for cells in (names, *columns))
        quoting: Any = csv.QUOTE_ALL if has_returns else csv.QUOTE_MINIMAL
    else:
        quoting = csv.QUOTE_NONE
        for cells in columns:
            if len(unfit := cells.filter(pc.match_substring_regex(cells, f"^$|[\t\r\n{delimiter}]"))):
                raise InputError(f"A {form} file cannot hold the id {unfit[0].as_py()!r} unaltered. Write CSV instead.")
    quote = None if quoting == csv.QUOTE_NONE else '"'
    table = pa.table(columns, names.to_pylist()).to_pandas()
    table.to_csv(file, sep=delimiter, header=header, index=False, quoting=quoting, quotechar=quote, lineterminator="\n")


def _write_parquet(frames: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    import pyarrow.parquet

    tables = (pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata() for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _workbook(frames: Iterable[pd.DataFrame]) -> bytes:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell

    book = openpyxl.Workbook(write_only=True)
    content = io.BytesIO()
    sheet = book.create_sheet("bayesfuse")

    def typed(text: str, is_number: bool) -> Cell | None:
        """Numbers go in as text too, since openpyxl would round them to 16 digits."""
        if ILLEGAL_CHARACTERS_RE.search(text) or len(text) > 32_767:
            raise InputError(f"An xlsx file cannot hold the text {text[:60]!r} unaltered. Write CSV instead.")
        cell = Cell(sheet, row=1, column=1, value=text)
        cell.data_type = "n" if is_number and "inf" not in text else "s"
        return cell if text else None

    try:
        for cells, numeric in _workbook_rows(frames):
            sheet.append(list(map(typed, cells, numeric)))
        sheet.close()  # Before saving, where a failure would leave an archive open, to print a traceback later.
    except Exception as error:
        with suppress(Exception):
            sheet.close()
        # openpyxl keeps the sheet in a temporary file, and with lxml installed its failures are no OSError.
        if type(error).__module__ == "lxml.etree":
            raise OSError(f"the temporary folder failed ({error})") from None
        raise
    book.save(content)
    return content.getvalue()


def _workbook_rows(frames: Iterable[pd.DataFrame]) -> Iterator[tuple[Sequence[str], list[bool]]]:
    """The header and then each row, as text, with which of its cells are numbers."""
    rows = 1
    for frame in frames:
        if rows + len(frame) > limits.MAX_WORKBOOK_ROWS or frame.shape[1] > _WORKBOOK_COLUMNS:
            raise InputError(
                f"An xlsx file holds at most {limits.MAX_WORKBOOK_ROWS:,} rows and {_WORKBOOK_COLUMNS:,} columns. "
                "Write CSV or Parquet."
            )
        if rows == 1:
            yield list(map(str, frame)), [False] * frame.shape[1]
        rows = rows + len(frame)
        numeric = [dtype.kind in "fiu" for dtype in frame.dtypes]
        for row in zip(*(to_arrow(column).to_pylist() for _, column in frame.items()), strict=True):
            yield row, numeric
