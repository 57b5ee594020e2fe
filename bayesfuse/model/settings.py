"""The choices that, with the training trials, decide every value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral

from bayesfuse.errors import InputError
from bayesfuse.spec.priors import Normal, Prior, PyMCPrior, StudentT
from bayesfuse.spec.regression import CaseOdds
from bayesfuse.trials.transforms import TRANSFORMS


@dataclass(frozen=True)
class Settings:
    """`transforms` maps a system's name to its transform. A score equal to a missing code counts as NaN."""

    prior: Prior = field(default_factory=Normal)
    case_odds: CaseOdds = "even"
    transforms: Mapping[str, str] = field(default_factory=dict)
    missing_codes: tuple[float, ...] = ()
    random_state: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Normal | StudentT | PyMCPrior):
            raise InputError(f"The prior must be Normal, StudentT or a function, not {self.prior!r}.")
        if self.case_odds not in ("even", "design"):
            raise InputError(f"The case odds must be 'even' or 'design', not {self.case_odds!r}.")
        for transform in self.transforms.values():
            if transform not in TRANSFORMS:
                raise InputError(f"Unknown transform {transform!r}; choose from {', '.join(TRANSFORMS)}.")
        if not isinstance(self.random_state, Integral) or self.random_state < 0:
            raise InputError(f"random_state must be a whole number from 0 up, not {self.random_state!r}.")
        object.__setattr__(self, "missing_codes", tuple(sorted({float(code) for code in self.missing_codes})))
