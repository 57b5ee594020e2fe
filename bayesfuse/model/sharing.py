"""What must be fitted before a model can do without its training trials."""

from contextlib import suppress
from itertools import product

import numpy as np

from bayesfuse.errors import InputError
from bayesfuse.model.model import Model
from bayesfuse.model.submodel import SubmodelCache
from bayesfuse.progress import progress

ANY_MISSING = 4  # With up to so many systems, a shared model can value a case that lacks any of them.
ONE_MISSING = 12  # With up to so many, it can value a case that lacks one.


def submodels_to_share(model: Model) -> SubmodelCache:
    """Those that the model has, and those of the likelier patterns of missing systems, as a file stores them."""
    if not all(each.for_storing() for each in model.submodels()):
        raise InputError(
            "The linear shape may need the training trials again for any case, so it cannot be saved without them. "
            "Use the curved shape, or share its weights."
        )
    shared = model.cache.for_storing()
    patterns = [] if model.scoring.features else _likely_patterns(len(model.systems))  # A pair has every score.
    with progress("Fitting models for missing systems", len(patterns)) as advance:
        for present in patterns:
            for is_evidence in {False, model.spec.missing_is_evidence}:
                with suppress(InputError):  # The training trials cannot value this pattern, with or without them.
                    model.submodels(present, is_evidence=is_evidence)
                    shared.update(model.cache.for_storing())
            advance(1)
    return shared


def _likely_patterns(systems: int) -> list[tuple[bool, ...]]:
    if systems <= ANY_MISSING:
        return list(product((True, False), repeat=systems))
    patterns = [np.zeros(systems, dtype=bool)]
    if systems <= ONE_MISSING:
        patterns.extend(~np.eye(systems, dtype=bool))
    return [tuple(present.tolist()) for present in patterns]
