"""The choices that, with the training trials, decide every value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Literal

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.spec.priors import Normal, Prior, PyMCPrior
from bayesfuse.spec.shape import Shape
from bayesfuse.trials.record import RowNamer, rows_from_zero
from bayesfuse.trials.transforms import TRANSFORMS, transform_scores

type CaseOdds = Literal["even", "design"]
type Missingness = Literal["random", "evidence"]


@dataclass(frozen=True)
class Spec:
    """The settings of a model. They are the options of `Fusion`, which says what each one means.

    `transforms` maps a system's name to its transform. `design_effect` is measured along the classes'
    "discriminant", or "pooled" over all coefficients, as in the models that format 1 files hold.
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
