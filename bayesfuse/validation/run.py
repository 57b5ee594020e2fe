"""A whole validation of a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayesfuse.errors import InputError, option
from bayesfuse.logs import LN10
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.population import Paired
from bayesfuse.metrics.catalogue import metrics_for
from bayesfuse.metrics.inputs import spoof_mask
from bayesfuse.model import Model
from bayesfuse.model.notes import SUPERSEDED
from bayesfuse.progress import progress
from bayesfuse.trials.record import Trials
from bayesfuse.validation.bounds import METHOD_NAMES, Limits, Method, Support, bounds_of, mix, supports_in
from bayesfuse.validation.calibration import check_calibration
from bayesfuse.validation.comparison import compare
from bayesfuse.validation.conditions import Condition, combinations, own_conditions, split_conditions
from bayesfuse.validation.counts import Counted
from bayesfuse.validation.criteria import judge
from bayesfuse.validation.folds import make_folds
from bayesfuse.validation.gain import gain_over, recalibrated
from bayesfuse.validation.heldout import Values, held_out, of_systems
from bayesfuse.validation.intervals import Bootstrap, Resampled, allow_for_unseen_errors
from bayesfuse.validation.measurements import pair_names, pairs_to_test, training_pairs, with_own_scorers
from bayesfuse.validation.other_columns import sift_columns
from bayesfuse.validation.overlap import as_test_set
from bayesfuse.validation.plan import Plan
from bayesfuse.validation.result import ConditionResult, Measured, Validation
from bayesfuse.validation.sensitivity import prior_sensitivity
from bayesfuse.validation.tails import tails_in
from bayesfuse.validation.worst import TrialNames, worst_errors

MANY_TRIALS = 20_000  # above this, fewer resamples are enough


def validate_model(
    model: Model,
    plan: Plan | None = None,
    test: Trials | None = None,
    by: pd.DataFrame | None = None,
    names: TrialNames | None = None,
    others: pd.DataFrame | None = None,
) -> Validation:
    """Validate a fitted model by cross-validation, or on `test`.

    Parameters
    ----------
    model : Model
        `fusion.model_`.
    plan : Plan, optional
    test : Trials, optional
        A model holds no source ids, so it is for the caller to pass them to `refuse_shared_sources`.
    by : DataFrame, optional
        A column for each grouping, and a row for each trial that is valued.
    names : TrialNames, optional
        What to call those trials in messages and among the worst errors.
    others : DataFrame, optional
        Their unused columns. Calibration is tested by those that may be circumstances.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> labels = np.arange(40) % 2
    >>> scores = np.random.default_rng(0).normal(2 * labels)
    >>> model = Fusion(shape="linear").fit(scores, labels).model_
    >>> validate_model(model, Plan(folds=2, resamples=100)).llr.shape
    (40,)
    """
    plan, names, seed = plan or Plan(), names or TrialNames(), model.spec.random_state
    cautions: list[str] = []
    if test is None:
        trials, folds = model.trials, make_folds(model.trials, plan.scheme, plan.folds, seed, model.fit_work)
        if model.population is not None:
            folds = with_own_scorers(folds, model.population, trials)
    elif (plan.scheme, plan.folds) != (Plan.scheme, Plan.folds):
        raise InputError("A separate test set replaces cross-validation: give no scheme or folds with it.")
    else:
        (trials, cautions), folds = as_test_set(model, test, names.where), None
    if spoof_mask(trials.kinds) is None and {"min_a_dcf", "act_a_dcf"} & set(plan.criteria):
        raise InputError(f"A criterion on the a-DCF needs {option('kinds')}: 'spoof', and one other.")
    if model.superseded:
        cautions.append(SUPERSEDED)
    groups = _groups(trials, by)
    unused = sift_columns(others, trials, [*model.spec.context, *(group.column for group in groups)], plan.not_by)
    counted = Counted.by_model(model) if test is None else Counted(trials, np.ones(len(trials.is_h1)))
    singles = {name: of_systems(model, [k]) for k, name in enumerate(model.systems) if len(model.systems) > 1}

    def values_by(variant: Model, advance: Callable[[int], None], valued: Trials = trials) -> Values:
        if folds is not None:
            return held_out(variant, folds, names.where, advance)
        found = Values.of(variant.value(valued.of_systems(np.isin(model.systems, variant.systems)).cases))
        advance(1)
        return found

    learns = model.spec.learns
    with progress("Valuing held-out trials", (1 + len(singles) + (not learns)) * len(folds or [test])) as advance:
        values = values_by(model, advance)
        each_alone = {name: values_by(single, advance) for name, single in singles.items()}
        default = None
        if not learns:
            logs = trials.with_scores(model.spec.transformed(trials.scores, model.systems))
            default = values_by(recalibrated(model), advance, logs)
    sensitivity = prior_sensitivity(model, trials, values.llr, folds)
    weights = model.weights() if model.spec.has_weights else None
    resamples = plan.resamples or (1000 if len(values.llr) <= MANY_TRIALS else 200)
    bootstrap, is_evidence = Bootstrap(trials, resamples, plan.costs, seed), model.spec.missingness == "evidence"
    with progress("Testing calibration"):
        tested, training = [*groups, *unused.groups], None if folds or not learns else model.trials
        calibration = check_calibration(trials, values.against, tested, training, missing_is_evidence=is_evidence)
    # Resampling is slow, so a column that nobody asked for gets its metrics only if it fails.
    failed = {test.group.column for test in calibration.failures if test.group}
    groups += [group for group in unused.groups if group.column in failed]
    with progress("Resampling", 2 + len(groups)) as advance:
        supports, limits = _bounds(model, counted, values, list(each_alone.values()), plan.bounds)
        fused, results = bootstrap.run(values.llr), []
        advance(1)
        system_llr = {name: single.llr for name, single in each_alone.items()}
        comparison = compare(bootstrap, values.llr, system_llr) if singles else None
        advance(1)
        for group in groups:
            results.append(_in_group(bootstrap, counted, values, group, plan, limits))
            advance(1)
    between = limits.between_classes(values.llr / LN10, trials.context)
    limited = np.where(between, 0.0, np.clip(values.llr / LN10, *limits.bounds(trials.cases)))
    return Validation(
        **vars(_measured(trials, counted.effective(values.llr), fused, plan)),
        model=model,
        trials=trials,
        plan=plan,
        folds=folds,
        resamples=resamples,
        values=values,
        system_llr=system_llr,
        log10_limited=limited,
        limited_metrics=replace(bootstrap, resamples=0).run(limited * LN10).values,
        calibration=calibration,
        other_columns=unused,
        supports=supports,
        limits=limits,
        worst=worst_errors(trials.is_h1, values.llr, limited, names),
        comparison=comparison,
        gain=None if default is None else gain_over(bootstrap, values.llr, default.llr),
        conditions=tuple(results),
        sensitivity=sensitivity,
        weights=weights,
        test_cautions=tuple(cautions),
    )


def validate_measurements(
    model: Model, plan: Plan, test: Measurements | None, tell: Callable[[str], None]
) -> tuple[Validation, Paired]:
    """With the pairs of items that were valued: the model's own, or those of `test`. `tell` takes any note on those."""
    assert model.population is not None
    trials, paired, notes = pairs_to_test(model, test) if test else (None, training_pairs(model.population), [])
    for note in notes:
        tell(f"In the test set, {note}")
    return validate_model(model, plan, trials, None, pair_names(paired)), paired


def _groups(trials: Trials, by: pd.DataFrame | None) -> list[Condition]:
    """The model's own, and the user's where they are not the same."""
    own = own_conditions(trials)
    if by is None:
        return own
    return own + split_conditions(by.loc[:, ~by.columns.isin([each.column for each in own])], trials.is_h1)


def _bounds(
    model: Model, counted: Counted, fused: Values, singles: Sequence[Values], method: Method
) -> tuple[dict[Method, Support], Limits]:
    """Those of all trials by each method, and those that limit cases."""
    each_alone, trials, count = [values.against for values in singles or [fused]], counted.trials, len(fused.llr)
    is_evidence, shares = model.spec.missingness == "evidence", model.kind_shares
    of_rows = partial(supports_in, counted, fused.against, each_alone, missing_is_evidence=is_evidence)
    supports = {each: mix(of_rows(np.arange(count), each), shares, len(each_alone)) for each in METHOD_NAMES}
    conditions = combinations(trials.context, count)
    by_condition = {key: of_rows(rows, method) for key, rows in conditions.items()}
    tails = {key: tails_in(trials, rows, fused.llr) for key, rows in conditions.items()}
    return supports, Limits(method, by_condition, tails, shares, is_evidence)


def _measured(trials: Trials, effective: tuple[float, float], resampled: Resampled, plan: Plan) -> Measured:
    table = allow_for_unseen_errors(resampled.table(), effective)
    return Measured(trials.counts, effective, table, judge(table, plan.criteria, metrics_for(plan.costs)))


def _in_group(
    bootstrap: Bootstrap, counted: Counted, values: Values, group: Condition, plan: Plan, limits: Limits
) -> ConditionResult:
    llr, rows = values.against[group.value] if group.role == "kind" else values.llr, np.flatnonzero(group.rows)
    if group.role == "condition":
        bounds = limits.support(group.combination, len(bootstrap.trials.systems)).overall
    else:
        bounds = bounds_of(counted, llr, rows, plan.bounds)
    trials = bootstrap.trials.take(rows)
    measured = _measured(trials, counted.effective(llr, rows), replace(bootstrap, trials=trials).run(llr[rows]), plan)
    return ConditionResult(**vars(measured), condition=group, bounds=bounds)
