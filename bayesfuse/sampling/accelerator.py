"""The accelerator's PyMC models. Their data are `pm.Data`, so one compilation serves every data set."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from bayesfuse.arrays import Floats
from bayesfuse.sampling.density import value_and_gradient
from bayesfuse.sampling.graph import build_prior, keep_log_prior
from bayesfuse.sampling.induced import InducedPrior
from bayesfuse.sampling.nuts import COMPILING, Compiled, compile_model
from bayesfuse.sampling.problem import COEFFICIENT, Problem
from bayesfuse.spec.priors import PyMCPrior

POINT = "x"


class LogDensity(Op):  # type: ignore[misc]
    """`value_and_gradient` as one node of a graph, which spares NUTS a dozen small arrays at every step."""

    __props__ = ()

    def make_node(self, *inputs: pt.TensorVariable) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), inputs[0].type()])

    def perform(self, node: Apply, inputs: Sequence[Floats], outputs: list[list[Floats]]) -> None:
        outputs[0][0], outputs[1][0] = value_and_gradient(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True, True], *([False, False] for _ in node.inputs[1:])]

    def pullback(
        self,
        inputs: Sequence[pt.TensorVariable],
        outputs: Sequence[pt.TensorVariable],
        cotangents: Sequence[pt.TensorVariable],
    ) -> list[pt.TensorVariable]:
        return [cotangents[0] * outputs[1], *(disconnected_type() for _ in inputs[1:])]


def _as_numba(op: LogDensity, **context: object) -> Callable[..., tuple[Floats, Floats]]:
    return value_and_gradient


numba_funcify.register(LogDensity, _as_numba)


def fast_model(size: int, prior: PyMCPrior | None = None, names: tuple[str, ...] = ()) -> pm.Model:
    """The model of a `Density`'s x, whose arrays are still to be set: flat, or under a prior function."""
    with pm.Model(coords={} if prior is None else {COEFFICIENT: names}) as model:
        if prior is None:
            point = pm.Flat(POINT, shape=size)
        else:
            point = pm.Deterministic(POINT, build_prior(prior, names).astype("float64"))
            keep_log_prior(model)
        terms = pm.Data("terms", np.zeros((size + 2, 2)))
        linear = pm.Data("linear", np.zeros(size))
        penalty = pm.Data("penalty", np.ones((2, size + 2)))
        pm.Potential("density", LogDensity()(point, terms, linear, penalty)[0])
    return model


def compiled_for(problem: Problem) -> Compiled:
    prior, names = problem.prior, problem.coefficients
    with COMPILING:
        if not isinstance(prior, PyMCPrior):
            return _compiled_once(len(names))
        if isinstance(prior.build, InducedPrior):
            return _compiled_once(len(names), prior, names)
        # A user's function may read variables that have changed since its last call.
        return compile_model(fast_model(len(names), prior, names))


@lru_cache(maxsize=32)
def _compiled_once(size: int, prior: PyMCPrior | None = None, names: tuple[str, ...] = ()) -> Compiled:
    return compile_model(fast_model(size, prior, names))
