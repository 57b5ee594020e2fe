"""The same posterior as `graph`, in the form that NUTS samples most quickly.

Its variable is whitened by the engine's Gaussian, and its rows are data, compressed where a check shows that to be
harmless. It knows nothing of terms, so one compiled model serves every regression of about its size.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesfuse.arrays import Floats
from bayesfuse.engines.approximation import fold
from bayesfuse.engines.learning import Solution
from bayesfuse.numerics.gaussian import Gaussian
from bayesfuse.numerics.likelihood import Likelihood, Rows
from bayesfuse.progress import Advance
from bayesfuse.sampling.functions import COMPILING, call_prior
from bayesfuse.sampling.names import COEFFICIENT
from bayesfuse.sampling.nuts import compile_model
from bayesfuse.sampling.records import CaseRow, Chains, Run
from bayesfuse.sampling.variables import first_free, named_draws
from bayesfuse.spec.bound import unbounded_log_odds
from bayesfuse.spec.observations import Observations, can_merge, merged
from bayesfuse.spec.priors import PyMCPrior

_WHITENED = "whitened"
_GIVEN = "given"
# nutpie compiles a model for one size, which takes seconds. Rounding up lets most regressions share one.
_SIZES = (0, 2, 4, 12, *(2**power for power in range(4, 13)))
_CHECKED_DRAWS = 64
_WORTH_COMPRESSING = 0.7  # a share of the rows


def sample_whitened(solution: Solution, case: CaseRow | None, run: Run, advance: Advance, adaptation: str) -> Chains:
    """With compressed rows, if their log likelihood is close to that of all rows, before and after sampling.

    Its error's sd must be below 1 / √draws. It then moves no mean by more than that mean's Monte Carlo error.
    """
    regression = solution.regression
    near = solution.near
    added = _case_rows(solution, case)
    form = regression.form
    tolerance = run.draws**-0.5
    whole = Observations.of(regression).likelihood(solution.basis).with_rows(*solution.made_up)
    gaussian = near.gaussian if case is None or form.bounded else near.with_case(*added).gaussian

    def error_at(thetas: Floats, likelihood: Likelihood) -> float:
        deviations = thetas - gaussian.mean
        return float(np.std(likelihood.at_draws(gaussian.mean, deviations) - whole.at_draws(gaussian.mean, deviations)))

    # Aiming at half the tolerance leaves room for the posterior to differ from the Gaussian.
    pilot = gaussian.mean + np.random.default_rng(0).normal(size=(_CHECKED_DRAWS, whole.size)) @ gaussian.root
    passing = (each for each in _compressions(solution, whole, gaussian) if error_at(pilot, each) < tolerance / 2)
    origin, axes = _frame(solution, gaussian)
    with COMPILING:
        compiled = compile_model(whitened_model(solution))
    for likelihood in filter(None, (next(passing, None), whole)):
        data = whitened_data(solution, likelihood.with_rows(*added), origin, axes)
        chains = compiled.run(data, run, advance, adaptation)
        points = [chains.variables.pop(name) for name in (_GIVEN, _WHITENED) if name in chains.variables]
        thetas = origin + np.concatenate(points, axis=-1)[..., : len(origin)] @ axes
        notes: dict[str, object] = {"likelihood": "rows"}
        if likelihood is whole:
            break
        error = error_at(thetas.reshape(-1, whole.size)[:: max(run.draws // _CHECKED_DRAWS, 1)], likelihood)
        notes = {"likelihood": "compressed", "rows": likelihood.count, "log_likelihood_error": error}
        if error < tolerance:
            break
        advance(-run.steps)
    return replace(chains, variables=named_draws(solution, thetas) | chains.variables, notes=notes)


def _compressions(solution: Solution, whole: Likelihood, gaussian: Gaussian) -> Iterator[Likelihood]:
    """Ever finer ones, while they have clearly fewer rows than the whole."""
    regression = solution.regression
    for step in range(12):
        if can_merge(regression.form):
            observed = merged(Observations.of(regression), regression.form, 2**step)
            fewer = observed.likelihood(solution.basis).with_rows(*solution.made_up)
        else:
            fewer = fold(whole, gaussian, 0.01 / 3**step)
        if fewer.count > _WORTH_COMPRESSING * whole.count:
            return
        yield fewer


def _case_rows(solution: Solution, case: CaseRow | None) -> list[Rows]:
    """The case under its label. Within a bound its chance is (a e^g + b) / (c e^g + d): a ratio of two rows."""
    if case is None:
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

    Each term's arrays are stacked in one, since every step of the sampler has to unpack them.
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
    data = {"rows": np.hstack(stacks), "quadratic": np.vstack([precision, gradient])}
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
        rows = pm.Data("rows", np.zeros((4, 2)))
        quadratic = pm.Data("quadratic", np.zeros((3, 2)))
        x, spare = point[: quadratic.shape[1]], point[quadratic.shape[1] :]
        margins = x @ rows[:-2] + rows[-2]
        weights = rows[-1]
        precision, gradient = quadratic[:-1], quadratic[-1]
        # This is log sigmoid, less a constant. Unlike softplus, it shares its one exponential with its gradient.
        logs = (margins - abs(margins)) / 2 - pt.log(2 + 2 * pt.exp(-abs(margins)))
        pm.Potential("likelihood", (weights * logs).sum())
        pm.Potential("normal", (x * (gradient - x @ precision / 2)).sum() - (spare**2).sum() / 2)
        if solution.near.penalty.df < np.inf:
            heavy = pm.Data("heavy", np.ones((4, 2)))
            residuals = x @ heavy[:-2] + heavy[-2]
            df = heavy[-1]
            pm.Potential("student_t", -((df + 1) / 2 * pt.log1p(residuals**2 / df)).sum())
    return model
