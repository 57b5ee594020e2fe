"""How the held-out values would change under a narrower and a wider prior."""

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.casework.priors import prior_variants
from bayesfuse.logs import LN10
from bayesfuse.metrics import cllr
from bayesfuse.model import Model
from bayesfuse.model.display import describe_prior
from bayesfuse.progress import progress
from bayesfuse.validation.heldout import Holdout

REVALUED = 100  # trials at most, in each class
MAX_WORK = 5_000  # Folds are fitted again up to this much of `Model.fit_work`,
LEAST_FOLDS = 2  # but at least one for each class.


def prior_sensitivity(model: Model, holdout: Holdout, llr: Floats) -> pd.DataFrame | None:
    """Estimates of held-out Cllr and the median values under each prior, from the trials' held-out `llr`.

    To spare two more cross-validations, only some trials are valued again, in their own folds. Each other value is
    moved as far as those of its size were.
    """
    if not (variants := prior_variants(model)):
        return None
    trials, folds = holdout.trials, holdout.folds
    rows = _worst_first(trials.is_h1, llr)
    if folds is not None:
        afforded = max(int(MAX_WORK / len(variants) / model.fit_work), LEAST_FOLDS)
        rows = rows[np.isin(folds.of_trial[rows], pd.unique(folds.of_trial[rows])[:afforded])]
    rows = rows[np.argsort(llr[rows], kind="stable")]
    moved = dict.fromkeys(("narrower", "chosen", "wider"), llr)
    with progress("Trying a narrower and a wider prior", len(variants)) as advance:
        for name, variant in variants.items():
            again = holdout.values(variant, rows=rows)
            moved[name] = llr + np.interp(llr, llr[rows], again.llr - llr[rows])
            moved[name][rows] = again.llr
            advance(1)
    table = {
        name: {
            "prior": str(variants[name].spec.prior) if name in variants else describe_prior(model),
            "cllr": cllr(trials.is_h1, values),
            "median_log10_bf_h1": np.median(values[trials.is_h1]) / LN10,
            "median_log10_bf_h2": np.median(values[~trials.is_h1]) / LN10,
        }
        for name, values in moved.items()
    }
    return pd.DataFrame.from_dict(table, orient="index")


def _worst_first(is_h1: Bools, llr: Floats) -> Ints:
    """Rows of the two classes in turn, ever more sparsely from the most misleading, which decide Cllr, to the best."""
    picked = []
    for of_class, sign in ((is_h1, 1), (~is_h1, -1)):
        ranked = np.flatnonzero(of_class)[np.argsort(sign * llr[of_class], kind="stable")]
        picked.append(ranked[np.geomspace(1, len(ranked), REVALUED).astype(int) - 1])
    return pd.unique(np.column_stack(picked).ravel())
