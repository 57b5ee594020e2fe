"""A whole validation of a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats, Ints
from bayesfuse.casework.limits import METHOD_NAMES, Limits, Method, Support, mixed_support
from bayesfuse.casework.tails import tails_in
from bayesfuse.errors import InputError, option
from bayesfuse.logs import LN10
from bayesfuse.metrics.catalogue import metrics_for
from bayesfuse.metrics.inputs import spoof_mask
from bayesfuse.model.model import Model
from bayesfuse.progress import progress
from bayesfuse.trials.context import combinations
from bayesfuse.trials.record import Trials
from bayesfuse.validation.bounds import bounds_of, supports_in
from bayesfuse.validation.calibration import Calibration, check_calibration
from bayesfuse.validation.comparison import compare
from bayesfuse.validation.conditions import Condition, own_conditions, split_conditions
from bayesfuse.validation.counts import Counted
from bayesfuse.validation.criteria import judge
from bayesfuse.validation.gain import gain_over, recalibrated
from bayesfuse.validation.heldout import Holdout, Values, of_systems
from bayesfuse.validation.intervals import Bootstrap, allow_for_unseen_errors
from bayesfuse.validation.other_columns import sift_columns
from bayesfuse.validation.plan import Plan
from bayesfuse.validation.result import ConditionResult, Measured, Validation
from bayesfuse.validation.sensitivity import prior_sensitivity
from bayesfuse.validation.worst import worst_errors

MANY_TRIALS = 20_000  # above this, fewer resamples are enough


class _Rivals(NamedTuple):
    """The held-out values of the model, of each of several systems `alone`, and of an identity model `recalibrated`."""

    fused: Values
    alone: dict[str, Values]
    recalibrated: Values | None


def run_validation(model: Model, plan: Plan, holdout: Holdout, by: pd.DataFrame) -> Validation:
    """`by` has a column for each grouping that the user asks for, and a row for each trial that is valued."""
    trials = holdout.trials
    if spoof_mask(trials.kinds) is None and {"min_a_dcf", "act_a_dcf"} & set(plan.criteria):
        raise InputError(f"A criterion on the a-DCF needs {option('kinds')}: 'spoof', and one other.")
    groups = _groups(trials, by)
    judged = [*model.spec.context, *(group.column for group in groups)]
    unused = sift_columns(holdout.names.others, trials, judged, plan.not_by)

    values, alone, default = _held_out_values(model, holdout)
    calibration = _calibration(model, holdout, values, [*groups, *unused.groups])
    # Resampling is slow, so a column that nobody asked for gets its metrics only if it fails.
    failed = {test.group.column for test in calibration.failures if test.group}
    groups += [group for group in unused.groups if group.column in failed]

    counted = Counted.by_model(model) if holdout.folds else Counted(trials, np.ones(len(values.llr)))
    supports, limits = _bounds(model, counted, values, list(alone.values()), plan.bounds)
    limited = limits.applied(values.llr / LN10, trials.context, limits.bounds(trials.cases))

    resamples = plan.resamples or (1000 if len(values.llr) <= MANY_TRIALS else 200)
    bootstrap = Bootstrap(trials, resamples, plan.costs, model.spec.random_state)
    system_llr = {name: single.llr for name, single in alone.items()}
    return Validation(
        **vars(_measured(bootstrap, counted, values.llr, slice(None), plan)),
        model=model,
        holdout=holdout,
        plan=plan,
        resamples=resamples,
        values=values,
        system_llr=system_llr,
        log10_limited=limited,
        limited_metrics=replace(bootstrap, resamples=0).run(limited * LN10).values,
        calibration=calibration,
        other_columns=unused,
        supports=supports,
        limits=limits,
        matched=holdout.matched(),
        worst=worst_errors(trials.is_h1, values.llr, limited, holdout.names),
        comparison=compare(bootstrap, values.llr, system_llr, has_verdict=not model.scoring.features)
        if alone
        else None,
        gain=gain_over(bootstrap, values.llr, default.llr) if default else None,
        conditions=tuple(_in_group(bootstrap, counted, values, group, plan, limits) for group in groups),
        sensitivity=prior_sensitivity(model, holdout, values.llr),
        weights=model.weights() if model.spec.shape.has_weights else None,
    )


def _held_out_values(model: Model, holdout: Holdout) -> _Rivals:
    singles = {name: of_systems(model, [k]) for k, name in enumerate(model.systems) if len(model.systems) > 1}
    is_identity = not model.spec.shape.learns
    with progress("Valuing held-out trials", (1 + len(singles) + is_identity) * holdout.fits) as advance:
        fused = holdout.values(model, advance)
        alone = {name: holdout.values(single, advance) for name, single in singles.items()}
        if not is_identity:
            return _Rivals(fused, alone, None)
        logs = holdout.trials.with_scores(model.spec.transformed(holdout.trials.scores, model.systems))
        return _Rivals(fused, alone, replace(holdout, trials=logs).values(recalibrated(model), advance))


def _calibration(model: Model, holdout: Holdout, values: Values, groups: Sequence[Condition]) -> Calibration:
    # A test set's values all share the luck of the one training set.
    training = model.trials if holdout.folds is None and model.spec.shape.learns else None
    is_evidence = model.spec.missing_is_evidence
    return check_calibration(holdout.trials, values.against, groups, training, missing_is_evidence=is_evidence)


def _groups(trials: Trials, by: pd.DataFrame) -> list[Condition]:
    """The model's own, and the user's where they are not the same."""
    own = own_conditions(trials)
    return own + split_conditions(by.drop(columns=[each.column for each in own], errors="ignore"), trials.is_h1)


def _bounds(
    model: Model, counted: Counted, fused: Values, singles: Sequence[Values], method: Method
) -> tuple[dict[Method, Support], Limits]:
    """Those of all trials by each method, and those that limit cases."""
    each_alone = [values.against for values in singles or [fused]]
    is_evidence = model.spec.missing_is_evidence
    of_rows = partial(supports_in, counted, fused.against, each_alone, missing_is_evidence=is_evidence)
    everything = np.arange(len(fused.llr))
    of_all = {each: of_rows(everything, each) for each in METHOD_NAMES}
    supports = {each: mixed_support(of_all[each], model.kind_shares, len(each_alone)) for each in METHOD_NAMES}
    conditions = combinations(counted.trials.context, len(everything)).items()
    # A small group may lack errors by luck, so none gets wider bounds than all the trials support.
    by_condition = {
        key: {kind: own.within(of_all[method][kind]) for kind, own in of_rows(rows, method).items()}
        for key, rows in conditions
    }
    tails = {key: tails_in(counted.trials, rows, fused.llr) for key, rows in conditions}
    return supports, Limits(method, by_condition, tails, model.kind_shares, is_evidence)


def _measured(bootstrap: Bootstrap, counted: Counted, llr: Floats, rows: Ints | slice, plan: Plan) -> Measured:
    """The metrics of the values in these rows, with their intervals and criteria."""
    trials = bootstrap.trials.take(rows)
    effective = counted.effective(llr, rows)
    table = allow_for_unseen_errors(replace(bootstrap, trials=trials).run(llr[rows]).table(), effective)
    return Measured(trials.counts, effective, table, judge(table, plan.criteria, metrics_for(plan.costs)))


def _in_group(
    bootstrap: Bootstrap, counted: Counted, values: Values, group: Condition, plan: Plan, limits: Limits
) -> ConditionResult:
    llr = values.against[group.value] if group.role == "kind" else values.llr
    rows = np.flatnonzero(group.rows)
    if group.role == "condition":
        bounds = limits.support(group.combination, len(bootstrap.trials.systems)).overall
    else:
        bounds = bounds_of(counted, llr, rows, plan.bounds)
    return ConditionResult(**vars(_measured(bootstrap, counted, llr, rows, plan)), condition=group, bounds=bounds)
