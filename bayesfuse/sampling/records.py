"""What every sampler takes besides a `Regression`, and what it gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Floats
from bayesfuse.sampling.names import LLR_LIMITS, PATTERN_LLR
from bayesfuse.spec.bound import llr_limits
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

type Advance = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class CaseRow:
    """A case as one more row of a regression: its (d,) scores, and the label that it is given, if any.

    The row has weight 1, the case odds for its `offset`, and the `rates` of its cell's bound. Where its pattern of
    missing scores is evidence, `pattern_llr` is added to its log Bayes factor, and the sum kept within `limits`.
    """

    scores: Floats
    placement: Placement
    offset: float
    rates: Floats
    limits: Floats
    pattern_llr: float = 0.0
    is_h1: bool | None = None

    @classmethod
    def of(cls, regression: Regression, scores: Floats, placement: Placement | None = None) -> "CaseRow":
        """Only a regression with conditions or quality needs the case's `placement`."""
        form = regression.form
        placement = placement or form.strata.place(None, 1)
        offset, rates = (
            form.log_case_odds(regression.spec.case_odds)[placement.cells[0]],
            form.rates[placement.cells[0]],
        )
        return cls(scores, placement, float(offset), rates, llr_limits(rates))

    @property
    def constants(self) -> dict[str, Floats]:
        """What `bf1` and `bf2` read from the constant data of a bounded model's trace."""
        wanted = self.pattern_llr or self.rates.any()
        return {PATTERN_LLR: np.array(self.pattern_llr), LLR_LIMITS: self.limits} if wanted else {}


@dataclass(frozen=True, eq=False)
class Chains:
    """The variables of `pymc_model` and the sampler's statistics, each as (chain, draw, ...).

    `notes` say how the likelihood was computed. `dims` and `coords` label the variables of a user's function.
    """

    variables: dict[str, Floats]
    statistics: dict[str, NDArray[Any]]
    notes: Mapping[str, object] = field(default_factory=dict)
    dims: Mapping[str, Any] = field(default_factory=dict)
    coords: Mapping[str, Any] = field(default_factory=dict)
