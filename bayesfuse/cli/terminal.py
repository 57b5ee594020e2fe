"""Printing that no encoding can crash, and with which no text from a file can steer the terminal.

Commands print only through this module, and ruff holds them to that.
"""

import codecs
import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bayesfuse.errors import FusionWarning
from bayesfuse.text import escaped, without_controls

_PLAIN = str.maketrans({"−": "-", "–": "-", "…": "...", "×": "x", "±": "+/-", "≥": ">=", "≤": "<="})
_warned: set[str] = set()  # in this command


def show(result: object) -> None:
    """To standard output."""
    print(without_controls(str(result)))  # noqa: T201


def say(message: str) -> None:
    """To standard error."""
    print(without_controls(message), file=sys.stderr)  # noqa: T201


def tell(*notes: str) -> None:
    """Say each as a note, unless it has come as a warning."""
    for note in notes:
        if note not in _warned:
            say(f"Note: {note}")


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Within this block, whatever Python's interface warns of is told as a note."""

    def show_warning(message: Warning | str, *_: object) -> None:
        tell(str(message))
        _warned.add(str(message))

    _warned.clear()
    with warnings.catch_warnings(action="always", category=FusionWarning):
        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield


def replace_unprintable() -> None:
    """From now on, what an encoding lacks is printed in another form."""
    codecs.register_error("bayesfuse", _substitute)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bayesfuse")


def _substitute(error: UnicodeError) -> tuple[str, int]:
    """Our own signs in plain form, and any other character as its escape."""
    assert isinstance(error, UnicodeEncodeError)
    return escaped(error.object[error.start : error.end].translate(_PLAIN)), error.end
