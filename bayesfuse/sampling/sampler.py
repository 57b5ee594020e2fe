"""Chains of one regression's posterior, and its log ratios at their draws."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.design import Rows, pieces
from bayesfuse.engines.learning import solve
from bayesfuse.sampling.functions import COMPILING
from bayesfuse.sampling.graph import pymc_model
from bayesfuse.sampling.names import SCORES
from bayesfuse.sampling.nuts import Compiled, Data, compile_model, data_of
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.records import Advance, CaseRow, Chains
from bayesfuse.sampling.variables import coefficients_of
from bayesfuse.sampling.whitened import sample_whitened
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement


class Sampler:
    """A shape function has no `solution`, so its graph is always sampled as it stands."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        self.solution = None if callable(regression.spec.shape) else solve(regression)

    def chains(self, case: CaseRow | None, run: Run, advance: Advance) -> Chains:
        """With the case added under its label, if there is one."""
        if self.solution and run.accelerate:
            return sample_whitened(self.solution, case, run, advance)
        (compiled, data), spec = self._plain(case), self.regression.spec
        # A function's variables are not whitened, and a diagonal mass matrix cannot follow their correlations.
        chains = compiled.run(data, run, advance, "low_rank" if spec.needs_pymc and spec.bounded else "diag")
        return replace(chains, notes={"likelihood": "plain"})

    def ratios(self, chains: Chains, scores: Floats, placement: Placement, step: int = 1) -> Floats:
        """(draws, rows): the unbounded g of these scores at every `step`th draw, chain after chain."""
        variables = {name: each.reshape(-1, *each.shape[2:])[::step] for name, each in chains.variables.items()}
        if self.solution is None:
            compiled, data = self._training
            return compiled.ratios({**data, SCORES: scores}, variables)
        basis = self.solution.basis
        thetas = coefficients_of(basis, variables)
        found = np.empty((len(thetas), len(scores)))
        for some in pieces(basis, placement.cells):
            rows = Rows.of(basis, scores[some], placement.take(some))
            found[:, some] = thetas[:, rows.square[1]] @ rows.matrix
        return found

    @cached_property
    def _training(self) -> tuple[Compiled, Data]:
        return self._plain(None)

    def _plain(self, case: CaseRow | None) -> tuple[Compiled, Data]:
        with COMPILING:
            model = pymc_model(self.regression, case, self.solution)
            return compile_model(model), data_of(model)
