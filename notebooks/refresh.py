"""Run the notebooks, and store them with their outputs: `uv run python notebooks/refresh.py [NOTEBOOK ...]`."""

import re
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

MOST_BYTES = 1_000_000
_PROGRESS = re.compile(r"\r[^\r\n]*")  # A progress line redraws itself, and at last wipes itself out.
_PATH = re.compile(r"site-packages|/(home|root|tmp|Users)/|[A-Z]:\\\\")


def faults(notebook: nbformat.NotebookNode) -> list[str]:
    """What keeps a notebook from being read as it stands."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    found = ["A cell has not been run."] * any(cell.execution_count is None for cell in code)
    for output in (output for cell in code for output in cell.outputs):
        text = output.get("text", "") + output.get("data", {}).get("text/plain", "")
        if output.get("name") == "stderr" or output.output_type == "error" or _PATH.search(text):
            found.append(f"An output has a warning or a path: {text[:300]}")
    return found + ["It is over a megabyte."] * (len(nbformat.writes(notebook).encode()) > MOST_BYTES)


def refresh(path: Path) -> list[str]:
    """The notebook is left as it was if there are any faults, which are returned."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=None, record_timing=False, coalesce_streams=False).execute(cwd=folder)
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [
                each for each in cell.outputs if each.get("name") != "stderr" or _PROGRESS.sub("", each.text)
            ]
    if not (found := faults(notebook)):
        nbformat.write(notebook, path)
    return found


if __name__ == "__main__":
    failed = False
    for path in map(Path, sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb"))):
        found = refresh(path)
        print(f"{path.name}: {' '.join(found) or 'refreshed.'}", flush=True)
        failed |= bool(found)
    sys.exit(failed)
