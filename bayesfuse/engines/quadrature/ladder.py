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
# Four times the nodes cut the error at most fourfold. A larger fall is a lucky estimate of it.
GROWTH = 4
# One integral takes at most this many nodes, and about this many rows × nodes.
_MOST_NODES, _MOST_WORK = 2**23, 2e10


@dataclass(frozen=True)
class Total:
    """The log of the target's integral, and its standard error: infinite if too few nodes carry it."""

    log: float
    error: float


class Ladder:
    """Sets of 2^`smallest` nodes and up, from a Student t with `df` degrees of freedom around the `bulk`."""

    def __init__(self, target: Target, bulk: Gaussian, df: float, smallest: int, seed: int) -> None:
        self._target, self._proposal, self._seed = target, propose(target, bulk, df, seed), seed
        self._sets: dict[int, Nodes] = {}
        self._batches: dict[int, tuple[Floats, float]] = {}
        self.sizes: list[int] = [
            2**power for power in range(smallest, 21, 2) if power < 16 or self._affordable(2**power)
        ]

    @property
    def share(self) -> float:
        """The share of the nodes that is effective."""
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
        return Total(log, error if effective >= MIN_EFFECTIVE / 4 else np.inf)

    def _affordable(self, size: int) -> bool:
        return size <= _MOST_NODES and size * self._target.rows <= _MOST_WORK

    def _draw(self, size: int, turn: int) -> Nodes:
        columns, log_density = self._proposal.points(size, self._seed, turn)
        return Nodes(columns, self._target.log_density(columns.T) - log_density - np.log(size / REPLICATES))

    def _pooled(self, count: int) -> tuple[float, float, float]:
        """Log integral, error and effective nodes of several batches, of which only the sums are kept."""
        first = self.nodes(BATCH)
        for turn in range(count):
            if turn not in self._batches:
                nodes = self._draw(BATCH, turn) if turn else first
                relative = np.exp(nodes.log_total - first.log_total)
                self._batches[turn] = relative * nodes.ratios, relative**2 / nodes.effective
        sums = np.mean([self._batches[turn][0] for turn in range(count)], axis=0)
        effective = (count * sums.mean()) ** 2 / sum(self._batches[turn][1] for turn in range(count))
        return first.log_total + np.log(sums.mean()), float(standard_error(sums / sums.mean())), effective
