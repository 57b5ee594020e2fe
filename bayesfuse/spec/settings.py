"""The choices that, with the training trials, decide every value; and what they ask of a shape.

The shapes themselves are in `bayesfuse.shapes`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, Protocol

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.spec.priors import Normal, Prior, PyMCPrior
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Placement
from bayesfuse.trials.record import RowNamer, Trials, rows_from_zero
from bayesfuse.trials.scores import standardise, varying
from bayesfuse.trials.transforms import TRANSFORMS, LogBase, transform_scores

if TYPE_CHECKING:
    from bayesfuse.spec.regression import Regression

type CaseOdds = Literal["even", "design"]
type Missingness = Literal["random", "evidence"]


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
    scale_name = ""  # of the scores as it reads them, if it changes them
    held_out_proviso = ""  # what a validation must say in place of how it held the trials out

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


@dataclass(frozen=True)
class Spec:
    """The settings of a model. They are the options of `Fusion`, which says what each one means.

    `transforms` maps a system's name to its transform. `design_effect` is measured along the classes'
    "discriminant", or "pooled" over all coefficients, as in the models that format 1 files hold. `directions` has 1 for
    each system that is known to rise with the evidence for H1, and −1 for each that is known to fall.
    """

    shape: Shape
    prior: Prior = field(default_factory=Normal)
    case_odds: CaseOdds = "even"
    transforms: Mapping[str, str] = field(default_factory=dict)
    missing_codes: tuple[float, ...] = ()
    missingness: Missingness | None = None
    conditions: tuple[str, ...] = ()
    quality: tuple[str, ...] = ()
    kind_shares: Mapping[str, float] = field(default_factory=dict)
    keep_outliers: bool = False
    random_state: int = 0
    design_effect: Literal["discriminant", "pooled"] = "discriminant"
    directions: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shape.check_settings(self)
        if self.case_odds not in ("even", "design"):
            raise InputError(f"The case odds must be 'even' or 'design', not {self.case_odds!r}.")
        if self.missingness not in (None, "random", "evidence"):
            raise InputError(f"{option('missingness')} is 'random' or 'evidence', not {self.missingness!r}.")
        for transform in self.transforms.values():
            if transform not in TRANSFORMS:
                raise InputError(f"Unknown transform {transform!r}; choose from {', '.join(TRANSFORMS)}.")
        if not isinstance(self.random_state, Integral) or self.random_state < 0:
            raise InputError(f"random_state must be a whole number from 0 up, not {self.random_state!r}.")
        if len(set(self.context)) < len(self.context):
            raise InputError(f"A column is named twice among the conditions and quality measures {self.context}.")
        for kind, share in self.kind_shares.items():
            if not isinstance(share, Real) or not 0 <= share <= 1:
                raise InputError(f"The share of the kind {kind!r} must be from 0 to 1, not {share!r}.")
        object.__setattr__(self, "missing_codes", tuple(sorted({float(code) for code in self.missing_codes})))
        object.__setattr__(self, "random_state", int(self.random_state))

    def __hash__(self) -> int:
        values = vars(self).values()
        return hash(tuple(frozenset(value.items()) if isinstance(value, Mapping) else value for value in values))

    @property
    def context(self) -> tuple[str, ...]:
        """The columns that a case has besides its scores."""
        return (*self.conditions, *self.quality)

    @property
    def missing_is_evidence(self) -> bool:
        return self.missingness == "evidence"

    @property
    def needs_pymc(self) -> bool:
        """Whether a part of the model is the user's own code, which only PyMC can sample and no file can hold."""
        return callable(self.shape.option) or isinstance(self.prior, PyMCPrior)

    def transformed(
        self, scores: Floats, systems: Sequence[str], limits: Floats | None = None, where: RowNamer = rows_from_zero
    ) -> Floats:
        """The scores on the scale on which the model reads them. For cases, `limits` are the logit's in training."""
        return self.shape.transformed(transform_scores(scores, systems, self.transforms, limits, where), systems, where)
