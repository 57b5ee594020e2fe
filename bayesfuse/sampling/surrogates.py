"""A few weighted rows and one quadratic, which stand for a whole likelihood near the posterior.

Each row is replaced by the quadratic that fits it at some posterior draws. What those quadratics miss is mostly skew,
and a weighted sample of the rows puts that back.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg
from scipy.special import log_expit

from bayesfuse.arrays import Floats
from bayesfuse.numerics.likelihood import Likelihood, Quadratic, Rows, derivatives
from bayesfuse.numerics.newton import Penalty

_COUNTS = 2 ** np.arange(4, 20)  # of the rows that are sought. No row is taken twice, so fewer are found.
_MOST_ROWS = 0.5  # a share of the likelihood's
_FEW_NUMBERS = 1000  # A smaller design matrix costs NUTS next to nothing.
_RIDGE = 1e-9  # Collinear systems leave a direction with no curvature, which rounding could make negative.


def surrogates(likelihood: Likelihood, penalty: Penalty, thetas: Floats) -> Iterator[Likelihood]:
    """Ever larger ones for these draws, while they have far fewer rows than the likelihood."""
    if likelihood.count * likelihood.size < _FEW_NUMBERS:
        return
    centre = thetas.mean(axis=0)
    deviations = thetas - centre

    def fitted(rows: Rows) -> tuple[Floats, ...]:
        """Each row's mean slope and curvature over the draws, the sd of what they miss, and its log odds of H1."""
        changes = deviations[:, rows.square[1]] @ rows.matrix
        middles = rows.margins(centre)
        slopes, curvatures = (each.mean(axis=0) for each in derivatives(middles + changes))
        missed = log_expit(middles + changes) - changes * (slopes - curvatures * changes / 2)
        weights = rows.weights
        return weights * slopes, weights * curvatures, weights * missed.std(axis=0), rows.matrix[0] * middles

    slopes, curvatures, errors, log_odds = likelihood.by_row(fitted)
    order = np.argsort(log_odds, stable=True)
    of_folded_rows = likelihood.folded_at(centre)

    def quadratic_of(factors: Floats) -> Quadratic:
        """That of the rows alone, with their weights multiplied."""
        both = likelihood.quadratic(centre, slopes * factors, curvatures * factors)
        return both.plus(-of_folded_rows.gradient, -of_folded_rows.precision)

    # The prior on β may be in other units, so only that on the other terms is counted.
    of_prior = np.where(np.arange(likelihood.size) < len(penalty.units), 0, penalty.scales**-2.0)
    for count in _COUNTS:
        chances = np.minimum(count * errors / (errors.sum() or 1), 1)
        if chances.sum() > _MOST_ROWS * likelihood.count:
            return
        is_certain = chances == 1
        factors = np.zeros(likelihood.count)
        taken = order[np.diff(np.floor(chances[order].cumsum() + 0.5), prepend=0) > 0]
        factors[taken] = ~is_certain[taken] / chances[taken]
        others = likelihood.quadratic(centre, slopes * ~is_certain, curvatures * ~is_certain)
        sampled = quadratic_of(factors)
        # Far out a row is straight. So the sample must take no more curvature from the quadratic than that has.
        available = others.precision + np.diag(of_prior + _RIDGE * (1 + np.trace(others.precision)))
        excess = linalg.eigh(sampled.precision, available, eigvals_only=True)[-1]
        share = 1 / max(excess, 1)
        quadratic = others.plus(-share * sampled.gradient, -share * sampled.precision)
        kept = likelihood.reweighted(is_certain + share * factors)
        yield Likelihood(likelihood.size, folded=quadratic).with_rows(*kept)
