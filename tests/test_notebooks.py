"""Every notebook is stored with clean outputs, and still runs from top to bottom, at reduced size."""

import ast
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import pytensor
import pytest
from IPython.core.formatters import DisplayFormatter

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


@pytest.fixture(scope="module")
def refresher():
    return SimpleNamespace(**runpy.run_path(str(FOLDER / "refresh.py")))


def test_the_notebooks_are_found():
    assert {path.name[0] for path in NOTEBOOKS} >= set("123456789")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_stored_with_clean_outputs(path, refresher):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert refresher.faults(notebook) == []
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


def test_refreshing_drops_progress_and_refuses_a_warning(refresher, tmp_path):
    path = tmp_path / "small.ipynb"
    progress = "import sys; print('\\rFitting: 50%', end='', file=sys.stderr); 6 * 7"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(progress)]), path)
    assert refresher.refresh(path) == []
    notebook = nbformat.read(path, as_version=4)
    assert [output.data["text/plain"] for output in notebook.cells[0].outputs] == ["42"]
    notebook.cells[0].outputs.append(nbformat.v4.new_output("stream", name="stderr", text="UserWarning"))
    assert "has a warning" in refresher.faults(notebook)[0]


@pytest.mark.notebooks
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_draws(path, tmp_path, monkeypatch):
    """In this process, which has PyMC's models compiled already. A cell's last value is formatted as Jupyter would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAYESFUSE_QUICK", "1")
    names, figures, formatter = {}, 0, DisplayFormatter()
    with plt.rc_context(), pytensor.config.change_flags(mode="FAST_COMPILE"):  # nutpie still compiles.
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type != "code":
                continue
            tree = ast.parse(cell.source)
            last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) and not cell.source.endswith(";") else None
            exec(compile(tree, path.name, "exec"), names)
            if last is not None:
                assert formatter.format(eval(compile(ast.Expression(last.value), path.name, "eval"), names))[0]
            for number in plt.get_fignums():
                plt.figure(number).draw_without_rendering()
                figures += 1
            plt.close("all")
    assert figures
