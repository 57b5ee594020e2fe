"""What a sampler takes besides a `Regression`, and what it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.sampling.names import LLR_LIMITS, PATTERN_LLR
from bayesfuse.spec.bound import llr_limits
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

# Split R-hat needs two draws in each half of a chain, and a Pareto tail needs five.
MIN_CHAIN_LENGTH = 25
# A network's weights wander for a thousand steps a draw if allowed, while its ratios mix in far fewer.
NETWORK_DEPTH = 6


@dataclass(frozen=True)
class Run:
    """One run of the sampler. `Fusion.sample` explains its fields, which are that method's options."""

    draws: int = 4000
    chains: int = 4
    tune: int = 500
    seed: int = 0
    cores: int | None = None
    target_accept: float | None = None
    max_depth: int = 10
    accelerate: bool = True
    log_likelihood: bool = False
    prior_draws: int = 0
    progress: bool = True

    def __post_init__(self) -> None:
        require_whole("chains", self.chains, 1)
        require_whole("draws (over all chains)", self.draws, MIN_CHAIN_LENGTH * self.chains)
        require_whole("tune", self.tune, 1)
        require_whole("max_depth", self.max_depth, 1)
        require_whole("seed", self.seed, 0)
        require_whole("prior_draws", self.prior_draws, 0)
        if self.cores is not None:
            require_whole("cores", self.cores, 1)
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept must lie between 0 and 1, not {self.target_accept!r}.")

    @property
    def chain_length(self) -> int:
        return -(-self.draws // self.chains)

    @property
    def steps(self) -> int:
        """Draws in all, with those of the warm-up."""
        return self.chains * (self.tune + self.chain_length)


def require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")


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
        (cell,) = placement.cells
        offset = form.log_case_odds(regression.spec.case_odds)[cell]
        rates = form.rates[cell]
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

    def take(self, draws: Ints) -> "Chains":
        """These (chain, draw) places within each chain."""
        places = np.arange(len(draws))[:, None], draws
        variables = {name: values[places] for name, values in self.variables.items()}
        statistics = {name: values[places] for name, values in self.statistics.items()}
        return replace(self, variables=variables, statistics=statistics)
