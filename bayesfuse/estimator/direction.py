"""Which class is H1, also where scikit-learn has replaced the user's labels by their places in sorted order."""

import traceback

import numpy as np
from numpy.typing import NDArray

from bayesfuse.errors import InputError
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import PyMCPrior
from bayesfuse.trials.labels import canonical, h1_position, unknown_direction

_RECODING_PACKAGES = ("sklearn.ensemble", "sklearn.multiclass")


def cloned_for_recoded_labels() -> bool:
    """Whether `cross_val_predict` or an ensemble is calling. Neither tells its estimator that it recodes the labels.

    Both clone the estimator first, and only then is the caller known: `fit` may run in another process.
    """
    for frame, _ in traceback.walk_stack(None):
        module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_qualname.partition(".")[0]
        if module.startswith(_RECODING_PACKAGES) or (module.startswith("sklearn.") and function == "cross_val_predict"):
            return True
    return False


def h1_class(classes: NDArray[np.generic], positive: object, spec: Spec, *, kinds: bool, recoded: bool) -> int | None:
    """The place of H1 in `classes`, or None if nothing tells and the classes' probabilities do not depend on it.

    Labels 0 and 1 that may be `recoded` could have been any two, such as 1 and 2. Only True and False keep their order.
    """
    hidden = recoded and [canonical(label) for label in classes] == ["0", "1"]
    position = None if hidden and not isinstance(positive, bool | np.bool_) else h1_position(classes, positive)
    leans = not spec.has_weights or isinstance(spec.prior, PyMCPrior) or np.any(spec.prior.mean)
    if position is None and (leans or kinds):
        raise hidden_direction() if hidden else unknown_direction(classes)
    return position


def hidden_direction() -> InputError:
    return InputError(
        "scikit-learn may have passed the labels as 0 and 1 in sorted order, which hides which of them is H1. Bayes "
        "factors, kinds of H2 and a prior that leans one way all need to know that. Give the labels as True for H1 "
        "and False for H2, with positive=True."
    )
