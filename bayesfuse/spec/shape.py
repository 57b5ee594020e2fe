"""What a model asks of its shape, and of the posterior that the shape fits. The shapes are in `bayesfuse.shapes`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

from bayesfuse.arrays import Bools, Floats
from bayesfuse.spec.priors import Prior
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Placement
from bayesfuse.trials.record import RowNamer, Trials
from bayesfuse.trials.scores import standardise, varying
from bayesfuse.trials.transforms import LogBase

if TYPE_CHECKING:
    from bayesfuse.spec.regression import Regression
    from bayesfuse.spec.settings import Spec

# It takes a PyTensor matrix of standardised scores, and returns each row's natural-log ratio.
type ShapeFunction = Callable[[Any], Any]
type ShapeOption = Literal["curved", "linear", "identity"] | ShapeFunction


class Posterior(Protocol):
    """What a shape has learnt from a regression. Its `scores` are (m, d), transformed and complete."""

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> Floats:
        """(2, m): each case's natural-log Bayes factor, and an amount that its numerical error seldom exceeds.

        `log_case_odds` has a value for each cell of the conditions.
        """

    def promised_error(self, llr: Floats) -> Floats:
        """The numerical error that each of these values should not exceed."""

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        """(m, probabilities): quantiles of each case's natural-log likelihood ratio, without the bound."""

    def drawn(self) -> "Posterior | None":
        """The same with all its draws made, so that it can be stored. None if it needs the training trials."""


class Shape(ABC):
    """How the log ratio depends on the scores.

    The defaults here are those of a bounded regression on standardised scores. A shape overrides what differs.
    """

    log_base: LogBase | None  # of scores that are likelihood ratios already
    revision = ""  # It enters the fingerprint, where releases have fitted this shape in different ways.
    weights_title = "Weights in the natural-log LLR"
    why_no_weights = ""

    learns = True  # whether the training trials have any part in a value
    bounded = True  # whether their number limits a case's ratio
    takes_extremes = False  # whether a wild or infinite score leaves the fit sound
    trusts_h2_tail = True  # whether a far score on the side of H2 can be valued as it stands
    has_ends = False  # whether the ratio is flat beyond the training scores

    @property
    @abstractmethod
    def option(self) -> ShapeOption:
        """What `Fusion` takes as `shape=` for it."""

    @property
    def name(self) -> str:
        """As reports and fingerprints spell it."""
        return str(self.option)

    @property
    def description(self) -> str:
        return f"{self.name}, bounded"

    @property
    def has_weights(self) -> bool:
        """Whether each system has a weight, under the model's prior."""
        return not self.why_no_weights

    @property
    def advice(self) -> list[str]:
        """What might mend it, if its values are miscalibrated overall."""
        return []

    def check_settings(self, spec: "Spec") -> None:  # noqa: B027
        """Refuse the settings that this shape cannot follow."""

    def check_trials(self, trials: Trials) -> None:  # noqa: B027
        """Refuse the training trials that this shape cannot take."""

    def transformed(self, scores: Floats, systems: Sequence[str], where: RowNamer) -> Floats:
        """The scores as this shape reads them, after the user's own transforms."""
        return scores

    def may_be_far(self, given: Floats, transformed: Floats) -> Bools | bool:
        """Which scores of some cases count as far if they lie well outside the training range."""
        return True

    def usable_systems(self, scores: Floats) -> Bools:
        """Which systems can enter the regression, from their training scores."""
        return varying(scores)

    def splines(self, trials: Trials, prior: Prior) -> list[Spline]:
        """Each system's columns in the regression."""
        return list(map(Spline.line, *standardise(trials.scores, trials.is_h1)))

    def comparable(self, splines: Sequence[Spline], scores: Floats) -> Floats:
        """The training scores, on the scale on which their dependence is measured."""
        return scores

    def finer(self, splines: list[Spline], trials: Trials, prior: Prior, counts: Floats) -> list[Spline]:
        """The splines, with whatever more the classes' effective `counts` can bear."""
        return splines

    def turns(self, regression: "Regression", direction: float) -> bool:
        """Whether something besides the regression shows that a single system's ratio slopes against this direction."""
        return False

    def work(self, systems: int) -> float:
        """A rough count of the work of one quick fit to few trials."""
        return 150 + 130 * systems

    @abstractmethod
    def fit(self, regression: "Regression", *, quick: bool) -> Posterior:
        """Of a regression that has some system. `quick` spares the draws that only the last digits need."""
