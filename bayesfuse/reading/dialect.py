"""How the cells of a text file are separated, and which decimal mark its numbers have."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from bayesfuse.errors import InputError, option
from bayesfuse.reading.cells import is_numeral, marks_shown
from bayesfuse.reading.delimited import SPACES, split_rows
from bayesfuse.reading.header import Row, usual_width
from bayesfuse.reading.options import ReadOptions
from bayesfuse.trials.labels import means_h1
from bayesfuse.trials.limits import MAX_COLUMNS, check_limit

ONE_COLUMN = "\x1f"  # a separator that no file holds
_DECIMAL_COMMA = re.compile(r"[+\-−]?\d+,\d+([eE][+-]?\d+)?")


def find_delimiter(path: Path, head: Sequence[str], options: ReadOptions) -> str:
    """The separator that parts these first lines into the most numbers and labels, and the evenest rows."""
    if not (text := "".join(head)).strip():
        raise InputError(f"{path} is empty.")
    merits = {}
    for delimiter in [mark for mark in "\t;,|" if mark in text] + [SPACES]:
        widest = max(len(line.split(None if delimiter == SPACES else delimiter)) for line in head)
        check_limit(widest, MAX_COLUMNS, "columns", str(path))
        rows = [row for row in split_rows(text, delimiter).values() if row != [""]] or [[""]]
        width = usual_width(rows)
        typical = [row for row in rows if len(row) == width]
        indented = delimiter == "\t" and all(sum(map(bool, row)) < 2 for row in rows)
        if width == 1 or indented or (delimiter == "," and _commas_are_decimal(path, typical, rows, options)):
            continue
        merits[delimiter] = (sum(map(_is_value, chain(*typical[-20:]))), len(typical))
    # Free text is full of spaces, so they separate only where nothing else finds a value.
    if any(values for delimiter, (values, _) in merits.items() if delimiter != SPACES):
        merits.pop(SPACES, None)
    return max(merits, key=lambda delimiter: merits[delimiter], default=ONE_COLUMN)


def decimal_mark(path: Path, cells: Iterable[str], usual: str, options: ReadOptions) -> str:
    """The mark that most of these numbers show, or else the usual one."""
    if options.decimal:
        return options.decimal
    sure, doubtful = marks_shown(cells)
    mark = "," if usual == "." else "."
    if mark in doubtful and not sure:
        raise InputError(
            f"{path}: in {doubtful[mark]!r}, {mark!r} may be the decimal mark or may group thousands. If it is the "
            f"decimal mark, give {option('decimal', mark)}; if not, save the numbers without it."
        )
    return sure.most_common(1)[0][0] if sure else usual


def _is_value(cell: str) -> bool:
    return is_numeral(cell) or means_h1(cell) is not None


def _commas_are_decimal(path: Path, typical: Sequence[Row], rows: Sequence[Row], options: ReadOptions) -> bool:
    tokens = [token for row in typical for token in ",".join(row).split()]
    with_comma = [token for token in tokens if "," in token]
    if options.decimal == "." or not all(_DECIMAL_COMMA.fullmatch(token) for token in with_comma):
        return False
    no_two_integers = any(re.search(r"^-0,|,0\d", token) for token in with_comma)
    if options.decimal or len(rows) > len(typical) or len(tokens) > len(typical) or no_two_integers:
        return True
    raise options.question(
        f"{path}: {tokens[0]!r} may be one number with a decimal comma, or two columns.",
        [("one number", {"decimal": ","}), ("two columns", {"decimal": "."})],
    )
