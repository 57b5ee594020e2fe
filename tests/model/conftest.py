import numpy as np
import pandas as pd
import pytest

from bayesfuse.cli import main


@pytest.fixture(scope="session")
def read(simulated_data):
    """One of the small simulated inputs."""
    return lambda name: pd.read_csv(simulated_data / "inputs" / f"{name}.csv")


@pytest.fixture(scope="session")
def gaussians():
    def draw(seed, *groups):
        """A table of unit Gaussians, from (condition, H1 trials, H2 trials, H2's mean, the gap) for each group."""
        rng, tables = np.random.default_rng(seed), []
        for condition, n1, n2, shift, gap in groups:
            label = np.repeat([1, 0], [n1, n2])
            tables.append(pd.DataFrame({"score": rng.normal(shift + gap * label), "site": condition, "label": label}))
        return pd.concat(tables, ignore_index=True)

    return draw


@pytest.fixture
def command(monkeypatch, capfd, tmp_path, simulated_data):
    """Run `bayesfuse ARGS` in this process and the test's folder. It gives the exit status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        words = [str(simulated_data / "inputs" / word[1:]) if word[0] == "@" else word for word in line.split()]
        monkeypatch.setattr("sys.argv", ["bayesfuse", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capfd.readouterr()

    return run
