"""Counts and lists in a sentence, and users' text made safe to show."""

import re
from collections.abc import Collection, Iterable, Mapping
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


def first_true(candidates: Mapping[str, object]) -> str:
    """The first text whose value is true, or else an empty one."""
    return next(filter(candidates.get, candidates), "")


def all_true(candidates: Mapping[str, object]) -> list[str]:
    """The texts whose values are true."""
    return [text for text, applies in candidates.items() if applies]


def as_sentence(words: str) -> str:
    """With a capital and a full stop. Other letters keep their case, since they may be the user's."""
    return f"{words[0].upper()}{words[1:]}."


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def only_if(condition: object, words: str) -> str:
    """A part of a sentence that may not apply."""
    return words if condition else ""
