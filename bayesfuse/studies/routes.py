"""The same cases valued in several ways: by both routes, or under priors of several scales."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse import sampling
from bayesfuse.arrays import Floats
from bayesfuse.estimator import Fusion
from bayesfuse.model import Model
from bayesfuse.sampling.options import SamplingOptions
from bayesfuse.spec.priors import as_record
from bayesfuse.trials.scores import case_matrix


def compare_routes(fusion: Fusion, cases: ArrayLike, **options: Unpack[SamplingOptions]) -> pd.DataFrame:
    """A row for each case: its exact Bayes factor and plug-in LR, then BF1 and BF2 with their diagnostics.

    `options` are those of `sample_augmented`. The case in row i is sampled with the seed `seed + i`.
    """
    table = fusion.evidence(cases)[["log10_bf", "log10_bf_error", "log10_lr_plugin", "case_odds"]]
    model, rows = fusion.model_, []
    seed = options.get("seed", model.settings.random_state)
    for place, case in enumerate(_matrix(model, cases)):
        options["seed"] = seed + place
        h1, h2 = fusion.sample_augmented(case[None], **options)
        first, second = sampling.bf1(h1, h2), sampling.bf2(h2)
        rows.append(
            {
                "log10_bf1": first.log10,
                "log10_bf1_error": first.error,
                "log10_bf2": second.log10,
                "log10_bf2_error": second.error,
                "bf1_reliable": first.reliable,
                "bf2_reliable": second.reliable,
                "r_hat": first.r_hat,
                "ess": min(first.ess, second.ess),
                "divergence_rate": first.divergence_rate,
                "pareto_k": max(first.pareto_k, second.pareto_k),
            }
        )
    return _labelled(pd.concat([table, pd.DataFrame(rows, index=table.index)], axis=1), model, cases)


def prior_scale_sweep(
    fusion: Fusion, cases: ArrayLike, factors: Sequence[float] = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)
) -> pd.DataFrame:
    """The exact log10 Bayes factor: a row for each case, a column for each multiple of the prior's scale."""
    own = fusion.evidence(cases)
    model = fusion.model_
    prior, matrix = as_record(model.settings.prior), _matrix(model, cases)
    table = pd.DataFrame(index=own.index)
    for factor in factors:
        table[factor] = Model(model.trials, replace(model.settings, prior=prior.widened(factor))).log10_bf(matrix)
    table.attrs = {"prior": str(prior), "case_odds": model.settings.case_odds}
    return _labelled(table.rename_axis(columns="factor"), model, cases)


def _matrix(model: Model, cases: ArrayLike) -> Floats:
    return case_matrix(cases, model.systems, by_name=model.named)


def _labelled(table: pd.DataFrame, model: Model, cases: ArrayLike) -> pd.DataFrame:
    """With one system a case is known by its score; with more, by its row."""
    if len(model.systems) == 1:
        return table.set_axis(pd.Index(_matrix(model, cases)[:, 0], name=model.systems[0]))
    return table.rename_axis(str(table.index.name or "case"))
