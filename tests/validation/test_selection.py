"""Forward selection of systems, against brute force and new trials."""

import shlex

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.cli import app


@pytest.fixture(scope="module")
def trials():
    """`twin` is nearly as good as `best` alone, but adds nothing. `nuisance` is useless alone, but corrects `best`."""
    rng, labels = np.random.default_rng(0), np.arange(1500) % 3 == 0
    nuisance, noise, own, other, blur = rng.normal(size=(5, 1500))
    best = 2.5 * labels + nuisance + 0.6 * own
    systems = {"noise": noise, "twin": best + 0.5 * blur, "other": labels + other, "best": best, "nuisance": nuisance}
    return pd.DataFrame(systems), labels


@pytest.fixture(scope="module")
def table(trials):
    return bf.select_systems(*trials, folds=4)


def test_the_steps_are_those_of_a_search_by_the_whole_model(trials, table):
    (scores, labels), chosen = trials, []
    for step in table[:3].itertuples():
        costs = {
            name: bf.metrics.cllr(labels, bf.heldout_llr(scores[[*chosen, name]], labels, folds=4))
            for name in scores.columns.difference(chosen)
        }
        chosen.append(min(costs, key=costs.get))
        assert (step.system, step.cllr) == (chosen[-1], pytest.approx(costs[chosen[-1]], rel=0.02))
    assert chosen == ["best", "nuisance", "other"]


def test_gains_have_intervals_and_useless_systems_are_not_kept(table):
    assert table.gain.to_numpy() == pytest.approx(-np.diff([1, *table.cllr]))
    assert (table.gain_lower[:2] > 0).all()
    assert (table.gain_lower[3:] < 0).all()
    assert table.keep[:2].all()
    assert not table.keep[3:].any()


def test_the_best_of_many_useless_systems_is_not_flattered():
    """The best of their own held-out figures is below 1 by luck, which no new trial would bear out."""
    found, naive = [], []
    for seed in range(2):
        scores, labels = np.random.default_rng(seed).normal(size=(60, 10)), np.arange(60) % 2
        found.append(bf.select_systems(scores, labels, folds=3, shape="linear").query("keep").cllr.iloc[-1])
        naive.append(
            min(bf.metrics.cllr(labels, bf.heldout_llr(each, labels, folds=3, shape="linear")) for each in scores.T)
        )
    assert np.mean(naive) < 1 < np.mean(found)


def test_shared_sources_widen_the_intervals():
    rng, sources = np.random.default_rng(0), np.arange(24).repeat(20)
    labels = sources % 2
    scores = rng.normal(np.outer(np.arange(24) % 2, [2, 1]))[sources] + rng.normal(0, 0.3, (480, 2))
    tied, naive = (bf.select_systems(scores, labels, given, folds=3).iloc[1] for given in (sources, None))
    assert tied.gain_upper - tied.gain_lower > 2 * (naive.gain_upper - naive.gain_lower)


def test_the_command_gives_the_same_table_and_a_plot(trials, table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trials[0].assign(label=trials[1]).to_csv("train.csv", index=False)
    app(shlex.split("select train.csv --folds 4 -o out"), standalone_mode=False)
    pd.testing.assert_frame_equal(pd.read_csv("out/selection.csv", index_col=0), table, atol=1e-6)
    assert "Keep best, nuisance" in capsys.readouterr().out
    assert (tmp_path / "out/selection.png").stat().st_size
    assert list(bf.plots.selection(table).lines["Keep"].get_xdata()) == list(table.gain[table.keep])
    with pytest.raises(bf.InputError, match="just one system"):
        app(shlex.split("select train.csv --scores best"), standalone_mode=False)
