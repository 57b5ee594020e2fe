"""The values that belong to the draws of a format 2 model file. They may have been reported, so they must not move."""

from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.posterior import RegressionPosterior
from bayesfuse.engines.weighted import Draws
from bayesfuse.spec.observations import can_merge
from bayesfuse.spec.strata import Placement

_FEW = 64  # draws
_NARROW = 0.9  # a variance of g, as a share of the promised error


@dataclass(frozen=True, eq=False)
class Format2Posterior(RegressionPosterior):
    """A case whose log ratio varies little takes its value from a few of the draws, moved to have the mean of all.

    That is up to about 0.01 in log10 from the mean over all draws, and the stated error takes in the difference.
    """

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> Floats:
        found = super().llr(scores, placement, log_case_odds)
        if can_merge(self.form) and not self.basis.is_straight:  # One curve always took all draws.
            return found
        (draws,) = self.stages
        chosen = draws.deviations[:: len(draws.deviations) // _FEW][:_FEW]
        mean = draws.centre + np.average(draws.deviations, axis=0, weights=np.exp(draws.log_weights[0]))
        few = Draws(mean, chosen - chosen.mean(axis=0), np.zeros((1, _FEW)))
        values, _ = RegressionPosterior(self.form, self.basis, (few,)).llr(scores, placement, log_case_odds)
        variances = np.empty(len(scores))
        for cases in self.basis.pieces(placement.cells):
            rows = self.basis.rows(scores, placement, cases)
            variances[cases] = few.margins(rows)[:, 0].var(axis=1, ddof=1)
        narrow = variances <= _NARROW * self.promise.of(values)
        return np.where(narrow, [values, found[1] + np.abs(values - found[0])], found)
