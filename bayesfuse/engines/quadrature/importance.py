"""Ever larger sets of importance nodes for one target, made when first needed."""

from dataclasses import dataclass

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature.nodes import REPLICATES, Nodes, standard_error
from bayesfuse.engines.quadrature.proposals import BATCH, propose
from bayesfuse.engines.quadrature.target import Target
from bayesfuse.numerics.normal import Gaussian

# With fewer effective nodes, the replicates may all have missed the mass together.
MIN_EFFECTIVE = 300
# Each set has this many times the nodes of the last. Quasi-Monte Carlo error falls by at most that factor,
# so an estimate of the error that falls further is chance, and is not believed.
GROWTH = 4
# One integral takes at most this many nodes, and about this many rows × nodes.
_MOST_NODES, _MOST_WORK = 2**23, 2e10
# The largest set that is kept in memory has 2 to this power of nodes.
_LAST_POWER = 20
# When the work runs out with fewer effective nodes than this, no error can be stated.
_MIN_FOR_AN_ERROR = MIN_EFFECTIVE / 4


@dataclass(frozen=True)
class Total:
    """The log of the target's integral, and its standard error: infinite if too few nodes carry it."""

    log: float
    error: float


class ImportanceSampler:
    """Sets of 2^`first_power` nodes and up, from a Student t with `df` degrees of freedom around the `bulk`."""

    def __init__(self, target: Target, bulk: Gaussian, df: float, first_power: int, seed: int) -> None:
        self._target, self._proposal, self._seed = target, propose(target, bulk, df, seed), seed
        self._sets: dict[int, Nodes] = {}
        self._batches: dict[int, tuple[Floats, float]] = {}
        self.sizes: list[int] = [
            2**power
            for power in range(first_power, _LAST_POWER + 1, 2)
            if 2**power < BATCH or self._affordable(2**power)
        ]

    @property
    def efficiency(self) -> float:
        """The effective sample size, as a share of the nodes."""
        return self.nodes(self.sizes[0]).effective / self.sizes[0]

    def nodes(self, size: int) -> Nodes:
        if size not in self._sets:
            self._sets[size] = self._draw(size, 0)
        return self._sets[size]

    def total(self, allowed: float) -> Total:
        """The integral with a standard error within `allowed`, or as near as the limit on work lets it come."""
        error = 0.0
        for size in (size for size in self.sizes if size <= BATCH):
            nodes = self.nodes(size)
            log, effective = nodes.log_total, nodes.effective
            error = max(float(standard_error(nodes.ratios)), error / GROWTH)
            if error <= allowed and effective >= MIN_EFFECTIVE:
                return Total(log, error)
        count = 2
        while (error > allowed or effective < MIN_EFFECTIVE) and self._affordable(count * BATCH):
            log, error, effective = self._pooled(count)
            count *= 2
        return Total(log, error if effective >= _MIN_FOR_AN_ERROR else np.inf)

    def _affordable(self, size: int) -> bool:
        return size <= _MOST_NODES and size * self._target.rows <= _MOST_WORK

    def _draw(self, size: int, batch: int) -> Nodes:
        columns, log_density = self._proposal.points(size, self._seed, batch)
        return Nodes(columns, self._target.log_density(columns.T) - log_density - np.log(size / REPLICATES))

    def _pooled(self, count: int) -> tuple[float, float, float]:
        """Log integral, error and effective nodes of several batches, of which only the sums are kept."""
        first = self.nodes(BATCH)
        for batch in range(count):
            if batch not in self._batches:
                nodes = self._draw(BATCH, batch) if batch else first
                relative = np.exp(nodes.log_total - first.log_total)
                self._batches[batch] = relative * nodes.ratios, relative**2 / nodes.effective
        sums = np.mean([self._batches[batch][0] for batch in range(count)], axis=0)
        effective = (count * sums.mean()) ** 2 / sum(self._batches[batch][1] for batch in range(count))
        return first.log_total + np.log(sums.mean()), float(standard_error(sums / sums.mean())), effective
