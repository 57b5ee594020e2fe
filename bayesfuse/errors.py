"""The error and the warning that bayesfuse raises itself, and how their messages name an option."""

import shlex
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_on_command_line = False


class InputError(ValueError):
    """A mistake in the user's data or options. The message names the cause and, if there is one, the fix."""


class FusionWarning(UserWarning):
    """Something about the data or a value that the user should know."""


def option(name: str, value: object = None) -> str:
    """An option as the user would type it: `missing=-1` in Python, and `--missing -1` in a command.

    In a command a list becomes one comma-separated word, a mapping a repeated option, and True or False a flag.
    """
    if not _on_command_line:
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    match value:
        case None | True:
            return f"--{flag}"
        case False:
            return f"--no-{flag}"
        case Mapping():
            return " ".join(option(name, f"{key}={item}") for key, item in value.items())
        case list() | tuple():
            value = ",".join(f'"{item}"' if "," in item else item for item in map(str, value))
    return f"--{flag} {shlex.quote(str(value))}"


def by_interface[T](*, python: T, command: T) -> T:
    """Whichever suits the interface that the user has before them."""
    return command if _on_command_line else python


@contextmanager
def command_line() -> Iterator[None]:
    """Within this block, in every thread, `option` spells flags."""
    global _on_command_line
    before = _on_command_line
    _on_command_line = True
    try:
        yield
    finally:
        _on_command_line = before


def not_none(**given: Any) -> dict[str, Any]:
    """The arguments that were given, to pass on to something that has its own defaults for the rest."""
    return {name: value for name, value in given.items() if value is not None}


def warn(message: str) -> None:
    """Give a `FusionWarning`, at the line of the user's own program."""
    warnings.warn(message, FusionWarning, skip_file_prefixes=(str(Path(__file__).parent),))
