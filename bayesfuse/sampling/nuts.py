"""Compile a PyMC model with nutpie, once for all its data, and run NUTS on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
from numpy.typing import NDArray
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors

from bayesfuse.arrays import Floats
from bayesfuse.engines.nuts import STATISTICS, read_column, reporter
from bayesfuse.errors import InputError
from bayesfuse.numerics.threads import free_cores
from bayesfuse.sampling.functions import COMPILING, digest, keep_log_prior, own_data
from bayesfuse.sampling.names import LLR, SCOPE, SCORES
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.records import Advance

_KEPT = 16  # compiled models

type Data = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Compiled:
    """A model whose `own_data` can be swapped."""

    model: pm.Model
    sampler: Any

    def run(
        self, data: Data, run: Run, advance: Advance, adaptation: str = "diag"
    ) -> tuple[dict[str, Floats], dict[str, NDArray[Any]]]:
        """The variables and the sampler's statistics. nutpie's own DataTree would copy some thirty of those."""
        used = {variable.name for variable in self.sampler.shared_var_keys}
        # When it blocks, nutpie answers Ctrl-C with the draws so far, as though the run were complete.
        running = nutpie.sample(
            self.sampler.with_data(**{name: values for name, values in data.items() if name in used}),
            draws=run.chain_length,
            tune=run.tune,
            chains=run.chains,
            cores=min(run.chains, run.cores or free_cores()),
            seed=run.seed,
            target_accept=run.target_accept,
            maxdepth=run.max_depth,
            adaptation=adaptation,
            progress_bar=False,
            progress_callback=reporter(advance) if run.progress else None,
            progress_rate=500,
            return_raw_trace=True,
            blocking=False,
        )
        try:
            draws, statistics = running.wait().get_arrow_trace()
        except RuntimeError as error:
            raise InputError(f"NUTS could not sample the model: {str(error).partition(chr(10))[0]}") from error
        except BaseException:
            running.cancel()
            raise
        shapes = {name: shape for name, shape in self.sampler.shapes.items() if name in self.model.named_vars}
        return (
            {name: read_column(draws, name, run.chain_length, tuple(shape)) for name, shape in shapes.items()},
            {ours: read_column(statistics, theirs, run.chain_length) for ours, theirs in STATISTICS.items()},
        )

    def ratios(self, data: Data, variables: Mapping[str, Floats], draws: slice) -> Floats:
        """(draws, rows): the model's `llr` for these data, at some draws of its (chain, draw, ...) variables."""
        free = [variables[variable.name] for variable in self.model.free_RVs]
        free = [values.reshape(-1, *values.shape[2:])[draws] for values in free]
        fixed = [np.array(data[variable.name], variable.dtype, order="C") for variable in own_data(self.model)]
        with COMPILING:  # A PyTensor function keeps its inputs in itself.
            return np.array([self._llr(*fixed, *(each[i, ...] for each in free)) for i in range(len(free[0]))])

    @cached_property
    def _llr(self) -> Any:
        inputs = {variable: variable.type() for variable in [*own_data(self.model), *self.model.free_RVs]}
        llr = clone_replace(self.model[LLR], inputs)
        return pytensor.function(list(inputs.values()), llr, mode="NUMBA", on_unused_input="ignore", trust_input=True)


_compiled: dict[object, Compiled] = {}


def compile_model(model: pm.Model) -> Compiled:
    """Or find it compiled. Its graph says which it is, since a function may read variables that have changed."""
    with COMPILING:
        keep_log_prior(model)
        recorded = [*model.free_RVs, *(each for each in model.deterministics if not _has_rows(each, model))]
        outputs = [model.logp(), *recorded, *model.deterministics]
        kinds_of_step = frozenset(type(each.owner.op) for each in ancestors(outputs) if each.owner)
        key = digest(outputs, model), kinds_of_step, tuple(variable.name for variable in model.data_vars)
        found = _compiled.pop(key, None) or Compiled(
            model, nutpie.compile_pymc_model(model, var_names=[variable.name for variable in recorded])
        )
        _compiled[key] = found
        if len(_compiled) > _KEPT:
            del _compiled[next(iter(_compiled))]
        return found


def data_of(model: pm.Model) -> dict[str, NDArray[Any]]:
    return {variable.name: variable.get_value(borrow=True) for variable in own_data(model)}


def _has_rows(variable: Any, model: pm.Model) -> bool:
    """Whether a Deterministic may have a value for each trial, which is too much to record."""
    of_scores = variable.ndim and model.named_vars.get(SCORES) in ancestors([variable], blockers=model.free_RVs)
    return variable.name == LLR or bool(SCOPE in variable.name and of_scores)
