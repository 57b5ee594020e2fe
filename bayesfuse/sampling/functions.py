"""A user's function for the shape or the prior: calling it, checking what it returns, and telling two apart."""

import hashlib
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, Variable
from pytensor.graph.traversal import ancestors

from bayesfuse.errors import InputError
from bayesfuse.sampling.names import LOG_PRIOR, SCOPE
from bayesfuse.sampling.variables import coordinates
from bayesfuse.spec.priors import PyMCPrior
from bayesfuse.spec.regression import Regression
from bayesfuse.text import counted, first_line
from bayesfuse.trials.scores import design_rows

# PyTensor builds and compiles one graph at a time, and folds and Dask's tasks run in threads.
COMPILING = threading.RLock()
_UNCOMPILED = "FAST_COMPILE"
_PROBES = 11  # rows on which a shape is tried
_WANTED = "The shape function must return a PyTensor vector with one natural-log ratio for each row of its argument"


def call_prior(prior: PyMCPrior, names: tuple[str, ...]) -> pt.TensorVariable:
    """Call the user's prior inside the current model."""
    wanted = f"The prior function must return one PyMC vector of {len(names)} values, for {', '.join(names)}"
    with _scope("prior", f"the coefficients {', '.join(names)}") as scope:
        built: Any = prior.build(names)
        built = pt.stack(built) if isinstance(built, list | tuple) else built
    _require_random(built, scope, wanted)
    if (shape := tuple(built.shape.eval(mode=_UNCOMPILED).tolist())) != (len(names),):
        raise InputError(f"{wanted}. It returned shape {shape}.")
    return built


def call_shape(function: Callable[[Any], Any], x: pt.TensorVariable) -> pt.TensorVariable:
    """Call the user's shape inside the current model."""
    with _scope("shape", _columns(x)) as scope:
        built = function(x)
    _require_random(built, scope, _WANTED)
    if built.ndim != 1:
        raise InputError(f"{_WANTED}. It returned {built.ndim} dimensions, where 1 is needed.")
    return built


def checked_digest(regression: Regression) -> str:
    """SHA-256 of the graph that a regression's function builds, after trying it. Its name would say little."""
    form = regression.form
    shape = regression.spec.shape.option
    with COMPILING, pm.Model(coords=coordinates(form), model=None) as model:
        if callable(shape):
            scores = regression.trials.scores
            rows = design_rows(scores[np.linspace(0, len(scores) - 1, _PROBES).astype(int)], *regression.scaling)[:, 1:]
            built = call_shape(shape, x := pt.specify_shape(pm.Data("x", rows), (None, rows.shape[1])))
            with _blamed("shape", _columns(x)):
                _try_shape(model, built, rows)
        else:
            assert isinstance(form.prior, PyMCPrior)
            built = call_prior(form.prior, form.coefficient_names)
    return digest([built, *model.potentials], model)


def log_prior_terms(model: pm.Model) -> dict[str, Variable]:
    """The log density of each of a function's terms, for prior sensitivity."""
    own = [term for term in (*model.free_RVs, *model.potentials) if SCOPE in term.name]
    return {LOG_PRIOR + term.name: model.logp([term], jacobian=False) for term in own}


def own_data(model: pm.Model) -> list[SharedVariable]:
    """The model's `pm.Data`, less any that a user's function made."""
    return [variable for variable in model.data_vars if SCOPE not in variable.name]


def digest(outputs: Sequence[Variable], model: pm.Model) -> str:
    """SHA-256 of a graph's steps and numbers, but not of the values of the model's `own_data`."""
    places = {variable: place for place, variable in enumerate(ancestors(outputs))}
    total = hashlib.sha256(repr([places[output] for output in outputs]).encode())
    swapped = own_data(model)
    for variable in places:
        step: list[object] = [variable.name, variable.type]
        if node := variable.owner:
            step += [_spelled(node.op), variable.index, [places[each] for each in node.inputs]]
            step += [digest(node.op.inner_outputs, model)] if hasattr(node.op, "inner_outputs") else []
        elif isinstance(variable, Constant | SharedVariable) and variable not in swapped:
            value = variable.data if isinstance(variable, Constant) else variable.get_value()
            step += [] if isinstance(value, np.random.Generator) else [np.asarray(value).tolist()]
        total.update(repr([str(each) for each in step]).encode())
    return total.hexdigest()


def operations(outputs: Sequence[Variable]) -> tuple[object, ...]:
    """A graph's ops in order. Only PyTensor's own test of equality is sure to tell two of them apart."""
    ops = (variable.owner.op for variable in ancestors(outputs) if variable.owner)
    return tuple((type(op), operations(op.inner_outputs)) if hasattr(op, "inner_outputs") else op for op in ops)


def _spelled(op: Any) -> str:
    """An op's name leaves out some of its properties, such as the axes of an index. An address would not last."""
    properties = [str(getattr(op, name)) for name in getattr(op, "__props__", ())]
    return re.sub(r" at 0x[0-9a-fA-F]+", "", f"{op} {properties}")


def _try_shape(model: pm.Model, built: pt.TensorVariable, rows: np.ndarray) -> None:
    """At random values of its variables. Each row's ratio must be its own, or cases would move one another."""
    shapes = model.eval_rv_shapes()
    rng = np.random.default_rng(0)
    part = slice(None, None, -2)
    point = {value.name: rng.normal(0, 0.5, shapes[value.name]) for value in model.value_vars}
    outputs = [*model.replace_rvs_by_values([built]), model.logp()]
    evaluate = model.compile_fn(outputs, inputs=model.value_vars, mode=_UNCOMPILED, on_unused_input="ignore")
    with np.errstate(all="ignore"):
        llr, log_prior = evaluate(point)
    if llr.shape != (len(rows),):
        raise InputError(f"{_WANTED}. For {len(rows)} rows it returned {len(llr)} values.")
    if not np.isfinite(llr).all():
        raise InputError(f"{_WANTED}. It returned NaN or infinity; standardised scores may be negative.")
    model["x"].set_value(rows[part])
    if model.eval_rv_shapes() != shapes:
        raise InputError("The shape function made a variable for each row, which says nothing of a new case.")
    fewer, same_prior = evaluate(point)
    if fewer.shape != llr[part].shape or not np.allclose([*fewer, same_prior], [*llr[part], log_prior]):
        raise InputError(
            "In the shape function, a row's ratio may depend on that row's scores alone, and the priors on no "
            "scores. Do not average, sort or index over the rows, or observe labels: the likelihood is added for you."
        )


def _require_random(built: object, scope: pm.Model, wanted: str) -> None:
    if not isinstance(built, pt.TensorVariable) or not set(scope.free_RVs) & set(ancestors([built])):
        raise InputError(f"{wanted}, made from random variables. It returned {built!r}.")
    if scope.discrete_value_vars:
        raise InputError(f"The {scope.name} function made a discrete variable, which NUTS cannot sample.")


def _columns(x: pt.TensorVariable) -> str:
    return f"a matrix of {counted(x.type.shape[1], 'system')}"


@contextmanager
def _scope(name: str, argument: str) -> Iterator[pm.Model]:
    with pm.Model(name=name) as scope, _blamed(name, argument):
        yield scope


@contextmanager
def _blamed(name: str, argument: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The {name} function failed on {argument}: {type(error).__name__}: {first_line(error)}. "
            "It is called with only the systems that a case has and that vary in training."
        ) from error
