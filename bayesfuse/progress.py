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
    """`inner` is the work in hand within it, in the same thread, whose own share fills in that of the next step."""

    def __init__(self, title: str, total: float | None) -> None:
        self.title, self.total, self.done, self.inner = title, total, 0.0, cast(_Work | None, None)
        self.step, self.started, self.finished = 1.0, monotonic(), threading.Event()

    def advance(self, steps: float = 1) -> None:
        self.done += steps

    @property
    def share(self) -> float | None:
        """Of the work that is done, if that is known."""
        within = None if (inner := self.inner) is None else inner.share
        return min((self.done + self.step * (within or 0)) / self.total, 1) if self.total else within

    def show(self) -> None:
        if self.finished.is_set():
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        console = Console(stderr=True)
        console.file = console.file  # Fixed now, since the bar puts a proxy in the place of standard error.
        if console.is_jupyter:  # where Rich would need ipywidgets, but a carriage return redraws a line
            width = 0
            while not self.finished.wait(_REDRAW_SECONDS):
                width = max(width, len(line := str(self)))
                print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
            return
        if not console.is_terminal:
            print(self, file=sys.stderr)
            while not self.finished.wait(_LOG_SECONDS):
                print(self, file=sys.stderr)
            return
        columns = BarColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(str(self), total=None if self.share is None else 1)
            while not self.finished.wait(_REDRAW_SECONDS):
                share = self.share
                bar.update(task, total=None if share is None else 1, completed=share, description=str(self))

    def __str__(self) -> str:
        share, seconds = self.share, monotonic() - self.started
        if share is None:
            return f"{self.title}: {seconds:.0f} s"
        left = f", about {max(seconds * (1 - share) / share, 1):.0f} s left" if share else ""
        return f"{self.title}: {share:.0%} after {seconds:.0f} s{left}"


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


_watcher, _in_thread = _Watcher(), threading.local()


@contextmanager
def progress(title: str, total: float | None = None, *, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Give a function that counts finished steps, out of `total` if that is known.

    Only the outermost piece of work is shown: a validation, and not each of its fits.
    """
    work, outer = _Work(title, total), getattr(_in_thread, "work", None)
    outermost = _watcher.busy.acquire(blocking=False)
    try:
        _in_thread.work = work
        if outer:
            outer.inner = work
        if outermost and shown:
            _watcher.watch(work)
        yield work.advance
    finally:
        _in_thread.work = outer
        if outer:
            outer.inner = None
        if outermost:
            work.finished.set()
            _watcher.work = None
            with _watcher.drawing:  # The bar is gone before the caller prints.
                _watcher.busy.release()


def working_on(start: float, end: float) -> None:
    """Tell this thread's work in hand which part of the whole comes next, where it could not know its steps."""
    if work := getattr(_in_thread, "work", None):
        work.total, work.done, work.step = 1, start, end - start
