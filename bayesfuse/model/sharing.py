"""What must be fitted before a model can do without its training trials."""

from contextlib import suppress
from itertools import product

import numpy as np

from bayesfuse.errors import InputError
from bayesfuse.model.model import Model
from bayesfuse.progress import progress

# With up to so many systems, a case may lack any of them; with up to so many, any one.
ANY_MISSING, ONE_MISSING = 4, 12


def fit_for_sharing(model: Model) -> None:
    """Fit the submodels of the likelier patterns of missing systems. The model then holds them."""
    if model.spec.learns and not model.spec.bounded:
        raise InputError(
            "The linear shape may need the training trials again for any case, so it cannot be saved without them. "
            "Use the curved shape, or share its weights."
        )
    if model.population is not None:  # A pair of items has every score.
        return
    count = len(model.systems)
    patterns = [(True,) * count, (False,) * count]
    if count <= ANY_MISSING:
        patterns = list(product((True, False), repeat=count))
    elif count <= ONE_MISSING:
        patterns += map(tuple, (~np.eye(count, dtype=bool)).tolist())
    with progress("Fitting models for missing systems", len(patterns)) as advance:
        for present in patterns:
            for is_evidence in {False, model.spec.missingness == "evidence"}:
                with suppress(InputError):  # The training trials cannot value this pattern, with or without them.
                    for submodel in model.submodels(present, is_evidence=is_evidence):
                        submodel.keep()
            advance(1)
