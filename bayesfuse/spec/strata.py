"""How the log ratio may vary with conditions and quality.

A *cell* is a combination of categories that has training trials of both classes. Each quality measure has
*anchors* at its quartiles and ends. A *stratum* is a cell at an anchor, and has a log ratio of its own. A row's
log ratio is a mean over the strata of its cell, weighted linearly between the two anchors around each measure.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.trials.limits import MAX_CELLS_OF_CONDITIONS, check_limit


class Placement(NamedTuple):
    """Where n rows lie: in which `cells`, or −1 for none; and the (n, r) `strata` that have `shares` in each."""

    cells: Ints
    strata: Ints
    shares: Floats

    def take(self, rows: Ints | slice) -> "Placement":
        return Placement(self.cells[rows], self.strata[rows], self.shares[rows])


@dataclass(frozen=True, eq=False)
class Strata:
    """`combinations` is (cells, conditions): the code of each category. `anchors` has an array a quality measure.

    Without conditions or quality there is one cell and one stratum.
    """

    combinations: Ints
    anchors: tuple[Floats, ...] = ()

    @classmethod
    def single(cls) -> Self:
        return cls(np.empty((1, 0), dtype=np.int64))

    @classmethod
    def fitted_to(cls, context: pd.DataFrame | None, is_h1: Bools) -> Self:
        if context is None:
            return cls.single()
        codes, measures = _split(context)
        first, seen = np.unique(_keys(codes, codes.max(axis=0) + 1), return_index=True, return_inverse=True)[1:]
        has_both = np.logical_and(*(np.bincount(seen[rows], minlength=len(first)) for rows in (is_h1, ~is_h1)))
        check_limit(int(has_both.sum()), MAX_CELLS_OF_CONDITIONS, "combinations", "The conditions")
        anchors = (np.unique(np.quantile(measure, np.linspace(0, 1, 5))) for measure in measures)
        return cls(codes[first[has_both]], tuple(anchors))

    @property
    def cells(self) -> int:
        return len(self.combinations)

    @property
    def per_cell(self) -> int:
        return sum(map(len, self.anchors)) or 1

    def __len__(self) -> int:
        return self.cells * self.per_cell

    def place(self, context: pd.DataFrame | None, count: int) -> Placement:
        """Of `count` rows. Their categories must be coded as the training trials' were."""
        if context is None:
            return Placement(np.zeros(count, np.int64), np.zeros((count, 1), np.int64), np.ones((count, 1)))
        codes, measures = _split(context)
        sizes = np.vstack([codes, self.combinations]).max(axis=0, initial=0) + 1
        cells = pd.Index(_keys(self.combinations, sizes)).get_indexer(pd.Index(_keys(codes, sizes)))
        anchors, shares, first = [], [], 0
        for measure, knots in zip(measures, self.anchors, strict=True):
            place = np.interp(measure, knots, np.arange(len(knots)))
            anchors += [first + np.floor(place), first + np.ceil(place)]
            shares += [1 - place % 1, place % 1]
            first += len(knots)
        if not anchors:
            return Placement(cells, cells.clip(0)[:, None], np.ones((count, 1)))
        strata = cells.clip(0)[:, None] * self.per_cell + np.column_stack(anchors).astype(np.int64)
        return Placement(cells, strata, np.column_stack(shares) / len(measures))

    @cached_property
    def factors(self) -> tuple[Floats, ...]:
        """For each source of variation, (strata, effects): its standard Normal effects, which sum to zero.

        They are each condition, then their interaction, then each quality measure, as a random walk over anchors.
        """
        levels = [np.unique(column, return_inverse=True)[1] for column in self.combinations.T]
        levels = [level for level in levels if level.any()]
        levels += [np.arange(self.cells)] * (len(levels) > 1)
        factors = [_centred_root(np.eye(level.max() + 1))[level].repeat(self.per_cell, axis=0) for level in levels]
        first = 0
        for knots in self.anchors:
            steps, effects = np.arange(len(knots)), np.zeros((self.per_cell, len(knots) - 1))
            # A row takes the mean over the measures, so each is scaled up by their number.
            effects[first + steps] = len(self.anchors) * _centred_root(np.minimum.outer(steps, steps) * 1.0)
            factors += [np.tile(effects, (self.cells, 1))] * (len(knots) > 1)
            first += len(knots)
        return tuple(factors)


def _split(context: pd.DataFrame) -> tuple[Ints, list[Floats]]:
    """The (n, conditions) codes, and the quality measures."""
    columns = [column for _, column in context.items()]
    codes = [column.cat.codes for column in columns if isinstance(column.dtype, pd.CategoricalDtype)]
    measures = [column.to_numpy() for column in columns if not isinstance(column.dtype, pd.CategoricalDtype)]
    return np.array(codes, dtype=np.int64).reshape(len(codes), len(context)).T, measures


def _keys(codes: Ints, sizes: Ints) -> Ints:
    """One number for each row's combination of codes."""
    return np.asarray(codes @ (sizes.cumprod() // sizes))


def _centred_root(covariance: Floats) -> Floats:
    """(m, m − 1): a root of the covariance of these m effects less their mean."""
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    variances, axes = np.linalg.eigh(centring @ covariance @ centring)
    return np.asarray(axes[:, 1:] * np.sqrt(variances[1:]))
