"""How often held-out trials gave a value at least as strong as a case's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.logs import LN10
from bayesfuse.trials.record import Trials
from bayesfuse.validation.conditions import contrasts

# Values are kept as whole steps of log10, rounded toward 0, so that a saved validation stays small.
STEPS_A_DECADE = 1000


class Rate(NamedTuple):
    """Of `total` trials of H1, H2 or one kind of H2, `as_strong` were at least as strong."""

    name: str
    as_strong: int
    total: int


@dataclass(frozen=True, eq=False)
class Tail:
    """The held-out trials of one class or kind: how many have each value, in ascending `steps`."""

    name: str
    steps: Sequence[int]
    counts: Sequence[int]

    def __post_init__(self) -> None:
        if len(self.steps) != len(self.counts) or min(self.counts) < 1:
            raise ValueError(f"impossible counts of {self.name}")

    @classmethod
    def of(cls, name: str, log10_bf: Floats) -> Self:
        steps, counts = np.unique(_steps(log10_bf), return_counts=True)
        return cls(name, steps.tolist(), counts.tolist())

    def rate(self, log10_bf: float) -> Rate:
        """The trials with this value or a stronger one for the same proposition."""
        beyond = np.sign(log10_bf) * np.array(self.steps) >= max(abs(_steps(np.array(log10_bf))), 1)
        return Rate(self.name, int(beyond @ np.array(self.counts)), sum(self.counts))


def tails_in(trials: Trials, rows: Ints, llr: Floats) -> list[Tail]:
    """Of H1 and of each kind of H2 in these rows."""
    classes: Mapping[str, Ints] = {kind: rows[(has & ~trials.is_h1)[rows]] for kind, has in contrasts(trials)}
    named = [("H1", rows[trials.is_h1[rows]]), *classes.items()]
    reach = np.log10(2 * len(rows) + 2)  # No bound lies beyond this, so stronger values need not be told apart.
    return [Tail.of(name, (llr[some] / LN10).clip(-reach, reach)) for name, some in named if len(some)]


def _steps(log10_bf: Floats) -> Ints:
    return np.asarray(np.trunc((log10_bf * STEPS_A_DECADE).round(6)), dtype=np.int64)
