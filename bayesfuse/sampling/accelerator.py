"""The paper's model under a prior function: that function's graph, and the compiled likelihood as one node."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from bayesfuse.arrays import Floats
from bayesfuse.sampling.functions import COMPILING, call_prior
from bayesfuse.sampling.induced import InducedPrior
from bayesfuse.sampling.linear import Terms, value_and_gradient
from bayesfuse.sampling.names import COEFFICIENT
from bayesfuse.sampling.nuts import Compiled, compile_model
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.records import Advance
from bayesfuse.spec.form import Form, coefficient_names
from bayesfuse.spec.priors import PyMCPrior

_POINT = "x"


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


def fast_model(prior: PyMCPrior, names: tuple[str, ...]) -> pm.Model:
    """The model of the x of `Terms`, whose arrays are `pm.Data` that are still to be set."""
    with pm.Model(coords={COEFFICIENT: names}, model=None) as model:
        point, size = pm.Deterministic(_POINT, call_prior(prior, names).astype("float64")), len(names)
        empty = Terms(np.zeros((size + 2, 2)), np.zeros(size), np.ones((2, size + 2)))
        pm.Potential("density", LogDensity()(point, *map(pm.Data, Terms._fields, empty))[0])
    return model


def sample_under_function(
    form: Form, terms: Terms, run: Run, advance: Advance
) -> tuple[Floats, dict[str, Floats], dict[str, NDArray[Any]], tuple[Any, Any]]:
    """Draws of x; the function's own variables; the sampler's statistics; and the dims and coords of the variables."""
    assert isinstance(form.prior, PyMCPrior)
    # A study samples thousands of data sets under the induced prior, whose graph need not be built again.
    build = _compiled if isinstance(form.prior.build, InducedPrior) else _compiled.__wrapped__
    with COMPILING:
        model, compiled = build(form.prior, tuple(coefficient_names(form.systems)))
    variables, statistics = compiled.run(terms._asdict(), run, advance)
    return variables.pop(_POINT), variables, statistics, (model.named_vars_to_dims, model.coords)


@lru_cache(maxsize=8)
def _compiled(prior: PyMCPrior, names: tuple[str, ...]) -> tuple[pm.Model, Compiled]:
    model = fast_model(prior, names)
    return model, compile_model(model)
