"""What every engine gives: a posterior that values cases."""

from collections.abc import Sequence
from typing import Protocol

from bayesfuse.arrays import Floats
from bayesfuse.spec.form import Form
from bayesfuse.spec.strata import Placement


class Posterior(Protocol):
    """The posterior of a `Regression`. `scores` are (m, d), transformed and complete, and all lie in some cell."""

    @property
    def form(self) -> Form:
        """The regression's form, with any spreads that the engine has learnt."""

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> tuple[Floats, Floats]:
        """The natural log of each case's Bayes factor, and a margin that its numerical error seldom exceeds.

        `log_case_odds` has a value for each cell. No case's value depends on the other cases.
        """

    def promised_error(self, llr: Floats) -> Floats:
        """The numerical error that values of this size should not exceed."""

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        """(m, probabilities): quantiles of each case's natural-log likelihood ratio g, without the bound."""

    def coefficient_quantiles(self, matrix: Floats, probabilities: Sequence[float]) -> Floats:
        """(entries, probabilities): quantiles of each entry of matrix @ β."""
