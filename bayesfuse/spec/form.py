"""All that the training trials fix about a model before any posterior. It holds no trial."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.spec.bound import crossover_rates
from bayesfuse.spec.priors import Normal, Prior, PyMCPrior, RecordPrior, has_one_sd
from bayesfuse.spec.settings import CaseOdds
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Strata


def coefficient_names(systems: tuple[str, ...]) -> list[str]:
    """The intercept's, made unlike any system's, and then the systems'."""
    name = "intercept"
    while name in systems:
        name = f"({name})"
    return [name, *systems]


@dataclass(frozen=True, eq=False)
class Form:
    """There is a spline for each system. `counts` is (cells, 2): the effective numbers of H1 and H2 trials."""

    systems: tuple[str, ...]
    splines: tuple[Spline, ...]
    prior: Prior
    strata: Strata
    counts: Floats
    bounded: bool

    @cached_property
    def rates(self) -> Floats:
        """(cells, 2): the bound's ε1 and ε2."""
        return crossover_rates(self.counts) * self.bounded

    def log_case_odds(self, case_odds: CaseOdds) -> Floats:
        """ln r in each cell: the offset of a case's own row."""
        return np.log(self.counts[:, 0] / self.counts[:, 1]) * (case_odds == "design")

    @property
    def record_prior(self) -> RecordPrior:
        """The prior. Only PyMC can evaluate a function, so the default stands in for one where a guess will do."""
        return Normal() if isinstance(self.prior, PyMCPrior) else self.prior

    @property
    def learns_weights(self) -> bool:
        """Whether the prior only sets the typical scale of the weights. Otherwise it holds as given."""
        return has_one_sd(self.prior) and not self.splines[0].is_straight

    @property
    def to_raw(self) -> Floats:
        """The matrix that turns β into the intercept and weights in the scores' own units. A curve's β stays."""
        matrix = np.eye(len(self.splines) + 1)
        for k, spline in enumerate(self.splines, 1):
            if spline.is_straight:
                matrix[[0, k], k] = np.append(-spline.centres, 1) / spline.widths
        return matrix

    @property
    def from_raw(self) -> Floats:
        return np.asarray(np.linalg.inv(self.to_raw))
