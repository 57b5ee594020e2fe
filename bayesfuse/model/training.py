"""A model's training trials: the guards on them, and what it keeps of them even if it is saved without them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.model.missingness import refuse_unexplained_gaps
from bayesfuse.spec import Spec
from bayesfuse.spec.strata import Strata
from bayesfuse.text import first_few, first_true
from bayesfuse.trials.context import as_spelled_in
from bayesfuse.trials.kinds import ALL_H2
from bayesfuse.trials.limits import check_size
from bayesfuse.trials.outliers import credible_range, h2_sides, is_whole, near_range, refuse_failure_codes
from bayesfuse.trials.record import RowNamer, Trials, rows_from_zero
from bayesfuse.trials.scores import blank_codes, column_range, refuse_infinite
from bayesfuse.trials.transforms import logit_limits

_LEAST_SCORES = 10  # of a system in a condition. Fewer say too little of its range, so the overall one serves.
_ROUNDING = 0.0101  # thirds typed as 0.33 sum to this near 1


@dataclass(frozen=True, eq=False)
class Ranges:
    """`span` and `credible` are (cells + 1, 2, d): lower and upper ends in each cell, and last over all trials.

    `span` is that of the training scores, and a score beyond `credible` is far. The cells are the `combinations` of
    the conditions, as in `Strata`. `h2_sides` is (2, d), and says whether each end is the side of H2.
    """

    combinations: Ints
    span: Floats
    credible: Floats
    h2_sides: Bools

    @classmethod
    def of(cls, trials: Trials) -> Self:
        combinations, cells = _cells(trials)
        span = np.tile(column_range(trials.scores), (len(cells) + 1, 1, 1))
        credible = np.tile(credible_range(trials), (len(cells) + 1, 1, 1))
        for cell, part in enumerate(map(trials.take, cells)):
            if (enough := np.count_nonzero(~np.isnan(part.scores), axis=0) >= _LEAST_SCORES).any():
                span[cell] = np.where(enough, column_range(part.scores), span[-1])
                credible[cell] = np.where(enough, credible_range(part).clip(*credible[-1]), credible[-1])
        return cls(combinations, span, credible, h2_sides(trials))

    def beyond(self, ends: Floats, scores: Floats, context: pd.DataFrame | None) -> tuple[Bools, Bools]:
        """Which scores lie below their own cell's `ends`, and which above. A row in no cell has the overall ends."""
        cells = self._cells_of(context, len(scores))
        return scores < ends[cells, 0], scores > ends[cells, 1]

    def hold(self, scores: Floats, context: pd.DataFrame | None) -> Floats:
        """Move each score that lies beyond its own cell's span to just outside it. The end itself may be an atom."""
        if not self.combinations.size:
            return scores
        ends = np.nextafter(self.span, [[-np.inf], [np.inf]])[self._cells_of(context, len(scores))]
        return scores.clip(ends[:, 0], ends[:, 1])

    def _cells_of(self, context: pd.DataFrame | None, count: int) -> Ints | int:
        return Strata(self.combinations).cells_of(context, count) if self.combinations.size else -1


@dataclass(frozen=True, eq=False)
class TrainingTrials:
    """The trials at each step of their way to the regression.

    `given` are the user's, with NaN for each missing code. `transformed` are on the scale that the shape reads.
    In `tamed`, the lone far scores at the (rows, systems) `far` are moved or dropped. Submodels learn from `used`.
    """

    given: Trials
    transformed: Trials
    tamed: Trials
    far: tuple[Ints, ...]
    used: Trials

    @classmethod
    def of(cls, trials: Trials, spec: Spec, where: RowNamer = rows_from_zero) -> Self:
        given = trials.with_scores(blank_codes(trials.scores, spec.missing_codes))
        transformed = given.with_scores(spec.transformed(given.scores, given.systems, where=where))
        tamed, far = _tame(transformed, given.scores, keep_outliers=spec.keep_outliers)
        # The paper's model takes every score as it stands.
        return cls(given, transformed, tamed, far, tamed if spec.shape.bounded else transformed)

    def far_notes(self) -> list[str]:
        """A sentence for each system that has lone far scores."""
        rows, systems = self.far
        return [
            f"System {self.given.systems[k]!r} has training scores far outside the rest: "
            f"{first_few([self._fate(row, k) for row in rows[systems == k]], separator='; ')}. "
            f"Declare any failure code with {option('missing')}."
            for k in np.unique(systems)
        ]

    def _fate(self, row: int, system: int) -> str:
        fates = {
            "kept": self.used is self.transformed,
            "taken as missing": np.isnan(self.tamed.scores[row, system]),
            "moved to the end of the others": True,
        }
        label = "H1" if self.given.is_h1[row] else "H2"
        return f"{self.given.scores[row, system]:.10g} in an {label} trial is {first_true(fates)}"


def _tame(trials: Trials, raw: Floats, *, keep_outliers: bool) -> tuple[Trials, tuple[Ints, ...]]:
    """Move each lone far score to the end of the others, so that it neither widens their range nor stretches a curve.

    As in a case, one that may be a failure code is read in the weaker way. So it is dropped if it would support its
    own trial's label. `trials` are transformed, and `raw` has their scores as the user gave them. It also
    gives the rows and the systems of those scores.
    """
    given = trials.scores
    tamed = trials
    parts: list[slice | Ints] = [slice(None), *_cells(trials)[1]]
    for rows in parts:
        part = tamed if isinstance(rows, slice) else tamed.take(rows)
        if np.isfinite(ends := near_range(part)).any():
            scores = tamed.scores.copy() if tamed is trials else tamed.scores
            scores[rows] = part.scores.clip(*ends)
            tamed = trials.with_scores(scores)
    if tamed is trials:
        return trials, tuple(np.empty((2, 0), np.int64))
    far = rows, systems = np.nonzero((given < tamed.scores) | (given > tamed.scores))
    on_h2_side = h2_sides(tamed)[(given[far] > tamed.scores[far]).astype(int), systems]
    dropped = (is_whole(raw[far]) | ~on_h2_side) & (on_h2_side != trials.is_h1[rows]) & (not keep_outliers)
    tamed.scores[rows[dropped], systems[dropped]] = np.nan
    return tamed, far


def _cells(trials: Trials) -> tuple[Ints, list[Ints]]:
    """The combinations of the conditions that have both classes, and the rows of each. Without conditions, none."""
    strata = Strata.fitted_to(trials.context, trials.is_h1)
    if not strata.combinations.size:
        return strata.combinations[:0], []
    cells = strata.cells_of(trials.context, len(trials.is_h1))
    order = np.argsort(cells, stable=True)
    return strata.combinations, np.split(order, cells[order].searchsorted(np.arange(strata.cells)))[1:]


@dataclass(frozen=True, eq=False)
class Training:
    """`categories` lists those of each condition, and `kinds` counts the H2 trials of each kind.

    `missing` is (2, d): how many H1 and H2 trials lack each system. `logit_limits` is (2, d) too: where the logit
    puts 0 and 1. The `ranges` are of the transformed scores.
    """

    systems: tuple[str, ...]
    counts: tuple[int, int]
    categories: Mapping[str, tuple[str, ...]]
    kinds: Mapping[str, int]
    missing: Ints
    ranges: Ranges
    logit_limits: Floats
    has_sources: bool
    specific_source: bool
    copied_rows: int = 0

    @classmethod
    def of(cls, steps: TrainingTrials, spec: Spec) -> Self:
        trials = steps.given
        rows, systems = np.nonzero(np.isnan(steps.used.scores))
        missing = np.zeros((2, len(trials.systems)), np.int64)
        np.add.at(missing, (1 - trials.is_h1[rows], systems), 1)
        return cls(
            systems=trials.systems,
            counts=trials.counts,
            categories={name: tuple(trials.condition(name).categories) for name in spec.conditions},
            kinds={} if trials.kinds is None else {str(k): int(n) for k, n in trials.kinds.value_counts().items()},
            missing=missing,
            ranges=Ranges.of(steps.tamed),
            logit_limits=logit_limits(trials.scores, trials.systems, spec.transforms),
            has_sources=trials.sources is not None,
            specific_source=trials.specific_source,
            copied_rows=trials.copied_rows,
        )

    def without_direction(self) -> Self:
        """Where nobody has said which class is H1, neither side of a system is that of H2."""
        return replace(self, ranges=replace(self.ranges, h2_sides=np.zeros_like(self.ranges.h2_sides)))


def kind_shares(counts: Mapping[str, int], given: Mapping[str, float]) -> dict[str, float]:
    """Each kind's share of H2. Those that are not given split the rest as the training set does."""
    if given and not counts:
        raise InputError(
            f"Shares of kinds were given, but the model has no kinds of H2. Fit it with {option('kinds')}."
        )
    given = {as_spelled_in(counts, kind): share for kind, share in given.items()}
    if unknown := [kind for kind in given if kind not in counts]:
        raise InputError(f"A share names the kind {unknown[0]!r}, but the kinds are {', '.join(counts)}.")
    rest = 1 - sum(given.values())
    others = sum(count for kind, count in counts.items() if kind not in given)
    if rest < -_ROUNDING or (given and not others and rest > _ROUNDING):
        raise InputError(f"The shares of the kinds must sum to 1, not {1 - rest:g}.")
    shares = {kind: given[kind] if kind in given else max(rest, 0) * count / others for kind, count in counts.items()}
    return {kind: share / sum(shares.values()) for kind, share in shares.items()}


def check_given(trials: Trials, spec: Spec, where: RowNamer) -> None:
    """The guards on training trials that come before their scores are transformed. `where` names their rows."""
    check_size(*trials.scores.shape)
    for system in spec.transforms:
        if system not in trials.systems:
            raise InputError(f"A transform names {system!r}, but the systems are {list(trials.systems)}.")
    trials = trials.with_scores(blank_codes(trials.scores, spec.missing_codes))
    spec.shape.check_trials(trials)
    if not spec.shape.takes_extremes:
        refuse_infinite(trials.scores, trials.systems, where)


def check_transformed(steps: TrainingTrials, training: Training, spec: Spec, where: RowNamer) -> None:
    """The guards that come after."""
    trials = steps.given
    if not spec.keep_outliers:
        refuse_failure_codes(steps.transformed, trials.scores, where, lone=not spec.shape.takes_extremes)
    _refuse_one_class_categories(trials, spec)
    if spec.shape.learns and spec.missingness is None and training.missing.any():
        for kind in training.kinds or [ALL_H2]:
            refuse_unexplained_gaps(trials.of_kind(kind), spec, kind)


def _refuse_one_class_categories(trials: Trials, spec: Spec) -> None:
    for name in spec.conditions:
        column = trials.condition(name)
        for side, rows in (("H1", trials.is_h1), ("H2", ~trials.is_h1)):
            if len(absent := column.categories[np.bincount(column.codes, rows) == 0]):
                raise InputError(
                    f"The condition {name!r} has no {side} trial where it is {absent[0]!r}, so nothing shows "
                    "what a score is worth there. A condition must be known for a case whichever proposition is true. "
                    f"If it names kinds of H2, such as spoofs, give it as {option('kinds')} instead; otherwise merge "
                    "that category with another, or leave its trials out."
                )
