"""Running the Bayes factor paper's simulations: values, workers and resuming."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bayesfuse as bf
from bayesfuse.studies.bayes_factors import Study, check_findings, run_study, runner, sampler_health
from bayesfuse.studies.bayes_factors.results import empty_results, pending

SMALL = Study(cases=(0.75, 3.0), sizes=(10, 200), replicates=3, counts=(50, 100), comparison_replicates=4)
SAMPLED = replace(SMALL, sampler="pymc", draws=4000)


@pytest.fixture(scope="module")
def exact():
    return run_study(SMALL, jobs=1)


@pytest.fixture(scope="module")
def sampled():
    return run_study(SAMPLED, jobs=1)


def test_defaults_are_the_papers():
    study = Study()
    replicates = pending(study, empty_results(study))
    assert len(replicates) == 5 * 10 * 30 + 5 * 100
    assert (study.sizes[0], study.sizes[-1], study.draws) == (10, 5000, 100_000)
    assert len({study.simulate(replicate)[0][0] for replicate in replicates}) == len(replicates)


def test_a_replicate_holds_the_public_functions_values_at_design_odds():
    study = replace(SMALL, means=(3.0, 1.0), sigma=2.0, prior_means=(1.0, -1.0), nu=0.5, prior_sd=2.0, counts=(8, 400))
    found = run_study(study, jobs=1).sel(case=3.0, comparison_replicate=2)
    h1, h2, _ = study.simulate(study.replicate("comparison", (1, 2)))
    assert abs(h2.mean() - 1) < 4 * 2 / np.sqrt(400)
    assert abs(h2.std() - 2) < 4 * 2 / np.sqrt(800)
    model = bf.Fusion(bf.Normal(2.0), "design", shape="linear").fit(np.append(h1, h2), np.repeat([1, 0], [8, 400]))
    expected = model.evidence([3.0]).iloc[0]
    assert found.comparison_log10_bf_exact == pytest.approx(expected.log10_bf, abs=0.005)
    assert found.comparison_log10_lr_plugin == pytest.approx(expected.log10_lr_plugin)
    assert found.comparison_log10_bf_true == bf.bf_true(3.0, h1, h2, 2.0, (1.0, -1.0), 0.5).log10
    assert found.log10_lr_true == pytest.approx(0.5 / np.log(10))


def test_pymc_samples_the_same_data_and_keeps_diagnostics(exact, sampled):
    assert all(sampled[name].equals(exact[name]) for name in exact)
    for name in ("r_hat", "ess", "divergences"):
        assert sampled[f"convergence_{name}"].dims == ("case", "size", "replicate", "label")
        assert sampled[f"comparison_{name}"].notnull().all()
    for name in ("bf1", "bf2"):
        gaps = abs(sampled[f"comparison_log10_{name}"] - exact.comparison_log10_bf_exact)
        assert (gaps < 4 * sampled[f"comparison_log10_{name}_error"] + exact.comparison_log10_bf_exact_error).all()
    assert "Over 40 posteriors" in sampler_health(sampled)[0]
    assert [check_findings(results)[4].verdict for results in (sampled, exact)] == ["holds", "not tested"]


def test_the_papers_distributions_given_by_hand_give_its_results(exact):
    own = replace(SMALL, h1=stats.norm(1.5), h2=stats.norm(), model=bf.Fusion(shape="linear", case_odds="design"))
    xr.testing.assert_allclose(run_study(own, jobs=1), exact)


@pytest.mark.parametrize(
    ("h1", "h2"),
    [
        (stats.norm(1.5, 2), stats.norm()),
        (stats.gamma(4), stats.gamma(2)),
        (stats.poisson(6), stats.poisson(3)),
        (stats.multivariate_normal([1, 1], [[1, 0.5], [0.5, 1]]), stats.multivariate_normal([0, 0])),
    ],
    ids=["unequal", "gamma", "counts", "two systems"],
)
def test_any_two_distributions_and_any_fusion(h1, h2, exact, tmp_path):
    small = {"sizes": (20,), "replicates": 2, "counts": (3000, 3000), "comparison_replicates": 2}
    study = Study(h1=h1, h2=h2, model=bf.Fusion(), **small)
    results = run_study(study, tmp_path, jobs=1)
    density = "pmf" if hasattr(h1, "pmf") else "pdf"
    true = np.log10([getattr(h1, density)(case) / getattr(h2, density)(case) for case in study.cases])
    assert set(exact) <= set(results)
    assert results.log10_lr_true.to_numpy() == pytest.approx(true)
    assert results.comparison_log10_bf_exact.mean("comparison_replicate").to_numpy() == pytest.approx(true, abs=0.2)
    found = results.comparison_log10_bf_true.mean("comparison_replicate").to_numpy()
    assert found == pytest.approx(true, abs=0.1) if "norm" in results.distributions else np.isnan(found).all()
    assert len(bf.plots.bayes_factor_figure(results).axes) == 2 * len(true)
    assert len(check_findings(results)) == 8
    for other in ({"h1": h2}, {"model": bf.Fusion(shape="linear")}):
        with pytest.raises(bf.InputError, match="other settings"):
            run_study(replace(study, **other), tmp_path, jobs=1)


def test_the_induced_prior_is_used_and_named():
    """With ν near 0 the prior knows the means, so the Bayes factor is the LR of the prior means."""
    study = replace(SAMPLED, prior="induced", nu=1e-8, prior_means=(2.0, 0.0), cases=(3.0,), sizes=(10,))
    results = run_study(study, jobs=1)
    np.testing.assert_allclose(results.convergence_log10_bf1, bf.lr_true(3.0, (2.0, 0.0)).log10, atol=1e-3)
    assert "induced" in results.prior
    assert "convergence_log10_bf_exact" not in results


@pytest.mark.parametrize("dask", [None, "local"])
def test_results_do_not_depend_on_the_workers(exact, dask, monkeypatch):
    # Broken in this process only, so the values must come from the workers.
    monkeypatch.delattr("bayesfuse.studies.bayes_factors.replicate.Model")
    assert run_study(SMALL, jobs=2, dask=dask).identical(exact)


def test_dask_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(bf.InputError, match=r"bayesfuse\[dask\]"):
        run_study(SMALL, dask="local")


def test_an_interrupted_run_resumes_and_refuses_other_settings(exact, tmp_path, monkeypatch):
    calls, evaluate = [], runner.evaluate

    def interrupted_once(study, replicate):
        calls.append(replicate)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return evaluate(study, replicate)

    monkeypatch.setattr(runner, "evaluate", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        run_study(SMALL, tmp_path, jobs=1)
    assert [path.name for path in tmp_path.iterdir()] == ["unfinished.nc"]
    with pytest.raises(bf.InputError, match="seed 0 there, 1 now"):
        run_study(replace(SMALL, seed=1), tmp_path, jobs=1)

    assert run_study(SMALL, tmp_path, jobs=1).equals(exact)
    assert len(calls) == 20 + 1
    assert [path.name for path in tmp_path.iterdir()] == ["results.nc"]
    assert xr.load_dataset(tmp_path / "results.nc").equals(exact)

    stored = (tmp_path / "results.nc").read_bytes()
    assert run_study(replace(SMALL, draws=500), tmp_path, jobs=1).equals(exact)
    with pytest.raises(bf.InputError, match="sampler exact there, pymc now"):
        run_study(SAMPLED, tmp_path, jobs=1)
    assert len(calls) == 20 + 1
    assert (tmp_path / "results.nc").read_bytes() == stored


def test_another_file_of_the_same_name_is_left_alone(tmp_path):
    path = tmp_path / "results.nc"
    for write in (xr.Dataset({"mine": 1}).to_netcdf, lambda path: path.write_text("notes")):
        write(path)
        before = path.read_bytes()
        with pytest.raises(bf.InputError, match="another folder"):
            run_study(SMALL, tmp_path, jobs=1)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "induced"}, "pymc"),
        ({"sampler": "stan"}, "sampler"),
        ({"sizes": (1, 10)}, "at least 2"),
        ({"sizes": (20, 10)}, "increasing"),
        ({"cases": (np.nan,)}, "finite"),
        ({"replicates": 1}, "replicates"),
        ({"sigma": 0.0}, "sigma"),
        ({"prior_sd": -1.0}, "sd"),
        ({"seed": -1}, "seed"),
        ({"sigma": (1, 2)}, "sigma"),
        ({"prior_sd": "5"}, "prior_sd"),
        ({"counts": 5}, "two counts"),
        ({"means": 3}, "two means"),
        ({"cases": "high"}, "must be numbers"),
        ({"sizes": None}, "sizes"),
        ({"model": "curved"}, "must be a Fusion"),
        ({"model": bf.Fusion(), "prior_sd": 2}, "does not go with model"),
        ({"model": bf.Fusion(conditions="channel")}, "no conditions"),
        ({"h1": stats.norm(1)}, "both be frozen"),
        ({"h1": stats.gamma, "h2": stats.norm()}, "both be frozen"),
        ({"h1": stats.norm(), "h2": stats.multivariate_normal([0, 0])}, "equally many"),
        ({"h1": stats.expon(), "h2": stats.norm(), "cases": [-1]}, "possible under both"),
        ({"h1": stats.norm(), "h2": stats.norm(), "sigma": 2}, "does not go with h1"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(bf.InputError, match=message):
        Study(**options)


def test_the_command_runs_on_a_dask_cluster(run_command, tmp_path):
    sizes = ["--sizes", "10,200", "--replicates", 3, "--comparison-replicates", 4, "--n1", 50, "--n2", 100]
    done = run_command(
        "reproduce", "bayes-factors", "-o", "out", "--dask", "local", "--jobs", 2, "--cases", "0.75,3", *sizes
    )
    assert done.returncode == 0, done.stderr
    assert xr.load_dataset(tmp_path / "out" / "results.nc").equals(run_study(SMALL, jobs=1))


def test_scipys_newer_distributions_serve_too():
    small = {"cases": (1.0,), "sizes": (50,), "replicates": 2, "counts": (200, 200), "comparison_replicates": 2}
    normal = run_study(Study(h1=stats.Normal(mu=2, sigma=2), h2=stats.Normal(), **small), jobs=1)
    assert normal.log10_lr_true.item() == pytest.approx(np.log10(stats.norm.pdf(1, 2, 2) / stats.norm.pdf(1)))
    assert normal.comparison_log10_bf_true.values == pytest.approx(normal.log10_lr_true.item(), abs=0.15)
    mixture = stats.Mixture([stats.Normal(mu=0), stats.Normal(mu=3)], weights=[0.25, 0.75])
    mixed = run_study(Study(h1=mixture, h2=stats.norm(), **small), jobs=1)
    assert mixed.log10_lr_true.item() == pytest.approx(np.log10(0.25 + 0.75 * stats.norm.pdf(2) / stats.norm.pdf(1)))
    assert "Mixture" in mixed.distributions


@pytest.mark.parametrize(("centre", "unit"), [(100, 5), (0, 1000), (0, 1e-6)])
def test_the_default_cases_follow_the_distributions(centre, unit):
    for study in (
        Study(h1=stats.norm(centre + 1.5 * unit, unit), h2=stats.norm(centre, unit)),
        Study(means=(centre + 1.5 * unit, centre), sigma=unit),
    ):
        # The 10% and 90% points of the two classes together.
        assert (np.array(study.cases)[[0, -1]] - centre) / unit == pytest.approx([-0.86, 2.36], abs=0.3)
    assert Study(h1=stats.norm(1.5, 2), h2=stats.norm()).cases == Study().cases == (-1.5, 0, 0.75, 1.5, 3)
