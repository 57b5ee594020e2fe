"""The public functions of validation. Each takes a table as it was read, or arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.casework.limits import Method
from bayesfuse.errors import InputError, not_none, option
from bayesfuse.estimator import Comparison, Fusion
from bayesfuse.estimator.inputs import Columns, as_names, assemble_trials, refuse_beside
from bayesfuse.metrics import Costs
from bayesfuse.model import Model
from bayesfuse.progress import progress
from bayesfuse.reading.measurements import MeasurementTable
from bayesfuse.reading.table import LabelledTable
from bayesfuse.trials.labels import h1_mask
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import refuse_misaligned
from bayesfuse.validation.folds import Scheme, model_folds
from bayesfuse.validation.heldout import Holdout, held_out
from bayesfuse.validation.measurements import groups_of_pairs, holdout_of_pairs
from bayesfuse.validation.names import TrialNames
from bayesfuse.validation.overlap import holdout_of_test, refuse_shared_sources
from bayesfuse.validation.plan import Plan
from bayesfuse.validation.result import Validation
from bayesfuse.validation.run import run_validation
from bayesfuse.validation.selection import select


def heldout_llr(
    scores: ArrayLike | LabelledTable,
    labels: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    *,
    kinds: ArrayLike | None = None,
    samples: ArrayLike | None = None,
    scheme: Scheme = "auto",
    folds: int | None = None,
    **options: Any,
) -> Floats:
    """Each trial's natural-log Bayes factor, from a model trained without any trial of either of its sources.

    Parameters
    ----------
    scores, labels, sources, kinds, samples
        As in `Fusion.fit`.
    scheme : "auto", "leave-out", "grouped" or "stratified"
        One fit for each source or pair of sources; the same guarantee from `folds` groups of sources; or `folds`
        folds of trials that have no sources.
    **options
        Those of `Fusion`, such as `shape=`, `conditions=` and `positive=`.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.arange(40) % 2
    >>> scores = np.random.default_rng(0).normal(3 * labels)
    >>> heldout_llr(scores, labels, shape="linear").shape
    (40,)
    """
    model = _fit(scores, labels, sources, kinds, samples, options)
    split = model_folds(model, scheme, folds)
    with progress("Valuing held-out trials", len(split)) as advance:
        return held_out(model, split, advance=advance).llr


def select_systems(
    scores: ArrayLike | LabelledTable,
    labels: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    *,
    kinds: ArrayLike | None = None,
    samples: ArrayLike | None = None,
    folds: int | None = None,
    resamples: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Add the systems one at a time, each time the one that most lowers the held-out Cllr.

    Every fold makes its own selection from its training trials, so the figures allow for the selection.

    Parameters
    ----------
    scores, labels, sources, kinds, samples
        As in `Fusion.fit`.
    folds, resamples
        As in `validate`.
    **options
        Those of `Fusion`.

    Returns
    -------
    DataFrame
        A row for each step, indexed by the number of systems. `system` is the one added, and `cllr` is that of all so
        far. `gain` is the fall in Cllr at this step, and `excess` is the Cllr above that of all systems. Each of the
        three has a 95% interval, as `gain_lower` and `gain_upper`. `agreement` is the share of the folds that chose
        this very set. `keep` marks the smallest set that is not shown to be worse than all. The figure to quote
        for it is `expected_cllr`, in its last row, which also allows for the choice of where to stop.
        `attrs["notes"]` has the notes on the model of all systems.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.arange(400) % 2
    >>> scores = np.random.default_rng(0).normal(np.outer(labels, [0, 2, 1.5]))
    >>> select_systems(scores, labels, folds=3).query("keep").system.tolist()
    ['score2', 'score3']
    """
    return select(_fit(scores, labels, sources, kinds, samples, options), folds, resamples)


def validate(
    scores: ArrayLike | LabelledTable | MeasurementTable | Comparison,
    labels: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    *,
    kinds: ArrayLike | None = None,
    samples: ArrayLike | None = None,
    test: tuple[ArrayLike, ...] | LabelledTable | MeasurementTable | None = None,
    test_kinds: ArrayLike | None = None,
    test_samples: ArrayLike | None = None,
    by: ArrayLike | None = None,
    others: pd.DataFrame | None = None,
    not_by: str | Sequence[str] | None = None,
    criteria: Mapping[str, float] | None = None,
    scheme: Scheme = "auto",
    folds: int | None = None,
    resamples: int | None = None,
    costs: Costs | None = None,
    far: float | Sequence[float] = (),
    frr: float | Sequence[float] = (),
    bounds: Method = "elub",
    population: str = "",
    **options: Any,
) -> Validation:
    """Validate `Fusion(**options).fit(scores, labels, sources, kinds=kinds, samples=samples)` on held-out trials.

    A table from `read_trials` or `read_measurements`, or a fitted `Comparison`, may stand in place of the scores and
    labels. For measurements, `test` is a table too, or (features, sources), or (features, sources, items).

    Parameters
    ----------
    test : a table, (scores, labels) or (scores, labels, sources), optional
        A separate test set, in place of cross-validation; with `test_kinds` and `test_samples`, if it has those.
    by : (n,) array-like, DataFrame, or names of a table's columns, optional
        Groups of the validated trials to judge apart, besides the model's own conditions. For measurements, it has a
        value for each row, such as its instrument.
    others : DataFrame, optional
        The validated trials' unused columns; by default, those of a table. Calibration is tested by each that has few
        categories, unless it names the sources, follows from the label, or is in `not_by`.
    criteria : mapping, optional
        Limits that metrics must be below, such as {"cllr": 0.3}. Cllr must be below 1 unless it is named here, and
        the test of calibration always applies.
    scheme, folds
        As in `heldout_llr`.
    resamples : int, optional
        Of the bootstrap.
    costs : Costs, optional
        The priors and costs for the DCFs.
    far, frr : float or floats, optional
        Error rates at which to give a threshold, besides those at the EER and the minimum DCF.
    bounds : "elub" or "invariance"
        Which bounds limit a case's value.
    population : str
        Who or what the trials come from, and under which conditions, for the reports.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.arange(100) % 2
    >>> scores = np.random.default_rng(0).normal(3 * labels)
    >>> validate(scores, labels, shape="linear", resamples=100).verdict
    'The system meets the validation criteria.'
    """
    costs = costs or Costs()
    costs = replace(costs, far=np.union1d(costs.far, far).tolist(), frr=np.union1d(costs.frr, frr).tolist())
    plan = Plan(scheme, folds, resamples, criteria or {}, costs, bounds, population, as_names(not_by))
    _check_test(test, plan, not_none(test_kinds=test_kinds, test_samples=test_samples))
    if isinstance(scores, MeasurementTable | Comparison):
        extras = labels, sources, kinds, samples, test_kinds, test_samples, others
        if any(each is not None for each in extras) or (options and isinstance(scores, Comparison)):
            raise InputError("A Comparison has its own trials and options. Give only the options of the validation.")
        return _of_measurements(scores, plan, test, by, options)
    refuse_misaligned(
        *(test if isinstance(test, tuple) else (scores, labels, sources)), test_kinds, test_samples, by, others
    )
    model = _fit(scores, labels, sources, kinds, samples, options)
    names = TrialNames.of_table(scores) if isinstance(scores, LabelledTable) else TrialNames.of_arrays(sources, samples)
    if test is None:
        holdout = Holdout(model.trials, names, model_folds(model, scheme, folds))
    else:
        trials, test_names = _test_set(model, test, test_kinds, test_samples, options.get("positive"))
        refuse_shared_sources(model.trials, names, trials, test_names)
        holdout = holdout_of_test(model, trials, test_names)
    if others is not None:
        holdout = replace(holdout, names=replace(holdout.names, others=_columns(others)))
    return run_validation(model, plan, holdout, _groups(by, scores if test is None else test))


def _check_test(test: object, plan: Plan, beside_test: Mapping[str, object]) -> None:
    if test is None:
        if beside_test:
            raise InputError("test_kinds= and test_samples= go with test=.")
    elif not (len(test) in (2, 3) if isinstance(test, tuple) else isinstance(test, LabelledTable | MeasurementTable)):
        raise InputError("Give test= as (scores, labels) or (scores, labels, sources), or as a table that was read.")
    elif (plan.scheme, plan.folds) != (Plan.scheme, Plan.folds):
        raise InputError("A separate test set replaces cross-validation: give no scheme or folds with it.")


def _of_measurements(
    given: MeasurementTable | Comparison, plan: Plan, test: Any, by: Any, options: Mapping[str, Any]
) -> Validation:
    comparison = given if isinstance(given, Comparison) else Comparison(**options).fit(given)
    new = test and comparison.as_measurements(*(test if isinstance(test, tuple) else [test]))
    holdout, paired = holdout_of_pairs(comparison, plan, new)
    if comparison is given:  # Its rows may be those of no file.
        holdout = replace(holdout, names=replace(holdout.names, columns=None))
    return run_validation(
        comparison.model_, plan, holdout, groups_of_pairs(_groups(by, given if test is None else test), paired)
    )


def _test_set(
    model: Model, test: Any, kinds: ArrayLike | None, samples: ArrayLike | None, positive: object
) -> tuple[Trials, TrialNames]:
    if isinstance(test, LabelledTable):
        refuse_beside("A table from read_trials", kinds=kinds, samples=samples)
        table = test.matched(model.systems, model.spec)
        return table.marked_trials, TrialNames.of_table(table)
    scores, labels = test[:2]
    sources = test[2] if len(test) == 3 else None
    cases = model.cases(scores)
    columns = Columns(cases.scores, model.systems, (), cases.context)
    trials = assemble_trials(columns, h1_mask(labels, positive), sources, kinds, samples)
    return trials, TrialNames.of_arrays(sources, samples)


def _groups(by: Any, valued: object) -> pd.DataFrame:
    """`by` may name some columns of the table whose trials are `valued`."""
    if isinstance(valued, LabelledTable | MeasurementTable) and np.shape(by)[:1] != (len(valued),):
        return pd.DataFrame({name: valued.column(name, option("by")) for name in as_names(by)})
    if isinstance(by, str):
        raise InputError(f"Only a table that was read has a column {by!r}. Give {option('by')} its values instead.")
    return _columns(by)


def _columns(given: Any) -> pd.DataFrame:
    return pd.DataFrame(given).rename(columns={0: "condition"})


def _fit(
    scores: ArrayLike | LabelledTable,
    labels: ArrayLike | None,
    sources: ArrayLike | None,
    kinds: ArrayLike | None,
    samples: ArrayLike | None,
    options: Mapping[str, Any],
) -> Model:
    if labels is None and not isinstance(scores, LabelledTable):
        raise InputError("Give the labels of the scores, or a table or a fitted Comparison in their place.")
    return Fusion(**options).fit(scores, labels, sources, kinds=kinds, samples=samples).directed_model()
