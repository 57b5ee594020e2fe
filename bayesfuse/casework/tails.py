"""How often held-out trials gave a value at least as strong as a case's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.logs import LN10
from bayesfuse.trials.kinds import contrasts
from bayesfuse.trials.record import Trials

# Values are kept as whole steps of log10, rounded toward 0, so that a saved validation stays small.
STEPS_A_DECADE = 1000
_STRONGEST = 1e12  # in log10, whose steps an integer can still hold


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

    @property
    def misleading(self) -> Rate:
        """The trials whose value favours the wrong proposition."""
        return self.rate((-1 if self.name == "H1" else 1) / STEPS_A_DECADE)


class HeldOut(NamedTuple):
    """Some held-out trials: their H1 and H2 `counts`, their Cllr, and the `tails` of their values.

    If they are pairs of items, `measurements` has the fewest and the most that an item has. They are `matched` if every
    pair has just those two numbers.
    """

    counts: tuple[int, int]
    cllr: float
    tails: Sequence[Tail]
    measurements: tuple[int, int] | None = None
    matched: bool = False


def reach_of(trials: int) -> float:
    """In log10. No bound of so many trials lies beyond it, so stronger values need not be told apart."""
    return float(np.log10(2 * trials + 2))


def tails_in(trials: Trials, rows: Ints, llr: Floats) -> list[Tail]:
    """Of H1 and of each kind of H2 in these rows."""
    classes: Mapping[str, Ints] = {kind: rows[(has & ~trials.is_h1)[rows]] for kind, has in contrasts(trials)}
    named = [("H1", rows[trials.is_h1[rows]]), *classes.items()]
    reach = reach_of(len(rows))
    values = ((name, llr[some] / LN10) for name, some in named if len(some))
    # A class's weakest value is kept wherever it lies, for `between_classes`.
    return [Tail.of(name, own.clip(min(-reach, own.max()), max(reach, own.min()))) for name, own in values]


def between_classes(tails: Sequence[Tail], log10_bf: Floats) -> Bools:
    """Whether each value is weaker than that of every held-out trial of the class that it favours."""
    least_h1 = min((tail.steps[0] for tail in tails if tail.name == "H1"), default=0)
    most_h2 = max((tail.steps[-1] for tail in tails if tail.name != "H1"), default=0)
    steps = _steps(log10_bf)
    return ((log10_bf > 0) & (steps < max(least_h1, 0))) | ((log10_bf < 0) & (steps > min(most_h2, 0)))


def _steps(log10_bf: Floats) -> Ints:
    steps = np.trunc((log10_bf.clip(-_STRONGEST, _STRONGEST) * STEPS_A_DECADE).round(6))
    # However weak a value is, it keeps its side, so that the misleading ones are those that the metrics count.
    return np.where(steps, steps, np.sign(log10_bf)).astype(np.int64)
