"""Progress on standard error, for any work that lasts over two seconds."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic, sleep
from typing import cast

QUIET_SECONDS = 2.0
_LOG_SECONDS = 15.0  # between the lines of a log, which cannot be redrawn
_REDRAW_SECONDS = 0.25


class _Work:
    def __init__(self, title: str, total: int | None) -> None:
        self.title, self.total, self.done = title, total, 0
        self.started, self.finished = monotonic(), threading.Event()

    def advance(self, steps: int = 1) -> None:
        self.done += steps

    def show(self) -> None:
        if self.finished.is_set():
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        console = Console(stderr=True)
        console.file = console.file  # Fixed now, since the bar puts a proxy in the place of standard error.
        if console.is_jupyter:  # where Rich would need ipywidgets, but a carriage return redraws a line
            while not self.finished.wait(_REDRAW_SECONDS):
                print(f"\r{self}", end="", file=sys.stderr, flush=True)
            print(f"\r{' ' * len(str(self))}\r", end="", file=sys.stderr, flush=True)
            return
        if not console.is_terminal:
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


class _Watcher:
    """One thread that looks at the work in hand now and then, so that starting quick work costs next to nothing."""

    def __init__(self) -> None:
        self.busy, self.drawing, self.work = threading.Lock(), threading.Lock(), cast(_Work | None, None)
        self._thread: threading.Thread | None = None

    def watch(self, work: _Work) -> None:
        with self.drawing:
            self.work = work
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def _run(self) -> None:
        """It ends when there is no work, so that an idle program has no thread of ours."""
        while True:
            sleep(_REDRAW_SECONDS)
            with self.drawing:
                if (work := self.work) is None:
                    self._thread = None
                    return
                if monotonic() - work.started > QUIET_SECONDS:
                    work.show()


_watcher = _Watcher()


@contextmanager
def progress(title: str, total: int | None = None, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Give a function that counts finished steps, out of `total` if that is known.

    Only the outermost piece of work is shown: a validation, and not each of its fits.
    """
    work = _Work(title, total)
    if not _watcher.busy.acquire(blocking=False):
        yield work.advance
        return
    try:
        if shown:
            _watcher.watch(work)
        yield work.advance
    finally:
        work.finished.set()
        _watcher.work = None
        with _watcher.drawing:  # The bar is gone before the caller prints.
            _watcher.busy.release()
