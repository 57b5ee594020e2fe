"""Outputs are written whole or not at all, and never over an input."""

import io
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError
from bayesfuse.text import without_controls

_MOST_LINKS = 40  # as Linux has it


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that cannot be written, or is one of the inputs under any name. Call it before long work.

    It leaves nothing behind, not even the folders that the output will need.
    """
    output = Path(path)
    with _plain_errors(path):
        if output.is_dir():
            raise InputError(f"The output {output} is a folder. Name a file.")
        for source in inputs:
            if output.is_file() and Path(source).exists() and output.samefile(source):
                raise InputError(f"The output {output} would overwrite the input {source}. Choose another name.")
        if _descriptor(output) is None and output.exists() and not os.access(output, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        if not _is_stream(output):
            if (folder := next(filter(Path.exists, output.resolve().parents), None)) is None:
                raise InputError(f"Cannot write {path}: there is no drive {output.resolve().anchor}.")
            # Not by `tempfile`, which on Windows takes a denied folder for a name in use, and tries for ever.
            (trial := folder / _unused_name("")).touch(exist_ok=False)
            trial.unlink()


@contextmanager
def whole_file(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Give a temporary file with the same suffix, whose content goes to `path` if the block ends without an error.

    A file is replaced in one step. A pipe, a device or standard output is written to where it stands.
    """
    check_output(path, inputs)
    output = Path(path)
    with _unwound_by_sigterm(), _plain_errors(path):
        if _is_stream(output):
            descriptor = _descriptor(output)
            with _spooled(output.suffix, output if descriptor is None else descriptor) as temporary:
                yield temporary
            return
        temporary = output.resolve().with_name(_unused_name(output.suffix))
        temporary.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.touch()
            if output.exists():
                shutil.copymode(output, temporary)
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            temporary.replace(output.resolve())
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def whole_stdout() -> Iterator[Path]:
    """As `whole_file`, for standard output."""
    with _unwound_by_sigterm(), _plain_errors("to standard output"), _spooled("", None) as temporary:
        yield temporary


@contextmanager
def _spooled(suffix: str, stream: Path | int | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        temporary = Path(folder, f"output{suffix}")
        temporary.touch()
        yield temporary
        sys.stdout.flush()
        with temporary.open("rb") as content:
            if stream in (None, 1) and sys.stdout.isatty():  # A file's control characters must not steer it.
                sys.stdout.writelines(map(without_controls, io.TextIOWrapper(content, "utf-8", "replace")))
            elif stream is None:
                shutil.copyfileobj(content, sys.stdout.buffer)
            else:  # Opening /dev/stdout anew would truncate the file that the shell appends to.
                with open(stream, "wb", closefd=isinstance(stream, Path)) as target:
                    shutil.copyfileobj(content, target)
        sys.stdout.flush()


def _unused_name(suffix: str) -> str:
    return f".partial-{uuid.uuid4().hex[:8]}{suffix}"


def _is_stream(path: Path) -> bool:
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    """The open file of this process that a name such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        path = path.parent.resolve() / path.name
        if found := re.fullmatch(rf"/(?:dev|proc/{os.getpid()})/fd/(\d+)", str(path)):
            return int(found[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _plain_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # A reader such as `head` has seen enough.
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {os.strerror(error.errno) if error.errno else error}.") from None


@contextmanager
def _unwound_by_sigterm() -> Iterator[None]:
    """By default SIGTERM ends Python at once, which would leave the temporary file."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
