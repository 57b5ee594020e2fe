"""Trials sorted once, to be tallied under many vectors of weights, as a bootstrap does."""

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools
from bayesfuse.errors import InputError
from bayesfuse.metrics.inputs import labelled_values
from bayesfuse.metrics.tally import Tally


class Ranking:
    """Labelled values, sorted once, so that each reweighted `tally` takes linear time.

    Parameters
    ----------
    labels, values : (n,) array-like
        Each trial's label, and its score or natural-log LR.
    positive : optional
        The label that means H1, if the pair is not a known one.
    is_spoof : (n,) array of bool, optional
        The spoofs among the H2 trials, for the a-DCF.

    Examples
    --------
    >>> Ranking([1, 1, 0], [2.0, -1.0, 0.5]).tally([3, 1, 1]).misleading_evidence()
    Misleading(h1=0.25, h2=1.0)
    """

    def __init__(
        self, labels: ArrayLike, values: ArrayLike, *, positive: object = None, is_spoof: Bools | None = None
    ) -> None:
        is_h1, column = labelled_values(labels, values, positive)
        self._values, rank = np.unique(column, return_inverse=True)
        self._classes = 2 if is_spoof is None else 3
        self._cells = rank + len(self._values) * (is_h1 if is_spoof is None else is_h1 + 2 * is_spoof)

    def tally(self, weights: ArrayLike | None = None) -> Tally:
        """The trials as if each row were repeated `weights` times. Fractions are fine."""
        weights = np.ones(len(self._cells)) if weights is None else np.asarray(weights, dtype=float)
        if weights.shape != self._cells.shape or not 0 <= weights.min() <= weights.max() < np.inf:
            raise InputError(f"Weights must be {len(self._cells)} finite numbers, one a trial, none below 0.")
        counts = np.bincount(self._cells, weights, self._classes * len(self._values)).reshape(self._classes, -1)
        present = np.flatnonzero(counts.sum(axis=0) > 0)
        h2, h1, *spoofs = counts.take(present, axis=1).astype(float, copy=False)
        both_kinds = spoofs and spoofs[0].any() and h2.any()
        tally = Tally(self._values[present], h1, h2 + spoofs[0] if spoofs else h2, spoofs[0] if both_kinds else None)
        if 0 in tally.counts:
            raise InputError("The weights leave one class only; both H1 and H2 trials are needed.")
        return tally
