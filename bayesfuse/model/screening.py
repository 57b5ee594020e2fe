"""The guards on cases: what the training trials can and cannot speak for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.model.training import Training
from bayesfuse.spec import Spec
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.outliers import failure_code_error
from bayesfuse.trials.record import Cases
from bayesfuse.trials.scores import blank_codes, refuse_infinite
from bayesfuse.trials.transforms import transform_scores


@dataclass(frozen=True, eq=False)
class Screened:
    """`scores` are transformed, with NaN for each that is not evidence. `context` has the training's categories.

    `far` is (m, d), and marks scores far outside the training range. A bounded model has set those aside. The
    paper's linear model extrapolates.
    """

    cases: Cases
    scores: Floats
    context: pd.DataFrame | None
    far: Bools
    set_aside: bool

    def far_message(self, systems: tuple[str, ...], effect: str = "") -> str:
        rows, columns = np.nonzero(self.far)
        rows = np.unique(rows)
        usual = "Such a score is no evidence, and any other systems value the case"
        effect = effect or (usual if self.set_aside else "The line is extrapolated to it")
        return (
            f"{len(rows):,} case{'s have' if len(rows) > 1 else ' has'} a score far outside the training range "
            f"({self.cases.where(rows)}), such as {self.cases.scores[rows[0], columns[0]]:g} for "
            f"{systems[columns[0]]!r}. {effect}. Check "
            f"its units; declare a failure code with {option('missing')}, or keep it as a score with "
            f"{option('keep_outliers', True)}."
        )


def screen(cases: Cases, training: Training, spec: Spec) -> Screened:
    systems = training.systems
    if cases.scores.ndim != 2 or cases.scores.shape[1] != len(systems):
        raise InputError(f"Cases must have shape (cases, {len(systems)}), not {cases.scores.shape}.")
    scores = blank_codes(cases.scores, spec.missing_codes)
    if spec.shape != "curved":
        refuse_infinite(scores, systems, cases.where)
    scores = transform_scores(scores, systems, spec.transforms, training.logit_limits, cases.where)
    low, high = training.credible
    far = np.zeros(scores.shape, dtype=bool) if spec.keep_outliers else (scores < low) | (scores > high)
    if far.any():
        if spec.bounded:
            scores = np.where(far, np.nan, scores)
        else:
            _refuse_repeats(cases, far, systems)
    return Screened(cases, scores, _known_context(cases, training, spec), far, spec.bounded)


def _refuse_repeats(cases: Cases, far: Bools, systems: tuple[str, ...]) -> None:
    """A line would follow a failure code anywhere, so one that shows itself by repeating is refused."""
    for k in np.flatnonzero(far.any(axis=0)):
        values, counts = np.unique(cases.scores[far[:, k], k], return_counts=True)
        if counts.max() > 1:
            rows = np.flatnonzero(cases.scores[:, k] == (code := values[counts.argmax()]))
            raise failure_code_error(systems[k], code, len(rows), cases.where(rows), "its training scores")


def _known_context(cases: Cases, training: Training, spec: Spec) -> pd.DataFrame | None:
    if (context := context_frame(cases.context, spec.conditions, spec.quality, cases.where)) is None:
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
