"""The error and the warning that bayesfuse raises itself, and how their messages name an option."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

_on_command_line = False


class InputError(ValueError):
    """A mistake in the user's data or options. The message names the cause and, if there is one, the fix."""


class FusionWarning(UserWarning):
    """Something about the data or a value that the user should know."""


def option(name: str, value: object = None) -> str:
    """An option as the user would type it: `missing=-1` in Python, and `--missing -1` in a command.

    A list becomes one comma-separated word, and True or False a flag.
    """
    if not _on_command_line:
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag} {shlex.quote(','.join(map(str, value)) if isinstance(value, list | tuple) else str(value))}"


@contextmanager
def command_line() -> Iterator[None]:
    """Within this block, in every thread, `option` spells flags."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before
