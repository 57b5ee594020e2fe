"""Any file as blocks of cells. Its first bytes, not its suffix, tell what kind it is."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesfuse.errors import InputError
from bayesfuse.progress import progress, working_on
from bayesfuse.reading.header import HEAD_ROWS
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.reading.text import text_blocks
from bayesfuse.trials import limits

PARQUET_BLOCK_CELLS = 1_000_000
_TOTALS = ("total", "totals", "sum", "mean", "average")
_PACKED: dict[bytes, Callable[[IO[bytes]], object]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# Signatures of files that would otherwise pass for text in an unknown encoding.
_UNREAD = {
    rb".{257}ustar[\0 ]|7z\xbc\xaf|Rar!\x1a": "an archive. Unpack it, and name the score files",
    rb"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as xlsx or CSV",
    rb"RD[XA]\d\n|X\n\0\0": "an R file. Save it as CSV",
    rb"\x93NUMPY|MATLAB \d|\x80[\x02-\x05]": "a numpy, MATLAB or pickle file. Save it as CSV",
}


def read_blocks(path: Path, options: ReadOptions, *, limited: bool) -> Iterator[Sheet]:
    """At least one block, and none without rows. With `limited`, a file beyond the limits is refused."""
    if not path.is_file():
        problem = "is a folder or a pipe. Name a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}.")
    empty = True
    try:
        for block in _blocks(path, options, limited):
            if last := len(block.frame):
                empty = False
                if (first := str(block.frame.iloc[-1, 0])).casefold().rstrip(":") in _TOTALS:
                    raise InputError(
                        f"{block.where([last - 1])} is a row of totals ({first!r}), not a trial. Remove it."
                    )
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise InputError(f"{path} is truncated or damaged: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    if empty:
        raise InputError(f"{path} has no rows of data.")


def read_whole(path: Path, options: ReadOptions) -> Sheet:
    with progress("Reading"):
        blocks = list(read_blocks(path, options, limited=True))
    if len(blocks) == 1:
        return blocks[0]
    frame = pd.concat([block.frame for block in blocks], ignore_index=True)
    lines = np.concatenate([block.lines for block in blocks if block.lines is not None])
    return replace(blocks[0], frame=frame, lines=lines)


def _blocks(path: Path, options: ReadOptions, limited: bool) -> Iterator[Sheet]:
    with path.open("rb") as raw:
        packed = next((unpack for mark, unpack in _PACKED.items() if re.match(mark, raw.peek(8))), None)
        file = cast(IO[bytes], packed(raw)) if packed else raw
        signature = file.read(512)
        file.seek(0)
        for pattern, kind in _UNREAD.items():
            if re.match(pattern, signature, re.DOTALL):
                raise InputError(f"{path} is {kind}.")
        if signature[:4] not in (b"PK\x03\x04", b"\x89HDF", b"PAR1"):
            lines = _count_lines(path, file) if limited else 0
            done = 0.0
            size = max(path.stat().st_size, 1)
            for block in text_blocks(path, file, options):
                working_on(done, done := raw.tell() / size)
                limits.check_limit(lines * len(block.columns), limits.MAX_CELLS, "cells", str(path))
                yield block
            return
        if packed:  # These formats are read out of order.
            file = io.BytesIO(file.read(limits.MAX_WORKBOOK_BYTES + 1))
            limits.check_limit(len(file.getbuffer()), limits.MAX_WORKBOOK_BYTES, "bytes when unpacked", str(path))
        # Their libraries are imported only when needed: a small `fit` is mostly start-up.
        if signature.startswith(b"PK"):
            from bayesfuse.reading.workbook import read_workbook

            yield read_workbook(path, file, options)
        elif signature.startswith(b"PAR1"):
            yield from _parquet_blocks(path, file, limited)
        else:
            from bayesfuse.reading.matrices import read_hdf5

            yield read_hdf5(path, file)


def _count_lines(path: Path, file: IO[bytes]) -> int:
    """Refuse too many lines or bytes. This is quick and takes no memory, however far a packed file expands."""
    lines = -HEAD_ROWS
    while block := file.read(1 << 22):
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        limits.check_limit(lines, limits.MAX_TRIALS, "lines", str(path))
        limits.check_limit(file.tell(), limits.MAX_TEXT_BYTES, "bytes of text", str(path))
    file.seek(0)
    return lines


def _parquet_blocks(path: Path, source: IO[bytes], limited: bool) -> Iterator[Sheet]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(source, pre_buffer=False) as file:
            header = tuple(name.strip() for name in file.schema_arrow.names)
            if limited:
                limits.check_limit(file.metadata.num_rows, limits.MAX_TRIALS, "rows", str(path))
                limits.check_limit(file.metadata.num_rows * len(header), limits.MAX_CELLS, "cells", str(path))
            first = 1
            for batch in file.iter_batches(PARQUET_BLOCK_CELLS // max(len(header), 1) + 1):
                frame = pd.DataFrame({f"column{at}": _series(cells) for at, cells in enumerate(batch.columns, 1)})
                working_on(*np.array([first - 1, first - 1 + len(frame)]) / max(file.metadata.num_rows, 1))
                yield Sheet(path, frame, np.arange(first, first + len(frame)), header, unit="row")
                first += len(frame)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}).") from None


def _series(cells: pa.Array) -> pd.Series:
    """Text is tidied as in any other file. Other types stay, so that they pass through `apply` unchanged."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type in (pa.string(), pa.large_string(), pa.string_view()):
        return pd.Series(pd.array(pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null(""), dtype="str"))
    return pd.Series(pd.arrays.ArrowExtensionArray(cells))
