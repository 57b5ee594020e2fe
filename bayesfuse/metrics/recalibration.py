"""How much better LLRs fit their labels once they are recalibrated: the statistic of the calibration test."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from bayesfuse.arrays import Bools, Floats
from bayesfuse.logs import LN10
from bayesfuse.numerics.likelihood import Rows
from bayesfuse.numerics.newton import logistic_regression

# The recalibration is a shift, and a slope for each piece: it bends at LRs of 1/10, 1 and 10.
_PIECES = np.array([[-np.inf, -LN10, 0, LN10], [-LN10, 0, LN10, np.inf]])
_IDENTITY = np.array([0.0, 1, 1, 1, 1])  # the shift and the slopes that change nothing
_LEAST = np.array([-np.inf, 0, 0, 0, 0])
FREEDOM = len(_IDENTITY)
_VAGUE_SD = 1e6  # of a prior that only keeps the fit finite where the classes are separated


class Deviances(NamedTuple):
    """−2 times the log likelihood of the labels, under the LLRs as they are and after the best recalibration."""

    given: float
    recalibrated: float


def deviances(is_h1: Bools, llr: Floats, weights: Floats, offsets: Floats) -> Deviances:
    """Of (n,) trials whose log odds of H1, before the evidence, are `offsets`.

    If the LLRs are calibrated and the `weights` count independent trials, the fall in deviance is at most about
    χ² with FREEDOM degrees of freedom. No slope may be negative: cross-validation ties the values of a weak
    system inversely to their labels, and that is no miscalibration.
    """
    llr = llr.clip(-1e6, 1e6)
    pieces = llr[:, None].clip(*_PIECES) - np.clip(0.0, *_PIECES)
    rows = Rows.labelled(np.vstack([np.ones_like(llr), pieces.T]), is_h1, weights, offsets)

    def deviance(coefficients: Floats) -> float:
        return float(-2 * weights @ log_expit(rows.margins(coefficients)))

    best = logistic_regression(rows, np.full(FREEDOM, _VAGUE_SD), _LEAST)
    return Deviances(deviance(_IDENTITY), deviance(best))
