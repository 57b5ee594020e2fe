"""Cells of text as numbers, and the escape that keeps a spreadsheet from running an id as a formula."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesfuse.arrays import Bools, Floats, Ints

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
# Also what was surely meant as a number, though it may not be readable as one: 1,234.5 or 12%.
_NUMERAL = re.compile(
    r"[+\-−]?[$€£]?((\d+([,.'’\s]\d{3})*([.,]\d*)?|[.,]\d+)(e[+\-−]?\d+)?|inf|infinity)\s?[%$€£]?",
    re.IGNORECASE,
)
# What to remove from a name to leave its source, by the mark up to which it is kept: id10270/video/1.wav,
# id10270-video-1, data/id10270/1.wav, Jane_Doe_0001.jpg.
CUTS = {"": "", "/": "/.*", "-": "-.*", "_": "_.*", "last/": r"[/\\][^/\\]*$", "last-": "-[^-]*$", "last_": "_[^_]*$"}
_FORMULA = r"'*[=+\-@\t\r]"


def is_numeral(cell: str) -> bool:
    return _NUMERAL.fullmatch(cell) is not None


def is_fraction(cell: str) -> bool:
    """Whether a cell is a number that is not whole, and so no id."""
    return is_numeral(cell) and re.search(r"[.,]\d*[1-9]|[eE]-", cell) is not None


def is_measurement(cell: str) -> bool:
    """Whether a cell is a fraction, perhaps in brackets or with a unit."""
    return is_fraction(cell) or re.fullmatch(r"\W{0,2}\d*[.,]\d+\s?[^\d.]{1,4}", cell) is not None


def marks_shown(cells: Iterable[str]) -> tuple[Counter[str], dict[str, str]]:
    """How often each decimal mark is sure, and for each a cell such as 1,234, where it may group thousands."""
    sure: Counter[str] = Counter()
    doubtful: dict[str, str] = {}
    for cell in filter(is_numeral, cells):
        if grouped := re.fullmatch(r"[+\-−]?[1-9]\d{0,2}([.,])\d{3}", cell):
            doubtful.setdefault(grouped[1], cell)
        else:
            sure.update(re.findall("[.,]", cell)[-1:])
    return sure, doubtful


def to_arrow(column: pd.Series | pd.arrays.ArrowExtensionArray) -> pa.ChunkedArray:
    """Any column as text, with "" for an empty cell."""
    try:
        values = pa.chunked_array(pa.array(column, from_pandas=True)).cast(pa.large_string())
    except pa.ArrowException:  # Lists, and mixtures of types.
        values = pa.chunked_array([pa.array(pd.Series(column).map(str, na_action="ignore"), pa.large_string())])
    return values.fill_null("")


def as_text(column: pd.Series) -> pd.Series:
    return pd.Series(pd.array(to_arrow(column), dtype="str"), index=column.index, name=column.name)


def as_ids(column: pd.Series, cut: str = "") -> pa.ChunkedArray:
    """Text up to one of the `CUTS`. 7.0 is 7, as pandas writes whole numbers in a column with a gap."""
    ids = to_arrow(column)
    if pc.any(pc.ends_with(ids[:100], ".0")).as_py():
        ids = pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
    return pc.replace_substring_regex(ids, CUTS[cut], "") if cut else ids


def up_to(cut: str) -> str:
    return f", up to the {'last' if cut[1:] else 'first'} {cut[-1]!r}" if cut else ""


def sample(column: pd.Series, missing: Collection[str] = ("",), size: int = 500) -> list[str]:
    """Filled cells from all over a column."""
    whole = pa.chunked_array(pa.array(column, from_pandas=True))
    step = max(1, len(column) // size)
    # Chunk by chunk, since a stride over the whole column would first copy it.
    spread = pa.chunked_array([chunk[::step] for chunk in whole.chunks], whole.type)
    cells = to_arrow(pd.arrays.ArrowExtensionArray(spread)).to_pylist()
    if (found := [cell for cell in cells if cell.lower() not in missing]) or step == 1:
        return found
    return sample(column[~as_text(column).str.lower().isin(missing)], missing, size)


def few_values(column: pd.Series, most: int = 6) -> set[str]:
    """The distinct cells of a sample, if they are as few as those of labels, and otherwise none."""
    found = set(sample(column))
    return found if len({cell.casefold() for cell in found}) <= most else set()


def distinct_codes(*columns: pd.Series) -> tuple[Ints, pa.Array]:
    """A number for each cell, as (rows, columns), and the text for which each number stands."""
    coded = pa.chunked_array([chunk for cells in columns for chunk in to_arrow(cells).chunks]).dictionary_encode()
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in coded.chunks], dtype=np.int64)
    return codes.reshape(len(columns), -1).T, coded.chunk(0).dictionary


def share(flags: Iterable[bool]) -> float:
    listed = list(flags)
    return sum(listed) / max(len(listed), 1)


def parse_numbers(column: pd.Series, decimal: str, missing: Collection[str]) -> tuple[Floats, Bools]:
    """The column as floats, NaN where a score is missing, and which of its cells are not numbers."""
    if column.dtype.kind in "fiu":
        return column.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(column), dtype=bool)
    cells = numbers = to_arrow(column)
    if decimal == ",":
        # Beside decimal commas a point may group thousands, so it must not pass as a decimal point.
        numbers = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    try:
        return numbers.cast(pa.float64()).to_numpy(), np.zeros(len(column), dtype=bool)
    except pa.ArrowInvalid:
        numbers = pc.replace_substring(numbers, "−", "-")
        readable = pc.match_substring_regex(numbers, _NUMBER)
        absent = pc.is_in(pc.utf8_lower(cells), pa.array(list(missing), pa.large_string()))
        values = pc.if_else(readable, numbers, None).cast(pa.float64()).to_numpy()
        return values, ~pc.or_(readable, absent).to_numpy()


def target_labels(is_h1: Bools, is_spoof: Bools | bool = False) -> pd.api.extensions.ExtensionArray:
    """Labels for trials whose file shows their class in another way."""
    return pd.array(["nontarget", "target", "spoof"], dtype="str").take(np.where(is_spoof, 2, is_h1))


def escape(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run. Numbers are left as they are."""
    risky = pc.match_substring_regex(cells, f"^{_FORMULA}")
    if not pc.any(risky).as_py():
        return cells
    number = pc.match_substring_regex(pc.replace_substring(cells, ",", "."), _NUMBER)
    return pc.if_else(pc.and_not(risky, number), pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def unescape(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
