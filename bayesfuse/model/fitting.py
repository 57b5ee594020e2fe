"""Fit a model, with the guards on its training trials."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesfuse.errors import InputError, option
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.population import Population
from bayesfuse.measurements.scorers import Scorer
from bayesfuse.model.missingness import refuse_unexplained_gaps
from bayesfuse.model.model import Model
from bayesfuse.model.submodel import of_kind
from bayesfuse.progress import progress
from bayesfuse.spec import Spec
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.outliers import refuse_failure_codes
from bayesfuse.trials.record import RowNamer, Trials, rows_from_zero
from bayesfuse.trials.scores import refuse_infinite
from bayesfuse.trials.transforms import named_base, refuse_wrong_base


def fit_model(
    trials: Trials,
    spec: Spec,
    labels: tuple[str, str] = ("H1", "H2"),
    named: bool = True,
    where: RowNamer = rows_from_zero,
) -> Model:
    """The model of these trials, if nothing in them would make its values wrong. `where` names their rows.

    The posterior is found at once, so that one that cannot be sampled is an error here and not at some case.
    """
    check_size(*trials.scores.shape)
    for system in spec.transforms:
        if system not in trials.systems:
            raise InputError(f"A transform names {system!r}, but the systems are {list(trials.systems)}.")
    if not spec.learns and len(trials.systems) > 1:
        raise InputError(
            f"The identity shape takes one system's likelihood ratios, but there are {len(trials.systems)} systems: "
            f"{', '.join(trials.systems)}. Give just one."
        )
    model = Model(trials, spec, labels, named)
    trials = model.trials
    if spec.log_base:
        (system,) = trials.systems
        refuse_wrong_base(trials.scores, system, spec.log_base, named_base(system))
    with progress("Fitting", 1 if trials.kinds is None else len(trials.kinds.categories)) as advance:
        if not spec.takes_extremes:
            refuse_infinite(trials.scores, trials.systems, where)
        # Made here, and not when first needed, so that a refusal names the rows as the user has them.
        model.transformed = trials.with_scores(spec.transformed(trials.scores, trials.systems, where=where))
        if not spec.keep_outliers:
            refuse_failure_codes(model.transformed, trials.scores, where, lone=not spec.takes_extremes)
        _refuse_one_class_categories(trials, spec)
        for kind in model.kind_shares or [None]:
            if spec.learns and spec.missingness is None and model.training.missing.any():
                refuse_unexplained_gaps(of_kind(trials, kind), spec, kind or "H2")
        for submodel in model.submodels():
            if submodel.form.systems and (spec.bounded or spec.needs_pymc):
                submodel.posterior  # noqa: B018
            advance(1)
    return model


def fit_measurements(given: Measurements, spec: Spec, scorers: Mapping[str, Scorer] | None = None) -> Model:
    """The model of the pairs of these items, each scored by scorers that saw neither of its sources."""
    refused = {
        "conditions": spec.conditions,
        "quality": spec.quality,
        "kind_shares": spec.kind_shares,
        "log_base": spec.log_base,
    }
    if name := next(filter(refused.get, refused), None):
        raise InputError(f"A model of measurements takes no {option(name)}.")
    with progress("Fitting"):
        population, trials = Population.learnt_from(given, scorers)
        # The codes are those of missing features. A score that was computed here is no code, however far out it lies.
        model = fit_model(trials, replace(spec, keep_outliers=True), ("same source", "different sources"))
    model.population = population
    return model


def _refuse_one_class_categories(trials: Trials, spec: Spec) -> None:
    context = pd.DataFrame() if trials.context is None else trials.context
    for name in spec.conditions:
        known, codes = context[name].cat.categories, context[name].cat.codes.to_numpy()
        for side, rows in (("H1", trials.is_h1), ("H2", ~trials.is_h1)):
            if len(absent := np.setdiff1d(np.arange(len(known)), codes[rows])):
                raise InputError(
                    f"The condition {name!r} has no {side} trial where it is {known[absent[0]]!r}, so nothing shows "
                    "what a score is worth there. A condition must be known for a case whichever proposition is true. "
                    f"If it names kinds of H2, such as spoofs, give it as {option('kinds')} instead; otherwise merge "
                    "that category with another, or leave its trials out."
                )
