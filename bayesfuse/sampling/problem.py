"""Which posterior to sample: that of the training trials, alone or with a case added under one label."""

import hashlib
from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.spec.priors import Prior, for_systems
from bayesfuse.spec.regression import CaseOdds, Regression

# Names that the PyMC model and the traces share.
RAW, STANDARDISED, LABEL, CASE_LLR = "beta", "beta_standardised", "label", "case_llr"
COEFFICIENT, TRIAL, SYSTEM = "coefficient", "trial", "system"


@dataclass(frozen=True, eq=False)
class Case:
    """A case's (d,) scores, and the label that it is given."""

    scores: Floats
    is_h1: bool
    odds: CaseOdds


@dataclass(frozen=True, eq=False)
class Rows:
    """The likelihood's rows: label ~ Bernoulli(sigmoid(design @ β + offset)), to the power of its weight."""

    design: Floats
    offsets: Floats
    is_h1: Bools
    weights: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    regression: Regression
    prior: Prior
    case: Case | None = None

    def __post_init__(self) -> None:
        systems = len(self.regression.systems)
        for_systems(self.prior, list(range(systems)), systems)  # Refuses the wrong number of values.

    @property
    def coefficients(self) -> tuple[str, ...]:
        return ("intercept", *self.regression.systems)

    @property
    def to_standardised(self) -> Floats:
        """The inverse of `Regression.to_raw`."""
        matrix = np.diag(np.append(1.0, self.regression.scale))
        matrix[0, 1:] = self.regression.centre
        return matrix

    @property
    def scores(self) -> Floats:
        """The training scores, then the case's."""
        training = self.regression.scores
        return training if self.case is None else np.vstack([training, self.case.scores])

    def rows(self) -> Rows:
        """The training rows, then the case's, which has weight 1 and the case odds for its offset."""
        regression = self.regression
        is_h1, weights = regression.is_h1, regression.row_weights
        offsets = np.full(len(is_h1), regression.offset)
        if self.case is not None:
            is_h1, weights = np.append(is_h1, self.case.is_h1), np.append(weights, 1.0)
            offsets = np.append(offsets, regression.log_case_odds(self.case.odds))
        return Rows(regression.design(self.scores), offsets, is_h1, weights)

    def with_case(self, training: Target) -> Target:
        """A density of the training rows, times the likelihood of the case if there is one."""
        if self.case is None:
            return training
        sign = 1.0 if self.case.is_h1 else -1.0
        row = self.regression.design(self.case.scores[None])[0]
        return training.with_row(sign * row, sign * self.regression.log_case_odds(self.case.odds))

    def fingerprint(self) -> str:
        """SHA-256 of the training side, which two traces of one Bayes factor must share."""
        regression = self.regression
        digest = hashlib.sha256(repr(regression.systems).encode())
        for part in (regression.scores, regression.is_h1, np.array(regression.class_weights, dtype=float)):
            digest.update(part.tobytes())
        return digest.hexdigest()
