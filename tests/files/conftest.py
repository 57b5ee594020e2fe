"""Small score files whose right reading is known."""

import ast
import shlex

import numpy as np
import pandas as pd
import pytest
import typer

from bayesfuse import InputError, read_trials
from bayesfuse.cli.inputs import labelled_table
from bayesfuse.cli.options import ScoreFiles, TrainingOptions, option_groups
from bayesfuse.errors import command_line


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file of the test's own, and give its path."""

    def write_file(content, name="scores.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def table():
    """60 trials sorted by label, with a fractional and a whole-number system."""
    random = np.random.default_rng(4)
    is_h1 = np.arange(60) < 20
    return pd.DataFrame(
        {
            "enrol": [f"e{row % 7}" for row in range(60)],
            "probe": [f"p{row}" for row in range(60)],
            "label": np.where(is_h1, "target", "nontarget"),
            "face": random.normal(1.5 * is_h1).round(4),
            "finger": random.poisson(6 + 5 * is_h1),
        }
    )


@pytest.fixture(scope="session")
def readings():
    """The table for each reading that a question offers, with its options typed as they are printed.

    The command line and Python must offer the same readings.
    """
    app, tables = typer.Typer(), []

    @app.command()
    @option_groups
    def read(*, files: ScoreFiles, reading: TrainingOptions):
        with command_line():
            tables.append(labelled_table(files, reading))

    command = typer.main.get_command(app)

    def offered(call):
        with pytest.raises(InputError) as question:
            call()
        return [line.rpartition(": ")[2] for line in str(question.value).splitlines()[1:]]

    def follow(path, **given):
        words = [str(path), *(f"--{name}={value}" for name, value in given.items())]
        tables.clear()
        for advice in offered(lambda: command(words, standalone_mode=False)):
            command([*words, *shlex.split(advice)], standalone_mode=False)
        for advice, table in zip(offered(lambda: read_trials(path, **given)), tables, strict=True):
            keywords = ast.parse(f"read({advice})", mode="eval").body.keywords
            found = read_trials(path, **given | {each.arg: ast.literal_eval(each.value) for each in keywords})
            np.testing.assert_array_equal(found.matrix, table.matrix)
            np.testing.assert_array_equal(found.is_h1, table.is_h1)
        return list(tables)

    return follow
