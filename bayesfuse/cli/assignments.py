"""Repeated NAME=VALUE options."""

from collections.abc import Iterable

from bayesfuse.errors import InputError


def numbers_by_name(texts: Iterable[str], option: str, example: str) -> dict[str, float]:
    numbers = {}
    for name, value in _once_each((text.rpartition("=") for text in texts), option).items():
        try:
            numbers[name] = float(value if name else "")
        except ValueError:
            given = f"{name}={value}" if name else value
            raise InputError(f"{option} takes a name and a number, such as {example}, not {given!r}.") from None
    return numbers


def texts_by_name(texts: Iterable[str], option: str, example: str) -> dict[str, str]:
    named = _once_each((text.partition("=") for text in texts), option)
    if "" in named or not all(named.values()):
        raise InputError(f"{option} takes a name and a value, such as {example}.")
    return named


def _once_each(parts: Iterable[tuple[str, str, str]], option: str) -> dict[str, str]:
    named = {}
    for name, _, value in parts:
        if name.strip() and name.strip() in named:
            raise InputError(f"{option} names {name.strip()!r} twice.")
        named[name.strip()] = value.strip()
    return named
