"""How much better LLRs fit their labels once they are recalibrated: the statistic of the calibration test."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from bayesfuse.arrays import Bools, Floats
from bayesfuse.logs import LN10

# The recalibration is a shift, and a slope for each piece: it bends at LRs of 1/10, 1 and 10.
_PIECES = np.array([[-np.inf, -LN10, 0, LN10], [-LN10, 0, LN10, np.inf]])
FREEDOM = 1 + _PIECES.shape[1]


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
    design = np.column_stack([np.ones(len(llr)), llr[:, None].clip(*_PIECES) - np.clip(0.0, *_PIECES)])
    scale = np.abs(design).max(axis=0).clip(min=1)
    signs = np.where(is_h1, 1.0, -1.0)
    design *= signs[:, None] / scale

    def deviance(coefficients: Floats) -> tuple[float, Floats]:
        margins = design @ coefficients + signs * offsets
        return -2 * weights @ log_expit(margins), -2 * (weights * expit(-margins)) @ design

    identity = np.append(0.0, scale[1:])
    best = minimize(deviance, identity, jac=True, bounds=[(None, None)] + [(0, None)] * (FREEDOM - 1))
    return Deviances(float(deviance(identity)[0]), float(best.fun))
