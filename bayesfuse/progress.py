"""Progress on standard error, for any work that lasts over two seconds."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

QUIET_SECONDS = 2.0
_LOG_SECONDS = 15.0  # between the lines of a log, which cannot be redrawn
_REDRAW_SECONDS = 0.25

# Only the outermost piece of work is shown: a validation, and not each of its fits.
_showing = threading.Lock()


class _Work:
    def __init__(self, title: str, total: int | None) -> None:
        self.title, self.total, self.done = title, total, 0
        self.started, self.finished = monotonic(), threading.Event()

    def advance(self, steps: int = 1) -> None:
        self.done += steps

    def show(self) -> None:
        if self.finished.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        console = Console(stderr=True)
        if not (console.is_terminal or console.is_jupyter):
            print(self, file=sys.stderr)
            while not self.finished.wait(_LOG_SECONDS):
                print(self, file=sys.stderr)
            return
        columns = BarColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(str(self), total=self.total)
            while not self.finished.wait(_REDRAW_SECONDS):
                bar.update(task, completed=self.done, description=str(self))

    def __str__(self) -> str:
        share = f"{min(self.done / self.total, 1):.0%} after " if self.total else ""
        return f"{self.title}: {share}{monotonic() - self.started:.0f} s"


@contextmanager
def progress(title: str, total: int | None = None, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Give a function that counts finished steps, out of `total` if that is known."""
    work = _Work(title, total)
    if not _showing.acquire(blocking=False):
        yield work.advance
        return
    display = threading.Thread(target=work.show if shown else None, daemon=True)
    try:
        display.start()
        yield work.advance
    finally:
        work.finished.set()
        _showing.release()
        display.join()
