"""Printing that no encoding can crash, and with which no text from a file can steer the terminal."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO, cast

from bayesfuse.text import escaped, without_controls

_PLAIN = str.maketrans({"−": "-", "–": "-", "…": "...", "×": "x", "±": "+/-", "≥": ">=", "≤": "<="})


class _Visible:
    """A stream that shows control characters as escapes."""

    def __init__(self, stream: TextIO) -> None:
        # rich writes to the stream of this name, so its own colours and progress bars still work.
        self.rich_proxied_file = stream

    def write(self, text: str) -> int:
        return self.rich_proxied_file.write(without_controls(text))

    def __getattr__(self, name: str) -> object:
        return getattr(self.rich_proxied_file, name)


def _substitute(error: UnicodeError) -> tuple[str, int]:
    """What an encoding lacks: our own signs in plain form, and any other character as its escape."""
    assert isinstance(error, UnicodeEncodeError)
    return escaped(error.object[error.start : error.end].translate(_PLAIN)), error.end


@contextmanager
def safe_printing() -> Iterator[None]:
    """Within this block, whatever is printed to standard output or standard error is safe."""
    codecs.register_error("bayesfuse", _substitute)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bayesfuse")
    with redirect_stdout(cast(TextIO, _Visible(sys.stdout))), redirect_stderr(cast(TextIO, _Visible(sys.stderr))):
        yield
