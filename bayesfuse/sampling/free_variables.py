"""The prior of the PyMC graph: a free variable for β, and one for each other term.

The terms are strongly correlated in the posterior. So each is whitened given those before it, and together they let
a sampler move where the posterior is nearly a standard Normal. Their priors are untouched by that.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import Solution
from bayesfuse.sampling.functions import call_prior
from bayesfuse.sampling.names import PRIOR_MEAN, PRIOR_SD, RAW, STANDARDISED
from bayesfuse.sampling.variables import DIMS, free_name, standardised_name
from bayesfuse.spec.priors import PyMCPrior

type Tensor = pt.TensorVariable


@dataclass(frozen=True, eq=False)
class Whitening(Transform):  # type: ignore[misc]
    """The variable is intercept + earlier @ slopes + z @ root, and samplers move z."""

    intercept: Floats
    slopes: Floats
    root: Floats
    name = "whitened"

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        return ((value.ravel() - self._centre(inputs)) @ np.linalg.inv(self.root)).reshape(value.shape)

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return (value.ravel() @ self.root + self._centre(inputs)).reshape(value.shape)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        return pt.zeros(())  # a constant, which no sampler needs

    def _centre(self, inputs: tuple[Any, ...]) -> Any:
        """PyMC gives a transform the inputs of its variable. The earlier variables come just before the generator."""
        return self.intercept + inputs[-2] @ self.slopes if self.slopes.size else self.intercept


def free_variables(solution: Solution) -> dict[str, Tensor]:
    """The standardised β and the other terms, by name. β comes last, unless a function of the user's makes it."""
    form = solution.regression.form
    basis = solution.basis
    penalty = solution.near.penalty
    count = len(form.systems) + 1
    beta_name = free_name(form)
    is_users = isinstance(form.prior, PyMCPrior)
    columns = dict(basis.other_terms)
    columns = {beta_name: np.arange(count)} | columns if is_users else columns | {beta_name: np.arange(count)}
    order = np.concatenate([own.ravel() for own in columns.values()])
    # θ @ to_variables has the variables' values, one after another.
    to_variables = np.vstack([penalty.units @ basis.to_beta, np.eye(basis.size)[count:]]).T[:, order]
    mean = solution.near.gaussian.mean @ to_variables
    root = np.linalg.qr(solution.near.gaussian.root @ to_variables, mode="r")

    variables: dict[str, Tensor] = {}
    done = 0
    for name, own in columns.items():
        before = slice(done)
        now = slice(done, done := done + own.size)
        slopes = np.linalg.solve(root[before, before], root[before, now])
        options = {
            "dims": DIMS[name],
            "transform": Whitening(mean[now] - mean[before] @ slopes, slopes, root[now, now]),
        }
        mu = penalty.means[own]
        sigma = penalty.scales[own]
        df = penalty.df if name == beta_name else np.inf
        if name == beta_name and isinstance(form.prior, PyMCPrior):
            variables[name] = pm.Deterministic(name, call_prior(form.prior, form.coefficient_names), dims=DIMS[name])
        elif not variables:
            family, tails = _family(df)
            if name == beta_name:
                mu = _printed(PRIOR_MEAN, mu)
                sigma = _printed(PRIOR_SD, sigma)
            variables[name] = family(name, mu=mu, sigma=sigma, **tails, **options)
        else:
            earlier = pt.concatenate([each.ravel() for each in variables.values()])
            if name == beta_name:  # It is the whole weight, so the other terms' shares of it move its prior.
                mu = mu + earlier @ to_variables[order[before], now]
            made_up = solution.made_up if done == basis.size else ()
            margins = [np.linalg.solve(to_variables, rows.matrix) for rows in made_up]
            variables[name] = _following(name, earlier, mu, sigma, df, margins, **options)

    beta = variables.pop(beta_name)
    if basis.is_straight and form.prior.raw:
        beta = pm.Deterministic(STANDARDISED, form.from_raw @ beta, dims=DIMS[STANDARDISED])
    elif basis.is_straight:
        pm.Deterministic(RAW, form.to_raw @ beta, dims=DIMS[RAW])
    return variables | {standardised_name(basis): beta}


def _following(
    name: str, earlier: Tensor, mu: Any, sigma: Floats, df: float, margins: list[Floats], **options: Any
) -> Tensor:
    """A Normal or Student t variable that has the `earlier` ones among its inputs, for its whitening.

    The last variable also bears the prior that a curve keeps its slope, as `margins` of all the variables. As observed
    rows, ArviZ would take that for data, and as a potential it would make PyMC warn at every prediction.
    """
    family, tails = _family(df)

    def dist(mu: Tensor, sigma: Tensor, earlier: Tensor, size: Any) -> Tensor:
        return family.dist(mu=mu, sigma=sigma, **tails)

    def logp(value: Tensor, mu: Tensor, sigma: Tensor, earlier: Tensor) -> Tensor:
        total = pm.logp(dist(mu, sigma, earlier, None), value).sum()
        for matrix in margins:
            total -= pt.softplus(-pt.concatenate([earlier, value.ravel()]) @ matrix).sum()
        return total

    own = "(a)" if sigma.ndim == 1 else "(a,b)"
    signature = f"{own},{own},(c)->{own}"
    return pm.CustomDist(
        name, mu, sigma, earlier, dist=dist, logp=logp, signature=signature, class_name=family.__name__, **options
    )


def _family(df: float) -> tuple[Any, dict[str, float]]:
    return (pm.Normal, {}) if df == np.inf else (pm.StudentT, {"nu": df})


def _printed(name: str, values: Floats) -> Any:
    """PyMC prints a number, or the name of the data in an expression, but a plain vector only as <constant>."""
    return pt.specify_shape(pm.Data(name, values), values.shape) if np.ptp(values) else values.flat[0]
