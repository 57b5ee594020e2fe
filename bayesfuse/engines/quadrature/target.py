"""The unnormalised posterior density of the standardised coefficients."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.engines.quadrature import chebyshev
from bayesfuse.numerics import kernels
from bayesfuse.numerics.threads import map_threads, slices
from bayesfuse.spec.penalty import Penalty
from bayesfuse.spec.regression import Regression

# The most that Chebyshev nodes may change a log likelihood.
NODE_TOLERANCE = 1e-6
# A thread's task is several blocks of nodes, or with more rows than this just one, so that the work spreads evenly.
_BLOCKS_PER_TASK, _MANY_ROWS = 8, 20_000


@dataclass(frozen=True, eq=False)
class Target:
    """prior(β) × Π sigmoid(margin_i)^weight_i, where margins = β @ columns + offsets.

    H2 rows are negated, so a positive margin always means a row on its own side.
    """

    columns: Floats
    offsets: Floats
    weights: Floats
    penalty: Penalty
    added: int = 0  # the last rows, which are cases

    @classmethod
    def build(cls, regression: Regression, penalty: Penalty | None = None) -> Self:
        """Of a linear regression, under its own prior unless another is given."""
        trials, weights = regression.trials, regression.weights
        # The likelihood is quickest to sum when rows of equal weight are together.
        order = slice(None) if weights.min() == weights.max() else np.argsort(trials.is_h1, stable=True)
        signs = 2.0 * trials.is_h1[order] - 1.0
        columns = regression.design(trials.scores[order]).T
        columns *= signs
        penalty = penalty or Penalty.build(regression.form)
        return cls(columns, signs * regression.offsets[order], weights[order], penalty)

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.columns)

    @property
    def rows(self) -> int:
        return len(self.weights)

    def with_row(self, row: Floats, offset: float) -> Self:
        """The target after one more trial, of weight 1."""
        return replace(
            self,
            columns=np.concatenate([self.columns, row[:, None]], axis=1),
            offsets=np.append(self.offsets, offset),
            weights=np.append(self.weights, 1.0),
            added=self.added + 1,
        )

    def margins(self, beta: Floats) -> Floats:
        margins = kernels.row_values(self.columns, beta)
        margins += self.offsets
        return margins

    @property
    def half_range(self) -> float:
        """Of the standardised training scores, for one system."""
        signs, signed = self.columns[:, : self.rows - self.added]
        return float(np.ptp(signs * signed) / 2)

    def on_nodes(self, count: int) -> tuple[Self, Floats, float]:
        """For one system: the training rows as `count` Chebyshev nodes, with a linear term and a constant.

        An H2 row's log sigmoid(−η) is log sigmoid(η) − η, so all rows sample one smooth function of the score.
        """
        last, half_range = self.rows - self.added, self.half_range
        columns, weights = self.columns[:, :last], self.weights[:last]
        scores, h2_weights = columns[0] * columns[1], weights * (columns[0] < 0)
        middle, offset = scores.min() + half_range, self.offsets[0] * columns[0, 0]
        nodes, node_weights = chebyshev.weighted_nodes((scores - middle) / half_range, weights, count)
        compressed = replace(
            self,
            columns=np.hstack([[np.ones(count), middle + half_range * nodes], self.columns[:, last:]]),
            offsets=np.append(np.full(count, offset), self.offsets[last:]),
            weights=np.append(node_weights, self.weights[last:]),
        )
        return compressed, np.einsum("ki,i", columns, h2_weights), -offset * h2_weights.sum()

    def log_density(self, betas: Floats) -> Floats:
        """The log density at each row of `betas`, up to a constant."""
        if self.size == 2:
            slope = np.abs(betas[:, 1]).max() * self.half_range
            count = chebyshev.nodes_needed(slope, self.weights.sum(), NODE_TOLERANCE)
            if count is not None and 2 * count < self.rows:
                compressed, linear, constant = self.on_nodes(count)
                return compressed._summed(betas) + betas @ linear + constant
        return self._summed(betas)

    def _summed(self, betas: Floats) -> Floats:
        def piece(part: slice) -> Floats:
            nodes = np.ascontiguousarray(betas[part].T, dtype=np.float64)
            likelihood = kernels.log_likelihoods(self.columns, self.offsets, self.weights, nodes)
            return likelihood + self.penalty.log_density(betas[part])

        step = kernels.BLOCK * (1 if self.rows > _MANY_ROWS else _BLOCKS_PER_TASK)
        return np.concatenate(map_threads(piece, slices(len(betas), step), len(betas) * self.rows))
