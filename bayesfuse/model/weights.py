"""The table of a model's coefficients."""

import numpy as np
import pandas as pd

from bayesfuse.engines.posterior import RegressionPosterior
from bayesfuse.errors import InputError
from bayesfuse.model.submodel import Submodel
from bayesfuse.spec.priors import coefficient_names


def weight_table(systems: tuple[str, ...], submodel: Submodel, prob: float) -> pd.DataFrame:
    """A row for the intercept and for each of the model's systems. One that the submodel lacks has weight 0."""
    if not 0 < prob < 1:
        raise InputError(f"prob must lie between 0 and 1, not {prob}.")
    form = submodel.form
    table = np.zeros((len(systems) + 1, 4))
    if form.systems:
        size = len(form.systems) + 1
        matrix = np.vstack([form.to_raw, np.eye(size)])
        assert isinstance(submodel.posterior, RegressionPosterior)
        quantiles = submodel.posterior.coefficient_quantiles(matrix, [0.5, (1 - prob) / 2, (1 + prob) / 2])
        rows = [0, *(systems.index(name) + 1 for name in form.systems)]
        table[rows] = np.column_stack([quantiles[:size], quantiles[size:, 0]])
    return pd.DataFrame(table, coefficient_names(systems), ["weight", "lower", "upper", "standardised"])
