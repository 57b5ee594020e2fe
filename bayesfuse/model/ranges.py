"""Where each system's training scores lie, in each condition, and what becomes of a lone one that lies far out."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import option
from bayesfuse.spec.strata import Strata
from bayesfuse.text import first_few
from bayesfuse.trials.outliers import credible_range, h2_sides, near_range
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import column_range

_LEAST_SCORES = 10  # of a system in a condition. Fewer say too little of its range, so the overall one serves.


@dataclass(frozen=True, eq=False)
class Ranges:
    """`span` and `credible` are (cells + 1, 2, d): lower and upper ends in each cell, and last over all trials.

    `span` is that of the training scores, and a score beyond `credible` is far. The cells are the `combinations` of
    the conditions, as in `Strata`. `h2_sides` is (2, d), and says whether each end is the side of H2.
    """

    combinations: Ints
    span: Floats
    credible: Floats
    h2_sides: Bools

    @classmethod
    def of(cls, trials: Trials) -> Self:
        combinations, cells = _cells(trials)
        span = np.tile(column_range(trials.scores), (len(cells) + 1, 1, 1))
        credible = np.tile(credible_range(trials), (len(cells) + 1, 1, 1))
        for cell, part in enumerate(map(trials.take, cells)):
            if (enough := np.count_nonzero(~np.isnan(part.scores), axis=0) >= _LEAST_SCORES).any():
                span[cell] = np.where(enough, column_range(part.scores), span[-1])
                credible[cell] = np.where(enough, credible_range(part).clip(*credible[-1]), credible[-1])
        return cls(combinations, span, credible, h2_sides(trials))

    def beyond(self, ends: Floats, scores: Floats, context: pd.DataFrame | None) -> tuple[Bools, Bools]:
        """Which scores lie below their own cell's `ends`, and which above. A row in no cell has the overall ends."""
        cells = self._cells_of(context, len(scores))
        return scores < ends[cells, 0], scores > ends[cells, 1]

    def hold(self, scores: Floats, context: pd.DataFrame | None) -> Floats:
        """Move each score that lies beyond its own cell's span to just outside it. The end itself may be an atom."""
        if not self.combinations.size:
            return scores
        ends = np.nextafter(self.span, [[-np.inf], [np.inf]])[self._cells_of(context, len(scores))]
        return np.asarray(scores.clip(ends[:, 0], ends[:, 1]))

    def _cells_of(self, context: pd.DataFrame | None, count: int) -> Ints | int:
        return Strata(self.combinations).cells_of(context, count) if self.combinations.size else -1


class Tamed(NamedTuple):
    """Training trials without lone far scores. `rows` and `systems` say where those were."""

    trials: Trials
    rows: Ints
    systems: Ints


def is_whole(scores: Floats) -> Bools:
    """As failure codes nearly always are."""
    return np.asarray(np.isfinite(scores) & (scores == scores.round()))


def tame(trials: Trials, raw: Floats, *, keep_outliers: bool) -> Tamed:
    """Move each lone far score to the end of the others, so that it neither widens their range nor stretches a curve.

    As in a case, one that may be a failure code is read in the weaker way. So it is dropped if it would support its
    own trial's label. `trials` are transformed, and `raw` has their scores as the user gave them.
    """
    given, tamed = trials.scores, trials
    parts: list[slice | Ints] = [slice(None), *_cells(trials)[1]]
    for rows in parts:
        part = tamed if isinstance(rows, slice) else tamed.take(rows)
        if np.isfinite(ends := near_range(part)).any():
            scores = tamed.scores.copy() if tamed is trials else tamed.scores
            scores[rows] = part.scores.clip(*ends)
            tamed = trials.with_scores(scores)
    if tamed is trials:
        return Tamed(trials, *np.empty((2, 0), np.int64))
    far = rows, systems = np.nonzero((given < tamed.scores) | (given > tamed.scores))
    on_h2_side = h2_sides(tamed)[(given[far] > tamed.scores[far]).astype(int), systems]
    dropped = (is_whole(raw[far]) | ~on_h2_side) & (on_h2_side != trials.is_h1[rows]) & (not keep_outliers)
    tamed.scores[rows[dropped], systems[dropped]] = np.nan
    return Tamed(tamed, rows, systems)


def far_notes(tamed: Tamed, raw: Floats, *, bounded: bool) -> list[str]:
    """A sentence for each system that has lone far scores. The paper's line, which has no bound, keeps them."""
    notes = []
    for k in np.unique(tamed.systems):
        listed = []
        for row in tamed.rows[tamed.systems == k]:
            fate = "taken as missing" if np.isnan(tamed.trials.scores[row, k]) else "moved to the end of the others"
            label = "H1" if tamed.trials.is_h1[row] else "H2"
            listed.append(f"{raw[row, k]:.10g} in an {label} trial is {fate if bounded else 'kept'}")
        notes.append(
            f"System {tamed.trials.systems[k]!r} has training scores far outside the rest: "
            f"{first_few(listed, separator='; ')}. Declare any failure code with {option('missing')}."
        )
    return notes


def _cells(trials: Trials) -> tuple[Ints, list[Ints]]:
    """The combinations of the conditions that have both classes, and the rows of each. Without conditions, none."""
    strata = Strata.fitted_to(trials.context, trials.is_h1)
    if not strata.combinations.size:
        return strata.combinations[:0], []
    cells = strata.cells_of(trials.context, len(trials.is_h1))
    order = np.argsort(cells, stable=True)
    return strata.combinations, np.split(order, cells[order].searchsorted(np.arange(strata.cells)))[1:]
