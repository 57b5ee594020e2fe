"""The default shape: a curve for each system, in a generalised additive model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.numerics.threads import map_threads
from bayesfuse.shapes.regression import RegressionShape
from bayesfuse.spec.priors import LearntNormal, Prior
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.splines import Spline, evenly_spaced
from bayesfuse.trials.record import Trials

_TURN = 2.0  # standard errors, by which the classes' spreads must make a segment slope the other way
_LEAST_VARIANCE = 1e-9  # Half of a class may be tied at its median.


@dataclass(frozen=True)
class Curved(RegressionShape):
    option = "curved"
    revision = "refined additive"
    weights_title = "Weights of the systems' curves, whose sd is about 1, in the natural-log LLR"
    takes_extremes = True
    has_ends = True

    def splines(self, trials: Trials, prior: Prior) -> list[Spline]:
        splines = map_threads(partial(Spline.fitted_to, trials), range(len(trials.systems)), 30 * trials.scores.size)
        return splines if isinstance(prior, LearntNormal) else [spline.untilted() for spline in splines]

    def comparable(self, splines: Sequence[Spline], scores: Floats) -> Floats:
        return np.column_stack(list(map(Spline.typical, splines, scores.T)))

    def finer(self, splines: list[Spline], trials: Trials, prior: Prior, counts: Floats) -> list[Spline]:
        # Hat functions can mimic the weight, and so would get round a prior that holds as given.
        if len(splines) == 1 and isinstance(prior, LearntNormal):
            return [splines[0].with_fine_knots(trials.sorted_classes(0), counts)]
        return splines

    def turns(self, regression: Regression, direction: float) -> bool:
        """Whether some segment slopes against this direction, if each half of each class is taken to be Normal.

        A narrow class falls away sooner than a wide one. That shows in their spreads long before the few trials out in
        the tail can show it to the regression.
        """
        (spline,) = regression.form.splines
        middles = (spline.knots[1:] + spline.knots[:-1]) / 2
        classes = regression.trials.sorted_classes(0)
        (h1_slopes, h1_variances), (h2_slopes, h2_variances) = (
            _slopes_of_log_density(spline.temper(evenly_spaced(scores)), count, middles)
            for scores, count in zip(classes, regression.form.counts.sum(axis=0), strict=True)
        )
        return bool((direction * (h1_slopes - h2_slopes) < -_TURN * np.sqrt(h1_variances + h2_variances)).any())


class CurvedInFormat3(Curved):
    """The shape of a saved model of that format, which must keep its values wherever a case needs a new fit.

    It has no failure values and no fine bends, and heeds no turn in the classes' spreads.
    """

    revision = "additive"

    def finer(self, splines: list[Spline], trials: Trials, prior: Prior, counts: Floats) -> list[Spline]:
        return [replace(spline, failure_values=np.empty(0)) for spline in splines]

    def turns(self, regression: Regression, direction: float) -> bool:
        return False


def _slopes_of_log_density(scores: Floats, count: float, points: Floats) -> tuple[Floats, Floats]:
    """At these points, for a class that is worth `count` independent trials; and the variances of those slopes."""
    median = np.median(scores)
    below = np.mean((scores[scores <= median] - median) ** 2)
    above = np.mean((scores[scores >= median] - median) ** 2)
    spreads = np.where(points < median, below, above).clip(_LEAST_VARIANCE)
    slopes = (median - points) / spreads
    # The first term is the error of a half's variance, and the second that of the median.
    return slopes, (4 * slopes**2 + np.pi / 2 / spreads) / count
