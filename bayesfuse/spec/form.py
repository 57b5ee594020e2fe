"""The form of the log ratio g and its prior: all that valuing a case needs besides a posterior. It holds no trial.

    g(x) = β0 + Σ β_k W_k(x_k)

With conditions or quality, each stratum departs from that by a sum of effects. An effect shifts g, adds to each
system's slope β_k × steepness, and adds to the broadest bends of each curve, whose steepness is then divided out.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.spec.bound import crossover_rates
from bayesfuse.spec.curves import Curve
from bayesfuse.spec.priors import Prior
from bayesfuse.spec.settings import CaseOdds
from bayesfuse.spec.strata import Strata

VARYING_BENDS = 4  # of each curve, that differ between strata
SHIFT, SLOPE, BEND = range(3)


def coefficient_names(systems: tuple[str, ...]) -> list[str]:
    """The intercept's, made unlike any system's, and then the systems'."""
    name = "intercept"
    while name in systems:
        name = f"({name})"
    return [name, *systems]


@dataclass(frozen=True, eq=False)
class Form:
    """`counts` is (cells, 2): the effective numbers of H1 and H2 trials.

    `spreads` is (factors, 3): for each of `strata.factors`, the sd of its effects on the shift, on the slopes and
    on the bends. The engine that fits the model learns them from the training trials.
    """

    systems: tuple[str, ...]
    curves: tuple[Curve, ...]
    prior: Prior
    strata: Strata
    counts: Floats
    bounded: bool
    spreads: Floats = field(default_factory=lambda: np.empty((0, 3)))

    @cached_property
    def rates(self) -> Floats:
        """(cells, 2): the bound's ε1 and ε2."""
        return crossover_rates(self.counts) * self.bounded

    def log_case_odds(self, case_odds: CaseOdds) -> Floats:
        """ln r in each cell: the offset of a case's own row."""
        return np.log(self.counts[:, 0] / self.counts[:, 1]) * (case_odds == "design")

    @property
    def effects(self) -> Floats:
        """(strata, effects): the part of each effect in each stratum."""
        return np.hstack([np.empty((len(self.strata), 0)), *self.strata.factors])

    @property
    def effect_spreads(self) -> Ints:
        """(effects, parts): for each part of each effect, the place of its sd in the flattened `spreads`.

        The parts are the shift, each system's slope, and then each system's varying bends.
        """
        bends = sum(min(curve.root.shape[1], VARYING_BENDS) for curve in self.curves)
        parts = np.repeat([SHIFT, SLOPE, BEND], [1, len(self.curves), bends])
        sizes = np.array([factor.shape[1] for factor in self.strata.factors], dtype=np.int64)
        return np.asarray(3 * np.arange(len(sizes)).repeat(sizes)[:, None] + parts)

    @property
    def to_raw(self) -> Floats:
        """The matrix that turns β into the intercept and weights in the scores' own units. A curve's β stays."""
        matrix = np.eye(len(self.curves) + 1)
        for k, curve in enumerate(self.curves, 1):
            if curve.is_straight:
                matrix[[0, k], k] = np.array([-curve.middle, 1]) / curve.scale
        return matrix

    @property
    def from_raw(self) -> Floats:
        """The inverse of `to_raw`."""
        matrix = np.eye(len(self.curves) + 1)
        for k, curve in enumerate(self.curves, 1):
            if curve.is_straight:
                matrix[[0, k], k] = curve.middle, curve.scale
        return matrix
