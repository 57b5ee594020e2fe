"""Importance sampling (Geweke 1989): draws from a proposal, weighted so that they follow the posterior."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.likelihood import Likelihood
from bayesfuse.engines.proposals import Mixture, MultivariateT
from bayesfuse.engines.weighted import Draws, by_batch, on_each_side
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.penalty import Penalty

FIRST_STAGE, _LARGEST_STAGE = 2**10, 2**16
_DRAWS_AT_ONCE = 2**12


@dataclass(frozen=True, eq=False)
class ImportanceSampler:
    """It gives stages of draws, each made when first needed, until there are `most` draws.

    At first each stage doubles the draws. The first `kept` draws stay in memory, and any others are made again.
    """

    likelihood: Likelihood
    penalty: Penalty
    proposal: MultivariateT | Mixture
    most: float
    kept: float = np.inf
    stages: dict[int, Draws] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Draws]:
        first = 0
        while first < self.most:
            count = min(max(first, FIRST_STAGE), _LARGEST_STAGE)
            draws = self.stages.get(first) or self.draw(first, count)
            if first < self.kept:
                self.stages[first] = draws
            yield draws
            first += count

    def draw(self, first: int, count: int) -> Draws:
        """The `count` draws that follow the `first`."""
        work = 5 * count * (self.likelihood.count + 5 * self.likelihood.size)
        size = min(count, _DRAWS_AT_ONCE)
        blocks = map_threads(lambda start: self._block(start, size), range(first, first + count, size), work)
        deviations, log_weights = (by_batch(each) for each in zip(*blocks, strict=True))
        return Draws(self.proposal.shape.mean, deviations, np.ascontiguousarray(log_weights.T))

    def _block(self, first: int, count: int) -> tuple[Floats, Floats]:
        centre, (deviations, log_proposal) = self.proposal.shape.mean, self.proposal.draw(first, count)

        def log_posterior(some: slice) -> Floats:
            own, sides = deviations[some], log_proposal.shape[1]
            log_prior = self.penalty.log_density(on_each_side(centre.astype(own.dtype), own, sides))
            return self.likelihood.at_draws(centre, own, sides) + log_prior

        # In parts, so that a first stage on very many rows is still shared between cores.
        parts = slices(len(deviations), count // 4)
        logs = map_threads(log_posterior, parts, 5 * count * self.likelihood.count)
        return deviations, np.concatenate(logs) - log_proposal
