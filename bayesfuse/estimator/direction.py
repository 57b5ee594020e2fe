"""Which class is H1, also where scikit-learn has replaced the user's labels by their places in sorted order."""

import traceback

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError
from bayesfuse.spec.priors import Prior, PyMCPrior
from bayesfuse.trials.labels import KNOWN_PAIRS, canonical, h1_position


def h1_class(
    classes: NDArray[np.generic], positive: object, prior: Prior, scores: Floats, is_second: Bools
) -> int | None:
    """The place of H1 in `classes`, or None if nothing tells.

    Probabilities of the classes do not depend on that, unless the prior leans one way.
    """
    names = [canonical(label) for label in classes]
    if names != ["0", "1"] or not _labels_may_be_recoded():
        return h1_position(classes, positive)
    leans = isinstance(prior, PyMCPrior) or np.any(prior.mean)
    if positive is not None and canonical(positive) in ("0", "1", "true", "false"):
        return h1_position(classes, positive)
    if not leans:
        return None
    # Only the user's word for H1 is left. It sorts as it does in the known pairs, if the scores bear that out.
    word = canonical(positive)
    places = {int(word > other) for pair in KNOWN_PAIRS if word in pair for other in pair if other != word}
    if len(places) == 1 and not isinstance(prior, PyMCPrior):
        place = places.pop()
        is_h1 = is_second == place
        gaps = (np.nanmean(scores[is_h1], axis=0) - np.nanmean(scores[~is_h1], axis=0)) / np.nanstd(scores, axis=0)
        if np.nansum(gaps * np.resize(prior.mean, len(gaps) + 1)[1:]) > 0:
            return place
    raise InputError(
        "scikit-learn has passed the labels as 0 and 1 in sorted order, which hides which of them is H1, and the "
        "prior leans one way. Code H1 as 1 and H2 as 0 yourself, and give positive=1."
    )


def _labels_may_be_recoded() -> bool:
    """Whether `cross_val_predict` or an ensemble is calling. Neither tells its estimator that it recodes."""
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        if module.startswith(("sklearn.ensemble", "sklearn.multiclass")):
            return True
        if module.startswith("sklearn.") and frame.f_code.co_name == "_fit_and_predict":
            return True
    return False
