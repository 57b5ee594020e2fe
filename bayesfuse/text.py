"""Counts and lists in a sentence, and users' text made safe to show."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import SupportsInt

# Control characters but tab and newline, the marks that reverse the direction of text, and undecodable bytes.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Iterable[object], most: int = 5, separator: str = ", ", count: int | None = None) -> str:
    """The first of the items, and how many more there are. With their `count`, the others are never made."""
    if count is None:
        count = len(items := items if isinstance(items, Collection) else list(items))
    shown = separator.join(map(str, islice(items, most)))
    return f"{shown} and {count - most:,} more" if count > most else shown


def listing(names: Iterable[str], most: int = 20, count: int | None = None) -> str:
    """The first of the names, in quotation marks."""
    return first_few((repr(name[:60]) for name in names), most, count=count)


def escaped(text: str) -> str:
    """As Python would spell it in ASCII."""
    return text.encode("unicode_escape").decode()


def without_controls(text: str) -> str:
    """With each control character shown as its escape."""
    return _CONTROLS.sub(lambda found: escaped(found[0]), text)
