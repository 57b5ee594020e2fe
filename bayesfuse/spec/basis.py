"""The columns of the logistic regression: a row's log ratio is its columns times the coefficients.

This is a generalised additive model (Hastie and Tibshirani 1986). The paper's model is the same with only the
intercept and the standardised scores. The *common* columns are these terms, in order:

    intercept      1
    weights        each system's typical curve T
    joint_weight   the systems' T summed in one direction, so that they can share their strength
    bends          each system's bends
    atoms          1 where a score is one of its system's atoms
    failure_values 1 where a score is one of its system's failure values
    fine_bends     a hat function at each fine knot of a single system
    interactions   tanh T_i × tanh T_j, for some pairs of systems

Each effect of a condition or a quality measure then repeats the `varying` ones, times the row's share in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats, Ints
from bayesfuse.numerics.likelihood import Rows
from bayesfuse.numerics.threads import slices
from bayesfuse.spec.splines import Spline, temper
from bayesfuse.spec.strata import Placement, Strata

INTERCEPT = "intercept"
WEIGHTS = "weights"
JOINT = "joint_weight"
BENDS = "bends"
ATOMS = "atoms"
INTERACTIONS = "interactions"
EFFECTS = "effects"
FAILURE_VALUES = "failure_values"
FINE_BENDS = "fine_bends"
# The names of each term's dimensions in a trace, which `Basis.labels` labels. The intercept and weights make up β.
TERM_DIMS = {
    JOINT: ("joint",),
    BENDS: ("bend",),
    ATOMS: ("atom",),
    FAILURE_VALUES: ("failure_value",),
    FINE_BENDS: ("fine_knot",),
    INTERACTIONS: ("pair",),
    EFFECTS: ("effect", "part"),
}
_FARTHEST = 1e20  # sds from the training scores, beyond which only a case's direction matters to a line
# A piece has about this many numbers, which stay in the processor's cache, but enough rows for BLAS to be efficient.
_NUMBERS = 2**18
_LEAST_ROWS = 1024


class SystemValues(NamedTuple):
    """Some scores that each have a column, and the systems that are their `owners`."""

    owners: Ints
    values: Floats

    @classmethod
    def of(cls, by_system: list[Floats]) -> Self:
        return cls(np.arange(len(by_system)).repeat(list(map(len, by_system))), np.concatenate(by_system))

    def labels(self, systems: tuple[str, ...]) -> list[str]:
        return [f"{systems[owner]} = {value}" for owner, value in zip(self.owners, self.values, strict=True)]

    def columns(self, scores: Any) -> Any:
        """(values, rows): 1 where the (systems, rows) scores have each value."""
        own = scores[self.owners]
        return (own >= self.values[:, None]) & (own <= self.values[:, None])  # PyTensor's == compares no elements.


@dataclass(frozen=True, eq=False)
class Basis:
    """`joint` is the (d,) direction of the joint weight, or empty. `pairs` is (2, k): the systems that interact."""

    splines: tuple[Spline, ...]
    joint: Floats = field(default_factory=lambda: np.empty(0))
    pairs: Ints = field(default_factory=lambda: np.empty((2, 0), dtype=np.int64))
    varying: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    strata: Strata = field(default_factory=Strata)

    @property
    def is_straight(self) -> bool:
        return self.splines[0].is_straight

    @cached_property
    def bend_owners(self) -> Ints:
        """The system of each bend."""
        return np.arange(len(self.splines)).repeat([len(spline.rises) - 1 for spline in self.splines])

    @cached_property
    def bend_orders(self) -> Ints:
        """Each bend's place among those of its system, the broadest being 0."""
        return np.concatenate([np.arange(len(spline.rises) - 1) for spline in self.splines])

    @cached_property
    def atoms(self) -> SystemValues:
        return SystemValues.of([spline.atoms for spline in self.splines])

    @cached_property
    def failure_values(self) -> SystemValues:
        return SystemValues.of([spline.failure_values for spline in self.splines])

    @property
    def fine_knots(self) -> Floats:
        """Only a single system has any."""
        return self.splines[0].fine_knots

    @cached_property
    def terms(self) -> dict[str, Ints]:
        """The columns of each term. Those of the effects are (effects, varying)."""
        sizes = {
            INTERCEPT: 1,
            WEIGHTS: len(self.splines),
            JOINT: min(len(self.joint), 1),
            BENDS: len(self.bend_owners),
            ATOMS: len(self.atoms.values),
            FAILURE_VALUES: len(self.failure_values.values),
            FINE_BENDS: len(self.fine_knots),
            INTERACTIONS: self.pairs.shape[1],
            EFFECTS: len(self.strata.factors) * len(self.varying),
        }
        ends = np.cumsum(list(sizes.values()))
        terms = dict(zip(sizes, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        return terms | {EFFECTS: terms[EFFECTS].reshape(len(self.strata.factors), len(self.varying))}

    @cached_property
    def size(self) -> int:
        return sum(columns.size for columns in self.terms.values())

    @cached_property
    def to_beta(self) -> Floats:
        """(d + 1, size): the matrix that gives the intercept and each system's whole weight from the coefficients.

        The whole weight takes in the system's share of the joint weight, and the tilt of its bends.
        """
        matrix = np.eye(len(self.splines) + 1, self.size)
        matrix[1 + self.bend_owners, self.terms[BENDS]] = np.concatenate([spline.tilts for spline in self.splines])
        if self.joint.size:
            matrix[1:, self.terms[JOINT]] = self.joint[:, None]
        return matrix

    @property
    def other_terms(self) -> dict[str, Ints]:
        """Those that it has besides the intercept and the weights."""
        return {name: self.terms[name] for name in TERM_DIMS if self.terms[name].size}

    def labels(self, systems: tuple[str, ...], context: pd.DataFrame | None) -> dict[str, list[str]]:
        """Along each dimension of the `other_terms`, for systems of these names and the training trials' context."""
        names = np.array(systems, dtype=object)
        bends = [f"{name} {order}" for name, order in zip(names[self.bend_owners], self.bend_orders, strict=True)]
        parts = dict(enumerate(["shift", *(f"slope {name}" for name in systems)]))
        parts |= {column: f"bend {bend}" for column, bend in zip(self.terms[BENDS], bends, strict=True)}
        fine_scores = self.splines[0].untemper(self.fine_knots) if self.fine_knots.size else ()
        labels = {
            "joint": ["all systems"],
            "bend": bends,
            "atom": self.atoms.labels(systems),
            "failure_value": self.failure_values.labels(systems),
            "fine_knot": [f"{order} at {score:.3g}" for order, score in enumerate(fine_scores)],
            "pair": [f"{first} × {second}" for first, second in names[self.pairs].T],
            "effect": [] if context is None else self.strata.effect_labels(context),
            "part": [parts[column] for column in self.varying],
        }
        return {dim: labels[dim] for name in self.other_terms for dim in TERM_DIMS[name]}

    def columns_of(self, cell: int) -> Ints:
        """The columns that can differ from 0 in this cell."""
        effects = self.terms[EFFECTS]
        return np.append(np.arange(self.size - effects.size), effects[self.strata.effects[cell]])

    def pieces(self, cells: Ints) -> Sequence[Ints | slice]:
        """Which rows make each piece of the design matrix, for rows that lie in these cells."""
        length = max(_NUMBERS // len(self.columns_of(0)), _LEAST_ROWS)
        if self.strata.cells == 1 and len(cells):
            return slices(len(cells), length)
        order = np.argsort(cells, stable=True)
        by_cell = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
        return [rows[part] for rows in by_cell if len(rows) for part in slices(len(rows), length)]

    def rows(self, scores: Floats, placement: Placement, piece: Ints | slice = slice(None)) -> Rows:
        """The piece of the design matrix for some of these (n, d) scores, which lie in one cell."""
        scores = scores[piece]
        cells, shares = placement.take(piece)
        matrix = self._standardised(scores) if self.is_straight else self.curved(scores)
        if self.varying.size:
            matrix = np.vstack([matrix, *(share * matrix[self.varying] for share in shares.T)])
        return replace(Rows.whole(matrix), columns=self.columns_of(cells[0] if self.strata.cells > 1 else 0))

    def curved(self, scores: Any, xp: Any = np) -> Any:
        """(common columns, rows) of the curved shape. `xp` is NumPy, or PyTensor for the PyMC graph."""
        starts, ends, middles, slopes = self._segments
        centres, widths = self._scales
        scores = np.ascontiguousarray(scores.T) if xp is np else scores.T
        tempered = temper(scores, centres, widths, xp)
        ramps = xp.clip(tempered[:, None, :], starts, ends)
        ramps -= middles
        values = slopes @ ramps
        typical = values[:, 0]
        terms = [xp.ones_like(typical[:1]), typical]
        if self.joint.size:
            terms.append(self.joint[None] @ typical)
        terms += [values[k, 1 : len(spline.rises)] for k, spline in enumerate(self.splines)]
        terms += [tied.columns(scores) for tied in (self.atoms, self.failure_values) if tied.values.size]
        if self.fine_knots.size:
            terms.append(_hats(tempered, self.fine_knots, xp))
        if self.pairs.size:
            systems, places = np.unique(self.pairs, return_inverse=True)
            squashed = xp.tanh(typical[systems])
            terms.append(squashed[places[0]] * squashed[places[1]])
        return xp.concatenate(terms)

    @cached_property
    def _segments(self) -> tuple[Floats, ...]:
        """All systems' splines side by side, padded with segments of no length, and shaped to broadcast over rows."""
        columns, segments = np.max([spline.rises.shape for spline in self.splines], axis=0)
        starts, ends = np.zeros((2, len(self.splines), segments, 1))
        slopes = np.zeros((len(self.splines), columns, segments))
        for k, spline in enumerate(self.splines):
            own, count = spline.rises.shape
            starts[k, :count, 0] = spline.knots[:-1]
            ends[k, :count, 0] = spline.knots[1:]
            slopes[k, :own, :count] = spline.rises / np.diff(spline.knots)
        middles = np.array([spline.middle for spline in self.splines])[:, None, None]
        return starts, ends, np.clip(middles, starts, ends), slopes

    @cached_property
    def _scales(self) -> Floats:
        """(2, centres, d, 1): the centres and the widths."""
        return np.array([(spline.centres, spline.widths) for spline in self.splines]).transpose(1, 2, 0)[..., None]

    def _standardised(self, scores: Floats) -> Floats:
        (centre,), (scale,) = self._scales
        matrix = np.ones((len(centre) + 1, len(scores)))
        matrix[1:] = temper(scores.T, centre[None], scale[None])
        if max(matrix.max(initial=0), -matrix.min(initial=0)) > _FARTHEST:
            far = np.abs(matrix).max(axis=0) > _FARTHEST
            direction = scores[far].T / 2 - centre / 2  # Halved and scaled in steps, so that nothing overflows.
            direction = direction / np.abs(direction).max(axis=0) / scale
            matrix[1:, far] = _FARTHEST * (direction / np.abs(direction).max(axis=0))
        return matrix


def _hats(tempered: Any, knots: Floats, xp: Any) -> Any:
    """(knots, rows), for (1, rows) scores: 1 at each knot and 0 at its neighbours. The outer two stay at 1 beyond."""
    ramps = xp.clip((tempered - knots[:-1, None]) / np.diff(knots)[:, None], 0.0, 1.0)
    passed = xp.concatenate([xp.ones_like(tempered), ramps, xp.zeros_like(tempered)])
    return passed[:-1] - passed[1:]
