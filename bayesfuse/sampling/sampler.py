"""Chains of one regression's posterior, and its log ratios at their draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pymc as pm

from bayesfuse.arrays import Floats
from bayesfuse.engines.learning import solve
from bayesfuse.errors import not_none
from bayesfuse.progress import Advance
from bayesfuse.sampling.diagnostics import MAX_DIVERGENCE_RATE, MAX_STRIDE, stride
from bayesfuse.sampling.functions import COMPILING, own_data
from bayesfuse.sampling.graph import pymc_model
from bayesfuse.sampling.names import CASE_LLR, SCORES
from bayesfuse.sampling.nuts import Compiled, Data, compile_model
from bayesfuse.sampling.records import MIN_CHAIN_LENGTH, NETWORK_DEPTH, CaseRow, Chains, Run
from bayesfuse.sampling.variables import coefficients_of
from bayesfuse.sampling.whitened import WhitenedSampler
from bayesfuse.spec.bound import bounded_llr
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

_ACCEPTANCE_RATES = (0.8, 0.95, 0.99)
_PILOT_DRAWS = 4000
_FEW_DIVERGENCES = 1e-4  # Without a bound, more may hide the tail that decides a mean.


class Sampler:
    """A shape function has no `solution`, so its graph is always sampled as it stands."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        is_bounded = regression.form.bounded
        self._few_divergences = MAX_DIVERGENCE_RATE if is_bounded else _FEW_DIVERGENCES
        # A function's variables are not whitened, and a diagonal mass matrix cannot follow their correlations.
        self._adaptation = "low_rank" if regression.spec.needs_pymc and is_bounded else "diag"
        self.solution = None if callable(regression.spec.shape.option) else solve(regression)

    @staticmethod
    def run_for(regression: Regression, **options: Any) -> Run:
        """These options, and the model's own defaults for any that are None or absent."""
        depth = NETWORK_DEPTH if callable(regression.spec.shape.option) else Run.max_depth
        return replace(Run(seed=regression.spec.random_state, max_depth=depth), **not_none(**options))

    def chains(self, case: CaseRow | None, run: Run, advance: Advance) -> Chains:
        """Separated classes or a far-out case put a steep wall in the posterior, which calls for smaller steps.

        So short pilot runs choose the acceptance rate, unless the user has. A short run is its own pilot.
        """
        sample = self._sampling(case, run)
        if run.target_accept is not None:
            return sample(run, advance)
        pilot_draws = max(_PILOT_DRAWS, MIN_CHAIN_LENGTH * run.chains)
        is_short = run.draws <= 2 * pilot_draws
        pilot = run if is_short else replace(run, draws=pilot_draws, progress=False)
        # A pilot may miss some divergences by chance, so it must have fewer than the run may.
        most_divergent = self._few_divergences if is_short else self._few_divergences / 2
        # A network's posterior has bent ridges, on which the first rate nearly always diverges.
        *rates, last = _ACCEPTANCE_RATES if self.solution else _ACCEPTANCE_RATES[1:]
        for rate in rates:
            chains = sample(replace(pilot, target_accept=rate), advance)
            statistics = chains.statistics
            short_steps = case is None or stride(statistics["step_size"], chains.variables[CASE_LLR]) <= MAX_STRIDE
            if short_steps and statistics["diverging"].mean() <= most_divergent:
                return chains if is_short else sample(replace(run, target_accept=rate), advance)
            advance(-run.steps if is_short else 0)
        return sample(replace(run, target_accept=last), advance)

    def prior_draws(self, case: CaseRow | None, variables: Sequence[str], run: Run) -> dict[str, Floats]:
        """One chain of independent draws of these variables, from the graph before any label is seen."""
        with COMPILING:
            model = pymc_model(self.regression, case, self.solution)
            drawn = pm.draw([model[name] for name in variables], run.prior_draws, random_seed=run.seed)
        shapes = ((1, run.prior_draws, *np.shape(values)[run.prior_draws > 1 :]) for values in drawn)
        return dict(zip(variables, map(np.reshape, drawn, shapes), strict=True))

    def ratios(self, chains: Chains, scores: Floats, placement: Placement, step: int = 1) -> Floats:
        """(draws, rows): the unbounded g of these scores at every `step`th draw, chain after chain."""
        variables = {name: each.reshape(-1, *each.shape[2:])[::step] for name, each in chains.variables.items()}
        if self.solution is None:
            compiled, data = self._training
            return compiled.ratios({**data, SCORES: scores}, variables)
        thetas = coefficients_of(basis := self.solution.basis, variables)
        found = np.empty((len(thetas), len(scores)))
        for some in basis.pieces(placement.cells):
            rows = basis.rows(scores, placement, some)
            found[:, some] = thetas[:, rows.square[1]] @ rows.matrix
        return found

    def _sampling(self, case: CaseRow | None, whole: Run) -> Callable[[Run, Advance], Chains]:
        """A function that makes the `whole` run or a pilot of it. What they share is prepared here."""
        if self.solution and whole.accelerate:
            draw = WhitenedSampler(self.solution, case, whole.draws).run
        else:
            compiled, data = self._plain(case) if case else self._training
            draw = partial(compiled.run, data)

        def sample(run: Run, advance: Advance) -> Chains:
            chains = draw(run, advance, self._adaptation)
            if case is not None:
                g = self.ratios(chains, case.scores[None], case.placement).reshape(run.chains, -1)
                chains.variables[CASE_LLR] = bounded_llr(g, case.rates)
            return replace(chains, notes={"target_accept": run.target_accept, "likelihood": "plain", **chains.notes})

        return sample

    @cached_property
    def _training(self) -> tuple[Compiled, Data]:
        return self._plain(None)

    def _plain(self, case: CaseRow | None) -> tuple[Compiled, Data]:
        with COMPILING:
            model = pymc_model(self.regression, case, self.solution)
            return compile_model(model), {
                variable.name: variable.get_value(borrow=True) for variable in own_data(model)
            }
