"""The same model under a narrower and a wider prior."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.logs import LN10
from bayesfuse.metrics import cllr
from bayesfuse.model import Model
from bayesfuse.spec.priors import as_record

PRIOR_FACTOR = 2.0
REVALUED = 100  # at most, in each class


def prior_variants(model: Model) -> dict[str, Model]:
    """The models "narrower", "chosen" and "wider": the prior's scale halved, as it is, and doubled."""
    prior = as_record(model.settings.prior)

    def scaled(factor: float) -> Model:
        return Model(model.trials, replace(model.settings, prior=prior.widened(factor)))

    return {"narrower": scaled(1 / PRIOR_FACTOR), "chosen": model, "wider": scaled(PRIOR_FACTOR)}


def prior_sensitivity(
    model: Model, is_h1: Bools, llr: Floats, revalue: Callable[[Model, Ints], Floats]
) -> pd.DataFrame:
    """Held-out Cllr and median values under each prior. `revalue(model, rows)` gives held-out LLRs.

    Strong values under a wide prior are slow to integrate and count for little in Cllr. So only some trials
    are valued again, and each of the others is moved as far as a neighbour in rank was.
    """
    rows, neighbour = np.unique(_neighbours(is_h1, llr), return_inverse=True)
    table = {}
    for name, variant in prior_variants(model).items():
        values = llr if variant is model else llr + (revalue(variant, rows) - llr[rows])[neighbour]
        table[name] = {
            "prior": str(variant.settings.prior),
            "cllr": cllr(is_h1, values),
            "median_log10_bf_h1": np.median(values[is_h1]) / LN10,
            "median_log10_bf_h2": np.median(values[~is_h1]) / LN10,
            "trials_valued": len(llr if variant is model else rows),
        }
    return pd.DataFrame.from_dict(table, orient="index")


def _neighbours(is_h1: Bools, llr: Floats) -> Ints:
    """The row that stands for each trial: the middle of its run. Runs lengthen from a class's worst value."""
    chosen = np.arange(len(llr))
    for of_class, sign in ((is_h1, 1), (~is_h1, -1)):
        ranked = np.flatnonzero(of_class)[np.argsort(sign * llr[of_class], kind="stable")]
        if len(ranked) > REVALUED:
            starts = np.unique(np.geomspace(1, len(ranked), REVALUED, endpoint=False).astype(int))
            for run in np.split(ranked, starts):
                chosen[run] = run[len(run) // 2]
    return chosen
