"""Whether a class's equal rows are copies. Levels, counts and rounded scores tie honestly, and must all count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.trials.scores import finite_ends

_FEW = 4  # Fewer tied values than this show nothing. They may be a floor, a cap and a failure value.
_ATOM = 4  # An atom has this many times the rows of its class's fourth commonest value.
_EVEN = 0.7  # the smaller of the gaps beside a level, over the larger. For random scores it is usually a third.
_NOISE = 1e-7  # of the scores' spread. Smaller gaps come from floating point.
_FINEST_SYSTEMS = 3  # are enough to show that rows lie far apart


@dataclass(frozen=True, eq=False)
class _Class:
    """Its distinct rows, measured in steps of each system's grid, and how often each occurs."""

    places: Floats
    counts: Ints

    @property
    def tied_share(self) -> float:
        return float(np.mean(self.counts > 1))

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.places, balanced_tree=False)

    @cached_property
    def spacings(self) -> Floats:
        """The steps from each row to the nearest other one."""
        return np.asarray(self.tree.query(self.places, k=2, p=np.inf)[0][:, 1])


def rows_per_trial(scores: Floats, is_h1: Bools, counts: Ints) -> Ints:
    """For distinct (m, d) rows that occur so many times each: how many of those make one trial."""
    sizes = np.ones(len(counts), dtype=np.int64)
    h1, h2 = (_without_atoms(np.flatnonzero(side), counts) for side in (is_h1, ~is_h1))
    for side, own, other in ((is_h1, h1, h2), (~is_h1, h2, h1)):
        if np.count_nonzero(counts[own] > 1) < _FEW:
            continue
        places = _on_grid(scores)
        if _is_copied(_Class(places[own], counts[own]), _Class(places[other], counts[other])):
            sizes[side] = round(counts[own].mean())  # An atom's trials were copied as often as the others.
            sizes[own] = counts[own]
    return sizes


def _is_copied(own: _Class, other: _Class) -> bool:
    # A row whose nearest neighbour is s steps away has an honest tie with a chance of at most about 1 / s.
    spacings = _with_even_levels(own).spacings
    times_chance = own.tied_share * np.median(spacings[own.counts > 1])
    if times_chance <= 1.5:
        return False
    # Ratios of counts lie on no even grid, and pass that test too. So it takes one of three more signs.
    # First, no copying makes a tie between the classes. Where they overlap, they show how often chance does.
    shared, expected = _ties_across(own, other)
    if shared > 1 or expected > 2 * _FEW:
        return shared < expected / 3
    # Second, the other class has hardly any ties, or fills the grid that this one leaves empty.
    is_untied = other.tied_share < own.tied_share / 10 or np.median(other.spacings) == 1
    if is_untied and 3 * _FEW <= len(own.counts) <= len(other.counts):
        return True
    # Third, the rows repeat about equally often: as a Poisson count does, within two standard errors.
    # So do those of a small set of ratios. But some of them are untied, and their neighbours are not very far.
    repeats = own.counts - 1
    is_even = repeats.var() <= repeats.mean() * (1.25 + 2 * np.sqrt(2 / len(repeats)))
    return bool(is_even and (own.tied_share > 0.9 or times_chance > 5))


def _ties_across(own: _Class, other: _Class) -> tuple[int, int]:
    """How many of the other class's rows equal one of this class's, and about how many would if its ties were honest.

    A new trial is then tied about as often as the trials around it are.
    """
    steps, nearest = own.tree.query(other.places, p=np.inf)
    among = steps <= np.minimum(own.spacings[nearest], _FEW * np.median(own.spacings))
    return int(np.count_nonzero(steps == 0)), int(np.count_nonzero(own.counts[nearest[among]] > 1))


def _without_atoms(rows: Ints, counts: Ints) -> Ints:
    """A floor, a cap or a failure value is an honest tie, even in a class that was copied."""
    own = counts[rows]
    return rows if len(rows) < _FEW else rows[own < _ATOM * np.sort(own)[-_FEW]]


def _on_grid(scores: Floats) -> Floats:
    """The finest systems' scores, in units of the least gap between two of them. A missing score is put at 0."""
    columns = finite_ends(scores).T
    levels = [np.unique(column[~np.isnan(column)]) for column in columns]
    finest = np.argsort([-len(values) for values in levels], stable=True)[:_FINEST_SYSTEMS]
    places = np.zeros((len(scores), len(finest)))
    for place, system in enumerate(finest):
        if len(values := levels[system]) > 1:
            gaps = np.diff(values)
            step = gaps[gaps > _NOISE * np.ptp(np.quantile(values, [0.25, 0.75]))].min()
            origin = values[len(values) // 2]
            places[:, place] = np.nan_to_num((columns[system] - origin) / step).round()
    return places


def _with_even_levels(rows: _Class) -> _Class:
    """Levels whose gaps change smoothly, as those of the logs of counts do, become one step apart."""
    places = rows.places.copy()
    for column in places.T:
        levels, ranks = np.unique(column, return_inverse=True)
        gaps = np.diff(levels)
        evenness = np.minimum(gaps[1:], gaps[:-1]) / np.maximum(gaps[1:], gaps[:-1])
        trials = np.bincount(ranks, rows.counts)[1:-1]
        if trials @ (evenness > _EVEN) > trials.sum() / 2:
            column[:] = ranks
    return _Class(places, rows.counts)
