"""What a validation of measurements needs besides: scorers for each fold, and the pairs of a test set."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from bayesfuse.errors import InputError
from bayesfuse.estimator.comparison import Comparison
from bayesfuse.measurements.items import Items, Measurements
from bayesfuse.measurements.pairs import make_pairs
from bayesfuse.measurements.population import Paired, Population
from bayesfuse.measurements.scorers import cross_fitted
from bayesfuse.model.model import without_trials
from bayesfuse.trials.record import Trials
from bayesfuse.validation.folds import Folds, model_folds
from bayesfuse.validation.heldout import Holdout
from bayesfuse.validation.names import TrialNames
from bayesfuse.validation.overlap import holdout_of_test, refuse_shared_sources
from bayesfuse.validation.plan import Plan


def holdout_of_pairs(comparison: Comparison, plan: Plan, test: Measurements | None) -> Holdout:
    """The pairs that a model of measurements is validated on: its own in folds, or those of a test set's items."""
    model = comparison.model_
    population = comparison.population_
    if (training := population.training) is None:
        raise without_trials("A validation")
    if test is None:
        folds = _with_own_scorers(model_folds(model, plan.scheme, plan.folds), population, training, model.trials)
        return Holdout(model.trials, _names(training), folds)
    items = comparison.test_items(test)
    if not 0 < items.sources[-1] < len(items) - 1:
        raise InputError("The test set needs two sources, and a source with two items.")
    paired = Paired(items, make_pairs(items.sources), test)
    trials = paired.trials(population.scorers.scores(items.means, items.counts, paired.pairs), model.systems)
    trials = replace(trials, items=population.scorers.facts(population.guards, items.means, paired.pairs))
    names = _names(paired)
    refuse_shared_sources(model.trials, _names(training), trials, names)
    _refuse_seen_items(training.items, items)
    return holdout_of_test(model, trials, names)


def _with_own_scorers(folds: Folds, population: Population, training: Paired, trials: Trials) -> Folds:
    """The folds, each of which learns the scorers again, as a fit to its own training sources would."""
    items, pairs, _ = training
    blocks = np.empty(items.sources[-1] + 1, np.int64)
    blocks[items.sources[pairs]] = folds.blocks

    @cache
    def rescored(fold: int) -> Trials:
        held_out = np.flatnonzero(folds.of_trial == fold)
        kept = ~np.isin(blocks[items.sources], folds.blocks[:, held_out[0]])
        learnt = folds.training_rows(held_out[0])
        scores = np.full(trials.scores.shape, np.nan)
        scorers, guards, scores[learnt] = cross_fitted(items, pairs[:, learnt], population.scorers.chosen, kept)
        scores[held_out] = scorers.scores(items.means, items.counts, pairs[:, held_out])
        return replace(trials, scores=scores, items=scorers.facts(guards, items.means, pairs))

    return replace(folds, rescored=rescored, has_users_scorers=bool(population.scorers.own))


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
