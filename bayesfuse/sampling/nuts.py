"""Compile a PyMC model with nutpie, once for all its data, and run NUTS on it (Hoffman and Gelman 2014)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.graph import Variable
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.sharedvar import TensorSharedVariable

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.numerics.threads import free_cores
from bayesfuse.progress import Advance
from bayesfuse.sampling.functions import COMPILING, digest, log_prior_terms, operations, own_data
from bayesfuse.sampling.names import CASE_LLR, LLR, SCOPE, SCORES
from bayesfuse.sampling.packing import PACKED, pack, packed_model
from bayesfuse.sampling.records import Chains, Run
from bayesfuse.text import first_line

_KEPT = 16  # compiled models
# ArviZ's name for each of the sampler's statistics, and nutpie's.
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "acceptance_rate": "mean_tree_accept",
    "reached_max_treedepth": "maxdepth_reached",
}

type Data = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Compiled:
    """A model whose `own_data` can be swapped. `used` names those that sampling reads, in their packed order."""

    model: pm.Model
    sampler: Any
    used: Sequence[str]
    recorded: Sequence[str]

    def run(self, data: Data, run: Run, advance: Advance, adaptation: str) -> Chains:
        done = 0

        def report(chains: Sequence[nutpie.ChainProgress]) -> None:
            nonlocal done
            before = done
            done = sum(chain.finished_draws for chain in chains)
            advance(done - before)

        # When it blocks, nutpie answers Ctrl-C with the draws so far, as though the run were complete.
        running = nutpie.sample(
            self.sampler.with_data(**{PACKED: pack([data[name] for name in self.used])}),
            draws=run.chain_length,
            tune=run.tune,
            chains=run.chains,
            cores=min(run.chains, run.cores or free_cores()),
            seed=run.seed,
            target_accept=run.target_accept,
            maxdepth=run.max_depth,
            adaptation=adaptation,
            save_warmup=False,
            progress_bar=False,
            progress_callback=report if run.progress else None,
            progress_rate=500,
            blocking=False,
        )
        try:
            trace = running.wait()
        except RuntimeError as error:
            raise InputError(f"NUTS could not sample the model: {first_line(error)}") from error
        except BaseException:
            running.cancel()
            raise
        variables = {name: trace["posterior"][name].to_numpy() for name in self.recorded}
        statistics = {ours: trace["sample_stats"][theirs].to_numpy() for ours, theirs in _STATISTICS.items()}
        return Chains(variables, statistics, dims=self.model.named_vars_to_dims, coords=self.model.coords)

    def ratios(self, data: Data, variables: Mapping[str, Floats]) -> Floats:
        """(draws, rows): the model's `llr` for these data, at each draw of its (draws, ...) variables."""
        free = [variables[variable.name] for variable in self.model.free_RVs]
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
        kept = [*model.free_RVs, *(each for each in model.deterministics if not _has_rows(each, model))]
        logp, *values = sampled = [model.logp(), *model.replace_rvs_by_values(kept)]
        key = _identity(model, [*sampled, *model.deterministics])
        if (found := _compiled.pop(key, None)) is None:
            read = set(ancestors(sampled))
            used = [variable for variable in own_data(model) if variable in read]
            recorded = {each.name: value for each, value in zip(kept, values, strict=True)} | log_prior_terms(model)
            sampler = nutpie.compile_pymc_model(packed_model(model, logp, recorded, used))
            found = Compiled(model, sampler, [variable.name for variable in used], list(recorded))
        _compiled[key] = found
        if len(_compiled) > _KEPT:
            del _compiled[next(iter(_compiled))]
        return found


def _identity(model: pm.Model, outputs: list[Variable]) -> tuple[object, ...]:
    """All that a compiled model keeps: its graph, the starts of its chains, and the labels of a user's variables."""
    starts = [model.rvs_to_initial_values[variable] for variable in model.free_RVs]
    strategies = tuple(start if isinstance(start, str | None) else "given" for start in starts)
    outputs = outputs + [pt.as_tensor(start) for start in starts if not isinstance(start, str | None)]
    dims = {name: tuple(dims) for name, dims in model.named_vars_to_dims.items() if SCOPE in name}
    labels = {dim: model.coords.get(dim) for own in dims.values() for dim in own}
    data = tuple(variable.name for variable in model.data_vars)
    # A shared variable from outside the model may be set anew later, so only that very one will do.
    shared = (each for each in ancestors(outputs) if isinstance(each, TensorSharedVariable))
    outside = tuple(each for each in shared if each not in (*model.data_vars, *model.dim_lengths.values()))
    return digest(outputs, model), operations(outputs), data, outside, strategies, repr((dims, labels))


def _has_rows(variable: Any, model: pm.Model) -> bool:
    """Whether recording a Deterministic may take a value, or a pass over the rows, for each trial."""
    of_scores = variable.ndim and model.named_vars.get(SCORES) in ancestors([variable], blockers=model.free_RVs)
    return variable.name in (LLR, CASE_LLR) or bool(SCOPE in variable.name and of_scores)
