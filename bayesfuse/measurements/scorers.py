"""The scorers of a model, built in or the user's own, and their cross-fitting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.measurements.built_in import DIRECTIONS, SCORERS, BuiltIn
from bayesfuse.measurements.guards import Guards
from bayesfuse.measurements.items import Freedom, Items
from bayesfuse.measurements.own_scorers import PairScore, learn_own
from bayesfuse.numerics.threads import map_threads, one_blas_thread
from bayesfuse.trials.item_facts import ItemFacts
from bayesfuse.trials.record import Cases

type Scorer = str | Callable[[Floats, Floats], Any] | object  # a built-in one's name, or the user's own

# More groups of sources make the scorers of training pairs more like those of cases, which matters only on small sets.
_GROUPS = 10
_GROUPS_OF_MUCH = 5  # where learning the scorers once takes more than _MUCH_WORK
_MUCH_WORK = 1e6
_WORK_OF_RANKS = 50  # for each value, in the same units as the products of two features


@dataclass(frozen=True, eq=False)
class Scorers:
    """As learnt from some items."""

    chosen: Mapping[str, Scorer]
    built_in: BuiltIn
    own: Mapping[str, PairScore]

    @classmethod
    def learnt_from(cls, items: Items, chosen: Mapping[str, Scorer], freedom: Freedom) -> "Scorers":
        built_in = BuiltIn.learnt_from(items, freedom)
        own = {
            name: learn_own(name, scorer, items.means, items.sources)
            for name, scorer in chosen.items()
            if not isinstance(scorer, str)
        }
        return cls(chosen, built_in, own)

    def scores(self, means: Floats, counts: Ints, pairs: Ints) -> Floats:
        """(pairs, scorers), for the items at the places in `pairs`."""
        is_needed = np.bincount(pairs.ravel(), minlength=len(means)) > 0
        places = (is_needed.cumsum() - 1)[pairs]
        names = [scorer for scorer in self.chosen.values() if isinstance(scorer, str)]
        with one_blas_thread():
            built_in = iter(self.built_in.scores(names, means[is_needed], counts[is_needed], places).T)
        return np.column_stack(
            [self.own[name](means, pairs) if name in self.own else next(built_in) for name in self.chosen]
        )

    def cases(self, guards: Guards, means: Floats, counts: Ints, pairs: Ints) -> Cases:
        """Of items that have every feature."""
        return Cases(self.scores(means, counts, pairs), items=self.facts(guards, means, pairs))

    def outside(self, guards: Guards, means: Floats) -> Bools:
        """Which items lie outside the population's range, in one feature or in all taken together."""
        return np.asarray(guards.beyond(means).any(axis=1) | (self.built_in.rarity(means) > guards.rarest))

    def facts(self, guards: Guards, means: Floats, pairs: Ints) -> ItemFacts:
        """Of pairs of these items, without notes."""
        far = guards.far(means).any(axis=1)[pairs].any(axis=0)
        outside = self.outside(guards, means)[pairs].sum(axis=0)
        return ItemFacts(pairs.T, outside, far, guards.excess(means, pairs)[0])


def cross_fitted(
    items: Items, pairs: Ints, chosen: Mapping[str, Scorer], kept: Bools
) -> tuple[Scorers, Guards, Floats]:
    """The scorers and guards of the `kept` items, and the scores of these pairs of them.

    Scorers flatter the sources that they were learnt from. So the sources are dealt into groups, and each pair is
    scored by scorers that were learnt without the groups of its two sources.
    """
    whole = items.take(kept)
    # Each fold is shrunk as the whole is. Otherwise the folds' scores would be shifted against those of cases.
    freedom = whole.freedom
    count, width = whole.means.shape
    work = (count + width) * width * (width + _WORK_OF_RANKS)
    has_own = not all(isinstance(scorer, str) for scorer in chosen.values())
    groups = _dealt(items.sources, kept, _GROUPS if work < _MUCH_WORK and not has_own else _GROUPS_OF_MUCH)
    sides = np.sort(groups[pairs], axis=0)
    scores = np.empty((pairs.shape[1], len(chosen)))

    def score_without(held_out: tuple[int, int]) -> float:
        """It also gives the greatest rarity of the held-out items, which is greater than that of items already seen."""
        if not (rows := (sides[0] == held_out[0]) & (sides[1] == held_out[1])).any():
            return 0.0
        new = np.isin(groups, held_out)
        scorers = Scorers.learnt_from(items.take(kept & ~new), chosen, freedom)
        scores[rows] = scorers.scores(items.means, items.counts, pairs[:, rows])
        return float(scorers.built_in.rarity(items.means[new]).max())

    folds = list(combinations_with_replacement(range(groups.max() + 1), 2))
    with one_blas_thread():
        # A user's code may not be safe in threads.
        rarities = map_threads(score_without, folds, work=0 if has_own else work)
        return Scorers.learnt_from(whole, chosen, freedom), Guards.learnt_from(whole, max(rarities)), scores


def by_name(given: Any) -> dict[str, Scorer]:
    """From None for the five default scorers, one scorer, a list of them, or a dict from name to scorer."""
    if not isinstance(given, Mapping):
        listed = SCORERS if given is None else given if isinstance(given, list | tuple) else [given]
        given = {
            each if isinstance(each, str) else getattr(each, "__name__", type(each).__name__): each for each in listed
        }
        if len(given) < len(listed):
            raise InputError("Two scorers have the same name. Name each once, or give a dict from a name to each.")
    if not given or any(isinstance(each, str) and each not in DIRECTIONS for each in given.values()):
        raise InputError(f"Choose scorers from {', '.join(DIRECTIONS)}. Those given are {list(given)}.")
    return {str(name): scorer for name, scorer in given.items()}


def directions(chosen: Mapping[str, Scorer]) -> dict[str, int]:
    """As `Spec` takes them. A user's own score may rise or fall."""
    return {name: DIRECTIONS[scorer] for name, scorer in chosen.items() if isinstance(scorer, str)}


def _dealt(sources: Ints, kept: Bools, count: int) -> Ints:
    """Each kept item's group, and −1 for the others. The sources with two items are dealt first, so all get some."""
    _, which, sizes = np.unique(sources[kept], return_inverse=True, return_counts=True)
    groups = np.full(len(sources), -1)
    groups[kept] = np.argsort(np.argsort(sizes < 2, stable=True))[which] % count
    return groups
