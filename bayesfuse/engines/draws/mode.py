"""A Gaussian near the posterior, and the spreads of the effects.

The Gaussian only scales the sampler's coordinates and centres the likelihood's stand-in, so its own error never
reaches a result.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.draws.likelihood import Likelihood, Quadratic
from bayesfuse.engines.draws.parameters import Layout, add_prior, curves_at, heights_and_betas
from bayesfuse.engines.draws.rows import snapped
from bayesfuse.errors import InputError
from bayesfuse.numerics.normal import Gaussian
from bayesfuse.spec.form import Form
from bayesfuse.spec.penalty import Penalty

# The scale of the half-Cauchy prior on the spread of the shifts, of the slopes and of the bends.
SPREAD_SCALES = np.array([1.0, 2.0, 0.5])
_FIRST_SPREAD = 2.0  # wide, since a search from narrow spreads can stop at a lesser mode near zero
_SETTLED_SPREADS = 0.05  # a change in their logs
_MOST_EXPANSIONS, _MOST_HALVINGS = 200, 30
_ROUGH_GAIN, _SETTLED_GAIN = 0.3, 0.02  # in the log posterior, from one more step
_PILOT_ROWS = 8_000  # of each class: a search on more rows than four times this starts on a sample
_STEPS_AN_EXPANSION = 10  # where there are that many rows, and an expansion is dear
_NUDGE = 1e-6  # of θ, for the Jacobian


@dataclass(frozen=True, eq=False)
class Start:
    """`form` has its spreads. `quadratic` is that of all rows, at about the Gaussian's mean."""

    form: Form
    layout: Layout
    gaussian: Gaussian
    quadratic: Quadratic


def find_start(form: Form, likelihood: Likelihood, *, learn: bool = True) -> Start:
    """Gauss-Newton steps on θ, each followed by a step of the spreads toward their marginal posterior's mode."""
    if learn:
        form = replace(form, spreads=np.full((len(form.strata.factors), 3), _FIRST_SPREAD))
    search = _Search(form, learn)
    few = len(likelihood) <= 4 * _PILOT_ROWS
    search.pivot(search.run(likelihood if few else _pilot_sample(likelihood), 1, _ROUGH_GAIN))
    if few:
        return search.run(likelihood, 1, _SETTLED_GAIN)
    return search.run(likelihood, _STEPS_AN_EXPANSION, len(search.theta) / 2)


def _pilot_sample(likelihood: Likelihood) -> Likelihood:
    """Evenly spaced rows of each class, with weights that keep the classes' ratio and are at most 1 in the smaller."""
    classes = [np.flatnonzero(likelihood.signs == sign) for sign in (1, -1)]
    strides = np.array([-(-len(rows) // _PILOT_ROWS) for rows in classes])
    chosen = [rows[::stride] for rows, stride in zip(classes, strides, strict=True)]
    return likelihood.take(np.concatenate(chosen), np.repeat(strides / strides.min(), list(map(len, chosen))))


class _Search:
    def __init__(self, form: Form, learn: bool) -> None:
        self.form, self.layout, self._penalty = form, Layout.of(form), Penalty.build(form)
        self._learn = learn
        self._pivots: Floats | float = 0.0
        self._holds: Floats | float = 1.0
        self.theta = np.zeros(len(self.layout.precisions))

    def pivot(self, start: Start) -> None:
        """Measure g's level and each steepness where the rows have their curvature there. The heights stay."""
        before, strata = curves_at(self.layout, self.theta), self.form.strata
        shape = (strata.cells, *(strata.per_cell, self.layout.segments.shape[1]) * 2)
        precision = start.quadratic.precision.reshape(shape).sum(axis=(0, 1, 3))
        curves, pivots = [], []
        for first, curve in zip(self.layout.starts[0], self.form.curves, strict=False):
            own = precision[first:, first:][: len(curve.knots), : len(curve.knots)]
            ramps, rises = snapped(curve.ramps(curve.knots)), snapped(curve.rises)
            pivots += [*(pivot := own.sum(axis=0) @ ramps / own.sum()), 0.0]
            # Each segment's part in the variance of the typical curve over those rows.
            parts = np.maximum(rises * ((ramps - pivot).T @ own @ (ramps - pivot) @ rises), 1e-30)
            curves.append(replace(curve, steepness_weights=parts / parts.sum()) if self._learn else curve)
        # A system's hold is the share of its slope's prior variance that the rows remove.
        slopes = slice(1, len(curves) + 1)
        variances = (start.gaussian.root[:, slopes] ** 2).sum(axis=0) / before.steepness**2
        self._holds = np.clip(1 - variances * (self._penalty.matrix[:, slopes] ** 2).sum(axis=0), 0, 1)
        self.form, self._pivots = replace(self.form, curves=tuple(curves)), np.array(pivots)
        self.layout = Layout.of(self.form, self._pivots, self._holds)
        self.theta[slopes] = before.beta[1:] * curves_at(self.layout, self.theta).steepness ** self._holds
        self.theta[0] += before.beta[0] - curves_at(self.layout, self.theta).beta[0]

    def run(self, likelihood: Likelihood, steps: int, enough: float) -> Start:
        """Climb the rows' quadratic for some `steps` and expand again, until that gains less than `enough`."""
        value, quadratic = likelihood.expand(self._heights(self.theta))
        no_rows = quadratic.without_terms()
        for _ in range(_MOST_EXPANSIONS):
            before, gained = self.theta, 0.0
            for _ in range(steps):
                gain, precision, settled = self._step(quadratic)
                gained += gain
                if gain < _SETTLED_GAIN and settled:
                    break
            if gained < enough and settled:
                return Start(self.form, self.layout, Gaussian.from_precision(self.theta, precision), quadratic)
            floor = value + self._evaluate(before, no_rows)[0] - 1e-9 * abs(value)
            for _ in range(_MOST_HALVINGS):
                value, quadratic = likelihood.expand(self._heights(self.theta))
                if value + self._evaluate(self.theta, no_rows)[0] >= floor:
                    break
                self.theta = (self.theta + before) / 2
        raise InputError("The search for the posterior's mode did not converge. Try a narrower prior or fewer systems.")

    def _step(self, quadratic: Quadratic) -> tuple[float, Floats, bool]:
        """Move θ. Gives the gain, the precision at the old θ, and whether the spreads have settled."""
        value, gradient = self._evaluate(self.theta, quadratic)
        precision = self._precision(quadratic)
        step, gain = np.linalg.solve(precision, gradient), 0.0
        for _ in range(_MOST_HALVINGS):
            if (found := self._evaluate(self.theta + step, quadratic)[0] - value) >= step @ gradient / 10:
                self.theta, gain = self.theta + step, found
                break
            step /= 2
        fixed = not (self._learn and self.form.strata.factors)
        return gain, precision, fixed or self._move_spreads(precision) < _SETTLED_SPREADS

    def _precision(self, quadratic: Quadratic) -> Floats:
        """Minus the log posterior's Hessian, without the curvature of the map from θ to the heights."""
        size = len(self.theta)
        heights, betas = heights_and_betas(self.layout, self.theta + _NUDGE * np.eye(size + 1, size))
        by_height, by_beta = ((each[:-1] - each[-1]) / _NUDGE for each in (heights, betas))
        by_cell = by_height.reshape(size, len(quadratic.blocks), -1).swapaxes(0, 1)
        prior = self._penalty.as_gaussian(self._penalty.residuals(betas[-1]) ** 2)[1]
        rows = (by_cell @ quadratic.blocks).swapaxes(0, 1).reshape(size, -1) @ by_height.T
        return np.asarray(rows + by_beta @ prior @ by_beta.T + np.diag(self.layout.precisions))

    def _move_spreads(self, precision: Floats) -> float:
        """MacKay's fixed-point step, with the prior on the log of each spread. Gives the largest change in a log."""
        places, spreads = self.form.effect_spreads.ravel(), self.form.spreads.ravel()
        effects, variances = self.theta[-len(places) :], np.linalg.inv(precision).diagonal()[-len(places) :]
        squares = np.bincount(places, effects**2, len(spreads))
        determined = np.bincount(places, 1 - variances / spreads[places] ** 2, len(spreads))
        scales = np.resize(SPREAD_SCALES, len(spreads))
        moved = np.sqrt((squares + spreads**2) / (determined.clip(0) + 2 / (1 + (scales / spreads) ** 2)))
        change = float(np.abs(np.log(moved / spreads)).max())
        if change >= _SETTLED_SPREADS:
            self.form = replace(self.form, spreads=np.sqrt(moved * spreads).reshape(-1, 3))
            self.layout = Layout.of(self.form, self._pivots, self._holds)
        return change

    def _heights(self, theta: Floats) -> Floats:
        return curves_at(self.layout, theta).heights

    def _evaluate(self, theta: Floats, quadratic: Quadratic) -> tuple[float, Floats]:
        """The log prior plus the quadratic, with its gradient."""
        curves = curves_at(self.layout, theta)
        values, gradients = quadratic.at(curves.heights[None])
        prior, gradient = add_prior(self.layout, theta, curves, gradients[0])
        return prior + values[0], gradient
