"""Fixtures that several test folders use."""

import gc
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core
gc.set_threshold(500_000)  # The libraries make millions of lasting objects, which are slow to search for garbage.

SAMPLING = re.compile(
    "sampling|notebook_runs|code_of_a_page|bayes_factor_study|test_demo|hand_the_fit_to_pymc|curve_ends|plots.routes"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share fixtures, and those that sample share compiled models. So each group gets one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("sampling" if SAMPLING.search(item.nodeid) else item.path.stem))
    gc.freeze()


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


@pytest.fixture
def without_pictures(monkeypatch):
    """They take most of the time of a small validation's report. For tests that read only its words and numbers."""
    monkeypatch.setattr("bayesfuse.reports.validation_report.validation_pictures", lambda validation: [])


@pytest.fixture(scope="session")
def hostile():
    return runpy.run_path(str(Path(__file__).with_name("hostile_sets.py")))["hostile"]


@pytest.fixture(scope="session")
def simulate_pairs():
    return runpy.run_path(str(Path(__file__).with_name("shared_sources.py")))["simulate_pairs"]


@pytest.fixture(scope="session")
def reference():
    """The default model as a plain program, which shares no code with the package."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("additive_model.py"))))


@pytest.fixture(scope="session")
def truths():
    """Families of scores whose likelihood ratio is known."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("known_truth.py"))))
