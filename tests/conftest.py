"""Fixtures that several test folders use."""

import gc
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core
gc.set_threshold(50_000)  # The libraries make a million lasting objects, which are slow to search for garbage.


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's real scores, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real scores are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def simulated_data():
    """The folder of simulated tables whose exact Bayes factors are known."""
    return Path(__file__).parent / "data"


@pytest.fixture
def run_command(tmp_path):
    """Run `bayesfuse ARGS` in a process of its own, from the test's folder."""

    def run(*arguments):
        command = [sys.executable, "-m", "bayesfuse", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.fixture(scope="session")
def hostile():
    return runpy.run_path(str(Path(__file__).with_name("hostile_sets.py")))["hostile"]


@pytest.fixture(scope="session")
def reference():
    """The default model as a plain program, which shares no code with the package."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("additive_model.py"))))
