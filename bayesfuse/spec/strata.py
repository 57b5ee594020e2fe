"""How the log ratio may vary with conditions and quality.

A *cell* is a combination of categories that has training trials of both classes. An *effect* is a departure from
the common log ratio. Each category has one, and with several conditions so has each cell. A quality measure has one
at each of its *anchors*, which are its quartiles and ends, and a row shares in the two anchors around it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.trials.limits import MAX_CELLS_OF_CONDITIONS, check_limit


class Placement(NamedTuple):
    """Where n rows lie: in which `cells`, or −1 for none; and their (n, r) `shares` in the effects of that cell."""

    cells: Ints
    shares: Floats

    def take(self, rows: Ints | slice) -> "Placement":
        return Placement(self.cells[rows], self.shares[rows])

    def followed_by(self, other: "Placement") -> "Placement":
        return Placement(np.append(self.cells, other.cells), np.vstack([self.shares, other.shares]))


@dataclass(frozen=True, eq=False)
class Strata:
    """`combinations` is (cells, conditions): the code of each category. `anchors` has an array a quality measure.

    `effects` is (cells, r): the effects that a cell's rows share in, with those of the anchors last. `factors` says
    for each effect which condition, interaction or measure it belongs to. The default is one cell and no effect.
    """

    combinations: Ints = field(default_factory=lambda: np.empty((1, 0), dtype=np.int64))
    anchors: tuple[Floats, ...] = ()
    effects: Ints = field(default_factory=lambda: np.empty((1, 0), dtype=np.int64))
    factors: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    @classmethod
    def fitted_to(cls, context: pd.DataFrame | None, is_h1: Bools) -> Self:
        if context is None:
            return cls()
        codes, measures = _split(context)
        first, seen = np.unique(_keys(codes, codes.max(axis=0) + 1), return_index=True, return_inverse=True)[1:]
        has_both = np.logical_and(*(np.bincount(seen[rows], minlength=len(first)) for rows in (is_h1, ~is_h1)))
        check_limit(cells := int(has_both.sum()), MAX_CELLS_OF_CONDITIONS, "combinations", "The conditions")
        combinations = codes[first[has_both]]
        anchors = tuple(np.unique(np.quantile(measure, np.linspace(0, 1, 5))) for measure in measures)

        # For each factor, (cells, k): which of its levels each cell takes part in.
        categories = (np.unique(column, return_inverse=True)[1] for column in combinations.T)
        levels = [level[:, None] for level in categories if level.any()]
        if len(levels) > 1:
            levels.append(np.arange(cells)[:, None])
        levels += [np.tile(np.arange(len(knots)), (cells, 1)) for knots in anchors]
        sizes = np.array([level.max(initial=0) + 1 for level in levels], dtype=np.int64)
        effects = [level + start for level, start in zip(levels, sizes.cumsum() - sizes, strict=True)]
        factors = np.arange(len(sizes)).repeat(sizes)
        return cls(combinations, anchors, np.hstack([combinations[:, :0], *effects]), factors)

    @property
    def cells(self) -> int:
        return len(self.combinations)

    def effect_labels(self, context: pd.DataFrame) -> list[str]:
        """Such as "channel = mic", in the order of the effects. `context` is that of the training trials."""
        conditions = context.select_dtypes("category")
        by_condition = [
            [f"{name} = {category}" for category in column.cat.categories[codes]]
            for (name, column), codes in zip(conditions.items(), self.combinations.T, strict=True)
            if np.ptp(codes)
        ]
        if len(by_condition) > 1:
            by_condition.append(list(map(", ".join, zip(*by_condition, strict=True))))
        labels = np.empty(len(self.factors), dtype=object)
        for effects, of_cells in zip(self.effects.T, by_condition, strict=False):
            labels[effects] = of_cells
        measures = zip(context.columns.drop(conditions.columns), self.anchors, strict=True)
        at_anchors = [f"{name} {k} at {anchor:.3g}" for name, anchors in measures for k, anchor in enumerate(anchors)]
        return [*labels[: len(labels) - len(at_anchors)], *at_anchors]

    def place(self, context: pd.DataFrame | None, count: int) -> Placement:
        """Of `count` rows. Their categories must be coded as the training trials' were."""
        whole = np.ones((count, self.effects.shape[1] - sum(map(len, self.anchors))))
        measures = [] if context is None else _split(context)[1]
        hats = [
            np.interp(measure, knots, peak)
            for measure, knots in zip(measures, self.anchors, strict=True)
            for peak in np.eye(len(knots))
        ]
        return Placement(self.cells_of(context, count), np.column_stack([whole, *hats]))

    def cells_of(self, context: pd.DataFrame | None, count: int) -> Ints:
        if context is None:
            return np.zeros(count, np.int64)
        codes = _split(context)[0]
        sizes = np.vstack([codes, self.combinations]).max(axis=0, initial=0) + 1
        return pd.Index(_keys(self.combinations, sizes)).get_indexer(pd.Index(_keys(codes, sizes)))


def _split(context: pd.DataFrame) -> tuple[Ints, list[Floats]]:
    """The (n, conditions) codes, and the quality measures."""
    columns = [column for _, column in context.items()]
    codes = [column.cat.codes for column in columns if isinstance(column.dtype, pd.CategoricalDtype)]
    measures = [column.to_numpy() for column in columns if not isinstance(column.dtype, pd.CategoricalDtype)]
    return np.array(codes, dtype=np.int64).reshape(len(codes), len(context)).T, measures


def _keys(codes: Ints, sizes: Ints) -> Ints:
    """One number for each row's combination of codes."""
    return codes @ (sizes.cumprod() // sizes)
