"""The identity shape: a system's own likelihood ratios, taken as they stand."""

from collections.abc import Sequence

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.posterior import Promise
from bayesfuse.spec.strata import Placement


class GivenRatios:
    """It answers as a `Posterior` does, but has nothing to learn. Its (m, 1) scores are natural-log ratios."""

    promise = Promise()

    def llr(self, scores: Floats, placement: Placement, log_odds: Floats) -> tuple[Floats, Floats]:
        return scores[:, 0], np.zeros(len(scores))

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        return np.tile(scores, len(probabilities))
