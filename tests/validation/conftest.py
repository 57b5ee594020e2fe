"""Simulated trials whose sources matter, and one validated model that several tests share."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from bayesfuse.cli import app


def simulate_pairs(sources=20, systems=("a",), seed=0, repeats=3, gap=2.5, effect=0.5, prefix="p"):
    """Every pair of sources once, and each with itself `repeats` times. A source shifts all its scores."""
    rng = np.random.default_rng(seed)
    first, second = np.triu_indices(sources, 1)
    own = np.repeat(np.arange(sources), repeats)
    first, second = np.append(first, own), np.append(second, own)
    table = pd.DataFrame({"enrol": first, "probe": second}).map(lambda number: f"{prefix}{number:03}")
    table["label"] = np.where(first == second, "same", "different")
    for system in systems:
        shift = rng.normal(0, effect, sources)
        table[system] = gap * (first == second) + shift[first] + shift[second] + rng.normal(size=len(first))
    return table


@pytest.fixture(scope="session")
def pairs():
    return simulate_pairs


@pytest.fixture(scope="session")
def command():
    """Run a command in this process. An InputError is raised, not printed."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture(scope="session")
def validated(tmp_path_factory, command):
    """A strong and a weak system, fitted and validated by the commands, with markup in the user's text."""
    folder = tmp_path_factory.mktemp("validated")
    strong, weak, room = "<b>$x^$</b>", "weak", "<img src=x.png>"
    table = simulate_pairs(40, [strong, weak], gap=3.5, effect=0.3)
    table[weak] -= 2.5 * (table.label == "same")
    table["room"] = np.where(np.arange(len(table)) % 2, room, "=1+1")
    table.to_csv(folder / "train.csv", index=False)
    command("fit", folder / "train.csv", "--shape", "linear", "-o", folder / "model.nc")
    options = [
        "--shape",
        "linear",
        "--by",
        "room",
        "--folds",
        4,
        "--resamples",
        200,
        "--criterion",
        "eer_convex_hull=0.3",
    ]
    result = command("validate", folder / "train.csv", "-o", folder / "out", *options)
    paths = {"train": folder / "train.csv", "model": folder / "model.nc", "out": folder / "out"}
    return SimpleNamespace(table=table, strong=strong, weak=weak, room=room, result=result, **paths)
