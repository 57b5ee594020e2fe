"""Fit a model, with the guards on its training trials."""

from typing import Any

import numpy as np

from bayesfuse.errors import InputError, option
from bayesfuse.model.missingness import refuse_unexplained_gaps
from bayesfuse.model.model import Model
from bayesfuse.progress import progress
from bayesfuse.spec import Spec
from bayesfuse.trials.kinds import of_kind
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.outliers import refuse_failure_codes
from bayesfuse.trials.record import RowNamer, Trials, rows_from_zero
from bayesfuse.trials.scores import blank_codes, refuse_infinite


def fit_model(trials: Trials, spec: Spec, where: RowNamer = rows_from_zero, **fields: Any) -> Model:
    """The model of these trials, if nothing in them would make its values wrong. `where` names their rows.

    The submodels of all systems are fitted at once, so that one that cannot be is an error here and not at some case.
    """
    check_size(*trials.scores.shape)
    for system in spec.transforms:
        if system not in trials.systems:
            raise InputError(f"A transform names {system!r}, but the systems are {list(trials.systems)}.")
    trials = trials.with_scores(blank_codes(trials.scores, spec.missing_codes))
    spec.shape.check_trials(trials)
    is_fragile = not spec.shape.takes_extremes
    if is_fragile:
        refuse_infinite(trials.scores, trials.systems, where)
    with progress("Fitting"):
        model = Model.of(trials, spec, where, **fields)
        if not spec.keep_outliers:
            refuse_failure_codes(model.require_steps().transformed, trials.scores, where, lone=is_fragile)
        _refuse_one_class_categories(trials, spec)
        if spec.shape.learns and spec.missingness is None and model.training.missing.any():
            for kind in model.mixture:
                refuse_unexplained_gaps(of_kind(trials, kind), spec, kind)
        model.submodels()
    return model


def _refuse_one_class_categories(trials: Trials, spec: Spec) -> None:
    for name in spec.conditions:
        column = trials.condition(name)
        for side, rows in (("H1", trials.is_h1), ("H2", ~trials.is_h1)):
            if len(absent := column.categories[np.bincount(column.codes, rows) == 0]):
                raise InputError(
                    f"The condition {name!r} has no {side} trial where it is {absent[0]!r}, so nothing shows "
                    "what a score is worth there. A condition must be known for a case whichever proposition is true. "
                    f"If it names kinds of H2, such as spoofs, give it as {option('kinds')} instead; otherwise merge "
                    "that category with another, or leave its trials out."
                )
