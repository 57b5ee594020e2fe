"""Validation from scores, labels and sources in memory."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.errors import FusionWarning, InputError
from bayesfuse.estimator import Comparison, Fusion
from bayesfuse.estimator.fusion import as_names
from bayesfuse.metrics import Costs
from bayesfuse.model import Model
from bayesfuse.progress import progress
from bayesfuse.trials.assembly import Columns, assemble_trials
from bayesfuse.trials.labels import h1_mask
from bayesfuse.trials.scores import refuse_misaligned
from bayesfuse.trials.sources import id_table
from bayesfuse.validation.bounds import Method
from bayesfuse.validation.folds import Scheme, make_folds
from bayesfuse.validation.heldout import held_out
from bayesfuse.validation.overlap import refuse_shared_sources
from bayesfuse.validation.plan import Plan
from bayesfuse.validation.result import Validation
from bayesfuse.validation.run import validate_measurements, validate_model
from bayesfuse.validation.selection import select
from bayesfuse.validation.worst import TrialNames


def heldout_llr(
    scores: ArrayLike,
    labels: ArrayLike,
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
    split = make_folds(model.trials, scheme, folds, model.spec.random_state, model.fit_work)
    with progress("Valuing held-out trials", len(split)) as advance:
        return held_out(model, split, advance=advance).llr


def select_systems(
    scores: ArrayLike,
    labels: ArrayLike,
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
    scores: ArrayLike | Comparison,
    labels: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    *,
    kinds: ArrayLike | None = None,
    samples: ArrayLike | None = None,
    test: tuple[ArrayLike, ArrayLike] | tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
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

    A fitted `Comparison` may stand in place of the scores and labels. Its `test` is (features, sources), or
    (features, sources, items).

    Parameters
    ----------
    test : (scores, labels) or (scores, labels, sources), optional
        A separate test set, in place of cross-validation; with `test_kinds` and `test_samples`, if it has those.
    by : (n,) array-like or DataFrame, optional
        Groups of the validated trials to judge apart, besides the model's own conditions.
    others : DataFrame, optional
        The validated trials' unused columns, such as `read_trials(...).others`. Calibration is tested by each that has
        few categories, unless it is an id, follows from the label or the score, or is named in `not_by`.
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
    costs = Costs.of(costs)
    costs = replace(costs, far=np.union1d(costs.far, far).tolist(), frr=np.union1d(costs.frr, frr).tolist())
    plan = Plan(scheme, folds, resamples, criteria or {}, costs, bounds, population, as_names(not_by))
    if test is not None and (not isinstance(test, tuple) or len(test) not in (2, 3)):
        raise InputError("Give test= as (scores, labels) or (scores, labels, sources).")
    if isinstance(scores, Comparison):
        others_given = labels, sources, kinds, samples, test_kinds, test_samples, by, others
        if options or any(each is not None for each in others_given):
            raise InputError("A Comparison has its own trials and options. Give only the options of the validation.")
        warn = partial(warnings.warn, category=FusionWarning, stacklevel=3)
        return validate_measurements(scores.model_, plan, test and scores.as_measurements(*test), warn)[0]
    if labels is None:
        raise InputError("Give the labels of the scores, or a fitted Comparison in their place.")
    if test is None and not (test_kinds is None and test_samples is None):
        raise InputError("test_kinds= and test_samples= go with test=.")
    refuse_misaligned(*(test or (scores, labels, sources)), test_kinds, test_samples, by, others)
    model = _fit(scores, labels, sources, kinds, samples, options)
    if test is None:
        return validate_model(model, plan, None, _groups(by), _names(sources), _groups(others))
    ids, cases = test[2] if len(test) == 3 else None, model.cases(test[0])
    columns = Columns(cases.scores, model.systems, model.named, cases.context)
    trials = assemble_trials(columns, h1_mask(test[1], options.get("positive")), ids, test_kinds, test_samples)
    refuse_shared_sources((model.trials, sources, samples), (trials, ids, test_samples))
    return validate_model(model, plan, trials, _groups(by), _names(ids), _groups(others))


def _groups(by: ArrayLike | None) -> pd.DataFrame | None:
    return None if by is None else pd.DataFrame(by).rename(columns={0: "condition"})  # type: ignore[arg-type]


def _names(sources: ArrayLike | None) -> TrialNames:
    return TrialNames(sources=None if sources is None else pd.DataFrame(id_table(sources, "ids")))


def _fit(
    scores: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike | None,
    kinds: ArrayLike | None,
    samples: ArrayLike | None,
    options: Mapping[str, Any],
) -> Model:
    h1_mask(labels, options.get("positive"))  # Fusion fits without knowing which label is H1; we cannot.
    return Fusion(**options).fit(scores, labels, sources, kinds=kinds, samples=samples).model_
