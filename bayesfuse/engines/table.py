"""One system's values on a fine grid, joined by straight lines. A million cases then cost little more than a few."""

from collections.abc import Callable

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.observations import Grid
from bayesfuse.spec.regression import Form
from bayesfuse.spec.strata import Placement

_STEPS = 64  # from one knot to the next
_CASES_AT_ONCE = 2**15


class Table:
    """An entry is valued when a case first needs it. Each cell has one for each point of the grid."""

    def __init__(self, form: Form) -> None:
        self._grid = Grid.of(form.splines[0], _STEPS)
        self._effects = form.strata.effects.shape[1]
        self._scores = self._grid.scores(np.arange(len(self._grid), dtype=float))
        self._entries = np.full((2, form.strata.cells * len(self._scores)), np.nan)

    def look_up(self, scores: Floats, cells: Ints, value: Callable[[Floats, Placement], Floats]) -> Floats:
        """(2, cases): values and errors. `value` gives those of any scores."""
        parts = slices(len(scores), _CASES_AT_ONCE)
        places = map_threads(lambda part: self._place(scores[part, 0], cells[part]), parts, 50 * len(scores))
        needed = np.zeros(self._entries.shape[1], dtype=bool)
        for below, above, _ in places:
            needed[below] = needed[above] = True
        if len(new := np.flatnonzero(needed & np.isnan(self._entries[0]))):
            new_cells, points = np.divmod(new, len(self._scores))
            placement = Placement(new_cells, np.ones((len(new), self._effects)))
            self._entries[:, new] = value(self._scores[points, None], placement)
        values, errors = self._entries
        found = np.empty((2, len(scores)))
        for part, (below, above, share) in zip(parts, places, strict=True):
            low = values[below]
            found[:, part] = low + share * (values[above] - low), np.maximum(errors[below], errors[above])
        return found

    def _place(self, scores: Floats, cells: Ints) -> tuple[Ints, Ints, Floats]:
        """The entries on either side of each score, and how far it lies from the first to the second."""
        positions = self._grid.positions(scores)
        below = positions.astype(np.int64)
        first = cells * len(self._scores)
        return first + below, first + below + (positions > below), positions - below
