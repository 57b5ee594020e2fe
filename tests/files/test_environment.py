"""Terminals, read-only installs and limited cores."""

import io
import os
import sys

import pytest

from bayesfuse.cli.terminal import replace_unprintable, say, show
from bayesfuse.numerics.threads import free_cores
from bayesfuse.progress import progress


def test_any_text_is_printed_safely(monkeypatch):
    streams = {name: io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n") for name in ("stdout", "stderr")}
    for name, stream in streams.items():
        monkeypatch.setattr(sys, name, stream)
    replace_unprintable()
    show("é −1 声\x1b[2J\r\u202e")
    say("é −1 声\x1b[2J\r\u202e")
    for stream in streams.values():
        stream.flush()
        assert stream.buffer.getvalue().decode("cp1252") == "é -1 \\u58f0\\x1b[2J\\r\\u202e\n"


def test_a_progress_bar_keeps_its_own_control_codes(monkeypatch, capsys):
    monkeypatch.setattr("bayesfuse.progress.QUIET_SECONDS", 0)
    replace_unprintable()
    with progress("Working", 2) as advance:
        advance(1)
    shown = capsys.readouterr().err
    assert "\rWorking" in shown
    assert "\\r" not in shown


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_keep_to_the_cores_allowed(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert free_cores() == 1
    finally:
        os.sched_setaffinity(0, cores)
