"""The accelerator of curves, conditions and quality: the density of the engine of draws, with the case added."""

from dataclasses import replace

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.draws.density import Density, case_terms
from bayesfuse.engines.draws.fit import Approximation
from bayesfuse.engines.draws.parameters import heights_and_betas
from bayesfuse.engines.draws.rows import Knots, Rows, rows_at_draws
from bayesfuse.engines.draws.stand_in import StandIn
from bayesfuse.engines.nuts import run_chains
from bayesfuse.numerics.threads import slices
from bayesfuse.sampling.names import BENDS, EFFECTS, STANDARDISED
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.records import Advance, CaseRow, Chains
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement

_DRAWS_AT_ONCE = 1024
# The sd of the compressed log likelihood's error. It moves a mean by at most this share of a posterior sd.
_TOLERANCE = 0.01
# The compressed likelihood is held to all rows at so many draws. Its error's sd may be a few times that aimed at.
_CHECKED_DRAWS, _MOST_ERROR = 64, 3 * _TOLERANCE


class BoundedSampler:
    """The regression's form must have its spreads."""

    def __init__(self, regression: Regression) -> None:
        # Without effects there is nothing of the model to learn, and learning finds better coordinates.
        self.near = Approximation.at_mode(regression, learn=not regression.form.strata.factors)
        self.density, self._knots = self.near.density(_TOLERANCE), Knots.of(regression.form)

    def __call__(self, case: CaseRow | None, run: Run, advance: Advance) -> Chains:
        near, layout = self.near, self.near.layout
        points, statistics = run_chains(self.with_case(case).compiled(), **run.settings, advance=advance)
        thetas = self.density.thetas(points.reshape(-1, points.shape[-1]))
        notes: dict[str, object] = {"likelihood": "rows"}
        if not (stand_in := self.density.stand_in).is_exact:
            exact = StandIn.exact(near.likelihood, near.residuals.whole)
            heights = self._heights(thetas[:: max(len(thetas) // _CHECKED_DRAWS, 1)])
            if not (error := (stand_in.at(heights) - exact.at(heights)).std()) <= _MOST_ERROR:
                self.density = replace(self.density, stand_in=exact)
                return self(case, run, advance)
            notes = {"likelihood": "compressed", "log_likelihood_error": error}

        def ratios(scores: Floats, placement: Placement, draws: slice) -> Floats:
            rows, some = Rows.locate(self._knots, scores, placement), thetas[draws]
            parts = (rows_at_draws(rows, self._heights(some[part])) for part in slices(len(some), _DRAWS_AT_ONCE))
            return np.vstack([part[:, 0].T for part in parts])

        betas = np.vstack([heights_and_betas(layout, thetas[part])[1] for part in slices(len(thetas), _DRAWS_AT_ONCE)])
        _, bends, effects = np.split(thetas, layout.starts[1, [0, -1]], axis=1)
        effects = effects.reshape(len(thetas), *near.form.effect_spreads.shape)
        flat = {STANDARDISED: betas, BENDS: bends, EFFECTS: effects}
        variables = {name: each.reshape(*points.shape[:2], *each.shape[1:]) for name, each in flat.items() if each.size}
        return Chains(variables, statistics, ratios, notes)

    def with_case(self, case: CaseRow | None) -> Density:
        """The density with the case observed under its label."""
        if case is None:
            return self.density
        rows = Rows.locate(self._knots, case.scores[None], case.placement)
        row, lower = np.zeros(len(self.near.form.strata) * self._knots.starts[-1]), rows.firsts.T + rows.knots
        np.add.at(row, lower, rows.shares.T * (1 - rows.fractions))
        np.add.at(row, lower + 1, rows.shares.T * rows.fractions)
        return replace(self.density, case=case_terms(row, bool(case.is_h1), case.rates, case.offset))

    def _heights(self, thetas: Floats) -> Floats:
        """As one batch: (1, heights, draws)."""
        return np.ascontiguousarray(heights_and_betas(self.near.layout, thetas)[0].T)[None]
