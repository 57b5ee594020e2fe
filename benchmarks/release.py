"""An earlier release's source, from the git history, to be timed as a peer."""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NAME, COMMIT = "bayesfuse 0.2", "6487ea0"
COMMIT_OF_0_3 = "a381938"


@contextmanager
def source(commit: str = COMMIT) -> Iterator[Path]:
    """A folder that holds its package. It runs on the libraries that are installed now."""
    command = ["git", "archive", commit, "bayesfuse"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True).stdout
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        yield Path(folder)
