"""Counts and lists in a sentence."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import SupportsInt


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
