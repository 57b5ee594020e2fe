"""Fewer rows for NUTS, which passes over them all some ten times for each draw.

There are two shortcuts, and both are checked on the draws. A *compression* is so close to the whole likelihood that it
moves no mean by its Monte Carlo error. A *surrogate* is rougher and far smaller. Its draws are corrected by importance
resampling (Rubin 1988), which takes one pass over the rows for each draw, and in large blocks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from scipy.special import softmax

from bayesfuse.arrays import Floats, Ints
from bayesfuse.engines.approximation import fold
from bayesfuse.engines.learning import Solution
from bayesfuse.numerics.gaussian import Gaussian
from bayesfuse.numerics.likelihood import Likelihood, Rows
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.sampling.records import Chains
from bayesfuse.sampling.surrogates import surrogates
from bayesfuse.spec.observations import Observations, can_merge, merged
from bayesfuse.spec.priors import Normal

_CHECKED_DRAWS = 64  # A compression's error is measured at so many.
_WORTH_COMPRESSING = 0.7  # a share of the rows
_PROPOSED_DRAWS = 1024
_FITTED_DRAWS = 256  # A surrogate is fitted to so many, which are resampled from the proposed ones.
_SURROGATE_ERROR = 0.2  # the sd of its log likelihood's error, at the draws that it is fitted to
_LEAST_EFFECTIVE_SHARE = 0.8  # of its own draws, once they are weighted
_DRAWS_AT_ONCE = 1024


class Shortcut:
    """For so many `draws` from the posterior with the `case`, which is near the `gaussian`.

    NUTS takes the `sampled` likelihood: a surrogate, or else the compressed one, or else the whole.
    """

    def __init__(self, solution: Solution, gaussian: Gaussian, case: list[Rows], draws: int) -> None:
        penalty = solution.near.penalty
        whole = Observations.of(solution.regression).likelihood(solution.basis).with_rows(*solution.made_up)
        normal = np.random.default_rng(0).normal(size=(_PROPOSED_DRAWS, whole.size))
        proposed = gaussian.mean + normal @ gaussian.root
        self._tolerance = draws**-0.5
        # Aiming at half the tolerance leaves room for the posterior to differ from the Gaussian.
        compressions = _compressions(solution, whole, gaussian)
        compressed = next(_near(compressions, whole, proposed[:_CHECKED_DRAWS], self._tolerance / 2), whole)

        # On separated classes the Gaussian reaches where the posterior cannot, and rows would be kept for that.
        log_posterior = _at(compressed.with_rows(*case), proposed) + penalty.log_density(proposed)
        thetas = proposed[_resample(softmax(log_posterior + (normal**2).sum(axis=1) / 2), _FITTED_DRAWS)]
        # A surrogate's Gaussian tails would cut those of a heavy-tailed posterior, and no weight would show it.
        candidates = (
            surrogates(compressed, penalty, thetas) if isinstance(solution.regression.form.prior, Normal) else ()
        )
        rough = _near(candidates, compressed, thetas, _SURROGATE_ERROR)
        self._whole = whole
        self._compressed = compressed
        self._choices = chain(rough, [compressed, whole])
        self.refine()

    def refine(self) -> None:
        """Go on to the next likelihood, which has more rows."""
        self.sampled = next(self._choices)

    def corrected(self, chains: Chains, thetas: Floats) -> Chains | None:
        """Chains of the `sampled` likelihood, as those of the whole; or None if the two differ too much.

        `thetas` are their (chain, draw, size) coefficients.
        """
        if self.sampled is self._whole:
            return replace(chains, notes={"likelihood": "rows"})
        draws = thetas.reshape(-1, self._whole.size)
        checked = draws[:: max(len(draws) // _CHECKED_DRAWS, 1)]
        error = float(np.std(_at(self._compressed, checked) - _at(self._whole, checked)))
        target = self._compressed
        if not error < self._tolerance:
            target = self._whole
            error = 0.0
        notes = {"likelihood": "compressed", "rows": self.sampled.count, "log_likelihood_error": error}
        if self.sampled is target:
            return replace(chains, notes=notes)
        weights = softmax((_at(target, draws) - _at(self.sampled, draws)).reshape(thetas.shape[:2]), axis=1)
        share = float(1 / (weights.shape[1] * (weights**2).sum(axis=1)).mean())
        if not share >= _LEAST_EFFECTIVE_SHARE:
            return None
        places = np.array([_resample(each, len(each)) for each in weights])
        return replace(chains.take(places), notes=notes | {"resampled_effective_share": share})


def _near(candidates: Iterable[Likelihood], target: Likelihood, thetas: Floats, limit: float) -> Iterator[Likelihood]:
    """Those whose error at these draws has an sd below the limit."""
    exact = _at(target, thetas)
    return (each for each in candidates if np.std(_at(each, thetas) - exact) < limit)


def _at(likelihood: Likelihood, thetas: Floats) -> Floats:
    """The log likelihood at each of these draws, less a constant."""
    centre = thetas.mean(axis=0)
    blocks = [thetas[some] - centre for some in slices(len(thetas), _DRAWS_AT_ONCE)]
    work = 10 * len(thetas) * likelihood.count
    return np.concatenate(map_threads(partial(likelihood.at_draws, centre), blocks, work))[:, 0]


def _resample(weights: Floats, count: int) -> Ints:
    """Systematic resampling. It keeps the order, so a chain's diagnostics see each repeated draw for what it is."""
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)


def _compressions(solution: Solution, whole: Likelihood, gaussian: Gaussian) -> Iterator[Likelihood]:
    """Ever finer ones, while they have clearly fewer rows than the whole."""
    regression = solution.regression
    for step in range(12):
        if can_merge(regression.form):
            observed = merged(Observations.of(regression), regression.form, 2**step)
            fewer = observed.likelihood(solution.basis).with_rows(*solution.made_up)
        else:
            fewer = fold(whole, gaussian, 0.01 / 3**step)
        if fewer.count > _WORTH_COMPRESSING * whole.count:
            return
        yield fewer
