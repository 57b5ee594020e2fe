"""Progress on standard error, for any work that lasts over two seconds."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.25
_LOG_SECONDS = 15.0  # between the lines of a log, which cannot be redrawn

type Advance = Callable[[float], None]


@dataclass
class _Work:
    """Of `total` steps, if that is known, `done` are finished. The one in hand counts for `step` of them."""

    total: float | None
    outer: "_Work | None"
    show: Callable[[float], None]
    done: float = 0.0
    step: float = 1.0

    def advance(self, steps: float) -> None:
        self.done += steps
        self.report(0.0)

    def report(self, within: float) -> None:
        """Pass outward the share that is done, given that of the step in hand."""
        share = min((self.done + self.step * within) / self.total, 1) if self.total else within
        (self.outer.report if self.outer else self.show)(share)


class _Bar:
    """One line, which appears once the work has lasted. Quick work never loads tqdm."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._started = monotonic()
        self._drawing = threading.Lock()
        self._line: Any = None

    def show(self, share: float) -> None:
        seconds = monotonic() - self._started
        if seconds < QUIET_SECONDS:
            return
        from tqdm import tqdm

        # The first hundredth is mostly start-up, which says nothing of the rest.
        left = f"about {max(seconds * (1 - share) / share, 1):.0f} s left" if share >= 0.01 else ""
        with self._drawing:
            if self._line is None:
                can_redraw = sys.stderr.isatty() or "ipykernel" in sys.modules
                self._line = tqdm(
                    desc=self._title,
                    total=1,
                    initial=share,
                    postfix=left,
                    bar_format="{desc}: {percentage:.0f}%{postfix}",
                    leave=False,
                    miniters=0,
                    mininterval=_REDRAW_SECONDS if can_redraw else _LOG_SECONDS,
                )
            self._line.set_postfix_str(left, refresh=False)
            self._line.update(share - self._line.n)

    def close(self) -> None:
        if self._line is not None:
            self._line.close()


_in_thread = threading.local()
_on_screen = threading.Lock()


@contextmanager
def progress(title: str, total: float | None = None, *, shown: bool = True) -> Iterator[Advance]:
    """Give a function that counts finished steps, out of `total` if that is known.

    Only the outermost piece of work is shown: a validation, and not each of its fits.
    """
    outer = getattr(_in_thread, "work", None)
    is_outermost = _on_screen.acquire(blocking=False)
    bar = _Bar(title)
    work = _Work(total, outer, bar.show if is_outermost and shown else lambda share: None)
    try:
        _in_thread.work = work
        yield work.advance
    finally:
        _in_thread.work = outer
        bar.close()
        if is_outermost:
            _on_screen.release()


def tracked[Item](items: Iterable[Item], title: str, total: float) -> Iterator[Item]:
    """The items, as work of which each is one step."""
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance(1)


def working_on(start: float, end: float) -> None:
    """Tell this thread's work in hand which part of the whole comes next, where it could not know its steps."""
    if work := getattr(_in_thread, "work", None):
        work.total = 1
        work.step = end - start
        work.advance(start - work.done)
