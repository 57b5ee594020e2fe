"""Bayes factors from models that never saw the trial's sources."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.casework.tails import HeldOut
from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.model.valuation import Valuation
from bayesfuse.numerics.threads import map_threads
from bayesfuse.progress import Advance
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import for_systems
from bayesfuse.trials.record import RowNamer, Trials, rows_from_zero
from bayesfuse.validation.folds import Folds
from bayesfuse.validation.names import TrialNames

_WORTH_THREADS = 50_000  # trials of one system


@dataclass(frozen=True, eq=False)
class Values:
    """Natural-log Bayes factors, one a trial: `llr` against all of H2, and those `against` each kind of it."""

    llr: Floats
    against: Mapping[str, Floats]

    @classmethod
    def of(cls, valuation: Valuation) -> Self:
        return cls(valuation.llr, valuation.against)


@dataclass(frozen=True, eq=False)
class Holdout:
    """The `trials` that a validation values: a model's own, in `folds`, or else a test set with any `cautions`.

    Pairs of items have the fewest and the most `measurements` of an item, and can value further, `matched` pairs.
    """

    trials: Trials
    names: TrialNames
    folds: Folds | None = None
    cautions: Sequence[str] = ()
    measurements: tuple[int, int] | None = None
    matched: Callable[[], list[HeldOut]] = list

    @property
    def fits(self) -> int:
        return 1 if self.folds is None else len(self.folds)

    def values(self, model: Model, advance: Advance = lambda fits: None, rows: Ints | None = None) -> Values:
        """Of all the trials or of some `rows`, by the model or by one that has some of its systems."""
        if self.folds is not None:
            return held_out(model, self.folds, self.names.where, advance, rows)
        cases = self.trials.of_systems(np.isin(self.trials.systems, model.systems)).cases
        found = Values.of(model.value(cases if rows is None else cases.take(rows)))
        advance(1)
        return found


def held_out(
    model: Model,
    folds: Folds,
    where: RowNamer = rows_from_zero,
    advance: Advance = lambda fits: None,
    rows: Ints | None = None,
) -> Values:
    """The values of the model's own trials, or of some `rows`. All that it learnt is learnt again in each fold."""
    spec = spec_in_folds(model)
    by_fold = rows_by_fold(folds, rows)

    def value(fold: Ints) -> Values:
        try:
            own = model.trials
            if folds.rescored is not None:
                own = folds.rescored(int(folds.of_trial[fold[0]]))
                own = own.of_systems(np.isin(own.systems, model.systems))
            fitted = model.refit(own.take(folds.training_rows(fold[0])), spec, quick=True)
            values = Values.of(fitted.value(own.cases.take(fold)))
        except InputError as error:
            raise InputError(
                f"No model could be fitted without one trial ({where(fold[:1])}) and all that is tied to it. "
                f"{error} If too little is left to train on, use more sources or trials, or a separate test set."
            ) from None
        advance(1)
        return values

    def in_order(parts: Sequence[Floats]) -> Floats:
        llr = np.empty(len(folds.of_trial))
        llr[np.concatenate(by_fold)] = np.concatenate(parts)
        return llr if rows is None else llr[rows]

    # The least fits are mostly interpreter time, which threads would only fight over.
    # A user's code may not be safe in them.
    is_worth_threads = len(model.systems) > 1 or len(model.trials.is_h1) > _WORTH_THREADS
    runs_users_code = spec.needs_pymc or folds.has_users_scorers
    found = map_threads(value, by_fold, work=np.inf if is_worth_threads and not runs_users_code else 0)
    against = {kind: in_order([values.against[kind] for values in found]) for kind in found[0].against}
    return Values(in_order([values.llr for values in found]), against)


def spec_in_folds(model: Model) -> Spec:
    """The trials have passed the guards on training, so a model that uses every score has none to refuse in a fold."""
    return model.spec if model.spec.shape.bounded else replace(model.spec, keep_outliers=True)


def of_systems(model: Model, places: Sequence[int]) -> Model:
    """The model that the same options would make of just the systems at these places, in ascending order."""
    spec = model.spec
    kept = np.isin(np.arange(len(model.systems)), places)
    trials = model.trials.of_systems(kept)
    transforms = {name: transform for name, transform in spec.transforms.items() if name in trials.systems}
    spec = replace(spec, transforms=transforms, prior=for_systems(spec.prior, kept))
    return model.refit(trials, spec, quick=True)


def rows_by_fold(folds: Folds, rows: Ints | None = None) -> list[Ints]:
    """The rows that each fold values, of all or of these."""
    rows = np.arange(len(folds.of_trial)) if rows is None else rows
    rows = rows[np.argsort(folds.of_trial[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(folds.of_trial[rows])) + 1)
