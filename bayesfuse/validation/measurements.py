"""What a validation of measurements needs besides: scorers for each fold, and the pairs of a test set."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.estimator.comparison import Comparison
from bayesfuse.measurements.guards import Guards
from bayesfuse.measurements.items import Items, Measurements
from bayesfuse.measurements.numbering import never_differs
from bayesfuse.measurements.pairs import make_pairs
from bayesfuse.measurements.population import Paired, Population
from bayesfuse.measurements.scorers import Scorers, cross_fitted
from bayesfuse.model.model import Model, without_trials
from bayesfuse.trials.record import Trials
from bayesfuse.validation.conditions import categories_of
from bayesfuse.validation.folds import Folds, model_folds
from bayesfuse.validation.heldout import Holdout
from bayesfuse.validation.matched import Valuer, matched_pairs
from bayesfuse.validation.names import TrialNames
from bayesfuse.validation.overlap import holdout_of_test, refuse_shared_sources
from bayesfuse.validation.plan import Plan


def holdout_of_pairs(comparison: Comparison, plan: Plan, test: Measurements | None) -> tuple[Holdout, Paired]:
    """The pairs that a model of measurements is validated on: its own in folds, or those of a test set's items."""
    model = comparison.model_
    population = comparison.population_
    if (training := population.training) is None:
        raise without_trials("A validation")
    if test is None:
        paired = training
        folds = model_folds(model, plan.scheme, plan.folds)
        learnt = _InFolds(model, population, training, folds)
        folds = replace(folds, rescored=learnt.trials, has_users_scorers=bool(population.scorers.own))
        holdout = Holdout(model.trials, _names(training), folds)
        value: Valuer = learnt.value
    else:
        items = comparison.test_items(test)
        if not 0 < items.sources[-1] < len(items) - 1:
            raise InputError("The test set needs two sources, and a source with two items.")
        paired = Paired(items, make_pairs(items.sources), test)
        cases = population.scorers.cases(population.guards, items.means, items.counts, paired.pairs)
        trials = replace(paired.trials(cases.scores, model.systems), items=cases.items)
        names = _names(paired)
        refuse_shared_sources(model.trials, _names(training), trials, names)
        _refuse_seen_items(training.items, items)
        holdout = holdout_of_test(model, trials, names)

        def value(_: Ints, *new: Any) -> Floats:
            return model.value(population.scorers.cases(population.guards, *new)).llr

    counts = paired.items.counts
    measurements = int(counts.min()), int(counts.max())
    return replace(holdout, measurements=measurements, matched=partial(matched_pairs, paired, value)), paired


class _InFolds:
    """Each fold learns the scorers again, as a fit to its own training sources would."""

    def __init__(self, model: Model, population: Population, training: Paired, folds: Folds) -> None:
        self._model = model
        self._chosen = population.scorers.chosen
        self._training = training
        self._folds = folds
        self._blocks = np.empty(training.items.sources[-1] + 1, np.int64)
        self._blocks[training.items.sources[training.pairs]] = folds.blocks
        self._learnt = cache(self._learn)
        self._fitted = cache(self._fit)

    def trials(self, fold: int) -> Trials:
        """All of them, as this fold's scorers score those that it learns from or values."""
        return self._learnt(fold)[2]

    def value(self, trials: Ints, means: Floats, counts: Ints, pairs: Ints) -> Floats:
        """Of new pairs, each of which has the sources of one of these trials."""
        llr = np.empty(len(trials))
        folds = self._folds.of_trial[trials]
        for fold in np.unique(folds).tolist():
            scorers, guards, _ = self._learnt(fold)
            own = pairs[:, folds == fold].ravel()
            cases = scorers.cases(guards, means[own], counts[own], np.arange(len(own)).reshape(2, -1))
            llr[folds == fold] = self._fitted(fold).value(cases).llr
        return llr

    def _learn(self, fold: int) -> tuple[Scorers, Guards, Trials]:
        items, pairs, _ = self._training
        held_out = np.flatnonzero(self._folds.of_trial == fold)
        kept = ~np.isin(self._blocks[items.sources], self._folds.blocks[:, held_out[0]])
        learnt = self._folds.training_rows(held_out[0])
        scores = np.full(self._model.trials.scores.shape, np.nan)
        scorers, guards, scores[learnt] = cross_fitted(items, pairs[:, learnt], self._chosen, kept)
        scores[held_out] = scorers.scores(items.means, items.counts, pairs[:, held_out])
        facts = scorers.facts(guards, items.means, pairs)
        return scorers, guards, replace(self._model.trials, scores=scores, items=facts)

    def _fit(self, fold: int) -> Model:
        rows = self._folds.training_rows(int(np.argmax(self._folds.of_trial == fold)))
        return self._model.refit(self.trials(fold).take(rows), quick=True)


def groups_of_pairs(by: pd.DataFrame, paired: Paired) -> pd.DataFrame:
    """From columns with a row for each of the user's measurements. A pair of two groups is in a group of its own."""
    if by.columns.size and (paired.table is None or len(by) != len(paired.table.values)):
        raise InputError(f"{option('by')} needs a value for each row of the measurements, as they were given.")
    groups = {}
    for name, cells in by.items():
        codes, values = categories_of(cells)
        items = paired.items
        if not never_differs(codes[items.rows, None], items.of_measurements):
            raise InputError(f"The rows of an item differ in {name!r}. To test by it, give such rows different items.")
        first, second = np.array(values, dtype=object)[np.sort(codes[items.first_rows][paired.pairs], axis=0)]
        groups[name] = np.where(first == second, first, first + " against " + second)
    return pd.DataFrame(groups)


def _refuse_seen_items(training: Items, test: Items) -> None:
    """The same measurements would be scored differently here, so the check on repeated scores cannot find them."""
    known, new = (pd.util.hash_pandas_object(pd.DataFrame(each.means), index=False) for each in (training, test))
    if (seen := new.isin(known).mean()) > (1 + known.duplicated(keep=False).mean()) / 2:
        raise InputError(f"{seen:.0%} of the test set's items have the very measurements of a training item.")


def _names(paired: Paired) -> TrialNames:
    """Each pair's sources and items, as the user named them. A model that was loaded has no ids."""
    if (table := paired.table) is None:
        return TrialNames()
    rows = paired.items.first_rows[paired.pairs]
    sides = [table.ids.take(own).reset_index(drop=True).add_suffix(f"_{side}") for side, own in enumerate(rows, 1)]
    columns = pd.concat(sides, axis=1).astype("str")
    sources = ids = columns[["source_1", "source_2"]]
    if "item" in table.ids:
        ids = sources + " (item " + columns[["item_1", "item_2"]].set_axis(sources.columns, axis=1) + ")"
    label = np.where(np.equal(*paired.items.sources[paired.pairs]), "H1", "H2")
    columns = columns.assign(row_1=rows[0] + 1, row_2=rows[1] + 1, label=label)
    return TrialNames(sources, ids=ids, columns=columns, where=lambda pairs: table.where(rows[:, pairs].T.ravel()))
