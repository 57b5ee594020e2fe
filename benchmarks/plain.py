"""The paper's procedure on hand-written PyMC models of both shapes, under the default prior."""

import os
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesfuse.arrays import Bools, Floats
from benchmarks.data import PAPER_CASES, paper_scores
from benchmarks.measure import Measured, timed
from benchmarks.reference import from_tests

if TYPE_CHECKING:
    from xarray import DataTree

DRAWS = 100_000  # under each label


def effective_draws(trace: "DataTree") -> float:
    """The least bulk ESS of any coefficient."""
    import arviz as az

    return float(az.ess(trace, var_names=["beta"])["beta"].min())


def _log_odds(shape: str, scores: Floats, is_h1: Bools, case: Floats) -> tuple[Any, Any]:
    """Those of each training row's own label, and the case's log ratio, as tensors of the model in hand."""
    import pymc as pm
    import pytensor.tensor as pt

    if shape == "linear":
        beta = pm.Normal("beta", 0, 5, shape=len(case) + 1)
        centre = (scores[is_h1].mean(axis=0) + scores[~is_h1].mean(axis=0)) / 2
        scale = np.sqrt(sum(((scores[side] - centre) ** 2).mean(axis=0) for side in (is_h1, ~is_h1)) / 2)
        ratios = beta[0] + (np.vstack([scores, case]) - centre) / scale @ beta[1:]
        return (2 * is_h1 - 1) * (ratios[:-1] + np.log(is_h1.sum() / (~is_h1).sum())), ratios[-1]
    fitted = from_tests("additive_model").fit(scores, is_h1, case[None])
    beta, (first, second) = pm.Normal("beta", shape=len(fitted.mean)), 0.1 / (np.bincount(~is_h1) + 1)
    ratio = pt.exp(fitted.cases[0] @ beta)
    return fitted.rows @ beta + fitted.offsets, pt.log(((1 - first) * ratio + first) / (1 - second + second * ratio))


def _augmented(shape: str, scores: Floats, is_h1: Bools, case: Floats, label: int) -> Any:
    import pymc as pm

    with pm.Model() as model:
        training, ratio = _log_odds(shape, scores, is_h1, case)
        pm.Bernoulli("labels", logit_p=training, observed=np.ones(training.shape.eval(), int))
        pm.Bernoulli("label", logit_p=pm.Deterministic("case", ratio), observed=label)
    return model


def projected_seconds(shape: str, scores: Floats, is_h1: Bools, case: Floats) -> float:
    """What `DRAWS` under each label would take, from the time of a leapfrog step in a short run under one."""
    import nutpie

    compiled = nutpie.compile_pymc_model(_augmented(shape, scores, is_h1, case, 0))
    run = partial(nutpie.sample, compiled, draws=100, tune=300, chains=os.cpu_count(), seed=0, progress_bar=False)
    measured = timed(run, repeats=1, warm_up=False)
    warm_up, steps = (measured.result[group]["n_steps"].to_numpy() for group in ("warmup_sample_stats", "sample_stats"))
    return float(2 * DRAWS * steps.mean() * measured.seconds / (warm_up.sum() + steps.sum()))


def last_case(shape: str) -> Measured[tuple[float, float]]:
    """log10 BF1 of the paper's last case, and the mean effective draws of its two traces. Only sampling is timed."""
    import pymc as pm
    from scipy.special import expit

    (scores, is_h1), seconds, effective = paper_scores(), [], []

    def other_label_mean(label: int) -> float:
        with _augmented(shape, scores, is_h1, np.ravel(PAPER_CASES[-1]), label):
            trace = pm.sample(
                DRAWS // 4, chains=4, cores=os.cpu_count(), nuts_sampler="nutpie", random_seed=label, quiet=True
            )
        seconds.append(trace.posterior.attrs["sampling_time"])
        effective.append(effective_draws(trace))
        return float(expit((1 - 2 * label) * trace.posterior["case"].to_numpy()).mean())

    measured = timed(lambda: float(np.log10(other_label_mean(0) / other_label_mean(1))), repeats=1, warm_up=False)
    return Measured(sum(seconds), measured.megabytes, (measured.result, float(np.mean(effective))))
