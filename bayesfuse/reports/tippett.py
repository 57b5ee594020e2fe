"""The Tippett plot on a case's sheet. The template draws it as SVG, which spares `case` the import of matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.casework.tails import STEPS_A_DECADE, Tail, reach_of
from bayesfuse.metrics import Tally
from bayesfuse.metrics.ranking import Ranking

_POINTS = 400
_LABEL_WIDTH = 0.045  # a share of the axis
_MOST_TICKS = 3.3  # on each side of 1, counting the part of a step that is left over


@dataclass(frozen=True, eq=False)
class Tippett:
    """The shares of H1 trials at or below, and of H2 trials above, evenly spaced values.

    `ticks` maps a log10 Bayes factor to its place along the axis, from 0 to 1, and `cases` has each case's place.
    """

    h1: Floats
    h2: Floats
    ticks: dict[int, float]
    cases: list[float]

    @property
    def labels(self) -> list[tuple[float, int]]:
        """The middle of each group of cases that are too close for a label each, and their number."""
        places = np.sort(self.cases)
        groups = np.split(places, np.flatnonzero(np.diff(places) > _LABEL_WIDTH) + 1)
        return [(float(group[0] + group[-1]) / 2, len(group)) for group in groups if len(group)]

    @classmethod
    def of(cls, tails: Sequence[Tail], log10_bf: Sequence[float]) -> Self | None:
        """The kinds of H2 are pooled. There is no plot unless both classes were held out."""
        if len({tail.name == "H1" for tail in tails}) < 2:
            return None
        tally = _tally_of_steps(tails)
        n1, n2 = tally.counts
        strongest = np.abs(tally.values).max() / STEPS_A_DECADE
        # A validation keeps no detail beyond its reach, so the axis stops just short of that.
        end = min(max(strongest + 0.2, 1.2), reach_of(int(n1 + n2)) - 2 / STEPS_A_DECADE)
        end = np.abs([end, *log10_bf]).max()
        h1, h2 = tally.errors(np.linspace(-end, end, _POINTS) * STEPS_A_DECADE)
        step = np.ceil(end / _MOST_TICKS)
        ticks = [tick for tick in range(-int(end), int(end) + 1) if tick % step == 0]
        places = {tick: (tick / end + 1) / 2 for tick in ticks}
        return cls(h1 / n1, h2 / n2, places, ((np.array(log10_bf) / end + 1) / 2).tolist())


def _tally_of_steps(tails: Sequence[Tail]) -> Tally:
    is_h1 = [tail.name == "H1" for tail in tails for _ in tail.steps]
    steps, counts = np.hstack([(tail.steps, tail.counts) for tail in tails])
    return Ranking(is_h1, steps).tally(counts)
