"""What a validation of measurements needs besides: scorers for each fold, and the pairs of a test set."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from bayesfuse.arrays import Ints
from bayesfuse.errors import InputError
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.pairs import make_pairs
from bayesfuse.measurements.population import Paired, Population
from bayesfuse.measurements.scorers import cross_fitted
from bayesfuse.measurements.training import ordered_items
from bayesfuse.model import Model
from bayesfuse.model.submodel import without_trials
from bayesfuse.trials.record import Trials
from bayesfuse.validation.folds import Folds
from bayesfuse.validation.overlap import refuse_shared_sources
from bayesfuse.validation.worst import TrialNames


def training_pairs(population: Population) -> Paired:
    if population.training is None:
        raise without_trials("A validation")
    return population.training


def with_own_scorers(folds: Folds, population: Population, trials: Trials) -> Folds:
    """The folds, each of which learns the scorers again, as a fit to its own training sources would."""
    items, pairs, _ = training_pairs(population)
    blocks = np.empty(items.sources[-1] + 1, np.int64)
    blocks[items.sources[pairs]] = folds.blocks

    @cache
    def rescored(fold: int) -> Trials:
        held_out = np.flatnonzero(folds.of_trial == fold)
        kept, training = ~np.isin(blocks[items.sources], folds.blocks[:, held_out[0]]), folds.training_rows(held_out[0])
        scores = np.full(trials.scores.shape, np.nan)
        scorers, scores[training] = cross_fitted(items, pairs[:, training], population.scorers.chosen, kept)
        scores[held_out] = scorers.scores(items.means, items.counts, pairs[:, held_out])
        return replace(trials, scores=scores, items_outside=scorers.outside(items.means)[pairs].sum(axis=0))

    return replace(folds, rescored=rescored)


def pairs_to_test(model: Model, given: Measurements) -> tuple[Trials, Paired, list[str]]:
    """The trials that the items of a test set make, those pairs, and any note on them."""
    assert model.population is not None
    (items, notes), scorers = ordered_items(given), model.population.scorers
    if not 0 < items.sources[-1] < len(items) - 1:
        raise InputError("The test set needs two sources, and a source with two items.")
    test = Paired(items, make_pairs(items.sources), given)
    trials = test.trials(scorers.scores(items.means, items.counts, test.pairs), model.systems)
    training = training_pairs(model.population)
    if training.table is not None:
        refuse_shared_sources((model.trials, training.table.ids["source"], None), (trials, given.ids["source"], None))
    # The same measurements would be scored differently here, so the check on repeated scores cannot find them.
    known, new = (pd.util.hash_pandas_object(pd.DataFrame(each.items.means), index=False) for each in (training, test))
    if (seen := new.isin(known).mean()) > (1 + known.duplicated(keep=False).mean()) / 2:
        raise InputError(f"{seen:.0%} of the test set's items have the very measurements of a training item.")
    return replace(trials, items_outside=scorers.outside(items.means)[test.pairs].sum(axis=0)), test, notes


def pair_ids(paired: Paired) -> pd.DataFrame:
    """A row for each pair: the source and any item on each side, as the user named them."""
    assert paired.table is not None
    ids, rows = paired.table.ids, paired.items.rows[paired.pairs]
    sides: list[pd.DataFrame] = [ids.take(rows[k]).reset_index(drop=True).add_suffix(f"_{k + 1}") for k in (0, 1)]
    return pd.concat(sides, axis=1)


def pair_names(paired: Paired) -> TrialNames:
    """What to call the pairs among the worst errors. A model that was loaded has no ids, so they have only numbers."""
    if (table := paired.table) is None:
        return TrialNames()
    ids, rows = pair_ids(paired).astype("str"), paired.items.rows[paired.pairs]
    sources = named = ids[["source_1", "source_2"]]
    if "item" in table.ids:
        named = sources + " (item " + ids[["item_1", "item_2"]].set_axis(sources.columns, axis=1) + ")"

    def where(trials: Ints) -> str:
        return table.where(rows[:, trials].T.ravel())

    return TrialNames(named, sources, where)
