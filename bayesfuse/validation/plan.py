"""What a validation asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bayesfuse.casework.limits import METHOD_NAMES, Method
from bayesfuse.errors import InputError, option
from bayesfuse.metrics import Costs
from bayesfuse.metrics.catalogue import metrics_for
from bayesfuse.validation.criteria import check_criteria
from bayesfuse.validation.folds import Scheme

MIN_RESAMPLES = 100
MAX_DESCRIPTION = 500  # characters, so that a case report fits one page


@dataclass(frozen=True)
class Plan:
    """The options of `validate`, checked before any work starts. None picks a number to suit the data."""

    scheme: Scheme = "auto"
    folds: int | None = None
    resamples: int | None = None
    criteria: Mapping[str, float] = field(default_factory=dict)
    costs: Costs = field(default_factory=Costs)
    bounds: Method = "elub"
    population: str = ""
    not_by: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_criteria(self.criteria, metrics_for(self.costs, bounds=False))
        if self.resamples is not None and self.resamples < MIN_RESAMPLES:
            raise InputError(f"Intervals need at least {MIN_RESAMPLES} resamples, not {self.resamples}.")
        if self.bounds not in METHOD_NAMES:
            raise InputError(f"{option('bounds')} is {' or '.join(map(repr, METHOD_NAMES))}, not {self.bounds!r}.")
        if len(self.population) > MAX_DESCRIPTION:
            raise InputError(f"To fit a case report, {option('population')} may have {MAX_DESCRIPTION} characters.")
