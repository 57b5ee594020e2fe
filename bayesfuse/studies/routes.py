"""The same cases valued in several ways: by both routes, or under priors of several scales."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.errors import InputError
from bayesfuse.estimator import Fusion
from bayesfuse.model import Model
from bayesfuse.model.display import describe_prior
from bayesfuse.model.traces import sample_case
from bayesfuse.progress import progress
from bayesfuse.sampling.estimates import Estimate, bf1, bf2
from bayesfuse.spec.priors import as_record


def compare_routes(fusion: Fusion, cases: ArrayLike, **options: Any) -> pd.DataFrame:
    """A row for each case: its `log10_bf` and plug-in LR, then BF1 and BF2 with their diagnostics.

    Parameters
    ----------
    fusion : Fusion
        Fitted, and holding its training trials.
    cases : (m, systems) array-like or DataFrame
        With one system, (m,) will do.
    **options
        Those of `Fusion.sample_augmented`. The case in row i is sampled with the seed `seed + i`.

    Examples
    --------
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> compare_routes(fusion, [2.0], draws=400, tune=100).filter(regex="log10_bf.?$").columns.tolist()
    ['log10_bf', 'log10_bf1', 'log10_bf2']
    """
    table = fusion.evidence(cases)[["log10_bf", "log10_bf_error", "log10_lr_plugin", "case_odds"]]
    model = fusion.model_to_refit()
    rows = []
    seed = options.get("seed", model.spec.random_state)
    each = model.cases(cases)
    with progress("Sampling each case", len(each), shown=options.get("progress", True)) as advance:
        for place in range(len(each)):
            options["seed"] = seed + place
            h1, h2 = sample_case(model, each.take(slice(place, place + 1)), **options)
            rows.append(_row(bf1(h1, h2), bf2(h2)))
            advance(1)
    return _labelled(pd.concat([table, pd.DataFrame(rows, index=table.index)], axis=1), model, cases)


def prior_scale_sweep(
    fusion: Fusion, cases: ArrayLike, factors: Sequence[float] = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)
) -> pd.DataFrame:
    """The log10 Bayes factor: a row for each case, a column for each multiple of the prior's scale.

    If the prior is the learnt default, the sds that were learnt are multiplied.

    Parameters
    ----------
    fusion : Fusion
        Fitted, and holding its training trials.
    cases : (m, systems) array-like or DataFrame
        With one system, (m,) will do.
    factors : sequence of float
        The multiples. Each but 1 takes a new fit.

    Examples
    --------
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> prior_scale_sweep(fusion, [0.0, 3.0], factors=[0.5, 1, 2]).shape
    (2, 3)
    """
    own = fusion.evidence(cases)
    model = fusion.model_to_refit()
    table = pd.DataFrame(index=own.index)
    if not model.spec.shape.has_weights:
        raise InputError(
            "A shape function states its own priors, and the identity has none: there is no scale to vary."
        )
    prior = as_record(model.spec.prior)
    with progress("Fitting under each prior", len(factors)) as advance:
        for factor in factors:
            scaled = model if factor == 1 else model.refit(spec=replace(model.spec, prior=prior.widened(factor)))
            table[factor] = scaled.log10_bf(cases)
            advance(1)
    table.attrs = {"prior": describe_prior(model), "case_odds": model.spec.case_odds}
    return _labelled(table.rename_axis(columns="factor"), model, cases)


def _row(first: Estimate, second: Estimate) -> dict[str, float | None]:
    return {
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


def _labelled(table: pd.DataFrame, model: Model, cases: ArrayLike) -> pd.DataFrame:
    """With one system a case is known by its score; otherwise by its row."""
    if len(model.systems) == 1 and not model.spec.context:
        return table.set_axis(pd.Index(model.cases(cases).scores[:, 0], name=model.systems[0]))
    return table.rename_axis(str(table.index.name or "case"))
