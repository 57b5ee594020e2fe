"""Bambi's logistic regression, with its default priors and the training odds as an offset.

Bambi compiles each fit anew, which takes far longer than sampling it. So Bambi only chooses the priors, and one
compiled graph of the same model serves every subset. `python -m benchmarks.quality.bambi_model` compares the two.
"""

import logging
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_expit, logsumexp

from bayesfuse.arrays import Floats
from benchmarks.quality.sets import Labelled, straight_sets

_COEFFICIENTS = 14  # the most that any set needs; the spare ones multiply zeros
_RUN = {"draws": 1500, "tune": 300, "chains": 1, "cores": 1}


def bambi_llr(train: Labelled, cases: Floats) -> Floats:
    """The log of the posterior predictive odds, at even prior odds."""
    import nutpie

    model, names = _model(train)
    spreads = np.array([model.parameters["p"].terms[name].prior.args["sigma"] for name in names], dtype=float)

    def design(scores: Floats) -> Floats:
        rows = np.column_stack([np.ones(len(scores)), scores - train.scores.mean(axis=0)]) * spreads
        return np.pad(rows, ((0, 0), (0, _COEFFICIENTS - len(names))))

    compiled = _compiled().with_data(
        rows=design(train.scores), signs=2.0 * train.is_h1 - 1, offset=np.array(_log_odds(train))
    )
    draws = nutpie.sample(compiled, **_RUN, seed=0, progress_bar=False).posterior["beta"].to_numpy()
    return _predictive_llr(design(cases) @ draws.reshape(-1, _COEFFICIENTS).T)


def _model(train: Labelled) -> tuple[Any, list[str]]:
    import bambi

    logging.disable(logging.ERROR)
    names = [f"x{k}" for k in range(train.scores.shape[1])]
    table = pd.DataFrame(train.scores, columns=names).assign(y=train.is_h1.astype(int), odds=_log_odds(train))
    return bambi.Model(f"y ~ {' + '.join(names)} + offset(odds)", table, family="bernoulli"), ["Intercept", *names]


def _log_odds(train: Labelled) -> float:
    return float(np.log(train.is_h1.sum() / (~train.is_h1).sum()))


@cache
def _compiled() -> Any:
    import nutpie
    import pymc as pm
    import pytensor.tensor as pt

    with pm.Model() as graph:
        rows, signs = pm.Data("rows", np.zeros((2, _COEFFICIENTS))), pm.Data("signs", np.ones(2))
        log_odds = rows @ pm.Normal("beta", shape=_COEFFICIENTS) + pm.Data("offset", 0.0)
        pm.Potential("labels", -pt.softplus(-signs * log_odds).sum())
    return nutpie.compile_pymc_model(graph)


def _predictive_llr(draws: Floats) -> Floats:
    return np.asarray(logsumexp(log_expit(draws), axis=1) - logsumexp(log_expit(-draws), axis=1))


def main() -> None:
    train, test = straight_sets()[1].subset((10, 100), 0)
    model, names = _model(train)
    trace = model.fit(5000, chains=4, cores=1, inference_method="nutpie", random_seed=0, progressbar=False)
    draws = np.array([trace.posterior[name].to_numpy().ravel() for name in names])
    gaps = np.abs(_predictive_llr(draws[0] + test.scores @ draws[1:]) - bambi_llr(train, test.scores)) / np.log(10)
    print(f"From Bambi's own fit, in log10: median {np.median(gaps):.3f}, largest {gaps.max():.3f}")


if __name__ == "__main__":
    main()
