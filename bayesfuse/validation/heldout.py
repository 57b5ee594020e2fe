"""Bayes factors from models that never saw the trial's sources."""

from collections.abc import Sequence

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.numerics.threads import map_threads
from bayesfuse.validation.folds import Folds


def cross_validate(model: Model, folds: Folds, rows: Ints | None = None, cases: Floats | None = None) -> Floats:
    """Each training trial's natural-log Bayes factor, from a model like this one fitted to its fold alone.

    Everything learnt from data is learnt again in each fold: the transforms' limits, the prior's centre and
    scale, the offset and the effective numbers of trials. `rows` picks some of the trials, and `cases` stands
    in for the scores of those picked.
    """
    trials = model.trials
    picked = np.arange(len(trials.is_h1)) if rows is None else rows
    scores = trials.scores[picked] if cases is None else cases
    llr = np.empty(len(picked))

    def value(held_out: Ints) -> None:
        row = picked[held_out[0]]
        try:
            llr[held_out] = Model(trials.take(folds.training_rows(row)), model.settings).llr(scores[held_out])
        except InputError as error:
            raise InputError(
                f"Too little is left to train on when the trial in row {row} (counted from 0) is held out "
                f"with all that is tied to it. {error} Cross-validation needs more sources or trials in "
                "each class; or use a separate test set."
            ) from None

    # Small fits of one system are mostly interpreter time, which threads would only fight over.
    systems = np.count_nonzero(~np.isnan(scores).all(axis=0))
    map_threads(value, _positions_by_value(folds.of_trial[picked]), work=np.inf if systems > 1 else 0)
    return llr


def alone(scores: Floats, system: int) -> Floats:
    """The scores with every other system missing, so that the model of this system alone values them."""
    return np.where(np.arange(scores.shape[1]) == system, scores, np.nan)


def _positions_by_value(values: Ints) -> Sequence[Ints]:
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1)
