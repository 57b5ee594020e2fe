"""What every sampler takes besides a `Regression`, and what it gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Floats
from bayesfuse.sampling.names import BEND, COEFFICIENT, EFFECT, LLR_LIMITS, PART, PATTERN_LLR, SYSTEM
from bayesfuse.sampling.options import Run
from bayesfuse.spec.bound import llr_limits
from bayesfuse.spec.form import VARYING_BENDS, Form, coefficient_names
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

type Advance = Callable[[int], None]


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

    `ratios(scores, placement, draws)` is the (draws, rows) unbounded g at a slice of the draws, chain after chain.
    `notes` say how the likelihood was computed. `dims` and `coords` label the variables of a user's function.
    """

    variables: dict[str, Floats]
    statistics: dict[str, NDArray[Any]]
    ratios: Callable[[Floats, Placement, slice], Floats]
    notes: Mapping[str, object]
    dims: Mapping[str, Any] = field(default_factory=dict)
    coords: Mapping[str, Any] = field(default_factory=dict)


class Sampler(Protocol):
    """Draws from one regression's posterior, with a case added if there is one."""

    def __call__(self, case: CaseRow | None, run: Run, advance: Advance, /) -> Chains: ...


def coordinates(form: Form) -> dict[str, list[Any]]:
    """The labels along the dimensions of a form's variables."""
    bends = [
        [f"{name} {j}" for j in range(curve.root.shape[1])]
        for name, curve in zip(form.systems, form.curves, strict=True)
    ]
    varying = [f"bend {bend}" for own in bends for bend in own[:VARYING_BENDS]]
    labels: dict[str, list[Any]] = {
        COEFFICIENT: coefficient_names(form.systems),
        SYSTEM: list(form.systems),
        BEND: [bend for own in bends for bend in own],
    }
    if form.strata.factors:
        labels[EFFECT] = list(range(form.effects.shape[1]))
        labels[PART] = ["shift", *(f"slope {name}" for name in form.systems), *varying]
    return {dim: values for dim, values in labels.items() if values}


def effect_sds(form: Form) -> Floats:
    """(effects, parts): the sd of each one's Normal prior."""
    return form.spreads.ravel()[form.effect_spreads]
