"""What is written is read back unchanged, and nothing is half written or overwritten."""

import gzip
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayesfuse import InputError, read_cases, write_table
from bayesfuse.writing.atomic import check_output, whole_file

# The reader trims every cell.
IDS = st.text("=+-@'\",;1.eaé \n", min_size=1, max_size=6).map(str.strip).filter(bool) | st.sampled_from(["007", "NA"])
SCORES = st.floats(allow_infinity=False)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet"])
@settings(
    derandomize=True,
    max_examples=30,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(rows=st.lists(st.tuples(IDS, SCORES, SCORES), min_size=1, max_size=6))
def test_write_then_read(suffix, rows, tmp_path):
    frame = pd.DataFrame(rows, columns=["id", "a", "=b"])
    write_table(frame, tmp_path / f"t{suffix}")
    found = read_cases(tmp_path / f"t{suffix}", systems=["a", "=b"])
    assert list(found.frame["id"]) == list(frame["id"])
    np.testing.assert_array_equal(found.matrix, frame[["a", "=b"]])


def test_a_formula_stays_text_and_a_number_a_number(tmp_path):
    frame = pd.DataFrame({"id": ["=1+1", "-5", "'@x", "it's"], "score": [-1.5, 0.1 + 0.2, np.nan, 7]})
    write_table(frame, tmp_path / "t.csv")
    write_table(frame, tmp_path / "t.xlsx")
    assert (tmp_path / "t.csv").read_text() == "id,score\n'=1+1,-1.5\n-5,0.30000000000000004\n''@x,\nit's,7\n"
    first = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in first] == [("=1+1", "s"), (-1.5, "n")]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_not_overwritten_under_another_name(link, write, tmp_path):
    path, alias = write("input"), tmp_path / "alias.csv"
    getattr(alias, link)(path)
    with pytest.raises(InputError, match="would overwrite the input"):
        write_table(pd.DataFrame({"a": [1]}), alias, inputs=[path])
    assert path.read_text() == "input"


@pytest.mark.parametrize(("suffix", "start"), [("parquet", b"PAR1"), ("xlsx", b"PK")])
def test_gz_packs_any_format(suffix, start, tmp_path):
    path = tmp_path / f"t.{suffix}.gz"
    write_table(pd.DataFrame({"id": ["x"], "a": [0.5]}), path)
    assert gzip.decompress(path.read_bytes()).startswith(start)
    assert read_cases(path).matrix.tolist() == [[0.5]]


def test_a_workbook_ends_at_excels_last_column(tmp_path):
    with pytest.raises(InputError, match="16,384 columns"):
        write_table(pd.DataFrame(np.zeros((1, 16_385))), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd and /dev/full")


@linux
def test_an_open_file_is_appended_to_and_only_after_success(write, tmp_path):
    path = write("earlier\n")
    with path.open("a") as appended:
        (link := tmp_path / "stdout").symlink_to(f"/dev/fd/{appended.fileno()}")
        with pytest.raises(KeyboardInterrupt), whole_file(link) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt
        write_table(pd.DataFrame({"a": [1]}), link)
    assert path.read_text() == "earlier\na\n1\n"


@linux
def test_devices_and_folders_that_take_nothing(write):
    write_table(pd.DataFrame({"a": [1]}), os.devnull)
    assert Path(os.devnull).is_char_device()
    with pytest.raises(InputError, match="Cannot write /dev/full: No space"):
        write_table(pd.DataFrame({"a": [1]}), "/dev/full")
    with pytest.raises(InputError, match="Cannot write"):
        check_output(write("a file") / "new" / "report.html")


@linux
def test_sigterm_leaves_nothing(tmp_path):
    script = """
import signal, sys
from bayesfuse.writing.atomic import whole_file
with whole_file(sys.argv[1]) as temporary:
    temporary.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "out.csv"], check=False)
    assert result.returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())
