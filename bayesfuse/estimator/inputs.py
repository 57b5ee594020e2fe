"""From what a user gives `Fusion.fit`, a table as it was read or arrays, to labelled trials.

scikit-learn may have replaced the labels by their places in sorted order, which hides which class is H1.
"""

import traceback
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, not_none
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import PyMCPrior
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.copies import with_copies
from bayesfuse.trials.kinds import kind_column
from bayesfuse.trials.labels import canonical, h1_position, unknown_direction
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import as_table, column_names, default_names, training_matrix
from bayesfuse.trials.sources import sample_numbers, source_codes, trial_units

_RECODING_PACKAGES = ("sklearn.ensemble", "sklearn.multiclass")


def cloned_for_recoded_labels() -> bool:
    """Whether `cross_val_predict` or an ensemble is calling. Neither tells its estimator that it recodes the labels.

    Both clone the estimator first, and only then is the caller known: `fit` may run in another process.
    """
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        function = frame.f_code.co_qualname.partition(".")[0]
        if module.startswith(_RECODING_PACKAGES) or (module.startswith("sklearn.") and function == "cross_val_predict"):
            return True
    return False


def h1_class(classes: NDArray[np.generic], positive: object, spec: Spec, *, kinds: bool, recoded: bool) -> int | None:
    """The place of H1 in `classes`, or None if nothing tells and the classes' probabilities do not depend on it.

    Labels 0 and 1 that may be `recoded` could have been any two, such as 1 and 2. Only True and False keep their order.
    """
    hidden = recoded and [canonical(label) for label in classes] == ["0", "1"]
    position = None if hidden and not isinstance(positive, bool | np.bool_) else h1_position(classes, positive)
    leans = not spec.shape.has_weights or isinstance(spec.prior, PyMCPrior) or np.array(spec.prior.mean).any()
    if position is None and (leans or kinds):
        raise hidden_direction() if hidden else unknown_direction(classes)
    return position


def hidden_direction() -> InputError:
    return InputError(
        "scikit-learn may have passed the labels as 0 and 1 in sorted order, which hides which of them is H1. Bayes "
        "factors, kinds of H2 and a prior that leans one way all need to know that. Give the labels as True for H1 "
        "and False for H2, with positive=True."
    )


class Columns(NamedTuple):
    """`names` are those of all the columns in the order given, or empty if the user named none."""

    scores: Floats
    systems: tuple[str, ...]
    names: tuple[str, ...]
    context: pd.DataFrame | None

    def table(self) -> pd.DataFrame:
        return pd.concat([pd.DataFrame(self.scores, copy=False), self.context], axis=1)


def split_scores(given: ArrayLike, conditions: Sequence[str] = (), quality: Sequence[str] = ()) -> Columns:
    """The conditions and quality measures of a table, and all its other columns as scores."""
    table = as_table(given)
    names = column_names(table)
    context = None
    if conditions or quality:
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame()
        context = context_frame(frame, conditions, quality, known={})
        table = frame.loc[:, ~frame.columns.map(str).isin([*conditions, *quality])]
    scores = training_matrix(table)
    systems = column_names(table)
    return Columns(scores, systems or default_names(scores.shape[1]), (names or ()) if systems else (), context)


def assemble_trials(
    columns: Columns,
    is_h1: Bools,
    sources: ArrayLike | None = None,
    kinds: ArrayLike | None = None,
    samples: ArrayLike | None = None,
) -> Trials:
    """The trials, with any copies marked."""
    of_h2 = None if kinds is None else kind_column(kinds, is_h1)
    trials = Trials(columns.scores, is_h1, columns.systems, context=columns.context, kinds=of_h2)
    if sources is None and samples is None:
        return with_copies(trials)
    codes = None if sources is None else source_codes(sources)
    units, specific = trial_units(codes, is_h1, samples)
    trials = replace(trials, sources=units, specific_source=specific)
    return with_copies(trials, codes, None if samples is None else sample_numbers(samples))


def as_names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    return () if columns is None else (columns,) if isinstance(columns, str) else tuple(map(str, columns))


def refuse_beside(what: str, **arguments: object) -> None:
    """Refuse any of these arguments that is given, since `what` holds that already."""
    if given := not_none(**arguments):
        raise InputError(f"{what} has its own {next(iter(given))}, so give none beside it.")
