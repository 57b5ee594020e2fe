"""Simulated measurements, from the two-level Normal model."""

import shlex

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.cli import app


@pytest.fixture(scope="session")
def simulate():
    """A table with `source`, `item` and features. Sources have sd 1, and the other sds are relative to that."""

    def table(seed=0, sources=60, items=2, repeats=1, features=3, item_sd=0.3, repeat_sd=0.0):
        rng = np.random.default_rng(seed)
        of_item = np.arange(sources).repeat(items)
        of_row = np.arange(len(of_item)).repeat(repeats)
        values = rng.normal(size=(sources, features))[of_item] + rng.normal(0, item_sd, (len(of_item), features))
        values = values[of_row] + rng.normal(0, repeat_sd, (len(of_row), features))
        ids = {"source": [f"s{seed}-{k}" for k in of_item[of_row]], "item": [f"i{k}" for k in of_row]}
        return pd.DataFrame(ids).join(pd.DataFrame(values).add_prefix("x"))

    return table


@pytest.fixture(scope="session")
def training(simulate):
    return simulate().drop(columns="item")


@pytest.fixture(scope="session")
def model(training):
    return bf.Comparison().fit(training, "source")


@pytest.fixture(scope="session")
def pairs(simulate):
    """Questioned and known items. The first 20 pairs have one source each, and the last 20 two."""
    table = simulate(seed=1, sources=40).filter(like="x")
    first, second = table[::2].reset_index(drop=True), table[1::2]
    return first, pd.concat([second[:20], second[:19:-1]], ignore_index=True)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A command line, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    return lambda line: app(shlex.split(line), standalone_mode=False)
