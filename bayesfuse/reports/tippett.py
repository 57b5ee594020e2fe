"""The Tippett plot on a case's sheet. The template draws it as SVG, which spares `case` the import of matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.validation.tails import STEPS_A_DECADE, Tail, reach_of

_POINTS = 400
_MOST_TICKS = 3  # on each side of 1


@dataclass(frozen=True, eq=False)
class Tippett:
    """The shares of H1 trials at or below, and of H2 trials above, evenly spaced values.

    `ticks` maps a log10 Bayes factor to its place along the axis, from 0 to 1, and `case` is the case's place.
    """

    h1: Floats
    h2: Floats
    ticks: dict[int, float]
    case: float

    @classmethod
    def of(cls, tails: Sequence[Tail], log10_bf: float) -> Self | None:
        """The kinds of H2 are pooled. There is no plot unless both classes were held out."""
        classes = [[tail for tail in tails if (tail.name == "H1") == is_h1] for is_h1 in (True, False)]
        if not all(classes):
            return None
        strongest = max(max(-tail.steps[0], tail.steps[-1]) for tail in tails) / STEPS_A_DECADE
        # A validation keeps no detail beyond its reach, so the axis stops just short of that.
        end = min(max(strongest + 0.2, 1.2), reach_of(sum(sum(tail.counts) for tail in tails)) - 2 / STEPS_A_DECADE)
        h1, h2 = (_shares_below(own, np.linspace(-end, end, _POINTS)) for own in classes)
        ticks = [tick for tick in range(-int(end), int(end) + 1) if tick % np.ceil(int(end) / _MOST_TICKS or 1) == 0]
        places = {tick: (tick / end + 1) / 2 for tick in ticks}
        return cls(h1, 1 - h2, places, float(np.clip((log10_bf / end + 1) / 2, 0, 1)))


def _shares_below(tails: Sequence[Tail], log10_bf: Floats) -> Floats:
    places = (np.searchsorted(tail.steps, log10_bf * STEPS_A_DECADE, side="right") for tail in tails)
    below = [np.append(0, np.cumsum(tail.counts))[own] for tail, own in zip(tails, places, strict=True)]
    return np.asarray(np.sum(below, axis=0) / sum(sum(tail.counts) for tail in tails))
