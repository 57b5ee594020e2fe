"""The same posterior as `graph`, in the form that NUTS samples most quickly.

Its variable is whitened by the engine's Gaussian, and its rows are data, of which `shortcuts` may leave only a few.
It knows nothing of terms, so one compiled model serves every regression of about its size.
"""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import Solution
from bayesfuse.numerics.gaussian import Gaussian
from bayesfuse.numerics.likelihood import Likelihood, Rows
from bayesfuse.progress import Advance
from bayesfuse.sampling.functions import COMPILING, call_prior
from bayesfuse.sampling.names import COEFFICIENT
from bayesfuse.sampling.nuts import compile_model
from bayesfuse.sampling.records import CaseRow, Chains, Run
from bayesfuse.sampling.shortcuts import Shortcut
from bayesfuse.sampling.variables import first_free, named_draws
from bayesfuse.spec.bound import unbounded_log_odds
from bayesfuse.spec.priors import PyMCPrior

_WHITENED = "whitened"
_GIVEN = "given"
# nutpie compiles a model for one size, which takes seconds. Rounding up lets most regressions share one.
_SIZES = (0, 2, 4, 12, *(2**power for power in range(4, 13)))


class WhitenedSampler:
    """Of one posterior, for a run of so many `draws` and any pilot runs before it."""

    def __init__(self, solution: Solution, case: CaseRow | None, draws: int) -> None:
        near = solution.near
        self._solution = solution
        self._case = _case_rows(solution, case)
        is_moved = self._case and not solution.regression.form.bounded
        gaussian = near.with_case(*self._case).gaussian if is_moved else near.gaussian
        self._origin, self._axes = _frame(solution, gaussian)
        self._shortcut = Shortcut(solution, gaussian, self._case, draws)
        with COMPILING:
            self._compiled = compile_model(whitened_model(solution))

    def run(self, run: Run, advance: Advance, adaptation: str) -> Chains:
        """If the shortcut fails its check on the draws, this run and every later one take more rows."""
        likelihood = self._shortcut.sampled.with_rows(*self._case)
        data = whitened_data(self._solution, likelihood, self._origin, self._axes)
        chains = self._compiled.run(data, run, advance, adaptation)
        points = [chains.variables.pop(name) for name in (_GIVEN, _WHITENED) if name in chains.variables]
        thetas = self._origin + np.concatenate(points, axis=-1)[..., : len(self._origin)] @ self._axes
        chains = replace(chains, variables=named_draws(self._solution, thetas) | chains.variables)
        if corrected := self._shortcut.corrected(chains, thetas):
            return corrected
        self._shortcut.refine()
        advance(-run.steps if run.progress else 0)
        return self.run(run, advance, adaptation)


def _case_rows(solution: Solution, case: CaseRow | None) -> list[Rows]:
    """The case under its label. Within a bound its chance is (a e^g + b) / (c e^g + d): a ratio of two rows."""
    if case is None or case.is_h1 is None:
        return []
    row = solution.basis.rows(case.scores[None], case.placement)
    sign = 1.0 if case.is_h1 else -1.0
    if not case.rates.any():
        return [replace(row, offsets=np.array([case.offset])).scaled(np.array([sign]))]
    rate = case.rates[0 if case.is_h1 else 1]
    offsets = np.array([unbounded_log_odds(np.array(case.offset), case.rates), sign * np.log(1 / rate - 1)])
    return [Rows(row.columns, -row.matrix.repeat(2, axis=1), -offsets, np.array([1.0, -1.0]))]


def _frame(solution: Solution, gaussian: Gaussian) -> tuple[Floats, Floats]:
    """The coefficients are origin + x @ axes. Under a prior function x starts with that function's own vector."""
    form = solution.regression.form
    covariance = gaussian.covariance
    if not (count := first_free(form)):
        return gaussian.mean, gaussian.root
    # The other coefficients follow β by their regression on it, and what that leaves is whitened.
    follow = np.linalg.solve(covariance[:count, :count], covariance[:count])
    left = np.linalg.cholesky((covariance - covariance[:, :count] @ follow)[count:, count:]).T
    units = form.from_raw.T if form.prior.raw else np.eye(count)
    axes = np.vstack([units @ follow, np.pad(left, ((0, 0), (count, 0)))])
    return gaussian.mean - gaussian.mean[:count] @ follow, axes


def whitened_data(solution: Solution, likelihood: Likelihood, origin: Floats, axes: Floats) -> dict[str, Floats]:
    """The data of `whitened_model`, for coefficients origin + x @ axes. The Normal priors join any folded rows.

    They are stacked in one array, since every step of the sampler has to unpack them. Each of its columns gives a
    margin m from x, and then three numbers that weigh log sigmoid m, m and −m². The quadratic's axes are such columns.
    """
    penalty = solution.near.penalty
    pieces = [part() for part in likelihood.parts] or [Rows.whole(np.zeros((1, 1)))]
    _, gradient, precision = likelihood.folded_at(origin)
    residuals = penalty.residuals(origin)
    slopes = penalty.in_units(axes) / penalty.scales
    normal = slice(penalty.heavy.stop or first_free(solution.regression.form), None)
    gradient = axes @ gradient - slopes[:, normal] @ residuals[normal]
    precision = axes @ precision @ axes.T + slopes[:, normal] @ slopes[:, normal].T
    stacks = [np.vstack([axes[:, rows.columns] @ rows.matrix, rows.margins(origin), rows.weights]) for rows in pieces]
    curvatures, directions = np.linalg.eigh(precision)
    zeros = np.zeros_like(curvatures)
    quadratic = np.vstack([directions, zeros, zeros, gradient @ directions, curvatures / 2])
    data = {"rows": np.hstack([np.pad(np.hstack(stacks), ((0, 2), (0, 0))), quadratic])}
    if penalty.df < np.inf:
        data["heavy"] = np.vstack([slopes, residuals, np.full_like(residuals, penalty.df)])[:, penalty.heavy]
    return data


def whitened_model(solution: Solution) -> pm.Model:
    """Its data are still to be set. Any variables beyond those that they have a use for are standard Normal."""
    form = solution.regression.form
    with pm.Model(model=None) as model:
        parts = []
        if isinstance(form.prior, PyMCPrior):
            model.add_coord(COEFFICIENT, names := form.coefficient_names)
            parts.append(pm.Deterministic(_GIVEN, call_prior(form.prior, names).astype("float64")))
        if size := next(each for each in _SIZES if each >= solution.basis.size - first_free(form)):
            parts.append(pm.Flat(_WHITENED, shape=size))
        point = pt.concatenate(parts)
        rows = pm.Data("rows", np.zeros((6, 2)))
        x = point[: rows.shape[0] - 4]
        spare = point[rows.shape[0] - 4 :]
        offsets, weights, linear, square = (rows[k] for k in range(-4, 0))
        margins = x @ rows[:-4] + offsets
        # This is log sigmoid, less a constant. Unlike softplus, it shares its one exponential with its gradient.
        logs = (margins - abs(margins)) / 2 - pt.log(2 + 2 * pt.exp(-abs(margins)))
        pm.Potential("likelihood", (weights * logs + margins * (linear - square * margins)).sum())
        pm.Potential("spare", -(spare**2).sum() / 2)
        if solution.near.penalty.df < np.inf:
            heavy = pm.Data("heavy", np.ones((4, 2)))
            residuals = x @ heavy[:-2] + heavy[-2]
            df = heavy[-1]
            pm.Potential("student_t", -((df + 1) / 2 * pt.log1p(residuals**2 / df)).sum())
    return model
