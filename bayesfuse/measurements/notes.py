"""What the guards find in the items of some cases, with a note for each pair."""

from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesfuse.arrays import Bools, Ints
from bayesfuse.measurements.items import Items
from bayesfuse.measurements.population import Population
from bayesfuse.text import first_few
from bayesfuse.trials.item_facts import ItemFacts

_NO_SUPPORT = ", so the value cannot support H1"


def item_facts(population: Population, items: Items, far: Bools, pairs: Ints) -> ItemFacts:
    """`far` marks the (items, features) values that are taken for no measurements."""
    outside = population.scorers.outside(population.guards, items.means)
    excess, worst = population.guards.excess(np.where(far, np.nan, items.means), pairs)
    of_item, texts = pd.factorize(_of_items(population, items, outside, far), sort=True)
    both_outside = outside[pairs].all(axis=0)
    # Millions of pairs have only a few distinct notes. Each is the same whichever item is the questioned one.
    parts = *np.sort(of_item[pairs], axis=0), both_outside, (worst + 1) * (excess > 1)
    shape = len(texts), len(texts), 2, len(population.features) + 1
    of_pair, distinct = pd.factorize(np.ravel_multi_index(parts, shape))
    notes = []
    for first, second, are_outside, feature in zip(*np.unravel_index(distinct, shape), strict=True):
        said = [*texts[first].split("; "), *texts[second].split("; ")]
        if are_outside:
            said.append(f"both items lie outside the population{_NO_SUPPORT}")
        if feature:
            name = population.features[feature - 1]
            said.append(f"the items differ in {name} by more than items of one source can{_NO_SUPPORT}")
        notes.append("; ".join(filter(None, dict.fromkeys(said))))
    is_far = far.any(axis=1)[pairs].any(axis=0)
    of_pairs = np.array(notes, dtype=object)[of_pair]
    return ItemFacts(pairs.T, outside[pairs].sum(axis=0), is_far, excess, of_pairs)


def _of_items(population: Population, items: Items, outside: Bools, far: Bools) -> NDArray[np.object_]:
    """For each item, how it is unlike the training items."""
    notes = _on_counts(population, items.least_counts)
    beyond = population.guards.beyond(items.means)
    lacking = np.isnan(items.means)

    def names(flags: Bools) -> str:
        return first_few(compress(population.features, flags), 3)

    for item in np.flatnonzero(outside | far.any(axis=1) | lacking.any(axis=1)):
        said = [notes[item]]
        if far[item].any():
            values = first_few((f"{value:g}" for value in items.means[item, far[item]]), 3)
            said.append(f"an item is far outside the population's range in {names(far[item])} ({values}){_NO_SUPPORT}")
        elif outside[item]:
            shown = names(beyond[item]) or "its features taken together"
            said.append(f"an item is outside the population's range in {shown}")
        if lacking[item].any():
            said.append(f"an item lacks {names(lacking[item])}, so the other features alone are compared")
        notes[item] = "; ".join(filter(None, said))
    return notes


def _on_counts(population: Population, counts: Ints) -> NDArray[np.object_]:
    fewest, most = population.scorers.built_in.counts
    cap = population.scorers.built_in.most_counted
    notes = np.full(len(counts), "", dtype=object)
    notes[counts < fewest] = f"an item has fewer measurements than any training item ({fewest})"
    notes[counts > most] = (
        f"an item has more measurements than any training item ({most})"
        if most > 1
        else "an item's measurements are taken to vary as the training rows of one source do"
    )
    notes[counts > cap] += f", and count as {cap}" if most == 1 else f", which count as {cap}"
    return notes
