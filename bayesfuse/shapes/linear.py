"""A log ratio that is a straight line in the scores."""

from dataclasses import dataclass

from bayesfuse.engines.posterior import fit_line
from bayesfuse.errors import option
from bayesfuse.shapes.regression import RegressionShape
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.settings import Posterior


@dataclass(frozen=True)
class BoundedLine(RegressionShape):
    """The line of a model with conditions or quality, some of which may have few trials."""

    option = "linear"
    revision = "additive"

    @property
    def advice(self) -> list[str]:
        return [f"The scores may not follow a line: try {option('shape', 'curved')}."]


class Line(BoundedLine):
    """The paper's model. It has no bound, and follows a score however far out that lies."""

    description = "linear, the paper's model"
    revision = ""
    bounded = False
    trusts_h2_tail = False

    def work(self, systems: int) -> float:
        return 2 if systems == 1 else 100 * systems

    def by_engine(self, regression: Regression, *, quick: bool) -> Posterior:
        return fit_line(regression, quick=quick)
