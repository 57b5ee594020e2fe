"""The table of a model's coefficients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesfuse.engines.posterior import Posterior
from bayesfuse.errors import InputError
from bayesfuse.model.submodel import Submodel
from bayesfuse.spec.regression import coefficient_names


def weight_table(systems: tuple[str, ...], submodels: Sequence[Submodel], prob: float) -> pd.DataFrame:
    """One row a coefficient; with kinds of H2, one for each kind and coefficient."""
    if not 0 < prob < 1:
        raise InputError(f"prob must lie between 0 and 1, not {prob}.")
    if callable(submodels[0].spec.shape):
        raise InputError("A shape given as a function has no weights. Its own variables are in sample().")
    if not submodels[0].spec.learns:
        raise InputError("The identity shape learns nothing, so it has no weights.")
    tables = {submodel.key.kind: _of_submodel(systems, submodel, prob) for submodel in submodels}
    return tables[None] if None in tables else pd.concat(tables, names=["kind", "coefficient"])


def _of_submodel(systems: tuple[str, ...], submodel: Submodel, prob: float) -> pd.DataFrame:
    form, table = submodel.form, np.zeros((len(systems) + 1, 4))
    if form.systems:
        size = len(form.systems) + 1
        matrix = np.vstack([form.to_raw, np.eye(size)])
        assert isinstance(submodel.posterior, Posterior)
        quantiles = submodel.posterior.coefficient_quantiles(matrix, [0.5, (1 - prob) / 2, (1 + prob) / 2])
        rows = [0, *(systems.index(name) + 1 for name in form.systems)]
        table[rows] = np.column_stack([quantiles[:size], quantiles[size:, 0]])
    return pd.DataFrame(table, coefficient_names(systems), ["weight", "lower", "upper", "standardised"])
