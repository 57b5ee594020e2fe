"""The guards on cases: what the training trials can and cannot speak for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.model.training import Training
from bayesfuse.spec import Spec
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.outliers import failure_code_error, is_whole
from bayesfuse.trials.record import Cases, rows_of
from bayesfuse.trials.scores import blank_codes, refuse_infinite


@dataclass(frozen=True, eq=False)
class Screened:
    """`scores` are transformed, with NaN for each missing one. `context` has the training's categories.

    The (m, d) flags mark the scores that are `far` outside the training range, and those of them that lie
    `on_h2_side`. A far score is `doubtful` if it may be a failure code or in other units. In a bounded model it is then
    `droppable`: the case is valued with and without it. The paper's linear model extrapolates instead.
    """

    cases: Cases
    systems: tuple[str, ...]
    scores: Floats
    context: pd.DataFrame | None
    far: Bools
    on_h2_side: Bools
    doubtful: Bools
    droppable: Bools

    def other_readings(self) -> Iterator[tuple[Ints, "Screened"]]:
        """Some rows, and their cases with doubtful scores taken as missing.

        A case with many such scores has too many readings to try. Those that lean furthest each way are enough: they
        lack the doubtful scores on the side of H2, or the others, or all.
        """
        if not self.droppable.any():
            return
        toward_h2 = self.droppable & self.on_h2_side
        toward_h1 = self.droppable & ~self.on_h2_side
        on_both = (toward_h2.any(axis=1) & toward_h1.any(axis=1))[:, None]
        for dropped in (self.droppable, toward_h2 & on_both, toward_h1 & on_both):
            if len(rows := np.flatnonzero(dropped.any(axis=1))):
                scores = np.where(dropped[rows], np.nan, self.scores[rows])
                flags = (each[rows] for each in (self.far, self.on_h2_side, self.doubtful, self.droppable))
                yield rows, Screened(self.cases.take(rows), self.systems, scores, rows_of(self.context, rows), *flags)

    def far_message(self, effect: str = "") -> str:
        """On the doubtful scores, of which there must be some."""
        rows, columns = np.nonzero(self.doubtful)
        rows = np.unique(rows)
        usual = "Such a case gets the weaker of its values with and without that score, or 1 if they disagree"
        effect = effect or (usual if self.droppable.any() else "The model has no bound, and is extrapolated to it")
        return (
            f"{len(rows):,} case{'s have' if len(rows) > 1 else ' has'} a score far outside the training range "
            f"({self.cases.where(rows)}), such as {self.cases.scores[rows[0], columns[0]]:g} for "
            f"{self.systems[columns[0]]!r}. {effect}. Check "
            f"its units; declare a failure code with {option('missing')}, or keep it as a score with "
            f"{option('keep_outliers', True)}."
        )

    def refuse_doubtful(self) -> None:
        if self.doubtful.any():
            raise InputError(self.far_message("The training trials cannot speak for it"))


def screen(cases: Cases, training: Training, spec: Spec) -> Screened:
    systems = training.systems
    ranges = training.ranges
    shape = spec.shape
    if cases.scores.ndim != 2 or cases.scores.shape[1] != len(systems):
        raise InputError(f"Cases must have shape (cases, {len(systems)}), not {cases.scores.shape}.")
    scores = blank_codes(cases.scores, spec.missing_codes)
    if not shape.takes_extremes:
        refuse_infinite(scores, systems, cases.where)
    scores = spec.transformed(scores, systems, training.logit_limits, cases.where)
    context = _known_context(cases, training, spec)
    below, above = ranges.beyond(ranges.credible, scores, context)
    far = (below | above) & shape.may_be_far(cases.scores, scores) & (not spec.keep_outliers)
    if not far.any():
        return Screened(cases, systems, scores, context, far, far, far, far)
    on_h2_side = (below & ranges.h2_sides[0]) | (above & ranges.h2_sides[1])
    # The strongest exclusions have a long tail, so a far score on that side is an extreme unless it looks like a code.
    doubtful = far & ~(on_h2_side & ~is_whole(cases.scores) & shape.trusts_h2_tail)
    if shape.bounded:
        return Screened(cases, systems, scores, context, far, on_h2_side, doubtful, doubtful)
    _refuse_repeats(cases, far, systems)
    return Screened(cases, systems, scores, context, far, on_h2_side, doubtful, np.zeros_like(far))


def _refuse_repeats(cases: Cases, far: Bools, systems: tuple[str, ...]) -> None:
    """A model with no bound would follow a failure code anywhere, so one that shows itself by repeating is refused."""
    for k in np.flatnonzero(far.any(axis=0)):
        values, counts = np.unique(cases.scores[far[:, k], k], return_counts=True)
        if counts.max() > 1:
            rows = np.flatnonzero(cases.scores[:, k] == (code := values[counts.argmax()]))
            raise failure_code_error(systems[k], code, len(rows), cases.where(rows), "its training scores")


def _known_context(cases: Cases, training: Training, spec: Spec) -> pd.DataFrame | None:
    context = context_frame(cases.context, spec.conditions, spec.quality, cases.where, training.categories)
    if context is None:
        return None
    for name, known in training.categories.items():
        coded = context[name].cat.set_categories(known)
        if len(rows := np.flatnonzero(coded.isna())):
            raise InputError(
                f"The condition {name!r} is {context[name].iloc[rows[0]]!r} in {cases.where(rows[:1])}, which no "
                f"training trial has. The known categories are {', '.join(map(repr, known))}."
            )
        context[name] = coded
    return context
