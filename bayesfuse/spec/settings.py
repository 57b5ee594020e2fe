"""The choices that, with the training trials, decide every value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, get_args

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.spec.priors import Normal, Prior, PyMCPrior, StudentT
from bayesfuse.trials.record import RowNamer, rows_from_zero
from bayesfuse.trials.transforms import TRANSFORMS, LogBase, natural_logs, transform_scores

# A function takes a PyTensor matrix of standardised scores, and returns each row's natural-log ratio.
type Shape = Literal["curved", "linear", "identity"] | Callable[[Any], Any]
type CaseOdds = Literal["even", "design"]
type Missingness = Literal["random", "evidence"]


@dataclass(frozen=True)
class Spec:
    """The settings of a model. They are the options of `Fusion`, which says what each one means.

    `transforms` maps a system's name to its transform. `design_effect` is measured along the classes'
    "discriminant", or "pooled" over all coefficients, as in the models that format 1 files hold. Those of format 3
    are not `refined`: their curves have no failure values and no fine bends, and heed no turn in the classes' spreads.
    """

    shape: Shape = "curved"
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
    log_base: LogBase | None = None
    refined: bool = True

    def __post_init__(self) -> None:
        if not callable(self.shape) and self.shape not in ("curved", "linear", "identity"):
            raise InputError(f"The shape must be 'curved', 'linear', 'identity' or a function, not {self.shape!r}.")
        self._check_identity()
        if not isinstance(self.prior, Normal | StudentT | PyMCPrior):
            raise InputError(f"The prior must be Normal, StudentT or a function, not {self.prior!r}.")
        if callable(self.shape) and self.prior != Normal():
            raise InputError("A shape given as a function states its own priors, so it takes no prior besides.")
        if callable(self.shape) and self.context:
            raise InputError(
                "A shape given as a function sees the scores alone, so it takes no conditions or quality. "
                "Fit a model for each condition, or use the curved shape."
            )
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
        if self.prior.raw:  # a curve has no weight in the scores' own units
            object.__setattr__(self, "shape", "linear")

    def _check_identity(self) -> None:
        if self.learns:
            if self.log_base is not None:
                raise InputError(f"{option('log_base')} goes with {option('shape', 'identity')}.")
            return
        if self.log_base not in get_args(LogBase.__value__):
            raise InputError(
                f"The identity shape needs {option('log_base')}: e, 10 or 2 if the likelihood ratios are logs to that "
                f"base, or ratio if they are not logs.{'' if self.log_base is None else f' It is {self.log_base!r}.'}"
            )
        changes = {
            "prior": self.prior != Normal(),
            "case_odds": self.case_odds != "even",
            "transform": self.transforms,
            "conditions": self.conditions,
            "quality": self.quality,
            "missingness": self.missingness == "evidence",
        }
        if name := next(filter(changes.get, changes), None):
            advice = f" To judge groups of trials apart, validate with {option('by')}." if self.context else ""
            raise InputError(
                f"The identity shape leaves the ratios as they are, so it takes no {option(name)}.{advice}"
            )

    def __hash__(self) -> int:
        values = vars(self).values()
        return hash(tuple(frozenset(value.items()) if isinstance(value, Mapping) else value for value in values))

    @property
    def context(self) -> tuple[str, ...]:
        """The columns that a case has besides its scores."""
        return (*self.conditions, *self.quality)

    @property
    def learns(self) -> bool:
        """Whether the training trials have any part in a value. Under the identity shape they have none."""
        return self.shape != "identity"

    @property
    def has_weights(self) -> bool:
        """Whether the model is a regression with a weight for each system, under the `prior`."""
        return self.shape in ("curved", "linear")

    @property
    def bounded(self) -> bool:
        """Whether a case's ratio is bounded. It is in every model that learns, but the paper's own."""
        return self.learns and (self.shape != "linear" or bool(self.context))

    @property
    def takes_extremes(self) -> bool:
        """Whether a wild or infinite score leaves the fit sound. It would tilt a line, or a user's function."""
        return self.shape in ("curved", "identity")

    @property
    def needs_pymc(self) -> bool:
        """Whether a part of the model is the user's own code, which only PyMC can sample and no file can hold."""
        return callable(self.shape) or isinstance(self.prior, PyMCPrior)

    @property
    def shape_name(self) -> str:
        if callable(self.shape):
            return f"function {getattr(self.shape, '__name__', 'shape')}"
        if self.log_base:
            return f"identity, of {'ratios' if self.log_base == 'ratio' else f'log ratios to base {self.log_base}'}"
        return self.shape

    def transformed(
        self, scores: Floats, systems: Sequence[str], limits: Floats | None = None, where: RowNamer = rows_from_zero
    ) -> Floats:
        """The scores on the scale on which the model reads them. For cases, `limits` are the logit's in training."""
        if self.log_base:
            return natural_logs(scores, systems[0], self.log_base, where)
        return transform_scores(scores, systems, self.transforms, limits, where)
