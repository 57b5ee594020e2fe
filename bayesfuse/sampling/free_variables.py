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
from bayesfuse.sampling.variables import DIMS, first_free, free_name, standardised_name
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


class _Chain:
    """The variables in the order in which they are made. β comes last, unless a function of the user's makes it.

    Their values, one after another, are θ @ `matrix`. Each has its `columns` of θ, and its `places` among the values.
    """

    def __init__(self, solution: Solution) -> None:
        form = solution.regression.form
        basis = solution.basis
        count = len(form.coefficient_names)
        beta = {free_name(form): np.arange(count)}
        self.columns = beta | basis.other_terms if first_free(form) else basis.other_terms | beta
        self.order = np.concatenate([own.ravel() for own in self.columns.values()])
        ends = np.cumsum([0, *(own.size for own in self.columns.values())])
        self.places = dict(zip(self.columns, map(slice, ends, ends[1:]), strict=False))
        to_values = np.vstack([solution.near.penalty.units @ basis.to_beta, np.eye(basis.size)[count:]])
        self.matrix = to_values[self.order].T
        self._mean = solution.near.gaussian.mean @ self.matrix
        self._root = np.linalg.qr(solution.near.gaussian.root @ self.matrix, mode="r")

    def whitening(self, name: str) -> Whitening:
        """By the engine's Gaussian of this variable, given those before it."""
        own = self.places[name]
        before = slice(own.start)
        slopes = np.linalg.solve(self._root[before, before], self._root[before, own])
        return Whitening(self._mean[own] - self._mean[before] @ slopes, slopes, self._root[own, own])


def free_variables(solution: Solution) -> dict[str, Tensor]:
    """The standardised β and the other terms, by name."""
    form = solution.regression.form
    chain = _Chain(solution)
    variables: dict[str, Tensor] = {}
    for name in chain.columns:
        variables[name] = _variable(solution, chain, name, list(variables.values()))
    beta = variables.pop(free_name(form))
    if form.prior.raw:
        beta = pm.Deterministic(STANDARDISED, form.from_raw @ beta, dims=DIMS[STANDARDISED])
    elif solution.basis.is_straight:
        pm.Deterministic(RAW, form.to_raw @ beta, dims=DIMS[RAW])
    return variables | {standardised_name(solution.basis): beta}


def _variable(solution: Solution, chain: _Chain, name: str, before: list[Tensor]) -> Tensor:
    form = solution.regression.form
    is_beta = name == free_name(form)
    if is_beta and isinstance(form.prior, PyMCPrior):
        return pm.Deterministic(name, call_prior(form.prior, form.coefficient_names), dims=DIMS[name])
    penalty = solution.near.penalty
    mu = penalty.means[chain.columns[name]]
    sigma = penalty.scales[chain.columns[name]]
    df = penalty.df if is_beta else np.inf
    options = {"dims": DIMS[name], "transform": chain.whitening(name)}
    if not before:
        if is_beta:
            mu = _printed(PRIOR_MEAN, mu)
            sigma = _printed(PRIOR_SD, sigma)
        family, tails = _family(df)
        return family(name, mu=mu, sigma=sigma, **tails, **options)
    earlier = pt.concatenate([each.ravel() for each in before])
    places = chain.places[name]
    if is_beta:  # It is the whole weight, so the other terms' shares of it move its prior.
        mu = mu + earlier @ chain.matrix[chain.order[: places.start], places]
    made_up = solution.made_up if places.stop == solution.basis.size else ()
    margins = [np.linalg.solve(chain.matrix, rows.matrix) for rows in made_up]
    return _following(name, earlier, mu, sigma, df, margins, **options)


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
