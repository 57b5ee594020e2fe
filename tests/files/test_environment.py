"""Terminals, read-only installs and limited cores."""

import io
import os
import subprocess
import sys
import time

import pytest
import typer

from bayesfuse.cli.terminal import safe_printing
from bayesfuse.numerics.threads import thread_count
from bayesfuse.progress import progress

KERNELS = """
import pieces
from bayesfuse.numerics.simd import callback, kernel

@kernel
def twice(x):
    return 2 * pieces.shifted(x)

@callback("float64(float64)")
def thrice(x):
    return 3 * pieces.shifted(x)

print(twice(1.0), thrice.ctypes(1.0), len(twice.stats.cache_hits) + thrice.cache_hits)
"""
PIECES = "from bayesfuse.numerics.simd import inlined\n@inlined\ndef shifted(x):\n    return x + {}\n"


def test_any_text_is_printed_safely(monkeypatch):
    streams = {name: io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n") for name in ("stdout", "stderr")}
    for name, stream in streams.items():
        monkeypatch.setattr(sys, name, stream)
    with safe_printing():
        print("é −1 声\x1b[2J\r\u202e", flush=True)
        typer.echo("é −1 声\x1b[2J\r\u202e", err=True, color=True)
    for stream in streams.values():
        assert stream.buffer.getvalue().decode("cp1252") == "é -1 \\u58f0\\x1b[2J\\r\\u202e\n"


def test_a_progress_bar_keeps_its_own_control_codes(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("bayesfuse.progress.QUIET_SECONDS", 0)
    shown = ""
    with safe_printing(), progress("Working"):
        for _ in range(200):
            time.sleep(0.05)
            if (shown := shown + capsys.readouterr().err).count("Working") > 1:
                break
    assert "\x1b[2K" in shown
    assert "\\x1b" not in shown


def test_compiled_code_is_kept_but_never_stale_nor_in_the_way(write, tmp_path):
    command = [sys.executable, "-B", write(KERNELS, "kernels.py")]  # Once: older numba goes by the file's date.

    def run(shift, **environment):
        write(PIECES.format(shift), "pieces.py")
        return subprocess.check_output(command, env=os.environ | environment, text=True).split()

    assert run(1) == ["4.0", "6.0", "0"]
    assert run(1) == ["4.0", "6.0", "2"]
    assert run(2) == ["6.0", "9.0", "0"]
    # A folder under a file cannot be made, even by root.
    nowhere = {"NUMBA_CACHE_DIR": f"{tmp_path}/pieces.py/x", "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert run(2, **nowhere) == ["6.0", "9.0", "0"]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_keep_to_the_cores_allowed(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert thread_count() == 1
    finally:
        os.sched_setaffinity(0, cores)
