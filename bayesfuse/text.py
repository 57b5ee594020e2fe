"""Users' text, made safe to show in a terminal, a page or a figure; and counts and lists in a sentence."""

import re
from collections.abc import Iterable
from typing import SupportsInt

# Control characters but tab and newline, the marks that reverse the direction of text, and undecodable bytes.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(text: str) -> str:
    """As Python would spell it in ASCII."""
    return text.encode("unicode_escape").decode()


def without_controls(text: str) -> str:
    """With each control character shown as its escape."""
    return _CONTROLS.sub(lambda found: escaped(found[0]), text)


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """The first of the items, and how many more there are."""
    listed = list(items)
    shown = separator.join(map(str, listed[:most]))
    return f"{shown} and {len(listed) - most:,} more" if len(listed) > most else shown


def listing(names: Iterable[str], most: int = 20) -> str:
    """The first of the names, in quotation marks."""
    listed = list(names)
    return ", ".join(repr(name[:60]) for name in listed[:most]) + (", …" if len(listed) > most else "")
