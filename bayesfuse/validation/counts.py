"""How many independent trials the held-out ones count as. The bounds and the reports all use this one count."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.metrics.inputs import independent_trials
from bayesfuse.model import Model
from bayesfuse.trials.kinds import contrasts
from bayesfuse.trials.record import Trials


@dataclass(frozen=True, eq=False)
class Counted:
    """Validated `trials`, with the `weights` that the model gave them. Those of a separate test set are all 1."""

    trials: Trials
    weights: Floats

    @classmethod
    def by_model(cls, model: Model) -> Self:
        """The model's own trials. An H1 trial has a weight against each kind of H2, and takes the least."""
        trials = model.trials
        weights = np.ones(len(trials.is_h1))
        rows_of = dict(contrasts(trials))
        for key in model.submodel_keys() if trials.clusters is not None else ():
            regression = model.regression(key)
            strata = regression.form.strata
            by_cell = np.ones((strata.cells + 1, 2))  # The last row is for trials in no cell.
            by_cell[regression.placement.cells, regression.trials.is_h1.astype(int)] = regression.weights
            own = by_cell[strata.cells_of(trials.context, len(weights)), trials.is_h1.astype(int)]
            np.minimum(weights, own, out=weights, where=rows_of[key.kind])
        return cls(trials, weights)

    def effective(self, llr: Floats, rows: Ints | slice = slice(None)) -> tuple[float, float]:
        """What the H1 and the H2 trials among these rows are worth.

        The model measures their dependence on the scores, and the validation on the held-out values. Each is only an
        estimate, so the smaller count stands.
        """
        is_h1 = self.trials.is_h1[rows]
        sources = self.trials.clusters
        weights = self.weights[rows]
        h1, h2 = independent_trials(is_h1, llr[rows], None if sources is None else sources[rows])
        return float(min(h1, weights[is_h1].sum())), float(min(h2, weights[~is_h1].sum()))
