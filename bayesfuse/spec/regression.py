"""The training side of the logistic regression, which both routes share."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from bayesfuse.arrays import Bools, Floats

type CaseOdds = Literal["even", "design"]


@dataclass(frozen=True, eq=False)
class Regression:
    """Complete training rows of systems that vary: z ~ Bernoulli(sigmoid(design(x) @ β + offset)).

    β is the intercept and the weights on (x − centre) / scale. Each row's log likelihood is multiplied by its
    class's weight, which is below 1 when trials share sources.
    """

    scores: Floats
    is_h1: Bools
    systems: tuple[str, ...]
    centre: Floats
    scale: Floats
    class_weights: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def standardise(
        cls,
        scores: Floats,
        is_h1: Bools,
        systems: tuple[str, ...],
        class_weights: tuple[float, float] = (1.0, 1.0),
    ) -> Self:
        """Take each system's centre and scale from the (n, d) scores, giving the two classes equal say."""
        n1 = np.count_nonzero(is_h1)
        share = np.where(is_h1, 0.5 / n1, 0.5 / (len(is_h1) - n1))
        centre, scale = np.empty((2, len(systems)))
        for k in range(len(systems)):
            # Shifting and shrinking first keeps a far origin or extreme units from costing digits.
            spread = scores[:, k] - scores[0, k]
            unit = max(spread.max(), -spread.min())
            spread /= unit
            mean = np.einsum("i,i", share, spread)
            spread -= mean
            centre[k] = scores[0, k] + unit * mean
            scale[k] = unit * np.sqrt(np.einsum("i,i,i", share, spread, spread))
        return cls(scores, is_h1, systems, centre, scale, class_weights)

    def weighted(self, class_weights: tuple[float, float]) -> Self:
        """The same trials with these class weights. Centre and scale give each class half, so they stand."""
        return replace(self, class_weights=class_weights)

    @property
    def counts(self) -> tuple[int, int]:
        n1 = int(np.count_nonzero(self.is_h1))
        return n1, len(self.is_h1) - n1

    @property
    def effective_counts(self) -> tuple[float, float]:
        n1, n2 = self.counts
        return n1 * self.class_weights[0], n2 * self.class_weights[1]

    @property
    def offset(self) -> float:
        """ln(n1 / n2), fixed by the design."""
        n1, n2 = self.effective_counts
        return float(np.log(n1 / n2))

    @property
    def row_weights(self) -> Floats:
        return np.where(self.is_h1, *self.class_weights)

    @property
    def to_raw(self) -> Floats:
        """The matrix that turns β into the intercept and weights in the scores' own units."""
        matrix = np.diag(np.append(1.0, 1 / self.scale))
        matrix[0, 1:] = -self.centre / self.scale
        return matrix

    def log_case_odds(self, case_odds: CaseOdds) -> float:
        """ln r, the offset of the case's own row."""
        return self.offset if case_odds == "design" else 0.0

    def design(self, scores: Floats) -> Floats:
        """(m, d + 1): a column of ones, then the standardised scores. Its transpose is contiguous."""
        columns = np.empty((len(self.systems) + 1, len(scores)))
        columns[0] = 1.0
        np.subtract(scores.T, self.centre[:, None], out=columns[1:])
        columns[1:] /= self.scale[:, None]
        return columns.T
